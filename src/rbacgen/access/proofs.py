"""Decide expectations for every release and gate combination, by searching for a setting that breaks them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from rbacgen.access.authorizer import Identity
from rbacgen.access.conditional import ConditionalGrants, Held
from rbacgen.access.questions import as_sent
from rbacgen.catalogue import bundled
from rbacgen.declare.expectations import AccessExpectation, CoverExpectation, Expectation, WildcardExpectation
from rbacgen.declare.policy import Policy
from rbacgen.errors import short_path
from rbacgen.model.conditions import ALWAYS, Condition, Since, any_of, constant
from rbacgen.model.grouping import gather, in_words
from rbacgen.model.matching import Permission, covers, overlap, permissions
from rbacgen.model.objects import MASTERS_GROUP, Binding, Key, Rule, Subject
from rbacgen.model.origin import NOWHERE, Origin
from rbacgen.model.resolve import cases
from rbacgen.model.settings import format_feature_gates
from rbacgen.model.solver import Witness, find_setting
from rbacgen.text import printable

_MOST_EVIDENCE = 10


class Verdict(NamedTuple):
    expectation: Expectation
    failure: str = ""
    """Empty if the expectation holds."""
    witness: Witness | None = None
    """A smallest setting that breaks it."""

    @property
    def holds(self) -> bool:
        return not self.failure

    def as_json(self) -> dict[str, Any]:
        origin, witness = self.expectation.origin, self.witness
        return {
            "expectation": str(self.expectation),
            "holds": self.holds,
            "detail": self.failure,
            "release": str(witness.release) if witness and witness.release else None,
            "featureGates": format_feature_gates(witness.gates) if witness else None,
            "file": short_path(origin.file),
            "line": origin.line,
        }


class _Breach(NamedTuple):
    """One way for an expectation to fail."""

    condition: Condition
    claim: str
    permission: Permission
    namespace: str = ""
    origin: Origin = NOWHERE
    binding: Binding | None = None

    @classmethod
    def by(cls, holder: Key, held: Held, permission: Permission, condition: Condition = ALWAYS) -> _Breach:
        """The holder has a permission that it must not have."""
        whole = condition & held.condition
        return cls(whole, f"{holder} has", permission, held.namespace, held.rule.origin, held.binding)


class Prover:
    """Proves a policy's expectations, on top of the bootstrap policy `beneath` and under its gates too."""

    def __init__(self, policy: Policy, beneath: Policy | None = None) -> None:
        self._releases = policy.span.releases
        self._gates = (*policy.gates, *(beneath.gates if beneath else ()))
        if beneath is None:
            self._grants = ConditionalGrants(policy.objects)
        else:
            self._grants = ConditionalGrants(policy.objects, beneath.objects, _from_first_release(beneath))

    def prove(self, expectation: Expectation) -> Verdict:
        premise = expectation.origin.condition
        if isinstance(expectation, AccessExpectation):
            premise &= any_of(piece.origin.condition for piece in cases(expectation.access.rule))
        if not self._find(premise):
            return Verdict(expectation, "Its condition holds in no release and under no valid gates.")
        for role in _roles_in(expectation):
            if not self._find(premise & self._grants.exists(role)):
                return Verdict(expectation, printable(f"There is no {role} in any setting that it is about."))
        breaches = list(self._breaches(expectation))
        witness = self._find(premise & any_of(breach.condition for breach in breaches))
        if witness is None:
            return Verdict(expectation)
        evidence = _in_words(breach for breach in breaches if witness.holds(breach.condition))
        if len(evidence) > _MOST_EVIDENCE:
            evidence[_MOST_EVIDENCE:] = [f"and {len(evidence) - _MOST_EVIDENCE} more"]
        return Verdict(expectation, "\n  ".join([f"It fails with {witness}:", *evidence]), witness)

    def _find(self, condition: Condition) -> Witness | None:
        return find_setting(condition, self._gates, self._releases)

    def _breaches(self, expectation: Expectation) -> Iterator[_Breach]:
        if isinstance(expectation, CoverExpectation):
            wider = self._grants.of_role(expectation.wider)
            for rule, condition, _, _ in self._grants.of_role(expectation.narrower):
                for wanted in permissions(rule):
                    lacking = condition & ~any_of(h.condition for h in wider if covers(h.rule, wanted))
                    yield _Breach(lacking, f"{expectation.wider} lacks", wanted, "", rule.origin)
        elif isinstance(expectation, WildcardExpectation):
            for subject, held in self._of_others(expectation.subjects, _has_wildcard):
                for each in filter(lambda each: _has_wildcard(each.as_rule()), permissions(held.rule)):
                    yield _Breach.by(subject, held, each)
        elif isinstance(expectation, AccessExpectation):
            for piece in cases(expectation.access.rule):
                yield from (self._lacking if expectation.mode == "can" else self._held)(expectation, piece)
        else:
            raise TypeError(f"{type(expectation).__name__} is no kind of expectation")

    def _lacking(self, expectation: AccessExpectation, piece: Rule) -> Iterator[_Breach]:
        holder = expectation.role or expectation.subjects[0].key()
        if holder == MASTERS_GROUP:
            return
        for namespace in expectation.namespaces or ("",):
            for wanted in permissions(piece):
                needed, scope = _as_asked(wanted, namespace)
                held = self._of(holder, partial(covers, permission=needed))
                allowed = any_of(each.condition for each in held if each.namespace in ("", scope))
                yield _Breach(piece.origin.condition & ~allowed, f"{holder} lacks", needed, namespace)

    def _held(self, expectation: AccessExpectation, piece: Rule) -> Iterator[_Breach]:
        def touches(rule: Rule) -> bool:
            return any(overlap(rule, piece))

        found: Iterable[tuple[Key, Held]]
        if expectation.mode == "only":
            found = self._of_others(expectation.subjects, touches)
        else:
            holder = expectation.role or expectation.subjects[0].key()
            everything = [Held(piece, ALWAYS, False)] if holder == MASTERS_GROUP else []
            found = ((holder, held) for held in everything or self._of(holder, touches))
        for holder, held in found:
            if not held.namespace or not expectation.namespaces or held.namespace in expectation.namespaces:
                for each in overlap(held.rule, piece):
                    yield _Breach.by(holder, held, each, piece.origin.condition)

    def _of(self, holder: Key, keep: Callable[[Rule], bool]) -> Iterable[Held]:
        if holder.is_role:
            return [held for held in self._grants.of_role(holder) if keep(held.rule)]
        return self._grants.of_subjects(Identity.of(holder).keys, keep)

    def _of_others(
        self, listed: Sequence[Subject], keep: Callable[[Rule], bool]
    ) -> Iterator[tuple[Key, Held]]:
        """What the policy itself gives to any subject, while that subject is not listed."""
        exempt: dict[Key, list[Condition]] = defaultdict(list)
        for each in listed:
            exempt[each.key()].append(each.origin.condition)
        for subject in self._grants.subjects:
            for held in self._grants.of_subjects([subject], keep):
                if not held.inherited:
                    yield subject, held._replace(condition=held.condition & ~any_of(exempt[subject]))


