"""Builders of manifests, and a small policy to find drift from."""

import copy

from tests.support.manifests import RBAC, manifest

AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate"
APP = {"kind": "ServiceAccount", "name": "app", "namespace": "ops"}


def rule(verbs, resource):
    return {"apiGroups": [""], "resources": [resource], "verbs": verbs.split()}


def role(name, *rules, **fields):
    return manifest("ClusterRole", name, rules=list(rules), **fields)


def aggregated(name, label, *rules):
    return role(name, *rules, aggregationRule={"clusterRoleSelectors": [{"matchLabels": {label: "true"}}]})


def binding(name, role_name, *subjects, namespace=None):
    kind = "RoleBinding" if namespace else "ClusterRoleBinding"
    reference = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role_name}
    return manifest(kind, name, namespace, roleRef=reference, subjects=list(subjects))


def account(**fields):
    return manifest("ServiceAccount", "app", "ops", **fields)


def group(name):
    return {"kind": "Group", "name": name}


def user(name):
    return {"kind": "User", "name": name}


DECLARED = [account(), role("app", rule("get", "endpoints")), binding("app", "app", APP)]
SECRETS = role("secrets", rule("get", "secrets"))


def edited(*changed, base=DECLARED):
    by_key = {(each["kind"], each["metadata"]["name"]): each for each in (*base, *changed)}
    return copy.deepcopy(list(by_key.values()))
