"""Which users an audit is about."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from rbacgen.access.authorizer import Identity
from rbacgen.access.privileges import BROAD_SUBJECTS
from rbacgen.model.objects import Account, Binding, Key, Object, Role
from rbacgen.sources.views import View


class UserFilter:
    """The users that match `patterns`, or with none, `also` and those that the sources' objects bear on."""

    def __init__(self, view: View, patterns: Sequence[str] = (), also: Iterable[Key] = ()) -> None:
        self.patterns = tuple(patterns)
        self.subjects = frozenset(() if patterns else (*_own_subjects(view), *also))

    def covers(self, identity: Identity) -> bool:
        if self.patterns:
            return any(identity.user == each or fnmatchcase(identity.user, each) for each in self.patterns)
        return not self.subjects.isdisjoint(identity.keys)


def own_objects(view: View) -> list[Object]:
    """With those that a gate has switched off, since that may be why a request fails."""
    gated = (source for source in view.sources if source.setting)
    return [*view.own, *(item for source in gated for item in source.declared)]


def _own_subjects(view: View) -> Iterator[Key]:
    table, own = view.authorizer.table, own_objects(view)
    roles = {item.key for item in own if isinstance(item, Role)}
    bound = [each for role in roles | table.aggregation.fed_by(roles) for each in table.by_role.get(role, ())]
    bound += [each for item in own if isinstance(item, Binding) for each in table.subjects_of(item)]
    yield from (item.key for item in own if isinstance(item, Account))
    # Kubernetes lets everybody read discovery, which does not make every add-on its business.
    yield from (
        each.subject
        for each in bound
        if not (each.subject in BROAD_SUBJECTS and view.is_kubernetes_own(each))
    )
