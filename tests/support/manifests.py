"""Tiny builders for manifests. A rule reads `get,list apps:deployments name1,name2` or `get /metrics`."""

import json

VERSION = "rbac.authorization.k8s.io/v1"


def rule(text):
    verbs, target, *names = text.split()
    if target.startswith("/") or ":" not in target:
        return {"verbs": verbs.split(","), "nonResourceURLs": target.split(",")}
    groups, resources = target.split(":")
    return {
        "verbs": verbs.split(","),
        "apiGroups": ["" if group == "core" else group for group in groups.split(",")],
        "resources": resources.split(","),
        **({"resourceNames": names[0].split(",")} if names else {}),
    }


def _head(kind, name, namespace, labels=None):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    metadata |= {"labels": labels} if labels else {}
    return {"apiVersion": VERSION, "kind": kind if namespace else f"Cluster{kind}", "metadata": metadata}


def role(name, *rules, namespace="", labels=None, selects=None):
    aggregation = {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": selects}]}} if selects else {}
    return {**_head("Role", name, namespace, labels), **aggregation, "rules": [rule(each) for each in rules]}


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
