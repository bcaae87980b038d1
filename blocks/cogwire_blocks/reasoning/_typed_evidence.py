"""Typed evidence: its detection by source, and the notation that clears it."""

from collections.abc import Collection
from typing import NamedTuple

from cogwire.factors import rejoin_label, split_id
from cogwire.runtime import Channel, Frame, Inlet
from cogwire_blocks._typed_input import TypedInput

CLEAR_COMMAND, UNKNOWN_STATE = "clear", "?"


class Findings(NamedTuple):
    """The evidence and the clear commands of one typed line."""

    levels: dict[str, float]
    cleared_names: list[str]
    clears_all: bool


def parse_findings(levels: Frame, defined_names: Collection[str]) -> Findings:
    """`smoke=?` clears one finding, and `clear` all, unless the model itself defines that name."""
    remaining, cleared_names, clears_all = {}, [], False
    for id, level in rejoin_label(levels, lambda _, state: state == UNKNOWN_STATE).items():
        name, state = split_id(id)
        if state == UNKNOWN_STATE:
            cleared_names.append(name)
        elif id.casefold() == CLEAR_COMMAND and CLEAR_COMMAND not in map(str.casefold, defined_names):
            clears_all = True
        else:
            remaining[id] = level
    return Findings(remaining, cleared_names, clears_all)


def find_typed_ids(inlet: Inlet) -> set[str]:
    """Return the active ids of `inlet` that come from a keyboard, directly or through processing blocks."""
    return {id for channel in inlet.channels if _is_typed(channel) for id in channel.levels}


def _is_typed(channel: Channel) -> bool:
    senders, has_keyboard = [channel.outlet.block], False
    for sender in senders:
        if isinstance(sender, TypedInput):
            has_keyboard = True
        elif sender.category != "processing":
            return False
        for port in sender.inputs.values():
            upstream = (link.outlet.block for link in getattr(sender, port.attribute).channels)
            senders += [other for other in upstream if other not in senders]
    return has_keyboard
