"""What roles and subjects hold on one side and not on the other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from rbacgen.access.authorizer import Identity
from rbacgen.access.grants import BoundSubject, Grants
from rbacgen.analyses.diff.changes import ChangedRule, ChangeGroup, Changes, Direction, Holding
from rbacgen.model.conditions import Condition, any_of
from rbacgen.model.objects import Key
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.model.rule_index import RuleIndex, positions
from rbacgen.model.space import SettingSpace

Rules = tuple[ChangedRule, ...]


class Collector:
    """Gathers changes into groups. Each subtraction is made once, however many holders share it."""

    def __init__(self, space: SettingSpace | None = None) -> None:
        self._space = space
        self._beyond: dict[tuple[PermissionSet, PermissionSet], Rules] = {}
        self._alike: dict[object, Rules] = {}
        self._groups: dict[tuple[Direction, int, tuple[Key, ...]], tuple[Rules, list[Holding]]] = {}

    def beyond(self, mine: PermissionSet, theirs: PermissionSet) -> Rules:
        """What `mine` has and `theirs` lacks. Equal answers are the very same tuple."""
        if (mine, theirs) not in self._beyond:
            rules = tuple(_disjoint(mine - theirs, self._space))
            origins = tuple(each.rule.origin for each in rules)
            self._beyond[mine, theirs] = self._alike.setdefault((rules, origins), rules)
        return self._beyond[mine, theirs]

    def add(self, change: Direction, rules: Rules, holding: Holding, through: tuple[Key, ...] = ()) -> None:
        if rules:
            self._groups.setdefault((change, id(rules), through), (rules, []))[1].append(holding)

    @property
    def changes(self) -> Changes:
        groups = (
            ChangeGroup(change, rules, sorted(holdings), through)
            for (change, _, through), (rules, holdings) in self._groups.items()
        )
        return Changes(sorted(groups, key=lambda group: (group.holdings[0], group.change)), self._space)


def _disjoint(lacking: PermissionSet, space: SettingSpace | None) -> Iterator[ChangedRule]:
    """Each permission once, under all the settings in which any rule brings it."""
    if space is None:
        yield from (ChangedRule(each.rule) for each in lacking.distinct())
        return
    entries = [each for each in lacking if space.possible(each.condition)]
    index = RuleIndex([each.rule for each in entries])

    def when(mask: int) -> Condition:
        return space.simplified(any_of(entries[at].condition for at in positions(mask)))

    for each in PermissionSet(each.rule for each in entries).distinct():
        yield from (ChangedRule(*piece) for piece in index.split(each.rule, when, literal=True))


class Comparison:
    """Two tables of grants. With a `space`, they are compared in each of its settings."""

    def __init__(self, old: Grants, new: Grants, space: SettingSpace | None = None) -> None:
        self.old, self.new, self.space = old, new, space
        self._same_role: dict[Key, bool] = {}

    @property
    def subjects(self) -> set[Key]:
        return {*self.old.subjects, *self.new.subjects}

    def of_roles(self, roles: Iterable[Key] | None = None) -> Changes:
        """With aggregation resolved. By default, of every role."""
        if roles is None:
            roles = {role.key for side in (self.old, self.new) for role in side.rbac.roles}
        found, sets = Collector(self.space), dict[Hashable, PermissionSet]()

        def rules(side: Grants, role: Key) -> PermissionSet:
            # Aggregated roles that select alike share their rules, and so can share the subtraction.
            held = side.of_role(role)
            return sets.setdefault(tuple((id(each.rule), each.condition) for each in held), held)

        for role in roles:
            if not self.is_same_role(role):
                was, now = rules(self.old, role), rules(self.new, role)
                found.add("granted", found.beyond(now, was), (role, role.namespace))
                found.add("revoked", found.beyond(was, now), (role, role.namespace))
        return found.changes

    def of_subjects(self, subjects: Iterable[Key] | None = None) -> Changes:
        """What a subject holds through a group that it is always in counts as held.

        A change to that group is reported once, for the group.
        """
        found = Collector(self.space)
        through: dict[tuple[int, tuple[Key, ...]], tuple[Key, ...]] = {}

        def add(change: Direction, side: Grants, other: Grants, subject: Key, namespace: str) -> None:
            bound = side.bindings_of(subject).get(namespace)
            if not bound:
                return
            mine, keys = side.bound_to(subject, namespace), Identity.of(subject).keys
            # Most of what a subject holds comes from its own bindings there, which many have alike.
            rules = found.beyond(mine, other.bound_to(subject, namespace))
            if rules := rules and found.beyond(mine, other.held(keys, namespace)):
                key = (id(rules), tuple(each.role for each in bound))
                if key not in through:
                    through[key] = roles_that_bring(rules, side, key[1])
                found.add(change, rules, (subject, namespace), through[key])

        for subject in self.subjects if subjects is None else subjects:
            was, now = self.old.bindings_of(subject), self.new.bindings_of(subject)
            for namespace in was.keys() | now.keys():
                if not self._bind_alike(was.get(namespace, ()), now.get(namespace, ())):
                    add("granted", self.new, self.old, subject, namespace)
                    add("revoked", self.old, self.new, subject, namespace)
        return found.changes

    def is_same_role(self, role: Key) -> bool:
        """Whether it has the same rules, word for word."""
        if role not in self._same_role:
            was, now = ([each[:2] for each in side.of_role(role)] for side in (self.old, self.new))
            self._same_role[role] = was == now
        return self._same_role[role]

    def _bind_alike(self, was: Sequence[BoundSubject], now: Sequence[BoundSubject]) -> bool:
        return len(was) == len(now) and all(
            one.role == other.role and one.condition == other.condition and self.is_same_role(one.role)
            for one, other in zip(was, now, strict=True)
        )


def roles_that_bring(rules: Rules, table: Grants, roles: Iterable[Key]) -> tuple[Key, ...]:
    """Those of the roles from which any of the pieces may be cut."""
    distinct = sorted(set(roles))
    if len(distinct) == 1:
        return tuple(distinct)
    pieces = PermissionSet(each.rule for each in rules)
    count = pieces.count()
    plain = {role: PermissionSet(table.of_role(role).rules) for role in distinct}
    return tuple(role for role in distinct if (pieces - plain[role]).count() < count)


def without_reported(changes: Changes, told: Changes) -> Changes:
    """Without what `told` says of the same role or, for a subject, of the roles that bring it."""
    of_role: dict[Hashable, list[Sequence[ChangedRule]]] = defaultdict(list)
    for group in told.groups:
        for role, _ in group.holdings:
            of_role[group.change, role].append(group.rules)
    found, sets = Collector(changes.space), dict[tuple[int, ...], PermissionSet]()

    def as_set(*lists: Sequence[ChangedRule]) -> PermissionSet:
        key = tuple(map(id, lists))
        if key not in sets:
            sets[key] = PermissionSet(SourcedRule(*each[:2]) for rules in lists for each in rules)
        return sets[key]

    for change, rules, holdings, through in changes.groups:
        for holding in holdings:
            said = (each for role in through or holding[:1] for each in of_role.get((change, role), ()))
            found.add(change, found.beyond(as_set(rules), as_set(*said)), holding, through)
    return found.changes


def holder_counts(table: Grants, roles: Iterable[Key]) -> Iterator[tuple[Key, int]]:
    return ((role, len(subjects)) for role, subjects in holders(table, roles))


def holders(table: Grants, roles: Iterable[Key]) -> Iterator[tuple[Key, set[Key]]]:
    """The subjects that hold each role, or one that it feeds."""
    above: dict[Key, list[Key]] = {role: [role] for role in roles}
    for role in table.rbac.roles if above else ():
        if role.selectors and role.key in table.by_role:
            for feeder, _ in table.aggregation.feeders(role):
                above.get(feeder.key, []).append(role.key)
    for role_key, bound in above.items():
        yield role_key, {each.subject for key in bound for each in table.by_role.get(key, ())}
