"""Policies that use every feature that shipping must carry over."""

from pathlib import Path

from rbacgen import (
    OWN,
    AccountRef,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Controller,
    Gate,
    Policy,
    Role,
    RoleBinding,
    RoleRef,
    User,
    UserGroup,
    allow,
    alpha,
    beta,
    deprecated,
    ga,
    removed,
    select,
    since,
    until,
    when,
)

RBAC = "rbac.authorization.k8s.io"
OPERATOR = Path(__file__).parents[2] / "examples" / "operator"


def by_key(manifests):
    listed = list(manifests)
    found = {(m["kind"], m["metadata"].get("namespace", ""), m["metadata"]["name"]): m for m in listed}
    assert len(found) == len(listed)
    return found


_plain = Gate("Plain", default=False, description="Holds {{ braces }},\na newline and a `tick`")
_gates = [
    _plain,
    Gate("On", default=True),
    Gate("with-dash", alpha("1.31"), beta("1.33", default=True)),
    Gate("Graduates", beta("1.30", default=True), ga("1.31", locked=True), removed("1.33")),
    Gate("Abandoned", alpha("1.30"), deprecated("1.31", default=False), removed("1.32")),
    Gate("Wavers", beta("1.30", default=True), beta("1.32", default=False), beta("1.34", default=True)),
    Gate("Needy", alpha("1.30"), beta("1.32"), requires=[_plain]),
    Gate("Renamed", default=False, formerly=["OldName"]),
]
_on, _dashed = _gates[1:3]

LIFECYCLE = Policy(
    Controller("each", *(allow("get").on("", "configmaps").named(g.name).when(g) for g in _gates)),
    ClusterRole(
        "thinned",
        allow("list").on("batch", when(_plain, "jobs"), when(_dashed, "cronjobs")),
        allow(when(~_on, "get")).on("", "secrets").named(when(_plain, "a"), when(until("1.32"), "b")),
        allow("get").on_urls(when(_plain | (_dashed & since("1.34")), "/metrics")),
    ).bound_to(when(_plain, User("ann")), when(~_on, UserGroup("staff"))),
    ClusterRole("twin", allow("get").on("", "pods")).when(_plain),
    ClusterRole("twin", aggregates=[{}, {"a": "b"}]).when(~_plain),
    ClusterRole("empty"),
    releases=("1.30", "1.34"),
)

EXTRA = Gate("Extra", default=False)
_backup = Controller(
    "backup",
    allow("get").on("", "secrets").named("bucket").within(OWN),
    allow("list").on("", "pods").within("apps"),
    allow("bind").on(RBAC, "clusterroles").named(when(EXTRA, "extra"), "manager", "view"),
    allow("get").on("", "configmaps", "serviceaccounts").named("backup"),
    allow("impersonate").on("", "users").named("ann", "system:serviceaccount:ops:backup"),
    allow("get").on("", "namespaces").named("apps", "ops"),
    namespace="ops",
    automount_token=False,
    image_pull_secrets=["registry"],
)

ENTANGLED = Policy(
    _backup,
    ClusterRole("manager", aggregates=[{"example.com/feeds": "manager"}, select(None, ("plugin", "Exists"))]),
    ClusterRole("base", allow("get").on("", "pods"), labels={"example.com/feeds": "manager"}),
    ClusterRole(
        "extra",
        allow("delete").on("", "pods"),
        labels={"example.com/feeds": "manager"},
        aggregate_to=["edit"],
    ).when(EXTRA),
    ClusterRoleBinding(
        "managers",
        ClusterRoleRef("manager"),
        User("system:serviceaccount:ops:backup"),
        UserGroup("system:serviceaccounts:ops"),
        AccountRef("other-backup", namespace="ops"),
    ),
    RoleBinding(
        "viewers", ClusterRoleRef("view"), AccountRef("backup"), AccountRef("guest"), namespace="ops"
    ),
    RoleBinding(
        "auth-reader", RoleRef("extension-apiserver-authentication-reader"), _backup, namespace="kube-system"
    ),
)

TEXTS = [
    *("yes", "y", "1e3", "0x1F", "1_000", "12:30", "null", "~", "*", "2001-01-01", "=", "<<"),
    'it\'s "quoted" \\ `ticked`',
    "two\nlines\n---\nkind: Secret\n",
    '{{ fail "run" }} {{{{ }} {{- .Values -}} {',
    "<no value> <no <no value>value>",
    "<# x #> << x >> <\\script> # : $(HOME)",
    "naïve 日本語 😀 \u2028\ufeff\t\r\x1b",
    " padded ",
    "ends in a wide space\u00a0",
    "long " * 60,
]


def holding(texts):
    """A policy with each text as a name, a subject, a resource's name and an annotation."""
    roles = [ClusterRole(t, allow("get").on("", "configmaps").named(t)).bound_to(User(t)) for t in texts]
    noted = Role(
        "noted",
        namespace="123",
        labels={"yes": "no", "1": "1e3", "empty": ""},
        annotations={f"n{index}": text for index, text in enumerate([*texts, "</script>", "<% 1 %>", ""])},
    )
    return Policy(Controller("plain", namespace="123"), *roles, noted)


AWKWARD = holding([*TEXTS, "next\x85line, delete\x7f"])
