"""Objects and files that deploy RBAC which was not read. Each is a doubt, with a digest of what it says."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from rbacgen.catalogue.deployers import Tool, deployers
from rbacgen.errors import Diagnostic, Location, digest_of
from rbacgen.model.objects import Key
from rbacgen.sources.read.convert import key_of, origin_of
from rbacgen.sources.read.derived import mapping_at

UNREAD_DEPLOYER = "unread-deployer"
SELECTS_NAMESPACES = "selects-namespaces"
"""A note, which becomes that doubt beside a source with further namespaces."""
_FLUX = "Name the cluster's folder as flux:DIR, which follows it."
_ARGO = "Name the first Applications as argocd:PATH, which follows them."
_REMEDIES = {"Kustomization": _FLUX, "HelmRelease": _FLUX, "Application": _ARGO, "ApplicationSet": _ARGO}


def is_deployer(kind: object, group: str) -> bool:
    return isinstance(kind, str) and kind in deployers().kinds.get(group, ())


def is_plan(data: bytes) -> bool:
    """Whether it is what `terraform show -json` prints. PowerShell saves that as UTF-16."""
    data = data.replace(b"\0", b"") if b"\0" in data[:8] else data
    may_be_one = b"{" in data[:50] and b'"apiVersion"' not in data[:50]
    return may_be_one and b'"terraform_version"' in data and b'"format_version"' in data


class UnreadDeployers:
    """Gathers them while a source is read, since one may refer to an object in a later file."""

    def __init__(self) -> None:
        self._objects: list[tuple[Key, Mapping[str, Any], str]] = []
        self._inputs: dict[tuple[str, str], list[tuple[str, Mapping[str, Any]]]] = defaultdict(list)
        self._folders: dict[tuple[Tool, str], dict[str, str]] = defaultdict(dict)

    def add(self, kind: object, group: str, manifest: Mapping[str, Any], file: str) -> bool:
        """Returns whether the object is a deployer."""
        if is_deployer(kind, group):
            self._objects.append((key_of(str(kind), manifest, ""), manifest, file))
            return True
        if isinstance(kind, str) and kind in deployers().inputs:
            key = key_of(kind, manifest, "")
            self._inputs[kind, key.name].append((key.namespace, manifest))
        return False

    def add_file(self, name: str, inside: str, text: str) -> bool:
        """`inside` is its path from the top of the source. Returns whether it is a deployer's file."""
        if tool := deployers().tool_of(posixpath.basename(inside)):
            self._folders[tool, posixpath.dirname(inside) or "."][name] = text
        return tool is not None

    def doubts(self) -> Iterator[Diagnostic]:
        for key, manifest, file in self._objects:
            content = content_of(manifest)
            digest = digest_of([content, sorted(map(digest_of, self._referred(content, key.namespace)))])
            message = f"what this {key.kind} deploys or grants was not read"
            is_followed = re.match(r"(\w+\.toolkit\.fluxcd|argoproj)\.io/", str(manifest.get("apiVersion")))
            remedy = _REMEDIES.get(key.kind, "") if is_followed else ""
            yield Diagnostic(
                message, remedy, origin_of(manifest, file), str(key), UNREAD_DEPLOYER, digest=digest
            )
        for (tool, folder), texts in self._folders.items():
            signs = ((name, re.search(tool.sign, text)) for name, text in texts.items())
            if first := next(((name, found) for name, found in signs if found), None):
                name, found = first
                place = Location(name, found.string.count("\n", 0, found.end()) + 1)
                digest = digest_of([text.split() for text in texts.values()])
                message = f"{tool.tool} files are not read, and these may make RBAC"
                key = Key(tool.tool, "", folder)
                yield Diagnostic(message, tool.remedy, place, str(key), UNREAD_DEPLOYER, digest=digest)

    def _referred(self, value: object, namespace: str) -> Iterator[object]:
        """A chart's version or values may stand in another object."""
        if isinstance(value, dict):
            wanted = str(value.get("namespace") or namespace)
            for home, manifest in self._inputs.get((str(value.get("kind")), str(value.get("name"))), ()):
                if home == wanted or not (home and wanted):
                    yield content_of(manifest)
        if isinstance(value, dict | list):
            for each in value.values() if isinstance(value, dict) else value:
                yield from self._referred(each, namespace)


def content_of(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """All of it that may decide what it deploys."""
    spec = {k: v for k, v in mapping_at(manifest, "spec").items() if k not in deployers().scheduling}
    others = {k: v for k, v in manifest.items() if k not in ("apiVersion", "metadata", "status")}
    return others | {"spec": spec}
