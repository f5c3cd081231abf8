"""A project's checks as pytest items: one for each fixture file, and one for each expectation."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from rbacgen.config import find_project
from rbacgen.declare.expectations import Expectation
from rbacgen.errors import RbacgenError
from rbacgen.golden.suite import STILL_FAILS_IN_CI, Suite, in_ci, refutation
from rbacgen.text import printable

_YES, _NO = ("true", "1", "yes"), ("", "false", "0", "no")


class CheckItem(pytest.Item):
    """`check` returns what is wrong, or nothing."""

    def __init__(self, *, check: Callable[[pytest.Item], str], **options: Any) -> None:
        super().__init__(**options)
        self._check = check

    def runtest(self) -> None:
        if failure := self._check(self):
            raise RbacgenCheckError(failure)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, RbacgenError | RbacgenCheckError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class RbacgenCheckError(Exception):
    """A fixture or an expectation failed. Its text is the whole report."""


def collect(
    collector: pytest.Collector, name: str, project: Path, no_builtin: bool, record: str
) -> list[CheckItem]:
    """`record` names the user property in which an item says what it updated."""
    try:
        updating = _update_requested()
        suite = Suite(find_project(project), no_builtin=no_builtin)
    except RbacgenError as error:
        raise pytest.Collector.CollectError(str(error)) from None
    for warning in suite.warnings:
        collector.warn(pytest.PytestWarning(str(warning)))
    checks = [(each, partial(_check_fixture, suite, each, updating, record)) for each in suite.fixtures]
    checks += [(title, partial(_check_expectation, suite, each)) for title, each in _titled(suite)]
    return [
        CheckItem.from_parent(collector, name=f"{name}[{printable(title)}]", check=check)
        for title, check in checks
    ]


def _update_requested() -> bool:
    value = os.environ.get("UPDATE_FIXTURES", "").strip().lower()
    if value not in (*_YES, *_NO):
        raise RbacgenError(
            f"UPDATE_FIXTURES={value} is neither true nor false", "Write UPDATE_FIXTURES=true."
        )
    return value in _YES or os.environ.get("UPDATE_BOOTSTRAP_POLICY_FIXTURE_DATA") == "true"


def _titled(suite: Suite) -> Iterator[tuple[str, Expectation]]:
    seen: Counter[str] = Counter()
    for expectation in suite.policy.expect:
        title = str(expectation)
        seen[title] += 1
        yield title if seen[title] == 1 else f"{title} #{seen[title]}", expectation


def _check_fixture(suite: Suite, name: str, updating: bool, record: str, item: pytest.Item) -> str:
    comparison = suite.compare(name)
    if not comparison.updatable:
        return "" if comparison.status == "ok" else comparison.complaint
    if not updating:
        return f"{comparison.complaint}\n\nIf that is intended, run: UPDATE_FIXTURES=true pytest"
    suite.update([comparison])
    # A user property reaches the summary from an xdist worker too.
    item.user_properties.append((record, comparison.update))
    return f"{comparison.complaint}\n\n{STILL_FAILS_IN_CI}" if in_ci() else ""


def _check_expectation(suite: Suite, expectation: Expectation, _: pytest.Item) -> str:
    verdict = suite.prove(expectation)
    return "" if verdict.holds else refutation(verdict)
