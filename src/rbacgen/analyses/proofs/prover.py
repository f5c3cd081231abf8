"""Decide expectations for every release and gate combination, by searching for a setting that breaks them."""

from __future__ import annotations

from collections.abc import Iterable

from rbacgen.access.escalation import EscalationGraph
from rbacgen.analyses.proofs.breaches import BreachFinder
from rbacgen.analyses.proofs.evidence import evidence
from rbacgen.analyses.proofs.foreign_gates import ForeignGates
from rbacgen.analyses.proofs.subjects import KnownSubjects
from rbacgen.analyses.proofs.vacuity import Vacuity
from rbacgen.analyses.proofs.verdict import Verdict
from rbacgen.config import Config
from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import any_of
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
        verdict = self._decided(expectation)
        bearing = (each for each in self._doubts if self._could_change(each, verdict))
        said = self._view.options.judged(*verdict.diagnostics, *bearing)
        verdict = verdict._replace(diagnostics=said, exhaustive=self._space.exhaustive)
        if not verdict.doubts or not (verdict.holds or _asks_for_access(expectation)):
            return verdict
        lines = [each.brief for each in verdict.doubts[:_MOST_DOUBTS]]
        lines += [f"and {more:,} more"] if (more := len(verdict.doubts) - len(lines)) else []
        failure = "\n  ".join(["It is undecided, as it depends on what was not read:", *lines, _ACCEPT])
        return verdict._replace(failure="\n".join(filter(None, (verdict.failure, failure))), code="undecided")

    def _could_change(self, doubt: Diagnostic, verdict: Verdict) -> bool:
        expectation = verdict.expectation
        if isinstance(doubt.place, Origin):
            premise = self._gates.translated(expectation.origin.condition)
            if not self._space.possible(premise & doubt.place.condition):
                return False
        if not doubt.only_adds:
            return verdict.holds
        # Further objects change a role only by feeding it.
        roles = [each for key in _roles_in(expectation) for each in self._grants.rbac.versions(key)]
        if roles and not any(isinstance(each, Role) and each.selectors for each in roles):
            return False
        return verdict.holds != _asks_for_access(expectation)

    def _decided(self, expectation: Expectation) -> Verdict:
        if self._is_empty:
            return Verdict(expectation, _NO_OBJECTS, code="no-objects")
        space, declared = self._space, expectation.origin.condition
        if isinstance(expectation, AccessExpectation):
            declared &= presence(expectation.access.rule)
        premise, lacking = self._gates.translated(declared), self._gates.lacking(conditions_in(expectation))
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
        if witness := space.smallest(premise & any_of(breach.condition for breach in breaches)):
            present = [breach for breach in breaches if witness.holds(breach.condition)]
            lines, chains = evidence(present, witness)
            return verdict._replace(
                failure="\n  ".join([f"It fails with {printable(space.in_words(witness))}:", *lines]),
                witness=witness,
                code="refuted",
                subjects=tuple(dict.fromkeys(breach.subject for breach in present)),
                chains=tuple(chains),
            )
        if faults:
            lines = [printable(". ".join(filter(None, (each.message, each.remedy)))) for each in faults]
            head = "It would hold for the wrong reason:"
            return verdict._replace(failure="\n  ".join([head, *lines, _AS_WRITTEN]), code=faults[0].code)
        return verdict


def _asks_for_access(expectation: Expectation) -> bool:
    return isinstance(expectation, AccessExpectation) and expectation.mode == "can"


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
