"""Workloads, namespaces, memberships and Argo CD's projects that come, go or change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from rbacgen.access.grants import Grants
from rbacgen.analyses.diff.comparison import Comparison
from rbacgen.analyses.diff.incidental import Weight, label_weight, lasting_key
from rbacgen.analyses.diff.objects import CLOUD_IDENTITY, ObjectChange, possible_changes
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.facts import Fact, Membership, Namespace, Upstream, Workload
from rbacgen.model.objects import MASTERS_GROUP, Account, Key, user_key
from rbacgen.model.space import SettingSpace
from rbacgen.support.text import listed

HOST_ACCESS = "host-access"
OPERATOR = "operator-limits"
UNKNOWN_RIGHTS = "unknown-rights"
"""Flags a way into an account or a group that the sources neither make nor bind."""


class Trait(NamedTuple):
    """One thing that a fact says of its object."""

    words: str
    kind: Weight = "access"
    grants: bool = False
    flags: tuple[str, ...] = ()
    subject: Key | None = None
    """Whose rights it lends."""
    confines: bool = False
    """Whether its loss is a grant."""


class FactComparison:
    def __init__(self, tables: Comparison, facts: tuple[Iterable[Fact], Iterable[Fact]]) -> None:
        """`facts` are the old and the new ones. The tables tell what their subjects hold."""
        self.tables, self._space = tables, tables.space or SettingSpace()
        was, now = map(_by_key, facts)
        self._formerly = _renamed(was, now)
        was |= {key: was.pop(former) for key, former in self._formerly.items()}
        self.differing = {
            key: (was.get(key, []), now.get(key, []))
            for key in {**was, **now}
            if _with_conditions(was.get(key, ())) != _with_conditions(now.get(key, ()))
        }
        """The old and the new facts of each object, by its new name."""

    def changes(self) -> list[ObjectChange]:
        found = [ObjectChange(key, "changed", f"was {former}") for key, former in self._formerly.items()]
        found += (each for key, sides in self.differing.items() for each in self._of_object(key, *sides))
        return possible_changes(found, self._space)

    @cached_property
    def _deployers(self) -> set[str]:
        """Those that deploy anything on the new side."""
        rbac = self.tables.new.rbac
        return {each.origin.deployer.name for each in (*rbac.objects, *rbac.facts) if each.origin.deployer}

    def _of_object(self, key: Key, old: list[Fact], new: list[Fact]) -> Iterator[ObjectChange]:
        was, now = (any_of(each.origin.condition for each in side) for side in (old, new))
        had, has = _traits(old), _traits(new)
        # A deployer without an account gives no fact, though it is there.
        if not new and isinstance(old[0], Upstream) and str(key) in self._deployers:
            now = was
        gained = [
            self._gained(key, trait, had)._replace(condition=when & ~had.get(trait, NEVER))
            for trait, when in has.items()
        ]
        # An object without members gives no fact, though it is there.
        if not (is_list := isinstance((*old, *new)[0], Membership)):
            plain = (
                []
                if old
                else [e for e in gained if not e.effect and self._space.equivalent(e.condition, now)]
            )
            gained = [each for each in gained if each not in plain]
            detail = "; ".join(each.detail.removeprefix("now ") for each in plain if each.kind != "version")
            yield ObjectChange(key, "added", detail, condition=now & ~was)
            yield ObjectChange(key, "removed", kind="loss", condition=was & ~now)
        yield from gained
        for trait, when in had.items():
            lost = ObjectChange(key, "changed", f"no longer {trait.words}", trait.kind)
            lost = lost._replace(kind="loss", effect="revoked") if trait.grants else lost
            lost = lost._replace(effect="granted", flags=(OPERATOR,)) if trait.confines else lost
            yield lost._replace(condition=when & ~has.get(trait, NEVER) & (when if is_list else now))

    def _gained(self, key: Key, trait: Trait, had: Iterable[Trait]) -> ObjectChange:
        words, flags, new = f"now {trait.words}", trait.flags, self.tables.new
        if subject := trait.subject:
            roles = sorted({each.role for some in new.bindings_of(subject).values() for each in some})
            words += f", which is bound to {listed(roles)}" if roles else ""
            former = (_identities(self.tables.old, each.subject) for each in had if each.subject)
            if identities := _identities(new, subject).difference(*former):
                words += f", with the cloud identity {listed(sorted(identities))}"
                flags += (CLOUD_IDENTITY,)
            is_known = subject in new.rbac or subject == MASTERS_GROUP or subject.name == "default"
            flags += () if roles or is_known or subject.kind == "User" else (UNKNOWN_RIGHTS,)
        return ObjectChange(
            key, "changed", words, trait.kind, "granted" if trait.grants or flags else None, flags
        )


def _by_key(facts: Iterable[Fact]) -> dict[Key, list[Fact]]:
    found: dict[Key, list[Fact]] = defaultdict(list)
    for each in facts:
        found[lasting_key(each)].append(each)
    return dict(found)


def _with_conditions(facts: Iterable[Fact]) -> set[tuple[Fact, Condition]]:
    return {(each, each.origin.condition) for each in facts}


def _renamed(was: Mapping[Key, list[Fact]], now: Mapping[Key, list[Fact]]) -> dict[Key, Key]:
    """The former key of each workload that takes the place of one with the same account."""

    def alone(side: Mapping[Key, list[Fact]], other: Mapping[Key, list[Fact]]) -> dict[object, list[Key]]:
        found: dict[object, list[Key]] = defaultdict(list)
        for key in sorted(side.keys() - other.keys()):
            if accounts := {(e.account, e.form) for e in side[key] if isinstance(e, Workload)}:
                found[frozenset(accounts)].append(key)
        return found

    gone = alone(was, now)
    return {k: f for same, keys in alone(now, was).items() for k, f in zip(keys, gone[same], strict=False)}


def _identities(table: Grants, subject: Key) -> set[str]:
    accounts = (each for each in table.rbac.versions(subject) if isinstance(each, Account))
    return {value for each in accounts for _, value in each.cloud_identities}


def _traits(facts: Sequence[Fact]) -> dict[Trait, Condition]:
    found: dict[Trait, Condition] = {}
    for fact in facts:
        for trait in _traits_of(fact):
            found[trait] = found.get(trait, NEVER) | fact.origin.condition
    # Of an object that is defined twice, either definition may be the one that counts.
    whole = (e for e in facts if isinstance(e, Namespace) or (isinstance(e, Workload) and e.form == "pods"))
    said = [set(_traits_of(each)) for each in whole if each.origin.condition is ALWAYS]
    disputed = (e for e in found if e.kind != "version" and len({e in some for some in said}) > 1)
    return found | {Trait(f"has two definitions, of which one {each.words}"): ALWAYS for each in disputed}


def _traits_of(fact: Fact) -> Iterator[Trait]:
    if isinstance(fact, Workload):
        verb = {"pods": "runs as", "possible": "may run as", "token": "holds a token of"}[fact.form]
        yield Trait(f"{verb} {fact.account}", subject=fact.account)
        if fact.automount is not None:
            yield Trait("mounts its token" if fact.automount else "mounts no token")
        yield from (Trait(f"mounts the secret {name}", grants=True) for name in fact.secrets or ())
        if fact.secrets is None and fact.form == "pods":
            yield Trait("may mount any secret", grants=True)
        yield from (
            Trait(f"has of its node: {each}", grants=True, flags=(HOST_ACCESS,)) for each in fact.host
        )
        yield from [Trait(f"runs {fact.operator}")] if fact.operator else []
        yield from (Trait(f"has the flag --{each}", confines=True) for each in fact.flags)
    elif isinstance(fact, Namespace):
        for key, value in fact.labels:
            # Tenants, admission and network policies all go by a namespace's labels.
            is_version = label_weight("Namespace", key, value) == "version"
            yield Trait(f"has the label {key}={value}", "version" if is_version else "access")
    elif isinstance(fact, Membership):
        who = fact.login or fact.user
        if fact.login:
            yield Trait(f"lets {who} log in as {fact.user}", grants=True, subject=user_key(fact.user))
        for group in (Key("Group", "", name) for name in fact.groups):
            yield Trait(f"puts {who} in {group}", grants=True, subject=group)
    elif isinstance(fact, Upstream):
        follows = f"follows {fact.revision} of {fact.address}"
        yield Trait(f"applies as {fact.applies_as}" if fact.applies_as else follows, confines=True)
    else:
        yield from (Trait(f"takes Applications from {each}", grants=True) for each in fact.source_namespaces)
        yield from (Trait(f"lets Applications deploy to {each}", grants=True) for each in fact.destinations)
        for what, may in (
            ("cluster-scoped objects", fact.cluster_resources),
            ("RoleBindings", fact.role_bindings),
        ):
            yield from (
                [Trait(f"lets Applications make {what}", grants=True, flags=(OPERATOR,))] if may else []
            )
