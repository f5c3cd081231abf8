"""Linting only what a gate can affect finds just what linting everything finds."""

import random

import pytest

from rbacgen import (
    AccountRef,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Controller,
    Gate,
    Policy,
    RoleBinding,
    ServiceAccount,
    UserGroup,
    allow,
    when,
)
from rbacgen.lint import LintSettings, lint
from rbacgen.lint.islands import Islands
from rbacgen.lint.variants import variants
from rbacgen.sources import Options, Source, View
from tests.lint.builders import RBAC, granted, view_of

SEEDS = range(30, 70)
"""For each kind of link between objects, one of these fails without it."""
GATES = [Gate(name, default=name == "C") for name in "ABC"]
A, B, C = GATES
PODS = allow("get").on("", "pods")
LIST, WATCH = (allow(verb).on("", "pods") for verb in ("list", "watch"))
BIND, RUN = allow("bind").on(RBAC, "clusterroles"), allow("create").on("", "pods")


def seen(policy, *others):
    source = Source("policy", policy.resolve(), policy, policy.setting())
    return View([source, *others], Options(no_builtin=True))


def generated(number):
    chance = random.Random(number)

    def gated(member):
        gate = chance.choice(GATES)
        return chance.choice([member, member, member, when(gate, member), when(~gate, member)])

    def subject():
        account = AccountRef(f"a{chance.randrange(8)}", namespace="ops")
        return UserGroup("system:serviceaccounts") if chance.random() < 0.1 else account

    members = [gated(ServiceAccount(f"a{n}", namespace="ops")) for n in range(3)]
    members.append(ClusterRole("r6", aggregates=[{"feeds": "r6"}]))
    for n in range(6):
        rule = gated(chance.choice([LIST, LIST, WATCH, WATCH, BIND, RUN]))
        labels = {"feeds": "r6"} if chance.random() < 0.2 else {}
        members.append(gated(ClusterRole(f"r{n}", PODS, rule, labels=labels)))
        arguments = f"b{n}", ClusterRoleRef(f"r{chance.randrange(7)}"), subject()
        within = chance.random() < 0.3
        binding = RoleBinding(*arguments, namespace="ops") if within else ClusterRoleBinding(*arguments)
        members.append(gated(binding))
    others = view_of(granted("list core:pods", to="ops/a0")).sources if number % 3 == 0 else ()
    return seen(Policy(*members), *others)


def test_generated_policies_have_the_same_findings_either_way(monkeypatch):
    views = [generated(number) for number in SEEDS]
    by_island = [lint(view, LintSettings()) for view in views]
    monkeypatch.setattr(Islands, "affected", lambda *_: None)
    assert by_island == [lint(view, LintSettings()) for view in views]
    gated = {finding.check for found in by_island for finding in found if "with" in finding.gates}
    assert gated >= {"escalation-path", "list-without-watch", "missing-role", "undeclared-account"}


@pytest.mark.parametrize(("rule", "names"), [(PODS, {"gated"}), (RUN, {"gated", "binder"})])
def test_a_flip_is_linted_with_only_what_it_can_affect(rule, names):
    controllers = Controller("gated", LIST, rule.when(A)), Controller("plain", PODS)
    _, flipped = variants(seen(Policy(*controllers, Controller("binder", BIND))))
    assert {item.name for item in flipped.view.own} == names
