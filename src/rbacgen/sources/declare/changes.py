"""How each kind of change rewrites the objects of a base policy."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.grouping import in_words
from rbacgen.model.matching import covers, overlap, permissions
from rbacgen.model.objects import AUTOUPDATE, Binding, Key, Object, Role, Rule, Subject, pairs
from rbacgen.model.origin import Origin
from rbacgen.model.parts import cases, conditions_of, presence
from rbacgen.model.space import SettingSpace
from rbacgen.sources.declare.arguments import checked_condition, checked_reason
from rbacgen.sources.declare.declaration import validated
from rbacgen.sources.declare.exclusion import with_wildcards_spelt_out
from rbacgen.sources.declare.spelling import KnownResources
from rbacgen.sources.declare.subtraction import subtract
from rbacgen.support.text import did_you_mean


@dataclass(frozen=True, slots=True)
class Change(ABC):
    """What `extend`, `revoke`, `unbind` and `remove` return. Messages name the first of its targets."""

    targets: tuple[Key, ...]
    origin: Origin

    def when(self, condition: Condition) -> Self:
        """Make the change only while the condition holds."""
        return replace(self, origin=self.origin.narrowed(checked_condition(condition)))

    def because(self, reason: str) -> Self:
        return replace(self, origin=self.origin._replace(reason=checked_reason(reason)))

    def conditions(self) -> Iterator[Condition]:
        yield self.origin.condition

    def apply(self, objects: Sequence[Object], space: SettingSpace, bootstrap: bool) -> list[Object]:
        target = self.targets[0]
        found = [item for item in objects if item.key in self.targets]
        names = (item.name for item in objects if item.key[:2] == target[:2])
        remedy = "" if found else did_you_mean(target.name, names, "Check its kind, namespace and name.")
        present = any_of(item.origin.condition for item in found)
        _require(
            space, present, self.origin.narrowed(self._has_content()), f"the base has no {target}", remedy
        )
        self._check(found, objects, space)
        result: list[Object] = []
        for item in objects:
            if not self._touches(item):
                result.append(item)
                continue
            for changed, narrowed in self._changed(item):
                result += pinned(changed, narrowed) if is_restored(item, bootstrap) else [changed]
        return result

    def _has_content(self) -> Condition:
        """When the change has a rule or a subject to add or take away."""
        return ALWAYS

    def _touches(self, item: Object) -> bool:
        return item.key in self.targets

    @abstractmethod
    def _check(self, found: Sequence[Object], objects: Sequence[Object], space: SettingSpace) -> None:
        """Refuse a change that cannot do what it says."""

    @abstractmethod
    def _changed(self, item: Object) -> Iterable[tuple[Object, Condition]]:
        """What becomes of an object, and when that is narrower than it was."""


@dataclass(frozen=True, slots=True)
class _RuleChange(Change, ABC):
    rules: tuple[Rule, ...]

    def conditions(self) -> Iterator[Condition]:
        return conditions_of(Role("", "", origin=self.origin, rules=self.rules))

    def _has_content(self) -> Condition:
        return any_of(map(presence, self.rules))

    def _check(self, found: Sequence[Object], objects: Sequence[Object], space: SettingSpace) -> None:
        for role in found:
            if not (isinstance(role, Role) and role.selectors):
                continue
            feeders = {
                item.name: None
                for item in objects
                if isinstance(item, Role) and item.kind == "ClusterRole" and item.rules
                if any(selector.selects(item.labels) for selector in role.selectors)
            }
            such_as = f", such as {next(iter(feeders))}" if feeders else ""
            raise RbacgenError(
                f"{role.key} is aggregated, so the cluster overwrites any change to its rules",
                f"Change a role that feeds it{such_as}, or add a ClusterRole with the labels it selects.",
                self.origin,
            )

    def _conditioned(self) -> list[Rule]:
        """The rules, each under the change's condition, and with its reason unless they have their own."""
        origins = (
            rule.origin._replace(reason=rule.origin.reason or self.origin.reason) for rule in self.rules
        )
        return [
            replace(rule, origin=origin.narrowed(self.origin.condition))
            for rule, origin in zip(self.rules, origins, strict=True)
        ]


