import json
import shlex
import subprocess

import pytest

from rbacgen.commands.drift import NOT_EXAMINED
from rbacgen.schemas import validator
from tests.cluster.dumps import (
    APP,
    AUTOUPDATE,
    DECLARED,
    SECRETS,
    account,
    aggregated,
    binding,
    edited,
    group,
    role,
    rule,
    user,
)

RECONCILE = (
    "rbacgen render declared.json | "
    "kubectl auth reconcile --remove-extra-permissions --remove-extra-subjects -f -"
)


def listed(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


class Report:
    def __init__(self, result):
        validator("diff").validate(result.json)
        self.stderr = result.stderr
        assert all(each in result.stderr for each in result.json["warnings"])
        self.permissions = [
            (each["change"], each["holder"], each["verb"], each["resource"], each["namespace"])
            for each in result.json["permissions"]
        ]
        self.flags = [each["flags"] for each in result.json["permissions"]]
        self.objects = [(each["object"], each["change"]) for each in result.json["objects"]]
        self.details = "\n".join(each["detail"] for each in result.json["objects"])
        self.breaking = [each["object"] for each in result.json["breaking"]]
        self.remedies = result.json["remedies"]
        assert bool(self) == bool(self.remedies)
        assert result.exit_code == bool(self or result.json["doubts"])

    def __bool__(self):
        return bool(self.permissions or self.objects or self.breaking)


@pytest.fixture
def drift(run, project):
    def drift(live, declared=DECLARED, *flags):
        project.write({"declared.json": listed(declared), "live.json": listed(live)})
        return Report(run("drift", "declared.json", "--live", "live.json", "--format", "json", *flags))

    return drift


@pytest.mark.parametrize(
    "change",
    [
        role("app", rule("get", "endpoints"), rule("get get", "endpoints") | {"resourceNames": ["a"]}),
        role("app", rule("get", "endpoints"), labels={"team": "a"}, annotations={AUTOUPDATE: "False"}),
        binding("app", "app", user("system:serviceaccount:ops:app"), APP),
        account(secrets=[{"name": "a"}], imagePullSecrets=[{"name": "b"}], automountServiceAccountToken=True),
        account(annotations={AUTOUPDATE: "false"}),
        binding("theirs", "app", user("ann")),
        binding("theirs", "secrets", APP | {"namespace": "dev"}, group("system:serviceaccounts:dev")),
        binding("no-more-than-declared", "app", APP, namespace="dev"),
    ],
)
def test_what_is_no_drift(drift, change):
    assert not drift(edited(SECRETS, change))


def test_an_extra_verb_is_drift_and_its_remedy_removes_extras(drift):
    found = drift(edited(role("app", rule("get update", "endpoints"))))
    assert found.permissions == [("granted", "ClusterRole/app", "update", "endpoints", None)]
    assert (found.objects, found.breaking, found.remedies) == ([], [], [RECONCILE])


def test_a_missing_role_loses_its_permissions(drift):
    found = drift([SECRETS, DECLARED[0], DECLARED[2]])
    assert found.permissions == [("revoked", "ClusterRole/app", "get", "endpoints", None)]
    assert found.objects == [("ClusterRole/app", "removed")]


def test_missing_and_extra_subjects(drift):
    found = drift(edited(binding("app", "app", user("ann"))))
    assert "subject added: User/ann" in found.details
    assert "subject removed: ServiceAccount/ops/app" in found.details
    assert found.remedies == [RECONCILE]


def test_a_changed_role_ref_is_breaking(drift):
    found = drift(edited(SECRETS, binding("app", "secrets", APP)))
    assert (found.breaking, found.remedies) == (["ClusterRoleBinding/app"], [RECONCILE])


def test_a_frozen_role_is_drift_unless_it_is_declared_so(drift):
    frozen = edited(role("app", rule("get", "endpoints"), annotations={AUTOUPDATE: "false"}))
    found = drift(frozen)
    assert found.objects == [("ClusterRole/app", "changed")]
    assert found.remedies == [f"kubectl annotate clusterrole/app {AUTOUPDATE}-"]
    assert not drift(frozen, frozen)
    emptied = edited(role("app", annotations={AUTOUPDATE: "false"}))
    assert drift(emptied, frozen).remedies == [*found.remedies, RECONCILE]


def test_declared_labels_and_annotations_must_be_there(drift):
    declared = [role("app", labels={"a": "1", "b": "2"}, annotations={"c": "3"})]
    found = drift([role("app", labels={"a": "9", "theirs": "x"}, annotations={"c": "3"})], declared)
    assert sorted(found.details.split("\n")) == ['labels.a changed: "1" to "9"', 'labels.b removed: "2"']
    assert found.remedies == [
        """kubectl patch clusterrole/app --type=merge -p '{"metadata":{"labels":{"a":"1","b":"2"}}}'"""
    ]


def test_an_account_that_mounts_its_token_against_the_policy(drift):
    found = drift([account()], [account(automountServiceAccountToken=False)])
    assert found.objects == [("ServiceAccount/ops/app", "changed")]


class TestAggregation:
    feeders = (
        role("pods", rule("get", "pods"), labels={"ours": "true"}),
        role("secrets", rule("get", "secrets"), labels={"theirs": "true"}),
    )

    def test_filled_in_rules_are_no_drift(self, drift):
        found = drift(
            [aggregated("all", "ours", rule("get", "pods")), *self.feeders], [aggregated("all", "ours")]
        )
        assert not found
        assert "supplies" not in found.stderr

    def test_rules_whose_feeder_a_dump_may_have_left_out_get_a_warning(self, drift):
        found = drift([aggregated("all", "ours", rule("get", "pods"))], [aggregated("all", "ours")])
        assert not found
        assert "ClusterRole/all is aggregated, yet has rules" in found.stderr

    def test_somebody_elses_feeder_is_a_doubt_until_it_is_ignored(self, drift):
        declared = [aggregated("all", "theirs"), binding("app", "all", APP)]
        live = edited(aggregated("all", "theirs", rule("get", "secrets")), self.feeders[1], base=declared)
        found = drift(live, declared)
        assert not found
        assert "/all aggregates 1 more permission from what is not declared: secrets" in found.stderr
        assert "doubt" not in drift(live, declared, "--ignore=ClusterRole/secrets").stderr

    def test_an_added_label_that_feeds_another_role_is_drift(self, drift):
        live = [aggregated("all", "ours"), self.feeders[0]]
        assert drift(live, [role("pods", rule("get", "pods"))]).remedies == [
            """kubectl patch clusterrole/pods --type=merge -p '{"metadata":{"labels":{"ours":null}}}'"""
        ]
        assert not drift(live, [self.feeders[0]])

    def test_a_role_that_nothing_feeds_must_have_its_own_rules(self, drift):
        declared = [aggregated("all", "ours", rule("get", "pods"))]
        found = drift([aggregated("all", "ours")], declared)
        assert found.permissions == [("revoked", "ClusterRole/all", "get", "pods", None)]
        assert json.loads(shlex.split(found.remedies[0])[-1]) == {"rules": [rule("get", "pods")]}
        assert not drift(declared, declared)

    def test_a_feeders_drift_is_reported_once(self, drift):
        declared = [aggregated("all", "ours"), self.feeders[0]]
        wider = rule("get list", "pods")
        live = [aggregated("all", "ours", wider), role("pods", wider, labels={"ours": "true"})]
        assert drift(live, declared).permissions == [("granted", "ClusterRole/pods", "list", "pods", None)]

    @pytest.mark.parametrize("declared", [aggregated("all", "ours"), role("all", rule("get", "pods"))])
    def test_a_changed_or_new_selector_shows_what_it_brings(self, drift, declared):
        found = drift([aggregated("all", "theirs", rule("get", "secrets")), *self.feeders], [declared])
        assert "aggregationRule" in found.details
        assert found.permissions == [
            ("granted", "ClusterRole/all", "get", "secrets", None),
            ("revoked", "ClusterRole/all", "get", "pods", None),
        ]

    def test_a_role_that_no_longer_aggregates(self, drift):
        found = drift([role("all", rule("get", "pods")), *self.feeders], [aggregated("all", "ours")])
        assert (found.objects, found.permissions) == ([("ClusterRole/all", "changed")], [])


class TestOtherBindings:
    @pytest.mark.parametrize(
        "subject",
        [
            APP,
            user("system:serviceaccount:ops:app"),
            group("system:serviceaccounts:ops"),
            group("system:serviceaccounts"),
            group("system:authenticated"),
        ],
    )
    def test_however_the_account_is_reached(self, drift, subject):
        found = drift(edited(SECRETS, binding("extra", "secrets", subject)))
        assert found.permissions == [("granted", "ServiceAccount/ops/app", "get", "secrets", None)]
        assert found.objects == [("ClusterRoleBinding/extra", "added")]
        assert found.flags[0]
        assert found.remedies == ["kubectl delete clusterrolebinding/extra"]

    def test_only_the_account_is_taken_out_of_a_shared_binding(self, drift):
        shared = binding(
            "extra", "secrets", user("ann"), {"kind": "ServiceAccount", "name": "app"}, namespace="ops"
        )
        found = drift(edited(SECRETS, shared))
        assert found.permissions == [("granted", "ServiceAccount/ops/app", "get", "secrets", "ops")]
        assert json.loads(shlex.split(found.remedies[0])[-1]) == [
            {"op": "test", "path": "/subjects/1/name", "value": "app"},
            {"op": "remove", "path": "/subjects/1"},
        ]

    def test_a_built_in_role_is_known_though_the_dump_lacks_it(self, drift):
        found = drift(edited(binding("extra", "cluster-admin", APP)))
        assert ("granted", "ServiceAccount/ops/app", "*", "*", None) in found.permissions

    def test_an_unknown_role_is_a_doubt(self, drift):
        found = drift(edited(binding("extra", "unknown", APP)))
        assert not found
        assert (
            "ClusterRoleBinding/extra refers to it, and it is in none of the sources [unknown-role]"
            in found.stderr
        )

    def test_a_declared_role_bound_more_widely(self, drift):
        declared = [DECLARED[1], binding("app", "app", APP, namespace="ops")]
        found = drift([*declared, binding("everywhere", "app", APP)], declared)
        assert found.permissions == [("granted", "ServiceAccount/ops/app", "get", "endpoints", None)]

    def test_a_declared_binding_to_somebody_elses_role_counts_as_held(self, drift):
        declared = [binding("app", "secrets", APP)]
        assert not drift([*declared, SECRETS, binding("again", "secrets", APP)], declared)

    @pytest.mark.parametrize("setting", ["1.29", "1.34,all-gates"])
    def test_what_the_bootstrap_policy_gives_everybody_is_left_out(self, drift, run, setting):
        live = edited(base=DECLARED + run("render", f"builtin@{setting}", "--format", "json").json["items"])
        assert not drift(live)
        assert ("ClusterRoleBinding/system:discovery", "added") in drift(
            live, DECLARED, "--no-builtin"
        ).objects

    def test_a_widened_bootstrap_role_is_restored_and_its_binding_kept(self, drift):
        name = "system:basic-user"
        found = drift(
            edited(role(name, rule("get", "secrets")), binding(name, name, group("system:authenticated")))
        )
        assert found.permissions == [("granted", "ServiceAccount/ops/app", "get", "secrets", None)]
        assert found.objects == [(f"ClusterRole/{name}", "changed")]
        assert [shlex.split(each)[:3] for each in found.remedies] == [
            ["kubectl", "patch", f"clusterrole/{name}"]
        ]


def test_a_widened_built_in_role_is_drift_in_a_dump_of_any_size(drift):
    declared = [binding("b", "system:auth-delegator", APP)]
    found = drift([*declared, role("system:auth-delegator", rule("get", "secrets"))], declared)
    assert found.objects == [("ClusterRole/system:auth-delegator", "changed")]


class TestFacts:
    @staticmethod
    def namespace(name, level=None):
        labels = {"pod-security.kubernetes.io/enforce": level} if level else {}
        return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}

    @pytest.mark.parametrize("level", ["privileged", None])
    def test_another_pod_security_level_is_drift(self, drift, level):
        declared = [*DECLARED, self.namespace("ops", "restricted"), self.namespace("web")]
        live = [*DECLARED, self.namespace("ops", level), self.namespace("web", "baseline")]
        assert drift(live, declared).remedies == [
            "kubectl patch namespace/ops --type=merge -p "
            """'{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}'"""
        ]
        assert not drift(live, declared, "--ignore=Namespace/ops")
        assert not drift(declared, declared)

    def test_a_dump_without_namespaces_is_a_doubt_only_if_a_level_is_declared(self, drift):
        assert "[uncompared-kind]" in drift(DECLARED, [*DECLARED, self.namespace("ops", "baseline")]).stderr
        assert "doubt" not in drift(DECLARED, [*DECLARED, self.namespace("ops")]).stderr

    def test_another_member_of_a_declared_group_is_drift(self, drift):
        ops = {"apiVersion": "user.openshift.io/v1", "kind": "Group", "metadata": {"name": "ops"}}
        found = drift([*DECLARED, ops | {"users": ["ann", "eve"]}], [*DECLARED, ops | {"users": ["ann"]}])
        assert found.details == "only live: eve in ops"
        assert found.remedies == ["""kubectl patch group/ops --type=merge -p '{"users":["ann"]}'"""]


