"""What bears on access and is no RBAC object: workloads, namespaces, members, and deployers' limits.

As with objects, origins play no part in equality, and each origin's condition says when the fact is true.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from rbacgen.model.objects import Key, Pairs
from rbacgen.model.origin import NOWHERE, Origin

POD_SECURITY = "pod-security.kubernetes.io/enforce"
HOOK = "helm.sh/hook"


@dataclass(frozen=True, slots=True)
class Workload:
    """Something that holds an account's token. Most are pods, or what makes pods."""

    key: Key
    account: Key
    origin: Origin = field(default=NOWHERE, compare=False, repr=False)
    secrets: tuple[str, ...] | None = None
    """The secrets that its pods mount or read into their environment. None if that is not known."""
    form: Literal["pods", "possible", "token"] = "pods"
    """A `possible` one may make pods, and tells nothing of what else runs. A `token` is a Secret."""
    host: tuple[str, ...] = ()
    """What its pods have of their node, sorted: `privileged`, `hostPID`, `hostPath /etc` and the like."""
    hook: Pairs = field(default=(), compare=False, repr=False)
    """Its annotations that say when Helm makes it, if it is a hook."""
    operator: str = ""
    """The operator that it runs, if that is one whose steps are bundled."""
    flags: tuple[str, ...] = ()
    """Those of the operator's flags that bear on its steps and are set, sorted and without their dashes."""
    automount: bool | None = None
    """Whether its pods get their account's token. None leaves that to the account."""


@dataclass(frozen=True, slots=True)
class Namespace:
    name: str
    labels: Pairs = ()
    origin: Origin = field(default=NOWHERE, compare=False, repr=False)
    annotations: Pairs = field(default=(), compare=False, repr=False)
    is_declared: bool = field(default=False, compare=False, repr=False)
    """Whether a policy declares it. Only then is all of it known, and written out with the objects."""

    @property
    def key(self) -> Key:
        return Key("Namespace", "", self.name)

    @property
    def pod_security(self) -> str | None:
        """The level that its label enforces. None if it has no such label."""
        return dict(self.labels).get(POD_SECURITY)


@dataclass(frozen=True, slots=True)
class Membership:
    """One entry of `aws-auth`, or one user of an OpenShift Group."""

    key: Key
    """The object that says so."""
    user: str
    groups: tuple[str, ...] = ()
    login: str = ""
    """The cloud identity that logs in as this user, if the object names one."""
    origin: Origin = field(default=NOWHERE, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class AppProject:
    """What Argo CD lets the Applications of one project deploy to this cluster."""

    key: Key
    source_namespaces: tuple[str, ...] = ()
    """Patterns for where they may stand, beside Argo CD's own namespace."""
    destinations: tuple[str, ...] = ()
    """Patterns for the namespaces that they may deploy to."""
    cluster_resources: bool = False
    role_bindings: bool = True
    origin: Origin = field(default=NOWHERE, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Upstream:
    """What a deployer rests on: the repository and revision that it follows, or the account that it uses."""

    key: Key
    address: str = ""
    revision: str = ""
    origin: Origin = field(default=NOWHERE, compare=False, repr=False)
    applies_as: str = ""


Fact = Workload | Namespace | Membership | AppProject | Upstream
