"""Answers to lint checks that stand apart from what they are about."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rbacgen.errors import RbacgenError
from rbacgen.model.objects import Key, Object
from rbacgen.model.origin import NOWHERE, Waiver
from rbacgen.sources.declare.arguments import mistake, with_waiver
from rbacgen.sources.declare.declaration import Declaration


class Waived(NamedTuple):
    """What `waive` returns."""

    waiver: Waiver
    keys: tuple[Key, ...]


def waive(check: str, because: str, *declarations: Declaration) -> Waived:
    """Answer a lint check for whole declarations. It goes in `Policy(waivers=[...])`."""
    if not declarations or not all(isinstance(each, Declaration) for each in declarations):
        raise mistake(
            "waive(...) takes a check, a reason, and then controllers, roles or bindings",
            'Write waive("read-secrets", "it backs them up", backup).',
        )
    (waiver,) = with_waiver(NOWHERE, check, because).waivers
    return Waived(waiver, tuple(item.key for each in declarations for item in each.objects))


def with_waivers(objects: Sequence[Object], waivers: Iterable[Waived]) -> list[Object]:
    by_key: dict[Key, tuple[Waiver, ...]] = dict.fromkeys((item.key for item in objects), ())
    for waiver, keys in waivers:
        for key in dict.fromkeys(keys):
            if key not in by_key:
                raise RbacgenError(f"the policy does not declare {key}", "Drop it from the waiver.", waiver)
            by_key[key] += (waiver,)
    return [
        replace(item, origin=item.origin._replace(waivers=item.origin.waivers + added))
        if (added := by_key[item.key])
        else item
        for item in objects
    ]
