"""Compare two sources, as `rbacgen diff` does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from rbacgen.access.authorizer import Identity
from rbacgen.access.grants import Grants
from rbacgen.access.privileges import BROAD_SUBJECTS
from rbacgen.analyses.diff.changes import Changes
from rbacgen.analyses.diff.comparison import Comparison, holder_counts, holders, not_told
from rbacgen.analyses.diff.difference import Difference, FailOn, NewChain
from rbacgen.analyses.diff.flags import flagged
from rbacgen.analyses.diff.objects import ObjectComparison
from rbacgen.commands.diff_sides import Sides
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.conditions import NEVER, Condition
from rbacgen.model.objects import Key, Role, Rule
from rbacgen.model.permission_set import PermissionSet, written
from rbacgen.sources.builtin import builtin_policy
from rbacgen.sources.source import Options

# A cluster binds these to its people, in bindings that the sources seldom hold.
_USER_ROLES = tuple(Key("ClusterRole", "", name) for name in ("admin", "edit", "view"))


def compare(
    old: str | Sequence[str],
    new: str | Sequence[str],
    by: Literal["role", "subject"] = "role",
    options: Options | None = None,
    *,
    all_settings: bool = False,
    renamed: Iterable[str] | Mapping[str, str] = (),
    fail_on: Sequence[FailOn] = (),
) -> Difference:
    """What going from `old` to `new` grants, revokes and changes. Each is a source, or a list of them.

    `renamed` holds what `--map` takes: `OLD=NEW` texts, or a mapping.
    """
    if by not in ("role", "subject"):
        raise RbacgenError(f"there is no comparison by {by!r}", 'Write by="role" or by="subject".')
    sides = Sides(
        old, new, options or Options(), layered=by == "subject", all_settings=all_settings, renamed=renamed
    )
    difference = _by_role(sides) if by == "role" else _by_subject(sides)
    # A cycle of aggregation hides no change where the two sides are the same.
    is_changed = difference or sides.old.declared != sides.new.declared
    cycles = [each for side in sides.views for each in side.aggregation_cycles][-1:] if is_changed else []
    if not (all_settings or difference) and sides.hides_settings:
        message, remedy = "one setting of the gates was compared", "To compare them all, add --all-settings."
        sides.notes.append(Diagnostic(message, remedy, code="one-setting", severity="note"))
    doubts = (*sides.doubts(), *difference.diagnostics, *cycles, *_fed_from_elsewhere(sides))
    difference = replace(
        difference,
        diagnostics=tuple(dict.fromkeys((*sides.notes, *doubts))),
        fail_on=fail_on,
        releases=sides.upgrade,
        fixed=sides.fixed,
        unmatched=_unmatched(sides),
        chains=_chains(sides, difference),
    )
    expected = _built_in_for_everybody() if sides.upgrade else ()
    return flagged(difference, sides.release, _held_by_everybody(sides, difference), expected)


def _by_role(sides: Sides) -> Difference:
    own = sides.own
    objects = ObjectComparison(own.old.rbac, own.new.rbac, own.space)
    changes = own.of_roles()
    difference = Difference(changes, objects.changes(), objects.breaking())
    if not (difference or sides.upgrade):
        return difference
    whole = sides.layered
    of_roles = whole.of_roles(_aggregated_roles(sides))
    told, subjects = changes.joined(of_roles), whole.subjects
    indirect = not_told(of_roles, changes)
    if sides.upgrade:
        # What a team's subjects gain through a built-in role is the point of an upgrade's report.
        ours, built_in = _own_subjects(sides), _built_in(sides)
        own_roles = Changes(
            g._replace(holdings=[h for h in g.holdings if h[0] not in built_in]) for g in changes.groups
        )
        indirect = indirect.joined(not_told(whole.of_subjects(ours), own_roles))
        subjects = (subjects if _subjects(sides) is None else set()) - ours
    return replace(
        difference,
        indirect=indirect.joined(not_told(whole.of_subjects(subjects), told)),
        holders=_holders(changes.holders | of_roles.holders, whole),
        diagnostics=list(_bound_to_unknown_roles(sides)),
    )


def _by_subject(sides: Sides) -> Difference:
    whole = sides.layered
    for key, message in ObjectComparison(whole.old.rbac, whole.new.rbac, whole.space).breaking():
        sides.notes.append(Diagnostic(message, object=str(key), code="role-ref", severity="warning"))
    changes = whole.of_subjects(_subjects(sides))
    indirect = whole.of_roles(role for role in _aggregated_roles(sides) if role in _USER_ROLES)
    doubts = list(_bound_to_unknown_roles(sides))
    if not changes and sides.shared_unread and sides.own.of_roles():
        # The nested RBAC is unchanged, but may bind a role that has changed.
        doubts += sides.shared_unread
    return Difference(changes, indirect=indirect, diagnostics=doubts)


def _chains(sides: Sides, difference: Difference) -> list[NewChain]:
    was, now = (
        {(w.key, w.account, w.secrets, w.form, w.origin.condition) for w in each} for each in sides.workloads
    )
    grants = Changes.of(difference.permissions).joined(Changes.of(difference.indirect)).only("granted")
    if not (grants or sides.upgrade) and was == now:
        return []
    from rbacgen.analyses.diff.chains import ChainComparison

    whole = sides.layered
    # Steps come and go with workloads and releases too.
    is_anybody = was != now or sides.upgrade
    gainers = whole.new.subjects if is_anybody else whole.of_subjects().only("granted").holders
    return ChainComparison(*sides.graphs).opened(gainers, _subjects(sides))


def _held_by_everybody(sides: Sides, difference: Difference) -> set[Key]:
    changes = Changes.of(difference.permissions).joined(Changes.of(difference.indirect)).only("granted")
    if not (roles := [key for key in changes.holders if key.is_role]):
        return set()
    return {role for role, held in holders(sides.layered.new, roles) if not held.isdisjoint(BROAD_SUBJECTS)}


def _built_in_for_everybody() -> Iterable[Rule]:
    """What an upgrade gives to everybody is Kubernetes' own choice."""
    return Grants(builtin_policy().conditional).held(BROAD_SUBJECTS).rules


