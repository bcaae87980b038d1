"""The inspector's content for a selection, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from cogwire.circuit import Link, edits
from cogwire.runtime import Flag, Integer, Parameter, Text
from cogwire.runtime.expressions.compiler import Scope
from cogwire_app.editor.canvas.block_view_model import describe_problem, summarize_type
from cogwire_app.editor.canvas.edit_controller import EditController
from cogwire_app.editor.canvas.tooltips import FEEDBACK_HELP
from cogwire_app.editor.common.widgets import Callback
from cogwire_app.editor.panels.parameter_editors import Row, format_value


@dataclass(frozen=True)
class Page:
    subject: object = None
    heading: str = ""
    icon: str = "tune-variant"
    colour: str = "faint"
    text: str = ""
    error: str = ""
    rows: list[Row] = field(default_factory=list)
    buttons: Mapping[str, Callback] = field(default_factory=dict)


class _UntypedParameter(Parameter[Any]):
    """A variable, or a setting that no installed block declares. It accepts any TOML value."""

    expects = "a number or text"


def _set_name(name: str, parameter: Parameter[Any]) -> Parameter[Any]:
    parameter.name = name
    return parameter


_BLOCK_NAME = _set_name("name", Text("", "The name by which links refer to the block."))
_NOTE_TEXT = _set_name("text", Text("", "The text of the note.", "prose"))
_NOTE_FRAME = _set_name("frame", Flag(False, "A frame lies behind blocks, and they move with it."))
_NEW_VARIABLE = _set_name("new variable", Text("", "Type a name to declare a shared variable."))
_CIRCUIT_PARAMETERS = (
    _set_name("title", Text("", "The circuit's display name.")),
    _set_name("description", Text("", "What the circuit demonstrates.", "prose")),
    _set_name("seed", Integer(0, "The random seed. The same seed gives the same run.")),
)
_TABLE_HELP = {
    "expose": "An exposed parameter of the subcircuit: the block.parameter that it sets.",
    "variables": "A shared variable, which expressions can use.",
}


def create_page(controller: EditController) -> Page:
    selection = controller.selection
    if len(selection) > 1:
        counts = {"block": len(selection.blocks), "note": len(selection.notes), "link": len(selection.links)}
        text = ", ".join(f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)
        buttons = {
            "Auto layout": controller.arrange_blocks,
            "Create subcircuit": controller.extract_subcircuit,
        }
        return Page(
            selection, "Selection", "select-group", text=text, buttons=buttons if selection.blocks else {}
        )
    if selection.blocks:
        return _create_block_page(controller, selection.blocks[0])
    if selection.links:
        return _create_link_page(controller, selection.links[0])
    if selection.notes:
        return _create_note_page(controller, selection.notes[0])
    return _create_circuit_page(controller)


def _create_block_page(controller: EditController, name: str) -> Page:
    document, scope, circuit = controller.document, controller.scope, controller.circuit
    spec, signature = circuit.blocks[name], controller.signatures[name]
    parameters = dict(signature.parameters)
    for key in spec.settings:
        parameters.setdefault(
            key, _set_name(key, _UntypedParameter(None, "Preserved as written in the file."))
        )
    problems = [error for error in document.built.problems if (error.scope, error.block) == (scope, name)]
    errors = {
        error.parameter: describe_problem(error).removeprefix(f"{error.parameter}: ") for error in problems
    }
    inner_targets = signature.inner.expose if signature.inner else {}
    inner_errors = {
        f"{problem.block}.{problem.parameter}": problem.reason
        for problem in document.built.problems
        if problem.scope == f"{scope}{name}/" and not problem.need
    }
    rows = [Row(_BLOCK_NAME, name, lambda new_name: controller.rename_block(name, new_name.strip()))]
    rows += [
        Row(
            parameter,
            spec.settings.get(key, parameter.default),
            partial(controller.set_parameter, name, parameter),
            errors.get(key) or inner_errors.get(inner_targets.get(key, ""), ""),
            key in spec.settings,
            f"{name}.{key}" in circuit.expose.values(),
            partial(_toggle_exposed, controller, name, key) if scope else None,
            document.circuit.directory,
            _describe_override(controller, name, parameter),
        )
        for key, parameter in parameters.items()
    ]
    buttons: dict[str, Callback] = {}
    if signature.inner:
        buttons["Enter"] = partial(controller.enter_scope, f"{scope}{name}/")
    if spec.disabled:
        buttons["Enable"] = controller.toggle_disabled
    icon, colour, text = "help", "error", "Its settings and links are preserved."
    if block_type := signature.block_type:
        icon, colour, text = block_type.icon, block_type.category, summarize_type(block_type)
    error = "\n".join(
        describe_problem(problem) for problem in problems if problem.parameter not in parameters
    )
    return Page((controller, scope, name), spec.type, icon, colour, text, error, rows, buttons)


def _describe_override(controller: EditController, block: str, parameter: Parameter[Any]) -> str:
    instance = controller.document.built.instances[controller.scope]
    if (block, parameter.name) not in instance.overridden:
        return ""
    value = format_value(parameter, instance.circuit.blocks[block].settings[parameter.name], ", ")
    return f"Overridden by {controller.scope[:-1]}: {value}"


def _toggle_exposed(controller: EditController, block: str, key: str) -> None:
    target, old_expose = f"{block}.{key}", controller.circuit.expose
    expose = {name: other for name, other in old_expose.items() if other != target}
    if expose == old_expose:
        expose[edits.make_unique_name(key, {*expose, "path", "type", "disabled"})] = target
    with controller.report_errors():
        controller.apply_edit("Expose parameter", lambda circuit: replace(circuit, expose=expose))


def _create_link_page(controller: EditController, link: Link) -> Page:
    built, scope = controller.document.built, controller.scope
    resolved = built.instances[scope].links.get(link)
    kind = resolved and controller.signatures[resolved.source].outputs.get(resolved.source_port)
    feedback_help = FEEDBACK_HELP if (scope, link) in built.feedback else ""
    text = "\n\n".join(
        filter(None, (str(resolved or link), f"It carries {kind}." if kind else "", feedback_help))
    )
    errors = [problem.reason for problem in built.problems if (problem.scope, problem.link) == (scope, link)]
    buttons = {"Delete": controller.delete_selection}
    return Page(link, "Link", "arrow-right", text=text, error="\n".join(errors), buttons=buttons)


def _create_note_page(controller: EditController, name: str) -> Page:
    note = controller.circuit.notes[name]
    rows = [
        Row(_NOTE_TEXT, note.text, lambda text: controller.change_note(name, text=text)),
        Row(_NOTE_FRAME, note.frame, lambda frame: controller.change_note(name, frame=frame)),
    ]
    subject = controller, controller.scope, "note", name
    return Page(subject, "Frame" if note.frame else "Note", "note-outline", rows=rows)


def _create_circuit_page(controller: EditController) -> Page:
    circuit, scope = controller.circuit, controller.scope
    problems = [problem for problem in controller.document.built.problems if problem.scope == scope]
    errors = {
        problem.parameter: problem.reason for problem in problems if not (problem.block or problem.link)
    }

    def store_attribute(parameter: Parameter[Any], setting: Any) -> None:
        changes = {parameter.name: parameter.read_setting(setting, Scope())}
        controller.apply_edit(f"Set {parameter.name}", lambda old: replace(old, **changes))

    def store_entry(table: str, name: str, value: Any) -> None:
        entries = {**getattr(controller.circuit, table), name: str(value) if table == "expose" else value}
        if value is None:
            del entries[name]
        changes: dict[str, Any] = {table: entries}
        controller.apply_edit(f"Set {name}", lambda old: replace(old, **changes))

    def add_variable(name: str) -> None:
        if (name := name.strip()) and name not in circuit.variables:
            store_entry("variables", name, 0.0)

    rows = []
    for parameter in () if scope else _CIRCUIT_PARAMETERS:
        rows.append(Row(parameter, getattr(circuit, parameter.name), partial(store_attribute, parameter)))
    for table, help_text in _TABLE_HELP.items():
        for name, value in getattr(circuit, table).items():
            parameter = _set_name(name, _UntypedParameter(None, help_text))
            rows.append(Row(parameter, value, partial(store_entry, table, name), errors.get(name, ""), True))
    rows.append(Row(_NEW_VARIABLE, "", add_variable))
    if scope:
        text = "Its inlet and outlet blocks are its ports. To expose a parameter, right-click its name."
        return Page((controller, scope), "Subcircuit", "package-variant-closed", text=text, rows=rows)
    text = "Select a block to see its parameters."
    return Page((controller, scope), "Circuit", "sitemap-outline", text=text, rows=rows)
