"""The names that a policy imports from `rbacgen`."""

from rbacgen.analyses.needs.rules import needs_of
from rbacgen.errors import RbacgenError
from rbacgen.groups import Group
from rbacgen.model.conditions import Condition
from rbacgen.model.gates import Gate
from rbacgen.sources.declare.arguments import Verbatim, when
from rbacgen.sources.declare.controller import Controller
from rbacgen.sources.declare.helpers import as_owner, leader_election, record_events
from rbacgen.sources.declare.namespaces import Namespace
from rbacgen.sources.declare.overlays import extend, remove, revoke, unbind
from rbacgen.sources.declare.policy import Policy
from rbacgen.sources.declare.profiles import Profile
from rbacgen.sources.declare.releases import alpha, beta, deprecated, ga, removed, since, until
from rbacgen.sources.declare.roles import (
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Role,
    RoleBinding,
    RoleRef,
    feeding,
    select,
)
from rbacgen.sources.declare.rules import OWN, READ, READ_WRITE, WRITE, Allow, RuleArgument, Rules, allow
from rbacgen.sources.declare.steps import Step
from rbacgen.sources.declare.subjects import (
    AccountRef,
    ServiceAccount,
    User,
    UserGroup,
    isolated,
    isolated_by,
    only,
)
from rbacgen.sources.declare.waivers import waive
from rbacgen.sources.derive import everything, rules_of

__all__ = [
    "OWN",
    "READ",
    "READ_WRITE",
    "WRITE",
    "AccountRef",
    "Allow",
    "ClusterRole",
    "ClusterRoleBinding",
    "ClusterRoleRef",
    "Condition",
    "Controller",
    "Gate",
    "Group",
    "Namespace",
    "Policy",
    "Profile",
    "RbacgenError",
    "Role",
    "RoleBinding",
    "RoleRef",
    "RuleArgument",
    "Rules",
    "ServiceAccount",
    "Step",
    "User",
    "UserGroup",
    "Verbatim",
    "allow",
    "alpha",
    "as_owner",
    "beta",
    "deprecated",
    "everything",
    "extend",
    "feeding",
    "ga",
    "isolated",
    "isolated_by",
    "leader_election",
    "needs_of",
    "only",
    "record_events",
    "remove",
    "removed",
    "revoke",
    "rules_of",
    "select",
    "since",
    "unbind",
    "until",
    "waive",
    "when",
]
