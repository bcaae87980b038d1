from dataclasses import replace

from cogwire.circuit import edits, load
from cogwire.circuit.opening import open_circuit
from cogwire.circuit.reference_data import has_other_data
from cogwire.runtime import Registry
from cogwire_app.editor.document.document import Document

CIRCUIT = """
links = ["words -> check"]
blocks.words = {type = "text_in", text = "cat"}
blocks.check = {type = "expect", id = "cat", as_written = true}
"""


def test_save_records_reference_data_of_expectation(qtbot, tmp_path):
    path = tmp_path / "circuit.toml"
    path.write_text(CIRCUIT)
    document = Document(load(path))
    for text, expected in ("cat", False), ("dog", True), ("bird", True), ("cat", False):
        parameter = Registry()["text_in"].parameters["text"]
        document.apply_edit("Set", edits.set_parameter(document.circuit, "words", parameter, text))
        document.apply_edit("Retitle", replace(document.circuit, title=text))
        document.save_file(path)
        assert has_other_data(open_circuit(str(path)), "check") is expected
        assert load(path).title == text and not document.is_modified
