"""A circuit and an assertion that the tests of several commands share."""

FILE_CIRCUIT = """\
format = 1
links = ["source -> show"]

[blocks.source]
type = "file_in"
path = "data.txt"

[blocks.show]
type = "print"
zeros = false
"""


def assert_rejected(result, *expected_texts, status=2):
    assert (result.returncode, result.stdout) == (status, "")
    assert "Traceback" not in result.stderr
    assert all(text in result.stderr for text in expected_texts), result.stderr
