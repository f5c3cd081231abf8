"""The RBAC that OLM adds of its own accord, for the APIs and webhooks that an operator serves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from rbacgen.model.objects import RBAC_GROUP
from rbacgen.sources.read.derived import derived, entries, mapping_at

_Manifest = Mapping[str, Any]
_VERBS = {"admin": ["*"], "edit": ["create", "update", "patch", "delete"], "view": ["get", "list", "watch"]}


def for_users(csv: _Manifest) -> Iterator[_Manifest]:
    """The roles that give `admin`, `edit` and `view` each resource that the operator owns."""
    for each in _owned(csv, "customresourcedefinitions"):
        name = str(each.get("name", ""))
        plural, _, group = name.partition(".")
        if plural and group:
            yield from _user_roles(each, group, plural)
            rule = _rule(["get"], "apiextensions.k8s.io", "customresourcedefinitions", name)
            yield _feeder(each, "crdview", "view", rule)
    for each in _owned(csv, "apiservicedefinitions"):
        if each.get("name") and each.get("group"):
            yield from _user_roles(each, each["group"], each["name"])


def for_servers(csv: _Manifest, namespace: str) -> Iterator[_Manifest]:
    """A Deployment behind an API service or a webhook may read its certificate, and check its callers."""
    webhooks = map(mapping_at, entries(mapping_at(csv, "spec").get("webhookdefinitions")))
    served = {
        str(each.get("deploymentName")): each for each in (*webhooks, *_owned(csv, "apiservicedefinitions"))
    }
    for deployment in map(mapping_at, entries(mapping_at(csv, "spec", "install", "spec").get("deployments"))):
        if not (cause := served.get(str(deployment.get("name")))):
            continue
        service = f"{deployment['name']}-service"
        secret = f"{service}-cert"
        account = mapping_at(deployment, "spec", "template", "spec").get("serviceAccountName") or "default"
        subjects = [{"kind": "ServiceAccount", "name": account, "namespace": namespace}]
        yield _object(cause, "Role", secret, namespace, rules=[_rule(["get"], "", "secrets", secret)])
        for kind, name, where, role in (
            ("Role", secret, namespace, secret),
            ("ClusterRole", f"{service}-system:auth-delegator", "", "system:auth-delegator"),
            ("Role", f"{service}-auth-reader", "kube-system", "extension-apiserver-authentication-reader"),
        ):
            reference = {"kind": kind, "name": role}
            yield _object(cause, f"{kind}Binding", name, where, roleRef=reference, subjects=subjects)


def _owned(csv: _Manifest, field: str) -> Iterator[_Manifest]:
    return map(mapping_at, entries(mapping_at(csv, "spec", field).get("owned")))


def _user_roles(owned: _Manifest, group: str, resource: str) -> Iterator[_Manifest]:
    return (_feeder(owned, role, role, _rule(verbs, group, resource)) for role, verbs in _VERBS.items())


def _feeder(owned: _Manifest, suffix: str, fed: str, rule: _Manifest) -> _Manifest:
    name = f"{owned['name']}-{owned.get('version', '')}-{suffix}"
    metadata = {"name": name, "labels": {f"{RBAC_GROUP}/aggregate-to-{fed}": "true"}}
    return _object(owned, "ClusterRole", name, "", metadata=metadata, rules=[rule])


def _rule(verbs: list[str], group: str, resource: str, *names: str) -> _Manifest:
    return {"verbs": verbs, "apiGroups": [group], "resources": [resource], "resourceNames": list(names)}


def _object(cause: _Manifest, kind: str, name: str, namespace: str, **fields: object) -> _Manifest:
    metadata = {"name": name, "namespace": namespace}
    return derived(cause, {"apiVersion": f"{RBAC_GROUP}/v1", "kind": kind, "metadata": metadata, **fields})
