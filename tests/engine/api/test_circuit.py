import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cogwire
from tests.support import circuits


def create_wave_circuit():
    circuit = cogwire.Circuit("Wave").add("gen", "data_gen", count=np.int64(3), value="t / 100 * gain")
    return (
        circuit.variables(gain=2)
        .add("show", "print")
        .add("score", "score")
        .link("gen -> show", "gen -> score")
    )


def test_run_returns_records_columns_and_scores():
    results = create_wave_circuit().run()
    assert list(pd.DataFrame(results.records).value) == [0, 2, 4, 4]
    assert pd.DataFrame(results.columns("show")).t.tolist() == [0, 100, 200]
    assert results.scores == {"x": 4}


def test_run_matches_cli_on_saved_example(tmp_path):
    circuit = cogwire.load("animals").set({"stereotypes.curve": (0, 0.6)}).remove("check")
    circuit.save(tmp_path / "mine.toml")
    lines = circuits.parse_json_lines(circuits.run_cli("run", tmp_path / "mine.toml", "--json"))
    assert [tuple(line.values()) for line in lines] == [record[:4] for record in circuit.run().records]


def test_loaded_blocks_need_consent_but_added_blocks_do_not(tmp_path):
    (tmp_path / "words.txt").write_text("fur")
    file = tmp_path / "inner" / "c.toml"
    file.parent.mkdir()
    cogwire.Circuit().add("show", "print").save(file)
    circuit = cogwire.load(file).add("words", "file_in", path=tmp_path / "words.txt").link("words -> show")
    assert circuit.run().records[0].id == "fur"
    circuit.save(file)
    with pytest.raises(cogwire.InputError, match="needs consent"):
        cogwire.load(file).run()
    assert cogwire.load(file, trust=True).run().records[0].id == "fur"


def test_repr_svg_renders_without_importing_qt():
    script = "import sys, cogwire; print(cogwire.load('animals')._repr_svg_(), 'PySide6' in sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert ("<svg" in output, output.split()[-1]) == (True, "False")


@pytest.mark.parametrize(
    ("settings", "expected_passed"),
    [
        ({"that": "value == 4"}, True),
        ({"that": "value > 1", "times": 3}, False),
        ({"that": "value >= 2", "when": "always"}, True),
        ({"that": "value > 2", "when": "always"}, False),
        ({"id": "y", "when": "always"}, False),
        ({"id": "y*", "when": "never"}, True),
        ({"that": "value == 2", "when": "finally"}, False),
    ],
)
def test_passed_reflects_expect_block(settings, expected_passed):
    assert (
        create_wave_circuit().add("test", "expect", **settings).link("gen -> test").run().passed
        == expected_passed
    )


def test_failed_expectation_exits_1_unless_as_written_and_overridden(tmp_path):
    create_wave_circuit().add("test", "expect", that="value > 4").link("gen -> test").save(
        tmp_path / "c.toml"
    )
    result = circuits.run_cli("run", tmp_path / "c.toml")
    assert (result.returncode, "expected * with value > 4, ever; got x with 4" in result.stderr) == (1, True)
    assert circuits.run_cli("run", tmp_path / "c.toml", "--set", "gen.count=4").returncode == 0
    assert circuits.run_cli("run", tmp_path / "c.toml", "--set", "test.as_written=true").returncode == 0


@pytest.mark.parametrize("table", ["t,x\n50,0\n100,2.5\n200,3.5\n", "t;x\r\n50;0\r\n100;2,5\r\n200;3,5\r\n"])
def test_plot_reports_fit_to_reference_data(tmp_path, table):
    (tmp_path / "data.csv").write_text(table)
    scores = (
        create_wave_circuit()
        .add("plot", "plot", reference=tmp_path / "data.csv")
        .link("gen -> plot")
        .run()
        .scores
    )
    assert (scores["rmse"], scores["r2"]) == pytest.approx(((0.5 / 3) ** 0.5, 1 - 0.5 / 6.5))
