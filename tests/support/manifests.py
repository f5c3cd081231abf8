"""Tiny builders for manifests. A rule reads `get,list apps:deployments name1,name2` or `get /metrics`."""

import json

RBAC = "rbac.authorization.k8s.io"
VERSION = f"{RBAC}/v1"
# In capitals, the words stand for themselves.
_GROUPS = {"core": "", "rbac": RBAC, "CORE": "core", "RBAC": "rbac"}


def rule(text):
    if isinstance(text, dict):
        return text
    verbs, target, *names = text.split()
    if target.startswith("/") or ":" not in target:
        return {"verbs": verbs.split(","), "nonResourceURLs": target.split(",")}
    groups, resources = target.split(":")
    return {
        "apiGroups": [_GROUPS.get(group, group) for group in groups.split(",")],
        "resources": resources.split(","),
        "verbs": verbs.split(","),
        **({"resourceNames": names[0].removeprefix("names=").split(",")} if names else {}),
    }


def manifest(kind, name, namespace=None, labels=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {
        "apiVersion": "v1" if kind == "ServiceAccount" else VERSION,
        "kind": kind,
        "metadata": {key: value for key, value in metadata.items() if value or key == "name"},
        **fields,
    }


def _head(kind, name, namespace, labels=None):
    return manifest(kind if namespace else f"Cluster{kind}", name, namespace, labels)


def role(name, *rules, namespace="", labels=None, selects=None):
    aggregation = {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": selects}]}} if selects else {}
    return {**_head("Role", name, namespace, labels), **aggregation, "rules": [rule(each) for each in rules]}


def namespace(name, level="restricted", **labels):
    labels |= {"pod-security.kubernetes.io/enforce": level} if level else {}
    return manifest("Namespace", name, labels=labels) | {"apiVersion": "v1"}


def subject(text):
    """`ann`, `Group/devs` or `ServiceAccount/ops/backup`."""
    kind, *place, name = text.split("/") if "/" in text else ("User", text)
    return {"kind": kind, "name": name, **({"namespace": place[0]} if place else {})}


def binding(name, role_name, *subjects, namespace="", kind="ClusterRole"):
    reference = {
        "roleRef": {"kind": kind, "name": role_name},
        "subjects": [subject(each) for each in subjects],
    }
    return _head("RoleBinding", name, namespace) | reference


def granted(*rules, to="ann", name="r", namespace=""):
    """A ClusterRole and its binding."""
    return [role(name, *rules), binding(name, name, to, namespace=namespace)]


def as_file(objects):
    return "\n".join(map(json.dumps, objects))
