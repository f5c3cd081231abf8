"""What `rbacgen gates` finds."""

from __future__ import annotations

from typing import Any, NamedTuple

from rbacgen.analyses.diff.gate_effects import GateStatus, gate_statuses
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.release import Release
from rbacgen.sources.loading import load
from rbacgen.sources.source import Options


class GateListing(NamedTuple):
    release: Release | None
    gates: list[GateStatus]
    fixed: tuple[str, ...] = ()
    """The values that a chart's RBAC templates read, and that were not varied."""
    exhaustive: bool = True
    doubts: tuple[Diagnostic, ...] = ()
    is_chart: bool = False
    constraint: Condition = ALWAYS
    """What a setting must meet for the chart to accept it."""

    def as_json(self) -> dict[str, Any]:
        return {
            "release": self.release and str(self.release),
            "gates": [each.as_json() for each in self.gates],
            "fixed": list(self.fixed),
            "constraint": None if self.constraint is ALWAYS else str(self.constraint),
            "exhaustive": self.exhaustive,
            "doubts": [each.as_json() for each in self.doubts],
        }


def list_gates(spec: str | None = None, options: Options | None = None) -> GateListing:
    """Each gate of a policy or a chart, with what flipping it changes."""
    source = load(spec, options)
    if source.setting is None:
        raise RbacgenError(
            f"{source.name} is not a Python policy or a chart, so it has no gates",
            "Name policy, py:PATH, helm:CHART or builtin.",
        )
    statuses = gate_statuses(source.conditional, source.setting)
    space = source.conditional.space
    listing = GateListing(source.release, statuses, (), space.exhaustive, source.doubts)
    return (
        listing._replace(fixed=space.fixed, is_chart=True, constraint=space.constraint)
        if not source.policy
        else listing
    )
