"""A source as OLM holds it: rules for each account, in the operator's namespace or cluster-wide."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from rbacgen.access.grants import Grants
from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.manifest import rule_manifest
from rbacgen.model.objects import Key, Rule
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.render.generated import Plan
from rbacgen.outputs.render.olm import csv_file, plan_csv
from rbacgen.sources.read.derived import mapping_at
from rbacgen.sources.read.documents import documents
from rbacgen.sources.read.olm import is_cluster_wide
from rbacgen.support.text import listed

_BESIDE = "Ship it in a manifest of its own."


def plan_bundle(path: Path, rbac: Rbac, base: Rbac, tell: Callable[[Diagnostic], None]) -> Plan:
    """What a ClusterServiceVersion cannot say is left out, with a warning."""

    def leave_out(message: str, key: Key) -> None:
        origin = item.origin if (item := rbac.get(key)) else None
        tell(Diagnostic(f"left out: {message}", _BESIDE, origin, str(key), "not-in-bundle", "warning"))

    file, whole = csv_file(path), rbac.on_top_of(base)
    grants = Grants(whole)
    lists: dict[str, dict[Key, dict[Rule, None]]] = {
        key: defaultdict(dict) for key in ("clusterPermissions", "permissions")
    }
    for bound in (each for binding in rbac.bindings for each in grants.subjects_of(binding)):
        account, binding = bound.subject, bound.binding
        if account.kind != "ServiceAccount":
            leave_out(f"OLM grants only to the operator's accounts, and not to {account}", binding.key)
        elif bound.namespace not in ("", account.namespace):
            leave_out(f"OLM cannot grant to {account} in another namespace", binding.key)
        elif bound.role not in whole:
            message = f"the rules of {bound.role} are not known, and OLM takes only rules"
            raise RbacgenError(message, "Declare the role, or ship the binding apart.", binding.origin)
        else:
            rules = lists["permissions" if bound.namespace else "clusterPermissions"][account]
            rules.update((each.rule, None) for each in grants.through(bound))
            if bound.role not in rbac or ((role := rbac.role(bound.role)) and role.selectors):
                message = f"the rules of {bound.role} are copied as they are now, and will not follow it"
                tell(Diagnostic(message, "", binding.origin, str(binding.key), "copied-rules", "note"))
    for role in rbac.roles:
        if role.key not in grants.by_role:
            leave_out("no account is bound to it", role.key)
    accounts = sorted({account for held in lists.values() for account in held})
    if not accounts:
        message = "the source binds no role to an account, so every permission here would be removed"
        remedy = "Add the operator's account and its bindings to the source. Markers alone give only roles."
        raise RbacgenError(message, remedy, Location(str(file)))
    if len(namespaces := sorted({account.namespace for account in accounts})) > 1:
        message = f"OLM installs into one namespace, and the accounts are in {listed(namespaces)}"
        raise RbacgenError(message, "Render a source with one operator's accounts, or add --namespace.")
    permissions = {
        key: [
            {"rules": [rule_manifest(rule) for rule in held[account]], "serviceAccountName": account.name}
            for account in sorted(held)
            if held[account]
        ]
        for key, held in lists.items()
    }
    plan, before = plan_csv(file, permissions)
    written = (mapping_at(each.data) for each in documents(plan.files[file.name], str(file)))
    if permissions["permissions"] and any(map(is_cluster_wide, written)):
        message = "it supports only AllNamespaces, so OLM grants the rules of one namespace in all of them"
        remedy = "Ship those rules as a Role and a RoleBinding beside it, or support OwnNamespace."
        tell(Diagnostic(message, remedy, Location(str(file)), code="widened-by-olm", severity="warning"))
    if dropped := sorted(before - {account.name for account in accounts}):
        message = f"the source grants nothing to {listed(dropped)}, whose permissions are removed"
        remedy = "Give the source's accounts the names that the deployments use."
        tell(Diagnostic(message, remedy, Location(str(file)), code="account-dropped", severity="warning"))
    return plan
