"""Rules for the jobs that are easy to get wrong."""

from __future__ import annotations

from rbacgen.groups import COORDINATION, CORE, EVENTS, Group
from rbacgen.sources.declare.arguments import checked_text
from rbacgen.sources.declare.rules import OWN, Allow, Own, Rules, allow


def record_events() -> Allow:
    """Write events. Client libraries use either of two API groups, and RBAC treats them as unrelated."""
    return allow("create", "patch", "update").on(CORE | EVENTS, "events")


def leader_election(lease: str, *, namespace: str | Own = OWN) -> Rules:
    """Hold one Lease. A create request carries no name, so only the other verbs can be limited to it."""
    create = allow("create").on(COORDINATION, "leases").because("a create request has no name to limit it by")
    hold = allow("get", "update").on(COORDINATION, "leases").named(lease)
    return Rules((create.within(namespace), hold.within(namespace)))


def as_owner(group: str | Group, *owners: str) -> Allow:
    """Let objects of these resources own others. The owner's `/finalizers` counts, not the dependent's."""
    finalizers = [
        f"{checked_text(owner, 'an owner').removesuffix('/finalizers')}/finalizers" for owner in owners
    ]
    return allow("update").on(group, *finalizers).because("its dependents set blockOwnerDeletion")
