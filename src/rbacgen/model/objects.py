"""RBAC objects, whether declared, read from a manifest or fetched from a cluster.

Equality is that of the manifests: origins play no part. `Origin.condition` and `Rule.guards` say when a
part is there, and `Origin.layer` whose it is.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rbacgen.model.conditions import Condition
from rbacgen.model.origin import NOWHERE, Origin

RBAC_GROUP = "rbac.authorization.k8s.io"
AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate"
AGGREGATE_TO = f"{RBAC_GROUP}/aggregate-to-"
ACCOUNT_PREFIX = "system:serviceaccount:"
MASTERS = "system:masters"
AUTHENTICATED = "system:authenticated"
UNAUTHENTICATED = "system:unauthenticated"
ACCOUNTS = "system:serviceaccounts"
ANONYMOUS = "system:anonymous"
KINDS = ("ServiceAccount", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding")
"""In an order that applies cleanly."""
CLUSTER_KINDS = ("ClusterRole", "ClusterRoleBinding")
CLOUD_IDENTITIES = (
    "eks.amazonaws.com/role-arn",
    "iam.gke.io/gcp-service-account",
    "azure.workload.identity/client-id",
    "azure.workload.identity/tenant-id",
)

Pairs = tuple[tuple[str, str], ...]
"""Labels or annotations, sorted by key."""


def pairs(mapping: Mapping[str, str]) -> Pairs:
    return tuple(sorted(mapping.items()))


class Key(NamedTuple):
    """What identifies an object. The namespace is empty for a cluster-scoped one."""

    kind: str
    namespace: str
    name: str

    @property
    def is_role(self) -> bool:
        return self.kind in ("Role", "ClusterRole")

    def __str__(self) -> str:
        return "/".join(self) if self.namespace else f"{self.kind}/{self.name}"


MASTERS_GROUP = Key("Group", "", MASTERS)
"""Its members may do anything, whatever the bindings say."""


class Guard(NamedTuple):
    """The condition on one entry of a rule. `field` is `verbs`, `resources`, `names` or `urls`."""

    field: str
    value: str
    condition: Condition


@dataclass(frozen=True, slots=True)
class Rule:
    verbs: tuple[str, ...]
    groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    origin: Origin = field(default=NOWHERE, compare=False, repr=False)
    guards: tuple[Guard, ...] = field(default=(), compare=False, repr=False)


RULE_FIELDS = ("verbs", "groups", "resources", "names", "urls")
"""The lists of a rule, in the order of a permission's parts."""


@dataclass(frozen=True, slots=True)
class Subject:
    kind: str
    name: str
    namespace: str = ""
    origin: Origin = field(default=NOWHERE, compare=False, repr=False)

    def key(self, binding_namespace: str = "") -> Key:
        """Who this is to the authorizer, which knows an account only by its user name."""
        if self.kind == "ServiceAccount":
            return user_key(f"{ACCOUNT_PREFIX}{self.namespace or binding_namespace}:{self.name}")
        return user_key(self.name) if self.kind == "User" else Key("Group", "", self.name)


def user_key(user: str) -> Key:
    """The ServiceAccount that a user name spells, or else the User."""
    if user.startswith(ACCOUNT_PREFIX):
        namespace, _, name = user.removeprefix(ACCOUNT_PREFIX).partition(":")
        if namespace and name and ":" not in name:
            return Key("ServiceAccount", namespace, name)
    return Key("User", "", user)


def home_of(subject: Key) -> str:
    """The namespace of an account, or of a group of accounts."""
    is_of_accounts = subject.kind == "Group" and subject.name.startswith(f"{ACCOUNTS}:")
    return subject.name.removeprefix(f"{ACCOUNTS}:") if is_of_accounts else subject.namespace


def user_name(key: Key) -> str:
    """A subject as the name of a user or a group spells it."""
    return f"{ACCOUNT_PREFIX}{key.namespace}:{key.name}" if key.kind == "ServiceAccount" else key.name


class Requirement(NamedTuple):
    """One of a selector's `matchExpressions`."""

    key: str
    operator: str
    values: tuple[str, ...] = ()


class Selector(NamedTuple):
    """A label selector. With no labels and no requirements it selects every ClusterRole."""

    labels: Pairs = ()
    requirements: tuple[Requirement, ...] = ()

    def selects(self, labels: Pairs) -> bool:
        if not all(pair in labels for pair in self.labels):
            return False
        for key, operator, values in self.requirements:
            found = any(name == key and (not values or value in values) for name, value in labels)
            if found != (operator in ("In", "Exists")):
                return False
        return True


@dataclass(frozen=True, slots=True)
class _Object:
    kind: str
    name: str
    namespace: str = ""
    labels: Pairs = ()
    annotations: Pairs = ()
    origin: Origin = field(default=NOWHERE, compare=False, repr=False)
    of_controller: bool = field(default=False, compare=False, repr=False)
    """Whether a `Controller` made it, which decides the file that it is written to."""

    @property
    def key(self) -> Key:
        # Half the time of Key(...), and a large source asks for it many times.
        return tuple.__new__(Key, (self.kind, self.namespace, self.name))


@dataclass(frozen=True, slots=True)
class Role(_Object):
    """A Role or a ClusterRole. `selectors` is None unless it has an aggregation rule."""

    rules: tuple[Rule, ...] = ()
    selectors: tuple[Selector, ...] | None = None
    from_server: bool = field(default=False, compare=False, repr=False)
    """Whether a server stored it, so that an aggregated role's rules are what it really grants."""
    builtin_rules: tuple[Rule, ...] = field(default=(), compare=False, repr=False)
    """Of a built-in role that a source has added to: what it grants without those additions."""


@dataclass(frozen=True, slots=True)
class Binding(_Object):
    """A RoleBinding or a ClusterRoleBinding."""

    role_kind: str = "ClusterRole"
    role_name: str = ""
    subjects: tuple[Subject, ...] = ()

    @property
    def role(self) -> Key:
        namespace = self.namespace if self.role_kind == "Role" else ""
        return tuple.__new__(Key, (self.role_kind, namespace, self.role_name))


@dataclass(frozen=True, slots=True)
class Account(_Object):
    """A ServiceAccount."""

    automount_token: bool | None = None
    image_pull_secrets: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()

    @property
    def cloud_identities(self) -> Pairs:
        """The annotations through which its pods get an identity at a cloud provider."""
        return tuple(pair for pair in self.annotations if pair[0] in CLOUD_IDENTITIES)


Object = Role | Binding | Account
