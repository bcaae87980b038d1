"""A table gives the same events in every format, dialect and encoding."""

import gzip
import io
import sys
import zipfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogwire.errors import InputError
from cogwire.formats.date_parser import format_date, parse_date
from cogwire.formats.pixel_csv import read_pixel_table
from cogwire.formats.table_reader import TableOptions, TableReader
from cogwire.runtime import BlockFailure
from tests.support.block_harness import Harness

TABLE_DIRECTORY = Path(__file__).parents[2] / "cases" / "tables"
DATA_FRAME = pd.DataFrame(
    {
        "weight": [31.5, 0.1, None, 1200.25, 4.7],
        "born": pd.to_datetime(["2019-08-19", "2015-04-11", "2017-09-09", "2020-02-29", "2001-12-31"]),
        "coat": ["short, red", "scales", "fur", "fur", "it's wet"],
        "kind": ["dog", "fish", "cat", "dog", "cat"],
    }
)
TEXT_FRAME = DATA_FRAME.astype({"born": str})
CLEAN_CSV = DATA_FRAME.to_csv(index=False)
ARFF_TEXT = """% Animals
@RELATION animals
@attribute weight numeric
@attribute 'born' date yyyy-MM-dd
@attribute coat string
@attribute kind {dog,fish,cat}
@data
31.5,2019-08-19,'short, red',dog
0.1, "2015-04-11", scales, fish % a comment
?,2017-09-09,fur,cat
{0 1200.25, 1 2020-02-29, 2 fur}
4.7,2001-12-31,'it\\'s wet',cat
"""
ORANGE_TEXT = "kind\tweight\tborn\tcoat\tnote\nd\tc\tt\td\ts\nclass\t\t\t\tmeta\n" + TEXT_FRAME.assign(
    note="x"
)[["kind", "weight", "born", "coat", "note"]].to_csv(sep="\t", index=False, header=False)


def write_r_table(path, delimiter):
    rows = DATA_FRAME.set_axis(range(1, 6)).astype({"born": str})
    path.write_text(rows.to_csv(sep=delimiter, quoting=2, index_label=False, na_rep="NA"))


TABLE_WRITERS = {
    "pandas index": lambda path: DATA_FRAME.to_csv(path),
    "shuffled index": lambda path: DATA_FRAME.set_axis([40, 3, 17, 9, 2]).to_csv(path),
    "row names": lambda path: DATA_FRAME.set_axis(list("abcde")).to_csv(path, sep=";", decimal=","),
    "r tabs": lambda path: write_r_table(path, "\t"),
    "r spaces": lambda path: write_r_table(path, " "),
    "gzip": lambda path: path.write_bytes(gzip.compress(CLEAN_CSV.encode("utf-16"))),
    "xlsx": lambda path: DATA_FRAME.to_excel(path, index=False, engine="openpyxl"),
    "xlsx with margins": lambda path: DATA_FRAME.to_excel(path, startrow=2, startcol=1, engine="openpyxl"),
    "parquet": lambda path: DATA_FRAME.to_parquet(path),
    "parquet float32": lambda path: (
        DATA_FRAME.astype({"weight": "float32"}).set_axis([7, 1, 9, 3, 4]).to_parquet(path)
    ),
    "json lines": lambda path: TEXT_FRAME.to_json(path, orient="records", lines=True),
    "json indented": lambda path: TEXT_FRAME.to_json(path, indent=2),
    "json named rows": lambda path: TEXT_FRAME.set_axis(list("abcde")).to_json(path, orient="index"),
    **{
        f"json {orient}": lambda path, orient=orient: TEXT_FRAME.to_json(path, orient=orient)
        for orient in ("records", "columns", "index", "split", "table")
    },
    "arff": lambda path: path.write_text(ARFF_TEXT),
    "orange": lambda path: path.write_text(ORANGE_TEXT),
    "orange without flags": lambda path: path.write_text(
        DATA_FRAME.to_csv(sep="\t", index=False).replace("kind\n", "kind\ncontinuous\ttime\td\td\n\t\t\t\n")
    ),
}


def play_table(**settings):
    return Harness("table_in", ports=("out", "label"), **settings)


def read_table(path=None, text="", **options):
    reader = TableReader(path, text, TableOptions(**options))
    rows = [row for _, row in reader.read_rows()]
    return reader.layout.names, rows


