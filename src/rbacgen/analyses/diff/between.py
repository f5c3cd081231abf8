"""All that going from one side to the other grants, revokes and leaves in doubt."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from rbacgen.access.grants import Grants
from rbacgen.access.privileges import BROAD_SUBJECTS
from rbacgen.analyses.diff import upgrade
from rbacgen.analyses.diff.actors import Actor, changed_actors, of_actors
from rbacgen.analyses.diff.changes import Changes
from rbacgen.analyses.diff.comparison import Comparison, holder_counts, holders, without_reported
from rbacgen.analyses.diff.difference import USER_ROLES, Difference, NewChain
from rbacgen.analyses.diff.facts import FactComparison
from rbacgen.analyses.diff.flags import flagged
from rbacgen.analyses.diff.objects import ObjectChange, ObjectComparison, possible_changes, supplied_changes
from rbacgen.analyses.diff.sides import Sides
from rbacgen.analyses.diff.unread import bound_to_unknown_roles, fed_from_elsewhere
from rbacgen.errors import Diagnostic
from rbacgen.model.objects import Key
from rbacgen.sources.builtin import builtin_policy
from rbacgen.sources.source import Source

By = Literal["role", "subject"]


def between(sides: Sides, by: By) -> Difference:
    difference = _of_upgrade(sides, by) if sides.upgrade else _of_change(sides, by)
    facts = FactComparison(sides.layered, sides.facts)
    actors = changed_actors(facts)
    gains, of_facts = of_actors(actors, sides.layered), _of_facts(sides, facts)
    if by == "role":
        objects, indirect = [*difference.objects, *of_facts], difference.indirect.joined(gains)
        difference = replace(difference, objects=objects, indirect=indirect)
    else:
        of_accounts = ObjectComparison(sides.own.old.rbac, sides.own.new.rbac, sides.own.space).of_accounts()
        objects = [each for each in (*of_accounts, *of_facts) if each.effect]
        difference = replace(difference, objects=objects, permissions=difference.permissions.joined(gains))
    granted = difference.permissions.joined(difference.indirect).only("granted")
    # A role that nobody holds counts too, as somebody may be able to bind it.
    grown = granted if by == "role" else granted.joined(sides.own.of_roles().only("granted"))
    confined: set[str] = set()
    # Steps come and go with facts and releases too.
    if (is_anybody := bool(sides.upgrade) or any(each.kind != "version" for each in of_facts)) or grown:
        from rbacgen.analyses.diff.pod_security import newly_confined
        from rbacgen.analyses.diff.tenants import reaching_further

        confined = newly_confined(sides.layered.old.rbac, sides.graphs[1]) if is_anybody else confined
        chains = _chains(sides, None if is_anybody else grown, actors, confined)
        objects = [*difference.objects, *reaching_further(sides.layered, confined)]
        difference = replace(difference, objects=objects, chains=chains)
    difference = replace(difference, diagnostics=_diagnostics(sides, difference))
    roles = holders(sides.layered.new, (key for key in granted.holders if key.is_role))
    broad = {role for role, held in roles if not held.isdisjoint(BROAD_SUBJECTS)}
    # What an upgrade gives to everybody is Kubernetes' own choice.
    expected = Grants(builtin_policy().conditional).held(BROAD_SUBJECTS).rules if sides.upgrade else ()
    return flagged(difference, sides.release, broad, expected, confined)


def _of_change(sides: Sides, by: By) -> Difference:
    whole = sides.layered
    if by == "subject":
        return _by_subject(sides, None, USER_ROLES)
    if not (difference := _of_objects(sides.own)):
        return difference
    aggregated = {role.key for side in (whole.old, whole.new) for role in side.rbac.roles if role.selectors}
    return _with_indirect(difference, whole, aggregated | USER_ROLES, whole.subjects)


def _of_upgrade(sides: Sides, by: By) -> Difference:
    """What Kubernetes gives its own controllers is left out, unless a side holds those itself."""
    assert sides.upgrade
    own, whole = sides.own, sides.layered
    ours, roles = upgrade.own_subjects(own, whole), upgrade.aggregated_roles(own, whole)
    if by == "subject":
        difference = _by_subject(sides, sides.subjects, roles & USER_ROLES)
    else:
        difference = _with_indirect(
            _of_objects(own), whole, roles, whole.subjects - ours if sides.subjects is None else set()
        )
        through = upgrade.through_builtin_roles(difference.permissions, own, whole, ours)
        difference = replace(difference, indirect=difference.indirect.joined(through))
    return replace(difference, releases=sides.upgrade, unmatched=upgrade.unmatched(own, *sides.upgrade))


def _of_objects(own: Comparison) -> Difference:
    objects = ObjectComparison(own.old.rbac, own.new.rbac, own.space)
    return Difference(own.of_roles(), objects.changes(), objects.breaking())


def _with_indirect(
    difference: Difference, whole: Comparison, roles: set[Key], subjects: set[Key]
) -> Difference:
    """With what follows for these aggregated roles and these subjects."""
    changes, of_roles = difference.permissions, whole.of_roles(roles)
    of_subjects = without_reported(whole.of_subjects(subjects), changes.joined(of_roles))
    changed = changes.holders | of_roles.holders
    present = {role for role in changed if role in whole.new.rbac}
    counts = (*holder_counts(whole.new, present), *holder_counts(whole.old, changed - present))
    indirect = without_reported(of_roles, changes).joined(of_subjects)
    return replace(difference, indirect=indirect, holders=dict(counts))


def _by_subject(sides: Sides, subjects: set[Key] | None, roles: Iterable[Key]) -> Difference:
    whole = sides.layered
    said = [
        Diagnostic(message, object=str(key), code="role-ref", severity="warning")
        for key, message in ObjectComparison(whole.old.rbac, whole.new.rbac, whole.space).breaking()
    ]
    changes = whole.of_subjects(subjects)
    if not changes and sides.shared_doubts and sides.own.of_roles().only("granted"):
        # What was not read is unchanged, but may bind a role that has grown.
        said += (each for each in sides.shared_doubts if each.only_adds)
    return Difference(changes, indirect=whole.of_roles(roles), diagnostics=said)


def _of_facts(sides: Sides, facts: FactComparison) -> list[ObjectChange]:
    found = facts.changes()
    was, now = sides.old.conditional.space, sides.new.conditional.space
    if was.charts and now.charts:
        found += supplied_changes(was.supplied, now.supplied)
    if names := [key.name for key in facts.differing if key.kind == "Namespace"]:
        from rbacgen.analyses.diff.pod_security import admission_changes

        found += possible_changes(admission_changes(*sides.graphs, names), sides.layered.new.space)
    return found


def _chains(
    sides: Sides, grown: Changes | None, actors: Sequence[Actor], confined: set[str]
) -> list[NewChain]:
    """`grown` is all that may open one. With None, anything may."""
    from rbacgen.analyses.diff.chains import ChainComparison

    whole, chains = sides.layered, ChainComparison(*sides.graphs, confined)
    if grown is not None and not chains.may_open(grown):
        return []
    gainers = whole.new.subjects if grown is None else whole.of_subjects().only("granted").holders
    return [*chains.opened(gainers, sides.subjects), *chains.of_actors(actors)]


def _diagnostics(sides: Sides, difference: Difference) -> Sequence[Diagnostic]:
    whole, said = sides.layered, [*sides.notes, *difference.diagnostics, *sides.doubts()]
    if sides.hides_settings and not (sides.all_settings or difference):
        message, remedy = "one setting of the gates was compared", "To compare them all, add --all-settings."
        said.append(Diagnostic(message, remedy, code="one-setting", severity="note"))
    # That a built-in role comes or goes in an upgrade is known, and is reported.
    roles = (each for side in (whole.old, whole.new) for each in side.rbac.roles) if sides.upgrade else ()
    said += bound_to_unknown_roles(whole, (each.key for each in roles if each.origin.is_builtin))
    said += () if sides.new.holds_builtin else fed_from_elsewhere(whole)
    was, now = map(sides.unknown_release, (sides.old, sides.new))
    said += sides.options.judged(*was, *now) if difference or was != now else ()
    # A cycle of aggregation hides no change where the two sides have the same rules.
    cycles = [each for side in sides.views for each in side.aggregation_cycles]
    if cycles and (difference or _written(sides.old) != _written(sides.new)):
        said.append(cycles[-1])
    return tuple(dict.fromkeys(said))


def _written(side: Source) -> list[object]:
    return [(role.key, role.rules) for role in side.conditional.roles]
