"""Decide expectations for every release and gate combination, by searching for a setting that breaks them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

from rbacgen.access.escalation import ASSUMPTIONS, EscalationGraph
from rbacgen.access.escalation.controls import Control
from rbacgen.analyses.proofs.agreement import Agreement, agreement_verdict
from rbacgen.analyses.proofs.breaches import BreachFinder
from rbacgen.analyses.proofs.evidence import Breach, evidence
from rbacgen.analyses.proofs.foreign_gates import ForeignGates
from rbacgen.analyses.proofs.subjects import KnownSubjects
from rbacgen.analyses.proofs.unknown_roles import UnknownRoles
from rbacgen.analyses.proofs.vacuity import Vacuity
from rbacgen.analyses.proofs.verdict import Verdict
from rbacgen.config import Config
from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import Condition, any_of
from rbacgen.model.objects import Key, Role
from rbacgen.model.origin import Origin
from rbacgen.model.parts import presence
from rbacgen.sources.declare.consistency import conditions_in
from rbacgen.sources.declare.expectations import AccessExpectation, CoverExpectation, Expectation
from rbacgen.sources.declare.policy import Policy
from rbacgen.sources.reach import escalation_graph, graph_with
from rbacgen.sources.views import View
from rbacgen.support.text import listed, printable

_NO_OBJECTS = (
    "The source holds no roles, bindings or accounts, so there is nothing to prove it of.\n"
    "  List them in the policy, or name the manifests with `source` or `rbacgen check -f`."
)
_MOST_DOUBTS = 5
_MOST_CUTS_SHOWN = 3
_MOST_CONTROLS_TO_TRY = 8
_ACCEPT = "Let it be read or, once you have reviewed it, list its code under [[accept]]."
_AS_WRITTEN = "If it is meant as it stands, add .as_written(), or as_written = true in the configuration."


class Prover:
    """Proves any number of expectations about one view."""

    def __init__(self, view: View, graph: EscalationGraph, home: View | None = None) -> None:
        self._grants, self._space = graph.grants, graph.space
        self._view = view
        self._doubts = [each for each in view.diagnostics if each.is_doubt]
        self._is_empty = not (view.own_conditional.objects or self._doubts)
        self._gates = ForeignGates(view)
        subjects = KnownSubjects(view)
        self._finder = BreachFinder(graph, subjects, self._gates.translated)
        self._vacuity = Vacuity(view, graph, subjects, home)
        self.graph, self._subjects, self._unknown = graph, subjects, UnknownRoles(graph)
        self._at_worst = cache(lambda roles: self._finder_in(self._unknown.at_worst(roles)))
        self._by_controls: dict[tuple[Control, ...], BreachFinder] = {}

    @classmethod
    def of(
        cls,
        view: View,
        config: Config | None = None,
        *,
        policies: Iterable[Policy] = (),
        home: View | None = None,
    ) -> Prover:
        """With the steps and assumptions of the configuration, of the view's policies and of `policies`.

        `home` is the project that the expectations were written for, if the view is of other sources.
        """
        own = [source.policy for source in view.sources if source.policy]
        if others := [each for each in policies if each not in own]:
            translated = ForeignGates(view).translated
            declaring = [(each, translated) for each in (*own, *others)]
            return cls(view, graph_with(view, config or view.options.config, declaring), home)
        return cls(view, escalation_graph(view, config), home)

    def prove(self, expectation: Expectation) -> Verdict:
        if isinstance(expectation, Agreement):
            return agreement_verdict(expectation, self._view)
        verdict = self._decided(expectation)
        bearing = (each for each in self._doubts if self._could_change(each, verdict))
        said = self._view.options.judged(*verdict.diagnostics, *bearing)
        if verdict.applies and verdict.code in ("", "refuted"):
            said += (*self._of_unknown_roles(verdict), *self._accepted_steps(verdict))
            verdict = verdict._replace(assumptions=tuple(self._assumptions(expectation)))
        verdict = verdict._replace(
            diagnostics=said, exhaustive=self._space.exhaustive, supplied=self._space.supplied
        )
        if not verdict.doubts or not (verdict.holds or _asks_for_access(expectation)):
            return verdict
        lines = [each.brief for each in verdict.doubts[:_MOST_DOUBTS]]
        lines += [f"and {more:,} more"] if (more := len(verdict.doubts) - len(lines)) else []
        failure = "\n  ".join(["It is undecided, as it depends on what was not read:", *lines, _ACCEPT])
        return verdict._replace(failure="\n".join(filter(None, (verdict.failure, failure))), code="undecided")

    def _assumptions(self, expectation: Expectation) -> Iterator[str]:
        """Those that could turn it if they were the other way, and the values that a chart holds fixed."""
        for name in ASSUMPTIONS if expectation.follows_chains else ():
            if (is_on := name in self.graph.assumed) == _asks_for_access(expectation):
                yield f"{name} = {str(is_on).lower()}"
        fixed = {each for chart in self._space.charts for each in chart.fixed}
        yield from (f"the value {name} is fixed" for name in sorted(fixed))

    def _accepted_steps(self, verdict: Verdict) -> list[Diagnostic]:
        """Those without which it would fail."""
        expectation = verdict.expectation
        if not (verdict.holds and expectation.follows_chains) or _asks_for_access(expectation):
            return []
        used = [each for each in self.graph.controls.all if each.record in self.graph.accepted]
        if not (used and self._breaches(self._with_controls(()), expectation)):
            return []
        if 1 < len(used) <= _MOST_CONTROLS_TO_TRY:
            for tried in used:
                if not self._breaches(
                    self._with_controls(rest := tuple(e for e in used if e is not tried)), expectation
                ):
                    used = list(rest)
        return [each.record for each in used]

    def _of_unknown_roles(self, verdict: Verdict) -> tuple[Diagnostic, ...]:
        """A doubt for each role that could turn the verdict. In a cluster, an absent role grants nothing."""
        expectation, chains = verdict.expectation, verdict.expectation.follows_chains
        if self._view.is_cluster or verdict.holds == _asks_for_access(expectation) or _roles_in(expectation):
            return ()
        if not (roles := self._unknown.roles(chains=chains)):
            return ()
        breaches = self._breaches(self._at_worst(roles), expectation)
        if bool(breaches) != verdict.holds:
            return ()
        people = map(self._subjects.who, verdict.subjects or [each.subject for each in breaches])
        found = self._unknown.doubts(people, {e.binding.key for e in breaches if e.binding}, chains=chains)
        said = self._view.options.judged(*(e._replace(place=expectation.origin) for e in found.values()))
        still_open = frozenset(role for role, each in zip(found, said, strict=True) if not each.accepted)
        if 0 < len(still_open) < len(said):
            others = self._breaches(self._at_worst(still_open), expectation)
            if bool(others) != verdict.holds:
                return tuple(each for each in said if each.accepted)
        return said

    def _finder_in(self, graph: EscalationGraph) -> BreachFinder:
        return BreachFinder(graph, self._subjects, self._gates.translated)

    def _with_controls(self, kept: tuple[Control, ...]) -> BreachFinder:
        if kept not in self._by_controls:
            self._by_controls[kept] = self._finder_in(self.graph.on(self._grants, controls=kept))
        return self._by_controls[kept]

    def _breaches(self, finder: BreachFinder, expectation: Expectation) -> list[Breach]:
        premise = self._premise(expectation)
        return [each for each in finder.of(expectation) if self._space.possible(premise & each.condition)]

    def _premise(self, expectation: Expectation) -> Condition:
        declared = expectation.origin.condition
        if isinstance(expectation, AccessExpectation):
            declared &= presence(expectation.access.rule)
        return self._gates.translated(declared)

    def _could_change(self, doubt: Diagnostic, verdict: Verdict) -> bool:
        expectation = verdict.expectation
        if isinstance(doubt.place, Origin):
            premise = self._gates.translated(expectation.origin.condition)
            if not self._space.possible(premise & doubt.place.condition):
                return False
        if not doubt.only_adds:
            return verdict.holds
        if doubt.code == "unread-projects" and not expectation.follows_chains:
            return False
        if doubt.code == "unread-members" and not _may_be_about_users(expectation):
            return False
        # Further objects change a role only by feeding it.
        roles = [each for key in _roles_in(expectation) for each in self._grants.rbac.versions(key)]
        if roles and not any(isinstance(each, Role) and each.selectors for each in roles):
            return False
        return verdict.holds != _asks_for_access(expectation)

    def _decided(self, expectation: Expectation) -> Verdict:
        if self._is_empty:
            return Verdict(expectation, _NO_OBJECTS, code="no-objects")
        space, premise = self._space, self._premise(expectation)
        lacking = self._gates.lacking(conditions_in(expectation))
        if not space.possible(premise):
            if lacking:
                return Verdict(
                    expectation, applies=False, diagnostics=(_assumed(expectation, lacking, False),)
                )
            failure = "Its condition holds in no release and under no valid gates."
            return Verdict(expectation, failure, code="never-applies")
        for role in _roles_in(expectation):
            if not space.possible(premise & self._grants.rbac.exists(role)):
                failure = printable(f"There is no {role} in any setting that it is about.")
                return Verdict(expectation, failure, code="no-such-role")
        found = self._vacuity.of(expectation)
        faults = [each for each in found if each.severity == "error" and not each.is_doubt]
        doubts = [each for each in found if each not in faults]
        doubts += [_assumed(expectation, lacking, True)] if lacking else []
        verdict = Verdict(expectation, diagnostics=tuple(doubts))
        breaches = list(self._finder.of(expectation))
        if broken := space.confirmed(premise & any_of(breach.condition for breach in breaches)):
            witness, confirmation = broken
            objection = confirmation.objection if confirmation else ""
            head = f"It {'may fail' if objection else 'fails'} with {printable(space.in_words(witness))}:"
            present = [breach for breach in breaches if witness.holds(breach.condition)]
            lines, chains = evidence(present, witness)
            cuts = self._finder.cuts(expectation, present, witness)
            lines += map(str, cuts[:_MOST_CUTS_SHOWN] if chains else ())
            unconfirmed = [f"It is undecided, as {printable(objection)}."] if objection else []
            return verdict._replace(
                failure="\n  ".join([head, *lines, *unconfirmed]),
                confirmation=confirmation,
                witness=witness,
                code="undecided" if objection else "refuted",
                subjects=tuple(dict.fromkeys(breach.subject for breach in present)),
                chains=tuple(chains),
                cuts=tuple(cuts),
            )
        if faults:
            lines = [printable(". ".join(filter(None, (each.message, each.remedy)))) for each in faults]
            head = "It would hold for the wrong reason:"
            return verdict._replace(failure="\n  ".join([head, *lines, _AS_WRITTEN]), code=faults[0].code)
        return verdict


def _asks_for_access(expectation: Expectation) -> bool:
    return isinstance(expectation, AccessExpectation) and expectation.mode == "can"


def _may_be_about_users(expectation: Expectation) -> bool:
    if isinstance(expectation, AccessExpectation) and expectation.mode != "only":
        return any(each.kind != "Group" for each in expectation.subjects)
    return not isinstance(expectation, CoverExpectation)


def _roles_in(expectation: Expectation) -> list[Key]:
    if isinstance(expectation, CoverExpectation):
        return [expectation.wider, expectation.narrower]
    return [expectation.role] if isinstance(expectation, AccessExpectation) and expectation.role else []


def _assumed(expectation: Expectation, lacking: list[str], applies: bool) -> Diagnostic:
    outcome = "this expectation is checked" if applies else "this expectation does not apply"
    return Diagnostic(
        f"{outcome} with {listed(lacking)}, which the source does not vary",
        "A gate is the source's if it has the same name, or names a chart's value with value=.",
        expectation.origin,
        code="foreign-gate",
        severity="note" if applies else "warning",
    )
