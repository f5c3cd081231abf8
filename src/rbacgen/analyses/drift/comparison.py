"""Drift as a difference from declared to live."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from rbacgen.access.grants import Grants
from rbacgen.access.holdings import absent_roles
from rbacgen.analyses.diff.comparison import Comparison, holder_counts
from rbacgen.analyses.diff.difference import Difference
from rbacgen.analyses.diff.objects import Breaking, ObjectChange, came_or_went
from rbacgen.analyses.drift.facts import FactDrift
from rbacgen.analyses.drift.objects import Pair, difference_of, is_frozen, paired
from rbacgen.analyses.drift.other_bindings import OtherBinding, OtherBindings
from rbacgen.analyses.drift.ownership import Ownership
from rbacgen.analyses.drift.roles import Repair, RoleDrift, remark
from rbacgen.errors import Diagnostic
from rbacgen.model.objects import AUTOUPDATE, Binding, Key
from rbacgen.model.rbac import Rbac

_FROZEN = f'marked {AUTOUPDATE}: "false", so reconciliation skips it'
_OUTLIVED = ", which is declared only under other gates or in another release"
_LEFT_OVER = ", left over: it has the policy's label, but is not declared"


@dataclass(frozen=True, slots=True)
class Drift:
    """False when there is none."""

    difference: Difference
    """`granted` and `added` are only live; `revoked` and `removed` are only declared."""
    pairs: tuple[Pair, ...]
    """The declared objects that have drifted."""
    others: tuple[OtherBinding, ...]
    repairs: tuple[Repair, ...]
    diagnostics: tuple[Diagnostic, ...]
    """What bears on the policy's access, but is no drift or cannot be judged."""
    live: Rbac
    surviving: tuple[Key, ...] = ()
    """What is live and should be gone: what an overlay removes, and leftovers."""
    spares_declared: bool = False
    """Whether a declared object is ignored, so that no command may apply all of them."""

    def __bool__(self) -> bool:
        return bool(self.difference)


def find_drift(
    declared: Rbac,
    live: Rbac,
    base: Rbac | None = None,
    *,
    whole: bool = True,
    removed: Iterable[Key] = (),
    owned_by: Iterable[str] | str = (),
    ignore: Iterable[str] | str = (),
    stock: Rbac | None = None,
    switched_off: Iterable[Key] = (),
) -> Drift:
    """`base` is the built-in policy beneath `declared`: what it gives the policy's accounts is no drift.

    `whole` says that `live` has all of the cluster's ClusterRoles, as a dump of a few objects has not.
    `removed` is what an overlay takes out of its base, and so must not be live.
    Nor must `switched_off`, the bindings that are declared only in other settings.
    `owned_by` and `ignore` are as their flags. `stock` is `base` in every setting that the cluster may have.
    """
    base, ownership = base or Rbac(), Ownership.parse(owned_by, ignore)
    # A dump of a few objects may bind `cluster-admin` without holding it.
    mended = Grants(Rbac((*base.roles, *live, *declared)))
    compared = [item for item in declared if not ownership.ignores(item.key)]
    pairs = list(
        paired(compared, live, Grants(Rbac((*live.roles, *declared.roles))), Grants(Rbac(live.roles)))
    )
    own = difference_of(pairs)
    roles = RoleDrift(declared, live, base, stock, ownership, whole)
    facts = FactDrift(declared, live, ownership)
    others = OtherBindings(declared, live, mended, base, ownership)

    removed = [key for key in removed if key in live and not ownership.ignores(key)]
    leftovers = others.leftovers
    told = {*removed, *(item.key for item in leftovers), *(item.key for item in base)}
    off = set(switched_off) - told
    outlived = [binding for binding in others.bindings if binding.key in off]
    left_roles = Comparison(Grants(Rbac()), mended).of_roles(i.key for i in leftovers if i.key.is_role)
    gone = dict.fromkeys((*removed, *(item.key for item in (*outlived, *reversed(leftovers)))))
    objects = [
        *own.objects,
        *_marks(pairs),
        *(each for each in roles.objects if each.object not in gone),
        *(each for other in others.found if other.binding.key not in gone for each in _described(other)),
        *(ObjectChange(key, "added", "the policy removes it from its base") for key in removed),
        *(came_or_went(item, "added", _LEFT_OVER) for item in leftovers if item.key not in removed),
        *(came_or_went(binding, "added", _OUTLIVED) for binding in outlived),
        *facts.objects,
    ]
    permissions = own.permissions.joined(roles.changes.changes).joined(left_roles)
    difference = Difference(
        permissions.joined(others.gains),
        sorted(set(objects)),
        list(_role_refs(pairs)),
        holders=dict(holder_counts(mended, (key for key in permissions.holders if key.is_role))),
    )
    drifted = {each.object for each in (*own.objects, *_marks(pairs))} | {
        each.object for each in own.breaking
    }
    drifted |= own.permissions.holders
    remarks = [*_unknown_roles(declared, mended, others, ownership, whole), *roles.remarks, *facts.remarks]
    for subject, binding in others.of_former_subjects():
        message = f"{subject} is not declared, and {binding.key} binds it to {binding.role}"
        remarks.append(remark("former-subject", message, binding.key))
    referred = _referred_to(declared, live, ownership) if leftovers else ()
    in_use = {key: user for key, user in referred if key in gone and key not in removed}
    for key, user in in_use.items():
        message = f"{key} is not declared, but {user} still refers to it, so no command deletes it"
        remarks.append(remark("still-used", message, key, "Declare it, or change that binding."))
    if declared and not compared:
        remarks.append(remark("all-ignored", "every declared object is ignored, so none was compared"))
    applied = (item for item in live if item.key in declared)
    if ownership and not any(map(ownership.owns, chain(declared, applied))):
        message = "no declared object has the label of --owned-by, so leftovers may not have it either"
        remarks.append(remark("unused-label", message))
    return Drift(
        difference,
        tuple(pair for pair in pairs if pair.declared.key in drifted),
        tuple(other for other in others.found if other.binding.key not in gone),
        tuple(each for each in (*roles.repairs, *facts.repairs) if each.key not in gone),
        tuple(remarks),
        live,
        tuple(key for key in gone if key not in in_use),
        len(compared) < len(declared),
    )


