"""`cogwire blocks` and `cogwire examples`."""

import json
from collections.abc import Iterable, Sequence
from operator import itemgetter
from pathlib import Path

import click

from cogwire_app.cli.common import print_message

_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON array.")


@click.command("blocks")
@click.argument("name", required=False, metavar="[TYPE]")
@_json_option
@click.option("--markdown", is_flag=True, help="Print the reference as Markdown.")
def list_blocks(name: str | None, as_json: bool, markdown: bool) -> None:
    """List the block types, or describe one. TYPE may be a local block file (.py), which is then run."""
    from cogwire.runtime import Registry
    from cogwire_app import block_reference

    registry = Registry()
    if name and name.endswith(".py"):
        name, registry = Path(name).stem, Registry({Path(name).stem: registry.load_file(Path(name))})
    types, errors = ({name: registry[name]}, []) if name else registry.load_all()
    for error in errors:
        print_message(f"warning: {error}")
    entries = block_reference.describe_blocks(types)
    if as_json:
        print(json.dumps(entries, indent=2))
    elif markdown:
        print(block_reference.format_manual(entries), end="")
    elif name:
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(block_reference.format_block_page(entries[0])))
    else:
        _print_table(("Type", "Category", "Summary"), map(itemgetter("type", "category", "summary"), entries))


@click.command("examples")
@_json_option
@click.option("--exercises", is_flag=True, help="List the exercises instead.")
def list_examples(as_json: bool, exercises: bool) -> None:
    """List the bundled example circuits."""
    from cogwire.circuit import examples, load

    paths = examples.list_exercises() if exercises else examples.list_examples()
    entries = [
        {"name": name, "title": circuit.title, "description": circuit.description, "path": str(circuit.path)}
        for name, circuit in zip(paths, map(load, paths.values()), strict=True)
    ]
    if as_json:
        print(json.dumps(entries, indent=2))
    else:
        rows = ((entry["name"], entry["description"] or entry["title"]) for entry in entries)
        _print_table(("Name", "Description"), rows)


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    name_column = Column(headings[0], style="bold", no_wrap=True)
    table = Table(name_column, *headings[1:], box=None, header_style="dim")
    for row in rows:
        table.add_row(*row)
    Console(markup=False).print(table)
