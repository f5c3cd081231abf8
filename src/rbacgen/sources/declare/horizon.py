"""Objects and gates without what came after some release.

The built-in policy grows with each version of rbacgen. What was built on it must not notice.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from rbacgen.model.conditions import NEVER, Condition, Since, substitute
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Object
from rbacgen.model.origin import Waiver
from rbacgen.model.parts import rewritten
from rbacgen.model.release import DEFAULT_RELEASE, Release


def objects_up_to(objects: Iterable[Object], last: Release) -> tuple[Object, ...]:
    @cache
    def value(atom: Condition) -> Condition:
        if isinstance(atom, Gate):
            return NEVER if (atom.history[0].release or last) > last else atom.up_to(last)
        return NEVER if isinstance(atom, Since) and atom.release > last else atom

    return tuple(rewritten(objects, lambda condition: substitute(condition, value)))


def with_bundled_settled(objects: list[Object], last: Release | None) -> list[Object]:
    """What a policy imports from `rbacgen.bootstrap` ends where it does, and keeps its waivers."""
    bundled = getattr(sys.modules.get("rbacgen.bootstrap"), "policy", None)
    if bundled is None:
        return objects
    declared = {(item.key, *item.origin[:2]): item.origin.waivers for item in bundled.objects}
    settled: list[Object] = []
    for item in objects:
        if (waivers := declared.get((item.key, *item.origin[:2]))) is None:
            settled.append(item)
            continue
        # With no place, since the user has nowhere to drop them.
        added = [Waiver(each.check, each.reason) for each in waivers]
        origin = item.origin._replace(waivers=(*item.origin.waivers, *added))
        settled += objects_up_to(
            [replace(item, origin=origin)], max(last or DEFAULT_RELEASE, DEFAULT_RELEASE)
        )
    return settled
