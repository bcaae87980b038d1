"""Properties of every block type. Each type is used by a circuit in tests/cases."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cogwire.circuit import build, load
from cogwire.runtime import Kind, Query, is_array
from cogwire.runtime.expressions.compiler import Scope
from cogwire.runtime.interface.permissions import FullConsent
from cogwire.runtime.interface.views import DrawnView
from cogwire.runtime.replay.snapshots import take_snapshot
from tests.support.circuits import REGISTRY, create_run
from tests.support.snapshot_resume import run_to_end, to_json_data

PROJECT_ROOT = Path(__file__).parents[2]
CASE_PATHS = sorted((PROJECT_ROOT / "tests" / "cases").glob("*.toml"))
END_TIME_MS = 20_000


def test_every_block_type_has_a_case():
    instances = [
        instance
        for path in CASE_PATHS
        for instance in build(load(path), REGISTRY, FullConsent()).instances.values()
    ]
    assert {spec.type for instance in instances for spec in instance.circuit.blocks.values()} == set(REGISTRY)


@pytest.mark.parametrize("name", list(REGISTRY))
def test_block_type_has_help_and_distinct_names(name):
    block_type = REGISTRY[name]
    declared = [*block_type.parameters.values(), *block_type.inputs.values(), *block_type.outputs.values()]
    assert block_type.get_description()
    assert all(declaration.help for declaration in declared)
    assert not block_type.inputs.keys() & block_type.outputs.keys()
    block = block_type({}, Scope())
    assert len({view.title for view in block.views()}) == len(block.views())


def draw_all_views(run):
    for node in run.nodes.values():
        for view in node.block.views():
            if isinstance(view, DrawnView):
                assert isinstance(view.draw(node.block, Query()), view.kind)


def assert_valid_levels(frame):
    for id, level in frame.items():
        assert isinstance(id, str)
        assert not level.flags.writeable if is_array(level) else isinstance(level, int | float)


@pytest.mark.parametrize("case", CASE_PATHS, ids=lambda path: path.stem)
def test_snapshot_resumes_in_new_process_with_same_events(case, tmp_path):
    case = Path(shutil.copytree(case.parent, tmp_path / "cases")) / case.name
    run, records = create_run(case)
    with run:
        run_to_end(run, END_TIME_MS)
        # A block that uses randomness must be declared as such, or a rename would change its stream.
        assert all(node.planned.uses_random_stream() for node in run.nodes.values() if node._random)
    expected = to_json_data(records)
    assert expected

    # Taps, views and snapshots must not change a second run.
    run, records = create_run(case)
    snapshot_times = [min(expected[-1][0], END_TIME_MS) * numerator // 7 for numerator in (2, 5)]
    record_counts = []
    with run:
        for name, node in run.nodes.items():
            for port, output in node.block.outputs.items():
                run.tap(name, port, assert_valid_levels if output.kind is Kind.SIGNALS else len)
        draw_all_views(run)
        for index, snapshot_time in enumerate(snapshot_times):
            run.advance(snapshot_time)
            draw_all_views(run)
            take_snapshot(run).save(tmp_path / f"{index}.zip", "snapshot")
            record_counts.append(len(records))
        run_to_end(run, END_TIME_MS)
    assert to_json_data(records) == expected

    result = subprocess.run(
        [
            sys.executable,
            "-m",
            "tests.support.snapshot_resume",
            case,
            str(END_TIME_MS),
            tmp_path / "0.zip",
            tmp_path / "1.zip",
        ],
        cwd=PROJECT_ROOT,
        env={**os.environ, "PYTHONHASHSEED": "12345"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == [expected[count:] for count in record_counts]
