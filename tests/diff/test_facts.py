"""A change to a workload, a namespace or a member, as the access that it gives."""

from dataclasses import fields, replace
from typing import get_args

import pytest

from rbacgen.analyses.diff.difference import by_role
from rbacgen.api import Options, compare
from rbacgen.model.facts import AppProject, Fact, Membership, Namespace, Upstream, Workload
from rbacgen.model.objects import Key
from rbacgen.model.rbac import Rbac
from rbacgen.schemas import validator
from tests.support.facts import account, aws_auth, namespace, openshift_group, token, unread, workload
from tests.support.manifests import as_file, binding, granted, role

ROOT, READER = "ServiceAccount/ops/root", "ServiceAccount/ops/reader"
BASE = [
    *map(account, ("web", "root", "reader")),
    binding("root", "cluster-admin", ROOT),
    *granted("get core:configmaps", to=READER, namespace="ops"),
    binding("viewers", "view", "Group/viewers", namespace="ops"),
]
OF_OPS = binding("all", "cluster-admin", "Group/system:serviceaccounts:ops")
EXEC = [*granted("create core:pods/exec", name="exec", namespace="ops"), workload("default", namespace="web")]
NO_TOKEN = {"automountServiceAccountToken": False}
PROJECTED = {"volumes": [{"name": "t", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}]}
HOST = {"volumes": [{"name": "etc", "hostPath": {"path": "/etc"}}]}


def mounting(secret):
    return {"volumes": [{"name": "v", "secret": {"secretName": secret}}]}


def cloud(arn):
    return account("cloud", {"eks.amazonaws.com/role-arn": arn})


@pytest.fixture
def failing(project):
    def failing(old, new, by="role", **options):
        project.write({"old.json": as_file(old), "new.json": as_file(new)})
        difference = compare("old.json", "new.json", by, Options(**options))
        return " ".join(kind for kind in ("granted", "revoked", "privileged") if difference.fails([kind]))

    return failing


CHANGES = {
    "moves to an admin": ([workload("web")], [workload("root")], "granted privileged"),
    "moves to a reader": ([workload("web")], [workload("reader")], "granted"),
    "moves from a reader": ([workload("reader")], [workload("web")], "revoked"),
    "moves to a stranger": ([workload("web")], [workload("elsewhere")], "granted privileged"),
    "moves to a cloud identity": (
        [cloud("a"), workload("web")],
        [cloud("a"), workload("cloud")],
        "granted privileged",
    ),
    "a second one as the admin": (
        [workload("root")],
        [workload("root"), workload("root", "more")],
        "granted privileged",
    ),
    "the first one as the admin": ([], [workload("root")], "granted privileged"),
    "a new one in a bound group": (
        [OF_OPS],
        [OF_OPS, workload("web")],
        "granted privileged",
    ),
    "the last of a namespace goes": ([*EXEC, workload("web")], EXEC, ""),
    "renamed": ([workload("root", **HOST)], [workload("root", "other", **HOST)], ""),
    "removed": ([workload("root", **HOST)], [], ""),
    "mounts the host": ([workload("web")], [workload("web", **HOST)], "granted privileged"),
    "gets its token": ([workload("root", **NO_TOKEN)], [workload("root")], "granted privileged"),
    "gets a token that gives nothing": ([workload("web", **NO_TOKEN)], [workload("web")], ""),
    "projects its token": (
        [workload("reader", **NO_TOKEN)],
        [workload("reader", **NO_TOKEN, **PROJECTED)],
        "granted",
    ),
    "overrules its account": (
        [account("root") | NO_TOKEN, workload("root")],
        [account("root") | NO_TOKEN, workload("root", automountServiceAccountToken=True)],
        "granted privileged",
    ),
    "spells out the default": ([workload("root")], [workload("root", automountServiceAccountToken=True)], ""),
    "mounts a secret": ([workload("web")], [workload("web", **mounting("db"))], "granted"),
    "mounts a token": (
        [token("root"), workload("web")],
        [token("root"), workload("web", **mounting("root"))],
        "granted privileged",
    ),
    "another cloud role": ([cloud("a")], [cloud("b")], "granted privileged"),
    "opens a namespace": ([namespace("restricted")], [namespace("privileged")], "granted privileged"),
    "drops the label": ([namespace("baseline")], [namespace()], "granted privileged"),
    "loosens a namespace": ([namespace("restricted")], [namespace("baseline")], "granted"),
    "confines a namespace": ([namespace()], [namespace("baseline")], "revoked"),
    "removes a namespace": ([namespace("restricted", "gone")], [], ""),
    "joins the masters": ([aws_auth()], [aws_auth("system:masters")], "granted privileged"),
    "joins the viewers": ([aws_auth()], [aws_auth("viewers")], "granted"),
    "joins strangers": ([aws_auth()], [aws_auth("elsewhere")], "granted privileged"),
    "logs in as an admin": ([], [aws_auth(user="system:serviceaccount:ops:root")], "granted privileged"),
    "a new member": ([openshift_group("ann")], [openshift_group("ann", "eve")], "granted"),
    "the last member leaves": ([openshift_group("ann")], [openshift_group()], "revoked"),
    "members in another order": ([openshift_group("ann", "bob")], [openshift_group("bob", "ann")], ""),
}


