import pytest

from rbacgen import (
    OWN,
    READ,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Controller,
    Policy,
    RbacgenError,
    Role,
    RoleBinding,
    RoleRef,
    User,
    allow,
)
from rbacgen.access.aggregation import effective_rules
from rbacgen.access.authorizer import Authorizer, Identity
from rbacgen.bootstrap import policy as bootstrap
from rbacgen.catalogue import bundled
from rbacgen.model.grouping import in_words
from rbacgen.model.matching import Request
from rbacgen.model.objects import Key
from rbacgen.model.validation import problems
from rbacgen.outputs.transform.namespaced import namespaced
from tests.ship.policies import RBAC

BASE = bootstrap.resolve()
ANN, BOB = User("ann"), User("bob")
PODS = allow("get").on("", "pods")
MIXED = ClusterRole("mixed", allow("get").on("", "nodes", "pods"), allow("get").on_urls("/metrics"))


def confined(*members, cluster_scoped=()):
    rbac = Policy(*members).resolve()
    return namespaced(rbac, ["a", "b"], bundled(), effective_rules(rbac.on_top_of(BASE)), cluster_scoped)


def roles(result):
    return {str(role.key): [in_words(rule) for rule in role.rules] for role in result.rbac.roles}


def test_only_what_has_no_namespace_stays_cluster_wide_and_that_is_said():
    result = confined(MIXED.bound_to(ANN))
    assert roles(result) == {
        "ClusterRole/mixed": ["get on nodes", "get on /metrics"],
        "Role/a/mixed": ["get on pods"],
        "Role/b/mixed": ["get on pods"],
    }
    assert result.notes == (
        "ClusterRole/mixed stays cluster-wide for what has no namespace: nodes, /metrics",
    )


def test_nothing_cluster_wide_is_left_when_nothing_needs_it():
    result = confined(Controller("c", PODS))
    assert {item.kind for item in result.rbac} == {"ServiceAccount", "Role", "RoleBinding"}
    assert result.notes == ()


def test_a_controllers_own_role_is_joined():
    result = confined(Controller("c", PODS, allow("get").on("", "secrets").within(OWN), namespace="a"))
    assert roles(result) == {"Role/a/c": ["get on secrets", "get on pods"], "Role/b/c": ["get on pods"]}


def test_unknown_resources_count_as_namespaced_unless_stated():
    controller = Controller("c", allow("get").on("ex.io", "fleets", "fleets/status", "ships"))
    assert "fleets.ex.io, ships.ex.io" in confined(controller).notes[0]
    result = confined(controller, cluster_scoped=["fleets.ex.io"])
    assert roles(result)["ClusterRole/c"] == ["get on fleets.ex.io, fleets.ex.io/status"]
    assert roles(result)["Role/a/c"] == ["get on ships.ex.io"]
    assert not any("Did you mean" in text for text in result.notes)
    assert "Did you mean fleets.ex.io?" in confined(controller, cluster_scoped=["fleet.ex.io"]).notes[0]
    with pytest.raises(RbacgenError, match="not a resource without a namespace"):
        confined(controller, cluster_scoped=["secrets"])


@pytest.mark.parametrize("label", [f"{RBAC}/aggregate-to-view", "rbac.example.com/aggregate-to-manager"])
def test_a_role_that_feeds_another_stays_whole(label):
    result = confined(ClusterRole("feeder", PODS, labels={label: "true"}).bound_to(ANN))
    assert roles(result) == {"ClusterRole/feeder": ["get on pods"]}
    assert [(b.namespace, b.role_kind) for b in result.rbac.bindings] == [(n, "ClusterRole") for n in "ab"]


def test_an_unknown_role_is_bound_in_the_namespaces_with_a_note():
    result = confined(ClusterRoleBinding("b", ClusterRoleRef("theirs"), ANN))
    assert [binding.namespace for binding in result.rbac.bindings] == ["a", "b"]
    assert "ClusterRole/theirs is not known" in result.notes[0]


@pytest.mark.parametrize(
    "namesake",
    [
        Role("mixed", allow("get").on("", "secrets"), namespace="a"),
        Role("mixed", namespace="a").bound_to(BOB, name="other"),
        RoleBinding("mixed", ClusterRoleRef("edit"), ANN, namespace="a"),
        RoleBinding("other", RoleRef("mixed"), BOB, namespace="a"),
    ],
)
def test_a_name_that_would_mix_two_subjects_grants_is_refused(namesake):
    with pytest.raises(RbacgenError, match="in use for something else"):
        confined(MIXED.bound_to(ANN), namesake)


@pytest.mark.parametrize(
    "members",
    [
        [MIXED.bound_to(ANN)],
        [ClusterRole("all", allow(*READ).on("*", "*")).bound_to(ANN)],
        [ClusterRole("status", allow("get").on("", "*/status")).bound_to(ANN)],
        [ClusterRoleBinding("b", ClusterRoleRef("view"), ANN)],
        [ClusterRoleBinding("b", ClusterRoleRef("cluster-admin"), ANN)],
        [MIXED.bound_to(ANN), *(RoleBinding("local", MIXED, BOB, namespace=each) for each in "ac")],
        [
            ClusterRole("whole", aggregates=[{"part": "yes"}]).bound_to(ANN),
            ClusterRole("part", allow("get").on("", "nodes", "secrets"), labels={"part": "yes"}).bound_to(
                BOB
            ),
        ],
        [
            MIXED.bound_to(ANN),
            ClusterRole("b", allow("bind").on(RBAC, "clusterroles").named("mixed")).bound_to(BOB),
        ],
    ],
)
def test_every_answer_is_the_same_inside_and_no_outside(members):
    original, result = Policy(*members).resolve(), confined(*members).rbac
    assert not any(map(problems, result))
    before, after = (Authorizer(rbac.on_top_of(BASE)) for rbac in (original, result))
    for user in ("ann", "bob"):
        identity = Identity(user, ())
        keeps_c = any(grant.namespace == "c" for grant in before.grants(Key("User", "", user)))
        for resource in (each for each in bundled().resources if each.group in ("", RBAC)):
            for namespace in ("a", "c", "") if resource.namespaced else ("",):
                for verb in resource.verbs & {"get", "delete"}:
                    request = Request(
                        verb, resource.group, resource.parent, resource.subresource, "x", namespace
                    )
                    kept = not resource.namespaced or namespace == "a" or (namespace == "c" and keeps_c)
                    expected = kept and before.decide(identity, request).allowed
                    assert after.decide(identity, request).allowed == expected, (user, request)
