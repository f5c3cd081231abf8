"""The table of grants in all settings at once, against a plain walk of each setting."""

import random

import pytest

from rbacgen.access.authorizer import Authorizer, Identity
from rbacgen.access.grants import Grants
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Key, Role, Rule, Selector
from rbacgen.model.origin import Origin
from rbacgen.model.rbac import Rbac
from rbacgen.model.space import SettingSpace
from tests.support.conditional import (
    DATED_SPACE,
    all_settings,
    plainly_allows,
    random_conditional,
    settled_rules,
)
from tests.support.strategies import REQUESTS, SUBJECTS


def assert_agrees(rng, rbac, resolved):
    grants = Grants(rbac)
    asked = [
        (
            Identity.of(rng.choice(SUBJECTS).key()),
            request._replace(namespace=rng.choice(["", "east", "west"])),
        )
        for request in rng.sample(REQUESTS, 25) + rng.sample(REQUESTS[-15:], 5)
    ]
    for _, setting in all_settings(rbac.space):
        plain = resolved(setting)
        rules, authorizer = settled_rules(plain), Authorizer(plain)
        for identity, request in asked:
            wanted = plainly_allows(plain, rules, identity.keys, request)
            assert setting.holds(grants.when_allowed(identity.keys, request)) == wanted
            assert authorizer.decide(identity, request).allowed == wanted


@pytest.mark.parametrize("seed", range(100))
def test_one_setting_is_the_conditional_form_evaluated(seed):
    rng = random.Random(seed)
    rbac = random_conditional(rng, size=rng.randint(3, 9))
    assert_agrees(rng, rbac, rbac.resolve)


@pytest.mark.parametrize("seed", range(30))
def test_layers_are_those_of_each_setting(seed):
    rng = random.Random(seed)
    top, base = (random_conditional(rng, DATED_SPACE) for _ in range(2))
    assert_agrees(rng, top.on_top_of(base), lambda each: top.resolve(each).on_top_of(base.resolve(each)))
    fixed = base.resolve(rng.choice(list(all_settings(DATED_SPACE)))[1])
    assert_agrees(rng, top.on_top_of(fixed), lambda s: top.resolve(s).on_top_of(fixed))


@pytest.mark.parametrize("seed", range(20))
def test_one_release_alone_renders_as_it_does_among_the_others(seed):
    rbac = random_conditional(random.Random(seed), DATED_SPACE)
    for release in DATED_SPACE.releases:
        alone = rbac.in_release(release)
        for witness, setting in all_settings(alone.space):
            assert alone.resolve(setting) == rbac.resolve(DATED_SPACE.setting(release, witness.gates))


def test_a_role_keeps_its_rules_while_the_rest_of_its_cycle_is_gated_off():
    gate, pods = Gate("Cycle", default=False), Rule(("get",), ("",), ("pods",))
    x, y = (("x", "1"),), (("y", "1"),)
    own = Role("ClusterRole", "own", labels=x, rules=(pods,), selectors=(Selector(y),))
    other = Role("ClusterRole", "other", labels=y, selectors=(Selector(x),), origin=Origin(condition=gate))
    grants = Grants(Rbac((own, other), SettingSpace((gate,))))
    assert not grants.space.possible(~grants.of_role(own.key).when_covers(pods))


def test_roles_with_the_same_selectors_share_their_rules():
    pods = Rule(("get",), ("",), ("pods",))
    roles = [Role("ClusterRole", f"all-{number}", selectors=(Selector(),)) for number in range(400)]
    grants = Grants(Rbac([*roles, Role("ClusterRole", "pods", rules=(pods,))]))
    assert grants.aggregation.rules(roles[0]) is grants.aggregation.rules(roles[399])
    (entry,) = grants.of_role(Key("ClusterRole", "", "all-7"))
    assert (entry.rule, entry.role.name) == (pods, "pods")
