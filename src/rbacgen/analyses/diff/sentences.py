"""A difference as sentences."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rbacgen.analyses.diff.changes import Changes, when_in_words
from rbacgen.analyses.diff.difference import Difference
from rbacgen.model.conditions import Condition
from rbacgen.model.grouping import gather, in_words
from rbacgen.model.matching import permissions
from rbacgen.model.objects import Key, Rule
from rbacgen.model.space import SettingSpace
from rbacgen.support.text import printable


def sentences(difference: Difference, remarks: Mapping[Key, str] | None = None) -> list[str]:
    """The whole difference, a change a line, without origins. `remarks` end the lines of some holders."""
    objects = (
        (
            f"{each.object}: {each.detail}"
            if each.change == "changed"
            else f"{each.object} is {each.change}" + (f" ({each.detail})" if each.detail else "")
        )
        + when(each.condition, difference.space)
        for each in difference.objects
        if each.kind != "version"
    )
    breaking = (f"{each.object}: {each.message}" for each in difference.breaking)
    return list(
        map(printable, (*breaking, *objects, *_of_permissions(difference.permissions, remarks or {})))
    )


def when(condition: Condition, space: SettingSpace | None) -> str:
    return f" {', '.join(words)}" if (words := when_in_words(condition, space)) else ""


def privileged(flags: Sequence[str]) -> str:
    return f"  [privileged: {', '.join(flags)}]" if flags else ""


def _of_permissions(changes: Changes, remarks: Mapping[Key, str]) -> Iterator[str]:
    """Such as `ClusterRole/backup loses get, list on pods`."""
    filed: dict[tuple[Key, str, str], list[Rule]] = defaultdict(list)
    for group in changes.groups:
        for holder, namespace in group.holdings:
            # A role's own name says where it holds.
            scope = "" if holder.is_role else f" in {namespace}" if namespace else ", cluster-wide"
            for rule, condition, flags in group.rules:
                end = scope + when(condition, changes.space) + privileged(flags) + remarks.get(holder, "")
                filed[holder, "gains" if group.change == "granted" else "loses", end].append(rule)
    for (holder, verb, end), rules in sorted(filed.items()):
        for rule in gather(single for each in rules for single in permissions(each)):
            yield f"{holder} {verb} {in_words(rule)}{end}"
