"""A cluster's dump as it would be in another release."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rbacgen.analyses.drift.objects import is_frozen
from rbacgen.errors import Diagnostic
from rbacgen.model.objects import Binding, Object, Role
from rbacgen.model.permission_set import PermissionSet, written
from rbacgen.sources.builtin import builtin_objects, builtin_policy, builtin_release
from rbacgen.sources.source import Options, Source


def across_releases(old: Source, new: Source, options: Options) -> tuple[Source, Source]:
    """Two dumps with the same built-in roles cannot both be of the releases that they are given."""
    are_dumps = all(each.holds_builtin and not each.setting for each in (old, new))
    if not are_dumps or options.no_builtin or _stock_rules(old) != _stock_rules(new):
        return old, new
    message = (
        "the dump's built-in roles are of one release, so those of each side's release stand in for them"
    )
    was, now = (
        replace(each, conditional=each.rbac.with_objects(_own(each)), holds_builtin=False)
        for each in (old, new)
    )
    return was, now.noting(Diagnostic(message, code="bundled-roles", severity="note"))


def _stock_rules(dump: Source) -> list[object]:
    return [
        (role.key, [rule for rule in role.rules if stock.covers(rule)])
        for role in dump.rbac.roles
        if not role.selectors and (stock := _ever_in(role))
    ]


def _ever_in(role: Role) -> PermissionSet:
    """What the built-in role of that name has, in any release and setting."""
    stock = builtin_policy().conditional
    versions = (each for each in stock.versions(role.key) if isinstance(each, Role))
    return PermissionSet(each.rule for version in versions for each in written(version))


def _own(dump: Source) -> Iterator[Object]:
    """An upgrade keeps what was added to a built-in object, and leaves a frozen one alone."""
    policy = builtin_policy()
    bundled = builtin_objects(policy.setting(builtin_release(dump.release)))
    for item in dump.rbac:
        versions = policy.conditional.versions(item.key)
        if not versions or is_frozen(item):
            yield item
        elif isinstance(item, Binding):
            known = {s.key(item.namespace) for e in versions if isinstance(e, Binding) for s in e.subjects}
            yield from [item] if any(each.key(item.namespace) not in known for each in item.subjects) else []
        elif isinstance(item, Role) and not item.selectors:
            stock, current = _ever_in(item), bundled.get(item.key)
            if added := [rule for rule in item.rules if not stock.covers(rule)]:
                yield replace(item, rules=(*(current.rules if isinstance(current, Role) else ()), *added))
