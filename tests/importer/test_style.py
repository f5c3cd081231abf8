"""The package reads as a person would have written it."""

from rbacgen import (
    OWN,
    READ,
    WRITE,
    ClusterRole,
    ClusterRoleBinding,
    Controller,
    Role,
    ServiceAccount,
    User,
    allow,
    record_events,
)
from rbacgen.groups import APPS, CORE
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


def test_a_large_source_is_split_into_modules_of_a_readable_size(imported):
    rules = [allow("get").on(CORE, f"things{number}") for number in range(45)]
    package = imported(
        Controller("shop-api", *rules, namespace="shop"),
        *(Controller(f"shop-job{number}", PODS, namespace="shop") for number in range(90)),
        *(Role(f"shop-team{n}", PODS, namespace="shop").bound_to(User("x")) for n in range(5)),
    )
    assert {"__init__.py", "api.py", "common.py", "controllers.py", "controllers_2.py", "roles.py"} <= set(
        package.files
    )
    assert max(text.count("\n") for text in package.files.values()) < 300
    assert complaints(package.path) == ""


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
