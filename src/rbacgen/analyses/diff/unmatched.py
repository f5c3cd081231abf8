"""Rules that work in one release and stop matching in another."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache

from rbacgen.catalogue import Catalogue, bundled
from rbacgen.catalogue.checks import further_checks
from rbacgen.errors import Diagnostic
from rbacgen.model.grouping import in_reading_order
from rbacgen.model.matching import Permission, meet, permissions
from rbacgen.model.objects import Key, Rule
from rbacgen.model.permission_set import PermissionSet
from rbacgen.model.release import Release


def unmatched_rules(
    roles: Iterable[tuple[Key, Sequence[Rule]]],
    old: Release,
    new: Release,
    bound_in_namespaces: Container[Key],
) -> list[Diagnostic]:
    """Entries for what is no longer served, and permissions that are no longer enough alone."""
    before, after = bundled(old), bundled(new)

    @cache
    def unserved(rule: Rule) -> list[Diagnostic]:
        remedy = "Remove it, or name what replaces it."
        texts = _unserved(rule, before, after, old, new)
        return [Diagnostic(text, remedy, code="not-served", severity="warning") for text in texts]

    found: list[Diagnostic] = []
    for role, rules in roles:
        held, is_namespaced = PermissionSet(rules), bool(role.namespace) or role in bound_in_namespaces
        for rule in rules:
            said = [*unserved(rule), *_not_enough(rule, held, is_namespaced, old, new)]
            found += (each._replace(place=rule.origin, object=str(role)) for each in said)
    return list(dict.fromkeys(found))


def _unserved(rule: Rule, before: Catalogue, after: Catalogue, old: Release, new: Release) -> Iterator[str]:
    for group in rule.groups:
        for name in rule.resources:
            was, now = before.get(group, name), after.get(group, name)
            target = Permission("", group, name).target
            removal = after.removed_in(group, name)
            if (was and not now) or (removal and old < removal <= new):
                yield f"{target} stops matching: {new} does not serve it"
            elif was and now and (verbs := (was.verbs - now.verbs).intersection(rule.verbs)):
                lost = ", ".join(in_reading_order(verbs))
                yield f"{lost} on {target} stops matching: {new} has no such verb"


def _not_enough(
    rule: Rule, held: PermissionSet, is_namespaced: bool, old: Release, new: Release
) -> Iterator[Diagnostic]:
    earlier = {check.code for check in further_checks(old)}
    for check in further_checks(new):
        asked = Rule(check.verbs, (check.group,), check.resources)
        if check.code in earlier or not (shared := meet(rule, asked)):
            continue
        for each in permissions(shared):
            verbs, resource = check.needs(each.verb, each.resource or "")
            name = each.name if check.name == "same" else None
            needed = [Permission(verb, check.group, resource, name) for verb in verbs]
            is_held = any(held.covers(n.as_rule()) or _for_some_name(held, n, check.name) for n in needed)
            if not is_held or (check.cluster_wide and is_namespaced):
                scope = ", cluster-wide" if check.cluster_wide else ""
                yield Diagnostic(
                    f"{each} is no longer enough {check.when}: from {check.since} it also takes "
                    f"{needed[0]}{scope}",
                    "Add that, unless the role's holders have it from elsewhere or do not need it.",
                    code="not-enough",
                    severity="warning",
                )


def _for_some_name(held: PermissionSet, needed: Permission, naming: str) -> bool:
    return naming == "other" and any(held.meeting(needed.as_rule()))
