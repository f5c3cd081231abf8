"""Expectations that would hold for the wrong reason."""

import pytest

from rbacgen import (
    AccountRef,
    ClusterRoleRef,
    Controller,
    Policy,
    RoleBinding,
    Step,
    User,
    UserGroup,
    allow,
    isolated,
    only,
)
from rbacgen.analyses.proofs import Prover
from rbacgen.sources.layers import layered_policy
from rbacgen.sources.source import Source
from rbacgen.sources.views import View
from tests.support.manifests import as_file, binding, granted

BACKUP = Controller("backup", allow("list").on("velero.example.com", "restores"), namespace="storage")
PODS = ("", "pods")


def verdict(expectation, *members, **options):
    policy = Policy(*members, expect=[expectation], assume={"privileged-pods": False}, **options)
    return Prover.of(View([Source("policy", layered_policy(policy), policy, policy.setting())])).prove(
        expectation
    )


@pytest.mark.parametrize(
    ("expectation", "hint"),
    [
        (BACKUP.cannot("gte").on(*PODS), "get"),
        (BACKUP.cannot("Get").on(*PODS), "get"),
        (BACKUP.cannot("get", "lsit").on(*PODS), "list"),
        (BACKUP.cannot("lsit").on("velero.example.com", "restores"), "list"),
        (BACKUP.cannot("get").on("", "secret"), "secrets"),
        (BACKUP.cannot("get").on("", "pods/*"), "pods/*"),
        (BACKUP.cannot("create").on("", "pods/exce"), "pods/exec"),
        (BACKUP.cannot("get").on("app", "deployments"), "apps"),
        (BACKUP.cannot("get").on("core", "secrets").indirectly(), "core group"),
        (BACKUP.cannot("list").on("velero.example.com", "restore"), "restores"),
        (BACKUP.cannot("list").on("valero.example.com", "restores"), "velero.example.com"),
        (only().may("get").on("", "deployments"), "apps"),
        (AccountRef("bakcup", namespace="storage").cannot("get").on(*PODS), "storage/backup"),
        (AccountRef("backup", namespace="default").cannot("get").on(*PODS), "storage/backup"),
        (AccountRef("default", namespace="stroage").cannot("get").on(*PODS), "storage"),
        (AccountRef("gone", namespace="storage").cannot("get").on(*PODS), "storage/gone"),
        (User("backup").cannot("get").on(*PODS), "ServiceAccount/storage/backup"),
        (UserGroup("system:authenticted").cannot("get").on(*PODS), "system:authenticated"),
        (BACKUP.cannot("get").on("", "secrets").named("db-*"), "no wildcards"),
        (BACKUP.cannot("get").on(*PODS).named("log"), "pods/log"),
        (BACKUP.cannot("list").on("velero", "restores"), "velero.example.com"),
        (User("system:serviceaccounts:web:app").cannot("get").on(*PODS), "kind: ServiceAccount"),
        (isolated({"a": [User("backpu")], "b": []}), "storage/backup"),
    ],
    ids=str,
)
def test_a_slip_fails_unless_it_is_meant(expectation, hint):
    found = verdict(expectation, BACKUP)
    assert found.code == "misspelt"
    assert hint in found.failure
    assert verdict(expectation.as_written(), BACKUP).holds


@pytest.mark.parametrize(
    "expectation",
    [
        User("mallory").cannot("get").on(*PODS),
        UserGroup("system:serviceaccounts:web").cannot("get").on(*PODS),
        AccountRef("default", namespace="web").cannot("get").on(*PODS),
        only(UserGroup("unbound-admins")).may("get").on("", "secrets"),
        BACKUP.cannot("get", "list", "watch").on("", "pods/exec"),
        BACKUP.cannot("list").on("velero.example.com", "schedules"),
        BACKUP.cannot("list").on("unheard.example.org", "things"),
        BACKUP.cannot("get").on("scheduling.k8s.io", "podgroups"),
        BACKUP.cannot("get").on(*PODS).within("storagf"),
    ],
    ids=str,
)
def test_what_is_no_slip(expectation):
    found = verdict(expectation, BACKUP)
    assert (found.failure, found.diagnostics) == ("", ())


def test_a_tenants_namespace_is_checked():
    app = Controller("app", allow("get").on(*PODS).within("billing"), namespace="web")
    assert verdict(isolated({"web": [app], "biling": []}), app).code == "misspelt"
    assert verdict(isolated({"web": [app]}), app).code == "one-tenant"


def test_a_slip_in_a_step_fails_what_rests_on_it():
    step = Step("restore", allow("create").on("velero.example.com", "restore"), acts_as=BACKUP)
    assert verdict(only().may_become_admin(), BACKUP, steps=[step]).code == "misspelt"


def test_a_policy_with_no_objects_proves_nothing():
    assert verdict(only().may("get").on("", "secrets").as_written()).code == "no-objects"


