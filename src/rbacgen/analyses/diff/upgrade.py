"""What an upgrade of Kubernetes means for a source's own subjects and rules."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rbacgen.access.authorizer import Identity
from rbacgen.analyses.diff.changes import Changes
from rbacgen.analyses.diff.comparison import Comparison, without_reported
from rbacgen.analyses.diff.objects import ObjectComparison
from rbacgen.analyses.diff.unmatched import unmatched_rules
from rbacgen.errors import Diagnostic
from rbacgen.model.objects import AUTOUPDATE, Binding, Key, Object, Role, Rule
from rbacgen.model.permission_set import written
from rbacgen.model.release import Release
from rbacgen.sources.builtin import builtin_objects, builtin_policy, builtin_release
from rbacgen.sources.source import Source


def own_subjects(own: Comparison, whole: Comparison) -> set[Key]:
    """Whom the sources create or bind, and the groups that those are always in."""
    keys = {item.key for side in (own.old, own.new) for item in side.rbac if not item.origin.is_builtin}
    named = {key for key in keys if key.kind == "ServiceAccount"}
    # A built-in subject counts where the sources replace its role.
    bound = (each for side in (whole.old, whole.new) for each in side.bound)
    named |= {each.subject for each in bound if each.role in keys or not each.origin.is_builtin}
    return {key for subject in named for key in (subject, *Identity.of(subject).keys)}


def aggregated_roles(own: Comparison, whole: Comparison) -> set[Key]:
    """What Kubernetes itself adds to its roles matters only to those who hold them."""
    tables = (whole.old, whole.new)
    ours = {role.key for side in (own.old, own.new) for role in side.rbac.roles}
    edited = {role for role in ours if not own.is_same_role(role)}
    edited |= {each.object for each in ObjectComparison(own.old.rbac, own.new.rbac).changes()}
    found = {role.key for side in tables for role in side.rbac.roles if role.selectors}
    return (found & ours).union(*(side.aggregation.fed_by(edited) for side in tables))


def through_builtin_roles(
    changes: Changes, own: Comparison, whole: Comparison, subjects: set[Key]
) -> Changes:
    """What the subjects gain and lose, but for what `changes` tell of the sources' own roles."""
    builtin = {e.key for side in (own.old, own.new) for e in side.rbac.roles if e.origin.is_builtin}
    groups = (g._replace(holdings=[h for h in g.holdings if h[0] not in builtin]) for g in changes.groups)
    return without_reported(whole.of_subjects(subjects), Changes(groups))


def unmatched(own: Comparison, old: Release, new: Release) -> list[Diagnostic]:
    def own_rules(role: Role) -> list[Rule]:
        # A server copies its feeders' rules into an aggregated role.
        is_copy = role.selectors and role.from_server
        return [] if is_copy else [each.rule for each in written(role) if not each.rule.origin.is_builtin]

    bound = own.new.bound
    everywhere = {(each.subject, each.role) for each in bound if not each.namespace}
    in_namespaces = {each.role for each in bound if (each.subject, each.role) not in everywhere}
    return unmatched_rules(((e.key, own_rules(e)) for e in own.new.rbac.roles), old, new, in_namespaces)


def across_releases(old: Source, new: Source) -> tuple[Source, Source]:
    """Two dumps with the same built-in roles cannot both be of the releases that they are given."""
    if not (old.is_cluster and new.is_cluster) or _builtin_rules(old) != _builtin_rules(new):
        return old, new
    message = (
        "the dump's built-in roles are of one release, so those of each side's release stand in for them"
    )
    was, now = (
        replace(each, conditional=each.rbac.with_objects(_kept(each)), holds_builtin=False)
        for each in (old, new)
    )
    return was, now.noting(Diagnostic(message, code="bundled-roles", severity="note"))


def _builtin_rules(dump: Source) -> list[tuple[Key, Rule]]:
    roles = (each for each in dump.rbac.roles if not each.selectors)
    return [(role.key, rule) for role in roles for rule in role.rules if rule.origin.is_builtin]


def _kept(dump: Source) -> Iterator[Object]:
    """An upgrade keeps what was added to a built-in object, and leaves a frozen one alone."""
    fresh = builtin_objects(builtin_policy().setting(builtin_release(dump.release)))
    for item in dump.rbac:
        if not item.origin.is_builtin or (AUTOUPDATE, "false") in item.annotations:
            yield item
        elif isinstance(item, Binding):
            yield from [] if all(each.origin.is_builtin for each in item.subjects) else [item]
        elif isinstance(item, Role) and not item.selectors:
            current = fresh.role(item.key)
            if added := [rule for rule in item.rules if not rule.origin.is_builtin]:
                yield replace(item, rules=(*(current.rules if current else ()), *added))
