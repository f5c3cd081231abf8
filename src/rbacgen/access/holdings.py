"""All that one subject or role holds, and everybody who holds any part of a request."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from rbacgen.access.authorizer import Authorizer, Grant, Identity
from rbacgen.access.questions import as_sent
from rbacgen.access.scoped import Scoped
from rbacgen.catalogue import Catalogue
from rbacgen.errors import RbacgenError
from rbacgen.model.matching import Permission, Request, allows, permissions
from rbacgen.model.objects import ACCOUNT_PREFIX, MASTERS_GROUP, Key, user_key
from rbacgen.text import did_you_mean

_KINDS = {kind.lower(): kind for kind in ("User", "Group", "ServiceAccount", "ClusterRole", "Role")}
_KINDS |= {f"{word}s": kind for word, kind in _KINDS.items()} | {"sa": "ServiceAccount"}
_FORMS = (
    "Write User/NAME, Group/NAME, ServiceAccount/NAMESPACE/NAME, ClusterRole/NAME or Role/NAMESPACE/NAME."
)


def find_holder(authorizer: Authorizer, text: str, namespace: str = "") -> Key:
    """The subject or role that `Kind/name`, a user name or a bare name stands for.

    A bare name that an account shares with its roles means the account.
    """
    if text.startswith(ACCOUNT_PREFIX):
        return user_key(text)
    word, slash, rest = text.partition("/")
    kind = _KINDS.get(word.lower(), "") if slash and rest else ""
    name = rest if kind else text
    if kind in ("User", "Group"):
        return user_key(name) if kind == "User" else Key(kind, "", name)
    if kind in ("ServiceAccount", "Role") and "/" in name:
        namespace, _, name = name.partition("/")
    if kind == "ServiceAccount" and namespace:
        return Key(kind, namespace, name)
    subjects = sorted({*authorizer.subjects, *(account.key for account in authorizer.rbac.accounts)})
    roles = [role.key for role in authorizer.rbac.roles]
    for keys in (subjects, roles):
        found = [key for key in keys if key.name == name and kind in ("", key.kind)]
        found = [key for key in found if not namespace or key.namespace in ("", namespace)]
        if len(found) == 1:
            return found[0]
        if found:
            raise RbacgenError(f"{text} is ambiguous", f"Write one of {', '.join(map(str, found[:10]))}.")
    remedy = did_you_mean(name, (key.name for key in (*subjects, *roles) if key.name != name), _FORMS)
    raise RbacgenError(f"the sources have no subject or role called {text}", remedy)


def holdings(authorizer: Authorizer, holder: Key) -> dict[Scoped, list[Key]]:
    """Each permission, in order, with the roles that bring it. A subject's implicit groups count."""
    found: dict[Scoped, dict[Key, None]] = defaultdict(dict)
    for scoped, role in _held(authorizer, holder):
        found[scoped][role] = None
    return {scoped: list(found[scoped]) for scoped in sorted(found, key=lambda scoped: scoped.order)}


def _held(authorizer: Authorizer, holder: Key) -> Iterator[tuple[Scoped, Key]]:
    if holder.is_role:
        for rule in authorizer.rules_of(holder):
            yield from ((Scoped.in_role(each, holder), holder) for each in permissions(rule))
        return
    if holder == MASTERS_GROUP:
        for everything in (Permission("*", "*", "*"), Permission("*", url="*")):
            yield Scoped.within(everything, ""), holder
    for grant in authorizer.grants(*Identity.of(holder).keys):
        if not (grant.rule.urls and grant.namespace):
            yield from (
                (Scoped.within(each, grant.namespace), grant.role.key) for each in permissions(grant.rule)
            )


def who_can_in_part(authorizer: Authorizer, request: Request, catalogue: Catalogue) -> list[Grant]:
    """Grants that allow the request only in some namespace, or only for some name, where it gives none."""
    if request.url is not None:
        return []
    whole = {(grant.subject, grant.binding.key) for grant in authorizer.who_can(request)}

    def allows_some(grant: Grant) -> bool:
        # A RoleBinding can grant the namespace that it lies in.
        for name in [request.name] if request.name else grant.rule.names or [grant.namespace]:
            narrowed = request._replace(name=name, namespace=request.namespace or grant.namespace)
            sent = as_sent(narrowed, catalogue)
            if grant.namespace in ("", sent.namespace) and allows(grant.rule, sent):
                return True
        return False

    grants = authorizer.grants(*authorizer.subjects)
    return [
        grant for grant in grants if (grant.subject, grant.binding.key) not in whole and allows_some(grant)
    ]


def is_usable(scoped: Scoped, catalogue: Catalogue) -> bool:
    """False where a real request lacks the name or the namespace that the permission is limited to."""
    permission, namespace = scoped.permission, scoped.namespace or ""
    if permission.url is not None:
        return True
    # A RoleBinding can grant the namespace that it lies in, so that is the name to try.
    sent = as_sent(permission.as_request(namespace)._replace(name=permission.name or namespace), catalogue)
    return namespace in ("", sent.namespace) and permission.name in (None, sent.name)