class Extension(_RuleChange):
    def _changed(self, item: Object) -> Iterable[tuple[Object, Condition]]:
        assert isinstance(item, Role)
        (extended,) = validated([replace(item, rules=(*item.rules, *self._conditioned()))])
        return [(extended, NEVER)]


@dataclass(frozen=True, slots=True)
class Revocation(_RuleChange):
    wider_role: Key | None = None
    """A ClusterRole that must not grant, in every namespace, what is revoked in one."""

    def apply(self, objects: Sequence[Object], space: SettingSpace, bootstrap: bool) -> list[Object]:
        return Change.apply(self, [self._spelt_out(item) for item in objects], space, bootstrap)

    def _spelt_out(self, item: Object) -> Object:
        if not (isinstance(item, Role) and self._touches(item)):
            return item
        rules, known = item.rules, KnownResources()
        for unwanted in self._pieces():
            rules = tuple(each for rule in rules for each in with_wildcards_spelt_out(rule, unwanted, known))
        return replace(item, rules=rules)

    def _pieces(self) -> list[Rule]:
        return [piece for rule in self._conditioned() for piece in cases(rule)]

    def _check(self, found: Sequence[Object], objects: Sequence[Object], space: SettingSpace) -> None:
        _RuleChange._check(self, found, objects, space)
        held = _held(found)
        everywhere = _held(item for item in objects if item.key == self.wider_role)
        for unwanted in self._pieces():
            for piece, condition in everywhere:
                if any(overlap(piece, unwanted)) and space.possible(condition & unwanted.origin.condition):
                    raise _inseparable(unwanted, f"{in_words(piece)} in every namespace", piece.origin)
            related = [(piece, condition) for piece, condition in held if any(overlap(piece, unwanted))]
            for piece, condition in related:
                touched = (p for p in permissions(piece) if any(overlap(p.as_rule(), unwanted)))
                wider = next((p for p in touched if not covers(unwanted, p)), None)
                if wider and space.possible(condition & unwanted.origin.condition):
                    raise _inseparable(unwanted, in_words(wider.as_rule()), piece.origin)
            for permission in permissions(unwanted):
                present = any_of(c for piece, c in related if any(overlap(piece, permission.as_rule())))
                _require(space, present, unwanted.origin, f"{self.targets[0]} does not grant {permission}")

    def _changed(self, item: Object) -> Iterable[tuple[Object, Condition]]:
        assert isinstance(item, Role)
        rules = item.rules
        narrowed: list[Condition] = []
        for unwanted in self._pieces():
            results = [subtract(rule, unwanted) for rule in rules]
            rules = tuple(rule for kept, _ in results for rule in kept)
            narrowed += [condition for _, condition in results]
        return [(replace(item, rules=rules), any_of(narrowed))]


def _require(space: SettingSpace, present: Condition, origin: Origin, lack: str, remedy: str = "") -> None:
    """Refuse a change whose target is, in some release, absent under every gate setting."""
    gone = [
        each.releases[0]
        for each in map(space.in_release, space.releases)
        if each.possible(origin.condition) and not each.possible(origin.condition & present)
    ]
    if gone:
        listed = f" in {', '.join(map(str, gone))}" if gone[0] else ""
        limit = "Limit the change with .when(since(...)) or .when(until(...)), or drop it."
        raise RbacgenError(f"{lack}{listed}", remedy or limit, origin)


def _held(objects: Iterable[Object]) -> list[tuple[Rule, Condition]]:
    """The rules of the roles in pieces, each with all that it takes for the piece to be there."""
    return [
        (piece, role.origin.condition & piece.origin.condition)
        for role in objects
        if isinstance(role, Role)
        for rule in role.rules
        for piece in cases(rule)
    ]


