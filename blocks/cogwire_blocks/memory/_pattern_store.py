"""The store that memory blocks share."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from cogwire.errors import InputError
from cogwire.patterns import PatternSpace
from cogwire.runtime import Block

S = TypeVar("S", bound=PatternSpace)


class Preset(NamedTuple):
    """A pattern that a block's parameters define."""

    digest: int  # of its terms
    write: Callable[[], None]


class PatternStore(Generic[S]):
    """A pattern space, with its age on one run's clock.

    Learned state holds the space and the digests of its presets. Loading writes only the presets that are
    new or changed, so that the training of the others is retained.
    """

    TYPE_TAG = "Patterns"

    def __init__(self, space: S, now: int) -> None:
        self.space = space
        self.aged_until = now  # on the run's clock; the blocks' snapshots hold it
        self.half_life = 0
        self._presets: dict[str, Preset] = {}

    def advance_age(self, now: int) -> None:
        self.space.elapse(now - self.aged_until)
        self.aged_until = now

    def add_presets(self, presets: dict[str, Preset]) -> None:
        for name, preset in presets.items():
            if name not in self._presets or self._presets[name].digest != preset.digest:
                preset.write()
            self._presets[name] = preset

    def export_state(self) -> Any:
        return self.space.export_state() | {"presets": {name: p.digest for name, p in self._presets.items()}}

    def restore_state(self, state: Any) -> None:
        self.space.restore_state({key: value for key, value in state.items() if key != "presets"})
        digests = state.get("presets")  # older files have none, so any pattern in them may have been trained
        for name, preset in self._presets.items():
            if name not in self.space if digests is None else digests.get(name) != preset.digest:
                preset.write()


def get_pattern_store(block: Block, name: str) -> PatternStore[Any]:
    if not isinstance(store := block.stores.get(name), PatternStore):
        raise InputError(f"space {name!r} is not a pattern space; name a sets, sequences or temporal block")
    return store
