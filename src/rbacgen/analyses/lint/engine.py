"""Run every check over all the settings at once, and apply the waivers and the baseline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rbacgen.analyses.lint.checks import (
    bindings,
    declarations,
    escalation,
    exclusions,
    gating,
    omissions,
    subjects,
)
from rbacgen.analyses.lint.checks.ineffective_rules import ineffective_rules
from rbacgen.analyses.lint.checks.installs import INSTALLER_CHECKS
from rbacgen.analyses.lint.checks.privileges import PRIVILEGE_CHECKS, held_privileges
from rbacgen.analyses.lint.config import LintSettings
from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext
from rbacgen.analyses.lint.finding import Check, Finding, Remark, Severity, in_order
from rbacgen.analyses.lint.installer import Install, Installer
from rbacgen.analyses.lint.rule_context import RULE_CHECKS
from rbacgen.analyses.lint.waivers import PlacedWaiver, Waivers
from rbacgen.config.acceptances import matches
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.origin import Origin, Waiver
from rbacgen.model.rbac import Rbac
from rbacgen.result import Result
from rbacgen.sources.views import View
from rbacgen.support.progress import working
from rbacgen.support.text import did_you_mean

_DEFINING = (bindings, declarations, escalation, exclusions, gating, omissions, subjects)
"""Importing a module adds its checks to their families."""
STALE_WAIVER = Check("stale-waiver", "warning", "A waiver answers no finding")
_ALL = (
    *RULE_CHECKS.checks,
    *SOURCE_CHECKS.checks,
    *PRIVILEGE_CHECKS.values(),
    *INSTALLER_CHECKS.checks,
    STALE_WAIVER,
)
CHECKS = {check.name: check for check in sorted(_ALL)}


class Suppressed(NamedTuple):
    """A finding, and the waivers that answer it."""

    finding: Finding
    waivers: tuple[PlacedWaiver, ...]


@dataclass(frozen=True)
class Outcome(Result):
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


class Findings(list[Finding]):
    """An empty list is an all-clear only if there are no `doubts`."""

    doubts: Sequence[Diagnostic] = ()


def lint(view: View, settings: LintSettings | None = None, installer: Installer | None = None) -> Findings:
    """The findings that no waiver answers, by file and line. `settings` defaults to the project's."""
    outcome = examine(view, settings or LintSettings.of(view.options.config), installer)
    findings = Findings(outcome.findings)
    findings.doubts = outcome.doubts
    return findings


@working("Linting")
def examine(view: View, settings: LintSettings, installer: Installer | None = None) -> Outcome:
    for name in settings.severities:
        if name not in CHECKS:
            raise RbacgenError(
                f"lint.severity: there is no check {name}", _nearest_check(name), Origin(settings.file)
            )
    view = _with_problems_as_findings(view)
    waivers = Waivers(view, settings)
    context = LintContext(
        view, waivers, installer.cluster.rbac if installer and installer.cluster else Rbac()
    )
    unwaived: list[Finding] = []
    suppressed: list[Suppressed] = []
    for finding in _findings(context, installer):
        if answers := waivers.answer(finding):
            severity = settings.severities.get(finding.check, finding.severity)
            suppressed.append(Suppressed(finding._replace(severity=severity), answers))
        else:
            unwaived.append(finding)
    suppressed.sort(key=lambda each: (each.finding.origin[:2], each.finding.object, each.finding.check))
    said = (*view.diagnostics, *(installer.cluster.diagnostics if installer and installer.cluster else ()))
    findings = in_order(settings.applied(unwaived))
    return Outcome(findings, unwaived, suppressed, settings.fail_on, diagnostics=view.options.judged(*said))


def _with_problems_as_findings(view: View) -> View:
    if view.options.keep_problems or not (
        len(view.sources) > 1 or any(each.problems for each in view.sources)
    ):
        return view
    if view.options.skip_invalid:
        return View([replace(source, problems=()) for source in view.sources], view.options)
    return View(view.sources, replace(view.options, keep_problems=True))


def _findings(context: LintContext, installer: Installer | None) -> Iterator[Finding]:
    """The stale waivers come last, once all the others have been answered."""
    found = context.witnesses.findings
    yield from ineffective_rules(context.view)
    yield from found(SOURCE_CHECKS.run(context))
    yield from found(held_privileges(context))
    if installer:
        yield from found(INSTALLER_CHECKS.run(Install(context, installer)))
    yield from found([(STALE_WAIVER, remark) for remark in _stale_waivers(context, installer)])


def _stale_waivers(context: LintContext, installer: Installer | None) -> Iterator[Remark]:
    waivers = context.waivers
    unjudged = {check.name for check in (STALE_WAIVER, *(() if installer else INSTALLER_CHECKS.checks))}
    for waiver, name in waivers.in_sources.items():
        if waiver.file and waiver not in waivers.used and waiver.check not in unjudged:
            yield _stale(waiver, name, "drop it")
    unused = [
        each for each in waivers.configured if each not in waivers.used and each.waiver.check not in unjudged
    ]
    keys = {str(item.key) for item in context.own} if unused else set()
    for waiver, _, name in unused:
        present = name in keys or ("*" in name and any(matches(name, key) for key in keys))
        if present or waiver.check not in CHECKS:
            yield _stale(waiver, name, "drop it")
        else:
            # The configuration also serves runs on other files.
            yield _stale(waiver, name, "no such object was linted")._replace(severity="note")


def _stale(waiver: Waiver, name: str, advice: str) -> Remark:
    if waiver.check not in CHECKS:
        message = f"there is no check {waiver.check} to waive. {_nearest_check(waiver.check)}"
    elif not waiver.reason:
        message = f"the waiver of {waiver.check} gives no reason, so it does not count; say why"
    else:
        message = f"the waiver of {waiver.check} answers no finding; {advice}"
    return Remark(name, Origin(waiver.file, waiver.line), message, (waiver.check,))


def _nearest_check(name: str) -> str:
    return did_you_mean(name, CHECKS, "`rbacgen lint --list-checks` names them.")
