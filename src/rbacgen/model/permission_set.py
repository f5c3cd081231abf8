"""A set of permissions, kept as the rules that grant them, each under a condition.

As in Kubernetes' `Covers`, only a wildcard covers a wildcard: RBAC cannot say "all but". So `a - b` keeps
a `*` of `a` whole unless `b` has it too, and it is empty exactly when `b` allows all that `a` does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, all_of, any_of
from rbacgen.model.matching import Permission, Request, meet, permissions, size
from rbacgen.model.objects import Role, Rule
from rbacgen.model.parts import cases
from rbacgen.model.rule_index import RuleIndex, positions

_MOST_PARTS = 8
_MANY_PIECES = 100
MOST_PIECES = 20_000


class SourcedRule(NamedTuple):
    """A rule, or a piece of one with the same origin, and when it is in the set."""

    rule: Rule
    condition: Condition = ALWAYS
    """All that counts. The rule's own origin and guards only explain it."""
    role: Role | None = None
    """Where it is written, which may be a role that feeds the one that is bound."""

    def narrowed(self, condition: Condition) -> SourcedRule:
        return self if condition is ALWAYS else self._replace(condition=condition & self.condition)

    def own_part(self) -> Sequence[SourcedRule]:
        """What of it the source added, and the built-in policy does not have in that role."""
        if self.role is None or self.rule.origin.is_builtin:
            return ()
        builtin = self.role.builtin_rules
        return list(PermissionSet([self]) - PermissionSet(builtin)) if builtin else (self,)


def written(role: Role) -> list[SourcedRule]:
    """A role's own rules, each with when the role has it, if the role is there."""
    return [SourcedRule(each, each.origin.condition, role) for rule in role.rules for each in cases(rule)]


def _joined(cut_rules: Iterable[list[SourcedRule]]) -> list[SourcedRule]:
    """The pieces of several rules. Wide rules that overlap in part can cut one another into very many."""
    found: list[SourcedRule] = []
    from_many = 0
    for pieces in cut_rules:
        found += pieces
        from_many += len(pieces) if len(pieces) > _MANY_PIECES else 0
        if from_many > MOST_PIECES:
            raise RbacgenError(
                f"rules that overlap in part cut one another into more than {MOST_PIECES:,} pieces",
                "Write them with shorter lists, as with one API group a rule.",
                pieces[0].rule.origin,
            )
    return found


class _Part:
    """Rules and their index, which all the sets that are made of them share."""

    def __init__(self, entries: Sequence[SourcedRule]) -> None:
        self.entries = entries
        self.index = RuleIndex([entry.rule for entry in entries])

    @cached_property
    def _certain(self) -> int:
        return sum(1 << at for at, entry in enumerate(self.entries) if entry.condition is ALWAYS)

    @cached_property
    def _certain_rules(self) -> frozenset[Rule]:
        return frozenset(entry.rule for entry in self.entries if entry.condition is ALWAYS)

    def taken_from(self, entry: SourcedRule, present: Condition) -> list[SourcedRule]:
        """What stays of the entry, if these rules are there while `present` holds."""
        if present is ALWAYS and entry.rule in self._certain_rules:
            return []

        def lacking(mask: int) -> Condition | None:
            conditions = (self.entries[at].condition for at in positions(mask))
            covered = present & (ALWAYS if mask & self._certain else any_of(conditions))
            return None if covered is ALWAYS else ~covered

        pieces = self.index.split(entry.rule, lacking)
        return [SourcedRule(piece, entry.condition & when, entry.role) for piece, when in pieces]


