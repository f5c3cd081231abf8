"""Roles, bindings and aggregation, for all that a `Controller` does not cover."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from rbacgen.errors import RbacgenError
from rbacgen.model import objects as model
from rbacgen.model.objects import AGGREGATE_TO, Key, Requirement, Rule, Selector
from rbacgen.model.origin import caller
from rbacgen.sources.declare.arguments import (
    checked_list,
    checked_pairs,
    checked_text,
    checked_texts,
    mistake,
)
from rbacgen.sources.declare.declaration import Declaration, Immutable, validated
from rbacgen.sources.declare.expectations import AccessExpectation, CoverExpectation
from rbacgen.sources.declare.rules import OWN, Entry, RuleArgument, allow, checked_namespace, checked_rules
from rbacgen.sources.declare.subjects import SubjectArgument, checked_subjects

Metadata = Mapping[str, str] | None


class AnyRole(Immutable):
    """A role, declared here or made elsewhere."""

    key: Key

    def can(self, *verbs: Entry) -> AccessExpectation:
        """Expect the role to grant all of it, with aggregation resolved."""
        return AccessExpectation(caller(), "can", (), allow(*verbs), self.key)

    def cannot(self, *verbs: Entry) -> AccessExpectation:
        """Expect the role to grant no part of it, with aggregation resolved."""
        return AccessExpectation(caller(), "cannot", (), allow(*verbs), self.key)

    def covers(self, other: AnyRole) -> CoverExpectation:
        """Expect this role to grant all that the other does, with aggregation resolved."""
        return CoverExpectation(caller(), self.key, role_key(other))


class ClusterRoleRef(AnyRole):
    """A ClusterRole that is made elsewhere, such as `view`."""

    def __init__(self, name: str) -> None:
        self.__dict__["key"] = Key("ClusterRole", "", checked_text(name, "a name"))


class RoleRef(AnyRole):
    """A Role that is made elsewhere. In a RoleBinding, no namespace means the binding's."""

    def __init__(self, name: str, *, namespace: str = "") -> None:
        self.__dict__["key"] = Key(
            "Role", checked_text(namespace, "a namespace"), checked_text(name, "a name")
        )


class _DeclaredRole(Declaration, AnyRole):
    def __init__(self, role: model.Role) -> None:
        super().__init__([role])
        self.__dict__["key"] = role.key

    def bound_to(self, *subjects: SubjectArgument, name: str | None = None) -> Self:
        """Add a binding that has the role's condition and, unless `name=` gives another, its name."""
        kind, namespace, role_name = self.key
        role = self.objects[0].origin
        binding = model.Binding(
            f"{kind}Binding",
            role_name if name is None else checked_text(name, "a name"),
            namespace,
            origin=role._replace(file=caller().file, line=caller().line),
            role_kind=kind,
            role_name=role_name,
            subjects=checked_subjects(subjects),
        )
        return self._copy(objects=self.objects + validated([binding]))

    def bound_to_nobody(self, *, name: str | None = None) -> Self:
        """Add a binding that has no subjects, for whoever runs the cluster to fill."""
        return self.bound_to(name=name)


class ClusterRole(_DeclaredRole):
    """A ClusterRole.

    `aggregates` lists the selectors that fill it: label dicts, or `select(...)`.
    `aggregate_to` adds it to built-in roles, such as `["view"]`.
    `until_fed=True` lets an aggregated role have rules, which last until a selected role has any.
    """

    def __init__(
        self,
        name: str,
        *rules: RuleArgument,
        labels: Metadata = None,
        annotations: Metadata = None,
        aggregates: Sequence[Mapping[str, str] | Selector] | None = None,
        aggregate_to: Sequence[str] = (),
        until_fed: bool = False,
    ) -> None:
        if aggregates is not None and rules and not until_fed:
            raise mistake(
                "an aggregated role cannot have rules: the cluster replaces them with those it selects",
                "Move the rules to a ClusterRole that has the selected labels.",
            )
        feeds = dict(
            pair for role in checked_texts(aggregate_to, "aggregate_to") for pair in feeding(role).items()
        )
        selectors = None if aggregates is None else checked_list(aggregates, "aggregates")
        role = model.Role(
            "ClusterRole",
            checked_text(name, "the role's name"),
            "",
            model.pairs(dict(checked_pairs(labels, "labels")) | feeds),
            checked_pairs(annotations, "annotations"),
            caller(),
            rules=rules_of_role(rules, ""),
            selectors=None if selectors is None else tuple([_selector(each) for each in selectors]),
        )
        super().__init__(role)


