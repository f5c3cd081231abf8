"""Hooks, accounts, namespaces and proxies: what lint learns from the objects beside RBAC."""

import pytest

from rbacgen.model.facts import HOOK
from tests.lint.builders import account, as_yaml, binding, findings, namespace, role, verdicts, workload


def hook(phases, weight=None, policy=None):
    given = {HOOK: phases, f"{HOOK}-weight": weight, f"{HOOK}-delete-policy": policy}
    return {key: value for key, value in given.items() if value}


def of(check, manifests):
    return [each for each in findings(manifests) if each.check == check]


@pytest.mark.parametrize(
    ("of_account", "job", "is_late"),
    [
        ({}, {"hook": "pre-upgrade"}, False),
        ({}, {"hook": "post-delete"}, True),
        (hook("pre-install"), {"hook": "pre-install"}, False),
        (hook("pre-install"), {"hook": "pre-install", "name": "a"}, True),
        (hook("pre-install", "-1"), {"hook": "pre-install", "name": "a"}, False),
        (hook("pre-install", "10"), {"hook": "pre-install", "weight": "9"}, True),
        (hook("post-install"), {"hook": "pre-install"}, True),
        (hook("pre-install"), {"hook": "pre-install, pre-upgrade"}, False),
        (hook("pre-install", policy="hook-succeeded"), {"hook": "pre-install, pre-upgrade"}, True),
        (hook("pre-install"), {}, False),
        (hook("pre-install", policy="before-hook-creation,hook-succeeded"), {}, True),
    ],
)
def test_a_hooks_account_must_be_there_first(of_account, job, is_late):
    assert bool(of("hook-order", [account("app", annotations=of_account), workload("Job", **job)])) == is_late


def test_a_hook_that_comes_before_its_role_is_a_warning():
    early = {"annotations": hook("pre-install", "-1")}
    manifests = [account("app", **early), binding("app", **early), workload("Job", hook="pre-install")]
    (found,) = of("hook-order", [*manifests, role("get core:pods")])
    assert (found.severity, found.facts) == ("warning", ("ClusterRole/app pre-install",))
    assert of("hook-order", [*manifests, role("get core:pods", **early)]) == []


def test_an_open_namespace_is_reported_once_and_only_if_the_source_defines_it():
    tenants = [binding("edit", each, name=each, namespace="ops") for each in ("ann", "bob")]
    assert verdicts(of("open-namespace", [namespace(), *tenants])) == [("open-namespace", "warning")]
    assert verdicts(of("open-namespace", [namespace("other"), *tenants])) == [("open-namespace", "note")]
    assert verdicts(of("open-namespace", [namespace("default"), *tenants])) == []


def test_a_cluster_that_confines_pods_otherwise_has_no_open_namespace(run, project):
    project.write({"rbacgen.toml": "[assume]\nprivileged-pods = false\n"})
    assert run("lint", "-", input=as_yaml([namespace(), binding("edit", namespace="ops")])).exit_code == 0


def test_a_subresource_that_a_proxy_asks_for_is_no_slip():
    text = "authorization:\n  resourceAttributes:\n    resource: nodes\n    subresource: scores\n"
    config = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "proxy"},
        "data": {"c.yaml": text},
    }
    assert findings([config, role("get core:nodes/scores")]) == []
    assert verdicts(findings([config, role("get core:pods/scores")])) == [("unknown-subresource", "warning")]


def test_the_default_account_is_there_for_any_hook():
    assert (
        of("hook-order", [account("default"), workload("Job", hook="pre-install", runs_as="default")]) == []
    )
