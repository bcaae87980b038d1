"""`cogwire nars`, run as a process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.circuits import run_cli

COMMAND = [sys.executable, "-c", "from cogwire_app.cli.main import main; main()", "nars"]


def run_shell(*arguments, text=""):
    return subprocess.run(
        [*COMMAND, *arguments], input=text, capture_output=True, encoding="utf-8", check=False
    )


def test_shell_replies_after_each_piped_line():
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:

        def send_line(line):
            print(line, 0, sep="\n", file=shell.stdin, flush=True)
            return list(iter(shell.stdout.readline, "done with 0 additional inference steps.\n"))[:-1]

        truth = "Truth: frequency=1.000000, confidence="
        assert send_line("<a --> b>.") == [f"Input: <a --> b>. Priority=1.000000 Stamp=[1] {truth}0.900000\n"]
        assert send_line("<b --> c>.")[1].startswith("Derived: <a --> c>. Priority=")
        assert send_line("*volume=0") == []
        assert (
            send_line("<a --> c>?")[1] == f"Answer: <a --> c>. creationTime=2 Stamp=[1,2] {truth}0.810000\n"
        )
        assert send_line("<x --> y>?") == ["Input: <x --> y>?\n", "Answer: None.\n"]
        assert "//  <a --> b>. %1.00;0.90%  (input)\n" in send_line("*why <a --> c>?")
        assert len(send_line("*query 0.9 <a --> ?x>?")) == 2
        send_line("<(p &/ <({SELF} * key) --> ^pick>) =/> g>.")
        assert "p. :|: occurrenceTime=5 " in send_line("p. :|:")[0]
        assert "q. :|: occurrenceTime=5 " in send_line("*concurrent\nq. :|:")[0]
        _, decision, execution = send_line("g! :|:")
        assert decision.startswith("decision expectation=") and " precondition: p. :|: " in decision
        assert execution == "^pick executed with args ({SELF} * key)\n"
        assert "<a --> c>. {1.000000 0.810000}\n" in send_line("*concepts")
        assert "total concepts:\t\t\t0\n" in send_line("*reset\n*stats")
        shell.stdin.close()
    assert shell.returncode == 0


def test_shell_continues_after_malformed_line(tmp_path):
    file = tmp_path / "pets.nal"
    file.write_text(
        "<dog --> pet>.\n<cat --> pet>\n*volme=0\n*space 10 B\n<dog --> pet>?\n", encoding="utf-16"
    )
    result = run_shell(file)
    assert "pets.nal, line 2, column 14: expected '.'" in result.stderr
    assert "line 3: unknown command '*volme'; did you mean '*volume'?" in result.stderr
    assert "*space is not supported" in result.stderr
    assert "Answer: <dog --> pet>." in result.stdout
    assert result.returncode == 2


def test_save_and_load_preserve_answers(tmp_path):
    saved, question = tmp_path / "memory.nars", "<a --> c>?\n"
    before = run_shell("--save", saved, text=f"<a --> b>.\n<b --> c>.\n{question}").stdout.splitlines()[-1]
    assert before.startswith("Answer: <a --> c>.")
    assert run_shell("--load", saved, text=question).stdout.splitlines()[-1] == before


def test_script_cannot_save_outside_its_directory(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "s.nal").write_text("a.\n*save ../out.nars\n*save s.nal\n*save allowed.nars\n")
    assert run_shell(tmp_path / "in" / "s.nal").stderr.count("only .nars files in its own directory") == 2
    assert sorted(path.name for path in tmp_path.rglob("*.*")) == ["allowed.nars", "s.nal"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_terminal_history_is_saved():
    controller, terminal = os.openpty()
    with subprocess.Popen(COMMAND, stdin=terminal, stdout=terminal, stderr=terminal) as shell:
        for line in (b"<a --> b>.\n", b"quit\n"):
            screen = b""
            while b"nars> " not in screen:
                screen += os.read(controller, 1000)
            os.write(controller, line)
    os.close(controller), os.close(terminal)
    assert shell.returncode == 0
    assert "-->" in Path(os.environ["COGWIRE_HOME"], "narsese_history").read_text()


def test_load_opens_reasoner_in_learned_state(tmp_path):
    run_cli("run", "pong", "--set", "world.steps=300", "--save-state", tmp_path / "state")
    result = run_shell("--load", tmp_path / "state", text="<(ball_left &/ ?what) =/> good>?")
    assert "Answer: <(ball_left &/ ^" in result.stdout
