"""The block reference, derived from the blocks' declarations: as data, and as Markdown."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, get_args

from cogwire.runtime import Block
from cogwire.runtime.expressions.compiler import Scope
from cogwire.runtime.interface.block import Category

Entry = dict[str, Any]


def describe_blocks(types: Mapping[str, type[Block]]) -> list[Entry]:
    """Return the entries in the order of the palette."""
    order = get_args(Category)
    entries = map(describe_block, types, types.values())
    return sorted(entries, key=lambda entry: (order.index(entry["category"]), entry["type"]))


def describe_block(name: str, block_type: type[Block]) -> Entry:
    def describe_ports(ports: Mapping[str, Any]) -> list[Entry]:
        return [{"name": port.name, "kind": str(port.kind), "help": port.help} for port in ports.values()]

    return {
        "type": name,
        "category": block_type.category,
        "summary": " ".join(block_type.get_description().partition("\n\n")[0].split()),
        "help": block_type.get_description(),
        "inputs": describe_ports(block_type.inputs),
        "outputs": describe_ports(block_type.outputs),
        "parameters": [
            {
                "name": key,
                "default": parameter.default,
                "expects": parameter.expects,
                "help": parameter.help,
                "excludes": list(parameter.excludes),
            }
            for key, parameter in block_type.parameters.items()
        ],
        "views": [view.title for view in block_type({}, Scope()).views()],
    }


def format_block_page(entry: Entry) -> str:
    ports = [
        (f"`{port['name']}`", f"{side}: {port['kind']}", port["help"])
        for side, key in (("in", "inputs"), ("out", "outputs"))
        for port in entry[key]
    ]
    parameters = [
        (f"`{parameter['name']}`", f"`{json.dumps(parameter['default'])}`", _describe_parameter(parameter))
        for parameter in entry["parameters"]
    ]
    parts = (
        f"### {entry['type']}",
        entry["help"],
        ports and _format_table(("Port", "Kind", "Description"), ports),
        parameters and _format_table(("Parameter", "Default", "Description"), parameters),
        entry["views"] and f"Views: {', '.join(entry['views'])}.",
    )
    return "\n\n".join(str(part) for part in parts if part) + "\n"


def format_manual(entries: Iterable[Entry]) -> str:
    parts = ["# Blocks\n\n`make docs` generates this page with `cogwire blocks --markdown`.\n"]
    for category, group in groupby(entries, key=lambda entry: entry["category"]):
        parts += [f"## {category.capitalize()}\n", *map(format_block_page, group)]
    return "\n".join(parts)


def _describe_parameter(parameter: Entry) -> str:
    excluded = ", ".join(f"`{name}`" for name in parameter["excludes"])
    return f"{parameter['help']} Takes {parameter['expects']}.{excluded and f' Excludes {excluded}.'}"


def _format_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def format_row(cells: Iterable[str]) -> str:
        escaped = (cell.replace("|", r"\|").replace("\n", " ") for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([format_row(headings), "|---" * len(headings) + "|", *map(format_row, rows)])
