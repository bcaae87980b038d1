"""The code and the circuits in the docs run, their links resolve, and the reference is current."""

import doctest
import io
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from cogwire.circuit.examples import list_examples
from tests.support.circuits import run_circuit, run_cli

ROOT_DIRECTORY = Path(__file__).parents[2]
PAGE_PATHS = [ROOT_DIRECTORY / "README.md", *sorted((ROOT_DIRECTORY / "docs").glob("*.md"))]


def parametrize_code_blocks(language):
    blocks_by_page = {
        page.name: re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        for page in PAGE_PATHS
    }
    return [pytest.param(blocks, id=name) for name, blocks in blocks_by_page.items() if blocks]


@pytest.mark.parametrize("blocks", parametrize_code_blocks("(?:python|pycon)"))
def test_page_python_runs_in_order(blocks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    namespace = {"__name__": "docs"}
    for block in blocks:
        if block.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(block, namespace, "docs", None, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            assert not runner.run(example, clear_globs=False).failed
            namespace = example.globs
        else:
            exec(block, namespace)


@pytest.mark.parametrize("blocks", parametrize_code_blocks("toml"))
def test_page_circuits_produce_records(blocks, tmp_path):
    for block in blocks:
        if block.startswith("format = 1"):
            assert run_circuit(block, tmp_path)


@pytest.mark.parametrize("page", PAGE_PATHS, ids=lambda page: page.name)
def test_page_links_resolve_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.long
@pytest.mark.parametrize("commands", parametrize_code_blocks("sh"))
def test_page_cogwire_commands_succeed(commands, tmp_path, request):
    page = request.node.callspec.id
    for circuit in {case.id: case.values[0] for case in parametrize_code_blocks("toml")}.get(page, ()):
        (tmp_path / page).with_suffix(".toml").write_text(circuit, "utf-8")
    for line in "".join(commands).replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        # Upper-case words and the arguments of `nars` are placeholders, and the editor is interactive.
        if (
            words[:1] == ["cogwire"]
            and words[1:2] not in ([], ["edit"])
            and not re.search(r"^cogwire nars|[A-Z]{3}", line)
        ):
            result = run_cli(*words[1:], cwd=tmp_path, stdin=subprocess.DEVNULL)
            assert result.returncode == 0, (line, result.stderr)


def test_gallery_lists_every_example():
    gallery = (ROOT_DIRECTORY / "docs" / "examples.md").read_text("utf-8")
    assert [name for name in list_examples() if f"`{name}`" not in gallery] == []


def test_block_reference_is_up_to_date():
    assert run_cli("blocks", "--markdown").stdout == (ROOT_DIRECTORY / "docs" / "blocks.md").read_text(
        "utf-8"
    ), "run make docs"
