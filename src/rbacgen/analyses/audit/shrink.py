"""The narrowest rules that allow what each holder of a role did through it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from rbacgen.access.authorizer import Identity
from rbacgen.access.grants import BoundSubject
from rbacgen.access.privileges import BROAD_SUBJECTS
from rbacgen.analyses.audit.advice import can_be_written
from rbacgen.analyses.audit.later_checks import WRITES, LaterChecks
from rbacgen.analyses.audit.usage import ANOTHER_NAME, Usage
from rbacgen.analyses.audit.users import UserFilter
from rbacgen.analyses.audit.visibility import Visibility
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.grouping import gather
from rbacgen.model.keys import ROLE_KINDS, parse_key
from rbacgen.model.matching import Permission, Request
from rbacgen.model.objects import AUTHENTICATED, MASTERS_GROUP, RBAC_GROUP, Key, Role, Rule
from rbacgen.model.origin import NOWHERE
from rbacgen.model.permission_set import PermissionSet
from rbacgen.sources.views import View
from rbacgen.support.text import did_you_mean, listed

RulesByNamespace = dict[str, tuple[Rule, ...]]
"""The empty namespace is the whole cluster. A rule that was kept unseen has the reason in its origin."""


def role_to_shrink(view: View, name: str) -> Role:
    """By `NAME`, `ClusterRole/NAME` or `Role/NAMESPACE/NAME`. The sources' own come before built-in ones."""
    kind, namespace, rest = parse_key(name, ROLE_KINDS)
    wanted = f"{namespace}/{rest}" if namespace else rest
    for roles in (view.own.roles, view.rbac.roles):
        found = [e for e in roles if kind in ("", e.kind) and wanted in (e.name, f"{e.namespace}/{e.name}")]
        if len(found) > 1:
            keys = listed([each.key for each in found])
            raise RbacgenError(f"several roles are called {name}", f"Name one in full: {keys}.")
        if found:
            return found[0]
    choices = [each for role in view.rbac.roles for each in (role.name, str(role.key))]
    otherwise = "Write NAME, ClusterRole/NAME or Role/NAMESPACE/NAME."
    raise RbacgenError(f"there is no role {name}", did_you_mean(name, choices, otherwise))


def holders_of(view: View, role: Role, patterns: Sequence[str]) -> list[BoundSubject]:
    """Those of the sources' bindings if there are any, so that Kubernetes' own are left alone."""
    bound = [
        each for each in view.authorizer.table.by_role.get(role.key, ()) if each.subject != MASTERS_GROUP
    ]
    bound = [each for each in bound if each.binding.key in view.own] or bound
    if patterns:
        users = UserFilter(view, patterns)
        bound = [
            each for each in bound if each.subject.kind != "Group" and users.covers(Identity.of(each.subject))
        ]
    if not bound:
        whom = " or ".join(patterns) or "anybody"
        raise RbacgenError(
            f"no binding gives {role.key} to {whom} by name"
            if patterns
            else f"no binding gives {role.key} to {whom}",
            "Add the source of its bindings with -f. For a role that feeds another, shrink the other.",
            role.origin,
        )
    return bound


