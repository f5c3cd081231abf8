"""What must hold in every release, whatever the gates."""

from rbacgen import READ, only
from rbacgen.groups import APPS, BATCH, CORE, CUSTOM_METRICS, EXTENSIONS, EXTERNAL_METRICS, METRICS

from . import machinery
from .autoscaling import hpa
from .common import CONTROLLER_MANAGER, MASTERS
from .networking import endpoint_slice, endpoint_slice_mirroring
from .users import admin, edit, view
from .workloads import daemon_set, deployment, disruption, job, replicaset

ALL = (
    hpa.can("list").on(METRICS, "pods"),
    hpa.can("get", "list").on(CUSTOM_METRICS | EXTERNAL_METRICS, "*"),
    endpoint_slice.can("update").on(CORE, "services/finalizers"),
    endpoint_slice_mirroring.can("update").on(CORE, "services/finalizers"),
    daemon_set.can(*READ).on(APPS | EXTENSIONS, "daemonsets"),
    daemon_set.can("create").on(APPS, "controllerrevisions"),
    deployment.can(*READ, "create").on(APPS | EXTENSIONS, "replicasets"),
    replicaset.can(*READ).on(APPS | EXTENSIONS, "replicasets"),
    job.can("patch").on(CORE, "pods"),
    job.can("patch").on(BATCH, "jobs"),
    admin.covers(edit),
    edit.covers(view),
    view.cannot(*READ).on(CORE, "secrets"),
    view.cannot("*").on(CORE, "pods/attach", "pods/exec", "pods/portforward"),
    only(
        MASTERS,
        CONTROLLER_MANAGER,
        disruption,
        hpa,
        machinery.garbage_collector,
        machinery.namespace,
        machinery.resource_quota,
        machinery.storage_version_migrator,
    ).may_hold_wildcards(),
)
