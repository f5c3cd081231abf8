"""The one authorizer. It gives the answers of Kubernetes' RBAC authorizer, with their evidence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from rbacgen.access.grants import NOTHING, BoundSubject, Grants, scopes_of
from rbacgen.errors import short_path
from rbacgen.model.conditions import ALWAYS, Condition, all_of
from rbacgen.model.manifest import rule_manifest
from rbacgen.model.matching import Request
from rbacgen.model.objects import (
    ACCOUNTS,
    ANONYMOUS,
    AUTHENTICATED,
    MASTERS,
    UNAUTHENTICATED,
    Binding,
    Key,
    Role,
    Rule,
    user_key,
    user_name,
)
from rbacgen.model.origin import Origin
from rbacgen.model.rbac import Rbac
from rbacgen.support.text import one_or_more

_MOST_REMEMBERED = 1 << 16


class Identity(NamedTuple):
    """A user and their groups, taken literally, as in a SubjectAccessReview."""

    user: str
    groups: tuple[str, ...] = ()

    @classmethod
    def authenticated(cls, user: str, groups: Iterable[str] = ()) -> Identity:
        """With the groups that the server adds, as for `kubectl --as USER --as-group GROUP`."""
        given = tuple(dict.fromkeys(one_or_more(groups)))
        key = user_key(user)
        if key.kind == "ServiceAccount" and not given:
            given = (ACCOUNTS, f"{ACCOUNTS}:{key.namespace}")
        implied = UNAUTHENTICATED if user == ANONYMOUS else AUTHENTICATED
        return cls(user, given if implied in given or UNAUTHENTICATED in given else (*given, implied))

    @staticmethod
    @lru_cache(maxsize=_MOST_REMEMBERED)
    def of(subject: Key) -> Identity:
        """A subject as it would log in. For a group, a member of no other group than it implies."""
        if subject.kind in ("ServiceAccount", "User"):
            return Identity.authenticated(user_name(subject))
        implied = [ACCOUNTS] if subject.name.startswith(f"{ACCOUNTS}:") else []
        return Identity.authenticated("", [subject.name, *implied])

    @property
    def keys(self) -> tuple[Key, ...]:
        """The subjects that stand for this identity in a binding."""
        return _subject_keys(self)


@lru_cache(maxsize=_MOST_REMEMBERED)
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
        """What switched it on, in a source with gates."""
        listed = (each for each in self.binding.subjects if each.key(self.namespace) == self.subject)
        return self._condition(next(listed).origin)

    def _condition(self, listed: Origin) -> Condition:
        origins = (self.rule.origin, self.role.origin, self.binding.origin, listed)
        return all_of(dict.fromkeys(origin.declared for origin in origins))

    def as_json(self, listed: Origin | None = None) -> dict[str, Any]:
        """`listed` is the origin of the subject's entry, which saves searching a long binding for it."""
        origin, condition = self.rule.origin, self.condition if listed is None else self._condition(listed)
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
    """Answers for one setting, from the table of grants."""

    def __init__(self, rbac: Rbac) -> None:
        self.rbac = rbac

    @cached_property
    def table(self) -> Grants:
        return Grants(self.rbac)

    @property
    def subjects(self) -> tuple[Key, ...]:
        """Everybody whom a binding names."""
        return self.table.subjects

    def rules_of(self, role: Key) -> tuple[Rule, ...]:
        """With aggregation resolved. A role that does not exist has none."""
        found = self.rbac.role(role)
        return found.rules if found and found.selectors is None else self.table.of_role(role).rules

    def bindings_of(self, subject: Key) -> list[Binding]:
        return [each.binding for bound in self.table.bindings_of(subject).values() for each in bound]

    def grants(self, *subjects: Key) -> Iterator[Grant]:
        """Every rule that is bound to these subjects. Pass `*identity.keys` to include a user's groups."""
        for subject in subjects:
            for binding in self.bindings_of(subject):
                if role := self.rbac.role(binding.role):
                    yield from (Grant(subject, binding, role, rule) for rule in self.rules_of(role.key))

    def decide(self, identity: Identity, request: Request) -> Decision:
        for bound in self.table.bindings_in(identity.keys, scopes_of(request)):
            for entry in self.table.of_role(bound.role, bound.namespace).allowing(request):
                return Decision(True, self.grant(bound, entry.rule))
        return Decision(True) if MASTERS in identity.groups else _DENIED

    def allows(self, identity: Identity, request: Request) -> bool:
        """As `decide`, without the evidence."""
        bound_to = self.table.bound_to
        for scope in scopes_of(request):
            for subject in identity.keys:
                if (held := bound_to(subject, scope)) is not NOTHING and any(held.allowing(request)):
                    return True
        return False

    def who_can(self, request: Request) -> list[Grant]:
        """One grant for each subject and binding that allow the request."""
        found = (self.grant(bound, rule) for bound, rule in self.table.allowing(request))
        return sorted(found, key=lambda grant: (grant.subject, grant.namespace, grant.binding.name))

    def grant(self, bound: BoundSubject, rule: Rule) -> Grant:
        """The evidence for one of the rules of a binding's role."""
        role = self.rbac.role(bound.role)
        assert role is not None
        return Grant(bound.subject, bound.binding, role, rule)
