"""Which file each object goes to. By kind, the names are those of Kubernetes' own fixtures."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Literal

from rbacgen.model.facts import Namespace
from rbacgen.model.manifest import Renderable
from rbacgen.model.objects import KINDS, Key, Object
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.render.yaml_text import yaml_documents, yaml_list

Layout = Literal["kind", "object", "namespace"]
LAYOUTS = ("kind", "object", "namespace")
_CLUSTER_FILE = "cluster.yaml"
NAMESPACES_FILE = "all-namespaces.yaml"
"""kubectl applies a folder in the order of its names, so this one comes first."""
_PREFIXES = ("namespace_", *(f"{kind.lower()}_" for kind in KINDS))
_LONGEST_NAME = 120

_BY_KIND = {
    "ServiceAccount": "service-accounts.yaml",
    "ClusterRole": "cluster-roles.yaml",
    "Role": "namespace-roles.yaml",
    "ClusterRoleBinding": "cluster-role-bindings.yaml",
    "RoleBinding": "namespace-role-bindings.yaml",
}
_OF_CONTROLLERS = _BY_KIND | {
    "ClusterRole": "controller-roles.yaml",
    "ClusterRoleBinding": "controller-role-bindings.yaml",
}
FILE_NAMES = tuple(dict.fromkeys(names[kind] for kind in _BY_KIND for names in (_BY_KIND, _OF_CONTROLLERS)))
"""In an order that applies cleanly."""


def file_of(item: Object) -> str:
    return (_OF_CONTROLLERS if item.of_controller else _BY_KIND)[item.kind]


def objects_by_file(rbac: Rbac) -> dict[str, list[Object]]:
    """Only the files that have objects."""
    files: dict[str, list[Object]] = {name: [] for name in FILE_NAMES}
    for item in rbac:
        files[file_of(item)].append(item)
    return {name: objects for name, objects in files.items() if objects}


def manifest_files(rbac: Rbac, layout: Layout = "kind") -> dict[str, str]:
    if layout == "kind":
        namespaces = [each for each in rbac.to_apply if isinstance(each, Namespace)]
        first = {NAMESPACES_FILE: yaml_list(namespaces)} if namespaces else {}
        return first | {name: yaml_list(objects) for name, objects in objects_by_file(rbac).items()}
    files: dict[str, list[Renderable]] = defaultdict(list)
    for item in rbac.to_apply:
        namespace = item.name if isinstance(item, Namespace) else item.namespace
        of_namespace = f"namespace_{namespace}.yaml" if namespace else _CLUSTER_FILE
        files[of_namespace if layout == "namespace" else _own_file(item.key)].append(item)
    return {name: _heading(name) + yaml_documents(files[name]) for name in sorted(files)}


def _own_file(item: Key) -> str:
    """A name that every file system takes, and that no other object has even where case is ignored."""
    name = re.sub(r"[^a-z0-9.:-]", "-", item.name.lower())[:_LONGEST_NAME]
    if name != item.name:
        from hashlib import sha256

        name += f"+{sha256(item.name.encode()).hexdigest()[:12]}"
    return "_".join(filter(None, (item.kind.lower(), item.namespace, name.replace(":", "_")))) + ".yaml"


def _heading(name: str) -> str:
    """It holds the file's name, so that a user's copy under another name is not taken for ours."""
    return f"# {name} is written by `rbacgen render`. Change the source, not this file.\n"


def may_be_manifest_file(name: str) -> bool:
    return name in (*FILE_NAMES, NAMESPACES_FILE, _CLUSTER_FILE) or name.startswith(_PREFIXES)


def is_manifest_file(name: str, text: str) -> bool:
    """Whether rbacgen wrote it, in any layout."""
    return is_rendered(text) if name in (*FILE_NAMES, NAMESPACES_FILE) else text.startswith(_heading(name))


def is_rendered(text: str) -> bool:
    """Whether a file has the frame and kinds that we write. kubectl's dumps have a `resourceVersion`."""
    text = text.replace("\r\n", "\n").removesuffix("...\n")
    is_framed = text.startswith("apiVersion: v1\nitems:\n") and text.endswith("\nkind: List\nmetadata: {}\n")
    return is_framed and set(re.findall(r"\n[ -] kind: (.*)", text)) <= {"Namespace", *KINDS}
