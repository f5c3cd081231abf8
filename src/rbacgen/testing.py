"""Test a policy with pytest. In a test module, write `test_policy = policy_tests()`."""

from __future__ import annotations

import os
from collections.abc import Callable


def policy_tests(project: str | os.PathLike[str] = ".", *, no_builtin: bool = False) -> Callable[[], None]:
    """One test for each golden fixture, each configured output and each expectation.

    The project is the nearest folder, at or above `project`, with a configuration or a `policy` package.
    A relative `project` starts from the test module's folder. `no_builtin` proves the expectations
    without the built-in policy beneath.
    """

    def test_policy() -> None:
        raise AssertionError("rbacgen's pytest plugin is not loaded: add `-p rbacgen` to pytest's options")

    # The plugin puts the real tests in this one's place.
    vars(test_policy)["rbacgen_project"] = (os.fspath(project), no_builtin)
    return test_policy
