"""Python policies: gates, releases, overlays and waivers."""

import pytest

from rbacgen import (
    AccountRef,
    ClusterRole,
    ClusterRoleBinding,
    Controller,
    Gate,
    Policy,
    Role,
    RoleBinding,
    ServiceAccount,
    User,
    allow,
    bootstrap,
    extend,
    revoke,
    rules_of,
    since,
    until,
    when,
)
from rbacgen.analyses.lint import LintSettings, dead_rules, lint
from rbacgen.outputs.render.yaml_text import yaml_documents
from rbacgen.sources.layers import layered_policy
from rbacgen.sources.source import Source
from rbacgen.sources.views import View, view
from tests.lint.builders import verdicts

A, B, C = (Gate(name, default=False) for name in "ABC")
PODS = allow("get").on("", "pods")
SECRETS = allow("get").on("", "secrets")
RELEASES = ("1.29", "1.34")


def seen(policy, release=None):
    setting = policy.setting(release)
    return View(
        [Source("policy", layered_policy(policy), policy, setting, setting.release, policy.bootstrap)]
    )


def linted(*members, release=None, **arguments):
    return lint(seen(Policy(*members, **arguments), release), LintSettings())


def test_a_mistake_behind_a_gate_is_found_and_names_the_gate():
    policy = Policy(Controller("app", allow("get").on("", "pods", when(B, "podz")).when(A)))
    (finding,) = dead_rules(seen(policy), LintSettings())
    assert (finding.check, finding.file) == ("unknown-resource", __file__)
    assert finding.gates == "when A & B, with --feature-gates A=true,B=true"


@pytest.mark.parametrize(
    ("condition", "gates"),
    [
        (A, "when A, with --feature-gates A=true"),
        (A & B, "when A & B, with --feature-gates A=true,B=true"),
        (A & B & ~C, "when A & B & ~C, with --feature-gates A=true,B=true"),
        (~A, "when ~A"),
    ],
)
def test_a_gated_privilege_is_reported_once_with_its_gates(condition, gates):
    (finding,) = linted(Controller("app", PODS, SECRETS.when(condition)))
    assert (finding.check, finding.gates) == ("read-secrets", gates)


def test_a_role_and_a_binding_that_meet_under_two_gates():
    role = ClusterRole("root", allow("*").on("*", "*").when(B))
    (finding,) = (
        each
        for each in linted(role, ClusterRoleBinding("root", role, User("eve")).when(C & ~A))
        if each.at_least("warning")
    )
    assert (finding.check, finding.setting.gates) == ("cluster-admin", {"B": True, "C": True})


def test_an_entry_that_is_of_use_only_beside_a_gated_one():
    rule = allow("delete", when(A, "create")).on("", "pods/eviction", "pods")
    (finding,) = linted(ClusterRole("app", rule))
    assert (finding.check, finding.gates) == ("inapplicable-verb", "when ~A")


def test_a_verb_that_a_gate_takes_away_is_missed():
    (finding,) = linted(Controller("app", allow("list", when(~A, "watch")).on("", "pods")))
    assert (finding.check, finding.setting.gates) == ("list-without-watch", {"A": True})


def test_what_remains_of_a_role_still_reaches_what_was_taken_out():
    taken = allow("*").on("", "secrets")
    role = ClusterRole("safe-edit", rules_of("edit").without(taken))
    binding = RoleBinding("devs", role, User("ann"), namespace="dev")
    (finding,) = (each for each in linted(role, binding) if each.check == "still-reachable")
    assert "secrets is taken out, but whoever holds the role in dev still reaches it" in finding.message
    assert finding.file == __file__
    assert "[run-pod]" in finding.chain[0]


def test_an_unbound_derived_role_answers_only_for_what_its_author_can_mend():
    (finding,) = linted(ClusterRole("safe-edit", rules_of("edit").without(allow("*").on("", "secrets"))))
    assert finding.check == "still-reachable"
    assert "[run-pod]" in finding.chain[0]


@pytest.mark.parametrize("waived", [0, 1])
def test_a_waiver_answers_for_either_of_two_chains(waived):
    ways = [allow("create").on("", "pods"), allow("patch").on("apps", "deployments")]
    ways[waived] = ways[waived].waive("escalation-path", "she runs the operator")
    target = Controller("app", SECRETS, namespace="ops").waive("read-secrets", "it copies them")
    assert linted(target, Role("ann", *ways, namespace="ops").bound_to(User("ann"))) == []


def test_a_privilege_of_an_earlier_release_is_reported():
    rule = allow("get").on("", "pods", when(until("1.31"), "secrets"))
    (finding,) = linted(Controller("app", rule), releases=RELEASES)
    assert finding.gates == 'when until("1.31"), with --release 1.30'


def test_a_gate_that_takes_a_role_from_under_its_binding():
    role = ClusterRole("reader", PODS).when(~A)
    (finding,) = linted(role, ClusterRoleBinding("reader", role, User("alice")))
    assert finding.headline.endswith("it is declared only when ~A (when A, with --feature-gates A=true)")


