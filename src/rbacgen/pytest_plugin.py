"""The pytest plugin. It imports nothing else of rbacgen until a test module calls `policy_tests`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import FunctionType

import pytest

_UPDATED, _NOTE = "rbacgen updated", "rbacgen note"


def _is_ours(value: object) -> bool:
    return type(value) is FunctionType and "rbacgen_project" in vars(value)


def pytest_collectstart(collector: pytest.Collector) -> None:
    """Runs before a test module is imported. By default pytest refuses a second `test_policy.py`."""
    if isinstance(collector, pytest.Module) and (namesake := sys.modules.get(collector.path.stem)):
        is_another = getattr(namesake, "__file__", None) != str(collector.path)
        if is_another and any(map(_is_ours, vars(namesake).values())):
            del sys.modules[collector.path.stem]


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(
    collector: pytest.Collector, name: str, obj: object
) -> Sequence[pytest.Item] | None:
    """Runs for each name in a test module."""
    if not _is_ours(obj):
        return None
    from rbacgen.analyses.fixtures.pytest_items import collect

    project, no_builtin = vars(obj)["rbacgen_project"]
    return collect(collector, name, (collector.path.parent / project).resolve(), no_builtin, _UPDATED, _NOTE)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Runs once, after the last test."""
    reports = (*terminalreporter.stats.get("passed", ()), *terminalreporter.stats.get("failed", ()))
    properties = [each for report in reports for each in getattr(report, "user_properties", ())]
    if notes := dict.fromkeys(value for name, value in properties if name == _NOTE):
        terminalreporter.section("rbacgen")
        for note in notes:
            terminalreporter.line(note)
    if updates := sorted(value for name, value in properties if name == _UPDATED):
        terminalreporter.section(f"rbacgen changed {len(updates)} fixture{'' if len(updates) == 1 else 's'}")
        for update in updates:
            terminalreporter.line(update)
