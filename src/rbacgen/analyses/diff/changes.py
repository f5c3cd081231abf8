"""Changes of permissions, kept as rules. Only a listing multiplies them out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from rbacgen.access.scoped import Scoped
from rbacgen.errors import short_path
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.manifest import rule_manifest
from rbacgen.model.matching import permissions, size
from rbacgen.model.objects import Key, Rule
from rbacgen.model.origin import NOWHERE, Origin
from rbacgen.model.space import SettingSpace

Direction = Literal["granted", "revoked"]
Holding = tuple[Key, str]
"""A role or a subject, and the namespace where it holds something. Empty is for everywhere."""
_MOST_ATOMS_SPELT = 12


class PermissionChange(NamedTuple):
    change: Direction
    holder: Key
    scoped: Scoped
    origin: Origin = NOWHERE
    """Of the rule that grants it, or that did."""
    flags: tuple[str, ...] = ()
    """The privilege checks that a granted permission would trip."""

    def as_json(self) -> dict[str, Any]:
        return {
            **self.scoped.as_json(),
            "change": self.change,
            "holder": str(self.holder),
            "flags": list(self.flags),
            **_file_and_line(self.origin),
        }


class ChangedRule(NamedTuple):
    """A piece of a rule, with that rule's origin."""

    rule: Rule
    condition: Condition = ALWAYS
    """The settings in which it is a change."""
    flags: tuple[str, ...] = ()


class ChangeGroup(NamedTuple):
    """Rules that share no permission, and everybody who gains or loses just those."""

    change: Direction
    rules: Sequence[ChangedRule]
    holdings: Sequence[Holding]
    through: tuple[Key, ...] = ()
    """The bound roles that bring them to a subject."""

    @property
    def size(self) -> int:
        return sum(size(each.rule) for each in self.rules) * len(self.holdings)


class Changes:
    """Iterating gives single permissions, made as they are read. `groups` says the same in little space."""

    def __init__(self, groups: Iterable[ChangeGroup] = (), space: SettingSpace | None = None) -> None:
        self.groups = tuple(group for group in groups if group.rules and group.holdings)
        self.space = space
        """The settings that were compared, unless that was one on each side."""

    @property
    def holders(self) -> set[Key]:
        return {holder for group in self.groups for holder, _ in group.holdings}

    def only(self, change: Direction) -> Changes:
        return Changes((group for group in self.groups if group.change == change), self.space)

    def privileged(self) -> Changes:
        flagged = (g._replace(rules=[each for each in g.rules if each.flags]) for g in self.groups)
        return Changes(flagged, self.space)

    def joined(self, other: Changes) -> Changes:
        return Changes((*self.groups, *other.groups), self.space or other.space)

    def as_json(self) -> list[dict[str, Any]]:
        return [
            each.as_json() | when_as_json(changed.condition, self.space) | _through(group)
            for each, changed, group in self._each()
        ]

    def groups_as_json(self) -> list[dict[str, Any]]:
        def rule_json(changed: ChangedRule) -> dict[str, Any]:
            facts = {"flags": list(changed.flags), **_file_and_line(changed.rule.origin)}
            return rule_manifest(changed.rule) | facts | when_as_json(changed.condition, self.space)

        return [
            {
                "change": group.change,
                "holders": [{"holder": str(key), "namespace": at or None} for key, at in group.holdings],
                "rules": list(map(rule_json, group.rules)),
                **_through(group),
            }
            for group in self.groups
        ]

    def _each(self) -> Iterator[tuple[PermissionChange, ChangedRule, ChangeGroup]]:
        filed: dict[tuple[Key, Direction, str], list[ChangeGroup]] = defaultdict(list)
        for group in self.groups:
            for holder, namespace in group.holdings:
                filed[holder, group.change, namespace].append(group)
        for (holder, change, namespace), groups in sorted(filed.items()):
            found = []
            for group in groups:
                for changed in group.rules:
                    for each in permissions(changed.rule):
                        held = (
                            Scoped.in_role(each, holder) if holder.is_role else Scoped.within(each, namespace)
                        )
                        single = PermissionChange(change, holder, held, changed.rule.origin, changed.flags)
                        found.append((single, changed, group))
            yield from sorted(found, key=lambda entry: entry[0].scoped.order)

    def __iter__(self) -> Iterator[PermissionChange]:
        return (each for each, _, _ in self._each())

    def __len__(self) -> int:
        return sum(group.size for group in self.groups)

    def __bool__(self) -> bool:
        return any(group.size for group in self.groups)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Changes) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<Changes of {len(self):,} permissions>"


def when_as_json(condition: Condition, space: SettingSpace | None) -> dict[str, Any]:
    """The condition and a smallest setting that meets it. Nothing if one setting was compared."""
    witness = space.smallest(condition) if space else None
    if witness is None:
        return {}
    release = witness.release and str(witness.release)
    return {"when": str(condition), "featureGates": dict(witness.gates), "release": release}


def when_in_words(condition: Condition, space: SettingSpace | None) -> tuple[str, str] | None:
    """Such as `when A & ~B` and `as with --feature-gates A=true`. None if it holds in every setting."""

    @cache
    def length(part: Condition) -> int:
        return sum(map(length, part.operands)) or 1

    if not space or condition is ALWAYS or not (witness := space.smallest(condition)):
        return None
    when = f"when {condition}" if length(condition) <= _MOST_ATOMS_SPELT else "in some settings"
    return when, f"as with {space.in_words(witness)}"


def when_aside(condition: Condition, space: SettingSpace | None) -> str:
    return ", {} ({})".format(*words) if (words := when_in_words(condition, space)) else ""


def _file_and_line(origin: Origin) -> dict[str, Any]:
    return {"file": short_path(origin.file) or None, "line": origin.line or None}


def _through(group: ChangeGroup) -> dict[str, Any]:
    return {"through": list(map(str, group.through))} if group.through else {}
