"""The scheduler."""

from rbacgen import READ, WRITE, ClusterRole, allow, record_events, since, until, when
from rbacgen.groups import APPS, COORDINATION, CORE, EXTENSIONS, POLICY, RESOURCE, STORAGE

from .common import LEGACY_GROUP, REVIEW_ACCESS, REVIEW_TOKENS, SCHEDULER, SPARE_VERBS
from .gates import DRA, DRA_DEVICE_TAINTS, DRA_EXTENDED_RESOURCE

# The device API was redesigned in 1.30, 1.31 and 1.32.
ALLOCATE_DEVICES = when(
    DRA,
    allow(*READ).on(RESOURCE, when(until("1.31"), "resourceclasses"), when(since("1.31"), "deviceclasses")),
    allow(*READ, when(since("1.30"), "patch", "update")).on(RESOURCE, "resourceclaims"),
    allow(*READ, "patch", "update")
    .on(RESOURCE, "resourceclaims/status")
    .waive("inapplicable-verb", SPARE_VERBS),
    when(
        until("1.32"),
        allow(*READ, *WRITE).on(RESOURCE, "podschedulingcontexts"),
        allow(*READ).on(RESOURCE, "podschedulingcontexts/status").waive("inapplicable-verb", SPARE_VERBS),
    ),
    allow("update", when(until("1.34"), *READ, "patch"))
    .on(CORE, "pods/finalizers")
    .when(since("1.30"))
    .because("the pod owns what the scheduler makes for it")
    .waive("inapplicable-verb", SPARE_VERBS),
    allow(*READ)
    .on(RESOURCE, "resourceclaimparameters", "resourceclassparameters")
    .when(since("1.30") & until("1.31")),
    allow(*READ).on(RESOURCE, "resourceslices").when(since("1.30")),
    allow("create", "delete").on(RESOURCE, "resourceclaims").when(DRA_EXTENDED_RESOURCE),
    allow(*READ).on(RESOURCE, "devicetaintrules").when(DRA_DEVICE_TAINTS | (since("1.33") & until("1.34"))),
)

scheduler = ClusterRole(
    "system:kube-scheduler",
    record_events(),
    allow("create").on(COORDINATION, "leases"),
    allow("get", "update", when(since("1.31"), "list", "watch"))
    .on(COORDINATION, "leases")
    .named("kube-scheduler"),
    allow(*READ, *WRITE).on(COORDINATION, "leasecandidates").when(since("1.31")),
    allow(*READ).on(CORE, "nodes"),
    allow(*READ, "delete").on(CORE, "pods").because("it preempts pods of lower priority"),
    allow("create").on(CORE, "bindings", "pods/binding"),
    allow("patch", "update").on(CORE, "pods/status"),
    allow(*READ).on(CORE, "replicationcontrollers", "services").because("it spreads their pods apart"),
    allow(*READ).on(APPS | EXTENSIONS, "replicasets").waive("not-served", LEGACY_GROUP),
    allow(*READ).on(APPS, "statefulsets"),
    allow(*READ).on(POLICY, "poddisruptionbudgets"),
    allow(*READ).on(CORE, "persistentvolumeclaims", "persistentvolumes"),
    REVIEW_TOKENS,
    REVIEW_ACCESS,
    allow(*READ).on(STORAGE, "csinodes"),
    allow(*READ).on(STORAGE, "volumeattachments").when(since("1.32")),
    allow(*READ).on(CORE, "namespaces").because("pod affinity can select namespaces by label"),
    allow(*READ).on(STORAGE, "csidrivers"),
    allow(*READ).on(STORAGE, "csistoragecapacities"),
    ALLOCATE_DEVICES,
).bound_to(SCHEDULER)

volume_scheduler = ClusterRole(
    "system:volume-scheduler",
    allow(*READ, "patch", "update").on(CORE, "persistentvolumes"),
    allow(*READ).on(STORAGE, "storageclasses"),
    allow(*READ, "patch", "update").on(CORE, "persistentvolumeclaims"),
).bound_to(SCHEDULER)

ALL = (scheduler, volume_scheduler)
