"""What is missing, in words, with the line that mends it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rbacgen.analyses.needs.comparison import Compared, Missing
from rbacgen.analyses.needs.go.idioms import idioms
from rbacgen.analyses.needs.requests import Need
from rbacgen.errors import Location, where
from rbacgen.model.conditions import NEVER
from rbacgen.model.objects import Rule
from rbacgen.outputs.render.snippets import allow, yaml_rule
from rbacgen.support.text import listed, printable

_MOST_STEPS = 6


class Gap(NamedTuple):
    """The verbs that are missing on one resource for one reason, at the first call that needs one."""

    place: Location
    summary: str
    details: Sequence[str]
    mend: str
    key: str
    """The same for as long as the same permissions are missing, wherever the calls move."""

    def __str__(self) -> str:
        return "\n  ".join(map(printable, (f"{where(self.place)}: {self.summary}", *self.details, self.mend)))


def scope_words(need: Need) -> str:
    words = {"cluster": "cluster-wide", "namespace": f"in {need.namespace}", "watched": "where it watches"}
    return words.get(need.scope, "")


def gaps(compared: Compared) -> list[Gap]:
    alike: dict[object, list[Missing]] = {}
    for each in compared.missing:
        need = each.need
        key = (need.permission[1:], need.feature, each.setting, each.is_held_elsewhere and scope_words(need))
        alike.setdefault(key, []).append(each)
    return [_gap(compared, each) for each in alike.values()]


def _gap(compared: Compared, alike: Sequence[Missing]) -> Gap:
    first, holder = alike[0], compared.program.runs_as
    need, verbs = first.need, sorted({each.need.permission.verb for each in alike})
    wanted = f"{listed(verbs, 9)} on {need.permission.target}"
    wanted += f" {scope_words(need)}" if first.is_held_elsewhere or need.scope == "namespace" else ""
    summary = f"{holder} lacks {wanted}" if holder else f"no role allows {wanted}"
    mend = f"Add: {snippet(rule_of(each.need for each in alike), compared.form, need.namespace)}"
    return Gap(need.place, summary, list(_details(alike)), mend, f"{compared.program.name} {summary}")


def _details(alike: Sequence[Missing]) -> Iterator[str]:
    first, need = alike[0], alike[0].need
    if first.setting:
        yield f"With {first.setting}."
    if first.granted_when is not NEVER and all(each.granted_when == first.granted_when for each in alike):
        yield f"It is granted when {first.granted_when}. If the code runs only then, set `only_when`."
    if any(each.need.is_cached for each in alike):
        yield "The manager's cache lists and watches each kind that is read or watched through it."
    if need.feature:
        yield f"This is needed {idioms().features[need.feature]} [{need.feature}]."
    if first.is_held_elsewhere:
        yield "It is granted, but not in every namespace where the request is made."
    if need.is_guess:
        yield "The group and the plural are a guess. Name the kind's CRD under `crds` to settle them."
    steps = [f"{each.function} ({where(each.place)})" for each in first.way[:-1]]
    if steps:
        steps = steps if len(steps) <= _MOST_STEPS else [*steps[:2], "...", *steps[-3:]]
        yield f"By way of {' > '.join([*steps, first.way[-1].function])}."
    if others := [where(e) for e in dict.fromkeys(each.need.place for each in alike) if e != need.place]:
        yield f"Also at {listed(others)}."


def rule_of(needs: Iterable[Need]) -> Rule:
    """Of needs that differ only in their verbs."""
    rules = [each.permission.as_rule() for each in needs]
    verbs = tuple(sorted({verb for each in rules for verb in each.verbs}))
    return Rule(verbs, rules[0].groups, rules[0].resources, rules[0].names, rules[0].urls)


def snippet(rule: Rule, form: str, namespace: str = "") -> str:
    if form == "python":
        return allow(rule, namespace).flat
    if form == "yaml":
        return yaml_rule(rule)
    groups = tuple(each or '""' for each in rule.groups)
    lists = {"groups": groups, "resources": rule.resources, "resourceNames": rule.names, "urls": rule.urls}
    lists |= {"namespace": (namespace,) if namespace else (), "verbs": rule.verbs}
    given = (f"{key}={';'.join(words)}" for key, words in lists.items() if words)
    return f"// +kubebuilder:rbac:{','.join(given)}"
