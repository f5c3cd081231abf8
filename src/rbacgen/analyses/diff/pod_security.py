"""Namespaces that come to admit more, and new ones that confine those who are bound in them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rbacgen.access.escalation import EscalationGraph
from rbacgen.analyses.diff.objects import ObjectChange
from rbacgen.model.conditions import Condition, any_of
from rbacgen.model.objects import ACCOUNTS, Key, home_of
from rbacgen.model.rbac import Rbac

PRIVILEGED_PODS = "privileged-pods"


def admission_changes(
    old: EscalationGraph, new: EscalationGraph, names: Iterable[str]
) -> Iterator[ObjectChange]:
    sides = old.grants.rbac, new.grants.rbac
    was_in_use, in_use = map(_namespaces, sides)
    was_restricted, is_restricted = map(_restricted, sides)
    for name in in_use.intersection(names):
        key, was, now = Key("Namespace", "", name), old.admits_privileged(name), new.admits_privileged(name)
        opened = ObjectChange(key, "changed", "now admits privileged pods", effect="granted")
        yield opened._replace(flags=(PRIVILEGED_PODS,), condition=now & ~was)
        loosened = any_of(was_restricted.get(name, ())) & ~any_of(is_restricted.get(name, ())) & ~now
        yield opened._replace(detail="now admits pods that are not restricted", condition=loosened)
        if name in was_in_use:
            words = "no longer admits privileged pods"
            yield ObjectChange(key, "changed", words, "loss", "revoked", condition=was & ~now)


def newly_confined(old: Rbac, new: EscalationGraph) -> set[str]:
    """The new namespaces that admit no privileged pod, and whose accounts hold nothing elsewhere.

    Whoever runs pods or reads secrets in one of them gets no further by that.
    """
    table = new.grants
    found = {each.name for each in table.rbac.namespaces if not each.name.startswith("kube-")} - {"default"}
    found -= _namespaces(old) if found else set()
    for each in table.bound if found else ():
        subject = each.subject
        if subject == Key("Group", "", ACCOUNTS) and not each.origin.is_builtin:
            return set()
        if (home := home_of(subject)) and home != each.namespace:
            found.discard(home)
    present = ((each.key, each.origin.condition) for each in table.rbac if each.namespace in found)
    possible = new.space.possible
    return found - {
        key.namespace for key, when in present if possible(when & new.admits_privileged(key.namespace))
    }


def _namespaces(rbac: Rbac) -> set[str]:
    """Those that the objects and facts define or lie in."""
    lain_in = {each.key.namespace for each in (*rbac.objects, *rbac.facts)}
    return lain_in | {each.name for each in rbac.namespaces}


def _restricted(rbac: Rbac) -> dict[str, list[Condition]]:
    found: dict[str, list[Condition]] = {}
    for each in rbac.namespaces:
        if each.pod_security == "restricted":
            found.setdefault(each.name, []).append(each.origin.condition)
    return found
