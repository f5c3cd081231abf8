"""What `rbacgen gates` finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from rbacgen.analyses.diff.gate_effects import GateStatus, gate_statuses
from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.release import Release
from rbacgen.result import Result
from rbacgen.sources.loading import load
from rbacgen.sources.source import Options


@dataclass(frozen=True)
class GateListing(Result):
    release: Release | None
    gates: list[GateStatus]
    fixed: tuple[str, ...] = ()
    """The values of a chart that stay as configured: its names, and those that are held fixed."""
    exhaustive: bool = True
    is_chart: bool = False
    constraint: Condition = ALWAYS
    """What a setting must meet for the chart to accept it."""
    supplied: tuple[str, ...] = ()
    """The values that a chart passes through into rules, roles and subjects."""

    def _report(self) -> dict[str, Any]:
        return {
            "release": self.release and str(self.release),
            "gates": [each.as_json() for each in self.gates],
            "fixed": list(self.fixed),
            "supplied": list(self.supplied),
            "constraint": None if self.constraint is ALWAYS else str(self.constraint),
            "exhaustive": self.exhaustive,
        }


def list_gates(spec: str | None = None, options: Options | None = None) -> GateListing:
    """Each gate of a policy or a chart, with what flipping it changes."""
    options = options or Options()
    source = load(spec, options)
    if source.setting is None:
        raise RbacgenError(
            f"{source.name} is not a Python policy or a chart, so it has no gates",
            "Name policy, py:PATH, helm:CHART or builtin.",
        )
    statuses = gate_statuses(source.conditional, source.setting)
    space = source.conditional.space
    return GateListing(
        source.release,
        statuses,
        tuple(sorted({name for each in space.charts for name in (*each.fixed, *each.names)})),
        space.exhaustive,
        not source.policy,
        space.constraint,
        space.supplied,
        diagnostics=options.judged(*source.diagnostics),
    )
