from cogwire.circuit import build
from cogwire.sweep.fingerprint import compute_circuit_digest
from tests.support.circuits import load_circuit
from tests.support.sweep_projects import PROJECT_FILES, run_sweep, write_files


def test_changed_imported_module_prevents_resume_but_unrelated_module_does_not(tmp_path):
    write_files(tmp_path, PROJECT_FILES["external_program"] | {"unrelated.py": ""})
    run_sweep(tmp_path, "--trust", "--jobs", 1)
    (tmp_path / "unrelated.py").write_text("x = 1")
    run_sweep(tmp_path, "--trust", "--jobs", 1)
    (tmp_path / "package/n.txt").write_text("80")
    assert "have changed" in run_sweep(tmp_path, "--trust", expected_status=2).stderr


def test_circuit_digest_matches_release_0_1_0():
    circuit = """
        links = ["source -> score"]
        variables = {gain = 1}
        blocks.source = {type = "data_gen", count = 1, value = "gain"}
        blocks.score = {type = "score"}
    """
    digest = compute_circuit_digest(build(load_circuit(circuit)), ["source.count"], float("inf"))
    assert digest == "8bf05ff1f63c800ab4e1ffa28c07b85cfff54ec523d872be70b8a2b2650d9266"
