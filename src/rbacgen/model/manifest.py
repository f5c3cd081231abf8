"""The model's objects as Kubernetes manifests."""

from __future__ import annotations

from typing import Any

from rbacgen.model.facts import Namespace
from rbacgen.model.objects import RBAC_GROUP, Account, Binding, Object, Role, Rule, Selector, Subject

Manifest = dict[str, Any]
Renderable = Namespace | Object


def to_manifest(item: Renderable, *, with_rules: bool = True) -> Manifest:
    """The object as plain data, with its fields in the order that kubectl prints them."""
    metadata = _present(
        annotations=dict(item.annotations),
        labels=dict(item.labels),
        name=item.name,
        namespace=item.key.namespace,
    )
    if isinstance(item, Namespace):
        return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    if isinstance(item, Account):
        automount = (
            {} if item.automount_token is None else {"automountServiceAccountToken": item.automount_token}
        )
        return {"apiVersion": "v1", **automount} | _present(
            imagePullSecrets=[{"name": name} for name in item.image_pull_secrets],
            kind=item.kind,
            metadata=metadata,
            secrets=[{"name": name} for name in item.secrets],
        )
    manifest = {"apiVersion": f"{RBAC_GROUP}/v1", "kind": item.kind, "metadata": metadata}
    if isinstance(item, Binding):
        role_ref = {"apiGroup": RBAC_GROUP, "kind": item.role_kind, "name": item.role_name}
        return manifest | _present(roleRef=role_ref, subjects=[subject_manifest(s) for s in item.subjects])
    return _role_manifest(item, manifest, item.rules if with_rules else ())


def _role_manifest(role: Role, manifest: Manifest, listed: tuple[Rule, ...]) -> Manifest:
    rules = [rule_manifest(rule) for rule in listed]
    if role.selectors is None:
        return manifest | {"rules": rules}
    # Even an empty `rules` would wipe, on each apply, what the aggregation controller filled in.
    aggregation = {"clusterRoleSelectors": [_selector_manifest(selector) for selector in role.selectors]}
    return {"aggregationRule": aggregation} | manifest | _present(rules=rules)


def rule_manifest(rule: Rule) -> Manifest:
    return _present(
        apiGroups=list(rule.groups),
        nonResourceURLs=list(rule.urls),
        resourceNames=list(rule.names),
        resources=list(rule.resources),
        verbs=list(rule.verbs),
    )


def subject_manifest(subject: Subject) -> Manifest:
    group = "" if subject.kind == "ServiceAccount" else RBAC_GROUP
    return _present(apiGroup=group, kind=subject.kind, name=subject.name, namespace=subject.namespace)


def _selector_manifest(selector: Selector) -> Manifest:
    expressions = [
        _present(key=key, operator=operator, values=list(values))
        for key, operator, values in selector.requirements
    ]
    return _present(matchExpressions=expressions, matchLabels=dict(selector.labels))


def _present(**fields: object) -> Manifest:
    return {name: value for name, value in fields.items() if value}
