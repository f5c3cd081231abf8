"""The package reads as a person would have written it."""

import re

from rbacgen import (
    OWN,
    READ,
    READ_WRITE,
    WRITE,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Controller,
    Role,
    RoleBinding,
    ServiceAccount,
    User,
    UserGroup,
    allow,
    record_events,
)
from rbacgen.groups import APPS, CORE
from rbacgen.model.rbac import Rbac
from tests.importer.style import complaints

PODS = allow("get").on(CORE, "pods")


def test_an_account_with_its_roles_and_bindings_is_one_controller(imported):
    package = imported(
        Controller(
            "backup",
            allow("watch", "get", "list").on(APPS | "example.com", "deployments"),
            allow(*READ, *WRITE).on(CORE, "configmaps"),
            record_events(),
            allow("get").on(CORE, "secrets").named("bucket").within(OWN, "web"),
            namespace="ops",
            labels={"app": "backup"},
            account_annotations={"example.com/role": "arn"},
            automount_token=False,
        )
    )
    assert package.files == {
        "__init__.py": '''\
"""The RBAC policy."""

from rbacgen import OWN, READ, WRITE, Controller, Policy, allow, record_events
from rbacgen.groups import APPS, CORE

backup = Controller(
    "backup",
    allow(*READ).on(APPS | "example.com", "deployments"),
    allow(*READ, *WRITE).on(CORE, "configmaps"),
    record_events(),
    allow("get").on(CORE, "secrets").named("bucket").within(OWN, "web"),
    namespace="ops",
    account_annotations={"example.com/role": "arn"},
    automount_token=False,
)

policy = Policy(backup, labels={"app": "backup"})
'''
    }


def test_roles_named_apart_from_their_account_still_make_a_controller(imported):
    package = imported(
        Controller("one", PODS, role_name="reader"), Controller("two", PODS, role_prefix="app:")
    )
    assert 'namespace="default", role_name="reader")' in package
    assert 'namespace="default", role_prefix="app:")' in package


def test_a_binding_may_have_another_name_but_not_more_subjects(imported):
    account = ServiceAccount("manager", namespace="ops")
    package = imported(
        account,
        ClusterRole("reader", PODS).bound_to(account, name="reader-binding"),
        ClusterRole("shared", PODS).bound_to(account, User("ann")),
    )
    assert 'namespace="ops", role_name="reader", binding_name="reader-binding")' in package
    assert '.bound_to(manager, User("ann"))' in package


def test_an_account_that_a_controller_cannot_describe_is_declared_beside_it(imported):
    package = imported(
        ServiceAccount("app", namespace="ops", secrets=["pull"], labels={"own": "label"}),
        Controller("app", PODS, namespace="ops", create_account=False),
    )
    assert "create_account=False" in package
    assert 'ServiceAccount("app", namespace="ops", labels={"own": "label"}, secrets=["pull"])' in package


def test_labels_of_most_objects_are_stated_once(imported):
    usual = {"team": "storage", "tier": "backend"}
    package = imported(
        ClusterRole("a", PODS, labels=usual),
        ClusterRole("b", PODS, labels=usual),
        ClusterRole("c", PODS, labels=usual | {"extra": "yes"}),
        ClusterRole("d", PODS),
    )
    assert package.text.count('"storage"') == 1
    assert 'labels={**LABELS, "extra": "yes"}' in package


def test_an_aggregation_label_never_goes_on_the_policy(imported):
    package = imported(*(ClusterRole(name, PODS, aggregate_to=["view"]) for name in "ab"))
    assert package.text.count('aggregate_to=["view"]') == 2
    assert "Policy(a, b)" in package


def test_a_binding_with_labels_of_its_own_refers_to_the_variables(imported):
    role, account = ClusterRole("reader", PODS), ServiceAccount("app", namespace="ops")
    package = imported(role, account, ClusterRoleBinding("read", role, account, labels={"a": "b"}))
    assert 'ClusterRoleBinding("read", reader, app, labels={"a": "b"})' in package


def test_a_large_source_is_split_into_modules_that_are_named_for_what_they_hold(imported):
    def rules(verb, count):
        return [allow(verb).on(CORE, f"things{number}") for number in range(count)]

    package = imported(
        Controller("shop-api", *rules("get", 45), namespace="shop"),
        *(
            Controller(f"shop-{a}{b}", *rules(a + b, 3), namespace="shop")
            for a in "abcdef"
            for b in "rstuvwxyz"
        ),
        *(Role(f"shop-team{n}", PODS, namespace="shop").bound_to(User("x")) for n in range(5)),
    )
    assert set(package.files) == {
        *("__init__.py", "api.py", "common.py", "roles.py"),
        *("controllers_ar_to_eu.py", "controllers_ev_to_fz.py"),
    }
    assert max(text.count("\n") for text in package.files.values()) < 450
    assert complaints(package.path) == ""