@pytest.mark.parametrize("variant", TABLE_WRITERS)
def test_format_gives_the_events_of_the_clean_csv(variant, tmp_path):
    TABLE_WRITERS[variant](path := tmp_path / ("t.xlsx" if "xlsx" in variant else "t"))
    expected = play_table(text=CLEAN_CSV)
    assert expected.get_ids("label") == list(DATA_FRAME.kind) and "coat=short, red" in expected.get_ids()
    assert play_table(path=path).records == expected.records


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("quoted_semicolons.csv", ["len", "note", "kind"]),
        ("unquoted_semicolons.csv", ["len", "tags", "kind"]),
        ("bar_separated_tags.csv", ["id", "title", "genres"]),
        ("r_write_table.tsv", ["", "len", "wid", "kind"]),
        ("year_header.csv", ["town", "2020"]),
        ("utf16_no_bom.csv", ["colour", "size", "kind"]),
        ("cp1251.csv", ["цвет", "вид"]),
    ],
)
def test_header_and_delimiter_are_detected(name, names):
    actual_names, rows = read_table(TABLE_DIRECTORY / name)
    assert actual_names == names and {len(row) for row in rows} == {len(names)}


@pytest.mark.parametrize(
    ("text", "names", "first_row"),
    [
        ("5.5,tall;thin,oak\n6.7,low;wide,elm\n", [], ["5.5", "tall;thin", "oak"]),
        ("1,5;2,5;oak\n6,7;1,1;elm\n", [], ["1,5", "2,5", "oak"]),
        ("name;age\nDoe, Jo, Jr;3\nRoe, Al, Sr;4\n", ["name", "age"], ["Doe, Jo, Jr", "3"]),
        ("path,n\na|b|c,1\nd|e|f,2\n", ["path", "n"], ["a|b|c", "1"]),
        ("land,1990,2000\nperu,5,6\nchad,7,8\n", ["land", "1990", "2000"], ["peru", "5", "6"]),
        ("2020-01-05,4 kg,a\n2020-01-09,5 kg,b\n", [], ["2020-01-05", "4 kg", "a"]),
    ],
)
def test_detector_resolves_competing_delimiters_and_numeric_headers(text, names, first_row):
    actual_names, rows = read_table(text=text)
    assert (actual_names, rows[0]) == (names, first_row)


def test_ambiguous_header_is_reported_with_its_cause():
    assert "set header to yes or no" in play_table(path=TABLE_DIRECTORY / "headerless.csv").notices[0]
    assert play_table(path=TABLE_DIRECTORY / "headerless.csv", header="no").get_ids("label") == [
        "dog",
        "fish",
        "bird",
    ]
    assert play_table(text="coat,kind\nfur,dog\nfur,cat\n").notices == []


