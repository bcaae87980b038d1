"""The notation for commands that change a scene."""

from typing import Any

from cogwire.errors import InputError
from cogwire.factors.core import Function, resolve_name
from cogwire.factors.models.occupancy_scene import AXES, Scene
from cogwire.factors.parsers.common import Grammar, Line, split_lines

COMMAND_EXAMPLES = {
    "add": "add a 0..2 0..1 0..1",
    "delete": "delete a",
    "move": "move a 1.5 0 0",
    "translate": "translate a 1.5 0 0",
    "scale": "scale a 2",
    "rotate": "rotate a 90 z about 4 4 0",
    "fill": "fill a",
    "clear": "clear",
}
# `command` reads the verb, which is resolved like any name and then selects the start rule.
_LINE_GRAMMAR = Grammar(
    r"""
    command: NAME ARGUMENTS?
    add: NAME NAME ","? range ","? range ","? range?
    delete: NAME NAME
    move: NAME NAME vector
    translate: NAME NAME vector
    scale: NAME NAME vector [_ABOUT vector]
    rotate: NAME NAME NUMBER [AXIS] [_ABOUT vector]
    fill: NAME NAME
    clear: NAME
    range: NUMBER ".." NUMBER
    vector: NUMBER (","? NUMBER)~0..2
    ARGUMENTS: /\S.*/
    AXIS: /[xyzXYZ]\b/
    _ABOUT: /about\b/
    """,
    COMMAND_EXAMPLES | {"command": COMMAND_EXAMPLES["add"]},
)


def imagine(scene: Scene, text: str) -> None:
    """Execute the commands in `text`, one per line. If one fails, `scene` is unchanged."""
    backup = dict(scene.objects)
    try:
        for line in split_lines(text):
            with line.locate_errors():
                _execute_command(scene, line)
    except BaseException:
        scene.objects = backup
        raise


def _execute_command(scene: Scene, line: Line) -> None:
    verb = resolve_name(
        "command", _LINE_GRAMMAR.parse_line(line, "command").children[0].value, COMMAND_EXAMPLES
    )
    command: list[Any] = [verb, *_LINE_GRAMMAR.parse_line(line, verb).children[1:]]
    match command:
        case ["clear"]:
            scene.objects.clear()
        case "add", name, *ranges:
            box = {"x": (0.0, 1.0), "y": (0.0, 1.0), "z": (0.0, 1.0)} | dict(map(_read_range, AXES, ranges))
            scene.add(name.value, Function.box(**box))
        case "move" | "translate", name, offset:
            scene.translate(name.value, _read_vector(offset))
        case "scale", name, factors, about:
            default = float(factors.children[0]) if len(factors.children) == 1 else 1.0
            scene.scale(name.value, _read_vector(factors, default), about and _read_vector(about))
        case "rotate", name, degrees, axis, about:
            scene.rotate(name.value, float(degrees), str(axis or "z"), about and _read_vector(about))
        case "fill", name:
            scene.fill(name.value)
        case "delete", name:
            scene.delete(name.value)


def _read_range(axis: str, tree: Any) -> tuple[str, tuple[float, float]]:
    low, high = tree.children
    if float(high) <= float(low):
        raise InputError(f"the range {low}..{high} of {axis} is empty; write as in 0..2", column=low.column)
    return axis, (float(low), float(high))


def _read_vector(tree: Any, default: float = 0.0) -> list[float]:
    return [*map(float, tree.children), default, default][:3]
