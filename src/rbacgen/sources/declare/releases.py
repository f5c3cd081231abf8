"""Conditions on the release, and the stages of a gate's history."""

from __future__ import annotations

from rbacgen.model.conditions import Condition, Since
from rbacgen.model.gates import Stage
from rbacgen.model.origin import caller
from rbacgen.model.release import Release


def since(release: str) -> Condition:
    """Holds in this release and later ones."""
    return Since(Release.parse(release, caller()))


def until(release: str) -> Condition:
    """Holds before this release."""
    return ~since(release)


def alpha(release: str, *, default: bool = False) -> Stage:
    return Stage("alpha", Release.parse(release, caller()), default)


def beta(release: str, *, default: bool = False) -> Stage:
    return Stage("beta", Release.parse(release, caller()), default)


def ga(release: str, *, default: bool = True, locked: bool = False) -> Stage:
    return Stage("ga", Release.parse(release, caller()), default, locked)


def deprecated(release: str, *, default: bool, locked: bool = False) -> Stage:
    return Stage("deprecated", Release.parse(release, caller()), default, locked)


def removed(release: str) -> Stage:
    """From this release the gate cannot be set. It counts as on if it reached GA, and otherwise as off."""
    return Stage("removed", Release.parse(release, caller()), False)