def test_namesakes_are_told_apart_by_kind_and_namespace_and_never_by_number(imported):
    package = imported(
        ClusterRole("app", allow("get").on(CORE, "nodes")),
        *(Role("app", allow(verb).on(CORE, "pods"), namespace=verb) for verb in ("get", "list", "watch")),
        *(ClusterRole(name, allow(name).on(CORE, "pods")) for name in ("a-b", "a.b", "a:b", "a_b", "aB")),
    )
    assert "app_in_watch = Role(" in package
    assert not re.search(r"_\d+ = ", package.text)


def kubebuilder_roles(kind, group, plural):
    status = allow("get").on(group, f"{plural}/status")
    return [
        ClusterRole(f"shop-{kind}-editor-role", allow(*READ_WRITE).on(group, plural), status),
        ClusterRole(
            f"shop-{kind}-viewer-role", allow(*READ).on(group, plural), status, aggregate_to=["view"]
        ),
    ]


def test_roles_of_one_pattern_are_a_loop_over_one_table(imported):
    kinds = [("cart", "shop.io", "carts"), ("job", "batch", "jobs"), ("policy", "risk.io", "policies")]
    roles = [role for kind in kinds for role in kubebuilder_roles(*kind)]
    stranger = ClusterRole("nodes", allow(*READ_WRITE).on(CORE, "nodes"), allow("get").on(APPS, "other"))
    package = imported(*roles, stranger)
    assert 'KINDS = [("cart", "shop.io", "carts"), ("job", BATCH, "jobs"), ' in package
    assert (
        'editor_roles = [ClusterRole(f"shop-{name}-editor-role", allow(*READ_WRITE).on(group, resource),'
        'allow("get").on(group, f"{resource}/status")) for name, group, resource in KINDS]'
    ) in package
    assert package.text.count("ClusterRole(") == 3
    assert package.objects() == Rbac(item for each in (*roles, stranger) for item in each.objects)
    assert complaints(package.path) == ""


def test_tenants_are_a_loop_with_their_subjects(imported):
    package = imported(
        *(
            RoleBinding("edit", ClusterRoleRef("edit"), UserGroup(f"oidc:{team}"), namespace=f"team-{team}")
            for team in ("red", "green", "blue")
        )
    )
    assert 'UserGroup(f"oidc:{user_group}"), namespace=f"team-{user_group}")' in package


def test_each_tenants_labels_are_filled_in_by_the_loop(imported):
    teams = [f"team-{letter}" for letter in "abcdefghij"]
    package = imported(
        *(
            RoleBinding(name, ClusterRoleRef(name), UserGroup(team), namespace=team, labels={"team": team})
            for team in teams
            for name in ("view", "edit", "admin")
        )
    )
    assert "LABELS" not in package.text
    assert package.text.count("RoleBinding(") <= 3


def test_text_in_a_loop_never_becomes_a_field_of_an_f_string(imported):
    roles = [
        ClusterRole(f'{{name}}"\\N-{each}-{{0}}', allow("get").on(CORE, f"{{{each}}}"), PODS, PODS)
        for each in ("a", "b", "c", "d")
    ]
    package = imported(*roles)
    assert package.text.count("ClusterRole(") == 1
    assert package.objects() == Rbac(item for each in roles for item in each.objects)
    assert complaints(package.path) == ""


def test_rules_that_several_roles_share_are_written_once_and_keep_their_place(imported):
    shared = [allow(*READ).on(APPS, "deployments"), allow("create").on(CORE, "configmaps")]
    declarations = [
        ClusterRole("backup-wide", PODS, *shared),
        Role("backup-local", PODS, *shared, namespace="ops"),
        ClusterRole("restore", *shared, allow("delete").on(CORE, "secrets")),
    ]
    package = imported(*declarations)
    assert [package.text.count(f'"{each}"') for each in ("pods", "deployments", "configmaps")] == [1, 1, 1]
    assert 'BACKUP_RULES = [allow("get").on(CORE, "pods"), *DEPLOYMENTS_AND_CONFIGMAPS_RULES]' in package
    assert package.objects() == Rbac(item for each in declarations for item in each.objects)


def test_a_condition_on_many_rules_or_objects_is_written_once(imported):
    one, two, three = (allow("list").on(CORE, name) for name in ("a", "b", "c"))
    extras = [ClusterRole(verb, allow(verb).on(CORE, "nodes")) for verb in ("x", "y", "z")]
    package = imported(ClusterRole("app", PODS), Extra=[ClusterRole("app", one, PODS, two, three), *extras])
    assert package.files["__init__.py"].count("when(") == 2
    assert "when(EXTRA, x, y, z)" in package


def test_the_bootstrap_policy_stays_one(run, project):
    result = run("import", "builtin@1.33", "-o", "policy")
    assert "its own conditions are not carried over" in result.stderr
    top = (project.path / "policy/__init__.py").read_text()
    assert "bootstrap=True" in top
    assert 'releases=("1.33", "1.33")' in top
    common = (project.path / "policy/common.py").read_text()
    assert 'role_prefix="system:controller:",\n    create_account=False' in common
    assert run("diff", "builtin@1.33", "policy").exit_code == 0
    assert complaints(project.path) == ""
