"""Matrices of resources by verbs, and the list of the resources in them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import or_

from rbacgen.access.questions import as_sent
from rbacgen.catalogue import Catalogue
from rbacgen.model.grouping import USUAL_VERBS, in_reading_order
from rbacgen.model.matching import Permission
from rbacgen.model.objects import Rule
from rbacgen.model.rule_index import RuleIndex, positions
from rbacgen.outputs.report.records import Positioned, Positions, ResourceRecord, RowRecord, Words

_ANY_RESOURCE = Permission("get", "*", "*")


def targets_of(rule: Rule) -> list[Permission]:
    """Each resource and URL as the rule spells it. A target's verb means nothing."""
    resources = [Permission("get", group, resource) for group in rule.groups for resource in rule.resources]
    return list(dict.fromkeys(resources + [Permission("get", url=url) for url in rule.urls]))


def spelt(target: Permission) -> str:
    """`deployments.apps` written as a resource grants nothing, and must not pass for the real thing."""
    _, group, resource, *_ = target
    if resource is not None and ("." in resource or "/" in (group or "") or not resource[:1].strip("/")):
        return f'"{resource}" in the group "{group}"'
    return target.target


class Grids:
    """Makes matrices. Equal rows and equal matrices share one record."""

    def __init__(self, rules: Iterable[Rule], catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        named = {target for rule in set(rules) for target in targets_of(rule)}
        known = {Permission("get", resource.group, resource.name) for resource in catalogue.resources}
        self._targets = sorted({_ANY_RESOURCE, *named, *known}, key=_order)
        self._positions = {target: position for position, target in enumerate(self._targets)}
        self._made: dict[object, int] = {}
        self.rows = Positioned[RowRecord]()
        self.grids = Positioned[Positions]()

    def of(self, rules: tuple[Rule, ...], beneath: RuleIndex | None = None) -> int:
        """The position of the rules' matrix. `beneath` is what the holder has cluster-wide as well."""
        if (position := self._made.get((rules, beneath))) is None:
            rows = tuple(self.rows[row] for row in self._rows(rules, beneath))
            position = self._made[rules, beneath] = self.grids[rows]
        return position

    def resources(self) -> list[ResourceRecord]:
        index = RuleIndex([target.as_rule() for target in self._targets])
        return [
            self._resource(target, tuple(positions(index.by_verb(target)["get"] & ~(1 << position))))
            for target, position in self._positions.items()
        ]

    def _rows(self, rules: Sequence[Rule], beneath: RuleIndex | None) -> list[RowRecord]:
        index = RuleIndex(rules)
        named = ((each, rule.names) for rule in rules for each in targets_of(rule))
        reached = ((each, name) for each, names in named for name in (each.url is None and names) or (None,))
        # Names that the same rules allow share a row.
        names_of: dict[RowRecord, list[str]] = {}
        for target, name in dict.fromkeys(reached):
            asked = target._replace(name=name)
            exact = index.by_verb(asked, literal=True)
            naming = reduce(or_, exact.values(), 0)
            wider = [(verb, mask & ~naming) for verb, mask in index.by_verb(asked).items() if mask & ~naming]
            # The rules beneath are counted after the holder's own.
            wider += (
                ((v, mask << len(rules)) for v, mask in beneath.by_verb(asked).items()) if beneath else ()
            )
            verbs = _spelt_out(frozenset(exact))
            added = () if "*" in verbs else _spelt_out(frozenset(verb for verb, _ in wider))
            because = (*positions(naming), *sorted({next(positions(mask)) for _, mask in wider}))
            implied = tuple(verb for verb in added if verb not in verbs)
            row = RowRecord(self._positions[target], () if name is None else ("",), verbs, implied, because)
            names_of.setdefault(row, []).extend(() if name is None else (name,))
        return sorted(row._replace(names=tuple(names)) if names else row for row, names in names_of.items())

    def _resource(self, target: Permission, wider: Positions) -> ResourceRecord:
        if target.url is not None:
            return ResourceRecord(spelt(target), "URL", None, target.url, (), wider, (("", "", "", ""),))
        group, resource = target.group or "", target.resource or ""
        what, words = "Every resource" if resource == "*" else "Resource", list[str]()
        if known := self._catalogue.get(group, resource):
            what = "Resource" if known.namespaced else "Cluster-scoped resource"
            what = "Subresource" if known.subresource else what
            words += dict.fromkeys((resource, known.singular, known.kind.lower(), *known.short_names))
        meanings = ((word, [each.group for each in self._catalogue.find(word)]) for word in words)
        ranked = tuple((word, groups.index(group)) for word, groups in meanings if group in groups)
        usual = self._sent(target, "")
        sent = (
            self._sent(target, verb) for verb in sorted({*USUAL_VERBS, "*", *(known.verbs if known else ())})
        )
        unusual = (each for each in sent if each[1:] != usual[1:])
        kind = f"{what} of {({'': 'the core group', '*': 'every group'}).get(group, group)}"
        return ResourceRecord(spelt(target), kind, group, resource, ranked, wider, (*unusual, usual))

    def _sent(self, target: Permission, verb: str) -> Words:
        request = target.as_request("namespace")._replace(verb=verb)
        named = as_sent(request._replace(name="name"), self._catalogue)
        return verb, named.name, named.namespace, as_sent(request, self._catalogue).namespace


def _order(target: Permission) -> tuple[object, ...]:
    """What reaches into every group comes first, where nobody can miss it, and the URLs last."""
    return target.url is not None, target.group != "*", target


@cache
def _spelt_out(verbs: frozenset[str]) -> Words:
    return tuple(in_reading_order(verbs.union(USUAL_VERBS) if "*" in verbs else verbs))
