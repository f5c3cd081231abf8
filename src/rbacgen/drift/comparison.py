"""Drift as a difference from declared to live."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rbacgen.access.aggregation import Selection, effective_rules
from rbacgen.access.authorizer import Authorizer, Identity
from rbacgen.access.diff import Difference, ObjectChange
from rbacgen.access.fields import summary
from rbacgen.drift.objects import Pair, difference_of, is_frozen, paired
from rbacgen.drift.other_bindings import OtherBinding, accounts_of, other_bindings
from rbacgen.model.matching import uncovered
from rbacgen.model.objects import AUTOUPDATE, Rbac

_FROZEN = f'marked {AUTOUPDATE}: "false", so reconciliation skips it'


@dataclass(frozen=True, slots=True)
class Drift:
    """False when there is none."""

    difference: Difference
    """`granted` and `added` are only live; `revoked` and `removed` are only declared."""
    pairs: tuple[Pair, ...]
    """The declared objects that have drifted."""
    others: tuple[OtherBinding, ...]
    doubts: tuple[str, ...]
    """What may be drift, or only a role that a dump leaves out."""
    live: Rbac

    def __bool__(self) -> bool:
        return bool(self.difference)


def compare(declared: Rbac, live: Rbac, base: Rbac | None = None) -> Drift:
    """`base` is the bootstrap policy beneath `declared`: what it gives the policy's accounts is no drift."""
    base, mended = base or Rbac(), declared.on_top_of(live)
    pairs = list(paired(declared, live, effective_rules(mended), effective_rules(live)))
    own = difference_of(pairs)
    # A dump of a few objects may bind `cluster-admin` without holding it.
    whole = Authorizer(mended.on_top_of(Rbac(base.roles)))
    others = other_bindings(declared, whole, base)

    objects = [*own.objects, *_marks(pairs), *(each for other in others for each in _described(other))]
    gains = {(each.holder, each.scoped): each for other in others for each in other.gains}
    permissions = [*own.permissions, *sorted(gains.values(), key=lambda g: (g.holder, g.scoped.order))]
    difference = replace(own, permissions=permissions, objects=sorted(objects))
    drifted = {each.object for each in objects} | {each.object for each in own.breaking}
    drifted |= {each.holder for each in own.permissions}
    drifted_pairs = tuple(pair for pair in pairs if pair.declared.key in drifted)
    doubts = (*_stray_rules(declared, live), *_dangling(declared, whole))
    return Drift(difference, drifted_pairs, tuple(others), doubts, live)


def _marks(pairs: list[Pair]) -> Iterator[ObjectChange]:
    for pair in pairs:
        if is_frozen(pair.stored) and not is_frozen(pair.declared):
            yield ObjectChange(pair.declared.key, "changed", _FROZEN)


def _described(other: OtherBinding) -> Iterator[ObjectChange]:
    binding = other.binding
    if other.stock_role:
        detail = f"wider than in the bootstrap policy, and {binding.key} gives it to the policy's accounts"
        yield ObjectChange(binding.role, "changed", detail)
    if other.subjects:
        accounts = sorted({each.holder for each in other.gains})
        who = str(accounts[0]) if len(accounts) == 1 else f"{len(accounts):,} of the policy's accounts"
        yield ObjectChange(binding.key, "added", f"{summary(binding)}, which gives {who} more than declared")


def _stray_rules(declared: Rbac, live: Rbac) -> Iterator[str]:
    selection = Selection(live.roles)
    for wanted in declared.roles:
        if wanted.selectors and (stored := live.role(wanted.key)) and stored.selectors:
            supplied = [rule for role in (wanted, *selection.of(stored)) for rule in role.rules]
            if uncovered(stored.rules, supplied):
                yield f"{stored.key} is aggregated, yet has rules that no role it selects supplies"


def _dangling(declared: Rbac, whole: Authorizer) -> Iterator[str]:
    subjects = {subject for account in accounts_of(declared) for subject in Identity.of(account).keys}
    for subject in sorted(subjects):
        for binding in whole.bindings_of(subject):
            if binding.key not in declared and binding.role not in whole.rbac:
                yield f"{binding.key} is not declared, and binds {subject} to {binding.role}, which is absent"
