from enum import StrEnum

import pytest

from rbacgen import (
    OWN,
    READ,
    AccountRef,
    ClusterRole,
    Controller,
    Gate,
    Policy,
    Role,
    User,
    Verbatim,
    allow,
    as_owner,
    feeding,
    leader_election,
    record_events,
    select,
    since,
    until,
    when,
)
from rbacgen.groups import APPS, BATCH, CORE
from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import Rule

A = Gate("A", default=False)
B = Gate("B", default=False)
PODS = allow("get").on(CORE, "pods")


def rules(*declared, gates=""):
    (role,) = Policy(ClusterRole("r", *declared), gates=[A, B]).resolve(gates=gates)
    return list(role.rules)


def keys(*members, gates=""):
    return [str(item.key) for item in Policy(*members, gates=[A, B]).resolve(gates=gates)]


def test_rules_of_two_groups_are_not_merged():
    assert rules(allow("get").on("a.io", "foos"), allow("get").on("b.io", "bars")) == [
        Rule(("get",), ("a.io",), ("foos",)),
        Rule(("get",), ("b.io",), ("bars",)),
    ]


def test_urls_survive_and_never_share_a_rule_with_resources():
    assert rules(allow("get").on_urls("/metrics"), allow("get").on_urls("/livez"), PODS) == [
        Rule(("get",), urls=("/metrics",)),
        Rule(("get",), urls=("/livez",)),
        Rule(("get",), ("",), ("pods",)),
    ]


def test_the_lists_in_a_rule_are_sorted_and_hold_no_repeats():
    assert rules(allow("watch", "get", "get").on("x.io" | BATCH | APPS, "b", "a").named("z", "Z", "z")) == [
        Rule(("get", "watch"), ("apps", "batch", "x.io"), ("a", "b"), ("Z", "z"))
    ]


@pytest.mark.parametrize(
    ("rule", "field"),
    [
        (allow(when(A, "a"), when(B, "b")).on(CORE, "pods"), "verbs"),
        (allow("list").on(BATCH, when(A, "a"), when(B, "b")), "resources"),
        (PODS.named(when(A, "a"), when(B, "b")), "names"),
        (allow("get").on_urls(when(A, "a"), when(B, "b")), "urls"),
    ],
)
def test_a_rule_goes_when_gates_empty_one_of_its_lists(rule, field):
    assert rules(rule) == []
    assert [getattr(each, field) for each in rules(rule, gates="B=true")] == [("b",)]
    assert [getattr(each, field) for each in rules(rule, gates="A=true,B=true")] == [("a", "b")]


def test_an_entry_listed_twice_is_there_under_either_condition():
    assert rules(allow(when(A, "get"), "get").on(CORE, "pods")) == [PODS.rule]
    assert rules(allow(when(A, "get"), when(B, "get")).on(CORE, "pods"), gates="A=true") == [PODS.rule]


@pytest.mark.parametrize("rule", [PODS.when(A).when(B), when(A, when(B, PODS)), when(A, PODS.when(B))])
def test_a_second_condition_narrows(rule):
    assert rules(rule, gates="A=true") == rules(rule, gates="B=true") == []
    assert rules(rule, gates="A=true,B=true") == [PODS.rule]


def test_since_includes_its_release_and_until_excludes_it():
    policy = Policy(ClusterRole("r").when(since("1.31") & until("1.33")), releases=("1.30", "1.34"))
    assert [str(release) for release in policy.releases if policy.resolve(release)] == ["1.31", "1.32"]


def test_a_controller_gets_a_role_and_a_binding_for_each_scope():
    controller = Controller(
        "c", allow("get").on(CORE, "nodes"), allow("get").on(CORE, "secrets").within("app"), namespace="ops"
    )
    rbac = Policy(controller).resolve()
    assert keys(controller) == [
        "ServiceAccount/ops/c",
        "ClusterRole/c",
        "Role/app/c",
        "ClusterRoleBinding/c",
        "RoleBinding/app/c",
    ]
    assert [[rule.resources for rule in role.rules] for role in rbac.roles] == [[("nodes",)], [("secrets",)]]
    assert [binding.role for binding in rbac.bindings] == [role.key for role in rbac.roles]
    assert {str(binding.subjects[0].key()) for binding in rbac.bindings} == {"ServiceAccount/ops/c"}


def test_own_and_its_spelling_are_one_namespace():
    (role,) = Policy(Controller("c", PODS.within(OWN, "ops"), namespace="ops")).resolve().roles
    assert (role.namespace, role.rules) == ("ops", (PODS.rule,))


