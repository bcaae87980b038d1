from cogwire.circuit import BlockSpec, Circuit, build, edits


def test_relocate_circuit_rebases_path_settings(tmp_path):
    (tmp_path / "data.txt").write_text("fur")
    unsaved = Circuit(blocks={"f": BlockSpec("file_in", {"path": str(tmp_path / "data.txt")})})
    saved = edits.relocate_circuit(unsaved, tmp_path / "c.toml", build(unsaved))
    moved = edits.relocate_circuit(saved, tmp_path / "sub" / "c.toml", build(saved))
    assert [circuit.blocks["f"].settings["path"] for circuit in (saved, moved)] == ["data.txt", "../data.txt"]
