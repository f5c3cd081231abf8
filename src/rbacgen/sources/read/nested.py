"""RBAC inside a kind that is not read, such as a Kyverno policy or a ConfigMap. It must not pass unseen."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from rbacgen.errors import Diagnostic, digest_of
from rbacgen.model.objects import KINDS
from rbacgen.sources.read.convert import key_of, origin_of
from rbacgen.sources.read.derived import mapping_at
from rbacgen.support.text import counted

_KINDS = tuple(kind + end for kind in KINDS if kind != "ServiceAccount" for end in ("", "List"))
# A mere reference to a role has a kind too, but none of these.
_CONTENT = frozenset(
    {"rules", "roleRef", "subjects", "aggregationRule", "data", "metadata", "clone", "items"}
)
_GROUP = re.compile(r"rbac\.authorization\.k8s\.io|authorization\.openshift\.io")
# A text holds RBAC if it has all the signs of one row. Its quotes may be escaped, as in JSON within JSON.
_IN_TEXT = (
    (
        _GROUP,
        re.compile(r"""\bkind[\\"' ]{0,9}:[\\"' ]{0,99}(Cluster)?Role(Binding)?(List)?\b"""),
        re.compile(r"""\b(rules|roleRef|subjects|aggregationRule)[\\"' ]{0,9}:"""),
    ),
    # A template may fill in the version.
    (re.compile(r"\bkind: (Cluster)?RoleBinding\b"), re.compile(r"\broleRef:"), re.compile(r"\bsubjects:")),
    (re.compile("ClusterServiceVersion"), re.compile("serviceAccountName"), re.compile(r"\bverbs\b")),
)


def unread_rbac(manifest: Mapping[str, Any], file: str) -> Diagnostic | None:
    """Its digest tells a diff whether the two sides differ."""
    found = list(_nested([value for key, value in manifest.items() if key != "metadata"]))
    found += _nested(list(_decoded(manifest)))
    if not found:
        return None
    # Where the RBAC ends up may depend on all that surrounds it.
    content = {key: value for key, value in manifest.items() if key not in ("metadata", "status")}
    digest = digest_of(content)
    kind = manifest.get("kind") if isinstance(manifest.get("kind"), str) else None
    message = f"the RBAC nested in this {kind or 'document'} was not read ({counted(len(found), 'place')})"
    place = origin_of(found[0] if hasattr(found[0], "line") else manifest, file)
    key = str(key_of(kind, manifest, "")) if kind else ""
    return Diagnostic(message, "", place, key, "unread-rbac", digest=digest)


def _decoded(manifest: Mapping[str, Any]) -> Iterator[str]:
    """Cluster API and Gardener apply manifests that stand in a Secret."""
    field = "data" if manifest.get("kind") == "Secret" else "binaryData"
    for value in mapping_at(manifest, field).values():
        with suppress(ValueError, TypeError):
            yield base64.b64decode(value).decode(errors="replace")


def _nested(value: object) -> Iterator[object]:
    if isinstance(value, dict) and _is_rbac(value):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _nested(each)
    elif isinstance(value, str) and "kind" in value and any(_has_all(value, row) for row in _IN_TEXT):
        yield value


def _has_all(text: str, signs: Iterable[re.Pattern[str]]) -> bool:
    return all(sign.search(text) for sign in signs)


def _is_rbac(data: Mapping[str, Any]) -> bool:
    if isinstance(data.get("roleRef"), dict) and isinstance(data.get("subjects"), list):
        return True
    # A patch, as Flux and Argo CD pass it to kustomize.
    if "patch" in data and mapping_at(data, "target").get("kind") in _KINDS:
        return True
    kind, version = data.get("kind"), data.get("apiVersion")
    if kind == "ClusterServiceVersion":
        return bool(mapping_at(data, "spec", "install"))
    if kind not in _KINDS or _CONTENT.isdisjoint(data):
        return False
    if version in (None, "v1"):
        return not {"rules", "aggregationRule", "clone"}.isdisjoint([*data, *mapping_at(data, "data")])
    return bool(_GROUP.match(str(version)))
