import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbacgen import (
    OWN,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Controller,
    Gate,
    Policy,
    RoleBinding,
    User,
    UserGroup,
    allow,
    alpha,
    beta,
    bootstrap,
    only,
    since,
    when,
)
from rbacgen.analyses.diff.difference import by_role
from rbacgen.analyses.diff.gate_effects import gate_effect
from rbacgen.analyses.diff.slices import Slices
from rbacgen.analyses.proofs import Prover
from rbacgen.groups import ANY_GROUP, COORDINATION, CORE
from rbacgen.model.conditions import ALWAYS
from rbacgen.sources.layers import layered_policy
from rbacgen.sources.source import Options, Source
from rbacgen.sources.views import View

A, B = Gate("A", default=False), Gate("B", default=False)
ANN = User("ann")
SECRETS = allow("list").on(CORE, "secrets")


def prover(policy, beneath=None):
    source = Source("policy", layered_policy(policy), policy, policy.setting(), policy.setting().release)
    return Prover.of(View([source], Options(no_builtin=beneath is None)))


def verdict(expectation, *members, beneath=None, **options):
    return prover(Policy(*members, expect=[expectation], **options), beneath).prove(expectation)


def test_a_gap_that_needs_two_gates_is_found():
    controller = Controller("c", SECRETS.when(~A), SECRETS.within(OWN).when(A & ~B))
    failure = verdict(controller.can("list").on(CORE, "secrets").within(OWN), controller).failure
    assert (
        failure == "It fails with --feature-gates A=true,B=true:\n"
        "  ServiceAccount/default/c lacks list on secrets in default"
    )


def test_the_other_gate_that_grants_it_is_named():
    controller = Controller("c", SECRETS.when(A | B))
    assert verdict(controller.cannot("list").on(CORE, "secrets").when(~A), controller).witness.gates == {
        "B": True
    }


def test_one_combination_among_two_hundred_gates_is_found():
    gates = [Gate(f"G{number}", default=False) for number in range(200)]
    needle = gates[0]
    for gate in gates[1:12]:
        needle &= gate
    controller = Controller(
        "c", *(allow("get").on(CORE, f"r{gate}").when(gate) for gate in gates), SECRETS.when(needle)
    )
    witness = verdict(controller.cannot("*").on(CORE, "secrets"), controller).witness
    assert witness.gates == {gate.name: True for gate in gates[:12]}


def test_a_failure_names_the_release():
    controller = Controller("c", SECRETS.when(since("1.31")))
    found = verdict(controller.can("list").on(CORE, "secrets"), controller, releases=("1.30", "1.32"))
    assert "--release 1.30" in found.failure


def test_a_check_that_could_never_fail_does():
    dependent = Gate("C", default=False, requires=[A])
    role = ClusterRole("view", SECRETS)
    assert verdict(ANN.cannot("get").on(CORE, "pods").when(dependent & ~A), role).code == "never-applies"
    assert verdict(ClusterRoleRef("veiw").cannot("get").on(CORE, "secrets"), role).code == "no-such-role"


@pytest.mark.parametrize(
    ("rule", "can", "cannot"),
    [
        (SECRETS, True, False),
        (SECRETS.named("one"), False, False),
        (SECRETS.within("web"), False, False),
        (allow("*").on(ANY_GROUP, "*"), True, False),
        (allow("get").on(CORE, "secrets"), False, True),
    ],
)
def test_can_means_all_of_it_and_cannot_means_no_part(rule, can, cannot):
    controller = Controller("c", rule)
    assert verdict(controller.can("list").on(CORE, "secrets"), controller).holds is can
    assert verdict(controller.cannot("list").on(CORE, "secrets"), controller).holds is cannot


def test_can_asks_as_a_real_client_would():
    controller = Controller(
        "c", allow("create").on(COORDINATION, "leases").named("x"), allow("get").on(CORE, "nodes").within(OWN)
    )
    assert not verdict(controller.can("create").on(COORDINATION, "leases").named("x"), controller).holds
    assert not verdict(controller.can("get").on(CORE, "nodes").within(OWN), controller).holds


