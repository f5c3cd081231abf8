"""`check`: compare a project's fixtures and outputs, and prove its expectations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rbacgen.analyses.fixtures.outputs import comparisons, mended
from rbacgen.analyses.fixtures.suite import Comparison, Suite, in_ci
from rbacgen.analyses.lint import LintSettings
from rbacgen.analyses.proofs import Verdict
from rbacgen.commands.dead_rules import dead_rule_warnings
from rbacgen.config.acceptances import unused_acceptances
from rbacgen.errors import Diagnostic, RbacgenError, short_path
from rbacgen.result import Result
from rbacgen.sources.source import Options
from rbacgen.sources.views import View, view
from rbacgen.support.progress import working
from rbacgen.support.text import one_or_more


@dataclass(frozen=True)
class Checked(Result):
    """The result of `check`, which is true if it passed. The comparisons are from before any update."""

    comparisons: Sequence[Comparison]
    verdicts: Sequence[Verdict]
    updated: Sequence[Comparison] = ()
    fails_in_ci: bool = False
    """Whether an update mended a failure where `CI` is set."""
    outputs: Sequence[Comparison] = ()
    """The files of the configuration's outputs."""
    unpinned: Sequence[Diagnostic] = ()
    """The doubts under which a change could pass the fixtures. Of the others, they hold a digest."""

    def __bool__(self) -> bool:
        return self.passed

    @property
    def stale(self) -> list[Comparison]:
        updated, files = {each.path for each in self.updated}, (*self.comparisons, *self.outputs)
        return [each for each in files if each.status != "ok" and each.path not in updated]

    @property
    def refuted(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.holds]

    @property
    def _is_negative(self) -> bool:
        return bool(self.stale or self.refuted or self.fails_in_ci)

    @property
    def _is_undecided(self) -> bool:
        """Each expectation answers for the doubts that bear on it."""
        return bool(self.unpinned)

    def _report(self) -> dict[str, Any]:
        updated = {each.path for each in self.updated}

        def file(each: Comparison) -> dict[str, Any]:
            name, is_updated = short_path(str(each.path)), each.path in updated
            return {"file": name, "status": each.status, "updated": is_updated, "detail": each.detail}

        return {
            "passed": self.passed,
            "fixtures": list(map(file, self.comparisons)),
            "unpinned": [each.as_json() for each in self.unpinned],
            "outputs": list(map(file, self.outputs)),
            "expectations": [each.as_json() for each in self.verdicts],
            "notes": [each.as_json() for each in self.diagnostics if not each.is_doubt],
        }


def check(
    options: Options | None = None, *, update: bool = False, sources: Iterable[str] | str = ()
) -> Checked:
    """Check the project. With `update`, rewrite the fixtures and outputs that differ.

    Given `sources`, put the project's expectations to those, and touch no file. They are taken together,
    but several clusters are each judged alone.
    """
    options, named = options or Options(), one_or_more(sources)
    _refuse_misuse(options, update, named)
    config = options.config
    if named:
        views = view(named, options).apart()
        each = [_checked(options, False, one, one.sources[0].name if views[1:] else "") for one in views]
    else:
        installs = options.installs
        each = [_checked(one, update, name=(one.install or "") if installs[1:] else "") for one in installs]
    said = [said for one in each for said in one.diagnostics]
    # An acceptance may be meant for another install than the one that was named.
    unused = () if options.install else unused_acceptances(config, said)
    # One of a step is idle only if it is so in every install or cluster.
    said = [e for e in said if e.code != "unused-acceptance" or all(e in one.diagnostics for one in each)]
    return Checked(
        [file for one in each for file in one.comparisons],
        [verdict for one in each for verdict in one.verdicts],
        [file for one in each for file in one.updated],
        fails_in_ci=any(one.fails_in_ci for one in each),
        outputs=[file for one in each for file in one.outputs],
        unpinned=[doubt for one in each for doubt in one.unpinned],
        diagnostics=tuple(dict.fromkeys((*said, *unused))),
    )


def _checked(options: Options, update: bool, named: View | None = None, name: str = "") -> Checked:
    """One install, or other sources."""
    config = options.config
    suite = Suite(config, options=options, sources=named or ())
    if named and not suite.expectations:
        remedy = "Run it in a project that has some: [[expect]] in rbacgen.toml, or expect= in the policy."
        raise RbacgenError("there are no expectations to put to these sources", remedy)
    outputs, updated = [], []
    for _, plan in suite.outputs:
        outputs += (found := comparisons(plan))
        updated += mended(plan, found) if update else []
    if updated and config.sources:
        # The source may be the chart that an output has just changed.
        suite = Suite(config, options=options)
    # Other people's manifests do not get to excuse themselves.
    settings = replace(LintSettings.of(config), ignore_waiver_annotations=True) if named else None
    dead = dead_rule_warnings(View(suite.view.sources, suite.view.options), settings)
    fixtures = [suite.compare(each) for each in suite.fixtures]
    verdicts = []
    with working("Proving the expectations", len(suite.expectations)) as advance:
        for expectation in suite.expectations:
            verdicts.append(suite.prove(expectation)._replace(source=name))
            advance(1)
    updated += suite.mend(fixtures) if update else []
    said = list(suite.diagnostics)
    said += (each for verdict in verdicts for each in verdict.diagnostics)
    told = {each.object for each in said if each.code == "unknown-role"}
    said += (each for each in suite.view.unknown_roles() if each.object not in told)
    return Checked(
        fixtures,
        verdicts,
        updated,
        fails_in_ci=in_ci() and any(each.updatable for each in updated),
        outputs=outputs,
        unpinned=suite.unpinned,
        diagnostics=options.judged(*said, *dead, *suite.idle_acceptances()),
    )


def _refuse_misuse(options: Options, update: bool, sources: Sequence[str]) -> None:
    if sources and update:
        raise RbacgenError("-f touches no fixture, so there is nothing to --update", "Leave one of them out.")
    if options.feature_gates:
        remedy = "To limit an expectation to some settings, give it a `when`."
        raise RbacgenError("check covers every setting, so it takes no --feature-gates", remedy)
    given = {
        "--release": options.release,
        "--default-namespace": options.chosen_namespace,
        "--skip-invalid": options.skip_invalid,
        "--values": options.values,
        "--helm-release": options.helm_release,
        "--role-name": options.role_name != Options().role_name,
    }
    for flag in () if sources else filter(given.get, given):
        remedy = "Leave it out, or add -f to check other sources."
        raise RbacgenError(f"fixtures depend only on the configuration, so {flag} needs -f", remedy)
