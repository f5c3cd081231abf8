"""The roles for people, and what everybody may see."""

from rbacgen import READ, WRITE, ClusterRole, allow, feeding, since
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
    EXTENSIONS,
    NETWORKING,
    POLICY,
    RBAC,
    RESOURCE,
)

from .common import AUTHENTICATED, LEGACY_GROUP, MASTERS, UNAUTHENTICATED
from .gates import DRA

CLAIMS_FOR_USERS = DRA & since("1.33")
POD_SESSIONS = ("pods/attach", "pods/exec", "pods/portforward", "pods/proxy")


def and_their(subresource: str, *resources: str) -> list[str]:
    return [*resources, *(f"{resource}/{subresource}" for resource in resources)]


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

edit_rules = (
    ClusterRole(
        "system:aggregate-to-edit",
        allow(*READ)
        .on(CORE, *POD_SESSIONS, "secrets", "services/proxy")
        .because("reading these leads to more than reading, so view does not have them"),
        allow("impersonate")
        .on(CORE, "serviceaccounts")
        .because("who can run a pod as an account can act as it"),
        allow(*WRITE).on(CORE, "pods", *POD_SESSIONS),
        allow("create").on(CORE, "pods/eviction"),
        allow(*WRITE).on(
            CORE,
            *("configmaps", "events", "persistentvolumeclaims", "secrets", "serviceaccounts"),
            *and_their("scale", "replicationcontrollers"),
            *and_their("proxy", "services"),
        ),
        allow("create").on(CORE, "serviceaccounts/token"),
        allow(*WRITE).on(
            APPS,
            "daemonsets",
            "deployments/rollback",
            *and_their("scale", "deployments", "replicasets", "statefulsets"),
        ),
        allow(*WRITE).on(AUTOSCALING, "horizontalpodautoscalers"),
        allow(*WRITE).on(BATCH, "cronjobs", "jobs"),
        allow(*WRITE).on(
            EXTENSIONS,
            *(
                "daemonsets",
                "deployments/rollback",
                "ingresses",
                "networkpolicies",
                "replicationcontrollers/scale",
            ),
            *and_their("scale", "deployments", "replicasets"),
        ),
        allow(*WRITE).on(POLICY, "poddisruptionbudgets"),
        allow(*WRITE).on(NETWORKING, "ingresses", "networkpolicies"),
        allow(*READ, *WRITE).on(COORDINATION, "leases"),
        allow(*WRITE).on(RESOURCE, "resourceclaims", "resourceclaimtemplates").when(CLAIMS_FOR_USERS),
        aggregate_to=["edit"],
    )
    .waive("not-served", "the API server's own role still names extensions and deployments/rollback")
    .waive("one-event-group", "the API server's own role has only core events")
)

view_rules = (
    ClusterRole(
        "system:aggregate-to-view",
        allow(*READ).on(
            CORE,
            *("configmaps", "endpoints", "pods", "serviceaccounts"),
            *and_their("scale", "replicationcontrollers"),
            *and_their("status", "persistentvolumeclaims", "services"),
        ),
        allow(*READ).on(
            CORE,
            *("bindings", "events", "limitranges", "pods/log"),
            *("namespaces/status", "pods/status", "replicationcontrollers/status"),
            *and_their("status", "resourcequotas"),
        ),
        allow(*READ).on(CORE, "namespaces").because("through a RoleBinding, this shows only that namespace"),
        allow(*READ).on(DISCOVERY, "endpointslices"),
        allow(*READ).on(
            APPS,
            "controllerrevisions",
            *and_their("status", "daemonsets", "deployments", "replicasets", "statefulsets"),
            *and_their("scale", "deployments", "replicasets", "statefulsets"),
        ),
        allow(*READ).on(AUTOSCALING, *and_their("status", "horizontalpodautoscalers")),
        allow(*READ).on(BATCH, *and_their("status", "cronjobs", "jobs")),
        allow(*READ).on(
            EXTENSIONS,
            *("networkpolicies", "replicationcontrollers/scale"),
            *and_their("status", "daemonsets", "deployments", "ingresses", "replicasets"),
            *and_their("scale", "deployments", "replicasets"),
        ),
        allow(*READ).on(POLICY, *and_their("status", "poddisruptionbudgets")),
        allow(*READ).on(NETWORKING, *and_their("status", "ingresses"), "networkpolicies"),
        allow(*READ)
        .on(RESOURCE, *and_their("status", "resourceclaims"), "resourceclaimtemplates")
        .when(CLAIMS_FOR_USERS),
        aggregate_to=["view"],
    )
    .waive("not-served", LEGACY_GROUP)
    .waive("inapplicable-verb", "the API server's own role reads bindings, which can only be created")
)

basic_user = (
    ClusterRole(
        "system:basic-user",
        allow("create").on(AUTHORIZATION, "selfsubjectaccessreviews", "selfsubjectrulesreviews"),
        allow("create").on(AUTHENTICATION, "selfsubjectreviews"),
    )
    .bound_to(AUTHENTICATED)
    .waive("broad-subject", "it tells users only about themselves")
)

PUBLIC_INFO = ("/healthz", "/livez", "/readyz", "/version", "/version/")

discovery = (
    ClusterRole(
        "system:discovery",
        allow("get").on_urls("/api", "/api/*", "/apis", "/apis/*", "/openapi", "/openapi/*", *PUBLIC_INFO),
    )
    .bound_to(AUTHENTICATED)
    .waive("broad-subject", "every client begins with discovery")
)

public_info = (
    ClusterRole(
        "system:public-info-viewer",
        allow("get").on_urls(*PUBLIC_INFO).because("load balancers probe them with no credentials"),
    )
    .bound_to(AUTHENTICATED, UNAUTHENTICATED)
    .waive("broad-subject", "health and version are public")
)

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
