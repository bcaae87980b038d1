import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cogwire.errors import InputError, format_unknown
from cogwire.runtime import Block, Button, Control, SignalOutput, Slider, State, Texts

_NUMBER_GROUP = r"([-+]?(?:\d{1,15}(?:\.\d+)?|\.\d+))"
_RANGE_GROUPS = rf"{_NUMBER_GROUP}\s*\.\.\s*{_NUMBER_GROUP}"
_SLIDER_PATTERN = re.compile(rf"([^=]+?)(?:\s*=\s*{_NUMBER_GROUP})?(?:\s+in\s+{_RANGE_GROUPS})?")
_ENTRY_PATTERN = re.compile(rf"\s*(\d{{1,15}})\s*,([^,]+),\s*{_NUMBER_GROUP}\s*")


class Controls(Block):
    """Buttons and sliders, each of which is a signal.

    A button is 1 while it is pressed. Write `left = Left` to bind a key to it. A slider ranges from 0 to 1,
    or as in `speed = 3 in 0..10`, and sends its level at the start. Stored entries such as `500, speed, 8`
    set a control at a time in ms, so that a run is repeatable without interaction.
    """

    category = "inputs"
    icon = "tune-vertical"
    live = True

    out = SignalOutput("The level of each control, when it changes.")

    buttons = Texts(["press"], "The buttons' ids.", restart=True)
    sliders = Texts(["level"], "The sliders' ids.", restart=True)
    entries = Texts((), "Scripted changes, each as ms, id, level.", separator=";", restart=True)

    played_count = State(0)
    changes = State(dict[str, float]())
    levels = State(dict[str, float]())

    def check(self) -> None:
        self._parse_entries()

    def _parse_controls(self) -> dict[str, Control]:
        controls: dict[str, Control] = {}
        for control in [*map(_parse_button, self.buttons), *map(_parse_slider, self.sliders)]:
            if not control.name or controls.setdefault(control.name, control) is not control:
                raise InputError(f"buttons and sliders need distinct, non-empty ids; rename {control.name!r}")
        return controls

    def controls(self) -> Sequence[Control]:
        with suppress(InputError):  # `check` reports it
            controls = self._parse_controls()
            for id, control in controls.items():
                if isinstance(control, Slider) and id in self.levels:
                    controls[id] = replace(control, value=self.levels[id])
            return list(controls.values())
        return ()

    def _parse_entries(self) -> list[tuple[int, str, float]]:
        controls, entries = self._parse_controls(), []
        for entry in self.entries:
            if not (match := _ENTRY_PATTERN.fullmatch(entry)):
                raise InputError(f"entry {entry[:80]!r} is invalid; write ms, id, level: 500, level, 0.8")
            id = match[2].strip()
            entries.append((int(match[1]), id, _parse_level(controls, id, match[3])))
        return sorted(entries, key=lambda entry: entry[0])

    def begin(self) -> None:
        self._controls, self._entries = self._parse_controls(), self._parse_entries()
        self.changes = {id: item.value for id, item in self._controls.items() if isinstance(item, Slider)}
        self.wake_after(0)

    def receive(self, control: str, value: Any) -> None:
        self.changes[control] = _parse_level(self._controls, control, value)

    def run(self) -> None:
        while self.played_count < len(self._entries):
            time, id, level = self._entries[self.played_count]
            if time > self.now:
                self.wake_after(time - self.now)
                break
            self.changes[id] = level
            self.played_count += 1
        self.out.send(self.changes)
        self.levels.update(self.changes)
        self.changes = {}


def _parse_button(text: str) -> Button:
    id, _, key = (part.strip() for part in text.partition("="))
    return Button(id, id, key)


def _parse_slider(text: str) -> Slider:
    if match := _SLIDER_PATTERN.fullmatch(text.strip()[:200]):
        low, high = float(match[3] or 0), float(match[4] or 1)
        value = float(match[2]) if match[2] else min(max(0.0, low), high)
        if low <= value <= high and low < high:
            return Slider(match[1], match[1], low, high, value)
    raise InputError(f"slider {text[:80]!r} is invalid; write an id, or one such as speed = 3 in 0..10")


def _parse_level(controls: dict[str, Control], id: str, value: Any) -> float:
    if (control := controls.get(id)) is None:
        raise InputError(format_unknown("control", id, controls))
    low, high = (control.low, control.high) if isinstance(control, Slider) else (0.0, 1.0)
    with suppress(TypeError, ValueError):
        if low <= float(value) <= high:
            return float(value)
    raise InputError(f"{id} cannot be {str(value)[:20]}; give a number from {low:g} to {high:g}")