def test_a_role_of_unknown_rules_is_a_doubt(proved):
    tables = '[[expect]]\nsubject = "User/ann"\ncannot = "get pods"\n'
    tables += "[[expect]]\nonly = []\nmay_become_admin = true"
    for found in proved(tables, binding("b", "theirs", "ann")):
        assert (found.holds, found.verdict) == (False, "undecided")
        assert [(each.code, each.object) for each in found.doubts] == [("unknown-role", "ClusterRole/theirs")]


def test_a_forgotten_prefix_is_a_slip(proved):
    tables = '[[expect]]\nsubject = "Group/ops"\ncannot = "get pods"'
    (found,) = proved(tables, binding("b", "view", "Group/oidc:ops"))
    assert "Did you mean Group/oidc:ops?" in found.failure


def test_a_tenant_may_hold_nothing_yet(proved):
    tables = (
        '[[expect]]\nisolated = { red = ["Group/a-devs", "ServiceAccount/red/*"], blue = "Group/b-devs" }'
    )
    (found,) = proved(tables, binding("b", "view", "Group/a-devs", namespace="red"))
    assert (found.failure, [each.severity for each in found.diagnostics]) == ("", ["note"])


@pytest.mark.parametrize(
    ("within", "acts_in"), [("storage", "storage"), ("storge", "storage"), ("storage", "storge")]
)
def test_a_slip_in_a_steps_namespace_fails(project, run, within, acts_in):
    project.write({"rbac.yaml": as_file(granted("get core:pods", namespace="storage"))})
    step = f'name = "s"\ncan = "get services"\nwithin = "{within}"\nacts_as = "ServiceAccount/{acts_in}/*"'
    project.write({"rbacgen.toml": f"[[step]]\n{step}\n[[expect]]\nonly = []\nmay_become_admin = true\n"})
    result = run("check", "-f", "rbac.yaml")
    is_slip = within != acts_in
    assert (result.exit_code, "Did you mean storage?" in result.stdout) == (int(is_slip), is_slip)


def test_tenants_that_are_about_nothing():
    assert verdict(isolated({"a": [], "b": []}), BACKUP).code == "empty-tenant"
    guarded = verdict(isolated({"storage": [User("ann")], "b": []}), BACKUP)
    assert (guarded.holds, [each.code for each in guarded.diagnostics]) == (True, ["empty-tenant"])
    assert verdict(isolated({"storuge": [User("ann")], "b": [User("bob")]}), BACKUP).code == "misspelt"


def test_a_role_of_unknown_rules_that_can_be_bound_is_a_doubt():
    rbac = "rbac.authorization.k8s.io"
    rules = allow("create").on(rbac, "rolebindings"), allow("bind").on(rbac, "clusterroles").named("vendor")
    binder = Controller("binder", *(each.within("b") for each in rules), namespace="a")
    found = verdict(binder.cannot("get").on("", "secrets").indirectly(), binder)
    assert [(each.object, "can bind" in each.message) for each in found.doubts] == [
        ("ClusterRole/vendor", True)
    ]


def test_a_tenant_that_is_bound_only_elsewhere_has_the_wrong_namespace():
    teams = {name: UserGroup(f"{name}-devs") for name in "ab"}
    bindings = [
        RoleBinding(name, ClusterRoleRef("edit"), each, namespace="team-b") for name, each in teams.items()
    ]
    found = verdict(isolated({name: [each] for name, each in teams.items()}), *bindings)
    assert (found.code, "bound in team-b" in found.failure) == ("misspelt", True)


def test_a_subresource_in_the_place_of_a_name_is_refused(run, project):
    table = 'source = "r.json"\n[[expect]]\nsubject = "User/ann"\ncannot = "create pods exec"\n'
    project.write({"r.json": as_file(granted("create core:pods/exec")), "rbacgen.toml": table})
    result = run("check")
    assert (result.exit_code, 'Write "create pods/exec"' in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("held", "denied"),
    [
        (
            allow("get").on("", "services").named("proxy"),
            BACKUP.cannot("delete").on("", "services").named("proxy"),
        ),
        (
            allow("get").on("networking.example.com", "*"),
            BACKUP.cannot("*").on("networking.example.org.uk", "*"),
        ),
        (
            allow("get").on("gateway.example.com", "gateways"),
            BACKUP.cannot("get").on("gateway.solo.io", "gateways"),
        ),
    ],
)
def test_a_name_or_group_that_only_resembles_another_is_no_slip(held, denied):
    assert verdict(denied, Controller("backup", held, namespace="storage")).holds


def test_a_step_may_rest_on_a_url():
    app = Controller("app", allow("get").on_urls("/debug/*"), namespace="storage")
    step = Step("heap", allow("get").on_urls("/debug/heap"), acts_as=BACKUP)
    denied = app.cannot("list").on("velero.example.com", "restores").indirectly()
    assert "[heap]" in verdict(denied, app, BACKUP, steps=[step]).failure
