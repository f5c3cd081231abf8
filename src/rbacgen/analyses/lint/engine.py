"""Run every check over all the settings at once, and apply the waivers and the baseline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rbacgen.analyses.lint.checks.ineffective_rules import ineffective_rules
from rbacgen.analyses.lint.checks.installs import INSTALLER_CHECKS
from rbacgen.analyses.lint.checks.privileges import held_privileges
from rbacgen.analyses.lint.checks.stale import WAIVER_CHECKS, Run, nearest_check
from rbacgen.analyses.lint.config import LintSettings
from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext
from rbacgen.analyses.lint.deployer_installs import deployer_installs
from rbacgen.analyses.lint.finding import Check, Finding, in_order
from rbacgen.analyses.lint.installer import Install, Installer
from rbacgen.analyses.lint.linted import Findings, Linted, Suppressed
from rbacgen.analyses.lint.topics import CHECKS
from rbacgen.analyses.lint.waivers import Waivers
from rbacgen.errors import RbacgenError
from rbacgen.model.origin import Origin
from rbacgen.model.rbac import Rbac
from rbacgen.sources.views import View
from rbacgen.support.progress import working


def lint(view: View, settings: LintSettings | None = None, installer: Installer | None = None) -> Findings:
    """The findings that no waiver answers, by file and line. `settings` defaults to the project's."""
    return Findings(examine([view], settings or LintSettings.of(view.options.config), installer))


@working("Linting")
def examine(views: Sequence[View], settings: LintSettings, installer: Installer | None = None) -> Linted:
    """Each view is judged alone, as an install or a cluster is."""
    for name in settings.severities:
        if name not in CHECKS:
            message = f"lint.severity: there is no check {name}"
            raise RbacgenError(message, nearest_check(name, CHECKS), Origin(settings.file))
    cluster = installer.cluster if installer else None
    views = [_with_problems_as_findings(view) for view in views]
    contexts = [
        LintContext(view, Waivers(view, settings), cluster.rbac if cluster else Rbac()) for view in views
    ]
    unwaived: list[Finding] = []
    suppressed: list[Suppressed] = []

    def sort_out(findings: Iterable[Finding], waivers: Waivers, install: str = "") -> None:
        for finding in (each._replace(install=install) for each in findings) if install else findings:
            if answers := waivers.answer(finding):
                severity = settings.severities.get(finding.check, finding.severity)
                suppressed.append(Suppressed(finding._replace(severity=severity), answers))
            else:
                unwaived.append(finding)

    for context in contexts:
        found = (_beside(each, context, contexts) for each in _findings(context, installer))
        sort_out(found, context.waivers, context.view.options.install)
    run = Run(contexts, CHECKS, [] if installer else [check.name for check in INSTALLER_CHECKS.checks])
    sort_out(contexts[0].witnesses.shown(_named(WAIVER_CHECKS.run(run))), contexts[0].waivers)
    suppressed.sort(key=lambda each: (each.finding.origin[:2], each.finding.object, each.finding.check))
    said = views[0].options.judged(*(each for view in (*views, cluster) if view for each in view.diagnostics))
    said += tuple(dict.fromkeys(step for context in contexts for step in context.graph.accepted))
    findings = in_order(settings.applied(unwaived))
    return Linted(findings, unwaived, suppressed, settings.fail_on, diagnostics=said)


def _with_problems_as_findings(view: View) -> View:
    if view.options.keep_problems or not (
        len(view.sources) > 1 or any(each.problems for each in view.sources)
    ):
        return view
    if view.options.skip_invalid:
        return View([replace(source, problems=()) for source in view.sources], view.options)
    return View(view.sources, replace(view.options, keep_problems=True))


def _findings(context: LintContext, installer: Installer | None) -> Iterator[Finding]:
    shown = context.witnesses.shown
    yield from ineffective_rules(context.view)
    yield from shown(_named(SOURCE_CHECKS.run(context)))
    yield from shown(held_privileges(context))
    if installer:
        yield from shown(_named(INSTALLER_CHECKS.run(Install(context, installer))))
    for install in deployer_installs(context):
        yield from shown(_named(INSTALLER_CHECKS.run(install)))


def _beside(finding: Finding, context: LintContext, installs: Sequence[LintContext]) -> Finding:
    """A chart may bind a role of the project's other chart, as an operand's does its operator's."""
    if finding.check == "missing-role" and context.space.charts:
        having = [each for each in installs if finding.facts[0] in each.roles_of_charts]
        if having and context not in having:
            message = f"{finding.facts[0]} comes only with the install {having[0].view.options.install}"
            return finding._replace(message=message, severity="note")
    return finding


def _named(found: Iterable[tuple[Check, Finding]]) -> Iterator[Finding]:
    return (check.of(finding) for check, finding in found)
