"""The real Helm gives a chart of the user's own the rules that the policy has in that setting."""

import itertools

import pytest
import yaml

from rbacgen import ClusterRole, Gate, Policy, Role, allow, alpha, beta, since, when
from rbacgen.api import chart_files, rules_file, template_file
from rbacgen.model.manifest import rule_manifest
from rbacgen.outputs.render.helm.expressions import literal, template_scalar
from rbacgen.support.disk import write_files
from scripts.binaries import binary
from tests.conformance.test_helm import Helm, rendered
from tests.ship.policies import TEXTS, holding

pytestmark = pytest.mark.conformance

NESTED = Gate("Nested", default=True, value="config.cluster-wide.on")
NAMESPACES = Gate("Namespaces", default=False, value="watch.namespaces")
LISTED = Gate(
    "Listed", default=False, template='has (dict "name" "L" "enabled" true) (.Values.options | default list)'
)
MAPPED = Gate("Mapped", default=False, requires=[NESTED])
DATED = Gate("Dated", alpha("1.32"), beta("1.33", default=True), value="featureGates.dated")
POLICY = Policy(
    ClusterRole(
        "system:manager",
        allow("get", when(LISTED, "list")).on("", "pods", when(MAPPED, "nodes")).when(NESTED),
        allow("get").on("", "secrets").named(when(NAMESPACES, "a")),
        allow("get").on("", "services").when(DATED & since("1.33")),
    ),
    ClusterRole("plain", allow("get").on_urls("/metrics")),
    ClusterRole("empty"),
    Role("local", allow("get").on("", "events"), namespace="ops").when(~NESTED),
    releases=("1.32", "1.34"),
)
SETTINGS = [
    ({}, {}),
    (
        {
            "config": None,
            "watch": {},
            "options": [{"name": "L", "enabled": False}],
            "featureGates": {"NotOurs": "x"},
        },
        {},
    ),
    (
        {"config": {"cluster-wide": {"on": False}}, "featureGates": {"dated": False}},
        {"Nested": False, "Dated": False},
    ),
    (
        {"watch": {"namespaces": ["a"]}, "options": [{"name": "L", "enabled": True}]},
        {"Namespaces": True, "Listed": True},
    ),
    (
        {"watch": {"namespaces": ""}, "featureGates": {"Mapped": True, "dated": True}},
        {"Mapped": True, "Dated": True},
    ),
]


@pytest.fixture(params=["helm", "helm4"])
def helm(request, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.conformance.test_helm.binary", lambda _: binary(request.param))
    return Helm(tmp_path)


def install(helm, policy, context="$"):
    own = ""
    for role in policy.conditional.roles:
        name = literal(f"mine.{'namespacedRules' if role.namespace else 'rules'}.{role.name}")
        own += f"---\nkind: {role.kind}\nmetadata:\n  name: {template_scalar(role.name)}\n"
        own += f"  namespace: {role.namespace!r}\nrules: {{{{- include {name} {context} | nindent 2 }}}}\n"
    chart = {"Chart.yaml": "{apiVersion: v2, name: mine, version: 1.0.0}", "templates/own.yaml": own}
    write_files(helm.chart, chart | rules_file(policy, "mine"))


def rules(policy, release=None, gates=None):
    rbac = policy.resolve(release, gates)
    found = {role.key: rbac.role(role.key) for role in policy.conditional.roles}
    return {key: [rule_manifest(rule) for rule in role.rules] if role else [] for key, role in found.items()}


def test_each_role_gets_the_rules_of_the_setting(helm):
    install(helm, POLICY)
    for (values, gates), release in itertools.product(SETTINGS, ("1.32", "1.34")):
        printed = helm.objects(release=release, **values)
        assert {key: each["rules"] for key, each in printed.items()} == rules(POLICY, release, gates), values


def test_awkward_text_stays_text(helm):
    install(helm, policy := holding(TEXTS))
    assert {key: each["rules"] for key, each in helm.objects().items()} == rules(policy)


def test_what_cannot_be_meant_is_refused(helm):
    install(helm, POLICY)
    off = {"cluster-wide": {"on": False}}
    assert "requires Nested" in helm.refusal(config=off, featureGates={"Mapped": True})
    assert "would count as true" in helm.refusal(watch={"namespaces": "false"})
    install(helm, POLICY, context='"text"')
    assert "Pass $ to" in helm.refusal()


def test_a_chart_can_add_rules_of_its_own(helm):
    install(helm, POLICY)
    line = 'rules: {{- concat (include "mine.namespacedRules.local" . | fromYamlArray) .Values.extra | toYaml | nindent 2 }}'  # noqa: E501
    write_files(helm.chart, {"templates/own.yaml": line})
    assert yaml.safe_load(helm.attempt(extra=[{"verbs": ["get"]}]).stdout) == {"rules": [{"verbs": ["get"]}]}


@pytest.mark.parametrize("is_whole", [True, False])
def test_the_other_helm_formats_read_the_same_values(helm, is_whole):
    own = {"Chart.yaml": "{apiVersion: v2, name: mine, version: 1.0.0}"}
    write_files(helm.chart, chart_files(POLICY) if is_whole else own | template_file(POLICY))
    for values, gates in (SETTINGS[0], SETTINGS[2]):
        assert helm.objects(release="1.34", **values) == rendered(POLICY.resolve("1.34", gates))
    given = {
        "watch": {"namespaces": True},
        "options": [{"name": "L", "enabled": True}],
        "featureGates": {"Mapped": True},
    }
    assert helm.objects(**given) == rendered(POLICY.resolve(None, "Namespaces=true,Listed=true,Mapped=true"))
    assert "is set by config.cluster-wide.on" in helm.refusal(featureGates={"Nested": False})


def test_a_requirement_holds_from_its_release_on(helm):
    first = Gate("First", default=False)
    second = Gate("Second", default=False, requires_since={"1.34": [first]})
    helm.load(Policy(ClusterRole("r").when(second), releases=("1.33", "1.34")))
    assert len(helm.objects(release="1.33", featureGates={"Second": True})) == 1
    assert "requires First" in helm.refusal(release="1.34", featureGates={"Second": True})
