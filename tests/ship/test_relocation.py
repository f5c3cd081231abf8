import pytest

from rbacgen import (
    OWN,
    AccountRef,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Controller,
    Gate,
    Policy,
    RbacgenError,
    RoleBinding,
    RoleRef,
    ServiceAccount,
    UserGroup,
    allow,
    select,
    when,
)
from rbacgen.access.aggregation import effective_rules
from rbacgen.model.objects import Key
from rbacgen.model.rbac import Rbac
from rbacgen.model.validation import problems
from rbacgen.outputs.transform.relocate import Placement, Relocation, relocate
from tests.ship.policies import ENTANGLED, RBAC

PODS = allow("get").on("", "pods")
VIEW = ClusterRoleRef("view")


def placed(policy, namespace="", prefix="", gates=None, **more):
    return relocate(policy, namespace=namespace, prefix=prefix, setting=policy.setting(gates=gates), **more)


def subjects(rbac, *key):
    return [(each.kind, each.namespace, each.name) for each in rbac.get(Key(*key)).subjects]


def named(rbac, name):
    return [(rule.resources, rule.names) for rule in rbac.role(Key("ClusterRole", "", name)).rules]


@pytest.fixture(scope="module")
def moved():
    return placed(ENTANGLED, "team", "blue-", "Extra=true")


def test_no_namespace_and_no_prefix_change_nothing():
    assert placed(ENTANGLED) == ENTANGLED.resolve()


def test_only_the_controllers_namespace_moves(moved):
    assert [str(item.key) for item in moved if item.namespace] == [
        "ServiceAccount/team/blue-backup",
        "Role/apps/blue-backup",
        "Role/team/blue-backup",
        "RoleBinding/apps/blue-backup",
        "RoleBinding/kube-system/blue-auth-reader",
        "RoleBinding/team/blue-backup",
        "RoleBinding/team/blue-viewers",
    ]


def test_subjects_follow_however_they_are_spelt_and_outside_accounts_stay(moved):
    assert subjects(moved, "ClusterRoleBinding", "", "blue-managers") == [
        ("User", "", "system:serviceaccount:team:blue-backup"),
        ("Group", "", "system:serviceaccounts:team"),
        ("ServiceAccount", "ops", "other-backup"),
    ]
    assert subjects(moved, "RoleBinding", "team", "blue-viewers") == [
        ("ServiceAccount", "", "blue-backup"),
        ("ServiceAccount", "ops", "guest"),
    ]


def test_only_references_to_the_sources_roles_are_renamed(moved):
    assert {binding.role_name for binding in moved.bindings} == {
        "blue-backup",
        "blue-manager",
        "view",
        "extension-apiserver-authentication-reader",
    }


def test_resource_names_follow_and_a_mixed_rule_is_split(moved):
    assert named(moved, "blue-backup") == [
        (("clusterroles",), ("blue-extra", "blue-manager", "view")),
        (("configmaps",), ("backup",)),
        (("serviceaccounts",), ("blue-backup",)),
        (("users",), ("ann", "system:serviceaccount:team:blue-backup")),
        (("namespaces",), ("apps", "team")),
    ]


def test_a_namesake_in_a_namespace_without_our_account_keeps_its_name():
    token = allow("create").on("", "serviceaccounts/token").named("a")
    rbac = placed(Policy(Controller("a", token.within(OWN, "apps"), namespace="ops")), prefix="p-")
    assert {role.namespace: role.rules[0].names for role in rbac.roles} == {"apps": ("a",), "ops": ("p-a",)}


def test_a_binding_stays_beside_a_role_made_elsewhere():
    reader = RoleBinding("reader", RoleRef("reader"), AccountRef("a"), namespace="kube-system")
    rbac = relocate(Policy(ServiceAccount("a", namespace="kube-system"), reader).resolve(), namespace="team")
    assert subjects(rbac, "RoleBinding", "kube-system", "reader") == [("ServiceAccount", "team", "a")]


def test_an_account_made_elsewhere_moves_with_its_controller_but_keeps_its_name():
    rbac = placed(Policy(Controller("a", PODS, namespace="ops", create_account=False)), "team", "p-")
    assert subjects(rbac, "ClusterRoleBinding", "", "p-a") == [("ServiceAccount", "team", "a")]


def test_a_binding_to_a_switched_off_role_does_not_reach_another_install():
    role = ClusterRole("extra", PODS).when(Gate("Extra", default=False))
    rbac = placed(Policy(role, ClusterRoleBinding("b", role, UserGroup("g"))), prefix="p-")
    assert [binding.role_name for binding in rbac.bindings] == ["p-extra"]


def test_installs_do_not_aggregate_each_others_rules(moved):
    installs = [*moved, *placed(ENTANGLED, prefix="green-"), *ENTANGLED.resolve()]
    rules = effective_rules(Rbac(installs))
    verbs = {
        prefix: {verb for rule in rules[Key("ClusterRole", "", f"{prefix}manager")] for verb in rule.verbs}
        for prefix in ("blue-", "green-", "")
    }
    assert verbs == {"blue-": {"get", "delete"}, "green-": {"get"}, "": {"get"}}


def test_labels_that_join_outside_roles_are_kept(moved):
    assert (f"{RBAC}/aggregate-to-edit", "true") in moved.role(Key("ClusterRole", "", "blue-extra")).labels
    assert moved.role(Key("ClusterRole", "", "blue-manager")).selectors[1] == select(
        None, ("plugin", "Exists")
    )


