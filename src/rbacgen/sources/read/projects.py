"""Argo CD's AppProjects, which limit what an Application may deploy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from rbacgen.model.facts import AppProject
from rbacgen.model.objects import RBAC_GROUP
from rbacgen.sources.read.convert import key_of, origin_of
from rbacgen.sources.read.derived import entries, mapping_at

_THIS_CLUSTER = {"server": "https://kubernetes.default.svc", "name": "in-cluster"}


def projects_of(manifest: Mapping[str, Any], file: str, default_namespace: str) -> Iterator[AppProject]:
    if manifest.get("kind") != "AppProject" or not str(manifest.get("apiVersion")).startswith("argoproj.io/"):
        return
    spec = mapping_at(manifest, "spec")
    here = (each for each in map(mapping_at, entries(spec.get("destinations"))) if _is_this_cluster(each))
    allowed, denied = spec.get("namespaceResourceWhitelist"), spec.get("namespaceResourceBlacklist")
    yield AppProject(
        key_of("AppProject", manifest, default_namespace),
        tuple(sorted(set(map(str, entries(spec.get("sourceNamespaces")))))),
        tuple(sorted({str(each.get("namespace") or "") for each in here} - {""})),
        cluster_resources=bool(entries(spec.get("clusterResourceWhitelist")))
        and not _lists(spec.get("clusterResourceBlacklist"), "*", "*"),
        role_bindings=(not allowed or _lists(allowed, RBAC_GROUP, "RoleBinding"))
        and not _lists(denied, RBAC_GROUP, "RoleBinding"),
        origin=origin_of(manifest, file),
    )


def _is_this_cluster(destination: Mapping[str, Any]) -> bool:
    patterns = ((str(destination.get(field) or "").rstrip("/"), own) for field, own in _THIS_CLUSTER.items())
    return any(pattern.startswith(("!", "${")) or fnmatchcase(own, pattern) for pattern, own in patterns)


def _lists(kinds: object, group: str, kind: str) -> bool:
    """An entry that names objects does not cover the whole kind."""
    return any(
        fnmatchcase(group, str(each.get("group") or "")) and fnmatchcase(kind, str(each.get("kind") or ""))
        for each in map(mapping_at, entries(kinds))
        if not each.get("name")
    )
