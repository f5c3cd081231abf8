"""A difference as sentences. Users' fixtures hold them, so their wording and order must never change.

That goes for the words that they take from `objects` and `fields` too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from rbacgen.analyses.diff.changes import ChangedRule, Changes, PermissionChange
from rbacgen.analyses.diff.difference import Difference
from rbacgen.model.grouping import gather, in_words
from rbacgen.model.matching import permissions
from rbacgen.model.objects import Key
from rbacgen.support.text import printable


def permission_lines(changes: Sequence[PermissionChange]) -> list[str]:
    """Sentences such as `ClusterRole/backup loses get, list on pods`."""
    filed: dict[tuple[Key, str, str, tuple[str, ...]], list[ChangedRule]] = defaultdict(list)
    for group in Changes.of(changes).groups:
        for holder, namespace in group.holdings:
            # A role's own name says where it holds.
            scope = "" if holder.is_role else f" in {namespace}" if namespace else ", cluster-wide"
            for each in group.rules:
                filed[holder, "gains" if group.change == "granted" else "loses", scope, each.flags].append(
                    each
                )
    return [
        printable(f"{holder} {verb} {in_words(rule)}{scope}{privileged(flags)}")
        for (holder, verb, scope, flags), rules in sorted(filed.items())
        for rule in gather(single for each in rules for single in permissions(each.rule))
    ]


def privileged(flags: Sequence[str]) -> str:
    return f"  [privileged: {', '.join(flags)}]" if flags else ""


def sentences(difference: Difference) -> list[str]:
    """The whole difference, a change a line, without origins."""
    objects = (
        f"{each.object}: {each.detail}"
        if each.change == "changed"
        else f"{each.object} is {each.change}" + (f" ({each.detail})" if each.detail else "")
        for each in difference.objects
    )
    breaking = (f"{each.object}: {each.message}" for each in difference.breaking)
    return [*map(printable, (*breaking, *objects)), *permission_lines(difference.permissions)]
