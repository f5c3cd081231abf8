"""Expectations that follow chains, and how their failures read."""

import shutil

import pytest

from rbacgen import (
    OWN,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Controller,
    Gate,
    Policy,
    RoleBinding,
    ServiceAccount,
    Step,
    User,
    UserGroup,
    allow,
    bootstrap,
    isolated,
    only,
    when,
)
from rbacgen.analyses.proofs import Prover
from rbacgen.errors import RbacgenError
from rbacgen.model.manifest import to_manifest
from rbacgen.schemas import validator
from rbacgen.sources.layers import layered_policy
from rbacgen.sources.source import Source
from rbacgen.sources.views import View
from tests.support.manifests import binding, granted, role
from tests.support.snippets import ROOT

A, B = Gate("A", default=False), Gate("B", default=True)
EDIT, VIEW = ClusterRoleRef("edit"), ClusterRoleRef("view")


def verdicts(*members, **options):
    policy = Policy(*members, **{"assume": {"privileged-pods": False}} | options)
    prover = Prover.of(View([Source("policy", layered_policy(policy), policy, policy.setting())]))
    return [prover.prove(each) for each in policy.expect]


def tenants(count, *more):
    """Each has `edit` at home, for its developers and for its account."""
    teams = {
        f"t{n}": [UserGroup(f"t{n}-devs"), ServiceAccount("ci", namespace=f"t{n}")] for n in range(count)
    }
    bindings = [RoleBinding("edit", EDIT, *subjects, namespace=name) for name, subjects in teams.items()]
    return verdicts(*bindings, *more, expect=[isolated(teams)])[0]


def test_a_chain_is_found_with_its_smallest_setting_and_its_bindings():
    devs, ci = UserGroup("devs"), ServiceAccount("ci", namespace="blue")
    runs = RoleBinding("runs", EDIT, devs, namespace="blue").when(A)
    leak = RoleBinding("leak", VIEW, when(~B, ci), namespace="green")
    apart = devs.cannot("*").on("*", "*").within("green")
    direct, indirect = verdicts(ci, runs, leak, expect=[apart, apart.indirectly()])
    assert direct.holds
    head, subject, step, end, *cuts = indirect.failure.splitlines()
    assert (head, subject) == ("It fails with --feature-gates A=true,B=false:", "  Group/devs:")
    assert f"RoleBinding/blue/runs ({runs.objects[0].origin})" in step
    assert "act as ServiceAccount/blue/ci" in step
    assert f"RoleBinding/green/leak ({leak.objects[0].origin})" in end
    assert [each.split()[1] for each in cuts] == ["Group/devs", "ServiceAccount/blue/ci"]
    validator("expectation").validate(indirect.as_json())


def test_view_reaches_nothing_and_edit_stays_at_home():
    viewer, editor = User("viewer"), User("editor")
    found = verdicts(
        ClusterRoleBinding("v", VIEW, viewer),
        RoleBinding("e", EDIT, editor, namespace="web"),
        expect=[
            viewer.cannot("*").on("", "secrets").indirectly(),
            viewer.cannot("create", "patch", "delete").on("apps", "*").indirectly(),
            editor.cannot("*").on("*", "*").outside("web").indirectly(),
            only().may_become_admin(),
        ],
    )
    assert [each.failure for each in found] == [""] * 4


def test_outside_counts_other_namespaces_and_the_whole_cluster():
    secrets = allow("get").on("", "secrets")
    app = Controller(
        "app", secrets.within(OWN), secrets.within("db").when(A), secrets.when(~B), namespace="ops"
    )
    outside = app.cannot("get").on("", "secrets").outside(OWN)
    found = verdicts(app, expect=[outside.when(~A & B), outside.when(B), outside.outside("db")])
    assert [each.witness and each.witness.gates for each in found] == [None, {"A": True}, {"B": False}]


def test_what_is_cluster_scoped_is_in_no_namespace():
    app = Controller(
        "app", allow("list").on("", "nodes", "namespaces"), allow("get").on("", "namespaces").named("a")
    )
    within = [app.cannot("*").on("*", "*").within(each) for each in "ab"]
    found = verdicts(app, expect=[*within, app.cannot("list").on("", "nodes").within("b")])
    assert [each.holds for each in found] == [False, True, False]


def test_a_role_binding_counts_against_a_cluster_scoped_resource_that_is_named():
    app = Controller("app", allow("get").on("", "nodes").within(OWN))
    assert not verdicts(app, expect=[app.cannot("get").on("", "nodes")])[0].holds


def test_a_feeder_replaces_the_rules_that_a_role_had_until_fed():
    ann, pods = User("ann"), allow("list").on("", "pods")
    fed = ClusterRole("fed", pods, aggregates=[{"to": "fed"}], until_fed=True)
    feeder = ClusterRole("feeder", allow("list").on("", "nodes"), labels={"to": "fed"}).when(~B)
    (found,) = verdicts(fed.bound_to(ann), feeder, expect=[ann.can("list").on("", "pods")])
    assert found.witness.gates == {"B": False}


