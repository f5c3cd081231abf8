"""What the checks on a whole policy look at: who holds what in one setting, and what the source adds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from rbacgen.access.aggregation import Selection
from rbacgen.access.authorizer import Identity
from rbacgen.lint.finding import Family, Remark
from rbacgen.lint.index import RuleIndex
from rbacgen.lint.privileges import CLUSTER_ADMIN, Privilege, Reach, privileges
from rbacgen.model.conditions import Condition, any_of
from rbacgen.model.matching import Permission, covers
from rbacgen.model.objects import Binding, Key, Rbac, Role, Rule
from rbacgen.model.origin import Origin
from rbacgen.model.resolve import cases
from rbacgen.text import scope_in_words

if TYPE_CHECKING:
    from rbacgen.lint.stock import Stock
    from rbacgen.lint.waivers import Waivers
    from rbacgen.sources import View

_FEW_ROLES = 8


class Holder(NamedTuple):
    """One subject of one binding."""

    subject: Key
    binding: Binding
    origin: Origin
    added: bool
    """Whether it is the source that binds the subject, and not the bootstrap policy."""

    @property
    def condition(self) -> Condition:
        return self.binding.origin.condition & self.origin.condition

    @property
    def scope(self) -> str:
        return scope_in_words(self.binding.namespace)


class Written(NamedTuple):
    """A rule, in the role where it is written, which may feed the one that is bound."""

    role: Role
    rule: Rule
    added: bool

    @property
    def condition(self) -> Condition:
        return self.role.origin.condition & self.rule.origin.condition

    def condition_for(self, held: Sequence[Permission]) -> Condition:
        """When it grants any of these, with the conditions on single entries."""
        if not self.rule.guards:
            return self.condition
        pieces = (piece for piece in cases(self.rule) if any(covers(piece, each) for each in held))
        return self.role.origin.condition & any_of(piece.origin.condition for piece in pieces)


class Scene:
    def __init__(self, view: View, stock: Stock, waivers: Waivers, installed: Rbac) -> None:
        self.view = view
        self.stock = stock
        self.waivers = waivers
        self.installed = installed
        """What a cluster is known to hold before the sources are applied."""
        self._written: dict[Key, Sequence[Written]] = {}
        self._privileges: dict[tuple[Key, Reach], Sequence[tuple[Written, Privilege]]] = {}
        self._answers: dict[tuple[Key, str, Permission], bool] = {}
        self._role_indexes: dict[Key, RuleIndex] = {}
        self._subject_indexes: dict[Key, dict[str, list[RuleIndex]]] = {}

    @cached_property
    def holders(self) -> dict[Key, list[Holder]]:
        """By the role that they are bound to, which may not exist."""
        own, stock = self.view.own, self.stock
        by_role: dict[Key, list[Holder]] = {}
        for binding in self.view.rbac.bindings:
            is_own = binding.key in own
            for subject in binding.subjects:
                key = subject.key(binding.namespace)
                added = is_own and not stock.has_subject(binding, key)
                by_role.setdefault(binding.role, []).append(Holder(key, binding, subject.origin, added))
        return by_role

    def exists(self, key: Key) -> bool:
        return key in self.view.rbac or key in self.installed

    def written(self, key: Key) -> Sequence[Written]:
        """The rules that a role grants, with aggregation resolved."""
        if key not in self._written:
            role = self.view.rbac.role(key)
            if role is None or role.selectors is None:
                self._written[key] = self._own_rules(role) if role else ()
            else:
                fed = {each.rule: each for feeder in self._feeders(role) for each in self._own_rules(feeder)}
                rules = self.view.authorizer.rules_of(key)
                self._written[key] = [
                    fed.get(rule) or Written(role, rule, key in self.view.own) for rule in rules
                ]
        return self._written[key]

    def privileges(self, role: Key, reach: Reach) -> Sequence[tuple[Written, Privilege]]:
        if (role, reach) not in self._privileges:
            release = self.view.release
            found = [(each, p) for each in self.written(role) for p in privileges(each.rule, reach, release)]
            admin = [pair for pair in found if pair[1].check.name == CLUSTER_ADMIN]
            self._privileges[role, reach] = admin or found
        return self._privileges[role, reach]

    def index(self, role: Key) -> RuleIndex:
        if role not in self._role_indexes:
            self._role_indexes[role] = RuleIndex(self.view.authorizer.rules_of(role))
        return self._role_indexes[role]

    def holds(self, subject: Key, namespace: str, permission: Permission) -> bool:
        """Whether the subject has the permission in the namespace, through any role or implicit group."""
        return any(self._bound_to(key, namespace, permission) for key in Identity.of(subject).keys)

    def _bound_to(self, subject: Key, namespace: str, permission: Permission) -> bool:
        """Remembered, because every subject asks about the same few groups."""
        question = (subject, namespace, permission)
        if question not in self._answers:
            by_scope = self._indexes(subject)
            indexes = (index for scope in {"", namespace} for index in by_scope.get(scope, ()))
            self._answers[question] = any(index.covers(permission) for index in indexes)
        return self._answers[question]

    def _indexes(self, subject: Key) -> dict[str, list[RuleIndex]]:
        if subject not in self._subject_indexes:
            by_scope: dict[str, list[RuleIndex]] = {}
            for binding in self.view.authorizer.bindings_of(subject):
                if binding.role in self.view.rbac:
                    by_scope.setdefault(binding.namespace, []).append(self.index(binding.role))
            for scope, indexes in by_scope.items():
                if len(indexes) > _FEW_ROLES:
                    by_scope[scope] = [
                        RuleIndex(rule for index in dict.fromkeys(indexes) for rule in index.rules)
                    ]
            self._subject_indexes[subject] = by_scope
        return self._subject_indexes[subject]

    def _own_rules(self, role: Role) -> list[Written]:
        is_own = role.key in self.view.own
        if is_own and self.stock.has(role.key):
            return [Written(role, rule, not self.stock.has_rule(role, rule)) for rule in role.rules]
        return [Written(role, rule, is_own) for rule in role.rules]

    def _feeders(self, role: Role) -> list[Role]:
        """The plain roles whose rules end up in an aggregated one, with the built-in ones last."""
        plain = [each for each in self._selection.feeders(role) if each.selectors is None]
        return sorted(plain, key=lambda each: each.key not in self.view.own or self.stock.has(each.key))

    @cached_property
    def _selection(self) -> Selection:
        return Selection(self.view.rbac.roles)


SCENE_CHECKS: Family[Scene, Remark] = Family()
"""Beyond the chosen setting, a scene may hold only the islands that a gate changes: see `islands`."""
