"""Changes that a policy makes to its base: extend a role, revoke from it, unbind a subject, remove."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from rbacgen.declare.arguments import checked_condition, checked_reason, checked_text, mistake
from rbacgen.declare.controller import Controller
from rbacgen.declare.declaration import Declaration, validated
from rbacgen.declare.roles import AnyRole, role_key, rules_of_role
from rbacgen.declare.rules import RuleArgument
from rbacgen.declare.subjects import SubjectArgument, checked_subjects
from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import NEVER, Condition, any_of
from rbacgen.model.gates import Gate
from rbacgen.model.grouping import gather, in_words
from rbacgen.model.matching import covers, overlap, permissions
from rbacgen.model.objects import AUTOUPDATE, Binding, Key, Object, Role, Rule, Subject, pairs
from rbacgen.model.origin import Origin, caller
from rbacgen.model.release import Release
from rbacgen.model.resolve import cases, conditions_of
from rbacgen.model.solver import find_setting
from rbacgen.text import did_you_mean


class Span(NamedTuple):
    """The gates and releases that a change must make sense in."""

    gates: Sequence[Gate]
    releases: Sequence[Release | None]

    def possible(self, condition: Condition) -> bool:
        return find_setting(condition, self.gates, self.releases) is not None

    def require(self, present: Condition, origin: Origin, lack: str, remedy: str = "") -> None:
        """Refuse a change whose target is, in some release, absent under every gate setting."""
        spans = (self._replace(releases=[release]) for release in self.releases)
        gone = [
            span.releases[0]
            for span in spans
            if span.possible(origin.condition) and not span.possible(origin.condition & present)
        ]
        if gone:
            listed = f" in {', '.join(map(str, gone))}" if gone[0] else ""
            limit = "Limit the change with .when(since(...)) or .when(until(...)), or drop it."
            raise RbacgenError(f"{lack}{listed}", remedy or limit, origin)


@dataclass(frozen=True, slots=True)
class Change(ABC):
    target: Key
    origin: Origin

    def when(self, condition: Condition) -> Self:
        """Make the change only while the condition holds."""
        return replace(self, origin=self.origin.narrowed(checked_condition(condition)))

    def because(self, reason: str) -> Self:
        return replace(self, origin=self.origin._replace(reason=checked_reason(reason)))

    def conditions(self) -> Iterator[Condition]:
        yield self.origin.condition

    def apply(self, objects: Sequence[Object], span: Span) -> list[Object]:
        targets = [item for item in objects if item.key == self.target]
        names = (item.name for item in objects if item.kind == self.target.kind)
        remedy = "" if targets else did_you_mean(self.target.name, names, "Check its kind and name.")
        present = any_of(item.origin.condition for item in targets)
        span.require(present, self.origin, f"the base has no {self.target}", remedy)
        self._check(targets, span)
        return [new for item in objects for new in (self._changed(item) if self._touches(item) else [item])]

    def _touches(self, item: Object) -> bool:
        return item.key == self.target

    def _check(self, targets: Sequence[Object], span: Span) -> None:
        """Refuse a change that cannot do what it says."""
        if any(isinstance(item, Role) and item.selectors for item in targets):
            raise RbacgenError(
                f"{self.target} is aggregated, so the cluster overwrites any change to its rules",
                f"Change a role that feeds it, such as system:aggregate-to-{self.target.name}, "
                "or add one with aggregate_to=.",
                self.origin,
            )

    @abstractmethod
    def _changed(self, item: Object) -> Iterable[Object]: ...


@dataclass(frozen=True, slots=True)
class _RuleChange(Change, ABC):
    rules: tuple[Rule, ...]

    def conditions(self) -> Iterator[Condition]:
        return conditions_of(Role("", "", origin=self.origin, rules=self.rules))

    def _conditioned(self) -> list[Rule]:
        """The rules, each under the change's condition, and with its reason unless they have their own."""
        origins = (
            rule.origin._replace(reason=rule.origin.reason or self.origin.reason) for rule in self.rules
        )
        return [
            replace(rule, origin=origin.narrowed(self.origin.condition))
            for rule, origin in zip(self.rules, origins, strict=True)
        ]


class _Extension(_RuleChange):
    def _changed(self, item: Object) -> Iterable[Object]:
        assert isinstance(item, Role)
        return validated([replace(item, rules=(*item.rules, *self._conditioned()))])


