"""The one authorizer. It gives the answers of Kubernetes' RBAC authorizer, with their evidence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from rbacgen.access.aggregation import effective_rules
from rbacgen.errors import short_path
from rbacgen.model.conditions import ALWAYS, Condition, all_of
from rbacgen.model.manifest import rule_manifest
from rbacgen.model.matching import Request, allows
from rbacgen.model.objects import (
    ACCOUNTS,
    ANONYMOUS,
    AUTHENTICATED,
    MASTERS,
    UNAUTHENTICATED,
    Binding,
    Key,
    Rbac,
    Role,
    Rule,
    user_key,
    user_name,
)


class Identity(NamedTuple):
    """A user and their groups, taken literally, as in a SubjectAccessReview."""

    user: str
    groups: tuple[str, ...] = ()

    @classmethod
    def authenticated(cls, user: str, groups: Iterable[str] = ()) -> Identity:
        """With the groups that the server adds, as for `kubectl --as USER --as-group GROUP`."""
        given = tuple(dict.fromkeys(groups))
        key = user_key(user)
        if key.kind == "ServiceAccount" and not given:
            given = (ACCOUNTS, f"{ACCOUNTS}:{key.namespace}")
        implied = UNAUTHENTICATED if user == ANONYMOUS else AUTHENTICATED
        return cls(user, given if implied in given or UNAUTHENTICATED in given else (*given, implied))

    @classmethod
    def of(cls, subject: Key) -> Identity:
        """A subject as it would log in. For a group, a member of no other group than it implies."""
        if subject.kind in ("ServiceAccount", "User"):
            return cls.authenticated(user_name(subject))
        implied = [ACCOUNTS] if subject.name.startswith(f"{ACCOUNTS}:") else []
        return cls.authenticated("", [subject.name, *implied])

    @property
    def keys(self) -> tuple[Key, ...]:
        """The subjects that stand for this identity in a binding."""
        return _subject_keys(self)


@lru_cache(maxsize=4096)
def _subject_keys(identity: Identity) -> tuple[Key, ...]:
    user = [user_key(identity.user)] if identity.user else []
    return (*user, *(Key("Group", "", group) for group in identity.groups))


class Grant(NamedTuple):
    """How a subject comes by a rule."""

    subject: Key
    binding: Binding
    role: Role
    rule: Rule

    @property
    def namespace(self) -> str:
        """Where it holds; empty for everywhere."""
        return self.binding.namespace

    @property
    def condition(self) -> Condition:
        """What switched it on, in a Python policy."""
        bound = (each for each in self.binding.subjects if each.key(self.namespace) == self.subject)
        parts = (self.rule, self.role, self.binding, next(bound))
        return all_of(dict.fromkeys(part.origin.condition for part in parts))

    def as_json(self) -> dict[str, Any]:
        origin, condition = self.rule.origin, self.condition
        return {
            "subject": str(self.subject),
            "binding": str(self.binding.key),
            "role": str(self.role.key),
            "namespace": self.namespace or None,
            "rule": rule_manifest(self.rule),
            "condition": None if condition is ALWAYS else str(condition),
            "reason": origin.reason or self.role.origin.reason or None,
            "file": short_path(origin.file) or None,
            "line": origin.line or None,
        }


class Decision(NamedTuple):
    """`grant` is None for a denial, and for a member of `system:masters`, who needs none."""

    allowed: bool
    grant: Grant | None = None

    def __bool__(self) -> bool:
        return self.allowed


_DENIED = Decision(False)


class Authorizer:
    def __init__(self, rbac: Rbac) -> None:
        self.rbac = rbac
        self._by_resource: dict[Key, dict[str | None, list[Rule]]] = {}

    @cached_property
    def subjects(self) -> tuple[Key, ...]:
        """Everybody whom a binding names."""
        return tuple(sorted(self._bindings))

    def rules_of(self, role: Key) -> tuple[Rule, ...]:
        """With aggregation resolved. A role that does not exist has none."""
        return self._rules.get(role, ())

    def bindings_of(self, subject: Key) -> list[Binding]:
        return [binding for bound in self._bindings.get(subject, {}).values() for binding, _ in bound]

    def grants(self, *subjects: Key) -> Iterator[Grant]:
        """Every rule that is bound to these subjects. Pass `*identity.keys` to include a user's groups."""
        for subject in subjects:
            for binding in self.bindings_of(subject):
                if role := self.rbac.role(binding.role):
                    yield from (Grant(subject, binding, role, rule) for rule in self.rules_of(role.key))

    def decide(self, identity: Identity, request: Request) -> Decision:
        bindings = self._bindings
        for namespace in _scopes(request):
            for subject in identity.keys:
                if subject not in bindings:
                    continue
                for binding, key in bindings[subject].get(namespace, ()):
                    if (rule := self._allowing(key, request)) and (role := self.rbac.role(key)):
                        return Decision(True, Grant(subject, binding, role, rule))
        return Decision(True) if MASTERS in identity.groups else _DENIED

    def who_can(self, request: Request) -> list[Grant]:
        """One grant for each subject and binding that allow the request."""
        return [
            Grant(subject, binding, role, rule)
            for subject in self.subjects
            for namespace in _scopes(request)
            for binding, key in self._bindings[subject].get(namespace, ())
            if (rule := self._allowing(key, request)) and (role := self.rbac.role(key))
        ]

    @cached_property
    def _rules(self) -> dict[Key, tuple[Rule, ...]]:
        return effective_rules(self.rbac)

    @cached_property
    def _bindings(self) -> dict[Key, dict[str, list[tuple[Binding, Key]]]]:
        """By subject, then by namespace, each with the key of its role."""
        found: dict[Key, dict[str, list[tuple[Binding, Key]]]] = defaultdict(dict)
        for binding in self.rbac.bindings:
            for subject in dict.fromkeys(each.key(binding.namespace) for each in binding.subjects):
                found[subject].setdefault(binding.namespace, []).append((binding, binding.role))
        return dict(found)

    def _allowing(self, role: Key, request: Request) -> Rule | None:
        index = self._by_resource.get(role)
        if index is None:
            index = self._by_resource[role] = _by_resource(self.rules_of(role))
        for heading in (None,) if request.url is not None else (request.resource.partition("/")[0], "*"):
            for rule in index.get(heading, ()):
                if allows(rule, request):
                    return rule
        return None


def _scopes(request: Request) -> tuple[str, ...]:
    """A request for a URL has no namespace, so no RoleBinding ever grants one."""
    return ("", request.namespace) if request.namespace and request.url is None else ("",)


def _by_resource(rules: Iterable[Rule]) -> dict[str | None, list[Rule]]:
    """A shortlist for the matcher: rules by resource, less any subresource, and URL rules under None."""
    index: dict[str | None, list[Rule]] = {}
    for rule in rules:
        for heading in {resource.partition("/")[0] for resource in rule.resources}:
            index.setdefault(heading, []).append(rule)
        if rule.urls:
            index.setdefault(None, []).append(rule)
    return index
