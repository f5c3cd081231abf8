"""What flipping a gate changes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from rbacgen.access.diff import Difference, by_role
from rbacgen.declare.policy import Policy
from rbacgen.model.gates import Gate
from rbacgen.model.resolve import resolve
from rbacgen.model.settings import Setting, changed, flipped


class Effect(NamedTuple):
    values: Mapping[str, bool]
    """The gate's new value, and those of the gates that must follow it."""
    difference: Difference


def gate_effect(policy: Policy, setting: Setting, gate: Gate) -> Effect | None:
    """None if the gate cannot be flipped in this release."""
    values = flipped(policy.gates, setting, gate)
    if values is None:
        return None
    before, after = resolve(policy.objects, setting), resolve(policy.objects, changed(setting, values))
    return Effect(values, by_role(before, after))
