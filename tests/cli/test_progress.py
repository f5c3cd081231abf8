import os
import sys
from pathlib import Path

import pytest

from rbacgen.outputs.results.streams import note
from rbacgen.support import progress

pty = pytest.importorskip("pty")


def read_until(terminal, text):
    seen = ""
    while text not in seen:
        seen += os.read(terminal, 1000).decode()
    return seen


def test_a_terminal_shows_the_stage_and_loses_it_before_a_note(monkeypatch):
    terminal, stderr = pty.openpty()
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0.01)
    monkeypatch.setenv("TERM", "xterm")
    with Path(os.ttyname(stderr)).open("w") as file, monkeypatch.context() as patched:
        patched.setattr(sys, "stderr", file)
        with progress.working("Reading a\x1bb", total=4) as advance:
            advance(1)
            with progress.shown():
                assert " s: Reading a\\x1bb, 25%" in read_until(terminal, "%")
                note("a note")
        assert "\x1b[2Ka note" in read_until(terminal, "a note")
    os.close(terminal)
    os.close(stderr)


def test_a_pipe_gets_no_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(progress.threading, "Thread", None)
    with progress.shown(), progress.working("Reading"):
        note("a note")
    assert capsys.readouterr().err == "a note\n"


def test_a_command_says_what_it_is_doing(monkeypatch, run):
    stages = []
    monkeypatch.setattr("rbacgen.cli.runner.emit", lambda _: stages.extend(map(str, progress._stages)))
    assert run("who-can", "get", "pods", "-f", "builtin").exit_code == 0
    assert stages == ["Looking for those who can"]
    assert not progress._stages