class PermissionSet:
    """Immutable. Iterating gives its rules; only `permissions` multiplies them out."""

    __slots__ = ("_parts",)

    def __init__(self, rules: Iterable[Rule | SourcedRule] = ()) -> None:
        entries = [SourcedRule(each) if isinstance(each, Rule) else each for each in rules]
        entries = [entry for entry in entries if entry.condition is not NEVER]
        self._parts: tuple[tuple[_Part, Condition], ...] = ((_Part(entries), ALWAYS),) if entries else ()

    @classmethod
    def _of_parts(cls, parts: Iterable[tuple[_Part, Condition]]) -> PermissionSet:
        made = cls.__new__(cls)
        made._parts = tuple(parts)
        return made

    @classmethod
    def union(cls, sets: Iterable[PermissionSet]) -> PermissionSet:
        """Copies no rule. `compacted` makes one of many parts quicker to ask."""
        return cls._of_parts(dict.fromkeys(part for each in sets for part in each._parts))

    def compacted(self) -> PermissionSet:
        return PermissionSet(self) if len(self._parts) > _MOST_PARTS else self

    def __or__(self, other: PermissionSet) -> PermissionSet:
        return self.union((self, other))

    def __sub__(self, other: PermissionSet) -> PermissionSet:
        """The pieces that `other` does not cover, each while it does not."""
        whole = {part for part, present in other._parts if present is ALWAYS}
        rest = list(self._of_parts(each for each in self._parts if each[0] not in whole))
        for part, present in other._parts:
            rest = _joined(part.taken_from(entry, present) for entry in rest)
        return PermissionSet(rest)

    def __and__(self, other: PermissionSet) -> PermissionSet:
        """What both allow, with the origins of the left one. Put the larger set on the left."""
        return PermissionSet(each.narrowed(when) for rule, when, _ in other for each in self.meeting(rule))

    def covers(self, other: PermissionSet | Rule) -> bool:
        """Whether this allows all that the other does, whatever the gates. See `when_covers`."""
        return not (PermissionSet([other]) if isinstance(other, Rule) else other) - self

    def when_covers(self, rule: Rule) -> Condition:
        return all_of(~lacking.condition for lacking in PermissionSet([rule]) - self)

    def when_allows(self, request: Request) -> Condition:
        return any_of(each.condition for each in self.allowing(request))

    def allowing(self, request: Request) -> Iterator[SourcedRule]:
        for part, present in self._parts:
            for at in part.index.allowing(request):
                yield part.entries[at].narrowed(present)

    def meeting(self, rule: Rule) -> Iterator[SourcedRule]:
        """Each of the rules that share a permission with this one, cut down to what they share."""
        for part, present in self._parts:
            for at in part.index.near(rule):
                if shared := meet(part.entries[at].rule, rule):
                    yield part.entries[at]._replace(rule=shared).narrowed(present)

    def narrowed(self, condition: Condition) -> PermissionSet:
        """The same set while the condition holds, and an empty one otherwise."""
        if condition is ALWAYS:
            return self
        return self._of_parts(
            (part, condition & when) for part, when in self._parts if condition is not NEVER
        )

    def where(self, keep: Callable[[SourcedRule], object]) -> PermissionSet:
        kept = list(filter(keep, self))
        return self if len(kept) == len(self) else PermissionSet(kept)

    def under(self, holds: Callable[[Condition], bool]) -> PermissionSet:
        """The set in one setting. Pass `setting.holds` or `witness.holds`."""
        return PermissionSet(each._replace(condition=ALWAYS) for each in self if holds(each.condition))

    def distinct(self) -> PermissionSet:
        """With no permission spelt out twice under one condition. The first rule that has it keeps it."""
        entries = list(self)
        index, earlier = RuleIndex([entry.rule for entry in entries]), dict[Condition, int]()

        def new_in(at: int, entry: SourcedRule) -> list[SourcedRule]:
            among = earlier.get(entry.condition, 0)
            earlier[entry.condition] = among | 1 << at
            pieces = index.split(entry.rule, lambda mask: None if mask else True, among, literal=True)
            return [entry._replace(rule=piece) for piece, _ in pieces]

        return PermissionSet(_joined(new_in(at, entry) for at, entry in enumerate(entries)))

    def count(self) -> int:
        """How many single permissions `permissions` would give."""
        return sum(size(entry.rule) for entry in self.distinct())

    def permissions(self) -> Iterator[tuple[Permission, SourcedRule]]:
        """Each single permission, for a listing. There may be very many: ask `count` first."""
        return ((each, entry) for entry in self.distinct() for each in permissions(entry.rule))

    @property
    def rules(self) -> tuple[Rule, ...]:
        """Each once, whatever its condition."""
        return tuple(dict.fromkeys(entry.rule for entry in self))

    def __iter__(self) -> Iterator[SourcedRule]:
        for part, present in self._parts:
            yield from part.entries if present is ALWAYS else (e.narrowed(present) for e in part.entries)

    def __len__(self) -> int:
        """The number of rules."""
        return sum(len(part.entries) for part, _ in self._parts)

    def __repr__(self) -> str:
        return f"<PermissionSet of {len(self)} rules>"