def test_a_dump_of_one_namespace_is_not_passed_as_whole(drift, run):
    builtin = run("render", "builtin", "--format", "json").json["items"]
    cluster_wide = [each for each in builtin if "namespace" not in each["metadata"]]
    assert "no RoleBinding of kube-system" in drift(DECLARED + cluster_wide).stderr
    assert "warning" not in drift(DECLARED + builtin).stderr


def test_a_dump_without_a_whole_kind_is_not_passed_as_whole(drift):
    found = drift(DECLARED[1:])
    assert found.objects == [("ServiceAccount/ops/app", "removed")]
    assert "live.json holds no ServiceAccount at all" in found.stderr
    assert "live.json holds no Role or RoleBinding, so what those give" in found.stderr


@pytest.mark.parametrize("name", ["it's $(echo x); `y`", "--all", "two\nlines\x1b[2J\u202e7"])
def test_a_name_reaches_kubectl_as_it_is_and_the_terminal_as_text(drift, name):
    (command,) = drift(edited(SECRETS, binding(name, "secrets", APP))).remedies
    assert command.isprintable()
    script = f"kubectl() {{ printf '%s|' \"$@\"; }}; {command}"
    echoed = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    assert echoed.decode() == f"delete|clusterrolebinding/{name}|"


def test_the_text_says_which_side_is_which_and_how_to_mend(drift, run):
    drift(edited(role("app", rule("update", "endpoints"))))
    result = run("drift", "declared.json", "--live", "live.json")
    partial = "  ? live.json holds no Role or RoleBinding, so what those give the accounts is not checked\n"
    assert result.stdout == (
        "live.json has drifted from declared.json (+ is only live, - is only declared):\n\n"
        "ClusterRole/app (held by 1 subject)\n  + update on endpoints\n  - get on endpoints\n\n"
        "1 permission granted, 1 revoked.\n\n"
        f"See also the 1 remark:\n{partial}\n"
        f"To mend it, review and run:\n  {RECONCILE}\n\n{NOT_EXAMINED}\n"
    )
    same = run("drift", "declared.json", "--live", "declared.json").stdout
    assert same.startswith("declared.json matches the 3 objects of declared.json, but see the 1 remark:\n")


def test_what_an_overlay_removes_must_not_be_live(run, project):
    overlay = "from rbacgen import *\nfrom rbacgen import bootstrap\n"
    overlay += 'policy = Policy(remove("system:kube-dns"), base=bootstrap.policy)\n'
    project.write({"policy/__init__.py": overlay})
    assert run("drift", "--live", "policy").exit_code == 0
    result = run("drift", "--live", "builtin", "--format", "json")
    assert (result.exit_code, result.json["remedies"]) == (
        1,
        ["kubectl delete clusterrole/system:kube-dns", "kubectl delete clusterrolebinding/system:kube-dns"],
    )


def test_a_dump_is_not_clean_beside_a_release_that_has_no_data(run, project):
    project.write({"same.json": listed(DECLARED)})
    result = run("drift", "same.json@1.99", "--live", "same.json")
    assert (result.exit_code, "No drift" in result.stdout, "1.99" in result.stdout) == (1, False, True)
