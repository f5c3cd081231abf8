"""Proofs for all settings at once, beside a live server's answers in each setting and beside real Helm."""

import os
import random
import time
from dataclasses import replace

import pytest

from rbacgen import User
from rbacgen.analyses.proofs import Prover
from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import Binding, Role, Selector, Subject
from rbacgen.sources.source import Options, Source
from rbacgen.sources.views import View
from scripts.binaries import binary
from tests.support.conditional import UNDATED_SPACE, all_settings, random_conditional
from tests.support.manifests import RBAC, as_file, manifest
from tests.support.strategies import NAMES

pytestmark = pytest.mark.conformance

USERS = ("ann", "bob")
QUESTIONS = [
    (user, verb, group, resource, namespace)
    for user in USERS
    for verb, group, resource in (("get", "", "pods"), ("list", "apps", "jobs"), ("get", "", "pods/log"))
    for namespace in ("east", "west")
]


def prefixed(item, prefix):
    """So that all the settings of all the policies can share one server."""

    def labels(pairs):
        return tuple((prefix + key, value) for key, value in pairs)

    item = replace(item, name=prefix + item.name, labels=labels(item.labels))
    if isinstance(item, Binding):
        subjects = tuple(replace(each, name=prefix + each.name) for each in item.subjects)
        return replace(item, role_name=prefix + item.role_name, subjects=subjects)
    if isinstance(item, Role) and item.selectors:
        selectors = (
            Selector(labels(each.labels), tuple(r._replace(key=prefix + r.key) for r in each.requirements))
            for each in item.selectors
        )
        return replace(item, selectors=tuple(selectors))
    return item


def wait_for_aggregation(server):
    def versions():
        return [
            each["metadata"]["resourceVersion"]
            for each in server.get(f"/apis/{RBAC}/v1/clusterroles")["items"]
        ]

    before, deadline = None, time.monotonic() + 120
    while before != (before := versions()) or not server.get(f"/apis/{RBAC}/v1/clusterroles/admin").get(
        "rules"
    ):
        assert time.monotonic() < deadline
        time.sleep(3)


def answers(server, prefix, user, verb, group, resource, namespace):
    parent, _, part = resource.partition("/")
    for name in (*NAMES, "other"):
        attributes = {"verb": verb, "group": group, "resource": parent, "subresource": part, "name": name}
        review = {
            "spec": {"user": prefix + user, "resourceAttributes": {**attributes, "namespace": namespace}}
        }
        yield server.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)[1][
            "status"
        ]["allowed"]


def test_a_proof_fails_in_just_the_settings_in_which_the_server_breaks_it(server):
    subjects, settings = [Subject("User", each) for each in USERS], list(all_settings(UNDATED_SPACE))
    policies = [random_conditional(random.Random(seed), UNDATED_SPACE, 4, subjects) for seed in range(12)]
    objects = [
        to_manifest(prefixed(item, f"p{number}-s{at}-"))
        for number, rbac in enumerate(policies)
        for at, (_, setting) in enumerate(settings)
        for item in rbac.resolve(setting)
    ]
    namespaces = [{**manifest("Namespace", name), "apiVersion": "v1"} for name in ("east", "west")]
    server.kubectl("create", "--validate=false", "-f", "-", input=as_file([*namespaces, *objects]))
    server.start_controller_manager("--controllers=clusterrole-aggregation", "--kube-api-qps=500")
    wait_for_aggregation(server)
    gated = 0
    for number, rbac in enumerate(policies):
        source = Source("random", rbac, setting=settings[0][1])
        view = View([source], Options(no_builtin=True))
        if view.aggregation_cycles:
            continue
        prover = Prover.of(view)
        for question in QUESTIONS:
            user, verb, group, resource, namespace = question
            live = [list(answers(server, f"p{number}-s{at}-", *question)) for at in range(len(settings))]
            for claim, breaks in ((User(user).can, lambda found: not all(found)), (User(user).cannot, any)):
                verdict = prover.prove(claim(verb).on(group, resource).within(namespace).as_written())
                broken = [
                    witness for (witness, _), found in zip(settings, live, strict=True) if breaks(found)
                ]
                assert verdict.witness in (broken or [None]), (number, question)
                gated += 0 < len(broken) < len(settings)
    assert gated > 20


CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
    "chart/values.yaml": "debug: {enabled: false}\nrbac: {narrow: true}\n",
    "chart/templates/rbac.yaml": """
        {{- if .Values.debug.enabled }}
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: debug, namespace: ops}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
        subjects: [{kind: Group, name: devs}]
        {{- end }}
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: app}
        roleRef:
          apiGroup: rbac.authorization.k8s.io
          kind: ClusterRole
          name: {{ if .Values.rbac.narrow }}view{{ else }}cluster-admin{{ end }}
        subjects: [{kind: ServiceAccount, name: app, namespace: ops}]
    """,
    "rbacgen.toml": """
        source = "helm:chart"
        assume.privileged-pods = false
        [[expect]]
        only = "ServiceAccount/ops/*"
        may_become_admin = true
        [[expect]]
        only = []
        may_become_admin = true
        when = "rbac.narrow"
        [[expect]]
        subject = "Group/devs"
        can = "list resourceclaims"
        within = "ops"
        when = "debug.enabled"
    """,
}


def test_a_charts_counterexample_is_given_as_set_flags(project, run, monkeypatch):
    monkeypatch.setenv("PATH", f"{binary('helm').parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("KUBECONFIG", str(project.path / "no-cluster"))
    project.write(CHART)
    broken, proved, mixed = run("check", "--format", "json").json["expectations"]
    head = broken["detail"].splitlines()[0]
    assert all(each in head for each in ("--set", "debug.enabled=true", "rbac.narrow=false"))
    assert "templates/rbac.yaml" in broken["chains"][0]["steps"][0]["file"]
    assert (proved["holds"], proved["exhaustive"]) == (True, True)
    assert "--set debug.enabled=true --feature-gates DynamicResourceAllocation=false" in mixed["detail"]