def _unmatched(sides: Sides) -> list[Diagnostic]:
    if not sides.upgrade:
        return []
    from rbacgen.analyses.diff.upgrade import unmatched_rules

    rbac, built_in = sides.own.new.rbac, builtin_policy().conditional

    def own_rules(role: Role) -> list[Rule]:
        versions = (each for each in built_in.versions(role.key) if isinstance(each, Role))
        # A server copies its feeders' rules into an aggregated role.
        if role.selectors and role.from_server:
            return []
        theirs = PermissionSet(each.rule for version in versions for each in written(version))
        return [rule for rule, when, _ in written(role) if when is not NEVER and not theirs.covers(rule)]

    bound = sides.own.new.bound
    everywhere = {(each.subject, each.role) for each in bound if not each.namespace}
    in_namespaces = {each.role for each in bound if (each.subject, each.role) not in everywhere}
    return unmatched_rules(
        ((role.key, own_rules(role)) for role in rbac.roles), *sides.upgrade, in_namespaces
    )


def _aggregated_roles(sides: Sides) -> set[Key]:
    """What Kubernetes itself adds to its roles in an upgrade matters only to those who hold them."""
    whole = sides.layered
    tables = (whole.old, whole.new)
    found = {role.key for side in tables for role in side.rbac.roles if role.selectors}
    if not sides.upgrade:
        return found.union(_USER_ROLES)
    own = {role.key for side in (sides.own.old, sides.own.new) for role in side.rbac.roles}
    edited = {role for role in own if not sides.own.is_same_role(role)}
    edited |= {each.object for each in ObjectComparison(sides.own.old.rbac, sides.own.new.rbac).changes()}
    return (found & own).union(*(side.aggregation.fed_by(edited) for side in tables))