def _referred_to(declared: Rbac, live: Rbac, ownership: Ownership) -> Iterator[tuple[Key, Key]]:
    """The roles and accounts of the bindings that are to stay, each with its binding."""
    for binding in (*declared.bindings, *(each for each in live.bindings if ownership.ignores(each.key))):
        yield binding.role, binding.key
        yield from ((each.key(binding.namespace), binding.key) for each in binding.subjects)


def _marks(pairs: list[Pair]) -> Iterator[ObjectChange]:
    for pair in pairs:
        if is_frozen(pair.stored) and not is_frozen(pair.declared):
            yield ObjectChange(pair.declared.key, "changed", _FROZEN)


def _role_refs(pairs: list[Pair]) -> Iterator[Breaking]:
    for wanted, found, *_ in pairs:
        if isinstance(wanted, Binding) and isinstance(found, Binding) and wanted.role != found.role:
            yield Breaking(
                wanted.key,
                f"its declared roleRef is {wanted.role}, but its live one is {found.role}; "
                "a roleRef is immutable, so the binding must be deleted and made again",
            )


def _described(other: OtherBinding) -> Iterator[ObjectChange]:
    binding, gainers = other.binding, sorted(other.gainers)
    if other.builtin_role:
        detail = f"wider than in the built-in policy, and {binding.key} gives it to the policy's subjects"
        yield ObjectChange(binding.role, "changed", detail)
    if other.subjects or not binding.subjects:
        who = str(gainers[0]) if len(gainers) == 1 else f"{len(gainers):,} subjects"
        remark = f", which gives {who} more than declared" if gainers else ", which is not declared"
        yield came_or_went(binding, "added", remark)


def _unknown_roles(
    declared: Rbac, mended: Grants, others: OtherBindings, ownership: Ownership, whole: bool
) -> list[Diagnostic]:
    """In a whole cluster such a role grants nothing, so that is only a note."""
    found = absent_roles(
        each
        for each in mended.dangling
        if each.binding.key in declared or others.reaches_ours(each.subject)
        if not (ownership.ignores(each.role) or ownership.ignores(each.binding.key))
    )
    return [each._replace(severity="note") for each in found] if whole else found
