"""A declared object beside its live one, with all that is no drift taken out of both."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rbacgen.access.grants import Grants
from rbacgen.analyses.diff.difference import Difference, by_role
from rbacgen.analyses.diff.fields import field_changes
from rbacgen.model.objects import AUTOUPDATE, Account, Binding, Object, Pairs, Role, pairs
from rbacgen.model.rbac import Rbac


class Pair(NamedTuple):
    declared: Object
    live: Object | None
    stored: Object | None
    """The live object with nothing taken out."""
    written: Object
    """The declared one, with its own rules in place of what it aggregates."""


def is_frozen(item: Object | None) -> bool:
    """Whether `kubectl auth reconcile`, and the API server as it starts, would skip the object."""
    return isinstance(item, Role | Binding) and (AUTOUPDATE, "false") in item.annotations


def paired(declared: Iterable[Object], live: Rbac, mended: Grants, stored_roles: Grants) -> Iterator[Pair]:
    """Leaves out the objects that are plainly the same. `mended` has the declared roles in place."""
    for written in declared:
        wanted = written
        found = stored = live.get(wanted.key)
        if found == wanted:
            continue
        if found is not None:
            found = _with_declared_metadata(wanted, found)
        if isinstance(wanted, Account) and isinstance(found, Account):
            found = _with_declared_fields(wanted, found)
        if isinstance(wanted, Role):
            filled_in = isinstance(found, Role) and select_alike(wanted, found)
            wanted = replace(wanted, rules=() if filled_in else mended.of_role(wanted.key).rules)
            if isinstance(found, Role):
                found = replace(found, rules=() if filled_in else stored_roles.of_role(found.key).rules)
        yield Pair(wanted, found, stored, written)


def difference_of(compared: Sequence[Pair]) -> Difference:
    declared, live = [pair.declared for pair in compared], [pair.live for pair in compared if pair.live]
    permissions = by_role(_rules_alone(declared), _rules_alone(live)).permissions
    return replace(by_role(_without_rules(declared), _without_rules(live)), permissions=permissions)


def _rules_alone(objects: list[Object]) -> Rbac:
    """Aggregation is settled already, and would be worked out anew from these few roles."""
    roles = (item for item in objects if isinstance(item, Role))
    return Rbac(Role(role.kind, role.name, role.namespace, rules=role.rules) for role in roles)


def _without_rules(objects: list[Object]) -> Rbac:
    return Rbac(replace(item, rules=()) if isinstance(item, Role) else item for item in objects)


def _with_declared_metadata(wanted: Object, found: Object) -> Object:
    annotations = dict(found.annotations)
    if is_frozen(found):
        # That mark is reported in words of its own.
        annotations[AUTOUPDATE] = dict(wanted.annotations).get(AUTOUPDATE, "")
    return replace(
        found,
        labels=_among(wanted.labels, dict(found.labels)),
        annotations=_among(wanted.annotations, annotations),
    )


def _among(wanted: Pairs, found: Mapping[str, str]) -> Pairs:
    return pairs({key: found[key] for key, _ in wanted if key in found})


def _with_declared_fields(wanted: Account, found: Account) -> Account:
    """Controllers add secrets to an account, and a token is mounted unless the field says no."""
    mounts_alike = (wanted.automount_token is False) == (found.automount_token is False)
    return replace(
        found,
        automount_token=wanted.automount_token if mounts_alike else found.automount_token,
        image_pull_secrets=tuple(n for n in wanted.image_pull_secrets if n in found.image_pull_secrets),
        secrets=tuple(name for name in wanted.secrets if name in found.secrets),
    )


def select_alike(wanted: Role, found: Role) -> bool:
    """Whether both are aggregated, and from the same roles."""
    if wanted.selectors is None:
        return False
    was, now = (Role(role.kind, role.name, selectors=role.selectors) for role in (wanted, found))
    return not field_changes(was, now)
