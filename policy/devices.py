"""Dynamic resource allocation: devices that pods claim."""

from rbacgen import READ, allow, as_owner, record_events, since, until, when
from rbacgen.groups import CORE, RESOURCE

from .common import controller
from .gates import DRA, DRA_DEVICE_TAINTS

resource_claim = controller(
    "resource-claim-controller",
    allow(*READ).on(CORE, "pods"),
    as_owner(CORE, "pods").because("the pod owns the claims that are made from its templates"),
    allow(*READ, "create", "delete").on(RESOURCE, "resourceclaims"),
    allow(*READ, "create", "patch", "update").on(RESOURCE, "podschedulingcontexts").when(until("1.32")),
    allow("patch", "update").on(RESOURCE, when(since("1.30"), "resourceclaims"), "resourceclaims/status"),
    allow("patch", "update").on(CORE, "pods/status").because("it records there the names that it generated"),
    record_events(),
).when(DRA)

device_taint_eviction = controller(
    "device-taint-eviction-controller",
    allow(*READ, "delete").on(CORE, "pods"),
    allow("patch", "update").on(CORE, "pods/status"),
    allow(*READ).on(RESOURCE, "resourceclaims"),
    allow(*READ).on(RESOURCE, "resourceslices"),
    allow(*READ).on(RESOURCE, "deviceclasses"),
    allow(*READ).on(RESOURCE, "devicetaintrules"),
    record_events(),
).when(DRA & DRA_DEVICE_TAINTS)

ALL = (resource_claim, device_taint_eviction)