class Role(_DeclaredRole):
    """A Role, which grants within one namespace."""

    def __init__(
        self,
        name: str,
        *rules: RuleArgument,
        namespace: str,
        labels: Metadata = None,
        annotations: Metadata = None,
    ) -> None:
        role = model.Role(
            "Role",
            checked_text(name, "the role's name"),
            checked_namespace(namespace),
            checked_pairs(labels, "labels"),
            checked_pairs(annotations, "annotations"),
            caller(),
            rules=rules_of_role(rules, namespace),
        )
        super().__init__(role)


class ClusterRoleBinding(Declaration):
    """Grants a ClusterRole in every namespace, and outside them."""

    def __init__(
        self,
        name: str,
        role: AnyRole,
        *subjects: SubjectArgument,
        labels: Metadata = None,
        annotations: Metadata = None,
    ) -> None:
        super().__init__([_binding(name, "", role, subjects, labels, annotations)])
        self.__dict__["refers_to"] = role


class RoleBinding(Declaration):
    """Grants a Role or a ClusterRole within one namespace."""

    def __init__(
        self,
        name: str,
        role: AnyRole,
        *subjects: SubjectArgument,
        namespace: str,
        labels: Metadata = None,
        annotations: Metadata = None,
    ) -> None:
        super().__init__([_binding(name, checked_namespace(namespace), role, subjects, labels, annotations)])
        self.__dict__["refers_to"] = role


def feeding(role: str) -> dict[str, str]:
    """The label by which a ClusterRole adds its rules to `view`, `edit` or `admin`."""
    return {f"{AGGREGATE_TO}{role}": "true"}


def select(
    labels: Metadata = None, *expressions: tuple[str, str] | tuple[str, str, Sequence[str]]
) -> Selector:
    """A selector with expressions: `select({"a": "b"}, ("tier", "In", ["x"]), ("old", "DoesNotExist"))`."""
    requirements = []
    for expression in expressions:
        if not isinstance(expression, tuple) or len(expression) not in (2, 3):
            raise mistake(f"{expression!r} is not an expression", 'Write ("key", "In", ["value"]).')
        key, operator, *values = expression
        listed = checked_texts(values[0], "values") if values else ()
        requirements.append(
            Requirement(checked_text(key, "a key"), checked_text(operator, "an operator"), listed)
        )
    return Selector(checked_pairs(labels, "labels"), tuple(requirements))


def _selector(value: object) -> Selector:
    return value if isinstance(value, Selector) else Selector(checked_pairs(value, "each of aggregates"))


def role_key(role: object) -> Key:
    if isinstance(role, AnyRole):
        return role.key
    name = role if isinstance(role, str) else "NAME"
    raise mistake(
        f"{role!r} is not a role",
        f"Pass a ClusterRole or a Role, or refer to one with ClusterRoleRef({name!r}) or RoleRef({name!r}).",
    )


def rules_of_role(arguments: Iterable[object], namespace: str) -> tuple[Rule, ...]:
    """The rules of one role, which leaves them no choice of namespace."""
    rules = []
    for declared in checked_rules(arguments):
        if declared.namespaces and not (namespace and {*declared.namespaces} <= {OWN, namespace}):
            raise RbacgenError(
                ".within(...) cannot move a rule out of its role",
                "Put the rule in a Controller, or in a Role of that namespace.",
                declared.rule.origin,
            )
        rules.append(declared.rule)
    return tuple(rules)


def _binding(
    name: str,
    namespace: str,
    role: AnyRole,
    subjects: Iterable[object],
    labels: Metadata,
    annotations: Metadata,
) -> model.Binding:
    target = role_key(role)
    if namespace and target.namespace not in ("", namespace):
        raise mistake(
            f"a binding in {namespace} cannot refer to a Role in {target.namespace}",
            "Put both in one namespace, or bind a ClusterRole.",
        )
    return model.Binding(
        "RoleBinding" if namespace else "ClusterRoleBinding",
        checked_text(name, "the binding's name"),
        namespace,
        checked_pairs(labels, "labels"),
        checked_pairs(annotations, "annotations"),
        caller(),
        role_kind=target.kind,
        role_name=target.name,
        subjects=checked_subjects(subjects),
    )