def own(name="a", *rules, namespace="ops"):
    return Controller(name, *rules, namespace=namespace)


@pytest.mark.parametrize(
    ("members", "namespace", "prefix", "message"),
    [
        ([own("a", PODS.within(OWN, "apps"))], "apps", "", "same name and namespace as Role/apps/a"),
        ([own(), own(namespace="other")], "team", "", "same name and namespace as ServiceAccount/other/a"),
        (
            [own(), ClusterRoleBinding("b", VIEW, AccountRef("a", namespace="team"))],
            "team",
            "",
            "as ServiceAccount/team/a",
        ),
        ([ClusterRole("iew"), ClusterRoleBinding("b", VIEW)], "", "v", "as ClusterRole/view"),
        ([ClusterRole("admin")], "", "cluster-", "as ClusterRole/cluster-admin"),
        ([own("a", allow("bind").on(RBAC, "clusterroles").named("p-a"))], "", "p-", "as ClusterRole/p-a"),
        (
            [own(), ClusterRoleBinding("b", VIEW, UserGroup("system:serviceaccounts:ci"))],
            "ci",
            "",
            "grant them",
        ),
        ([own("a", allow("get").on("", "*").named("a"))], "", "p-", "under a wildcard"),
        (
            [
                ClusterRole("part", labels={"part": "yes"}),
                ClusterRole("whole", aggregates=[{"part": "yes"}]),
                ClusterRole("rest", aggregates=[select(None, ("part", "DoesNotExist"))]),
            ],
            "",
            "p-",
            "whether it aggregates ClusterRole/part",
        ),
        ([ClusterRole("a")], "team", "", "no controller or ServiceAccount"),
        ([own()], "Team", "", "not a valid namespace"),
        ([own()], "", "Blue-", "cannot begin a ServiceAccount's name"),
        ([own()], "", "blue\n", "cannot begin"),
        ([ClusterRole("a")], "", "a/", "cannot begin a name"),
    ],
)
def test_refusals(members, namespace, prefix, message):
    with pytest.raises(RbacgenError, match=message):
        placed(Policy(*members), namespace, prefix, existing=[Key("ClusterRole", "", "cluster-admin")])


@pytest.mark.parametrize("gates", ["", "A=true", "B=true"])
def test_a_name_that_two_become_is_there_when_either_was(gates):
    a, b = Gate("A", default=False), Gate("B", default=False)
    get = allow("get").on("", "namespaces")
    rules = get.named("ops", when(a, "team")), get.named(when(a, "ops"), when(b, "team"))
    names = [set(names) for _, names in named(placed(Policy(own("a", *rules)), "team", gates=gates), "a")]
    assert names == [{"team"}] * (2 if gates else 1)


@pytest.mark.parametrize(
    ("members", "notes"),
    [
        ([own("a", PODS.within(OWN))], []),
        (
            [own(), own("b", namespace="dev")],
            ["note: dev, ops become one namespace, and so share what it holds"],
        ),
        (
            [own("a", PODS.within(OWN, "apps")), own("b", namespace="dev")],
            [
                "warning: dev, ops become one namespace, so these grant on what the others held too: "
                "RoleBinding/ops/a"
            ],
        ),
        (
            [own(), RoleBinding("devs", ClusterRoleRef("edit"), UserGroup("devs"), namespace="team")],
            ["warning: these grant in team, and so now on what moves there: RoleBinding/team/devs"],
        ),
    ],
)
def test_each_binding_that_a_move_lets_reach_further_is_named(members, notes):
    heard = []
    placed(Policy(*members), "team", note=heard.append)
    assert heard == notes


def test_objects_that_never_exist_together_do_not_collide():
    gate = Gate("Apps", default=False)
    policy = Policy(own("a", PODS.within(OWN), PODS.within("apps").when(gate)))
    assert [role.namespace for role in placed(policy, "apps").roles] == ["apps"]
    with pytest.raises(RbacgenError, match="same name"):
        placed(policy, "apps", gates="Apps=true")


@pytest.mark.parametrize("prefix", ["a.", "a-", "a..", "a-.", ".a", "-", "_", "a:", "9", "x" * 58, "x" * 59])
def test_a_prefix_is_refused_exactly_when_the_server_would_refuse_the_result(prefix):
    objects = Relocation(ENTANGLED, Placement("", prefix)).objects()
    if any(map(problems, objects)):
        with pytest.raises(RbacgenError, match="cannot begin"):
            placed(ENTANGLED, prefix=prefix)
    else:
        assert all(item.name.startswith(prefix) for item in placed(ENTANGLED, prefix=prefix))


def test_the_default_account_moves_and_another_undeclared_one_is_warned_of():
    subjects = [AccountRef(name, namespace="ops") for name in ("default", "theirs")]
    policy = Policy(
        Controller("a", namespace="ops"), ClusterRoleBinding("b", ClusterRoleRef("view"), *subjects)
    )
    notes = []
    (binding,) = relocate(policy, namespace="team", prefix="p-", note=notes.append).bindings
    assert [(each.namespace, each.name) for each in binding.subjects] == [
        ("team", "default"),
        ("ops", "theirs"),
    ]
    assert notes[-1] == "warning: these are made elsewhere, and so do not move: ServiceAccount/ops/theirs"
