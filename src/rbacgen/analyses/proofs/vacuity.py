"""Expectations that are true, but perhaps only because they are about nothing.

A typo in a `can`, or among the subjects of an `only`, makes it fail anyway. Any other typo would make it
always hold, so those are looked for here.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product

from rbacgen.access.escalation import EscalationGraph
from rbacgen.access.escalation.chains import is_subject
from rbacgen.access.privileges import BROAD_SUBJECTS
from rbacgen.analyses.lint.misspelling import meant_subject, misspelt
from rbacgen.analyses.lint.spelling import Speller
from rbacgen.analyses.proofs.subjects import KnownSubjects
from rbacgen.analyses.proofs.tenants import bound_in, owners_by_label
from rbacgen.errors import Diagnostic, Severity
from rbacgen.model.objects import ACCOUNTS, MASTERS_GROUP, Key, Rule, Subject
from rbacgen.model.permission_set import PermissionSet
from rbacgen.sources.declare.expectations import (
    AccessExpectation,
    AdminExpectation,
    Expectation,
    IsolationExpectation,
    LabelIsolationExpectation,
    SubjectPattern,
)
from rbacgen.sources.views import View
from rbacgen.support.text import listed

_IMPLICIT = (*BROAD_SUBJECTS, MASTERS_GROUP)
_ANYTHING = PermissionSet([Rule(("*",), ("*",), ("*",))])
_STARRED_NAMES = ("signers", "nodes", "admissionReviewAPIGroups")
"""The server itself asks for these by a name with a `*`."""


class Vacuity:
    def __init__(
        self, view: View, graph: EscalationGraph, subjects: KnownSubjects, home: View | None
    ) -> None:
        self._view, self._graph, self._grants, self._subjects = view, graph, graph.grants, subjects
        self._home = KnownSubjects(home) if home else None
        self._views = (view, home) if home else (view,)

    def of(self, expectation: Expectation) -> list[Diagnostic]:
        """An error makes the expectation fail. The rest are remarks on it."""
        found = dict.fromkeys(() if expectation.literal else self._found(expectation))
        return [each._replace(place=expectation.origin) for each in found]

    def _found(self, expectation: Expectation) -> Iterator[Diagnostic]:
        if expectation.ignored:
            asked = (
                PermissionSet(expectation.rules) if isinstance(expectation, AccessExpectation) else _ANYTHING
            )
            if not asked - PermissionSet(each.rule for each in expectation.ignored):
                yield _fault("it ignores all that it is about")
        match expectation:
            case AccessExpectation(mode="can"):
                yield from self._unknown(
                    [each for each in expectation.subjects if isinstance(each, SubjectPattern)]
                )
            case AccessExpectation():
                yield from (fault for rule in expectation.rules for fault in self._misspelt(rule))
                yield from self._near_namespaces(expectation.namespaces, "warning")
                if expectation.indirect:
                    yield from self._of_steps
                if expectation.mode == "cannot":
                    yield from self._unknown(expectation.subjects)
            case IsolationExpectation(tenants=tenants):
                if len(tenants) == 1:
                    yield Diagnostic("there is no other tenant to keep this one from", code="one-tenant")
                if empty := [namespace for namespace, subjects in tenants if not subjects]:
                    yield Diagnostic(
                        f"no subject is listed for {listed(empty)}, so nobody there is checked",
                        code="empty-tenant",
                        severity="note" if len(empty) < len(tenants) else "error",
                    )
                yield from self._near_namespaces([namespace for namespace, _ in tenants], "error")
                yield from self._misplaced(tenants)
                yield from self._unknown(expectation.subjects)
                yield from self._of_steps
            case LabelIsolationExpectation(label=label):
                yield from (*self._without_tenants(label), *self._of_steps)
            case AdminExpectation():
                yield from self._of_steps

    def _without_tenants(self, label: str) -> Iterator[Diagnostic]:
        owners = owners_by_label(self._grants, label)
        labelled = {
            key: each.name
            for each in self._grants.rbac.namespaces
            if each.name not in owners
            for key, _ in each.labels
        }
        if meant := Speller(labelled).slip(label):
            # Among labelled namespaces, it is a tenant that would go unchecked.
            message = f"{labelled[meant]} has the label {meant}, and not {label}"
            yield _fault(message, "Spell them alike.")
        elif not owners:
            yield Diagnostic(f"no namespace has the label {label}", code="no-tenants")
        elif not any(bound_in(self._grants, owners)):
            yield Diagnostic(f"nobody is bound in a namespace with the label {label}", code="no-tenants")

    @cached_property
    def _of_steps(self) -> list[Diagnostic]:
        """Typos in the declared steps, since such a step is never taken."""
        found: list[Diagnostic] = []
        for step in self._graph.declared_steps:
            faults = [each for need in step.needs for rule in need.rules for each in self._misspelt(rule)]
            if is_subject(step.target):
                faults += self._unknown_key(step.target)
            elif step.target.namespace:
                faults += self._near_namespaces([step.target.namespace], "error")
            faults += self._near_namespaces(step.namespaces, "error")
            found += (
                each._replace(message=f"in the step at {step.origin}, {each.message}") for each in faults
            )
        return found

    def _misspelt(self, rule: Rule) -> Iterator[Diagnostic]:
        catalogue = self._view.catalogue.with_newer()
        for each in misspelt(rule, catalogue, self._view.release):
            # What another release serves is rightly spelt.
            is_dated = each.code == "not-served"
            yield each._replace(severity="warning") if is_dated else _fault(each.message)
        for name, resource in product(rule.names, rule.resources):
            if name not in self._object_names and any(
                catalogue.get(group, f"{resource}/{name}") for group in rule.groups
            ):
                yield _fault(f"{name} is read as the name of an object", f"Did you mean {resource}/{name}?")
            elif "*" in name and resource not in _STARRED_NAMES:
                yield _fault(f"a name has no wildcards, so {name} matches no object", "Leave the name out.")
        # Of a group with no CRDs here, the source's own rules are all that is known.
        for group in (each for each in rule.groups if each != "*" and each not in catalogue.groups):
            if group not in self._resources:
                yield from self._near_groups(group, {*rule.resources} - {"*"})
                continue
            known = Speller(self._resources[group])
            for resource in rule.resources:
                if resource not in known.words and "*" not in resource and (meant := known.slip(resource)):
                    yield _fault(f"no rule names {resource} in the group {group}", f"Did you mean {meant}?")

    def _near_groups(self, group: str, resources: set[str]) -> Iterator[Diagnostic]:
        message = f"no rule names the group {group}"
        akin = [
            other
            for other, named in sorted(self._resources.items())
            if other.partition(".")[0] == group.partition(".")[0] and named & resources
        ]
        longer = (other for other in akin if other.startswith(f"{group}."))
        if meant := Speller(self._resources).slip(group) or next(longer, None):
            yield _fault(message, f"Did you mean {meant}?")
        elif akin:
            # Two makers may name a resource alike, as with `gateways`.
            yield _fault(message, f"Did you mean {akin[0]}?")._replace(severity="warning")

    def _unknown(self, subjects: Sequence[Subject]) -> Iterator[Diagnostic]:
        beside = {subject.key() for subject in subjects}
        for subject in subjects:
            if not isinstance(subject, SubjectPattern):
                yield from self._unknown_key(subject.key(), beside)
            elif not any(any(known.meant_by(subject)) for known in (self._subjects, self._home) if known):
                yield _fault(f"no subject matches {subject.key()}")

    def _unknown_key(self, key: Key, beside: Collection[Key] = ()) -> Iterator[Diagnostic]:
        if key in self._subjects.keys or key in _IMPLICIT:
            return
        message = f"no binding names {key}"
        note = Diagnostic(message, code="absent-subject", severity="note")
        if self._home and key in self._home.keys:
            yield note
        elif key.kind == "ServiceAccount" and key.name == "default":
            yield from self._near_namespaces([key.namespace], "error")
        elif key.kind == "Group" and key.name.startswith(f"{ACCOUNTS}:"):
            yield from self._near_namespaces([key.name.removeprefix(f"{ACCOUNTS}:")], "error")
        elif key.kind != "ServiceAccount" and (advice := meant_subject(key.kind, key.name)):
            yield _fault(f"{key} is nobody; {advice}")
        elif meant := self._by_name.get(key.name) or self._by_name.get(self._names.likely(key.name) or ""):
            # Tenants are named alike, and one of them may hold nothing yet.
            yield note if meant in beside else _fault(message, f"Did you mean {meant}?")
        # A user or a group that nothing names is a fair way to ask about anybody.
        elif key.kind == "ServiceAccount":
            yield _fault(message, "Nothing declares it, either.")

    def _near_namespaces(self, namespaces: Iterable[str], severity: Severity) -> Iterator[Diagnostic]:
        asked = dict.fromkeys(namespaces)
        for name in (each for each in asked if each not in self._namespaces.words):
            meant = self._namespaces.slip(name)
            if meant and meant not in asked and not _are_siblings(name, meant):
                yield _fault(f"nothing lies in {name}", f"Did you mean {meant}?")._replace(severity=severity)

    def _misplaced(self, tenants: Sequence[tuple[str, Sequence[Subject]]]) -> Iterator[Diagnostic]:
        """A tenant may hold nothing yet. But if it holds something only elsewhere, that is its namespace."""
        named = {"", *(namespace for namespace, _ in tenants)}
        for namespace, subjects in tenants:
            if namespace not in self._namespaces.words:
                keys = (key for each in subjects for key in self._subjects.meant_by(each))
                if places := sorted(
                    {place for key in keys for place in self._grants.bindings_of(key)} - named
                ):
                    yield _fault(
                        f"nothing lies in {namespace}", f"Its subjects are bound in {listed(places)}."
                    )

    @cached_property
    def _by_name(self) -> dict[str, Key]:
        keys = sorted((*_IMPLICIT, *self._subjects.keys, *(self._home.keys if self._home else ())))
        # An identity provider's prefix or domain is easily forgotten.
        bare = {
            k.name.rpartition(":")[2].partition("@")[0]: k for k in keys if not k.name.startswith("system:")
        }
        return {name: key for name, key in (bare | {key.name: key for key in keys}).items() if name}

    @cached_property
    def _names(self) -> Speller:
        return Speller(self._by_name)

    @cached_property
    def _namespaces(self) -> Speller:
        return Speller(self._subjects.namespaces.union(self._home.namespaces if self._home else ()))

    @cached_property
    def _object_names(self) -> set[str]:
        roles = (role for view in self._views for role in view.own_conditional.roles)
        names = {name for role in roles for rule in role.rules for name in rule.names}
        return names.union(self._namespaces.words)

    @cached_property
    def _resources(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for role in (role for view in self._views for role in view.own_conditional.roles):
            for rule in role.rules:
                for group in rule.groups:
                    found[group].update(rule.resources)
        return dict(found)


def _are_siblings(name: str, other: str) -> bool:
    """`team-a` and `team-b` are two namespaces, and neither is a slip. `teem-b` is one."""
    if len(name) != len(other) or sorted(name) == sorted(other):
        return False
    differing = (at for at in range(len(name)) if name[at] != other[at])
    return all(name[at].isdigit() or name[at + 1 : at + 2] in ("", "-") for at in differing)


def _fault(message: str, remedy: str = "") -> Diagnostic:
    return Diagnostic(message, remedy, code="misspelt")
