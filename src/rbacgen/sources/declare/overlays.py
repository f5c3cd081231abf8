"""Changes that a policy makes to its base: extend a role, revoke from it, unbind a subject, remove."""

from __future__ import annotations

from collections.abc import Sequence

from rbacgen.model.objects import Key, Role, Rule
from rbacgen.model.origin import caller
from rbacgen.sources.declare.arguments import checked_text, mistake
from rbacgen.sources.declare.changes import Change, Extension, Removal, Revocation, Unbinding
from rbacgen.sources.declare.controller import Controller
from rbacgen.sources.declare.declaration import Declaration
from rbacgen.sources.declare.roles import AnyRole, role_key, rules_of_role
from rbacgen.sources.declare.rules import Own, RuleArgument, checked_rules
from rbacgen.sources.declare.subjects import SubjectArgument, checked_subjects

Target = AnyRole | Controller | str


def extend(role: Target, *rules: RuleArgument) -> Change:
    """Add rules to a role of the base.

    A name stands for a ClusterRole. So does a controller, unless `.within` picks one of its Roles.
    """
    key = _target(role, rules)
    return Extension((key,), caller(), _checked_rules(rules, key))


def revoke(role: Target, *rules: RuleArgument) -> Change:
    """Take permissions out of a role of the base.

    A name stands for a ClusterRole. A controller stands for all its roles, unless `.within` picks one.
    """
    key = _target(role, rules)
    checked = _checked_rules(rules, key)
    if not isinstance(role, Controller):
        return Revocation((key,), caller(), checked)
    if key.namespace:
        return Revocation((key,), caller(), checked, Key("ClusterRole", "", role.role_name))
    own_roles = [item.key for item in role.objects if isinstance(item, Role)]
    return Revocation(tuple(sorted(own_roles)) or (key,), caller(), checked)


def unbind(binding: str, *subjects: SubjectArgument, namespace: str = "") -> Change:
    """Take subjects out of a ClusterRoleBinding of the base, or a RoleBinding if `namespace=` is given."""
    if not isinstance(binding, str):
        raise mistake("unbind(...) takes the name of a binding first", 'Write unbind("NAME", SUBJECT).')
    if not subjects:
        raise mistake("unbind(...) has no subjects", 'Add some, such as UserGroup("system:unauthenticated").')
    kind = "RoleBinding" if namespace else "ClusterRoleBinding"
    key = Key(kind, checked_text(namespace, "a namespace"), checked_text(binding, "a name"))
    return Unbinding((key,), caller(), checked_subjects(subjects))


def remove(target: Declaration | AnyRole | str) -> Change:
    """Leave out a declaration or a role of the base, with its bindings. A name stands for a ClusterRole."""
    keys = [item.key for item in target.objects] if isinstance(target, Declaration) else [_target(target)]
    if not keys:
        raise mistake(f"{target!r} has no objects to remove", "Drop this change.")
    return Removal(tuple(keys), caller())


def _target(role: Target, rules: Sequence[RuleArgument] = ()) -> Key:
    if isinstance(role, Controller):
        namespace = _one_namespace(role, rules)
        return Key("Role" if namespace else "ClusterRole", namespace, role.role_name)
    key = Key("ClusterRole", "", checked_text(role, "a name")) if isinstance(role, str) else role_key(role)
    if key.kind == "Role" and not key.namespace:
        raise mistake(f"the Role {key.name} has no namespace", "Add namespace= to the RoleRef.")
    return key


def _one_namespace(controller: Controller, rules: Sequence[RuleArgument]) -> str:
    namespaces = {
        controller.namespace if isinstance(each, Own) else each
        for rule in checked_rules(rules)
        for each in rule.namespaces or ("",)
    }
    if len(namespaces) > 1:
        raise mistake(
            "the rules of one change belong to different roles of the controller",
            "Write one change for the cluster-wide rules, and one for each namespace.",
        )
    return next(iter(namespaces), "")


def _checked_rules(rules: Sequence[RuleArgument], target: Key) -> tuple[Rule, ...]:
    if not rules:
        raise mistake("the change has no rules", 'Add some, such as allow("get").on(CORE, "pods").')
    return rules_of_role(rules, target.namespace)
