import json

from cogwire.circuit.examples import list_examples
from tests.support.circuits import run_cli
from tests.support.cli import assert_rejected


def test_list_commands_print_json_arrays():
    assert {"sets", "nars", "plot"} <= {
        entry["type"] for entry in json.loads(run_cli("blocks", "--json").stdout)
    }
    assert [entry["name"] for entry in json.loads(run_cli("examples", "--json").stdout)] == list(
        list_examples()
    )
    assert "novelty" in run_cli("blocks", "sets").stdout
    assert_rejected(run_cli("blocks", "setz"), "did you mean 'sets'")
