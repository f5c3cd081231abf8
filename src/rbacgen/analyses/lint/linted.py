"""The result of linting."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rbacgen.analyses.lint.finding import Finding, Severity
from rbacgen.analyses.lint.waivers import PlacedWaiver
from rbacgen.errors import short_path
from rbacgen.model.conditions import ALWAYS
from rbacgen.result import Result


class Suppressed(NamedTuple):
    """A finding, and the waivers that answer it."""

    finding: Finding
    waivers: tuple[PlacedWaiver, ...]


@dataclass(frozen=True)
class Linted(Result):
    """What `rbacgen lint` prints."""

    findings: list[Finding]
    unwaived: list[Finding]
    """The findings before the baseline and the project's severities: what a new baseline would hold."""
    suppressed: Sequence[Suppressed] = ()
    fail_on: Severity = "warning"

    @property
    def waived(self) -> int:
        return len(self.suppressed)

    @property
    def baselined(self) -> int:
        return len(self.unwaived) - len(self.findings)

    @property
    def _is_negative(self) -> bool:
        return any(each.at_least(self.fail_on) for each in self.findings)

    def _report(self, show_waived: bool | None = None) -> dict[str, Any]:
        return {
            "findings": list(map(_finding_json, self.findings)),
            "waived": self.waived,
            "baselined": self.baselined,
            "waivedFindings": [
                {**_finding_json(finding), "waivers": list(map(_waiver_json, waivers))}
                for finding, waivers in (() if show_waived is False else self.suppressed)
            ],
            "notes": [each.as_json() for each in self.diagnostics if not each.is_doubt],
        }


class Findings(list[Finding]):
    """What `lint` returns. An empty list is an all-clear only if there are no `doubts`."""

    def __init__(self, linted: Linted) -> None:
        super().__init__(linted.findings)
        self.doubts = linted.doubts


def _finding_json(finding: Finding) -> dict[str, Any]:
    setting, by = finding.setting, finding.origin.deployer
    return {
        "check": finding.check,
        "severity": finding.severity,
        "message": finding.full_message,
        "object": finding.object or None,
        "file": short_path(finding.file) or None,
        "line": finding.line or None,
        "gates": finding.gates or None,
        "chain": list(finding.chain),
        "facts": list(finding.facts),
        "when": None if finding.condition is ALWAYS else str(finding.condition),
        "featureGates": dict(setting.gates) if setting else {},
        "release": str(setting.release) if setting and setting.release else None,
        "cause": finding.cause,
        "install": finding.install or None,
        "deployer": {"object": by.name, "file": short_path(by.file), "line": by.line or None} if by else None,
    }


def _waiver_json(placed: PlacedWaiver) -> dict[str, Any]:
    waiver, by, name = placed
    place = {"file": short_path(waiver.file) or None, "line": waiver.line or None}
    return {"by": by, "object": name, "because": waiver.reason, **place}