@pytest.mark.parametrize(("old", "new", "kinds"), CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("by", ["role", "subject"])
def test_what_fails(failing, by, old, new, kinds):
    base = [*BASE, role("cluster-admin", "* *:*"), role("view", "get core:pods")]
    base = [each for each in base if each | NO_TOKEN not in old]
    assert failing([*base, *old], [*base, *new], by, no_builtin=True) == kinds


def test_json_gives_the_effect_of_a_fact(diff):
    report = diff([*BASE, workload("web")], [*BASE, workload("web", **HOST)], "--format=json").json
    validator("diff").validate(report)
    assert [(each["effect"], each["flags"]) for each in report["objects"]] == [("granted", ["host-access"])]


def test_a_move_is_told_as_what_the_workload_gains(diff):
    text = diff([*BASE, workload("web")], [*BASE, workload("reader")]).stdout
    assert f"now runs as {READER}, which is bound to ClusterRole/r" in text
    assert "+ indirectly: get on configmaps in ops" in text


def test_a_new_member_gets_the_groups_chains(diff):
    base = [
        *BASE,
        namespace("restricted"),
        *granted("create core:pods", to="Group/viewers", name="p", namespace="ops"),
    ]
    result = diff(base, [*base, openshift_group("eve")], "--fail-on", "privileged")
    assert result.exit_code == 1
    assert "A new chain to all that cluster-admin holds, for User/eve" in result.stdout


def test_a_map_renames_facts_too(diff):
    def team(name):
        return [
            namespace("restricted", name),
            account("web", namespace=name),
            workload("web", namespace=name),
        ]

    assert diff(team("a"), team("b"), "--map", "a=b").exit_code == 0


KEY = Key("Kind", "ops", "a")
FACTS = [
    Workload(KEY, KEY, secrets=()),
    Namespace("ops"),
    Membership(KEY, "ann", ("devs",)),
    AppProject(KEY),
    Upstream(KEY),
]


@pytest.mark.parametrize("fact", FACTS, ids=lambda each: type(each).__name__)
def test_every_field_of_every_kind_of_fact_is_compared(fact):
    assert set(map(type, FACTS)) == set(get_args(Fact))
    others = {Key: KEY._replace(name="b"), str: "other", tuple: ("other",)}
    for field in (each for each in fields(fact) if each.compare):
        was = getattr(fact, field.name)
        now = {"labels": (("a", "b"),), "form": "token"}.get(field.name) or others.get(type(was), not was)
        assert by_role(Rbac(facts=[fact]), Rbac(facts=[replace(fact, **{field.name: now})])), field.name


def tenant(level="restricted", role_name="edit"):
    return [namespace(level, "red"), binding("devs", role_name, "Group/devs", namespace="red")]


def in_red(rule):
    return [
        role("more", rule, namespace="red"),
        binding("more", "more", "Group/devs", namespace="red", kind="Role"),
    ]


CI = "ServiceAccount/red/ci"
ONBOARDINGS = {
    "edit": (tenant(), False),
    "admin": (tenant("baseline", "admin"), False),
    "with an account": ([*tenant(role_name="view"), binding("ci", "edit", CI, namespace="red")], False),
    "with its own role": ([*tenant(), role("r", "get core:secrets", namespace="red")], False),
    "every verb on a custom resource": ([*tenant(), *in_red("* example.com:widgets")], False),
    "every verb on roles": ([*tenant(), *in_red("* rbac.authorization.k8s.io:roles")], True),
    "all of the core group": ([*tenant(), *in_red("* core:*")], True),
    "every group": ([*tenant(), *in_red("get *:widgets")], True),
    "unlabelled": (tenant(None), True),
    "privileged": (tenant("privileged"), True),
    "undefined": (tenant()[1:], True),
    "cluster-admin there": (tenant(role_name="cluster-admin"), True),
    "may relabel it": ([*tenant(), *granted("patch core:namespaces", name="p", namespace="red")], True),
    "edit elsewhere": ([*tenant(), binding("more", "edit", "Group/devs", namespace="ops")], True),
    "view elsewhere": ([*tenant(), binding("more", "view", "Group/devs", namespace="ops")], True),
    "its own role, and view elsewhere": (
        [tenant()[0], *in_red("get core:secrets"), binding("more", "view", "Group/devs", namespace="ops")],
        True,
    ),
    "something cluster-wide": ([*tenant(), *granted("delete core:nodes", to="Group/devs", name="n")], True),
    "another group views elsewhere": (
        [*tenant(), binding("more", "view", "Group/x", namespace="ops")],
        False,
    ),
    "an account that reads elsewhere": ([*tenant(), binding("ci", "view", CI, namespace="ops")], True),
    "for everybody": (
        [*tenant(), binding("all", "view", "Group/system:authenticated", namespace="red")],
        True,
    ),
    "with the host": ([*tenant(), workload("default", namespace="red", **HOST)], True),
}


@pytest.mark.parametrize(("added", "fails"), ONBOARDINGS.values(), ids=ONBOARDINGS)
def test_an_onboarding_passes_unless_it_reaches_further(failing, added, fails):
    base = [*BASE, namespace("restricted")]
    assert failing(base, [*base, *added]) == ("granted privileged" if fails else "granted")


def on_namespaces(verb, *names):
    rule = {"apiGroups": [""], "resources": ["namespaces"], "verbs": [verb], "resourceNames": list(names)}
    return [role("n") | {"rules": [rule]}, binding("n", "n", "Group/devs")]


def operator(*rules):
    return [*granted(*rules, to=CI, name="operator"), binding("ci", "edit", CI, namespace="red")]


PEEK = binding("peek", "view", "Group/devs", namespace="ops")
TO_VIEW = role("widgets", "get example.com:widgets")
TO_VIEW["metadata"]["labels"] = {"rbac.authorization.k8s.io/aggregate-to-view": "true"}
LATER_GRANTS = {
    "deletes another namespace": ([], on_namespaces("delete", "ops"), True),
    "deletes any namespace": ([], on_namespaces("delete"), True),
    "its role names another": (on_namespaces("delete", "red"), on_namespaces("delete", "red", "ops"), True),
    "sees its own namespace": ([], on_namespaces("get", "red"), False),
    "views another": ([], [PEEK], True),
    "deploys in another": (
        [],
        granted("create apps:deployments", to="Group/devs", namespace="new", name="d"),
        True,
    ),
    "its account views another": ([], [binding("ci", "view", CI, namespace="ops")], True),
    "more at home": ([], in_red("get example.com:widgets"), False),
    "view grows": ([PEEK], [PEEK, TO_VIEW], False),
    "an operator's role grows": (
        operator("get core:pods"),
        operator("get core:pods", "get core:nodes"),
        False,
    ),
}


@pytest.mark.parametrize("by", ["role", "subject"])
@pytest.mark.parametrize(("old", "new", "fails"), LATER_GRANTS.values(), ids=LATER_GRANTS)
def test_a_tenant_may_gain_only_in_its_own_namespaces(failing, old, new, fails, by):
    base = [*BASE, *tenant()]
    assert failing([*base, *old], [*base, *new], by) == ("granted privileged" if fails else "granted")


def test_a_group_that_only_ends_like_one_of_accounts_is_a_tenant(failing):
    who = "Group/oidc:system:serviceaccounts:ops"
    base = [*BASE, *tenant(), binding("more", "edit", who, namespace="red")]
    assert (
        failing(base, [*base, binding("peek", "view", who, namespace="ops")], "role") == "granted privileged"
    )


def test_an_onboarding_takes_a_few_lines_and_only_the_first_passes(diff):
    result = diff(BASE, [*BASE, *tenant()], "--fail-on", "privileged")
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 10)
    assert " permissions in red, through ClusterRole/edit" in result.stdout
    second = binding("more", "edit", "Group/others", namespace="red")
    assert diff(tenant(), [*tenant(), second], "--fail-on", "privileged").exit_code == 1


