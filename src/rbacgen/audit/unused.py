"""The permissions that no request used."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from rbacgen.access.authorizer import Identity
from rbacgen.access.scoped import Scoped
from rbacgen.audit.concern import Concern, feeders
from rbacgen.audit.findings import Unused
from rbacgen.catalogue import Catalogue
from rbacgen.model.matching import Permission, permissions
from rbacgen.model.objects import Key
from rbacgen.sources import View

_INNER_VERBS = frozenset({"approve", "attest", "bind", "escalate", "sign", "use"})
_Use = Mapping[Key, set[Permission]]


def unused(view: View, concern: Concern, used: _Use, used_by_others: _Use) -> Iterator[Unused]:
    """Of the sources' roles and those that they bind. Those of an aggregated role go to its feeders."""
    parts = feeders(view.rbac)
    passed_on: dict[Key, set[Permission]] = defaultdict(set)
    for key, seen in (*used.items(), *used_by_others.items()):
        for part in parts[key]:
            passed_on[part] |= seen
    audited = {part for key in _audited_roles(view, concern, used) for part in parts.get(key, ())}
    for role in view.rbac.roles:
        if role.key not in audited or role.selectors:
            continue
        listed = set(passed_on[role.key])
        for rule in role.rules:
            for permission in permissions(rule):
                if permission not in listed:
                    listed.add(permission)
                    yield Unused(role.key, Scoped.in_role(permission, role.key), rule.origin)


def _audited_roles(view: View, concern: Concern, used: Iterable[Key]) -> set[Key]:
    keys = {role.key for role in view.own.roles} | {binding.role for binding in view.own.bindings}
    if concern.patterns:
        authorizer = view.authorizer
        named = [Identity.of(subject) for subject in authorizer.subjects if subject.kind != "Group"]
        subjects = {key for each in named if concern.covers(each) for key in each.keys}
        keys &= {
            *used,
            *(binding.role for subject in subjects for binding in authorizer.bindings_of(subject)),
        }
    return keys


def shows_in_a_log(permission: Permission, catalogue: Catalogue) -> bool:
    """False for what admission, a controller or the kubelet checks, since that makes no event of its own."""
    group, resource = permission.group or "", permission.resource or ""
    if permission.verb in _INNER_VERBS or permission.verb.startswith("impersonate"):
        return False
    if resource.endswith("/finalizers") or (group, resource) == ("", "nodes/proxy"):
        return False
    known = catalogue.get(group, resource)
    # The metrics groups are served by add-ons, but through the API server.
    return known is None or known.served or group.endswith("metrics.k8s.io")
