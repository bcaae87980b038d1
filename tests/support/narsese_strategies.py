"""Random terms and sentences, and a reasoner's output for them."""

import random

from hypothesis import strategies as st

from cogwire.nars import atom, compound
from cogwire.nars.narsese.terms import COPULAS, PLACEHOLDER, create_interval, create_operator, create_variable

CONNECTORS = ["*", "&", "|", "&&", "||", "&|", "&/", "#", "+", "=", "{", "["]

names = st.text(st.characters(codec="utf-8"), max_size=6) | st.sampled_from(
    ["_", "4 feet", "#1", "a-b", "-3", "^x"]
)
leaves = st.one_of(
    names.map(atom),
    st.sampled_from(["$x", "$y", "#x", "#z"]).map(create_variable),
    st.sampled_from(["go", "go-to"]).map(create_operator),
    st.integers(0, 99).map(create_interval),
)


def _build_compounds(parts):
    arguments, pair = st.lists(parts, min_size=1, max_size=4), st.tuples(parts, parts)
    images = st.builds(
        lambda op, relation, args, index: compound(op, [relation, *args[:index], PLACEHOLDER, *args[index:]]),
        st.sampled_from("/\\"), parts, st.lists(parts, max_size=3), st.integers(0, 3),
    )  # fmt: skip
    return st.one_of(
        st.builds(compound, st.sampled_from(CONNECTORS), arguments),
        st.builds(compound, st.sampled_from([*sorted(COPULAS), "-", "~"]), pair),
        st.builds(compound, st.just("--"), st.tuples(parts)),
        images,
    )


terms = st.recursive(leaves, _build_compounds, max_leaves=12)


def generate_lines(seed, count):
    """Return `count` sentences of every kind, over so few atoms that they are premises together."""
    rng = random.Random(seed)

    def draw_term(variables, depth=1):
        if not depth or rng.random() < 0.7:
            return rng.choice([*"abcd", "{a}", "[b]", *variables])
        op = rng.choice(["*", "*", "&", "|", "-", "/1", "\\2", "#"])
        return f"({draw_term(variables, depth - 1)} {op} {draw_term(variables, depth - 1)})"

    def draw_statement(variables, depth=2):
        if not depth or rng.random() < 0.55:
            simple = f"<{draw_term(variables)} {rng.choice(['-->', '-->', '<->'])} {draw_term(variables)}>"
            return rng.choice([simple] * 6 + ["p", "q", "^go", f"(^pick,{{SELF}},{draw_term(variables)})"])
        op = rng.choice(
            ["==>", "==>", "<=>", "=/>", "=\\>", "=|>", "</>", "&&", "||", "&|", "&/", "&/ +3 &/", "--"]
        )
        variables = [*variables, "$x", "#y"] if rng.random() < 0.5 else variables
        first, second = draw_statement(variables, depth - 1), draw_statement(variables, depth - 1)
        return f"(--,{first})" if op == "--" else f"({first} {op} {second})"

    lines = []
    for _ in range(count):
        punctuation, tense = rng.choice("......?!@"), rng.choice(["", "", ":|:", ":|:", ":/:", ":\\:"])
        truth = rng.choice(["", "", "%0%", "%0.7;0.4%", "%1;0%"]) if punctuation in ".!" else ""
        lines.append(f"{draw_statement(['?w'] if punctuation == '?' else [])}{punctuation} {tense} {truth}")
    return lines


LEAVES = 'a b c {a} [b] {SELF} 3 "x_y" $x $y #z ^go ^pick +3 +0 TRUE "#" {a,b}'.split()  # noqa: SIM905
OPERATOR_NAMES = "believe want wonder evaluate doubt hesitate anticipate add count reflect go".split()  # noqa: SIM905
SPECIAL_CHARACTERS = [*"<>(){}[],.?!@%;_\"\\/*$#^+ ab1=-|&~:'\t\0\x1b\x85\u2028\ufeff\ud800٣é"]
MUTATION_FRAGMENTS = [
    *SPECIAL_CHARACTERS,
    "-->",
    "&/",
    ":|:",
    "dt=5 ",
    "//",
    "9" * 15,
    "1e999",
    "nan",
    "IN:",
    "\\ud800",
    "!=",
]


def generate_term(rng, depth, leaves=LEAVES):
    """Return the text of any term that the grammar allows, meaningful or not."""
    if not depth or rng.random() < 0.2:
        return rng.choice(leaves[: rng.choice([3, 8, 99])])
    forms = [
        f"<{{}} {rng.choice([*sorted(COPULAS), '{{--', '--]'])} {{}}>",
        f"<{{}} {rng.choice(['-->', '==>', '=/>'])} {{}}>",
        f"({rng.choice(CONNECTORS[:-2])}{',{}' * rng.randint(1, 4)})",
        rng.choice(["(! {})", "({} - {})", "({} \\1 {})", "(/,{},_)", "{{{},{}}}", "[{}]"]),
        f"(^{rng.choice(OPERATOR_NAMES)},{{{{SELF}}}}{',{}' * rng.randint(1, 2)})",
    ]
    return rng.choice(forms).format(*(generate_term(rng, depth - 1, leaves) for _ in range(4)))


def generate_sentence(rng):
    punctuation = rng.choice(".....??!!@")
    term = generate_term(rng, rng.choice([0, 1, 1, 2, 2]), LEAVES if punctuation == "." else ["?q", *LEAVES])
    tense = rng.choice(["", "", "", ":|:", ":|:", ":|:", ":/:", ":\\:", ":!-5:", f":!{'9' * 15}:"])
    truth = rng.choice(["", "", "", "%0%", "%1;0%", "{0.3 0.9999999999}"]) if punctuation in ".!" else ""
    return f"{term}{punctuation} {tense} {truth}"


def mutate_text(rng, text):
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 3, 10])
        text = (
            text[:start] + rng.choice(["", rng.choice(MUTATION_FRAGMENTS), text[start:end] * 2]) + text[end:]
        )
    return text


def list_sentences(report):
    return sorted(str(item.sentence) for item in (*report.derived, *report.answers, *report.executed))


def collect_outputs(reasoner, lines, cycles=12):
    """Return the sentences that `reasoner` outputs in the `cycles` after each of `lines`."""
    return [list_sentences(reasoner.receive([line], cycles)) for line in lines]