def _inseparable(unwanted: Rule, wider: str, place: Origin) -> RbacgenError:
    return RbacgenError(
        f"{in_words(unwanted)} cannot be taken out of {wider} ({place}): RBAC has no way to say 'all but'",
        "Revoke the wider permission, and extend the role with what should stay.",
        unwanted.origin,
    )


@dataclass(frozen=True, slots=True)
class Unbinding(Change):
    subjects: tuple[Subject, ...]

    def conditions(self) -> Iterator[Condition]:
        return conditions_of(Binding("", "", origin=self.origin, subjects=self.subjects))

    def _has_content(self) -> Condition:
        return any_of(subject.origin.condition for subject in self.subjects)

    def _check(self, found: Sequence[Object], objects: Sequence[Object], space: SettingSpace) -> None:
        for subject in self.subjects:
            present = any_of(
                binding.origin.condition & bound.origin.condition
                for binding in found
                if isinstance(binding, Binding)
                for bound in binding.subjects
                if bound.key(binding.namespace) == subject.key(binding.namespace)
            )
            origin = self.origin.narrowed(subject.origin.condition)
            _require(space, present, origin, f"{self.targets[0]} does not bind {subject.kind} {subject.name}")

    def _changed(self, item: Object) -> Iterable[tuple[Object, Condition]]:
        assert isinstance(item, Binding)
        subjects, narrowed = [], []
        for bound in item.subjects:
            same = (s for s in self.subjects if s.key(item.namespace) == bound.key(item.namespace))
            active = self.origin.condition & any_of(subject.origin.condition for subject in same)
            narrowed.append(active & bound.origin.condition)
            subjects.append(replace(bound, origin=bound.origin.narrowed(~active)))
        kept = tuple(subject for subject in subjects if subject.origin.condition is not NEVER)
        return [(replace(item, subjects=kept), any_of(narrowed))]


class Removal(Change):
    def _touches(self, item: Object) -> bool:
        return item.key in self.targets or (isinstance(item, Binding) and item.role in self.targets)

    def _check(self, found: Sequence[Object], objects: Sequence[Object], space: SettingSpace) -> None:
        """Anything that exists can be removed."""

    def _changed(self, item: Object) -> Iterable[tuple[Object, Condition]]:
        return [(kept, NEVER) for kept in _under(item, ~self.origin.condition)]


def is_restored(item: Object, bootstrap: bool) -> bool:
    """Whether an API server, as it starts, puts back what has been taken from this object."""
    said = dict(item.annotations).get(AUTOUPDATE)
    return isinstance(item, Role | Binding) and (bootstrap if said is None else said != "false")


def pinned(item: Object, condition: Condition) -> list[Object]:
    """The object, marked while the condition holds so that the API server leaves it alone."""
    if condition is NEVER:
        return [item]
    marked = replace(item, annotations=pairs({**dict(item.annotations), AUTOUPDATE: "false"}))
    return [*_under(item, ~condition), *_under(marked, condition)]


def with_replacements_pinned(
    own: Iterable[Object], base: Iterable[Object], space: SettingSpace, bootstrap: bool
) -> list[Object]:
    """A policy's own objects. The API server would merge its own into any that takes the place of one."""
    restored: dict[Key, Condition] = {}
    for item in base:
        if is_restored(item, bootstrap):
            restored[item.key] = restored.get(item.key, NEVER) | item.origin.condition
    result: list[Object] = []
    for item in own:
        replaces = item.key in restored and space.possible(restored[item.key] & item.origin.condition)
        result += pinned(item, restored[item.key]) if replaces else [item]
    return result


def _under(item: Object, condition: Condition) -> list[Object]:
    origin = item.origin.narrowed(condition)
    return [] if origin.condition is NEVER else [replace(item, origin=origin)]