def test_markers_are_compared_as_if_the_other_sides_account_held_them(run, project):
    marker = 'package main\n\n// +kubebuilder:rbac:groups="",resources=pods;nodes,verbs=get\n'
    shipped = granted("get core:pods", to=READER, name="manager")
    project.write(
        {"go/main.go": marker, "one.json": as_file(shipped), "two.json": as_file([*BASE, *shipped])}
    )
    result = run("diff", "one.json", "go:go", "--by", "subject")
    assert "nobody holds ClusterRole/manager-role" in result.stderr
    assert "1 permission granted, 0 revoked" in result.stdout
    refused = run("diff", "two.json", "go:go", "--by", "subject")
    assert (refused.exit_code, "nobody holds" in refused.stderr) == (2, True)


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_an_accepted_doubt_that_is_unchanged_is_only_counted(diff, project, output_format):
    project.write({"rbacgen.toml": '[[accept]]\ncode = "unread-deployer"\nbecause = "reviewed"'})
    same, bumped = (diff([*BASE, unread("1")], [*BASE, unread(e)], "--format", output_format) for e in "12")
    assert "identical; 1 doubt accepted." in same.stdout
    assert (same.exit_code, "HelmChart" in same.stdout) == (0, False)
    assert (bumped.exit_code, "HelmChart" in bumped.stdout) == (1, True)


@pytest.mark.parametrize(
    ("first", "second"),
    [(namespace("restricted"), namespace()), (workload("root", **NO_TOKEN), workload("root"))],
    ids=["namespace", "workload"],
)
def test_a_second_definition_that_lacks_a_limit_fails_the_fixtures(run, project, first, second):
    project.write({"rbacgen.toml": 'source = "m"', "m/a.json": as_file([*BASE, first])})
    assert run("check", "--update").exit_code == 0
    for added, exit_code in ((first, 0), (second, 1)):
        project.write({"m/b.json": as_file([added])})
        assert run("check").exit_code == exit_code
