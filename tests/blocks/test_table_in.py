import csv
import io
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogwire.errors import InputError
from cogwire.runtime import BlockFailure
from tests.support.block_harness import Harness

OUTPUT_PORTS = ("out", "label", "test", "test_label")
CLEAN_CSV = (
    "name,weight,coat,kind\nrex,31.5,short fur,dog\nnémo,0.25,scales,fish\ntom,4.5,fur,cat\nbo,1200,fur,dog\n"
)
SEMICOLON_CSV = CLEAN_CSV.replace(",", ";").replace(".", ",")
NUMBERED_CSV = "n,kind\n" + "".join(f"row{n},k{n % 3}\n" for n in range(40))


def play_table(text, **settings):
    return Harness("table_in", ports=OUTPUT_PORTS, text=text, **settings)


def test_table_in_encodes_cells_and_uses_last_column_as_label():
    run = play_table(CLEAN_CSV, ignore=["name"], numbers="raw")
    assert run.get_frames()[:2] == [{"weight": 31.5, "coat=short fur": 1}, {"weight": 0.25, "coat=scales": 1}]
    assert run.get_events("label") == [(0, "dog", 1), (100, "fish", 1), (200, "cat", 1), (300, "dog", 1)]
    assert [row[2] for row in run.draw_view("Columns").rows] == ["ignored", "raw", "text", "label"]


def test_table_in_progress_view_shows_current_row():
    assert play_table(CLEAN_CSV, until=150).draw_view("Progress").text == "Row 2 of 4"
    assert play_table(CLEAN_CSV, holdout=0.5).draw_view("Progress").text == "Row 4 of 4, held out"


def test_table_in_sends_unlinked_label_with_features():
    assert Harness("table_in", text="coat,kind\nfur,dog\n").get_frames() == [{"coat=fur": 1, "dog": 1}]


@pytest.mark.parametrize("label", ["Name", 1, "first", "-4"])
def test_table_in_selects_label_by_name_or_number(label):
    assert play_table(CLEAN_CSV, label=label).get_ids("label") == ["rex", "némo", "tom", "bo"]


def test_table_in_reports_unlikely_default_label():
    assert play_table(NUMBERED_CSV, ignore=["n"]).notices == []
    assert play_table(NUMBERED_CSV).notices == ["'n' differs in every row, as an id does; put it in ignore"]
    (notice,) = play_table("kind,name\n" + "".join(f"k,n{n}\n" for n in range(30))).notices
    assert "'name', does not look like a label" in notice


