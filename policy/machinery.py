"""The controllers that keep the API itself in order, whatever resources it serves."""

from rbacgen import READ, allow, record_events, since, when
from rbacgen.groups import (
    ADMISSION_REGISTRATION,
    ANY_GROUP,
    COORDINATION,
    CORE,
    INTERNAL_APISERVER,
    RBAC,
    STORAGE_MIGRATION,
)

from .common import WATCH_WITH_LIST, controller, privileged
from .gates import (
    API_SERVER_IDENTITY,
    STORAGE_VERSION_API,
    STORAGE_VERSION_MIGRATOR,
    VALIDATING_ADMISSION_POLICY,
)

# The lint checks that reading and changing every resource trips, and those for changing workloads.
ALL_RESOURCES = ("admission-control", "node-proxy", "pod-exec", "read-secrets", "wildcard")
ANY_WORKLOAD = ("escalation-path", "system-workloads")

aggregation = controller(
    "clusterrole-aggregation-controller",
    privileged(
        allow(*READ, "escalate", "patch", "update").on(RBAC, "clusterroles"),
        "it copies rules that it does not hold itself, which takes escalate",
        waives=["escalate"],
    ),
)

garbage_collector = controller(
    "generic-garbage-collector",
    privileged(
        allow(*READ, "delete", "patch", "update").on(ANY_GROUP, "*"),
        "any object can have an owner",
        waives=[*ALL_RESOURCES, *ANY_WORKLOAD],
    ),
    record_events(),
)

namespace = controller(
    "namespace-controller",
    allow(*READ, "delete").on(CORE, "namespaces"),
    allow("update").on(CORE, "namespaces/finalize", "namespaces/status"),
    privileged(
        allow("delete", "deletecollection", "get", "list", WATCH_WITH_LIST).on(ANY_GROUP, "*"),
        "it empties a namespace that is being deleted",
        waives=[*ALL_RESOURCES],
    ),
)

resource_quota = controller(
    "resourcequota-controller",
    privileged(
        allow("list", "watch").on(ANY_GROUP, "*"),
        "a quota can count objects of any resource",
        waives=["read-secrets", "wildcard"],
    ),
    allow("update").on(CORE, "resourcequotas/status"),
    record_events(),
)

storage_version_collector = controller(
    "storage-version-garbage-collector",
    allow(*READ).on(COORDINATION, "leases").because("they show which API servers are still alive"),
    allow(*READ, "delete", "patch", "update").on(INTERNAL_APISERVER, "storageversions"),
    allow("get", "patch", "update").on(INTERNAL_APISERVER, "storageversions/status"),
).when(STORAGE_VERSION_API & API_SERVER_IDENTITY)

storage_version_migrator = controller(
    "storage-version-migrator-controller",
    privileged(
        allow(when(since("1.31"), "create"), "list", "patch", WATCH_WITH_LIST).on(ANY_GROUP, "*"),
        "it rewrites objects of any resource; applying to one that has just gone counts as a create",
        waives=[*ALL_RESOURCES, *ANY_WORKLOAD, "create-token"],
    ),
    allow("update").on(STORAGE_MIGRATION, "storageversionmigrations/status"),
).when(STORAGE_VERSION_MIGRATOR)

admission_policy_status = controller(
    "validatingadmissionpolicy-status-controller",
    allow(*READ).on(ADMISSION_REGISTRATION, "validatingadmissionpolicies"),
    allow("get", "patch", "update").on(ADMISSION_REGISTRATION, "validatingadmissionpolicies/status"),
    record_events(),
).when(VALIDATING_ADMISSION_POLICY)

ALL = (
    aggregation,
    garbage_collector,
    namespace,
    resource_quota,
    storage_version_collector,
    storage_version_migrator,
    admission_policy_status,
)
