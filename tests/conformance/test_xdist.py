"""Updates under pytest-xdist, whose workers take seconds to start."""

import shutil
from pathlib import Path

import pytest

from tests.fixtures.conftest import inner_pytest, repo, stored
from tests.fixtures.test_older_form import anew, older

__all__ = ["inner_pytest", "older", "repo"]
pytestmark = pytest.mark.conformance


def test_an_update_under_two_workers_writes_the_same_bytes(repo, monkeypatch):
    serial = stored()
    shutil.rmtree("fixtures/all-gates")
    Path("fixtures/default").rename("fixtures/gone")
    monkeypatch.setenv("UPDATE_FIXTURES", "true")
    result = repo.runpytest("-p", "xdist", "-n", "2")
    result.stdout.fnmatch_lines(["*rbacgen changed 9 fixtures*"])
    assert (result.ret, stored()) == (0, serial)


def test_two_workers_bring_an_older_folder_to_the_new_form(older, run, monkeypatch):
    project = older()
    monkeypatch.setenv("UPDATE_FIXTURES", "true")
    assert project.runpytest("-p", "xdist", "-n", "2").ret == 0
    assert stored() == anew(run)
