"""What would grant a missing permission: a gate, or a line to paste and the place for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rbacgen.access.grants import scopes_of
from rbacgen.analyses.audit.findings import Missing, RequiredRequest, Suggestion
from rbacgen.model.matching import Request
from rbacgen.model.objects import Binding, Role, Rule, user_key
from rbacgen.model.origin import Origin
from rbacgen.model.space import Witness
from rbacgen.model.validation import namespace_fault
from rbacgen.outputs.render import snippets
from rbacgen.outputs.render.python.syntax import Code
from rbacgen.sources.builtin import builtin_policy
from rbacgen.sources.declare.policy import Policy
from rbacgen.sources.views import View


def advised(lacking: Iterable[Missing], view: View) -> Iterator[Missing]:
    """What one user lacks on one resource in one place shares one line."""
    gated = [
        replace(each, gate=_gate(view, each.need), dangling=_dangling(view, each.need)) for each in lacking
    ]
    verbs: dict[tuple[str, Request], set[str]] = defaultdict(set)
    for each in gated:
        if _needs_a_rule(each, view):
            verbs[each.user, each.need.request._replace(verb="")] |= _verbs_for(each.need, view)
    for each in gated:
        if not _needs_a_rule(each, view):
            yield each
            continue
        request = each.need.request
        target = request._replace(verb="")
        # A line for the whole cluster makes one for a namespace needless.
        if verbs[each.user, target] <= verbs[each.user, target._replace(namespace="")]:
            target = target._replace(namespace="")
        rule = replace(request.permission.as_rule(), verbs=tuple(sorted(verbs[each.user, target])))
        yield replace(each, suggestion=_suggestion(view, each, rule, target.namespace))


def _needs_a_rule(missing: Missing, view: View) -> bool:
    """What only another release grants is no help on this one."""
    gate_will_do = missing.gate and missing.gate.release in (None, view.release)
    return not gate_will_do and can_be_written(missing.need.request, missing.need.wildcards)


def _verbs_for(need: RequiredRequest, view: View) -> set[str]:
    """An informer lists and then watches, so a refused list hides the next refusal."""
    watch = need.request._replace(verb="watch")
    if need.request.verb == "list" and not view.authorizer.decide(need.identity, watch).allowed:
        return {"list", "watch"}
    return {need.request.verb}


def _gate(view: View, need: RequiredRequest) -> Witness | None:
    """Of the user's own policies. The gates of the built-in policy beneath are the cluster's to set."""
    found = view.settings_that_allow(need.identity, need.request, beneath=False)
    return next((witness for _, witness in found), None)


def _dangling(view: View, need: RequiredRequest) -> tuple[Binding, ...]:
    bound = view.authorizer.table.bindings_in(need.identity.keys, scopes_of(need.request))
    return tuple({each.binding.key: each.binding for each in bound if each.role not in view.rbac}.values())


def can_be_written(request: Request, wildcards: bool = False) -> bool:
    """Anyone can ask for a resource called `*`, and a rule made from that request would grant them all."""
    verb, group, resource, _, _, namespace, url = request
    if not verb or (namespace and namespace_fault(namespace)):
        return False
    return wildcards or not ("*" in (verb, group, resource) or (url or "").endswith("*"))


def _suggestion(view: View, missing: Missing, rule: Rule, namespace: str) -> Suggestion:
    user = missing.user
    subject = user_key(user)
    policies = [source.policy for source in view.sources if source.policy]
    for policy in policies:
        base = _base(policy)
        inherited = base.controllers if base else ()
        for controller in policy.controllers[len(inherited) :]:
            origin = controller.subject.origin
            in_force = any(item.key in view.own for item in controller.objects)
            if controller.subject.key() == subject and in_force:
                return Suggestion(
                    _line(snippets.allow(rule, namespace)), f"the controller {controller.name}", origin
                )
    if role := _role_for(view, user, namespace):
        policy_of_role = next((s.policy for s in reversed(view.sources) if role.key in s.rbac), None)
        if policy_of_role is None:
            return Suggestion(snippets.yaml_rule(rule), f"the rules of {role.key}", role.origin)
        if _inherits(policy_of_role, role):
            return Suggestion(_line(snippets.extension(role.key, rule)), *_top_of(policy_of_role))
        return Suggestion(_line(snippets.allow(rule)), str(role.key), role.origin)
    for binding in (each for each in missing.dangling if each.namespace in ("", namespace)):
        text = _line(snippets.allow(rule)) if policies else snippets.yaml_rule(rule)
        return Suggestion(
            text, f"{binding.role}, if that is the role that {binding.key} means", binding.origin
        )
    if policies:
        return Suggestion(_line(snippets.bound_role(subject, rule, namespace)), *_top_of(policies[0]))
    kind = f"Role in {namespace}" if namespace else "ClusterRole"
    return Suggestion(snippets.yaml_rule(rule), f"a new {kind}, bound to this user", None)


def _role_for(view: View, user: str, namespace: str) -> Role | None:
    """One of the sources' roles that reaches the user there: the narrowest, and the least shared."""
    table = view.authorizer.table
    found = [
        (len(table.by_role[role.key]) > 1, not bound.namespace, role.key)
        for bound in table.bindings_in([user_key(user)], {"", namespace})
        if (role := view.own.role(bound.role)) and role.selectors is None
    ]
    return view.own.role(min(found)[2]) if found else None


def _line(code: Code) -> str:
    return f"{code.flat},"


def _base(policy: Policy) -> Policy | None:
    """What the user can extend but not edit: the policy's base, or all of `builtin`."""
    return policy if policy is builtin_policy() else policy.base


def _top_of(policy: Policy) -> tuple[str, Origin | None]:
    if policy is builtin_policy():
        return "a Policy with base=bootstrap.policy", None
    return "the Policy", policy.origin


def _inherits(policy: Policy, role: Role) -> bool:
    base = _base(policy)
    inherited = base.objects if base else ()
    return any(item.key == role.key and item.origin[:2] == role.origin[:2] for item in inherited)