def _from_first_release(policy: Policy) -> Callable[[Condition], Condition]:
    """Before its first release, a policy stands as it does in that release by default."""
    covered, first = Since(policy.releases[0]), policy.setting(policy.releases[0])

    def meaning(condition: Condition) -> Condition:
        if condition is ALWAYS:
            return ALWAYS
        return (covered & condition) | (~covered & constant(first.holds(condition)))

    return meaning


def _roles_in(expectation: Expectation) -> list[Key]:
    if isinstance(expectation, CoverExpectation):
        return [expectation.wider, expectation.narrower]
    return [expectation.role] if isinstance(expectation, AccessExpectation) and expectation.role else []


def _has_wildcard(rule: Rule) -> bool:
    return "*" in (*rule.verbs, *rule.groups, *rule.resources)


def _as_asked(wanted: Permission, namespace: str) -> tuple[Permission, str]:
    """The permission, and the namespace, that a real request would need."""
    request = wanted.as_request(namespace)
    sent = as_sent(request, bundled())
    return wanted if sent.name == request.name else wanted._replace(name=None), sent.namespace


def _in_words(breaches: Iterable[_Breach]) -> list[str]:
    grouped: dict[tuple[str, str, str], list[Permission]] = defaultdict(list)
    for breach in breaches:
        scope = f" in {breach.namespace}" if breach.namespace else ""
        place = f" ({breach.origin})" if breach.origin.file else ""
        if breach.binding:
            place += f", through {printable(str(breach.binding.key))} ({breach.binding.origin})"
        grouped[breach.claim, scope, place].append(breach.permission)
    return [
        f"{printable(claim)} {in_words(rule)}{scope}{place}"
        for (claim, scope, place), found in grouped.items()
        for rule in gather(found)
    ]
