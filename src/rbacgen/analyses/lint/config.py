"""The project's choices for the linter."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rbacgen.analyses.lint.baseline import Baseline
from rbacgen.analyses.lint.finding import Finding, Severity
from rbacgen.config import Config, load_config
from rbacgen.config.acceptances import listed_at
from rbacgen.model.origin import Waiver
from rbacgen.support.text import listed, printable

BASELINE_FILE = "rbacgen-baseline.json"


class ConfiguredWaiver(NamedTuple):
    waiver: Waiver
    object: str = "*"
    """`Kind/name` or `Kind/namespace/name`, in which `*` stands for any text."""


@dataclass(frozen=True)
class LintSettings:
    waivers: tuple[ConfiguredWaiver, ...] = ()
    severities: Mapping[str, Severity] = field(default_factory=dict)
    baseline: Baseline = field(default_factory=Baseline)
    fail_on: Severity = "warning"
    file: str = ""
    """The configuration that they come from."""
    ignore_waiver_annotations: bool = False
    """Whether to distrust the waivers that manifests carry themselves."""

    @classmethod
    def of_project(cls) -> LintSettings:
        return cls.of(load_config())

    @classmethod
    def of(cls, config: Config, baseline: Baseline | None = None) -> LintSettings:
        """The baseline is by default the project's, if it has one."""
        if baseline is None:
            path = baseline_path(config)
            baseline = Baseline.read(path) if path.exists() else Baseline()
        table = config.lint
        waivers = tuple(
            ConfiguredWaiver(Waiver(each.code, each.because, *each.place), each.object)
            for each in listed_at(config, "lint", "waive", code="check")
            if not each.has_ended
        )
        return cls(
            waivers,
            table.get("severity", {}),
            baseline,
            table.get("fail-on", "warning"),
            str(config.file or ""),
            table.get("ignore-waiver-annotations", False),
        )

    def applied(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """The findings that are not in the baseline, with the project's severities."""
        for finding in findings:
            if not self.baseline.entries and finding.check not in self.severities:
                yield finding
            elif not self.baseline.holds(finding):
                growth = self.baseline.growth(finding)
                news = printable(f"; not in the baseline: {listed(growth)}") if growth else ""
                severity = self.severities.get(finding.check, finding.severity)
                yield finding._replace(message=finding.message + news, severity=severity)


def baseline_path(config: Config) -> Path:
    name: str = config.lint.get("baseline", BASELINE_FILE)
    return config.root / name
