"""All that one subject or role holds, and everybody who holds any part of a request."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from rbacgen.access.authorizer import Authorizer, Identity
from rbacgen.access.grants import EVERYTHING, BoundSubject, Grants
from rbacgen.access.questions import as_sent
from rbacgen.access.scoped import Scoped
from rbacgen.catalogue import Catalogue
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.keys import ROLE_KINDS, SUBJECT_KINDS, parse_key
from rbacgen.model.matching import Permission, Request
from rbacgen.model.objects import MASTERS_GROUP, Key, Rule, user_key
from rbacgen.model.permission_set import PermissionSet
from rbacgen.support.text import did_you_mean, listed

_FORMS = (
    "Write User/NAME, Group/NAME, ServiceAccount/NAMESPACE/NAME, ClusterRole/NAME or Role/NAMESPACE/NAME."
)


def find_holder(
    authorizer: Authorizer,
    text: str,
    namespace: str = "",
    users: Iterable[Key] = (),
    may_be_unbound: bool = False,
) -> Key:
    """The subject or role that `Kind/name`, a user name or a bare name stands for.

    A bare name that an account shares with its roles means the account.
    """
    kind, given, name = parse_key(text, (*SUBJECT_KINDS, *ROLE_KINDS))
    namespace = given or namespace
    if name and (kind in ("User", "Group") or (kind == "ServiceAccount" and namespace)):
        return Key(kind, namespace if kind == "ServiceAccount" else "", name)
    subjects = sorted({*authorizer.subjects, *users, *(account.key for account in authorizer.rbac.accounts)})
    roles = [role.key for role in authorizer.rbac.roles]
    for keys in (subjects, roles):
        found = [key for key in keys if key.name == name and kind in ("", key.kind)]
        found = [key for key in found if not namespace or key.namespace in ("", namespace)]
        if len(found) == 1:
            return found[0]
        if found:
            raise RbacgenError(f"{text} is ambiguous", f"Write one of {', '.join(map(str, found[:10]))}.")
    if may_be_unbound and not kind:
        return user_key(text)
    remedy = did_you_mean(name, (key.name for key in (*subjects, *roles) if key.name != name), _FORMS)
    raise RbacgenError(f"the sources have no subject or role called {text}", remedy)


class Holding(NamedTuple):
    """What one role gives a holder, in each of some namespaces. The empty one stands for everywhere."""

    role: Key
    namespaces: tuple[str, ...]
    permissions: PermissionSet


def held_by(grants: Grants, holder: Key, subjects: Sequence[Key] = ()) -> list[Holding]:
    """`subjects` stand for the holder in bindings; by default it and its implicit groups."""
    if holder.is_role:
        return [Holding(holder, (holder.namespace,), grants.of_role(holder))]
    subjects = subjects or Identity.of(holder).keys
    found = [Holding(MASTERS_GROUP, ("",), EVERYTHING)] if MASTERS_GROUP in subjects else []
    places: dict[tuple[Key, bool], set[str]] = defaultdict(set)
    for subject in subjects:
        for namespace, bound in grants.bindings_of(subject).items():
            for each in bound:
                places[each.role, bool(namespace)].add(namespace)
    for (role, _), namespaces in places.items():
        if permissions := grants.of_role(role, min(namespaces)):
            found.append(Holding(role, tuple(sorted(namespaces)), permissions))
    return found


def by_permission(held: Iterable[Holding], holder: Key) -> dict[Scoped, list[Key]]:
    """Each single permission, in order, with the roles that bring it."""
    found: dict[Scoped, list[Key]] = defaultdict(list)
    for role, namespaces, permissions in held:
        for permission, _ in permissions.permissions():
            for namespace in namespaces:
                scoped = (
                    Scoped.in_role(permission, role)
                    if holder.is_role
                    else Scoped.within(permission, namespace)
                )
                found[scoped].append(role)
    return {scoped: found[scoped] for scoped in sorted(found, key=lambda scoped: scoped.order)}


def holdings(authorizer: Authorizer, holder: Key) -> dict[Scoped, list[Key]]:
    """Each permission, in order, with the roles that bring it. A subject's implicit groups count."""
    return by_permission(held_by(authorizer.table, holder), holder)


def allowing_in_part(
    grants: Grants, request: Request, catalogue: Catalogue
) -> Iterator[tuple[BoundSubject, Rule]]:
    """Bindings that allow the request for some name and in some namespace, where it gives none."""
    if request.url is not None:
        return
    wanted = PermissionSet([request.permission.as_rule()])
    for role, holders in grants.by_role.items():
        if not (shared := grants.of_role(role) & wanted):
            continue
        names = [request.name] if request.name else [name for rule in shared.rules for name in rule.names]
        # Only a Namespace's own name matters to what a binding's namespace allows.
        known: dict[object, list[Rule]] = {}
        for bound in holders:
            if bound.namespace and request.namespace not in ("", bound.namespace):
                continue
            key = bound.namespace if request.resource == "namespaces" else bool(bound.namespace)
            if key not in known:
                place = request.namespace or bound.namespace
                # A RoleBinding can grant the namespace that it lies in.
                tried = names if request.name else [*names, bound.namespace]
                sent = (as_sent(request._replace(name=name, namespace=place), catalogue) for name in tried)
                usable = (each for each in sent if bound.namespace in ("", each.namespace))
                found = (entry.rule for each in usable for entry in grants.of_role(role).allowing(each))
                known[key] = list(dict.fromkeys(found))
            yield from ((bound, rule) for rule in known[key])


def access_in(grants: Grants, namespace: str, catalogue: Catalogue) -> Iterator[tuple[BoundSubject, Rule]]:
    """Each binding that allows some request in the namespace, with the first rule that does."""

    def is_of_use(rule: Rule) -> bool:
        targets = product(rule.verbs, rule.groups, rule.resources, rule.names or [None])
        return any(is_usable(Scoped.within(Permission(*each), namespace), catalogue) for each in targets)

    for role, holders in grants.by_role.items():
        here = [each for each in holders if each.namespace in ("", namespace)]
        if here and (rule := next(filter(is_of_use, grants.of_role(role).rules), None)):
            yield from ((each, rule) for each in here)


def absent_role(role: Key, bindings: Sequence[Key]) -> Diagnostic:
    """A binding to a role that no source defines grants nothing here, but may in a cluster."""
    who = f"{bindings[0]} refers" if len(bindings) == 1 else f"{listed(bindings)} refer"
    return Diagnostic(f"{who} to it, and it is in none of the sources", object=str(role), code="unknown-role")


def absent_roles(dangling: Iterable[BoundSubject]) -> list[Diagnostic]:
    """One for each role."""
    bindings: dict[Key, dict[Key, None]] = {}
    for each in dangling:
        bindings.setdefault(each.role, {})[each.binding.key] = None
    return [absent_role(role, list(keys)) for role, keys in bindings.items()]


def is_usable(scoped: Scoped, catalogue: Catalogue) -> bool:
    """False where a real request lacks the name or the namespace that the permission is limited to."""
    permission, namespace = scoped.permission, scoped.namespace or ""
    if permission.url is not None:
        return True
    # A RoleBinding can grant the namespace that it lies in, so that is the name to try.
    sent = as_sent(permission.as_request(namespace)._replace(name=permission.name or namespace), catalogue)
    return namespace in ("", sent.namespace) and permission.name in (None, sent.name)