def test_whoever_reaches_a_listed_admin_is_not_listed_by_that():
    argo, devs = ServiceAccount("argo", namespace="gitops"), UserGroup("devs")
    (found,) = verdicts(
        ClusterRoleBinding("argo", ClusterRoleRef("cluster-admin"), argo),
        RoleBinding("debug", EDIT, devs, namespace="gitops").when(A),
        expect=[only(argo).may_become_admin()],
    )
    assert (found.witness.gates, found.subjects) == ({"A": True}, (devs.subject.key(),))


def test_a_rule_that_is_fed_to_a_built_in_subject_is_the_sources_own():
    feeder = ClusterRole("f", allow("impersonate").on("", "groups"), labels={"to": "discovery"})
    everybody = ClusterRole("system:discovery", aggregates=[{"to": "discovery"}])
    (found,) = verdicts(feeder, everybody, expect=[only().may_become_admin()])
    assert "Group/system:authenticated" in found.failure


def test_one_leak_among_many_tenants_is_one_message():
    assert tenants(12).holds
    found = tenants(12, RoleBinding("leak", VIEW, ServiceAccount("ci", namespace="t3"), namespace="t8"))
    assert sorted(map(str, found.subjects)) == ["Group/t3-devs", "ServiceAccount/t3/ci"]
    (chain,) = found.chains
    assert [str(each.binding.key) for each in chain.rests_on] == [
        "RoleBinding/t3/edit",
        "RoleBinding/t8/leak",
    ]


def test_two_leaks_are_both_shown():
    leaks = (RoleBinding("leak", VIEW, UserGroup(f"t{n}-devs"), namespace=f"t{n + 1}") for n in (1, 4))
    assert [chain.end.namespace for chain in tenants(6, *leaks).chains] == ["t2", "t5"]


def test_a_cause_that_all_tenants_share_is_one_message():
    found = tenants(12, ClusterRoleBinding("all", VIEW, UserGroup("system:serviceaccounts")))
    assert (len(found.subjects), len(found.chains)) == (24, 1)
    assert "and 20 more" in found.failure


def test_an_account_that_serves_every_tenant_is_a_leak_only_for_who_reaches_it():
    shared = ServiceAccount("shared", namespace="tools")
    bindings = [RoleBinding("shared", VIEW, shared, namespace=f"t{n}") for n in range(5)]
    assert tenants(5, *bindings).holds
    for number in range(5):
        way = RoleBinding("tools", EDIT, UserGroup(f"t{number}-devs"), namespace="tools")
        assert list(map(str, tenants(5, *bindings, way).subjects)) == [f"Group/t{number}-devs"]


def test_a_subject_may_belong_to_several_namespaces():
    red, blue = UserGroup("red"), UserGroup("blue")
    homes = {"red-dev": [red], "red-prod": [when(B, red)], "blue": [blue]}
    bindings = [RoleBinding("e", EDIT, red if "red" in name else blue, namespace=name) for name in homes]
    assert verdicts(*bindings, expect=[isolated(homes)])[0].witness.gates == {"B": False}


@pytest.mark.parametrize(("name", "holds"), [("t0", True), ("t1", False)])
def test_a_namespace_object_lies_inside_itself(name, holds):
    reader = ClusterRole("n", allow("get").on("", "namespaces").named(name)).bound_to(UserGroup("t0-devs"))
    assert tenants(2, reader).holds is holds


def test_a_declared_step_is_taken_while_its_condition_holds():
    devs, flux = UserGroup("devs"), ServiceAccount("flux", namespace="flux")
    creating = allow("create").on("flux.example.com", "kustomizations")
    members = [
        ClusterRoleBinding("flux", ClusterRoleRef("cluster-admin"), flux),
        writer := ClusterRole("writer", creating),
        RoleBinding("devs", writer, devs, namespace="web"),
    ]
    for rule, gates in (
        (creating, {"A": True}),
        (creating.within("web"), {"A": True}),
        (creating.within("x"), None),
    ):
        step = Step("kustomization", rule, acts_as=flux).when(A)
        (found,) = verdicts(*members, steps=[step], expect=[only(flux).may_become_admin()])
        assert (found.witness and found.witness.gates) == gates


def test_a_policy_switches_assumptions():
    editor = RoleBinding("e", EDIT, User("ann"), namespace="web")
    (found,) = verdicts(editor, assume={"privileged-pods": True}, expect=[only().may_become_admin()])
    assert "[privileged-pod, assuming node-escape]" in found.failure


