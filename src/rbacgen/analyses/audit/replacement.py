"""The roles and bindings that take the place of a shrunk role."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from rbacgen.access.grants import BoundSubject
from rbacgen.analyses.audit.findings import Shrunk
from rbacgen.analyses.audit.shrink import RulesByNamespace
from rbacgen.model.objects import Binding, Key, Object, Role, Rule, Subject
from rbacgen.sources.views import View


def replacement(
    view: View,
    role: Role,
    holders: Sequence[BoundSubject],
    rules: Mapping[Key, RulesByNamespace],
    idle: Sequence[Key],
) -> Shrunk:
    """Holders that need the same rules in a place share a role. Old names are kept where they can be."""
    table = view.authorizer.table
    moved = {(each.subject, each.binding.key) for each in holders}
    staying = {b.binding.key for b in table.by_role[role.key] if (b.subject, b.binding.key) not in moved}
    old = {each.binding.key: each.binding for each in holders}
    emptied = {key: binding for key, binding in old.items() if key not in staying}
    is_ours = role.key in view.own and not role.origin.is_builtin and role.selectors is None
    replaceable = is_ours and not staying and not view.authorizer.table.aggregation.fed_by({role.key})

    places: dict[str, dict[tuple[Rule, ...], list[Key]]] = defaultdict(lambda: defaultdict(list))
    for subject, by_namespace in sorted(rules.items()):
        for namespace, found in by_namespace.items():
            places[namespace][found].append(subject)

    made: dict[Key, Object] = {}

    def free(kind: str, namespace: str, name: str) -> str:
        keys = (Key(kind, namespace, each) for each in _names(name))
        return next(
            k.name for k in keys if k not in made and (k not in view.rbac or (replaceable and k == role.key))
        )

    labels = role.labels if replaceable else ()
    base = role.name if replaceable else f"{role.name}-shrunk"
    for namespace, sharing in sorted(places.items()):
        kind = "Role" if namespace else "ClusterRole"
        for found, subjects in sharing.items():
            name = free(kind, namespace, base if len(sharing) == 1 else f"{base}-{_slug(subjects[0].name)}")
            new = Role(kind, name, namespace, labels, rules=found)
            made[new.key] = new
            # A binding's roleRef cannot be changed, so only one that names this very role can be kept.
            same = (b for b in emptied.values() if b.role == new.key and b.namespace == namespace)
            kept = next(same, None)
            binding = Binding(
                f"{kind}Binding",
                kept.name if kept else free(f"{kind}Binding", namespace, name),
                namespace,
                kept.labels if kept else labels,
                role_kind=kind,
                role_name=name,
                subjects=tuple(Subject(each.kind, each.name, each.namespace) for each in subjects),
            )
            made[binding.key] = binding
    return Shrunk(
        role.key,
        tuple(made.values()),
        delete=tuple(key for key in (*sorted(emptied), *[role.key] * replaceable) if key not in made),
        unbind=tuple(sorted((binding, subject) for subject, binding in moved if binding in staying)),
        idle=tuple(idle),
    )


def _names(wanted: str) -> Iterator[str]:
    yield wanted
    if not wanted.endswith("-shrunk"):
        yield f"{wanted}-shrunk"
    yield from (f"{wanted}-{number}" for number in count(2))


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")[:60] or "user"
