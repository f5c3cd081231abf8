"""Read the answers of an API server's discovery endpoints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rbacgen.catalogue.resource import Resource, merged


def served_resources(resource_lists: Iterable[Mapping[str, Any]]) -> tuple[Resource, ...]:
    """What APIResourceLists hold, with the versions of a group merged, since RBAC ignores them.

    Groups keep their order, which is the server's order of preference. The core group comes first.
    """
    resources = merged(resource for listed in resource_lists for resource in _listed(listed)).values()
    groups = dict.fromkeys(["", *(resource.group for resource in resources)])
    rank = {group: position for position, group in enumerate(groups)}
    return tuple(sorted(resources, key=lambda resource: (rank[resource.group], resource.name)))


def _listed(resource_list: Mapping[str, Any]) -> Iterator[Resource]:
    group = resource_list["groupVersion"].rpartition("/")[0]
    for entry in resource_list.get("resources") or ():
        name, kind = entry["name"], entry.get("kind") or ""
        # An entry's own `group` is that of the object it returns, such as a Scale, and not what RBAC sees.
        yield Resource(
            group,
            name,
            frozenset(entry.get("verbs") or ()),
            bool(entry.get("namespaced")),
            kind,
            "" if "/" in name else entry.get("singularName") or kind.lower(),
            tuple(entry.get("shortNames") or ()),
        )
