"""The RBAC that the Operator Lifecycle Manager makes from a ClusterServiceVersion."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.gates import Gate, Stage
from rbacgen.model.objects import RBAC_GROUP
from rbacgen.sources.read import olm_apis
from rbacgen.sources.read.derived import derived, entries, mapping_at

WATCHED = "watched-namespace"
"""It stands for any namespace but its own that an operator is told to watch."""
_VERSION = re.compile(r"[.-]v?\d+\.\d+.*")
_ALL, _OWN, _OTHERS = "AllNamespaces", "OwnNamespace", ("SingleNamespace", "MultiNamespace")
# AllNamespaces is what OLM v1 installs by default.
_GATES = {mode: Gate.foreign(mode, Stage("", None, default=mode == _ALL)) for mode in (_ALL, *_OTHERS)}
_SEES_NAMESPACES = {"verbs": ["get", "list", "watch"], "apiGroups": [""], "resources": ["namespaces"]}

_Manifest = Mapping[str, Any]


class Made(NamedTuple):
    manifest: _Manifest
    condition: Condition = ALWAYS
    """The install modes in which OLM makes it."""


def gates_of(csv: _Manifest) -> list[Gate]:
    """One for each install mode that it supports, but for the narrowest, which holds while all are off."""
    supported = _install_modes(csv)
    # In a cluster's dump it has a status, and the roles that OLM made of it stand beside it.
    if mapping_at(csv, "status").get("phase") or not _strategy(csv).get("permissions"):
        return []
    others = [mode for mode in _OTHERS if mode in supported and _OWN in supported]
    widest = [_ALL] if _ALL in supported and not is_cluster_wide(csv) else []
    return [_GATES[mode] for mode in (*widest, *others)]


def installed(csv: _Manifest, default_namespace: str) -> Iterator[Made]:
    """Its roles, bindings, accounts and Deployments.

    OLM puts a hash in each name. These names leave it and the version out, so that versions compare.
    """
    if mapping_at(csv, "status").get("reason") == "Copied":
        return
    metadata, strategy = mapping_at(csv, "metadata"), _strategy(csv)
    operator = _VERSION.sub("", str(metadata.get("name") or "operator"))
    # The Operator SDK writes this word, since a bundle can be installed anywhere.
    home = (
        default_namespace if metadata.get("namespace") in (None, "", "placeholder") else metadata["namespace"]
    )
    local, everywhere = entries(strategy.get("permissions")), entries(strategy.get("clusterPermissions"))
    widened = [
        derived(e, {**e, "rules": [*entries(e.get("rules")), _SEES_NAMESPACES]})
        for e in map(mapping_at, local)
    ]
    gates, modes = gates_of(csv), _install_modes(csv)
    in_all: Condition = _GATES[_ALL] if _GATES[_ALL] in gates else NEVER
    in_others = any_of(gate for gate in gates if gate.name in _OTHERS)
    if not mapping_at(csv, "status").get("phase"):
        yield from map(Made, (*olm_apis.for_users(csv), *olm_apis.for_servers(csv, home)))
        in_others = ALWAYS if _OWN not in modes and modes.intersection(_OTHERS) else in_others
    for listed, suffix, namespace, condition in (
        (local, "", home, ALWAYS),
        ([*everywhere, *widened] if is_cluster_wide(csv) else everywhere, "", "", ALWAYS),
        (widened, "-all-namespaces", "", in_all),
        (local, "", WATCHED, in_others & ~in_all),
    ):
        by_account: dict[str, list[_Manifest]] = {}
        for entry in map(mapping_at, () if condition is NEVER else listed):
            by_account.setdefault(str(entry.get("serviceAccountName") or ""), []).append(entry)
        for account, group in by_account.items():
            made = _granted(
                f"{operator}-{account}{suffix}", namespace, {"name": account, "namespace": home}, group
            )
            yield from (Made(each, condition) for each in made)
    for deployment in map(mapping_at, entries(strategy.get("deployments"))):
        head = {"kind": "Deployment", "metadata": {"name": deployment.get("name"), "namespace": home}}
        yield Made(derived(deployment, {"apiVersion": "apps/v1", **head, "spec": deployment.get("spec")}))


def _granted(name: str, namespace: str, account: _Manifest, group: list[_Manifest]) -> Iterator[_Manifest]:
    kind = "Role" if namespace else "ClusterRole"
    head = {"apiVersion": f"{RBAC_GROUP}/v1", "metadata": {"name": name, "namespace": namespace}}
    rules = [rule for entry in group for rule in entries(entry.get("rules"))]
    references = {
        "roleRef": {"kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", **account}],
    }
    yield derived(group[0], {**head, "kind": kind, "rules": rules})
    yield derived(group[0], {**head, "kind": f"{kind}Binding", **references})
    yield derived(group[0], {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})


def _strategy(csv: _Manifest) -> _Manifest:
    return mapping_at(csv, "spec", "install", "spec")


def is_cluster_wide(csv: Mapping[str, Any]) -> bool:
    """Whether OLM grants its `permissions` in every namespace."""
    return _install_modes(csv) == {_ALL}


def _install_modes(csv: Mapping[str, Any]) -> set[str]:
    modes = map(mapping_at, entries(mapping_at(csv, "spec").get("installModes")))
    return {str(mode.get("type")) for mode in modes if mode.get("supported")}
