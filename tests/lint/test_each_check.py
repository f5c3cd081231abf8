"""For each check, an input where it fires and one where it nearly does."""

from dataclasses import replace

import pytest

from rbacgen import ClusterRole, Controller, Gate, Policy, allow, rules_of
from rbacgen.analyses.lint import Installer, LintSettings, lint
from rbacgen.analyses.lint.topics import CHECKS, TOPIC_OF
from rbacgen.model.facts import POD_SECURITY
from rbacgen.model.objects import Account
from rbacgen.model.origin import NOWHERE
from rbacgen.model.rbac import Rbac
from rbacgen.model.space import SettingSpace
from rbacgen.sources.layers import layered_policy
from rbacgen.sources.source import Source
from rbacgen.sources.views import View
from tests.lint.builders import (
    RBAC,
    account,
    binding,
    findings,
    granted,
    namespace,
    role,
    rule,
    view_of,
    workload,
)

A, B = Gate("A", default=False), Gate("B", default=False)
PODS = allow("get").on("", "pods")
SECRETS = allow("*").on("", "secrets")
TO_VIEW = {f"{RBAC}/aggregate-to-view": "true"}
TO_EDIT = {f"{RBAC}/aggregate-to-edit": "true"}
SELECTS_X = [{"matchLabels": {"x": "true"}}]
BINDER = granted("bind rbac:clusterroles", to="ops/binder", name="binder")
CREATE = Gate("Create", default=True, value="serviceAccount.create")
OPERAND = role("get core:pods", name="operand")
ADMISSION = "admissionregistration.k8s.io"


def pair(fires, nearly, **where):
    return granted(fires, **where), granted(nearly, **where)


def edit_without(*rules):
    return Policy(ClusterRole("app", rules_of("edit").without(*rules)))


def chart(manifests, **more):
    return replace(view_of(manifests).sources[0], **more)


def in_lab(bound):
    return lambda: chart([account("app", "lab"), bound]).conditional