def _built_in(sides: Sides) -> set[Key]:
    """The objects that the sources hold only because they hold the whole bootstrap policy."""
    is_held = sides.old.holds_builtin or sides.new.holds_builtin
    return {item.key for item in builtin_policy().objects} if is_held else set()


def _subjects(sides: Sides) -> set[Key] | None:
    """In an upgrade, what Kubernetes gives its own controllers is left out. None is for all."""
    return _own_subjects(sides) if sides.upgrade and not _built_in(sides) else None


def _own_subjects(sides: Sides) -> set[Key]:
    """Whom the sources create or bind, and the groups that those are always in."""
    own, whole = sides.own, sides.layered
    keys = {item.key for side in (own.old, own.new) for item in side.rbac.objects} - _built_in(sides)
    named = {key for key in keys if key.kind == "ServiceAccount"}
    # The bootstrap policy's own subjects count where the sources replace their role or their binding.
    named |= {
        b.subject for side in (whole.old, whole.new) for b in side.bound if {b.role, b.binding.key} & keys
    }
    return {key for subject in named for key in (subject, *Identity.of(subject).keys)}


def _holders(roles: set[Key], tables: Comparison) -> dict[Key, int]:
    """On the new side, or on the old one for a role that is gone."""
    present = {role for role in roles if tables.new.rbac.versions(role)}
    asked = ((tables.new, present), (tables.old, roles - present))
    return dict(each for table, wanted in asked if wanted for each in holder_counts(table, wanted))


def _bound_to_unknown_roles(sides: Sides) -> Iterator[Diagnostic]:
    """Bindings to roles that are made elsewhere grant nothing here, but may in a cluster."""
    tables = sides.layered

    def is_unknown(role: Key, table: Grants) -> bool:
        # That a built-in role comes or goes in an upgrade is known, and is reported.
        is_built_in = sides.upgrade and builtin_policy().conditional.versions(role)
        return not any(
            each.rbac.versions(role) for each in ((tables.old, tables.new) if is_built_in else (table,))
        )

    def bound(table: Grants) -> dict[tuple[Key, str, Key], Condition]:
        found: dict[tuple[Key, str, Key], Condition] = {}
        for role, subjects in table.by_role.items():
            for each in subjects if is_unknown(role, table) else ():
                key = (each.subject, each.namespace, role)
                found[key] = found.get(key, NEVER) | each.condition
        return found

    was, now = bound(tables.old), bound(tables.new)
    for side, mine, theirs in (("old", was, now), ("new", now, was)):
        for key in sorted(mine):
            if key not in theirs or (tables.space and not tables.space.implies(mine[key], theirs[key])):
                subject, namespace, role = key
                place = f" in {namespace}" if namespace else ""
                message = f"the {side} side binds it to {role}{place}, but lacks that role"
                yield Diagnostic(message, object=str(subject), code="unknown-role")


def _fed_from_elsewhere(sides: Sides) -> Iterator[Diagnostic]:
    """A new selector that finds no role here may find one in a cluster."""
    was, now = sides.own.old.rbac, sides.own.new.rbac
    for role in () if sides.new.holds_builtin else now.roles:
        if not role.selectors:
            continue
        known = [e for old in was.versions(role.key) if isinstance(old, Role) for e in old.selectors or ()]
        added = [each for each in role.selectors if each not in known]
        if added and was.versions(role.key):
            table = sides.layered.new
            is_idle = not all(table.aggregation.selection.matching((each,)) for each in added)
            if is_idle and any(held for _, held in holders(table, [role.key])):
                message = "the new side adds a selector that finds no role here, but may in a cluster"
                yield Diagnostic(message, object=str(role.key), code="unknown-role")
