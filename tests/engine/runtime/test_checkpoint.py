import pytest

from cogwire.errors import InputError
from cogwire.io.archive import Archive
from cogwire.runtime import Block, Registry, State
from cogwire.runtime.replay.checkpoint import CHECKPOINT_KEY, restore_checkpoint, save_checkpoint
from cogwire.runtime.replay.snapshots import LEARNED_STATE_KIND
from tests.support.circuits import create_run


def create_counter_run(state_name):
    block_type = type("Counter", (Block,), {state_name: State(0)})
    run, _ = create_run('blocks.c.type = "counter"\n', registry=Registry({"counter": block_type}))
    return run


@pytest.fixture
def checkpoint_path(tmp_path):
    with create_counter_run("count") as run:
        run["c"].count = 7
        save_checkpoint(run, tmp_path / "state", [], end_time=50)
    return tmp_path / "state"


def test_checkpoint_resumes_unchanged_circuit(checkpoint_path):
    with create_counter_run("count") as run:
        assert restore_checkpoint(run, checkpoint_path).end_time == 50
        assert run["c"].count == 7


def test_checkpoint_skips_snapshot_after_state_is_renamed(checkpoint_path):
    with create_counter_run("total") as run:
        assert restore_checkpoint(run, checkpoint_path).end_time == 0
        assert run["c"].total == 0


def test_checkpoint_with_invalid_record_is_rejected(checkpoint_path):
    state = Archive.load(checkpoint_path, LEARNED_STATE_KIND).to_state()
    state[CHECKPOINT_KEY][1]["end_time"] = "soon"
    Archive.from_state(state).save(checkpoint_path, LEARNED_STATE_KIND)
    with create_counter_run("count") as run, pytest.raises(InputError, match=r"state: .*corrupt.*end_time"):
        restore_checkpoint(run, checkpoint_path)
