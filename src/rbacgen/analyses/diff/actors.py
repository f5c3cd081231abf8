"""What workloads and people gain and lose by acting as other subjects than before."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from rbacgen.access.authorizer import Identity
from rbacgen.access.grants import Grants
from rbacgen.access.privileges import BROAD_SUBJECTS
from rbacgen.analyses.diff.changes import Changes, Direction
from rbacgen.analyses.diff.comparison import Collector, Comparison, roles_that_bring
from rbacgen.analyses.diff.facts import FactComparison
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.facts import Fact, Membership, Workload
from rbacgen.model.objects import Key, user_key
from rbacgen.model.permission_set import PermissionSet

_Subjects = dict[Key, Condition]


class Actor(NamedTuple):
    """A workload or a person, and the subjects that it acts as on each side, with when it does."""

    key: Key
    was: _Subjects
    now: _Subjects


def changed_actors(facts: FactComparison) -> list[Actor]:
    """One that is new along with all that it acts as is left out: those subjects' grants say it all."""
    tables, actors = facts.tables, dict[Key, Actor]()
    for side, table in enumerate((tables.old, tables.new)):
        tokens = {each.key: each for each in table.rbac.workloads if each.form == "token"}
        listed = [(key, each) for key, sides in facts.differing.items() for each in sides[side]]
        # A person keeps the groups that other objects list.
        listed += ((e.key, e) for e in table.rbac.memberships if e.key not in facts.differing)
        for key, fact in listed:
            # Without a token it had nothing of its account. That counts only if it now gets one.
            is_idle = (
                not side and _has_no_token(fact) and not all(map(_has_no_token, facts.differing[key][1]))
            )
            for actor, subject, when in _acting(key, fact, tokens, is_idle):
                known = actors.setdefault(actor, Actor(actor, {}, {}))
                subjects = known.now if side else known.was
                subjects[subject] = subjects.get(subject, NEVER) | when

    def was_bound(subjects: _Subjects) -> bool:
        return any(map(tables.old.bindings_of, _with_groups(subjects).keys() - BROAD_SUBJECTS.keys()))

    return [
        e for e in actors.values() if e.was != e.now and (e.was or e.key.kind == "User" or was_bound(e.now))
    ]


def _has_no_token(fact: Fact) -> bool:
    return isinstance(fact, Workload) and fact.automount is False


def _acting(
    key: Key, fact: Fact, tokens: Mapping[Key, Workload], is_idle: bool
) -> Iterator[tuple[Key, Key, Condition]]:
    when = fact.origin.condition
    if isinstance(fact, Workload):
        if not is_idle:
            yield key, fact.account, when
        for name in fact.secrets or ():
            if token := tokens.get(Key("Secret", key.namespace, name)):
                yield key, token.account, when & token.origin.condition
    elif isinstance(fact, Membership):
        person = user_key(fact.login or fact.user)
        if person != user_key(fact.user):
            yield person, user_key(fact.user), when
        yield from ((person, Key("Group", "", name), when) for name in fact.groups)


def of_actors(actors: Iterable[Actor], tables: Comparison) -> Changes:
    found = Collector(tables.space)

    def add(
        change: Direction, key: Key, side: Grants, mine: _Subjects, other: Grants, theirs: _Subjects
    ) -> None:
        moved = {each: when for each, when in mine.items() if theirs.get(each) != when}
        keys = _with_groups(moved)
        for namespace in ("", *side.namespaces(keys)):
            held = PermissionSet.union(side.bound_to(s, namespace).narrowed(when) for s, when in keys.items())
            # A change to what everybody holds is told once, as theirs.
            kept = [side.held([key, *BROAD_SUBJECTS], namespace)]
            kept += (other.held([s], namespace).narrowed(when) for s, when in _with_groups(theirs).items())
            if rules := found.beyond(held, PermissionSet.union(kept)):
                roles = (each.role for each in side.bindings_in(keys, [namespace]))
                found.add(change, rules, (key, namespace), roles_that_bring(rules, side, roles))

    for key, was, now in actors:
        add("granted", key, tables.new, now, tables.old, was)
        # A workload that is gone needs nothing.
        remains = ALWAYS if key.kind == "User" else any_of(now.values())
        add("revoked", key, tables.old, {s: when & remains for s, when in was.items()}, tables.new, now)
    return found.changes


def _with_groups(subjects: _Subjects) -> _Subjects:
    found: dict[Key, Condition] = defaultdict(lambda: NEVER)
    for subject, when in subjects.items():
        for key in Identity.of(subject).keys:
            found[key] |= when
    return found
