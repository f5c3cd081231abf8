"""Who is in which group, which RBAC itself never knows."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from rbacgen.access.authorizer import Identity
from rbacgen.access.grants import Grants
from rbacgen.errors import Diagnostic
from rbacgen.model.objects import Key, user_key, user_name


class Members:
    """Pairs of a user's name and a group's. A user may be a `system:serviceaccount:` name."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self._groups: dict[Key, list[Key]] = defaultdict(list)
        self._users: dict[Key, list[Key]] = defaultdict(list)
        self.pairs = frozenset(pairs)
        for user, group in sorted({(user_key(user), Key("Group", "", group)) for user, group in self.pairs}):
            self._groups[user].append(group)
            self._users[group].append(user)

    @property
    def users(self) -> list[Key]:
        return list(self._groups)

    @property
    def identities(self) -> dict[Key, Identity]:
        """Each user with all its groups, which together may allow what none of them does."""
        return {user: self.identity_of(user) for user in self._groups}

    def identity_of(self, user: Key) -> Identity:
        return Identity(user_name(user), tuple(k.name for k in self.keys_of(user) if k.kind == "Group"))

    def who(self, subject: Key) -> Identity | Key:
        """A member with its groups. Any other subject stands for itself."""
        return self.identity_of(subject) if subject in self._groups else subject

    def groups_of(self, user: Key) -> list[Key]:
        return self._groups.get(user, [])

    def users_in(self, group: Key) -> list[Key]:
        return self._users.get(group, [])

    def keys_of(self, subject: Key, groups: Iterable[str] = ()) -> tuple[Key, ...]:
        """The subject, its implicit groups, the groups that are listed for it, and any others given."""
        given = (Key("Group", "", name) for name in groups)
        return tuple(dict.fromkeys((*Identity.of(subject).keys, *self.groups_of(subject), *given)))

    def misspelt(self, grants: Grants) -> list[Diagnostic]:
        """Names that no binding has, while one has nearly that name. Their people would be left out."""
        unbound = sorted(key for key in (*self._users, *self._groups) if not grants.bindings_of(key))
        alike = {
            _loosely(key._replace(name=name)): key
            for key in (grants.subjects if unbound else ())
            if not key.name.startswith("system:")
            # A server puts a prefix such as `oidc:` before the names that its identity provider gives.
            for name in (key.name, key.name.partition(":")[2])
            if name
        }
        found = [
            (
                f"the members name {key}, and a binding names {meant}; Kubernetes takes them for two",
                "If they are one, spell it as the binding does.",
            )
            for key in unbound
            if (meant := alike.get(_loosely(key)))
        ]
        found += (each for key in unbound for each in self._misplaced(key, grants))
        return [Diagnostic(*each, code="misspelt-member") for each in found]

    def _misplaced(self, unbound: Key, grants: Grants) -> Iterator[tuple[str, str]]:
        """A cell that holds several groups, or a group where a user belongs."""
        group = unbound._replace(kind="Group")
        if unbound == group:
            parts = (group._replace(name=name.strip()) for name in re.split(r"[,;|\n]", group.name))
            if any(map(grants.bindings_of, parts)):
                yield f"the members name {group} as one group", "Give each group a line of its own."
        elif unbound.kind == "User":
            has_access = any(grants.bindings_of(each) for each in self.groups_of(unbound) if each != group)
            is_nested = has_access and set(self.users_in(group)) - {unbound}
            if is_nested or (grants.bindings_of(group) and not has_access and not self.users_in(group)):
                remedy = "Write the user first. Groups do not nest: list each person under every group."
                yield f"the members name {unbound}, and there is a group of that name", remedy


def _loosely(key: Key) -> Key:
    return key._replace(name="".join(filter(str.isalnum, unicodedata.normalize("NFKD", key.name).casefold())))
