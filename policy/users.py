"""The roles for people, and what everybody may see."""

from rbacgen import READ, WRITE, ClusterRole, allow, feeding, since, until, when
from rbacgen.groups import (
    ANY_GROUP,
    APPS,
    AUTHENTICATION,
    AUTHORIZATION,
    AUTOSCALING,
    BATCH,
    COORDINATION,
    CORE,
    DISCOVERY,
    EVENTS,
    EXTENSIONS,
    LIFECYCLE,
    NETWORKING,
    POLICY,
    RBAC,
    RESOURCE,
    SCHEDULING,
)

from .common import AUTHENTICATED, MASTERS, UNAUTHENTICATED
from .gates import COMPOSITE_POD_GROUP, DRA, EVICTION_REQUEST_API, GENERIC_WORKLOAD

CLAIMS_FOR_USERS = DRA & since("1.33")
GROUPS_FOR_USERS = GENERIC_WORKLOAD & since("1.36")
# In 1.35 events got a rule of their own, for both of their API groups.
CORE_EVENTS = when(until("1.35"), "events")
POD_SESSIONS = ("pods/attach", "pods/exec", "pods/portforward", "pods/proxy")

cluster_admin = ClusterRole(
    "cluster-admin",
    allow("*").on(ANY_GROUP, "*"),
    allow("*").on_urls("*").because("a wildcard over resources reaches no URL"),
).bound_to(MASTERS)

# Each gathers the one below it, and whatever other roles label themselves for it.
admin = ClusterRole("admin", aggregates=[feeding("admin")])
edit = ClusterRole("edit", aggregates=[feeding("edit")], aggregate_to=["admin"])
view = ClusterRole("view", aggregates=[feeding("view")], aggregate_to=["edit"])

admin_rules = ClusterRole(
    "system:aggregate-to-admin",
    allow("create").on(AUTHORIZATION, "localsubjectaccessreviews"),
    allow(*READ, *WRITE).on(RBAC, "rolebindings", "roles"),
    aggregate_to=["admin"],
)

edit_rules = ClusterRole(
    "system:aggregate-to-edit",
    allow(*READ)
    .on(CORE, *POD_SESSIONS, "secrets", "services/proxy")
    .because("reading these leads to more than reading, so view does not have them"),
    allow("impersonate").on(CORE, "serviceaccounts").because("who can run a pod as an account can act as it"),
    allow(*WRITE).on(CORE, "pods", *POD_SESSIONS),
    allow("create").on(CORE, "pods/eviction"),
    allow(*WRITE).on(
        CORE,
        *("configmaps", CORE_EVENTS, "persistentvolumeclaims", "secrets", "serviceaccounts"),
        *("replicationcontrollers", "replicationcontrollers/scale", "services", "services/proxy"),
    ),
    allow("create").on(CORE, "serviceaccounts/token"),
    allow(*WRITE).on(CORE | EVENTS, "events").when(since("1.35")),
    allow(*WRITE).on(
        APPS,
        *("daemonsets", "deployments", "deployments/rollback", "deployments/scale"),
        *("replicasets", "replicasets/scale", "statefulsets", "statefulsets/scale"),
    ),
    allow(*WRITE).on(AUTOSCALING, "horizontalpodautoscalers"),
    allow(*WRITE).on(BATCH, "cronjobs", "jobs"),
    allow(*WRITE).on(
        EXTENSIONS,
        *("daemonsets", "deployments", "deployments/rollback", "deployments/scale", "ingresses"),
        *("networkpolicies", "replicasets", "replicasets/scale", "replicationcontrollers/scale"),
    ),
    allow(*WRITE).on(POLICY, "poddisruptionbudgets"),
    allow(*WRITE).on(NETWORKING, "ingresses", "networkpolicies"),
    allow(*READ, *WRITE).on(COORDINATION, "leases"),
    allow(*WRITE).on(RESOURCE, "resourceclaims", "resourceclaimtemplates").when(CLAIMS_FOR_USERS),
    allow(*WRITE).on(SCHEDULING, "podgroups", "workloads").when(GROUPS_FOR_USERS),
    allow(*WRITE).on(SCHEDULING, "compositepodgroups").when(COMPOSITE_POD_GROUP),
    allow(*WRITE)
    .on(LIFECYCLE, "evictionrequests")
    .when(EVICTION_REQUEST_API)
    .because("people ask for an eviction, and may only read the eviction itself"),
    aggregate_to=["edit"],
)

