"""Which users an audit is about."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from rbacgen.access.aggregation import Selection
from rbacgen.access.authorizer import Identity
from rbacgen.model.objects import (
    ACCOUNTS,
    AUTHENTICATED,
    UNAUTHENTICATED,
    Account,
    Binding,
    Key,
    Object,
    Rbac,
    Role,
    user_key,
)
from rbacgen.sources import View

_EVERYBODY = frozenset(Key("Group", "", name) for name in (AUTHENTICATED, UNAUTHENTICATED, ACCOUNTS))
_BOOTSTRAPPED = ("kubernetes.io/bootstrapping", "rbac-defaults")


class Concern:
    """The users that match `patterns`, or with none, those that the sources' own objects bear on."""

    def __init__(self, view: View, patterns: Sequence[str] = ()) -> None:
        self.patterns = tuple(patterns)
        self._subjects = frozenset(() if patterns else _own_subjects(view))

    def covers(self, identity: Identity) -> bool:
        if self.patterns:
            return any(identity.user == each or fnmatchcase(identity.user, each) for each in self.patterns)
        return not self._subjects.isdisjoint(identity.keys)


def own_objects(view: View) -> list[Object]:
    """With those that a gate has switched off, since that may be why a request fails."""
    return [*view.own, *(item for source in view.sources if source.policy for item in source.policy.objects)]


def feeders(rbac: Rbac) -> dict[Key, set[Key]]:
    """For each role: itself, and every role whose rules reach it by aggregation."""
    selection = Selection(rbac.roles)
    return {role.key: {role.key, *(each.key for each in selection.feeders(role))} for role in rbac.roles}


def misplaced_accounts(view: View, other_users: Iterable[str]) -> Iterator[str]:
    """Manifests that name no namespace, as a chart's often do, put their accounts in the default one."""
    own = set(_own_subjects(view))
    for account in sorted(map(user_key, other_users)):
        namesake = account._replace(namespace=view.options.default_namespace)
        if account not in own and namesake in own:
            yield (
                f"the log has {account}, which was not checked, and the source has {namesake}; "
                f"if they are one, pass --default-namespace {account.namespace}"
            )


def _own_subjects(view: View) -> Iterable[Key]:
    own = own_objects(view)
    roles = {item.key for item in own if isinstance(item, Role)}
    roles |= {role for role, parts in feeders(view.rbac).items() if not roles.isdisjoint(parts)}
    yield from (item.key for item in own if isinstance(item, Account))
    for binding in (*own, *(binding for binding in view.rbac.bindings if binding.role in roles)):
        if isinstance(binding, Binding):
            keys = {subject.key(binding.namespace) for subject in binding.subjects}
            # Kubernetes lets everybody read discovery, which does not make every add-on its business.
            yield from keys - _EVERYBODY if _BOOTSTRAPPED in binding.labels else keys
