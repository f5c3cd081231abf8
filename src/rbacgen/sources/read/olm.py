"""The RBAC that the Operator Lifecycle Manager makes from a ClusterServiceVersion."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from rbacgen.errors import Diagnostic, digest_of
from rbacgen.model.objects import RBAC_GROUP
from rbacgen.sources.read import olm_apis
from rbacgen.sources.read.convert import origin_of
from rbacgen.sources.read.derived import derived, entries, mapping_at

_VERSION = re.compile(r"[.-]v?\d+\.\d+.*")


def installed(
    csv: Mapping[str, Any], file: str, default_namespace: str
) -> Iterator[Mapping[str, Any] | Diagnostic]:
    """Its roles, bindings, accounts and Deployments, and what there is to say about them.

    OLM puts a hash in each name. These names leave it and the version out, so that versions compare.
    """
    if mapping_at(csv, "status").get("reason") == "Copied":
        return
    metadata, strategy = mapping_at(csv, "metadata"), mapping_at(csv, "spec", "install", "spec")
    operator = _VERSION.sub("", str(metadata.get("name") or "operator"))
    # The Operator SDK writes this word, since a bundle can be installed anywhere.
    namespace = (
        default_namespace if metadata.get("namespace") in (None, "", "placeholder") else metadata["namespace"]
    )
    local, everywhere = entries(strategy.get("permissions")), entries(strategy.get("clusterPermissions"))
    # In a cluster's dump it has a status, and the roles that OLM made of it stand beside it.
    is_installed = bool(mapping_at(csv, "status").get("phase"))
    if not is_installed:
        yield from (*olm_apis.for_users(csv), *olm_apis.for_servers(csv, namespace))
    if is_cluster_wide(csv):
        everywhere = [*everywhere, *local]
    elif local and _install_modes(csv) - {"OwnNamespace"} and not is_installed:
        message = (
            f"its permissions are read for {namespace}; OLM also grants them wherever the operator watches"
        )
        remedy = "Read the cluster that it is installed in, or a copy that supports only your install mode."
        digest = digest_of([sorted(_install_modes(csv)), local])
        key = f"ClusterServiceVersion/{operator}"
        yield Diagnostic(message, remedy, origin_of(csv, file), key, "olm-install-mode", digest=digest)
    for kind, listed in (("Role", local), ("ClusterRole", everywhere)):
        by_account: dict[str, list[Mapping[str, Any]]] = {}
        for entry in map(mapping_at, listed):
            by_account.setdefault(str(entry.get("serviceAccountName") or ""), []).append(entry)
        for account, group in by_account.items():
            yield from _granted(kind, f"{operator}-{account}", namespace, account, group)
    for deployment in map(mapping_at, entries(strategy.get("deployments"))):
        head = {"kind": "Deployment", "metadata": {"name": deployment.get("name"), "namespace": namespace}}
        yield derived(deployment, {"apiVersion": "apps/v1", **head, "spec": deployment.get("spec")})


def _granted(
    kind: str, name: str, namespace: str, account: str, group: list[Mapping[str, Any]]
) -> Iterator[Mapping[str, Any]]:
    head = {"apiVersion": f"{RBAC_GROUP}/v1", "metadata": {"name": name, "namespace": namespace}}
    subject = {"name": account, "namespace": namespace}
    rules = [rule for entry in group for rule in entries(entry.get("rules"))]
    references = {
        "roleRef": {"kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", **subject}],
    }
    yield derived(group[0], {**head, "kind": kind, "rules": rules})
    yield derived(group[0], {**head, "kind": f"{kind}Binding", **references})
    yield derived(group[0], {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": subject})


def is_cluster_wide(csv: Mapping[str, Any]) -> bool:
    """Whether OLM grants its `permissions` in every namespace."""
    return _install_modes(csv) == {"AllNamespaces"}


def _install_modes(csv: Mapping[str, Any]) -> set[str]:
    modes = map(mapping_at, entries(mapping_at(csv, "spec").get("installModes")))
    return {str(mode.get("type")) for mode in modes if mode.get("supported")}
