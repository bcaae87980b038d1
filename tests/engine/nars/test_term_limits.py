"""Input over a limit is rejected and input up to it is processed, within bounded memory and CPU time."""

import os
from dataclasses import replace

import pytest

from cogwire.errors import InputError
from cogwire.nars import Batch, Reasoner, Sentence, atom, compound
from tests.support.circuits import run_cli

resource = pytest.importorskip("resource")


def run_with_limits(*arguments, **options):
    def set_limits():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return run_cli(
        *arguments, preexec_fn=set_limits, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, **options
    )


def join_items(template, count):
    return ",".join(template.format(n, n + 1) for n in range(count))


LONG_LINE_LENGTH = 1_000_000
REJECTED_LINES = {
    "a" * LONG_LINE_LENGTH + ".": "over 20,000 characters",
    "(*," + ",".join(["<a-->b>"] * 2400) + ").": "over 20,000 characters",  # once it is printed
    "{" * 5000 + "a.": "over 64 deep",
    "(^f," * 40 + "a" + ")" * 40 + ".": "over 64 deep",  # each is a statement about a product
    f"(*,{join_items('$v{}', 101)}).": "over 100 variables",
    "9" * 16: "at most 15 digits",
    "*volume" + " " * LONG_LINE_LENGTH + "x": "expected a number",
    '"' + '\\"' * 9000: "expected a term",
    "a. %" + "1" * 19_000 + "x": "a truth value",
    "*setopname 1001 ^more": "at most 1,000 operations",
}


def test_shell_rejects_lines_over_limits_and_continues():
    named = [f"*setopname {n} ^op{n}" for n in range(1000)]
    result = run_with_limits("nars", input="\n".join([*named, *REJECTED_LINES, "a.", "a?"]))
    errors = result.stderr.splitlines()
    for message, error in zip(REJECTED_LINES.values(), errors, strict=True):
        assert message in error
    assert "Answer: a." in result.stdout


def test_check_truncates_long_expectation_lines(tmp_path):
    lines = [
        f"''outputMustContain('a{' ' * LONG_LINE_LENGTH}x')",
        "//expected: Answer: a." + " dt=1" * (LONG_LINE_LENGTH // 5),
    ]
    (tmp_path / "long.nal").write_text("\n".join(["a.", *lines]))
    result = run_with_limits("nars", "--check", tmp_path)
    assert result.returncode == 1 and len(result.stdout) < 2000


@pytest.mark.parametrize(
    ("line", "message"),
    [("a " * 33 + "= A", "1 to 32 words"), ("a" + " " * LONG_LINE_LENGTH + "b", "20,000 characters")],
    ids=range(2),
)
def test_language_in_rejects_pairs_over_limits(tmp_path, line, message):
    (tmp_path / "pairs.txt").write_text(line)
    (tmp_path / "c.toml").write_text('blocks.a = {type = "language_in", path = "pairs.txt"}')
    assert message in run_with_limits("run", tmp_path / "c.toml").stderr


WIDE_CONJUNCTION, CONDITIONS = f"(&&,{join_items('a{}', 2500)})", f"(&&,{join_items('<$v{} --> p>', 90)})"
WORST_CASES = {
    "wide": [
        f"{WIDE_CONJUNCTION}.",
        f"<{WIDE_CONJUNCTION} ==> g>.",
        f"<(*,{join_items('a{}', 2500)}) --> r>?",
        "g?",
    ],
    "variables": [f"(&&,{join_items('<a{} --> p>', 90)}).", f"<{CONDITIONS} ==> g>.", "g?"],
    "doubling": [
        f"<<(*,{join_items('$v{}', 40)},{join_items('$v{1}', 40)}) --> r> ==> <$v0 --> s>>.",
        f"<<$w0 --> u> ==> <(*,{join_items('($w{1} * $w{1})', 40)},{join_items('$w{1}', 40)}) --> r>>.",
    ],
    "long names": [
        f"<<$x --> a> ==> <(*,{join_items('$x', 3000)}) --> a>>.",
        f"<{'n' * 15_000} --> a>.",
        "<?x --> a>?",
    ],
    "deepening": [f"<<$x --> a> ==> <{'{' * 60}$x{'}' * 60} --> a>>.", f"<{'{' * 60}b{'}' * 60} --> a>. :|:"],
    "deep events": ["{" * 64 + "a" + "}" * 64 + ". :|:", "^go. :|:", "b. :|:"],
}


@pytest.mark.parametrize("kind", WORST_CASES)
def test_largest_sentences_are_processed_and_saved(tmp_path, kind):
    lines = ["*volume=0", *WORST_CASES[kind], "50", "*save m.nars", "*load m.nars", "z.", "z?"]
    result = run_with_limits("nars", input="\n".join(lines), cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "") and "Answer: z." in result.stdout


def test_tell_rejects_deep_term_built_in_python():
    term = atom("a")
    for _ in range(2000):
        term = compound("*", [term])
    with pytest.raises(InputError, match="over 64 deep"):
        Reasoner().tell(Sentence(term))


def test_receive_rejects_too_many_labels():
    with pytest.raises(InputError, match="over the limit of 1,000 labels"):
        Reasoner().receive(
            [replace(Batch.of({"a": 0.5}, f"label{n}"), kind="rehearsal") for n in range(1001)]
        )
