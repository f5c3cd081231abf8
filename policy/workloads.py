"""The controllers that run pods, and those that clean up after them."""

from rbacgen import READ, allow, as_owner, record_events, since, until, when
from rbacgen.groups import ANY_GROUP, APPS, BATCH, CORE, EXTENSIONS, POLICY, SCHEDULING

from .common import WATCH_WITH_LIST, controller
from .gates import GENERIC_WORKLOAD, POD_DISRUPTION_CONDITIONS, STATEFULSET_AUTO_DELETE_PVC, WORKLOAD_WITH_JOB

MOVED_TO_APPS = "it moved from extensions to apps, and RBAC treats the two groups as unrelated"
MANAGE = ("create", "delete", "get", "list", "patch", "update", "watch")
RUN_PODS = allow("create", "delete", "list", "patch", "watch").on(CORE, "pods")

cronjob = controller(
    "cronjob-controller",
    allow(*READ, "update").on(BATCH, "cronjobs"),
    allow(*MANAGE).on(BATCH, "jobs"),
    allow("update").on(BATCH, "cronjobs/status"),
    as_owner(BATCH, "cronjobs/finalizers"),
    allow("delete", "list", WATCH_WITH_LIST).on(CORE, "pods"),
    record_events(),
)

daemon_set = controller(
    "daemon-set-controller",
    allow(*READ).on(APPS | EXTENSIONS, "daemonsets").because(MOVED_TO_APPS),
    allow("update").on(APPS | EXTENSIONS, "daemonsets/status"),
    as_owner(APPS | EXTENSIONS, "daemonsets/finalizers"),
    allow("list", "watch").on(CORE, "nodes"),
    RUN_PODS,
    allow("create").on(CORE, "pods/binding"),
    allow(*MANAGE).on(APPS, "controllerrevisions").because("they hold the history that a rollback uses"),
    record_events(),
)

deployment = controller(
    "deployment-controller",
    allow(*READ, "update").on(APPS | EXTENSIONS, "deployments"),
    allow("update").on(APPS | EXTENSIONS, "deployments/status"),
    as_owner(APPS | EXTENSIONS, "deployments/finalizers"),
    allow(*MANAGE).on(APPS | EXTENSIONS, "replicasets").because(MOVED_TO_APPS),
    allow(*READ, "update").on(CORE, "pods"),
    record_events(),
)

disruption = controller(
    "disruption-controller",
    allow(*READ).on(APPS | EXTENSIONS, "deployments"),
    allow(*READ).on(APPS | EXTENSIONS, "replicasets"),
    allow(*READ).on(CORE, "replicationcontrollers"),
    allow(*READ).on(POLICY, "poddisruptionbudgets"),
    allow(*READ).on(APPS, "statefulsets"),
    allow("update").on(POLICY, "poddisruptionbudgets/status"),
    allow("patch", "update")
    .on(CORE, "pods/status")
    .when(POD_DISRUPTION_CONDITIONS)
    .because("it clears the mark from a pod whose disruption never came"),
    allow("get").on(ANY_GROUP, "*/scale").because("a budget can cover the pods of any scalable resource"),
    record_events(),
)

job = controller(
    "job-controller",
    allow(*READ, "patch", "update")
    .on(BATCH, "jobs")
    .because("patch serves the tracking of pods by finalizer"),
    allow("update").on(BATCH, "jobs/status"),
    as_owner(BATCH, "jobs/finalizers"),
    RUN_PODS.because("it patches a finalizer off each pod once the job's status has counted it"),
    record_events(),
    allow(*READ, "create", when(since("1.37"), "patch", "update"))
    .on(SCHEDULING, "podgroups", "workloads")
    .when(WORKLOAD_WITH_JOB)
    .because("it has a job's pods scheduled as one group"),
)

pod_group_protection = controller(
    "podgroup-protection-controller",
    allow(*READ, "update").on(SCHEDULING, "podgroups").because("its finalizer holds a group that has pods"),
    allow(*READ).on(CORE, "pods"),
).when(GENERIC_WORKLOAD & since("1.36"))

pod_garbage_collector = controller(
    "pod-garbage-collector",
    allow("delete", "list", "watch").on(CORE, "pods"),
    allow("get", "list", WATCH_WITH_LIST).on(CORE, "nodes").because("pods on a vanished node are garbage"),
    allow("patch").on(CORE, "pods/status").when(POD_DISRUPTION_CONDITIONS),
)

replicaset = controller(
    "replicaset-controller",
    allow(*READ, "update").on(APPS | EXTENSIONS, "replicasets").because(MOVED_TO_APPS),
    allow("update").on(APPS | EXTENSIONS, "replicasets/status"),
    as_owner(APPS | EXTENSIONS, "replicasets/finalizers"),
    RUN_PODS,
    record_events(),
)

replication = controller(
    "replication-controller",
    allow(*READ, "update").on(CORE, "replicationcontrollers"),
    allow("update").on(CORE, "replicationcontrollers/status"),
    as_owner(CORE, "replicationcontrollers/finalizers"),
    RUN_PODS,
    record_events(),
)

statefulset = controller(
    "statefulset-controller",
    allow("list", "watch").on(CORE, "pods"),
    allow(*READ).on(APPS, "statefulsets"),
    allow("update").on(APPS, "statefulsets/status"),
    as_owner(APPS, "statefulsets/finalizers"),
    allow("create", "delete", "get", "patch", "update").on(CORE, "pods"),
    allow(*MANAGE).on(APPS, "controllerrevisions"),
    allow("create", "get", when(since("1.31"), "list", "watch")).on(CORE, "persistentvolumeclaims"),
    record_events().when(until("1.35")),
    when(
        STATEFULSET_AUTO_DELETE_PVC,
        allow("delete", "update")
        .on(CORE, "persistentvolumeclaims")
        .because("it applies the retention policy"),
        as_owner(CORE, "pods/finalizers")
        .when(since("1.31"))
        .because("on scaling down, a pod can own its claims"),
    ),
    record_events().when(since("1.35")).because("the same rule, which the server now lists last"),
)

ttl_after_finished = controller(
    "ttl-after-finished-controller",
    allow(*READ, "delete").on(BATCH, "jobs"),
    record_events(),
)

ALL = (
    cronjob,
    daemon_set,
    deployment,
    disruption,
    job,
    pod_garbage_collector,
    pod_group_protection,
    replicaset,
    replication,
    statefulset,
    ttl_after_finished,
)
