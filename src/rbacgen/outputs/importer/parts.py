"""Which objects a person would declare together: controllers, and roles with their bindings."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.objects import Account, Binding, Key, Object, Role, Rule, Subject
from rbacgen.model.parts import presence
from rbacgen.model.validation import namespace_fault


@dataclass(frozen=True, eq=False)
class ControllerPart:
    """Roles of one name, each bound to this account alone by a binding of one name."""

    key: Key
    account: Account | None
    """None if the source lacks it, or if it has to be declared apart."""
    roles: tuple[Role, ...]
    binding_name: str
    condition: Condition

    @property
    def rules(self) -> list[tuple[Rule, list[str]]]:
        """Each rule and its namespaces, none if it is cluster-wide. Roles that are alike share rules."""
        alike: dict[object, list[Role]] = defaultdict(list)
        for role in self.roles:
            conditions = tuple((rule.origin.condition, rule.guards) for rule in role.rules)
            alike[role.kind, role.rules, conditions, role.origin.condition].append(role)
        rules = []
        for roles in alike.values():
            own = roles[0].origin.condition
            namespaces = [role.namespace for role in roles if role.namespace]
            for rule in roles[0].rules:
                origin = rule.origin if own == self.condition else rule.origin.narrowed(own)
                rules.append((replace(rule, origin=origin), namespaces))
        return rules


@dataclass(frozen=True, eq=False)
class ObjectPart:
    """One object. A role brings along the bindings that `.bound_to` can make."""

    item: Object
    bindings: tuple[Binding, ...] = ()

    @property
    def key(self) -> Key:
        return self.item.key

    @property
    def condition(self) -> Condition:
        return self.item.origin.condition


Part = ControllerPart | ObjectPart
_OwnRoles = tuple[list[Role], str]
"""Roles of one name, and the name of their bindings."""


def account_key(subject: Subject, binding: Binding) -> Key | None:
    if subject.kind != "ServiceAccount":
        return None
    return Key(subject.kind, subject.namespace or binding.namespace, subject.name)


def find_parts(objects: Sequence[Object]) -> list[Part]:
    """The declarations for these objects, each after all that it refers to."""
    count = Counter(item.key for item in objects)
    # An object that is declared once for each of its forms cannot be folded into another declaration.
    single = {item.key: item for item in objects if count[item.key] == 1}
    controllers = [_controller(key, *own, single.get(key)) for key, own in _own_roles(single).items()]
    taken = {part.key for part in controllers if part.account}
    for part in controllers:
        for role in part.roles:
            taken |= {role.key, Key(f"{role.kind}Binding", role.namespace, part.binding_name)}

    attached: dict[Key, tuple[Binding, ...]] = {}
    for item in single.values():
        if isinstance(item, Binding) and item.role not in taken and _follows(item, single.get(item.role)):
            attached[item.role] = (*attached.get(item.role, ()), item)
    taken |= {binding.key for bindings in attached.values() for binding in bindings}

    rest = [ObjectPart(item, attached.get(item.key, ())) for item in objects if item.key not in taken]
    accounts = [part for part in rest if isinstance(part.item, Account)]
    return [*accounts, *controllers, *(part for part in rest if not isinstance(part.item, Account))]


def _follows(binding: Binding, role: Object | None) -> bool:
    return (
        role is not None
        and binding.namespace == role.namespace
        and binding.origin.condition == role.origin.condition
        and not (binding.labels or binding.annotations)
    )


def _own_roles(objects: dict[Key, Object]) -> dict[Key, _OwnRoles]:
    """For each account that can be a controller, the roles that one declaration can give it."""
    candidates: dict[Key, dict[object, _OwnRoles]] = defaultdict(dict)
    uses = Counter(item.role for item in objects.values() if isinstance(item, Binding))
    for binding in objects.values():
        if not isinstance(binding, Binding) or len(binding.subjects) != 1:
            continue
        role, account = objects.get(binding.role), account_key(binding.subjects[0], binding)
        if not account or namespace_fault(account.namespace) or not isinstance(role, Role):
            continue
        # Of several bindings to a role, only its namesake has a claim to it.
        if (binding.name == role.name or uses[role.key] == 1) and _is_pair(role, binding):
            likeness = (role.name, binding.name, role.labels, role.annotations)
            candidates[account].setdefault(likeness, ([], binding.name))[0].append(role)
    return {account: _likeliest(account, sets.values()) for account, sets in sorted(candidates.items())}


def _is_pair(role: Role, binding: Binding) -> bool:
    def shared(item: Object) -> object:
        return item.namespace, item.labels, item.annotations, item.origin.condition

    # A controller's role goes with its last rule, so one of them has to stay for as long as the role does.
    return (
        shared(role) == shared(binding)
        and role.selectors is None
        and binding.subjects[0].origin.condition is ALWAYS
        and any(presence(rule) is ALWAYS for rule in role.rules)
    )


def _likeliest(account: Key, choices: Iterable[_OwnRoles]) -> _OwnRoles:
    def merit(choice: _OwnRoles) -> tuple[bool, bool, int]:
        roles, _ = choice
        name = roles[0].name
        return name == account.name, name.endswith(account.name), sum(len(role.rules) for role in roles)

    return max(choices, key=merit)


def _controller(key: Key, roles: list[Role], binding_name: str, account: Object | None) -> ControllerPart:
    conditions = {role.origin.condition for role in roles}
    condition = conditions.pop() if len(conditions) == 1 else ALWAYS
    if (
        isinstance(account, Account)
        and account.origin.condition in (condition, ALWAYS)
        and account.labels == roles[0].labels
        and set(account.annotations).issuperset(roles[0].annotations)
        and not account.secrets
    ):
        return ControllerPart(key, account, tuple(roles), binding_name, account.origin.condition)
    return ControllerPart(key, None, tuple(roles), binding_name, condition)
