"""The smallest roles with which somebody can install the sources, in any of their settings."""

from __future__ import annotations

from collections.abc import Iterator

from rbacgen.analyses.lint.installer import Install, request_for
from rbacgen.analyses.lint.wording import gathered
from rbacgen.model.conditions import ALWAYS
from rbacgen.model.objects import Binding, Object, Role, Rule, Subject, user_key
from rbacgen.model.permission_set import PermissionSet, written
from rbacgen.model.rbac import Rbac

NAME = "installer"


def installer_rbac(install: Install) -> Rbac:
    """It holds what the roles grant, since `escalate` would let it grant anything."""
    wanted: dict[str, list[Rule]] = {"": []}
    for item, _ in install.sent:
        present = item.origin.condition
        if install.context.space.possible(present):
            wanted.setdefault(item.namespace, []).extend(_needs(install, item))
    everywhere = PermissionSet(wanted[""])
    key = user_key(install.user)
    objects: list[Object] = []
    for namespace, rules in wanted.items():
        own = PermissionSet(rules) - everywhere if namespace else everywhere
        if own:
            kind, subject = "Role" if namespace else "ClusterRole", Subject(key.kind, key.name, key.namespace)
            name = NAME
            while install.context.rbac.versions(
                Role(kind, name, namespace).key
            ) or install.context.rbac.versions(Binding(f"{kind}Binding", name, namespace).key):
                name += "-rights"
            objects.append(Role(kind, name, namespace, rules=tuple(gathered(own.rules))))
            objects.append(
                Binding(
                    f"{kind}Binding", name, namespace, role_kind=kind, role_name=name, subjects=(subject,)
                )
            )
    return Rbac(objects)


def _needs(install: Install, item: Object) -> Iterator[Rule]:
    context = install.context
    requests = [request for request, _ in install.requests(item, ALWAYS)]
    if isinstance(item, Role):
        before = install.existing(item)
        if item.selectors or (isinstance(before, Role) and before.selectors):
            requests.append(request_for("escalate", item.key, named=install.is_named(item)))
        else:
            present = item.origin.condition
            yield from (
                each.rule for each in written(item) if context.space.possible(present & each.condition)
            )
    elif isinstance(item, Binding) and not _writes_role_of(install, item):
        requests.append(request_for("bind", item.role, namespace=item.namespace))
    yield from (request.permission.as_rule() for request in requests)


def _writes_role_of(install: Install, binding: Binding) -> bool:
    """Whether the installer holds all of the role already, because it writes that too."""
    context = install.context
    roles = [role for role in context.rbac.versions(binding.role) if isinstance(role, Role)]
    there = context.space.implies(binding.origin.condition, context.rbac.exists(binding.role))
    return there and bool(roles) and not any(role.selectors or role.origin.is_builtin for role in roles)