class _Revocation(_RuleChange):
    def _pieces(self) -> list[Rule]:
        return [piece for rule in self._conditioned() for piece in cases(rule)]

    def _check(self, targets: Sequence[Object], span: Span) -> None:
        Change._check(self, targets, span)
        held = [
            (piece, role.origin.condition & piece.origin.condition)
            for role in targets
            if isinstance(role, Role)
            for rule in role.rules
            for piece in cases(rule)
        ]
        for unwanted in self._pieces():
            for piece, condition in held:
                wider = [p for p in permissions(piece) if any(overlap(p.as_rule(), unwanted))]
                wider = [p for p in wider if not covers(unwanted, p)]
                if wider and span.possible(condition & unwanted.origin.condition):
                    raise RbacgenError(
                        f"{in_words(unwanted)} cannot be taken out of {in_words(wider[0].as_rule())} "
                        f"({piece.origin}): RBAC has no way to say 'all but'",
                        "Revoke the wider permission, and extend the role with what should stay.",
                        unwanted.origin,
                    )
            for permission in permissions(unwanted):
                present = any_of(c for piece, c in held if any(overlap(piece, permission.as_rule())))
                span.require(present, unwanted.origin, f"{self.target} does not grant {permission}")

    def _changed(self, item: Object) -> Iterable[Object]:
        assert isinstance(item, Role)
        rules, narrowed = item.rules, NEVER
        for unwanted in self._pieces():
            kept: list[Rule] = []
            for rule in rules:
                for piece in cases(rule) if any(overlap(rule, unwanted)) else [rule]:
                    rest = [p for p in permissions(piece) if not covers(unwanted, p)]
                    if not any(covers(unwanted, p) for p in permissions(piece)):
                        kept.append(piece)
                        continue
                    active = unwanted.origin.condition
                    narrowed |= active & piece.origin.condition
                    kept.append(replace(piece, origin=piece.origin.narrowed(~active)))
                    kept += [replace(part, origin=piece.origin.narrowed(active)) for part in gather(rest)]
            rules = tuple(rule for rule in kept if rule.origin.condition is not NEVER)
        return _protected(replace(item, rules=rules), narrowed)


@dataclass(frozen=True, slots=True)
class _Unbinding(Change):
    subjects: tuple[Subject, ...]

    def conditions(self) -> Iterator[Condition]:
        return conditions_of(Binding("", "", origin=self.origin, subjects=self.subjects))

    def _check(self, targets: Sequence[Object], span: Span) -> None:
        for subject in self.subjects:
            present = any_of(
                binding.origin.condition & bound.origin.condition
                for binding in targets
                if isinstance(binding, Binding)
                for bound in binding.subjects
                if bound.key(binding.namespace) == subject.key(binding.namespace)
            )
            origin = self.origin.narrowed(subject.origin.condition)
            span.require(present, origin, f"{self.target} does not bind {subject.name}")

    def _changed(self, item: Object) -> Iterable[Object]:
        assert isinstance(item, Binding)
        subjects, narrowed = [], NEVER
        for bound in item.subjects:
            same = (s for s in self.subjects if s.key(item.namespace) == bound.key(item.namespace))
            active = self.origin.condition & any_of(subject.origin.condition for subject in same)
            narrowed |= active & bound.origin.condition
            subjects.append(replace(bound, origin=bound.origin.narrowed(~active)))
        kept = tuple(subject for subject in subjects if subject.origin.condition is not NEVER)
        return _protected(replace(item, subjects=kept), narrowed)


@dataclass(frozen=True, slots=True)
class _Removal(Change):
    companions: frozenset[Key]

    def _touches(self, item: Object) -> bool:
        return item.key in self.companions or (isinstance(item, Binding) and item.role in self.companions)

    def _check(self, targets: Sequence[Object], span: Span) -> None:
        """Anything that exists can be removed."""

    def _changed(self, item: Object) -> Iterable[Object]:
        return _under(item, ~self.origin.condition)


def _protected(item: Object, narrowed: Condition) -> list[Object]:
    """Where the object was narrowed, stop the API server from restoring it at its next start."""
    if dict(item.annotations).get(AUTOUPDATE) != "true":
        return [item]
    pinned = replace(item, annotations=pairs({**dict(item.annotations), AUTOUPDATE: "false"}))
    return [*_under(item, ~narrowed), *_under(pinned, narrowed)]


def _under(item: Object, condition: Condition) -> list[Object]:
    origin = item.origin.narrowed(condition)
    return [] if origin.condition is NEVER else [replace(item, origin=origin)]


def _target(role: AnyRole | Controller | str) -> Key:
    if isinstance(role, Controller):
        return Key("ClusterRole", "", role.role_name)
    return Key("ClusterRole", "", role) if isinstance(role, str) else role_key(role)


def _checked_rules(rules: Sequence[RuleArgument], target: Key) -> tuple[Rule, ...]:
    if not rules:
        raise mistake("the change has no rules", 'Add some, such as allow("get").on(CORE, "pods").')
    return rules_of_role(rules, target.namespace)


def extend(role: AnyRole | Controller | str, *rules: RuleArgument) -> Change:
    """Add rules to a role of the base. A name or a controller stands for a ClusterRole."""
    return _Extension(_target(role), caller(), _checked_rules(rules, _target(role)))


def revoke(role: AnyRole | Controller | str, *rules: RuleArgument) -> Change:
    """Take permissions out of a role of the base. A name or a controller stands for a ClusterRole."""
    return _Revocation(_target(role), caller(), _checked_rules(rules, _target(role)))


def unbind(binding: str, *subjects: SubjectArgument, namespace: str = "") -> Change:
    """Take subjects out of a ClusterRoleBinding of the base, or a RoleBinding if `namespace=` is given."""
    if not subjects:
        raise mistake("unbind(...) has no subjects", 'Add some, such as UserGroup("system:unauthenticated").')
    key = Key(
        "RoleBinding" if namespace else "ClusterRoleBinding", namespace, checked_text(binding, "a name")
    )
    return _Unbinding(key, caller(), checked_subjects(subjects))


def remove(target: Declaration | AnyRole | str) -> Change:
    """Leave out a declaration or a role of the base, with the bindings to it. A name stands for a ClusterRole."""
    keys = [item.key for item in target.objects] if isinstance(target, Declaration) else [_target(target)]
    if not keys:
        raise mistake(f"{target!r} has no objects to remove", "Drop this change.")
    return _Removal(keys[0], caller(), frozenset(keys))
