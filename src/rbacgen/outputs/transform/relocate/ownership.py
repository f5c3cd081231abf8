"""Which objects belong to a source, and so move or take the prefix, and which it only refers to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rbacgen.model.objects import ACCOUNTS, Account, Binding, Key, Object
from rbacgen.outputs.transform.relocate.placement import Placement

ACCOUNTS_GROUP = f"{ACCOUNTS}:"


class Ownership:
    """An object is the source's own if any setting has it.

    Otherwise a binding whose role is switched off would reach the role of another install.
    """

    def __init__(self, objects: Sequence[Object], controllers: Iterable[Key]) -> None:
        self.declared = frozenset(item.key for item in objects)
        accounts = {item.key for item in objects if isinstance(item, Account)}
        controllers = set(controllers)
        self.homes = frozenset(key.namespace for key in controllers or accounts)
        """The namespaces of the controllers or, in a source that has none, of the accounts."""
        # A binding works only beside its Role, and a Role that is made elsewhere stays where it is.
        anchored = {
            item.key
            for item in objects
            if isinstance(item, Binding) and item.role_kind == "Role" and item.role not in self.declared
        }
        bound = {s.key(b.namespace) for b in objects if isinstance(b, Binding) for s in b.subjects}
        others = sorted(key for key in bound - self.declared - controllers if key.namespace in self.homes)
        self.defaults = [key for key in others if key.name == "default"]
        """They move undeclared: every namespace has one, and pods that move run as the new one."""
        self.staying = [key for key in others if key.name != "default"]
        """The bound accounts of the moving namespaces that are made elsewhere."""
        own = self.declared.union(controllers, self.defaults)
        self.moving = frozenset(key for key in own - anchored if key.namespace in self.homes)
        self._namespaces: dict[tuple[str, str], set[str]] = defaultdict(set)
        for key in self.declared:
            self._namespaces[key.kind, key.name].add(key.namespace)

    def namespaces_with(self, kind: str, name: str) -> set[str]:
        """Where the source declares an object of this kind and name."""
        return self._namespaces.get((kind, name), set())

    def placed(self, key: Key, placement: Placement) -> Key:
        """What an object, or a subject, is called after the relocation."""
        if key.kind == "Group":
            home = self.home_of_group(key.name)
            return key._replace(name=ACCOUNTS_GROUP + placement.moved(home)) if home else key
        return Key(
            key.kind,
            placement.moved(key.namespace) if key in self.moving else key.namespace,
            placement.prefix + key.name if key in self.declared else key.name,
        )

    def home_of_group(self, group: str) -> str:
        """The moving namespace whose accounts make up the group, if there is one."""
        namespace = group.removeprefix(ACCOUNTS_GROUP)
        return namespace if namespace != group and namespace in self.homes else ""
