"""Diff and drift against asking every question in every setting."""

import random
from contextlib import suppress
from dataclasses import replace
from functools import cache, reduce
from itertools import product
from operator import or_

import pytest

from rbacgen import Gate, RbacgenError
from rbacgen.analyses.diff import sides as diff_sides
from rbacgen.analyses.diff.difference import by_role, by_subject
from rbacgen.api import Identity, Options, Rbac, Source, compare, find_drift
from rbacgen.model.conditions import substitute
from rbacgen.model.matching import allows
from rbacgen.model.objects import Role
from rbacgen.model.space import Witness
from tests.support.conditional import UNDATED_SPACE, A, all_settings, random_conditional, settled_rules
from tests.support.strategies import NAMESPACES, REQUESTS, SUBJECTS, random_rbac

SEEDS = [*range(15), 374]
KEYS = sorted({subject.key() for subject in SUBJECTS})
SCOPES = ("", *NAMESPACES)
OF_RESOURCES = sum(1 << at for at, request in enumerate(REQUESTS) if request.url is None)
OWNER = ("owner", "us")


@cache
def requests_of(rule):
    return sum(1 << at for at, request in enumerate(REQUESTS) if allows(rule, request))


def together(masks):
    return reduce(or_, masks, 0)


def holdings(rbac):
    """The requests that each role allows, and each subject in each scope, as bit masks."""
    roles = {key: together(map(requests_of, rules)) for key, rules in settled_rules(rbac).items()}
    found = {(key, key.namespace): mask for key, mask in roles.items()}
    for key, scope in product(KEYS, SCOPES):
        keys = Identity.of(key).keys
        bound = (b for b in rbac.bindings if b.namespace in ("", scope))
        bound = (b for b in bound if any(each.key(b.namespace) in keys for each in b.subjects))
        held = together(roles.get(b.role, 0) for b in bound)
        found[key, scope] = held & OF_RESOURCES if scope else held
    return found


@pytest.fixture
def compared(monkeypatch):
    def compared(old, new, by, **flags):
        def source(side):
            if isinstance(side, Rbac):
                return Source("side", side)
            setting = side.space.setting(side.space.releases[-1], {})
            return Source("side", side, setting=setting)

        monkeypatch.setattr(diff_sides, "load_all", lambda *_, **__: [source(old), source(new)])
        return compare("old", "new", by, Options(no_builtin=True), **flags)

    return compared


def edited(rng):
    old = random_conditional(rng)
    other = random_conditional(rng, old.space)
    keys = rng.sample(sorted({item.key for item in old.objects}), 2)
    objects = [*(i for i in old.objects if i.key not in keys), *(i for i in other.objects if i.key in keys)]
    new = Rbac(tuple(objects), old.space)
    if old.space is UNDATED_SPACE and rng.random() < 0.5:
        flipped = Gate("A", default=True)
        new = new.rewritten(lambda when: substitute(when, lambda atom: flipped if atom is A else atom))
        new = new.with_space(replace(new.space, gates=(flipped, *new.space.gates[1:])))
    return old, new


def every_command_line(space):
    """Each gate is unset, on or off."""
    for release in space.releases:
        names = [gate.name for gate in space.gates if gate.settable(release)]
        for values in product((None, False, True), repeat=len(names)):
            witness = Witness(release, {n: v for n, v in zip(names, values, strict=True) if v is not None})
            with suppress(RbacgenError):
                space.setting(*witness)
                yield witness


def assert_exact(changes, witness, was, now, of_roles):
    for change, mine, theirs in (("granted", now, was), ("revoked", was, now)):
        told = [
            (holding, requests_of(each.rule))
            for group in changes.only(change).groups
            for each in group.rules
            if witness.holds(each.condition)
            for holding in group.holdings
        ]
        for (key, scope), mask in mine.items():
            keys = [key] if key.is_role else Identity.of(key).keys
            said = together(m for (holder, at), m in told if holder in keys and at in ("", scope))
            assert key.is_role != of_roles or not mask & ~theirs.get((key, scope), 0) & ~said
        for holding, mask in told:
            assert mask & mine[holding] & ~theirs.get(holding, 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_all_settings_is_exact_in_each_setting(compared, seed, monkeypatch):
    # Chains have tests of their own, and would take most of the time here.
    monkeypatch.setattr("rbacgen.analyses.diff.between._chains", lambda *_: [])
    old, new = edited(random.Random(seed))
    roles, subjects = (compared(old, new, by, all_settings=True) for by in ("role", "subject"))
    sides = [(side, cache(lambda setting, side=side: holdings(side.resolve(setting)))) for side in (old, new)]
    for witness in every_command_line(new.space):
        was, now = (held(side.space.setting(*witness)) for side, held in sides)
        assert_exact(roles.permissions, witness, was, now, of_roles=True)
        assert_exact(subjects.permissions, witness, was, now, of_roles=False)
    for kind in ("granted", "revoked", "privileged"):
        assert roles.fails([kind]) or not subjects.fails([kind])


@pytest.mark.parametrize("seed", SEEDS)
def test_one_setting_is_exact_and_by_role_hides_nothing(compared, seed):
    rng = random.Random(seed)
    old = random_rbac(rng)
    new = Rbac([*old, *rng.sample(random_rbac(rng).objects, 3)])
    roles, subjects = compared(old, new, "role"), compared(old, new, "subject")
    was, now = holdings(old), holdings(new)
    assert_exact(roles.permissions, Witness(None, {}), was, now, of_roles=True)
    assert_exact(subjects.permissions, Witness(None, {}), was, now, of_roles=False)
    for kind in ("granted", "revoked", "privileged"):
        assert roles.fails([kind]) or not subjects.fails([kind])


@pytest.mark.parametrize("seed", range(10))
def test_reversing_every_list_changes_nothing(seed):
    old = random_rbac(random.Random(seed))
    roles = [replace(r, rules=r.rules[::-1], selectors=r.selectors and r.selectors[::-1]) for r in old.roles]
    new = Rbac([*roles, *(replace(each, subjects=each.subjects[::-1]) for each in old.bindings)])
    assert not by_role(old, new)
    assert not by_subject(old, new)


def stored(rbac):
    """As a server holds it once aggregation has settled."""
    rules = settled_rules(rbac)
    return Rbac(
        replace(item, rules=tuple(rules[item.key]), from_server=True) if isinstance(item, Role) else item
        for item in rbac
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_drift_misses_no_change_to_what_the_policys_subjects_hold(seed):
    rng = random.Random(seed)
    policy = random_conditional(rng)
    for _, setting in all_settings(policy.space):
        rbac = policy.resolve(setting)
        whole = (item for item in rbac if item not in rbac.bindings or item.role in rbac)
        declared = Rbac(replace(item, labels=tuple(sorted((OWNER, *item.labels)))) for item in whole)
        clean = find_drift(declared, stored(declared), owned_by="owner=us")
        assert not clean
        assert not clean.diagnostics or not len(declared)

        gone, added = rng.sample(declared.objects, min(len(declared), rng.randint(0, 1))), random_rbac(rng, 5)
        live = Rbac([*(item for item in declared if item not in gone), *rng.sample(added.objects, 2)])
        ours = {each.key(b.namespace) for b in declared.bindings for each in b.subjects}
        was, now = holdings(declared), holdings(live)
        if any(was[key, scope] != now[key, scope] for key in ours for scope in SCOPES):
            assert find_drift(declared, stored(live), owned_by="owner=us")