def test_a_gate_that_takes_the_only_account_from_under_its_binding():
    account = ServiceAccount("app", namespace="default").when(~A)
    subject = AccountRef("app", namespace="default")
    (finding,) = linted(account, ClusterRole("reader", PODS).bound_to(subject))
    assert (finding.check, finding.severity) == ("undeclared-account", "warning")
    assert "does not exist; it is declared only when ~A" in finding.message


def test_a_rule_is_judged_by_a_release_in_which_it_exists():
    rule = allow("get").on("coordination.k8s.io", "leasecandidates")
    assert linted(Controller("app", rule.when(since("1.31"))), releases=RELEASES, release="1.29") == []
    (finding,) = linted(Controller("app", rule.when(until("1.31"))), releases=RELEASES)
    assert finding.check == "not-served"


def test_a_condition_that_the_releases_or_requirements_rule_out():
    needs_a = Gate("NeedsA", default=False, requires=[A])
    for condition in (since("1.35"), needs_a & ~A):
        found = linted(Controller("app", PODS.when(condition)), releases=RELEASES)
        assert [f.object for f in found if f.check == "impossible-condition"] == ["ClusterRole/app"]


def test_a_rule_is_not_redundant_beside_one_that_a_gate_can_remove():
    assert linted(Controller("app", PODS.when(A), PODS.named("one"))) == []
    assert verdicts(linted(Controller("app", PODS, PODS.named("one").when(A)))) == [
        ("redundant-rule", "note")
    ]


def test_a_waiver_on_a_rule_answers_for_that_rule_alone():
    waived = SECRETS.waive("read-secrets", "it copies them")
    assert linted(Controller("app", waived)) == []
    (finding,) = linted(Controller("app", waived, allow("list", "watch").on("", "secrets")))
    assert "list, watch on secrets" in finding.message


def test_a_reason_to_run_pods_is_one_to_change_them_but_not_the_reverse():
    pods = allow("create", "patch").on("", "pods")
    assert linted(Controller("app", pods.waive("system-workloads", "it runs jobs"))) == []
    (finding,) = linted(Controller("app", pods.waive("change-pods", "it labels them")))
    assert finding.check == "system-workloads"


def test_a_waiver_on_a_binding_answers_for_its_subjects_alone():
    role = ClusterRole("reader", SECRETS)
    alice = ClusterRoleBinding("alice", role, User("alice")).waive("read-secrets", "she is on call")
    assert linted(role, alice) == []
    (finding,) = linted(role, alice, ClusterRoleBinding("bob", role, User("bob")))
    assert finding.message.startswith("User/bob holds")


@pytest.mark.parametrize(
    ("check", "words"), [("read-secrets", "no finding"), ("read-secret", "mean read-secrets?")]
)
def test_a_waiver_that_answers_nothing_is_reported_once(check, words):
    (finding,) = linted(Controller("app", PODS).waive(check, "it copies them"))
    assert (finding.check, finding.file) == ("stale-waiver", __file__)
    assert words in finding.message


def test_a_waiver_may_be_for_another_release():
    rule = allow("get").on("coordination.k8s.io", "leasecandidates").waive("not-served", "it comes in 1.31")
    assert linted(Controller("app", rule), releases=RELEASES) == []


def test_an_overlay_answers_only_for_what_it_adds():
    changes = extend("system:discovery", SECRETS), revoke("system:heapster", allow("get").on("", "pods"))
    found = linted(*changes, base=bootstrap.policy)
    assert verdicts(found) == [("broad-subject", "warning"), ("read-secrets", "warning")]
    assert {finding.file for finding in found} == {__file__}


def test_a_dump_answers_only_for_what_was_added_to_the_cluster(project):
    added = Policy(Controller("app", SECRETS)).resolve()
    project.write(
        {"dump.yaml": yaml_documents([*bootstrap.policy.resolve("1.33", profile="all-gates"), *added])}
    )
    (finding,) = lint(view("dump.yaml"), LintSettings())
    assert (finding.check, finding.object) == ("read-secrets", "ClusterRole/app")


def test_the_bootstrap_policy_lints_clean(project):
    assert lint(view("builtin")) == []


def test_a_waiver_does_not_answer_for_another_declaration_of_the_same_name():
    reader = ClusterRole("reader", SECRETS)
    waived = ClusterRoleBinding("b", reader, User("ann")).when(A).waive("read-secrets", "she may")
    (finding,) = linted(reader, waived, ClusterRoleBinding("b", reader, User("bob")).when(~A))
    assert (finding.check, finding.message.split()[0]) == ("read-secrets", "User/bob")


def test_an_account_of_the_control_plane_that_is_named_cluster_wide_is_a_way_up():
    named = allow("impersonate").on("", "serviceaccounts").named("clusterrole-aggregation-controller")
    found = linted(ClusterRole("r", named).bound_to(User("ann")))
    assert "escalation-path" in [each.check for each in found]