CASES = {
    "joined-entries": pair(rule("get core:pods") | {"verbs": ["get, list"]}, "get,list core:pods"),
    "partial-wildcard": pair("get core:pods/*", "get core:*/log"),
    "version-in-group": pair("get example.com/v1:widgets", "get v1.example.com:widgets"),
    "unknown-group": pair("get autoscaling.k8s.io:horizontalpodautoscalers", "get autoscaling.k8s.io:vpas"),
    "not-served": pair("use policy:podsecuritypolicies", "get policy:poddisruptionbudgets"),
    "resource-alias": pair("get core:svc", "get example.com:svc"),
    "wrong-group": pair("get core:deployments", "get core,apps:deployments,pods"),
    "unknown-subresource": pair("get core:configmaps/status", "update core:configmaps/finalizers"),
    "unknown-resource": pair("get core:podz", "get example.com:podz"),
    "unknown-verb": pair("gett example.com:widgets", "rotate example.com:widgets"),
    "inapplicable-verb": pair("delete core:pods/eviction", "create,delete core:pods,pods/eviction"),
    "name-pattern": pair("get core:secrets names=app-*", "sign certificates.k8s.io:signers names=x.io/*"),
    "nameless-verb": pair("create core:configmaps names=a", "create core:pods/eviction names=a"),
    "unmatchable-url": pair("get /apis/*/status", "get /apis/*"),
    "out-of-scope": pair("list core:namespaces", "get core:namespaces", namespace="ops"),
    "invalid-object": ([binding("view", "/app")], [binding("view", "/app", namespace="ops")]),
    "defined-twice": ([role("get core:pods"), role("get core:nodes")], [role("get core:pods")] * 2),
    "missing-role": ([binding("view", namespace="ops", kind="Role")], [binding("view", namespace="ops")]),
    "undeclared-account": ([account("custom"), binding("view")], [binding("view")]),
    "futile-binding": (
        [binding("system:auth-delegator", namespace="ops")],
        [binding("view", namespace="ops")],
    ),
    "empty-selector": (
        [role(selects=SELECTS_X), role("get core:pods", name="part", labels={"x": "True"})],
        [role(selects=SELECTS_X), role("get core:pods", name="part", labels={"x": "true"})],
    ),
    "universal-selector": (
        [role(selects=[{"matchExpressions": [{"key": "x", "operator": "DoesNotExist"}]}])],
        [role(selects=[{"matchExpressions": [{"key": "x", "operator": "Exists"}]}])],
    ),
    "overwritten-rules": ([role("get core:pods", selects=SELECTS_X)], [role(selects=SELECTS_X)]),
    "impossible-condition": (
        Policy(Controller("app", PODS.when(A)).when(~A)),
        Policy(Controller("app", PODS.when(A)).when(~B)),
    ),
    "idle-gate": (
        Policy(Controller("app", PODS.when(A & (B | ~B)))),
        Policy(Controller("app", PODS.when(A & ~B))),
    ),
    "list-without-watch": pair("list core:pods", "list core:componentstatuses"),
    "one-event-group": pair("create core:events", "get core:events"),
    "redundant-rule": (
        granted("get core:pods", "get core:pods names=a"),
        granted("get core:pods", "get,update core:pods names=a"),
    ),
    "cluster-admin": pair("* *:*", "* *:* names=a"),
    "wildcard": pair("get apps:*", "get custom.metrics.k8s.io:*"),
    "read-secrets": pair("list core:secrets", "get core:secrets names=a"),
    "escalate": pair("escalate rbac:roles", "escalate rbac:clusterroles", namespace="ops"),
    "bind": pair("* rbac:clusterroles", "* rbac:clusterrolebindings"),
    "bind-powerful-role": pair("bind rbac:clusterroles names=edit", "bind rbac:clusterroles names=view"),
    "impersonate": pair("impersonate core:serviceaccounts", "impersonate core:users", namespace="ops"),
    "pod-exec": pair("create core:pods/exec", "create core:pods/eviction"),
    "node-proxy": (granted("get core:nodes/proxy"), granted("get core:nodes/proxy", namespace="ops")),
    "create-token": pair("create core:serviceaccounts/token", "create core:serviceaccounts"),
    "system-workloads": (
        granted("create batch:jobs", namespace="kube-system"),
        granted("create batch:jobs", namespace="ops"),
    ),
    "admission-control": pair(
        f"patch {ADMISSION}:mutatingwebhookconfigurations", f"get {ADMISSION}:mutatingwebhookconfigurations"
    ),
    "approve-certificates": pair(
        "update certificates.k8s.io:certificatesigningrequests/approval",
        "update certificates.k8s.io:certificatesigningrequests/status",
    ),
    "change-pods": (granted("patch core:pods"), granted("patch core:pods/status")),
    "api-services": pair(
        "patch apiregistration.k8s.io:apiservices", "get apiregistration.k8s.io:apiservices"
    ),
    "node-certificates": pair(
        "create certificates.k8s.io:certificatesigningrequests/nodeclient",
        "create certificates.k8s.io:certificatesigningrequests/selfnodeclient",
    ),
    "persistent-volumes": pair("create core:persistentvolumes", "create core:persistentvolumeclaims"),
    "namespace-labels": pair("patch core:namespaces", "get core:namespaces", namespace="ops"),
    "aws-auth": pair("patch core:configmaps", "patch core:configmaps names=lock", namespace="kube-system"),
    "exec-without-create": pair("get core:pods/portforward", "get,create core:pods/portforward"),
    "unbound-role": ([role(name="a"), binding("view")], [role(name="a", labels=TO_EDIT), binding("view")]),
    "ignored-namespace": (
        [binding("view") | {"subjects": [{"kind": "Group", "name": "devs", "namespace": "ops"}]}],
        [binding("view", "@devs")],
    ),
    "unmatchable-subject": (
        [binding("view", "@system:serviceaccount:ops")],
        [binding("view", "@system:serviceaccounts:ops", "system:serviceaccount:ops:app")],
    ),
    "still-reachable": (edit_without(SECRETS), Policy(ClusterRole("app", rules_of("view").without(PODS)))),
    "broad-subject": ([binding("view", "@system:authenticated")], [binding("view", "system:authenticated")]),
    "default-account": ([binding("view", "ops/default")], [binding("view", "default/app")]),
    "widened-view": ([role("get core:secrets", labels=TO_VIEW)], [role("get core:secrets", labels=TO_EDIT)]),
    "escalation-path": (
        [*BINDER, *granted("create core:pods", to="alice", namespace="ops")],
        [*BINDER, *granted("create core:pods", to="alice", namespace="dev")],
    ),
    "installer-escalation": (
        [*granted("get core:pods", to="ci"), role("get core:nodes", name="other")],
        [*granted("get core:pods", to="ci"), role("get core:pods", name="other", namespace="ops")],
    ),
    "installer-cannot-create": pair(
        "get,create rbac:clusterroles,clusterrolebindings",
        "get,create,patch rbac:clusterroles,clusterrolebindings",
        to="ci",
    ),
    "installer-own-rights": ([binding("cluster-admin", "ci")], [binding("cluster-admin", "alice")]),
    "hook-order": (
        [account("app"), workload("Job", hook="pre-install")],
        [account("app"), workload("Job", hook="post-install")],
    ),
    "wrong-account": ([binding("view"), workload(runs_as=None)], [binding("view"), workload()]),
    "change-all-nodes": (
        [*granted("patch core:nodes"), workload("DaemonSet")],
        [*granted("patch core:nodes"), workload("Deployment")],
    ),
    "open-namespace": (
        [namespace(), binding("edit", namespace="ops")],
        [namespace(**{POD_SECURITY: "baseline"}), binding("edit", namespace="ops")],
    ),
    "idle-option": (
        chart([account("app")], create_options=(("serviceAccount.create", NOWHERE),)),
        Source(
            "chart",
            Rbac(
                [Account("ServiceAccount", "app", "ops", origin=NOWHERE.narrowed(CREATE))],
                SettingSpace([CREATE]),
            ),
            create_options=(("serviceAccount.create", NOWHERE),),
        ),
    ),
    "fixed-namespace": (
        chart([account("app"), binding("view")], elsewhere=in_lab(binding("view"))),
        chart([account("app"), binding("view")], elsewhere=in_lab(binding("view", "lab/app"))),
    ),
    "operand-escalation": (
        {"operator": [*granted("create rbac:clusterroles"), workload()], "operand": [OPERAND]},
        {"operator": [*granted("create,escalate rbac:clusterroles"), workload()], "operand": [OPERAND]},
    ),
    "stale-waiver": (
        [role("get core:pods", annotations={"waive.rbacgen/unknown-resource": "it is a test"})],
        [role("get core:podz", annotations={"waive.rbacgen/unknown-resource": "it is a test"})],
    ),
}


def severities(check, given):
    if isinstance(given, Policy):
        found = lint(View([Source("policy", layered_policy(given), given, given.setting())]), LintSettings())
    elif isinstance(given, Source):
        found = lint(View([given]), LintSettings())
    elif isinstance(given, dict):
        found = lint(View(view_of(each).sources[0] for each in given.values()), LintSettings())
    else:
        found = findings(given, "1.35", installer=Installer("ci") if check.startswith("installer") else None)
    return {finding.severity for finding in found if finding.check == check}


@pytest.mark.parametrize("check", CHECKS)
def test_it_fires(check):
    assert severities(check, CASES[check][0]) == {CHECKS[check].severity}


@pytest.mark.parametrize("check", CHECKS)
def test_it_nearly_fires(check):
    assert severities(check, CASES[check][1]) == set()


@pytest.mark.parametrize("check", CHECKS.values(), ids=CHECKS)
def test_it_has_a_text_and_a_topic(check):
    assert len(check.text) > len(check.summary)
    assert check in TOPIC_OF[check.name].checks