def test_the_bootstrap_policy_and_its_gates_lie_beneath():
    viewer = ClusterRoleBinding("b", ClusterRoleRef("view"), ANN)
    feeder = ClusterRole("f", SECRETS, aggregate_to=["view"]).when(A)
    for expectation, gates in (
        (ANN.cannot("list").on(CORE, "secrets"), {"A": True}),
        (ANN.can("list").on("resource.k8s.io", "resourceclaims"), {"DynamicResourceAllocation": False}),
    ):
        assert verdict(expectation, viewer, feeder, beneath=bootstrap.policy).witness.gates == gates
    early = verdict(
        ANN.can("list").on(CORE, "pods"), viewer, beneath=bootstrap.policy, releases=("1.25", "1.36")
    )
    assert early.holds
    assert not verdict(UserGroup("system:masters").cannot("get").on(CORE, "pods"), viewer).holds


def test_only_is_about_what_the_policy_itself_grants():
    keeper, other = Controller("keeper", SECRETS), Controller("other", SECRETS.within(OWN).when(A))
    expectation = only(keeper).may("list").on(CORE, "secrets")
    assert verdict(expectation, keeper, beneath=bootstrap.policy).holds
    assert (
        "ServiceAccount/default/other has list on secrets in default"
        in verdict(expectation, keeper, other).failure
    )
    editor = RoleBinding("b", ClusterRoleRef("edit"), ANN, namespace="web")
    failure = verdict(expectation, keeper, editor, beneath=bootstrap.policy).failure
    assert "User/ann has" in failure
    assert f"through RoleBinding/web/b ({editor.objects[0].origin})" in failure


def test_covering_and_wildcards_are_proved_for_every_gate():
    wide, narrow = (
        ClusterRole("wide", SECRETS),
        ClusterRole("narrow", allow("list", when(A, "*")).on(CORE, "secrets")),
    )
    assert verdict(narrow.covers(wide), wide, narrow).holds
    assert "ClusterRole/wide lacks * on secrets" in verdict(wide.covers(narrow), wide, narrow).failure
    assert verdict(only().may_hold_wildcards(), narrow.bound_to(ANN)).witness.gates == {"A": True}
    assert verdict(only(ANN).may_hold_wildcards(), narrow.bound_to(ANN)).holds


DATED = Gate("Dated", alpha("1.31"), beta("1.32", default=True))
DEPENDENT = Gate("Dependent", default=False, requires=[A])
ATOMS = [A, B, DATED, DEPENDENT, since("1.31")]


def random_condition(rng):
    one, other = (rng.choice([atom, ~atom]) for atom in rng.sample(ATOMS, 2))
    return rng.choice([ALWAYS, ALWAYS, one, one & other, one | other])


def random_members(rng):
    def maybe(value):
        return when(random_condition(rng), value)

    for name in "pqrs":
        labels = {"tier": rng.choice("xy")}
        if rng.random() < 0.4:
            yield maybe(ClusterRole(name, labels=labels, aggregates=[{"tier": rng.choice("xy")}]))
        else:
            verbs = map(maybe, rng.sample(["get", "list", "*"], 2))
            rule = allow(*verbs).on(CORE, maybe(rng.choice(["pods", "*"])))
            yield maybe(
                ClusterRole(
                    name, maybe(rule.named(maybe("a")) if rng.random() < 0.3 else rule), labels=labels
                )
            )
        subject, role = (
            maybe(rng.choice([ANN, UserGroup("system:authenticated")])),
            ClusterRoleRef(rng.choice("pqrs")),
        )
        yield maybe(
            rng.choice(
                [ClusterRoleBinding(name, role, subject), RoleBinding(name, role, subject, namespace="web")]
            )
        )


def test_a_lock_in_the_bootstrap_policy_does_not_bind_a_gate_of_the_same_name():
    namesake = Gate("StatefulSetAutoDeletePVC", default=True)
    controller = Controller("c", SECRETS.when(~namesake))
    found = verdict(controller.cannot("list").on(CORE, "secrets"), controller, beneath=bootstrap.policy)
    assert found.witness.gates == {namesake.name: False}


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_a_gates_effect_is_that_of_comparing_the_whole_policy(rng):
    policy = Policy(*random_members(rng), releases=("1.30", "1.32"))
    for gate in policy.gates:
        effect = gate_effect(policy.conditional.space, policy.setting(), gate, Slices(policy.conditional))
        assert effect.difference == by_role(policy.resolve(), policy.resolve(gates=effect.values))
