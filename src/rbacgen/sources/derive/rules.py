"""`everything` and `rules_of`. What reads files is imported only when a policy calls for it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rbacgen.groups import Group
from rbacgen.model.matching import Permission
from rbacgen.model.objects import Role
from rbacgen.model.origin import caller
from rbacgen.model.parts import cases
from rbacgen.sources.declare.arguments import checked_list, checked_text, checked_texts, mistake
from rbacgen.sources.declare.declaration import Declaration
from rbacgen.sources.declare.roles import AnyRole
from rbacgen.sources.declare.rules import Allow, Entry, Rules, allow
from rbacgen.sources.declare.spelling import API_VERBS, KnownResources, Table, add, borrowed, compact, rows_of
from rbacgen.support.text import did_you_mean

if TYPE_CHECKING:
    from rbacgen.catalogue import Resource

Path = str | os.PathLike[str]


def everything(
    *verbs: Entry,
    crds: Sequence[Path] = (),
    groups: Sequence[str | Group] | None = None,
    namespaced: bool = False,
) -> Rules:
    """These verbs on each resource that the release serves or that `crds` define, where it takes them.

    A subresource that opens a connection is never among them. `groups` keeps only those API groups, and
    `namespaced=True` only what lives in a namespace.
    """
    if not verbs:
        raise mistake("everything() has no verbs", "Write everything(*READ).")
    custom = _custom_resources(crds)
    served = {
        r: at for r, at in KnownResources(custom).resources.items() if r.served and not r.opens_connection
    }
    listed = () if groups is None else checked_list(groups, "groups")
    if groups is not None and not listed:
        raise mistake("groups= names nothing", 'Write groups=["apps"], or leave it out for every group.')
    names = [each.names if isinstance(each, Group) else [each] for each in listed]
    chosen = checked_texts([name for each in names for name in each], "groups")
    _refuse_unknown(chosen, {resource.group for resource in served}, "API group")
    resources = {
        resource: releases
        for resource, releases in served.items()
        if (not chosen or resource.group in chosen) and (resource.namespaced or not namespaced)
    }
    table: Table = {}
    for piece in cases(allow(*verbs).rule):
        _refuse_unknown(piece.verbs, {"*", *(verb for each in resources for verb in each.verbs)}, "verb")
        wanted = {*piece.verbs, *(API_VERBS if "*" in piece.verbs else ())}
        for resource, releases in resources.items():
            taken = (Permission(verb, resource.group, resource.name) for verb in wanted & resource.verbs)
            add(table, ((each, piece.origin.condition, releases) for each in taken))
    return Rules(tuple(map(Allow, compact(table, caller()._replace(bundled=True)))), custom)


def rules_of(
    role: str | AnyRole,
    *,
    source: Path | Sequence[Path] | None = None,
    namespace: str | None = None,
    crds: Sequence[Path] = (),
) -> Rules:
    """What a role grants in each release, with aggregation resolved.

    A name stands for a ClusterRole, or with `namespace=` for a Role. `source` is any SOURCE, or several,
    and by default `builtin`. Its gates come along with the rules, unless an @ in it chooses one setting.
    `crds` are for `.without`, if it has to spell out a wildcard.
    """
    from rbacgen.sources.derive.reading import role_rules

    if source is None and (declared := _declared_rules(role)) is not None:
        return Rules(tuple(map(Allow, compact(declared, caller()))), _custom_resources(crds))
    if isinstance(role, AnyRole):
        is_placed = role.key.kind == "ClusterRole" or role.key.namespace
        namespace, role = role.key.namespace if is_placed else namespace, role.key.name
    source = "builtin" if source is None else source
    specs = _paths(source if isinstance(source, list | tuple) else [source], "source")
    if not specs:
        raise mistake("source= names nothing", 'Write source="rbac.yaml", or leave it out for builtin.')
    name = checked_text(role, "the role's name")
    place = None if namespace is None else checked_text(namespace, "a namespace")
    rules, defined = role_rules(specs, name, place)
    return Rules(tuple(map(Allow, rules)), (*defined, *_custom_resources(crds)))


def _declared_rules(role: object) -> Table | None:
    """Those of a declared role, while it exists."""
    declared = role.objects[0] if isinstance(role, AnyRole) and isinstance(role, Declaration) else None
    if not isinstance(declared, Role):
        return None
    if declared.selectors:
        from rbacgen.sources.builtin import builtin_policy

        # The origin counts, since a role of the user's may be written just like a built-in one.
        if any(
            each.origin == declared.origin for each in builtin_policy().conditional.versions(declared.key)
        ):
            return None
        remedy = "Name the source that holds it and the roles that feed it, with source=."
        raise mistake(f"{declared.key} takes its rules from other roles, which are not known here", remedy)
    table: Table = {}
    for piece in (piece for rule in declared.rules for piece in cases(rule)):
        add(table, rows_of(piece, borrowed(declared.origin.condition & piece.origin.condition)))
    return table


def _custom_resources(crds: object) -> tuple[Resource, ...]:
    if not (paths := _paths(crds, "crds")):
        return ()
    from rbacgen.sources.derive.reading import defined_resources

    return tuple(resource for path in paths for resource in defined_resources(path))


def _paths(values: object, parameter: str) -> tuple[str, ...]:
    listed = checked_list(values, parameter)
    return checked_texts([os.fspath(e) if isinstance(e, os.PathLike) else e for e in listed], parameter)


def _refuse_unknown(words: Sequence[str], known: set[str], noun: str) -> None:
    for word in words:
        if word not in known:
            remedy = did_you_mean(word, sorted(known), "Check its spelling, and give any CRDs in crds=[...].")
            raise mistake(f"everything(...) finds no resource for the {noun} {word!r}", remedy)