CSV_VARIANTS = {
    "byte-order mark": CLEAN_CSV.encode("utf-8-sig"),
    "utf-16": CLEAN_CSV.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN_CSV.replace("\n", "\r\n").encode("cp1252"),
    "colour codes": CLEAN_CSV.replace("scales", "\x1b[32mscales\x1b[0m"),
    "old mac": CLEAN_CSV.replace("\n", "\r"),
    "decimal commas": SEMICOLON_CSV,
    "thousands": SEMICOLON_CSV.replace("1200", "1.200,00"),
    "quoted thousands": CLEAN_CSV.replace("1200", '"1,200"'),
    "sep line": "sep=;\n" + SEMICOLON_CSV,
    "spaces and case": CLEAN_CSV.upper().replace(",", " ,  "),
    "empty rows": "\n" + CLEAN_CSV.replace("\n", "\n,,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN_CSV.splitlines()),
    "title": "My animals,,,\nExported,2020,,\n\n" + CLEAN_CSV,
    "units": CLEAN_CSV.replace("kind\n", "kind\n,kg,,\n"),
    "total": CLEAN_CSV + "Total,1236.25,,\n",
    "two files joined": CLEAN_CSV.replace("tom", "name,weight,coat,kind\ntom"),
    "fenced": f"```csv\n{CLEAN_CSV}```\n",
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_table_in_gives_same_events_for_csv_variants(variant, tmp_path):
    content = CSV_VARIANTS[variant]
    (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    assert play_table("", path=tmp_path / "t.csv").records == play_table(CLEAN_CSV).records


def test_table_in_reports_skipped_row():
    assert play_table(CSV_VARIANTS["total"]).notices == ["skipped 'Total 1236.25' as a total"]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("p,x,s\ne,x,y\np,b,s\n", "c1=p"),
        ("class,cap,skin\ne,x,y\np,b,y\n", "class=e"),
        ("ant,about 6,0,1,1\nbee,6,1,1,1\ncat,4,0,0,2\ndog,4,0,0,2\n", "c1=ant"),
        ("land,2019,2020\nperu,5,6\nchad,7,8\n", "land=peru"),
        ("a 1 x\nb 2 y\n", "c1=a"),
    ],
)
def test_table_in_detects_header(text, first):
    assert play_table(text).get_ids()[0] == first


def test_table_in_accepts_explicit_column_names():
    assert play_table("a,b\nc,d\n", header=False, columns=["x", "y"]).get_ids() == ["x=a", "x=c"]


def test_table_in_reads_nested_missing_and_late_json_keys():
    text = '{"kind": "a", "size": {"w": 1}}\n\n{"size": null, "kind": "b", "wet": true}\n'
    run = play_table(text, label="kind")
    assert (run.get_frames(), run.get_ids("label")) == ([{"size.w=1": 1}, {"wet=true": 1}], ["a", "b"])
    assert play_table('[{"x": "p", "y": "q"},\n {"x": "r", "y": "s"}]').get_ids() == ["x=p", "x=r"]


def test_table_in_gives_no_feature_for_missing_cell():
    assert play_table("a,b,c,kind\n?,x,,k\nN/A,#DIV/0!,y,k\nz\n", header=True).get_ids() == [
        "b=x",
        "c=y",
        "a=z",
    ]


def test_table_in_gives_nearer_numbers_more_shared_features():
    frames = play_table("x\n" + "\n".join(str(n / 10) for n in range(100)), label="none").get_frames()
    shared = [len(frames[30].keys() & frames[n].keys()) for n in (31, 40, 50, 60, 70)]
    assert shared == [4, 3, 2, 1, 0]
    assert play_table("x\n2\n4\n10", label="", numbers="scaled").get_events() == [
        (100, "x", 0.25),
        (200, "x", 1),
    ]


def test_table_in_seeded_split_plays_each_row_once():
    first, again, other = (
        play_table(NUMBERED_CSV, shuffle=True, holdout=0.3, seed=seed) for seed in (1, 1, 2)
    )
    assert first.records == again.records != other.records
    assert sorted(first.get_ids() + first.get_ids("test")) == sorted(f"n=row{n}" for n in range(40))
    assert [t for t, _, _ in first.get_events("test")] == list(range(2800, 4000, 100))
    assert first.get_ids("test_label") == [f"k{int(id[5:]) % 3}" for id in first.get_ids("test")]


def test_table_in_encodes_test_file_with_training_scales(tmp_path):
    (tmp_path / "new.csv").write_text("Coat;Weight\nfur;4,6\n")
    run = play_table(CLEAN_CSV, ignore=["name"], test_path=tmp_path / "new.csv")
    assert (run.get_frames("test"), run.get_ids("test_label")) == ([run.get_frames()[2]], ["?"])


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (CLEAN_CSV, {"label": "knd"}, "did you mean 'kind'"),
        (CLEAN_CSV, {"ignore": [9]}, "from 1 to 4"),
        (CLEAN_CSV + "a,1,b,c,d\n", {}, "line 6: the row has 5 cells"),
        (CLEAN_CSV + 'a,1,"b,c\nd,2,e,f\n', {}, "line 6: a quote"),
        ('x,y\n"1,234",a\n"2,500",b\n', {}, "set decimal"),
        ('{"a": 1}\n{"a": \n', {}, "this is not JSON"),
        ("a,b\n", {}, "no rows"),
    ],
)
def test_table_in_error_names_cause(text, settings, message):
    with pytest.raises((InputError, BlockFailure), match=message):
        play_table(text, **settings)


@given(
    st.lists(st.lists(st.text('ab,;"\n |', max_size=5), min_size=3, max_size=3), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_table_in_round_trips_quoted_cells(rows, separator):
    rows = [[f"x{cell}x" for cell in row] for row in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["p", "q", "r"], *rows])
    expected = [
        f"{name}={' '.join(cell.split())}" for row in rows for name, cell in zip("pq", row, strict=False)
    ]
    assert play_table(text.getvalue(), label="r").get_ids() == expected


def test_table_in_reads_public_tables(data):
    zoo = play_table("", path=data / "uci/zoo.data", ignore=[1])
    assert {len(frame) for frame in zoo.get_frames()} == {16}
    assert (len(zoo.get_frames()), len(set(zoo.get_ids("label")))) == (101, 7)
    mushrooms = Harness("table_in", ports=["label"], path=data / "uci/agaricus-lepiota.data", label=1)
    assert Counter(mushrooms.get_ids("label")) == {"e": 4208, "p": 3916}


@pytest.mark.parametrize("variant", ["{}\n{}\n", "[ {},\n\n{} ]"])
def test_table_in_uses_decimal_point_for_json(variant):
    rows = '{"Size": 1.234, "note": "1,5", "k": "a"}', '{"size": 2.125, "note": "2,5", "k": "b"}'
    assert [
        frame["Size"]
        for frame in play_table(variant.format(*rows), numbers="raw", keep_case=True).get_frames()
    ] == [
        1.234,
        2.125,
    ]


@pytest.mark.parametrize("decimal", ["point", "comma"])
def test_table_in_rejects_python_only_number_syntax(decimal):
    cells = ["1.5e1", "+.5 ", "$2.5", "-999 ", "1_0", "inf", *["7"] * 6]
    text = "\n".join(["x", *cells]).replace(".", "," if decimal == "comma" else ".")
    settings = {"separator": "tab", "label": "none", "numbers": "raw", "missing": ["-999"]}
    levels = [{"x": 15}, {"x": 0.5}, {"x": 2.5}, {"x=1_0": 1}, {"x=inf": 1}]
    assert play_table(text, decimal=decimal, **settings).get_frames()[:5] == levels