def test_many_holders_of_one_rule_are_one_message(proved):
    bindings = [binding("e", "edit", f"u{number}", namespace=f"n{number}") for number in range(30)]
    crowd = granted("get core:secrets", to="x")
    crowd[1]["subjects"] = [{"kind": "User", "name": f"x{number}"} for number in range(30)]
    (found,) = proved('[[expect]]\nonly = []\nmay = "get secrets"', *bindings, *crowd)
    assert (len(found.subjects), len(found.failure.splitlines())) == (60, 4)


def test_in_a_dump_only_leaves_out_what_a_fresh_cluster_grants(proved):
    fresh = [to_manifest(each) for each in bootstrap.policy.resolve()]
    tables = '[[expect]]\nonly = []\nmay = "get secrets"\n[[expect]]\nonly = []\nmay_become_admin = true'
    assert [each.failure for each in proved(tables, *fresh)] == ["", ""]
    widened = [each for each in fresh if each["metadata"]["name"] != "system:basic-user"]
    widened += [
        role("system:basic-user", "* *:*"),
        binding("system:basic-user", "system:basic-user", "Group/system:authenticated"),
    ]
    for objects in (widened, [*fresh, binding("x", "cluster-admin", "system:kube-scheduler")]):
        assert [len(each.subjects) for each in proved(tables, *objects)] == [1, 1]


def test_the_example_holds_until_a_team_is_given_too_much(project, run):
    shutil.copytree(ROOT / "examples/tenants", project.path, dirs_exist_ok=True)
    assert run("check").exit_code == 0
    teams = project.path / "teams.toml"
    teams.write_text(teams.read_text().replace("[search]", '[search]\ndeploys_to = ["payments"]'))
    failed = [each for each in run("check", "--format", "json").json["expectations"] if not each["holds"]]
    assert [each["chains"][0]["subject"] for each in failed] == ["Group/search-devs"] * 2


def test_many_holders_of_a_long_list_of_names_are_refused(monkeypatch):
    monkeypatch.setattr("rbacgen.access.escalation.network.MOST_STEPS_BY_NAME", 1_000)
    role = ClusterRole("r", allow("impersonate").on("", "users").named(*(f"u{n}" for n in range(101))))
    holders = [User(f"holder{n}") for n in range(10)]
    expect = [only(UserGroup("admins")).may_become_admin()]
    with pytest.raises(RbacgenError, match="more than 1,000 steps"):
        verdicts(role, ClusterRoleBinding("b", role, *holders), expect=expect)
    assert verdicts(role, ClusterRoleBinding("b", role, UserGroup("holders")), expect=expect)[0].holds


def test_chains_that_run_in_circles_are_decided_up_to_a_limit(monkeypatch):
    accounts = [ServiceAccount("ci", namespace=f"t{n}") for n in range(5)]
    bindings = [
        RoleBinding(f"from-{n}", EDIT, one, namespace=f"t{m}").when(Gate(f"G{n}{m}", default=False))
        for n, one in enumerate(accounts)
        for m in range(5)
        if n != m and (n, m) != (0, 4)
    ]
    expect = [accounts[0].cannot("get").on("", "secrets").within("t4").indirectly()]
    (verdict,) = verdicts(*accounts, *bindings, expect=expect)
    assert verdict.failure.splitlines()[0].count("=true") == 2
    monkeypatch.setattr("rbacgen.access.escalation.edges.MOST_NODES", 5)
    with pytest.raises(RbacgenError, match="run in circles"):
        verdicts(*accounts, *bindings, expect=expect)


@pytest.mark.parametrize("stranger", [User("system:anonymous"), UserGroup("system:unauthenticated")])
def test_a_tenant_reaches_what_needs_no_credentials(stranger):
    found = tenants(2, RoleBinding("open", VIEW, stranger, namespace="t1"))
    assert {each.name for each in found.subjects} == {"t0-devs", "ci"}
    assert "RoleBinding/t1/open" in found.failure


@pytest.mark.parametrize("stranger", [User("system:anonymous"), UserGroup("system:unauthenticated")])
def test_what_needs_no_credentials_can_meet_one_need_of_a_step(stranger):
    dev, ci = User("dev"), ServiceAccount("ci", namespace="blue")
    writer = ClusterRole("writer", allow("create").on("", "secrets"))
    reader = ClusterRole("reader", allow("get").on("", "secrets"))
    members = [
        *(ci, writer, reader),
        RoleBinding("writes", writer, dev, namespace="blue"),
        RoleBinding("open", reader, stranger, namespace="blue").when(A),
        RoleBinding("deploy", EDIT, ci, namespace="green"),
    ]
    (found,) = verdicts(*members, expect=[dev.cannot("*").on("*", "*").within("green").indirectly()])
    assert found.witness.gates == {"A": True}
    assert [hop.step.name for hop in found.chains[0].hops] == ["token-secret"]
