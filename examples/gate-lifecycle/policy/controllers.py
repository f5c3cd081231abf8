"""Five of Kubernetes' controllers. One declaration of each serves all six releases."""

from functools import partial

from rbacgen import READ, Controller, allow, as_owner, record_events, since, when
from rbacgen.groups import (
    ANY_GROUP,
    AUTOSCALING,
    BATCH,
    CORE,
    CUSTOM_METRICS,
    DISCOVERY,
    EXTERNAL_METRICS,
    METRICS,
    NETWORKING,
)

from .gates import ENDPOINT_SLICE, GENERIC_EPHEMERAL_VOLUME

controller = partial(
    Controller, namespace="kube-system", role_prefix="system:controller:", create_account=False
)

endpoint_slice = controller(
    "endpointslice-controller",
    allow(*READ).on(CORE, "nodes", "pods", "services"),
    as_owner(CORE, "services"),
    allow("create", "delete", "get", "list", "update").on(DISCOVERY, "endpointslices"),
    record_events(),
).when(ENDPOINT_SLICE)

ephemeral_volume = controller(
    "ephemeral-volume-controller",
    allow(*READ).on(CORE, "pods"),
    as_owner(CORE, "pods").when(since("1.21")),
    allow(*READ, "create").on(CORE, "persistentvolumeclaims"),
    record_events(),
).when(GENERIC_EPHEMERAL_VOLUME)

hpa = controller(
    "horizontal-pod-autoscaler",
    allow(*READ).on(AUTOSCALING, "horizontalpodautoscalers"),
    allow("update").on(AUTOSCALING, "horizontalpodautoscalers/status"),
    allow("get", "update").on(ANY_GROUP, "*/scale"),
    allow("list").on(CORE, "pods"),
    allow("get").on(CORE, "services/proxy").named("http:heapster:", "https:heapster:"),
    allow("list").on(METRICS, "pods"),
    allow("get", "list").on(CUSTOM_METRICS, "*"),
    allow("get", "list").on(EXTERNAL_METRICS, "*").when(since("1.24")),
    record_events(),
)

job = controller(
    "job-controller",
    allow(*READ, "update", when(since("1.22"), "patch"))
    .on(BATCH, "jobs")
    .because("patch serves JobTrackingWithFinalizers, but is granted whether that is on or off"),
    allow("update").on(BATCH, "jobs/status"),
    as_owner(BATCH, "jobs"),
    allow("create", "delete", "list", "patch", "watch")
    .on(CORE, "pods")
    .waive("system-workloads", "it runs the pods of Jobs in every namespace, kube-system included"),
    record_events(),
)

node = controller(
    "node-controller",
    allow("delete", "get", "list", "patch", "update").on(CORE, "nodes"),
    allow("patch", "update").on(CORE, "nodes/status"),
    allow("update").on(CORE, "pods/status"),
    allow("delete", "list").on(CORE, "pods"),
    allow("create", "get", "list", "update")
    .on(NETWORKING, "clustercidrs")
    .when(since("1.25"))
    .because("it serves MultiCIDRRangeAllocator, but is granted whether that is on or off"),
    record_events(),
)
