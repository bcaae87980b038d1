"""Parsing and printing both dialects."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogwire.nars import Command, NarseseError, Sentence, Truth, atom, parse, parse_term, read_script
from tests.support.narsese_strategies import names, terms


@settings(max_examples=200)
@given(terms)
def test_term_text_round_trips(term):
    assert parse_term(term.text) is term
    assert copy.deepcopy(term) is term


@given(
    terms, st.sampled_from(".?!@"), st.floats(0, 1), st.floats(0, 0.999), st.sampled_from(["", ":|:", ":\\:"])
)
def test_sentence_text_round_trips(term, punctuation, frequency, confidence, tense):
    sentence = Sentence(term, punctuation, Truth(frequency, confidence), tense)
    assert parse(str(sentence)) == sentence == Sentence.from_plain(sentence.to_plain())


@given(names)
def test_atom_name_round_trips(name):
    assert parse_term(atom(name).text).name == name


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*'<>(){}[],.?!@%;_"\\/*$#^+ ab1', "-->", "==>", "&/", ":|:", "dt="]), max_size=9
    )
)
def test_parse_returns_sentence_or_located_error(fragments):
    try:
        sentence = parse("".join(fragments))
    except NarseseError as error:
        assert error.line == 1 <= error.column
    else:
        assert parse(str(sentence)) == sentence


@pytest.mark.parametrize(
    ("canonical", "alternatives"),
    [
        (
            "<(a * b) --> r>.",
            ["<(*,a,b) --> r>.", "<(* a b)-->r>. %1%", "$0.8;0.5;0.9$ ((a * b) --> r). {1 0.9}"],
        ),
        ("<(*,a,b,c) --> r>.", ["<(a * b * c) --> r>.  // all three"]),
        ("<{a,b} --> [c]>.", ["<{b a} --> [c]>.", "<{b,a,a} --] c>."]),
        ("<{a} --> [c]>.", ["<a {-] c>.", "<a {-- [c]>."]),
        ("(--,a)! :|:", ["(! a)! :|:", "(-- a)!:|:"]),
        ("<a --> (r /1 b)>.", ["<a --> (/,r,_,b)>."]),
        ("<(r \\2 a) --> b>.", ["<(\\,r,a,_) --> b>."]),
        ("<({SELF} * x) --> ^go-to>!", ["(^go-to,{SELF},x)!"]),
        ("<(&/,a,b,^op) =/> c>.", ["<((a &/ b) &/ ^op) =/> c>.", "dt=0.0 <(&/,a,b,^op) =/> c>."]),
        ("<(a &/ +5) =/> b>.", ["dt=5 <a =/> b>.", "<(&/,a,+5)=/>b>."]),
        ("<<$1 --> a> ==> <$1 --> b>>.", ["<<$who --> a> ==> <$who --> b>>."]),
        ("<a <-> b>?", ["<b <-> a>?"]),
        ('<café --> "4 feet">.', ['<"café" --> "4 feet">.']),
        ("<猫 --> बिल्ली>.", ["<猫\u00a0-->\tबिल्ली>."]),
    ],
)
def test_alternative_spellings_parse_to_canonical_text(canonical, alternatives):
    assert {parse(text).text for text in [canonical, *alternatives]} == {canonical}


def test_parse_ignores_variable_names_and_condition_order():
    rule = "<(<(${} * ${}) --> mother> && <(${} * ${}) --> mother>) ==> <(${} * ${}) --> granny>>."
    assert parse(rule.format(*"abbcac")).term is parse(rule.format(*"yxzyzx")).term
    assert parse(rule.format(*"abbcac")).term is not parse(rule.format(*"abbcca")).term


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("<cat --> pet>", 14, "expected '.', '?', '!' or '@'"),
        ("<cat -> pet>.", 6, "expected a copula"),
        ("<cat --> pet.", 13, "expected '>'"),
        ("<cat --> >.", 10, "expected a term"),
        ("<big cat --> pet>.", 6, "expected a copula"),
        ("(a * b & c).", 8, "bracket"),
        ("(-,a,b,c).", 2, "two terms"),
        ("<a --> (/,r,b)>.", 9, "exactly one '_'"),
        ("<_ --> b>.", 2, "image"),
        ("a. %1.5%", 4, "frequency must be"),
        ("a. %1;1%", 4, "confidence"),
        ("a? %1%", 4, "no truth value"),
        ("a. b.", 4, "end of the line"),
        ("<?x --> b>.", 11, "question"),
        ("(*," * 70 + "a" + ")" * 70 + ".", 193, "over 64 deep"),
        ("(*" + ",a" * 20_000 + ").", 20_001, "over 20,000 characters"),
    ],
    ids=range(16),
)
def test_parse_error_reports_column_and_expected_token(text, column, expected):
    with pytest.raises(NarseseError) as raised:
        parse(text)
    assert (raised.value.line, raised.value.column) == (1, column)
    assert expected in raised.value.message


def test_read_script_yields_numbered_items():
    text = "\ufeff// note\r\n'note\n\na.\n 12 \n*volume=0\n*setopname 1 ^go\n***\n"
    text += "IN: b. %1.00;0.90% {0 : 1}\nOUT: c."
    assert list(read_script(text)) == [
        (4, parse("a.")),
        (5, 12),
        (6, Command("volume", "0")),
        (7, Command("setopname", "1 ^go")),
        (8, Command("reset")),
        (9, parse("b.")),
    ]
    with pytest.raises(NarseseError, match="line 2, column 6"):
        list(read_script("a.\n  <a b>."))