def test_pandas_columns_json_has_a_row_for_each_index():
    names, rows = read_table(TABLE_DIRECTORY / "pandas_columns.json")
    expected = pd.read_json(TABLE_DIRECTORY / "pandas_columns.json")
    assert names == list(expected) and [row[-1] for row in rows] == list(expected.iloc[:, -1])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("色,種類\n赤,りんご\n黄,バナナ\n", "shift_jis"),
        ("颜色,种类\n红色,苹果\n黄色,香蕉\n", "gbk"),
        ("город,страна\nМосква,Россия\n", "cp1251"),
        ("a,b\nx,y\n", "utf-16-be"),
        ("colour,kind\nred,fox\nbrown,zèbre\n", "cp1252"),
        ("city,kind\nZürich,a\nKöln,b\nMálaga,a\nGenève,c\n", "mac-roman"),
        ("a,b\n" + "xxxxxxxxxxxxxxxxxxx,y\n" * 60_000 + "café,crème\n", "cp1252"),
        ("a,b\n" + "xxxxxxxxxxxxxxxxxxx,y\n" * 60_000 + "café,crème\n", "utf-8"),
    ],
    ids=lambda value: value[:9],
)
def test_encoding_is_detected(text, encoding, tmp_path):
    (path := tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_table(path)[1][-1] == text.splitlines()[-1].split(",")


def test_mac_roman_is_detected():
    assert read_table(TABLE_DIRECTORY / "mac_roman.csv")[1][0] == ["brown", "zèbre"]


@pytest.mark.parametrize("block_type", ["file_in", "text_in", "table_in"])
def test_encoding_parameter_overrides_detection(block_type, tmp_path):
    (path := tmp_path / "t").write_bytes("miasto\nłódź\n".encode("iso8859-2"))
    assert "łódź" in Harness(block_type, path=path, encoding="iso8859-2").get_ids()
    with pytest.raises((InputError, BlockFailure), match="unknown encoding 'base64'"):
        Harness(block_type, path=path, encoding="base64")


def test_mixed_encodings_name_the_line_or_the_encoding():
    with pytest.raises(InputError, match="line 4: the file is not valid text in utf-8"):
        read_table(TABLE_DIRECTORY / "mixed_encodings.csv", encoding="utf-8")
    assert any(
        "read the file as" in text
        for text in play_table(path=TABLE_DIRECTORY / "mixed_encodings.csv").notices
    )


def test_sheet_is_selected_by_name(tmp_path):
    workbook = openpyxl.Workbook()
    for name, value in (("first", 1), ("second", 2)):
        sheet = workbook.create_sheet(name)
        sheet.append(["x"])
        sheet.append([value])
    workbook.save(path := tmp_path / "t.xlsx")
    assert (read_table(path)[1], read_table(path, sheet="second")[1]) == ([["1"]], [["2"]])
    with pytest.raises(InputError, match="did you mean 'second'"):
        read_table(path, sheet="secnd")


def test_parquet_without_pyarrow_names_the_extra(tmp_path, monkeypatch):
    DATA_FRAME.to_parquet(path := tmp_path / "t.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"\.\[parquet\]"):
        read_table(path)


@pytest.mark.parametrize("variant", ["gzip", "xlsx", "parquet", "json columns"])
def test_truncated_file_is_rejected(variant, tmp_path):
    TABLE_WRITERS[variant](path := tmp_path / "t.xlsx")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"t\.xlsx"):
        read_table(path)


def test_decompression_bombs_are_rejected(tmp_path, monkeypatch):
    (path := tmp_path / "t").write_bytes(gzip.compress(b"\n" * 1_000_000) * 21)
    with pytest.raises(InputError, match="decompresses to over"):
        read_table(path)
    monkeypatch.setattr("cogwire.formats.binary_tables.MAX_WORKBOOK_BYTES", 1 << 20)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (1 << 21))
    with pytest.raises(InputError, match="decompresses to 2,097,152, over"):
        read_table(path)


@pytest.mark.parametrize("method", ["to_csv", "to_excel", "to_parquet", "to_json"])
def test_pixel_table_is_read_in_any_format(method, tmp_path):

    pixels = np.random.default_rng(0).integers(0, 256, (3, 16))
    frame = pd.DataFrame(pixels).add_prefix("pixel").assign(label=list("aba"))
    getattr(frame, method)(buffer := io.BytesIO())
    (path := tmp_path / "t").write_bytes(buffer.getvalue())
    dataset = read_pixel_table(path, "auto")
    assert (dataset.pixels.tolist(), dataset.labels) == (pixels.reshape(3, 4, 4).tolist(), list("aba"))


@given(
    st.dates(date(1970, 1, 1), date(2068, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%y", "%d-%b-%y", "%B %d, %Y", "%d %b %Y"]),
)
def test_date_round_trips(day, pattern):
    assert format_date(parse_date(day.strftime(pattern).lower())) == day.isoformat()


def test_date_order_is_proved_by_the_column_or_must_be_set():
    def get_days(cells, **settings):
        text = "\n".join(["day", *cells])
        return [
            frame["day"]
            for frame in play_table(text=text, label="none", numbers="raw", **settings).get_frames()
        ]

    expected = [(date(2024, 1, day) - date(1970, 1, 1)) / timedelta(days=1) for day in (2, 13)]
    assert get_days(["01/02/2024", "01/13/2024"]) == get_days(["02/01/2024", "13/01/2024"]) == expected
    assert get_days(["01/02/2024"], date_order="month_first") == expected[:1]
    with pytest.raises(BlockFailure, match="set date_order"):
        get_days(["01/02/2024", "03/04/2024"])


def test_units_are_converted_to_the_most_common_one():
    run = play_table(text="mass\n2 kg\n500 g\n3.5kg\n–\n", label="none", numbers="raw")
    assert run.get_frames() == [{"mass": 2}, {"mass": 0.5}, {"mass": 3.5}]
