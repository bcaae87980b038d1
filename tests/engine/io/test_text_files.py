import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cogwire.errors import InputError
from cogwire.io.text_files import MAX_LINE_LENGTH, SAMPLE_BYTES, read_lines, read_text


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
@example("t,id,value\n0,fur,1\n1500,tail,−2.25\n0,café,0.5\n", "utf-8")
def test_read_text_round_trips_unicode(tmp_path_factory, text, encoding):
    path = tmp_path_factory.getbasetemp() / "text"
    path.write_bytes(text.encode(encoding))
    assert read_text(path) == text


@pytest.mark.parametrize("text", ["café", "Größe, naïve – “so”\n", "né"])
def test_read_text_detects_cp1252(tmp_path, text):
    (tmp_path / "text").write_bytes(text.encode("cp1252"))
    assert read_text(tmp_path / "text") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_read_lines_reads_past_the_encoding_sample(tmp_path, encoding):
    lines = ["ééé"] * (SAMPLE_BYTES // 3)
    (tmp_path / "text").write_bytes("\r\n".join(lines).encode(encoding))
    assert list(read_lines(tmp_path / "text")) == lines


def test_read_lines_rejects_overlong_line(tmp_path):
    (tmp_path / "text").write_text("a\n" + "b" * (MAX_LINE_LENGTH + 5))
    with pytest.raises(InputError, match="line 2"):
        list(read_lines(tmp_path / "text"))