view_rules = ClusterRole(
    "system:aggregate-to-view",
    allow(*READ).on(
        CORE,
        *("configmaps", "endpoints", "persistentvolumeclaims", "persistentvolumeclaims/status", "pods"),
        *("replicationcontrollers", "replicationcontrollers/scale"),
        *("serviceaccounts", "services", "services/status"),
    ),
    allow(*READ).on(
        CORE,
        *("bindings", CORE_EVENTS, "limitranges", "namespaces/status", "pods/log", "pods/status"),
        *("replicationcontrollers/status", "resourcequotas", "resourcequotas/status"),
    ),
    allow(*READ).on(CORE, "namespaces").because("through a RoleBinding, this shows only that namespace"),
    allow(*READ).on(CORE | EVENTS, "events").when(since("1.35")),
    allow(*READ).on(DISCOVERY, "endpointslices"),
    allow(*READ).on(
        APPS,
        *("controllerrevisions", "daemonsets", "daemonsets/status"),
        *("deployments", "deployments/scale", "deployments/status"),
        *("replicasets", "replicasets/scale", "replicasets/status"),
        *("statefulsets", "statefulsets/scale", "statefulsets/status"),
    ),
    allow(*READ).on(AUTOSCALING, "horizontalpodautoscalers", "horizontalpodautoscalers/status"),
    allow(*READ).on(BATCH, "cronjobs", "cronjobs/status", "jobs", "jobs/status"),
    allow(*READ).on(
        EXTENSIONS,
        *("daemonsets", "daemonsets/status", "deployments", "deployments/scale", "deployments/status"),
        *("ingresses", "ingresses/status", "networkpolicies"),
        *("replicasets", "replicasets/scale", "replicasets/status", "replicationcontrollers/scale"),
    ),
    allow(*READ).on(POLICY, "poddisruptionbudgets", "poddisruptionbudgets/status"),
    allow(*READ).on(NETWORKING, "ingresses", "ingresses/status", "networkpolicies"),
    allow(*READ)
    .on(RESOURCE, "resourceclaims", "resourceclaims/status", "resourceclaimtemplates")
    .when(CLAIMS_FOR_USERS),
    allow(*READ).on(SCHEDULING, "podgroups", "podgroups/status", "workloads").when(GROUPS_FOR_USERS),
    allow(*READ).on(SCHEDULING, "compositepodgroups", "compositepodgroups/status").when(COMPOSITE_POD_GROUP),
    allow(*READ).on(LIFECYCLE, "evictionrequests", "evictions").when(EVICTION_REQUEST_API),
    aggregate_to=["view"],
)

basic_user = ClusterRole(
    "system:basic-user",
    allow("create").on(AUTHORIZATION, "selfsubjectaccessreviews", "selfsubjectrulesreviews"),
    allow("create").on(AUTHENTICATION, "selfsubjectreviews"),
).bound_to(AUTHENTICATED)

PUBLIC_INFO = ("/healthz", "/livez", "/readyz", "/version", "/version/")

discovery = ClusterRole(
    "system:discovery",
    allow("get").on_urls("/api", "/api/*", "/apis", "/apis/*", "/openapi", "/openapi/*", *PUBLIC_INFO),
).bound_to(AUTHENTICATED)

public_info = ClusterRole(
    "system:public-info-viewer",
    allow("get").on_urls(*PUBLIC_INFO).because("load balancers probe them with no credentials"),
).bound_to(AUTHENTICATED, UNAUTHENTICATED)

ALL = (
    cluster_admin,
    admin,
    edit,
    view,
    admin_rules,
    edit_rules,
    view_rules,
    basic_user,
    discovery,
    public_info,
)
