"""Which manifests are meant as RBAC, and the lists that hold them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from rbacgen.errors import RbacgenError
from rbacgen.model.objects import KINDS, RBAC_GROUP
from rbacgen.sources.read.convert import origin_of
from rbacgen.sources.read.derived import mapping_at
from rbacgen.support.text import did_you_mean, nearest

CURRENT, BETA = f"{RBAC_GROUP}/v1", f"{RBAC_GROUP}/v1beta1"
VERSIONS = {kind: "v1" if kind == "ServiceAccount" else CURRENT for kind in KINDS}
_FOLDED_KINDS = {kind.casefold() for kind in KINDS}


def unwrapped(data: object, file: str) -> Iterator[Mapping[str, Any]]:
    """The mappings in a document. The items of a typed list may leave their kind and version to it."""
    if isinstance(data, list):
        for item in data:
            yield from unwrapped(item, file)
    elif isinstance(data, dict):
        kind, items = data.get("kind"), data.get("items")
        if not isinstance(items, list) or kind in KINDS:
            yield data
            return
        if not kind and data.get("apiVersion") == "v1":
            # kubectl writes a list's kind after its items.
            message, remedy = (
                "the list has no kind, so it may be cut off",
                "Dump it again, or add kind: List.",
            )
            raise RbacgenError(message, remedy, origin_of(data, file))
        item_kind = kind.removesuffix("List") if isinstance(kind, str) and kind.endswith("List") else ""
        for item in items:
            if item_kind and isinstance(item, dict):
                item["kind"] = item.get("kind") or item_kind
                item["apiVersion"] = item.get("apiVersion") or data.get("apiVersion")
            yield from unwrapped(item, file)


def is_one_page(data: object) -> bool:
    """Whether it is a list of which the server has more."""
    return "items" in mapping_at(data) and bool(mapping_at(data, "metadata").get("continue"))


def type_fault(manifest: Mapping[str, Any]) -> tuple[str, str] | None:
    """What is wrong with the kind or version of a manifest that is meant as RBAC. None for all else."""
    kind, version = (
        value if isinstance(value, str) else "" for value in map(manifest.get, ("kind", "apiVersion"))
    )
    group = version.partition("/")[0]
    if kind.endswith("List") and kind.removesuffix("List") in ("", *KINDS):
        return None if manifest.get("items") is None else ("items must be a list", "Begin each with a dash.")
    if "." in group and group != RBAC_GROUP:
        # Cloud providers' operators have kinds called Role and ServiceAccount too.
        if kind not in KINDS or not nearest(group, [RBAC_GROUP], cutoff=0.8):
            return None
    elif group != RBAC_GROUP:
        named_like_rbac = kind.casefold() in _FOLDED_KINDS and (version or "metadata" in manifest)
        if not (
            named_like_rbac
            or (not kind and "metadata" in manifest and manifest.keys() & {"rules", "roleRef"})
        ):
            return None
    if kind not in KINDS:
        remedy = did_you_mean(kind, KINDS, f"Give it one of {', '.join(KINDS)}.")
        return (f"{kind!r} is not a kind of RBAC object" if kind else "the object has no kind"), remedy
    remedy = f"Write apiVersion: {VERSIONS[kind]}."
    return (f"no {kind} has the apiVersion {version!r}" if version else "it has no apiVersion"), remedy