class Shrinker:
    def __init__(
        self,
        view: View,
        usage: Usage,
        visibility: Visibility,
        perhaps_applied: Container[str],
        *,
        keep_scope: bool,
        by_name: bool,
    ) -> None:
        """`perhaps_applied` are the resources of which the log does not say whether a patch made one."""
        self._perhaps_applied = perhaps_applied
        self._by_name = by_name
        self.doubts: list[Diagnostic] = []
        self._view = view
        self._table = view.authorizer.table
        self._usage = usage
        self._visibility = visibility
        self._keep_scope = keep_scope
        self._later = LaterChecks(view)
        everybody = self._table.bindings_in([Key("Group", "", AUTHENTICATED)], [""])
        self._everybodys = PermissionSet.union(
            self._table.through(b) for b in everybody if view.is_kubernetes_own(b)
        )
        self._hidden: dict[PermissionSet, list[tuple[Rule, str]]] = {}

    def rules_for(self, subject: Key, bindings: Iterable[BoundSubject]) -> RulesByNamespace:
        """Never more than the bindings give today."""
        seen: dict[str, set[Permission]] = defaultdict(set)
        kept: dict[tuple[str, str], list[Rule]] = defaultdict(list)
        for bound in bindings:
            granted = self._table.through(bound)
            requests = {
                request: names
                for request, names in self._usage.through(bound).items()
                if can_be_written(request)
                and (subject in BROAD_SUBJECTS or not self._everybodys.covers(request.permission.as_rule()))
            }
            for request, names in requests.items():
                seen[self._scope(bound, request.namespace)].update(self._permissions(granted, request, names))
            if granted not in self._hidden:
                self._hidden[granted] = [
                    p for rule in granted.rules for p in self._visibility.hidden_parts(rule)
                ]
            for rule, why in self._hidden[granted]:
                kept[bound.namespace, why].append(rule)
            for request, names in requests.items():
                for verb, why in self._companions(request):
                    rules_of = (
                        each._replace(verb=verb).as_rule()
                        for each in self._permissions(granted, request, names)
                    )
                    kept[self._scope(bound, request.namespace), why] += (
                        granted & PermissionSet(rules_of)
                    ).rules
            for namespace, rule, why in self._called_for(bound, granted, list(requests)):
                kept[namespace, why] += (granted & PermissionSet([rule])).rules
        self._doubt_about_namespaces(subject, seen)
        rules = {namespace: gather(found) for namespace, found in seen.items()}
        for (namespace, why), unseen in sorted(kept.items(), key=lambda pair: pair[0]):
            fresh = PermissionSet(unseen).distinct() - PermissionSet(rules.setdefault(namespace, []))
            rules[namespace] += (replace(rule, origin=NOWHERE._replace(reason=why)) for rule in fresh.rules)
        everywhere = PermissionSet(rules.get("", ()))
        return {
            namespace: left
            for namespace, found in sorted(rules.items())
            if (left := (PermissionSet(found) - everywhere).rules if namespace else tuple(found))
        }

    def _scope(self, bound: BoundSubject, namespace: str) -> str:
        return bound.namespace if self._keep_scope else bound.namespace or namespace

    def _companions(self, request: Request) -> Iterator[tuple[str, str]]:
        """Other verbs that the same work may take, each with the reason."""
        if request.verb == "watch":
            yield "list", "a watch may begin with it after a restart"
        if request.verb == "patch" and request._replace(name="").permission.target in self._perhaps_applied:
            yield "create", "the log does not say whether a patch made its object"

    def _called_for(
        self, bound: BoundSubject, granted: PermissionSet, requests: Sequence[Request]
    ) -> Iterator[tuple[str, Rule, str]]:
        """Of all that a wildcard hides, what the requests that were seen may have taken."""
        writes = [each for each in requests if each.verb in WRITES and each.resource != "events"]
        for request in writes:
            for rule, cluster_wide in self._later.follow_ups(request):
                if not (cluster_wide and bound.namespace):
                    why = f"writing {request.permission.target} may take it"
                    yield "" if cluster_wide else self._scope(bound, request.namespace), rule, why
                if request.group == RBAC_GROUP and not granted.covers(rule):
                    self._doubt_about_granting(bound, request)
        # A controller owns what it makes through the resource that it reconciles.
        owners = {(each.group, each.resource) for each in writes if each.subresource == "status"}
        owners |= {(each.group, each.resource) for each in requests if self._watches_a_custom_resource(each)}
        places = {self._scope(bound, each.namespace) for each in writes if not each.subresource}
        for group, resource in sorted(owners):
            known = self._view.catalogue.get(group, resource)
            in_a_namespace = (
                known.namespaced if known else any(e.namespace for e in requests if e.resource == resource)
            )
            for namespace in places if in_a_namespace or not places else [bound.namespace]:
                rule = Rule(("update",), (group,), (f"{resource}/finalizers",))
                yield namespace, rule, "owner references may take it"

    def _watches_a_custom_resource(self, request: Request) -> bool:
        catalogue = self._view.catalogue
        is_custom = request.group not in catalogue.groups or catalogue.is_custom(request.group)
        return request.verb == "watch" and is_custom

    def _doubt_about_granting(self, bound: BoundSubject, request: Request) -> None:
        doubt = Diagnostic(
            f"{bound.subject} writes {request.resource}, and must hold what they grant, which no log shows",
            "Add those permissions to the result, or `bind` and `escalate` on the roles.",
            code="held-to-grant",
        )
        if doubt not in self.doubts:
            self.doubts.append(doubt)

    def _doubt_about_namespaces(self, subject: Key, seen: dict[str, set[Permission]]) -> None:
        done = {each[:3] for found in seen.values() for each in found}
        is_narrowed = any(seen) and not self._keep_scope
        if is_narrowed and done & {("create", "", "namespaces"), ("delete", "", "namespaces")}:
            self.doubts.append(
                Diagnostic(
                    f"{subject} makes or deletes namespaces, and the Roles are for those in the log, "
                    "which may be gone",
                    "--keep-scope lets it work in new ones.",
                    code="namespaces-change",
                )
            )

    def _permissions(self, granted: PermissionSet, request: Request, names: set[str]) -> list[Permission]:
        """Most programs meet new names, so a rule has names only if it had them or they are asked for."""
        permission = request.permission
        is_named = self._by_name and names.isdisjoint({"", ANOTHER_NAME})
        if not is_named and granted.covers(permission.as_rule()):
            return [permission]
        return [permission._replace(name=name) for name in names]
