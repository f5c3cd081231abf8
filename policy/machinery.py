"""The controllers that keep the API itself in order, whatever resources it serves."""

from rbacgen import READ, allow, record_events, since, until, when
from rbacgen.groups import (
    ADMISSION_REGISTRATION,
    ANY_GROUP,
    API_EXTENSIONS,
    COORDINATION,
    CORE,
    INTERNAL_APISERVER,
    RBAC,
    STORAGE_MIGRATION,
)

from .common import WATCH_WITH_LIST, controller
from .gates import (
    API_SERVER_IDENTITY,
    STORAGE_VERSION_API,
    STORAGE_VERSION_MIGRATOR,
    VALIDATING_ADMISSION_POLICY,
)

aggregation = controller(
    "clusterrole-aggregation-controller",
    allow(*READ, "escalate", "patch", "update")
    .on(RBAC, "clusterroles")
    .because("it copies rules that it does not hold itself, which takes escalate"),
)

garbage_collector = controller(
    "generic-garbage-collector",
    allow(*READ, "delete", "patch", "update").on(ANY_GROUP, "*").because("any object can have an owner"),
    record_events(),
)

namespace = controller(
    "namespace-controller",
    allow(*READ, "delete").on(CORE, "namespaces"),
    allow("update").on(CORE, "namespaces/finalize", "namespaces/status"),
    allow("delete", "deletecollection", "get", "list", WATCH_WITH_LIST)
    .on(ANY_GROUP, "*")
    .because("it empties a namespace that is being deleted"),
)

resource_quota = controller(
    "resourcequota-controller",
    allow("list", "watch").on(ANY_GROUP, "*").because("a quota can count objects of any resource"),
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
    allow(
        when(since("1.31") & until("1.37"), "create"), "list", "patch", when(until("1.35"), WATCH_WITH_LIST)
    )
    .on(ANY_GROUP, "*")
    .because("it rewrites objects of any resource; applying to one that has just gone counts as a create"),
    when(
        since("1.36"),
        allow("get").on(API_EXTENSIONS, "customresourcedefinitions"),
        allow("patch")
        .on(API_EXTENSIONS, "customresourcedefinitions/status")
        .because("a CRD's status lists the versions that are stored"),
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
