"""The resources that a CustomResourceDefinition adds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeGuard

from rbacgen.catalogue.resource import Resource

_V1 = "apiextensions.k8s.io/v1"
_V1BETA1 = "apiextensions.k8s.io/v1beta1"
_VERBS = frozenset({"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"})
_SUBRESOURCE_VERBS = frozenset({"get", "patch", "update"})


def crd_resources(manifest: Mapping[str, Any]) -> tuple[Resource, ...]:
    """The custom resource, with its scale and status if it has them; nothing for an incomplete CRD."""
    manifest = _mapping(manifest)
    api_version = manifest.get("apiVersion")
    if manifest.get("kind") != "CustomResourceDefinition" or api_version not in (_V1, _V1BETA1):
        return ()
    spec = _mapping(manifest.get("spec"))
    names = _mapping(spec.get("names"))
    group, plural, kind = spec.get("group"), names.get("plural"), names.get("kind")
    if not (_is_name(group) and _is_name(plural) and _is_name(kind)):
        return ()
    scope = spec.get("scope") or ("Namespaced" if api_version == _V1BETA1 else None)
    singular = names.get("singular") or kind.lower()
    short_names = names.get("shortNames") or []
    versions = _versions(spec, api_version)
    if scope not in ("Namespaced", "Cluster") or not versions:
        return ()
    if not (_is_name(singular) and isinstance(short_names, list) and all(map(_is_name, short_names))):
        return ()
    namespaced = scope == "Namespaced"
    declared = [_mapping(version.get("subresources")) for version in versions]
    return (
        Resource(group, plural, _VERBS, namespaced, kind, singular, tuple(short_names)),
        *(
            Resource(group, f"{plural}/{name}", _SUBRESOURCE_VERBS, namespaced, returned_kind)
            for name, returned_kind in (("scale", "Scale"), ("status", kind))
            # `status: {}` switches the subresource on, and `status: null` does not.
            if any(isinstance(subresources.get(name), Mapping) for subresources in declared)
        ),
    )


def _versions(spec: Mapping[str, Any], api_version: str) -> list[Mapping[str, Any]]:
    """The served versions. In v1beta1 the spec itself can stand for all of them."""
    listed = spec.get("versions")
    versions = [_mapping(version) for version in listed] if isinstance(listed, list) else []
    served = [version for version in versions if version and version.get("served") is not False]
    if api_version == _V1BETA1 and (served or _is_name(spec.get("version"))):
        return [*served, spec]
    return served


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _is_name(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value != "" and "/" not in value
