"""When Kubernetes stopped serving a resource."""

from __future__ import annotations

from rbacgen.catalogue.recordings import recorded_removals
from rbacgen.model.release import Release

# What no recording can date: conda-forge has no server before 1.17, of 1.19, or of 1.26 to 1.28.
DECLARED_REMOVALS = {
    ("apps", "petsets"): Release(1, 5),
    ("extensions", "horizontalpodautoscalers"): Release(1, 6),
    ("extensions", "jobs"): Release(1, 6),
    ("batch", "scheduledjobs"): Release(1, 8),
    ("extensions", "thirdpartyresources"): Release(1, 8),
    ("admissionregistration.k8s.io", "initializerconfigurations"): Release(1, 14),
    # A flag could bring these back until 1.18, but 1.16 is where clusters lost them.
    ("apps", "deployments/rollback"): Release(1, 16),
    ("extensions", "daemonsets"): Release(1, 16),
    ("extensions", "deployments"): Release(1, 16),
    ("extensions", "networkpolicies"): Release(1, 16),
    ("extensions", "podsecuritypolicies"): Release(1, 16),
    ("extensions", "replicasets"): Release(1, 16),
    ("extensions", "replicationcontrollers"): Release(1, 16),
    ("auditregistration.k8s.io", "auditsinks"): Release(1, 19),
    ("settings.k8s.io", "podpresets"): Release(1, 20),
    ("resource.k8s.io", "podschedulings"): Release(1, 27),
    ("networking.k8s.io", "networkpolicies/status"): Release(1, 28),
    ("networking.k8s.io", "clustercidrs"): Release(1, 29),
}


def resource_removal(group: str, name: str) -> Release | None:
    """The first release without a resource. A subresource goes with its parent, if not before."""
    removals = _removals()
    return removals.get((group, name)) or removals.get((group, name.partition("/")[0]))


def last_removal(group: str) -> Release | None:
    """The latest release in which a group lost a resource."""
    return max((release for (owner, _), release in _removals().items() if owner == group), default=None)


def _removals() -> dict[tuple[str, str], Release]:
    return {**recorded_removals(), **DECLARED_REMOVALS}