def test_a_controllers_role_exists_only_while_it_has_a_rule():
    controller = Controller("c", PODS.when(A), PODS.named(when(B, "x")).within("app"), role_name="r")
    assert keys(controller) == ["ServiceAccount/default/c"]
    assert keys(controller, gates="B=true") == ["ServiceAccount/default/c", "Role/app/r", "RoleBinding/app/r"]
    assert keys(controller.when(A), gates="B=true") == []


def test_an_account_can_be_left_out_or_carry_its_own_settings():
    assert keys(Controller("c", PODS, create_account=False)) == ["ClusterRole/c", "ClusterRoleBinding/c"]
    controller = Controller("c", PODS, account_annotations={"iam": "x"}, automount_token=False)
    account, role, _ = map(to_manifest, Policy(controller).resolve())
    assert account["automountServiceAccountToken"] is False
    assert account["metadata"]["annotations"] == {"iam": "x"}
    assert "annotations" not in role["metadata"]


def test_an_owner_needs_its_own_finalizers():
    assert rules(as_owner("ex.io", "widgets")) == [Rule(("update",), ("ex.io",), ("widgets/finalizers",))]


def test_events_are_recorded_in_both_groups():
    assert rules(record_events()) == [Rule(("create", "patch", "update"), ("", "events.k8s.io"), ("events",))]


def test_leader_election_limits_all_but_create_to_the_lease():
    (role,) = Policy(Controller("c", leader_election("lock"), namespace="ops")).resolve().roles
    assert str(role.key) == "Role/ops/c"
    assert [(rule.verbs, rule.names) for rule in role.rules] == [
        (("create",), ()),
        (("get", "update"), ("lock",)),
    ]


def test_an_aggregated_role_has_no_rules_key():
    role = ClusterRole("all", aggregates=[feeding("view"), select(None, ("tier", "In", ["a"]))])
    manifest = to_manifest(role.objects[0])
    assert "rules" not in manifest
    assert manifest["aggregationRule"]["clusterRoleSelectors"] == [
        {"matchLabels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}},
        {"matchExpressions": [{"key": "tier", "operator": "In", "values": ["a"]}]},
    ]


def test_a_binding_follows_its_roles_condition_and_its_subjects_have_their_own():
    role = Role("r", PODS, namespace="n").when(A).bound_to(User("u"), when(B, AccountRef("s")))
    assert keys(role) == []
    for gates, names in [("A=true", ["u"]), ("A=true,B=true", ["u", "s"])]:
        (binding,) = Policy(role).resolve(gates=gates).bindings
        assert [subject.name for subject in binding.subjects] == names


def test_objects_may_share_a_name_if_no_valid_setting_has_both():
    needs_a = Gate("NeedsA", default=False, requires=[A])
    policy = Policy(ClusterRole("r", PODS).when(needs_a), ClusterRole("r").when(~A))
    assert policy.resolve().roles[0].rules == ()
    assert policy.resolve(gates="A=true,NeedsA=true").roles[0].rules == (PODS.rule,)


def test_an_objects_own_label_wins_over_the_policys():
    (role,) = Policy(ClusterRole("r", labels={"a": "own"}), labels={"a": "all", "b": "all"}).resolve()
    assert dict(role.labels) == {"a": "own", "b": "all"}


def test_a_resolved_rule_remembers_its_place_condition_and_reason():
    (rule,) = rules(allow(*READ).on(CORE, "pods").when(A & ~B).because("it counts them"), gates="A=true")
    assert (rule.origin.file, str(rule.origin.declared), rule.origin.reason) == (
        __file__,
        "A & ~B",
        "it counts them",
    )


def test_refining_a_declaration_leaves_the_original_alone():
    role = ClusterRole("r", PODS)
    role.when(A), role.bound_to(User("u")), PODS.named("x")
    assert keys(role) == ["ClusterRole/r"]
    assert PODS.rule.names == ()


def test_string_subclasses_are_written_as_plain_text():
    verb = StrEnum("Verb", {"GET": "get"}).GET
    (rule,) = rules(allow(verb).on(CORE, Verbatim("a,b")))
    assert [(type(text), text) for text in (*rule.verbs, *rule.resources)] == [(str, "get"), (str, "a,b")]


def test_equal_gates_of_two_policies_keep_their_own_descriptions():
    for description in ("first", "second"):
        gate = Gate("Same", default=False, description=description)
        policy = Policy(ClusterRole("r", allow(when(gate, "get")).on(CORE, "pods")))
        assert policy.gates[0].description == description
