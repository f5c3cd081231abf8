"""`agrees_with`: two forms of one program, such as its chart and its kustomization, grant it the same."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rbacgen.access.grants import Grants
from rbacgen.analyses.proofs.verdict import Verdict
from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS
from rbacgen.model.facts import HOOK
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Key, Rule
from rbacgen.model.permission_set import PermissionSet
from rbacgen.sources.declare.expectations import Expectation
from rbacgen.sources.declare.rules import Allow
from rbacgen.sources.phrases import Table
from rbacgen.sources.specs import anchored
from rbacgen.sources.views import View, view
from rbacgen.support.text import one_or_more, printable

KEY = "agrees_with"
_MOST_SHOWN = 12
_Roles = dict[tuple[Key, bool], PermissionSet]
"""By role, and by whether it is granted cluster-wide."""


@dataclass(frozen=True, slots=True)
class Agreement(Expectation):
    other: str

    def _claim(self) -> str:
        return f"it agrees with {self.other}"


def agreements(table: Table) -> list[Agreement]:
    for key in sorted(table.values.keys() - {KEY, "ignoring", "because"}):
        remedy = "Take it out, or write two [[expect]] tables."
        raise RbacgenError(f"{key} does not go with {KEY}", remedy, table.place(key))
    ignored = tuple(map(Allow, table.rules("ignoring"))) if "ignoring" in table.values else ()
    return [Agreement(table.origin, each, ignored=ignored) for each in one_or_more(table[KEY])]


def agreement_verdict(expectation: Agreement, ours: View) -> Verdict:
    """What either form grants as it is configured, the other must grant in some setting."""
    theirs = view(anchored(expectation.other, ours.options.config.root), ours.options)
    ignored = PermissionSet(_nameless(each.rule) for each in expectation.ignored)
    lines = [
        printable(f"{entry.rule.origin}: {lacker} lacks {in_words(entry.rule)}{' cluster-wide' * everywhere}")
        for one, other, lacker in ((theirs, ours, "the source"), (ours, theirs, expectation.other))
        for lacking, everywhere in _lacking(one, other)
        for entry in (lacking - ignored).distinct()
    ]
    lines = list(dict.fromkeys(lines))
    doubts = [each for seen in (ours, theirs) for each in seen.diagnostics if each.is_doubt]
    verdict = Verdict(expectation, diagnostics=ours.options.judged(*doubts))
    if verdict.doubts:
        head = "It is undecided, as it depends on what was not read:"
        return verdict._replace(
            failure=_listing(head, [*(e.brief for e in verdict.doubts), *lines]), code="undecided"
        )
    if lines:
        remedy = 'Mend the one that is behind. If a difference is meant, add ignoring = ["VERB RESOURCE"].'
        return verdict._replace(failure=f"{_listing('They differ:', lines)}\n  {remedy}", code="refuted")
    return verdict


def likeness(one: View, other: View) -> float:
    """The share of what `one` grants as it is configured that `other` can grant too."""
    wanted = PermissionSet.union(_roles(one.authorizer.table).values()).distinct()
    lacking = wanted - PermissionSet.union(_roles(other.grants).values())
    return 1 - lacking.count() / wanted.count() if wanted else 0


def _lacking(one: View, other: View) -> Iterator[tuple[PermissionSet, bool]]:
    wanted, held = _roles(one.authorizer.table), _roles(other.grants)
    anywhere = PermissionSet.union(held.values())
    if wanted and _is_bound(one.grants) and not _is_bound(other.grants):
        # Markers describe only the manager's role, and say nothing of the others.
        nearest = max(wanted, key=lambda key: (wanted[key] & anywhere).count())
        wanted = {nearest: wanted[nearest]}
    everywhere = PermissionSet.union(rules for (_, is_wide), rules in held.items() if is_wide)
    for (_, is_wide), rules in wanted.items():
        yield rules - (everywhere if is_wide else anywhere), is_wide


def _roles(grants: Grants) -> _Roles:
    """Those of its accounts, but for Helm's hooks. With no bindings at all, every role of its own."""
    granted = [
        (each.role, each.namespace, each.condition)
        for each in grants.bound
        if each.subject.kind == "ServiceAccount"
        and not (each.origin.is_builtin or HOOK in dict(each.binding.annotations))
    ]
    if not _is_bound(grants):
        own = (each for each in grants.rbac.roles if not each.origin.is_builtin)
        granted = [(each.key, each.namespace, each.origin.condition) for each in own]
    found: _Roles = {}
    for role, namespace, condition in granted:
        possible = (
            e for e in grants.of_role(role, namespace) if grants.space.possible(condition & e.condition)
        )
        rules = PermissionSet(_nameless(each.rule) for each in possible)
        found[role, not namespace] = found.get((role, not namespace), PermissionSet()) | rules
    return found


def _is_bound(grants: Grants) -> bool:
    return not all(each.origin.is_builtin for each in grants.bound)


def _nameless(rule: Rule) -> Rule:
    """Each form has its own prefix, so it counts only whether a rule is limited by name."""
    return replace(
        rule, names=("...",) if rule.names else (), origin=rule.origin._replace(condition=ALWAYS), guards=()
    )


def _listing(head: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - _MOST_SHOWN:,} more"] if len(lines) > _MOST_SHOWN else []
    return "\n  ".join([head, *lines[:_MOST_SHOWN], *more])
