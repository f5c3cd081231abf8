"""The bindings that rbac-manager makes for an RBACDefinition, and Capsule for a Tenant."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rbacgen.errors import Diagnostic, RbacgenError, digest_of
from rbacgen.model.facts import Namespace
from rbacgen.sources.read.convert import key_of, origin_of, selector_of
from rbacgen.sources.read.deployers import SELECTS_NAMESPACES, UNREAD_DEPLOYER, content_of
from rbacgen.sources.read.derived import derived, entries, mapping_at
from rbacgen.sources.read.kinds import CURRENT

_MAKERS = (("rbacmanager.reactiveops.io", "RBACDefinition"), ("capsule.clastix.io", "Tenant"))
_DELETER = "capsule-namespace-deleter"
_Made = Iterator[Mapping[str, Any] | Diagnostic]


def makes_bindings(kind: object, group: str, manifest: Mapping[str, Any]) -> bool:
    """One from a cluster is not read, since its bindings are there too."""
    return (group, kind) in _MAKERS and "uid" not in mapping_at(manifest, "metadata")


class Maker:
    def __init__(self, manifest: Mapping[str, Any], file: str, namespaces: Sequence[Namespace]) -> None:
        self._manifest, self._file, self._namespaces = manifest, file, namespaces
        self._key = key_of(str(manifest["kind"]), manifest, "")._replace(namespace="")

    def made(self) -> _Made:
        """Its manifests, and what there is to say."""
        return self._of_tenant() if self._key.kind == "Tenant" else self._of_definition()

    def _of_definition(self) -> _Made:
        for entry in map(mapping_at, entries(self._manifest.get("rbacBindings"))):
            prefix = f"{self._key.name}-{entry.get('name')}"
            subjects = [_subject(each) for each in map(mapping_at, entries(entry.get("subjects")))]
            for account in (each for each in subjects if each.get("kind") == "ServiceAccount"):
                metadata = {"name": account.get("name"), "namespace": account.get("namespace")}
                yield derived(account, {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
            for each in map(mapping_at, entries(entry.get("clusterRoleBindings"))):
                yield _binding(
                    each, f"{prefix}-{each.get('clusterRole')}", "", each.get("clusterRole"), subjects
                )
            for each in map(mapping_at, entries(entry.get("roleBindings"))):
                selector, namespaces = mapping_at(each, "namespaceSelector"), entries(each.get("namespace"))
                if selector.get("matchLabels") is not None or selector.get("matchExpressions"):
                    namespaces = self._selected(selector)
                    yield self._about(namespaces, each)
                elif not namespaces:
                    remedy = "Give namespace or namespaceSelector."
                    raise RbacgenError("this binding has no namespace", remedy, origin_of(each, self._file))
                role, kind = (
                    (each["clusterRole"], "ClusterRole")
                    if each.get("clusterRole")
                    else (each.get("role"), "Role")
                )
                name = f"{prefix}-{role}" + (f"-{each.get('namespace', '')}" if kind == "Role" else "")
                yield from (_binding(each, name, namespace, role, subjects, kind) for namespace in namespaces)

    def _of_tenant(self) -> _Made:
        spec, bindings = mapping_at(self._manifest, "spec"), []
        for owner in map(mapping_at, entries(spec.get("owners"))):
            subject = _subject(owner)
            if owner.get("kind") == "ServiceAccount":
                *_, subject["namespace"], subject["name"] = f":{owner.get('name')}".split(":")
            roles = (
                ["admin", _DELETER] if owner.get("clusterRoles") is None else entries(owner["clusterRoles"])
            )
            bindings += [(owner, role, [subject]) for role in roles]
        for each in map(mapping_at, entries(spec.get("additionalRoleBindings"))):
            bindings.append((each, each.get("clusterRoleName"), entries(each.get("subjects"))))
        namespaces = self._selected({"matchLabels": {"capsule.clastix.io/tenant": self._key.name}})
        yield self._about(namespaces, self._manifest)
        for index, (entry, role, subjects) in enumerate(bindings):
            name = f"capsule-{self._key.name}-{index}-{role}"
            yield from (_binding(entry, name, namespace, role, subjects) for namespace in namespaces)
        if namespaces and any(role == _DELETER for _, role, _ in bindings):
            rule = {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["delete"]}
            role = {
                "apiVersion": CURRENT,
                "kind": "ClusterRole",
                "metadata": {"name": _DELETER},
                "rules": [rule],
            }
            yield derived(self._manifest, role)
        if spec.get("permissions") or any(
            "permissions" in mapping_at(each) for each in entries(spec.get("rules"))
        ):
            message = "the owners and bindings of its `permissions` were not read"
            yield self._doubt(message, "List them in owners or additionalRoleBindings.", spec)

    def _selected(self, selector: Mapping[str, Any]) -> list[str]:
        selects = selector_of(selector, origin_of(selector, self._file)).selects
        named = (
            (each.name, (*each.labels, ("kubernetes.io/metadata.name", each.name)))
            for each in self._namespaces
        )
        return sorted({name for name, labels in named if selects(labels)})

    def _about(self, namespaces: Sequence[str], entry: Mapping[str, Any]) -> Diagnostic:
        remedy = "Put the Namespaces, with their labels, in the same source."
        if not namespaces:
            return self._doubt(
                "it binds in namespaces that it selects, and this source has none", remedy, entry
            )
        said = self._doubt(
            "it binds in namespaces that it selects, and only this source's were matched", remedy, entry
        )
        return said._replace(code=SELECTS_NAMESPACES, severity="note")

    def _doubt(self, message: str, remedy: str, entry: Mapping[str, Any]) -> Diagnostic:
        place, digest = origin_of(entry, self._file), digest_of(content_of(self._manifest))
        return Diagnostic(message, remedy, place, str(self._key), UNREAD_DEPLOYER, digest=digest)


def _subject(entry: Mapping[str, Any]) -> dict[str, Any]:
    return derived(entry, {key: entry[key] for key in ("kind", "name", "namespace") if key in entry})


def _binding(
    entry: object, name: str, namespace: str, role: object, subjects: object, role_kind: str = "ClusterRole"
) -> Mapping[str, Any]:
    fields = {"apiVersion": CURRENT, "kind": "RoleBinding" if namespace else "ClusterRoleBinding"}
    metadata = {"name": name, "namespace": namespace}
    return derived(
        entry,
        {**fields, "metadata": metadata, "roleRef": {"kind": role_kind, "name": role}, "subjects": subjects},
    )
