"""Fixtures and diff on the kinds of source that Helm or kustomize render."""

import os

import pytest

from scripts.binaries import binary
from tests.support import installs
from tests.support.git import commit

pytestmark = pytest.mark.conformance


@pytest.fixture(autouse=True)
def programs(monkeypatch):
    for program in ("helm", "kustomize"):
        monkeypatch.setenv("PATH", str(binary(program).parent), prepend=os.pathsep)


@pytest.mark.parametrize(
    "ship", [installs.chart, installs.kustomization, installs.flux], ids=lambda e: e.__name__
)
def test_access_is_pinned_and_nothing_else(run, project, ship):
    project.write({"README": ""})
    commit()
    installs.assert_pins_access_and_nothing_else(run, project, ship, ship.__name__)
