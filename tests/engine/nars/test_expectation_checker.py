"""`cogwire nars --check`."""

import pytest

from cogwire.nars.shell.expectation_checker import check_file
from tests.support.circuits import run_cli

CHAIN_INPUT = "<a --> b>.\n<b --> c>.\n"
ANSWER_EXPECTATION = CHAIN_INPUT + "<a --> c>?\n//expected: Answer: <a --> c>."
EXECUTION_EXPECTATION = "(^pick,{SELF},key)! :|:\n//expected: "


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (CHAIN_INPUT + "''outputMustContain('<a --> c>. %1.00;0.80%')", "passed"),
        (CHAIN_INPUT + "''outputMustContain('<a --> c>. %1.00;0.79%')", "failed"),
        (CHAIN_INPUT + "''outputMustContain('<a --> c>. %0.98;0.81%')", "failed"),
        (CHAIN_INPUT + "''outputMustContain('<a --> c>. :!3: %1.00;0.81%')", "failed"),
        (CHAIN_INPUT + "''outputMustContain('<a --> c>! %1.00;0.81%')", "failed"),
        (CHAIN_INPUT + "''outputMustContain('<a --> c>. %1.00')", "passed"),
        (CHAIN_INPUT + "''outputMustContain('--> c>. %1.00;0.81')", "passed"),
        (CHAIN_INPUT + "''outputMustNotContain('<a --> c>')", "failed"),
        (CHAIN_INPUT + "''outputMustNotContain('<a --> d>')", "passed"),
        (
            CHAIN_INPUT + "''outputMustContain('')\n'''outputMustContain('x.')\n//--expected: Answer: x.",
            "skipped",
        ),
        (ANSWER_EXPECTATION, "passed"),
        (ANSWER_EXPECTATION + " Truth: frequency=0.6, confidence=0.819", "passed"),
        (ANSWER_EXPECTATION + " Truth: frequency=1.0, confidence=0.83", "failed"),
        (ANSWER_EXPECTATION + " Truth: frequency=0.4, confidence=0.5", "failed"),
        (ANSWER_EXPECTATION + " :|: occurrenceTime=3", "failed"),
        (ANSWER_EXPECTATION + "\n//expected: Answer: <a --> c>.", "failed"),
        (EXECUTION_EXPECTATION + "^pick executed with args ({SELF} * key)", "passed"),
        (EXECUTION_EXPECTATION + "^pick executed with args", "failed"),
        ("<a --> b>\n" + ANSWER_EXPECTATION, "failed"),
    ],
)
def test_check_file_reports_expected_status(tmp_path, text, status):
    (tmp_path / "case.nal").write_text(text)
    assert check_file(tmp_path / "case.nal").status == status


def test_check_prints_each_result_and_totals(tmp_path):
    for name, text in {"a": ANSWER_EXPECTATION, "b": "x?\n//expected: Answer: x.", "c": CHAIN_INPUT}.items():
        (tmp_path / f"{name}.nal").write_text(text)
    result = run_cli("nars", "--check", tmp_path)
    assert [line[:4] for line in result.stdout.splitlines()[:3]] == ["PASS", "FAIL", "SKIP"]
    assert result.stdout.endswith("1 passed, 1 failed, 1 skipped\n") and result.returncode == 1


def test_check_rejects_directory_without_nal_files(tmp_path):
    assert "no .nal files" in run_cli("nars", "--check", tmp_path).stderr
