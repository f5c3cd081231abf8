"""The lines of a difference: ordered by what matters, with like holders and namespaces together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from rbacgen.access.privileges import SUMMARIES
from rbacgen.analyses.diff.changes import ChangeGroup, when_aside
from rbacgen.analyses.diff.difference import USER_ROLES, Difference
from rbacgen.analyses.diff.objects import ObjectChange, counted_kinds
from rbacgen.analyses.diff.sentences import privileged
from rbacgen.errors import Diagnostic, where
from rbacgen.model.conditions import Condition
from rbacgen.model.grouping import gather, in_reading_order, in_words
from rbacgen.model.matching import permissions, size
from rbacgen.model.objects import Key, Rule
from rbacgen.model.space import SettingSpace
from rbacgen.support.text import counted, listed

_MOST_HOLDERS_NAMED = 20
_MOST_NAMESPACES_APART = 3
_MOST_NAMESPACES_NAMED = 10
_MOST_INDIRECT_LINES = 6
_MOST_OBJECT_LINES = 20
_MOST_CHAINS = 10
_MOST_METADATA_NAMED = 5
_MOST_TARGETS_SPELT = 200
_MOST_REGATHERED = 20_000
_NO_SCOPE = "\0"
_OBJECT_SIGNS = {"added": "+", "removed": "-", "changed": "~"}
_Rank = IntEnum("_Rank", ["BREAKING", "PRIVILEGED", "GRANTED", "LOST"])


class Line(NamedTuple):
    sign: str
    text: str


class Section(NamedTuple):
    """Changes that are the same for all of its holders."""

    holders: list[str]
    lines: tuple[Line, ...]


class _Block(NamedTuple):
    """Lines that still lack their scope, which goes between the two halves of each."""

    sign: str
    halves: tuple[tuple[str, str], ...]


_Entries = dict[_Block, list[str] | None]
"""One holder's blocks, each with its namespaces. None if it has no scope to tell."""


def sections(difference: Difference, *, fold_metadata: bool = True) -> list[Section]:
    """Doubts, breaking changes, privileged grants and chains, other grants, losses, then labels."""
    filed: dict[_Rank, dict[Key, _Entries]] = {rank: defaultdict(dict) for rank in _Rank}
    for key, message in difference.breaking:
        filed[_Rank.BREAKING][key][_plain("!", f"breaking: {message}")] = None
    # What an upgrade brings through the built-in roles is the whole report, so none of it is left out.
    most = None if difference.releases else _MOST_INDIRECT_LINES
    for changes, indirect in ((difference.permissions, False), (difference.indirect, True)):
        for group in changes.groups:
            for rank, block in _blocks(group, changes.space, indirect, most if indirect else None):
                for holder, namespace in group.holdings:
                    scopes = filed[rank][holder].setdefault(block, None if holder.is_role else [])
                    if scopes is not None:
                        scopes.append(namespace)
    slight = ("metadata", "version") if fold_metadata else ()
    folded = [each for each in difference.objects if each.kind in slight]
    _file_objects([each for each in difference.objects if each.kind not in slight], filed, difference.space)

    found: list[Section] = []
    for rank in _Rank:
        for section in _alike(filed[rank], difference):
            if found and found[-1].holders == section.holders:
                section = Section(section.holders, found.pop().lines + section.lines)
            found.append(section)
        if rank is _Rank.PRIVILEGED:
            gravest = len(found)
    found[gravest:gravest] = _chains(difference)
    return [
        *_told("?", (each for each in difference.diagnostics if not each.accepted)),
        *found,
        *_told("!", difference.unmatched),
        *_metadata(folded),
    ]


def _chains(difference: Difference) -> Iterator[Section]:
    space = difference.space
    chains = sorted(difference.chains, key=lambda each: not each.to_admin)
    for chain, to_admin, condition, _, alike in chains[:_MOST_CHAINS]:
        goal = " to all that cluster-admin holds" if to_admin else ""
        subjects = [chain.subject, *alike]
        whose = f"{counted_kinds(subjects)}: {listed(subjects)}" if len(alike) > 2 else listed(subjects)
        steps = tuple(Line("+", f"{number}. {text}") for number, text in enumerate(chain.lines(), 1))
        yield Section([f"A new chain{goal}, for {whose}{when_aside(condition, space)}"], steps)
    if more := len(chains[_MOST_CHAINS:]):
        yield Section(["Other new chains"], (Line("+", f"{more:,} more; --format json lists everything"),))


def _told(sign: str, diagnostics: Iterable[Diagnostic]) -> Iterator[Section]:
    lines: dict[str, list[Line]] = defaultdict(list)
    for each in diagnostics:
        place = where(each.place) if each.place and each.place.file else ""
        text = f"{each.message} ({place})" if place and each.object else each.message
        lines[each.object or place or "Not compared"].append(
            Line(sign, f"{text}. {each.remedy}".removesuffix(". ").replace("\n", " "))
        )
    return (Section([name], tuple(told)) for name, told in lines.items())


def _plain(sign: str, text: str) -> _Block:
    return _Block(sign, ((text, ""),))


def _file_objects(
    changes: Sequence[ObjectChange], filed: dict[_Rank, dict[Key, _Entries]], space: SettingSpace | None
) -> None:
    """An object's own lines head its first changes of permissions."""
    blocks: dict[tuple[Key, _Rank], list[_Block]] = defaultdict(list)
    flagged = {each.object for each in changes if each.flags}
    for each in changes:
        key, change, detail = each.object, each.change, each.brief or each.detail
        text = detail if change == "changed" else f"{change}: {detail}" if detail else change
        text += when_aside(each.condition, space) + privileged(each.flags)
        own = _Rank.PRIVILEGED if key in flagged else _Rank.LOST if each.kind == "loss" else _Rank.GRANTED
        rank = next((rank for rank in _Rank if key in filed[rank] and rank < own), own)
        blocks[key, rank].append(_plain(_OBJECT_SIGNS[change], text))
    for (key, rank), own_blocks in blocks.items():
        if (more := len(own_blocks) - _MOST_OBJECT_LINES) > 1:
            own_blocks[_MOST_OBJECT_LINES:] = [_plain("~", _more(more))]
        rest = filed[rank][key]
        filed[rank][key] = (
            rest | dict.fromkeys(own_blocks) if rank is _Rank.BREAKING else dict.fromkeys(own_blocks) | rest
        )


def _more(count: int) -> str:
    return f"and {count:,} more lines; --format json lists everything"


def _blocks(
    group: ChangeGroup, space: SettingSpace | None, indirect: bool, most: int | None
) -> Iterator[tuple[_Rank, _Block]]:
    alike: dict[tuple[tuple[str, ...], Condition], list[Rule]] = defaultdict(list)
    for rule, condition, flags in group.rules:
        alike[flags, condition].append(rule)
    start = "indirectly: " if indirect else ""
    through = f", through {listed(group.through)}" if indirect and group.through else ""
    halves: dict[_Rank, list[tuple[str, str, tuple[str, ...]]]] = defaultdict(list)
    for flags, condition in sorted(alike, key=lambda key: (_gravity(key[0]), str(key[1]))):
        rank = _Rank.LOST if group.change == "revoked" else _Rank.PRIVILEGED if flags else _Rank.GRANTED
        end = through + when_aside(condition, space) + privileged(flags)
        halves[rank] += (
            (start + _in_words(rule), end, flags) for rule in _regathered(alike[flags, condition])
        )
    # A binding to `edit` brings hundreds of permissions, so only a few are shown.
    is_long = most is not None and sum(map(len, halves.values())) > most + 1
    if is_long and _Rank.PRIVILEGED not in halves and group.through and USER_ROLES.issuperset(group.through):
        # Readers know these roles, and nothing in them is grave here.
        count = counted(sum(size(each.rule) for each in group.rules), "permission")
        halves = {
            rank: [(start + count, end, ()) for end in dict.fromkeys(e[1] for e in lines)]
            for rank, lines in halves.items()
        }
    for rank, lines in halves.items():
        room = most // len(halves) if most and is_long else len(lines)
        room += len(lines) == room + 1
        sign = "-" if rank is _Rank.LOST else "+"
        yield rank, _Block(sign, tuple(line[:2] for line in lines[:room]))
        if rest := lines[room:]:
            others = privileged(list(dict.fromkeys(flag for line in rest for flag in line[2])))
            yield rank, _Block(sign, ((_more(len(rest)) + others, _NO_SCOPE),))


def _gravity(flags: tuple[str, ...]) -> list[int]:
    """The checks are listed with the gravest first. Opening a chain counts as grave."""
    checks = list(SUMMARIES)
    return sorted(checks.index(flag) if flag in checks else 0 for flag in flags)


def _regathered(rules: Sequence[Rule]) -> Sequence[Rule]:
    if sum(map(size, rules)) > _MOST_REGATHERED:
        return rules
    return gather(each for rule in rules for each in permissions(rule))


def _in_words(rule: Rule) -> str:
    if len(rule.groups) == 1 or len(rule.groups) * len(rule.resources) <= _MOST_TARGETS_SPELT:
        return in_words(rule)
    groups = ", ".join(group or '""' for group in rule.groups)
    names = " named " + ", ".join(f'"{name}"' for name in rule.names) if rule.names else ""
    verbs = ", ".join(in_reading_order(rule.verbs))
    return f"{verbs} on {', '.join(rule.resources)}{names} of the API groups {groups}"


def _alike(filed: dict[Key, _Entries], difference: Difference) -> Iterator[Section]:
    """Holders with the same lines share a section. Many that differ only in their namespaces do too."""
    similar: dict[Hashable, list[Key]] = defaultdict(list)
    for key in sorted(filed):
        shape = tuple((block, "" in (scopes or ())) for block, scopes in filed[key].items())
        similar[shape].append(key)
    found: list[tuple[bool, Key, Section]] = []
    for keys in similar.values():
        same: dict[Hashable, list[Key]] = defaultdict(list)
        for key in keys:
            same[tuple(tuple(sorted(scopes or ())) for scopes in filed[key].values())].append(key)
        for together in same.values() if len(same) <= _MOST_HOLDERS_NAMED else [keys]:
            lines = _lines([filed[key] for key in together], spread=len(same) > _MOST_HOLDERS_NAMED)
            # Permissions say more than the bindings that bring them.
            is_binding = together[0].kind.endswith("Binding")
            found.append((is_binding, together[0], Section(_names(together, difference), tuple(lines))))
    return (section for *_, section in sorted(found))


def _names(keys: list[Key], difference: Difference) -> list[str]:
    if len(keys) > _MOST_HOLDERS_NAMED:
        return [f"For {counted_kinds(keys)}: {listed(keys)}"]
    counts = (difference.holders.get(key) for key in keys)
    return [
        f"{key} (held by {counted(count, 'subject')})" if count else str(key)
        for key, count in zip(keys, counts, strict=True)
    ]


def _lines(holders: Sequence[_Entries], *, spread: bool) -> Iterator[Line]:
    for block, scopes in holders[0].items():
        everywhere = sorted({scope for each in holders for scope in each[block] or ()})
        if block.halves[0][1] == _NO_SCOPE:
            yield Line(block.sign, block.halves[0][0])
            continue
        for scope in [""] if scopes is None else _scopes(everywhere, spread=spread):
            yield from (Line(block.sign, start + scope + end) for start, end in block.halves)


def _scopes(scopes: list[str], *, spread: bool) -> Iterator[str]:
    if "" in scopes:
        yield ", cluster-wide"
    namespaces = [scope for scope in scopes if scope]
    if len(namespaces) <= (1 if spread else _MOST_NAMESPACES_APART):
        yield from (f" in {namespace}" for namespace in namespaces)
    elif spread:
        yield f" in {counted(len(namespaces), 'namespace')}, each holder in its own ({listed(namespaces, 2)})"
    elif len(namespaces) <= _MOST_NAMESPACES_NAMED:
        yield f" in {listed(namespaces, len(namespaces))}"
    else:
        yield f" in {counted(len(namespaces), 'namespace')} ({listed(namespaces, 2)})"


def _metadata(changes: Sequence[ObjectChange]) -> Iterator[Section]:
    if changes:
        objects = list(dict.fromkeys(each.object for each in changes))
        details = list(dict.fromkeys(each.detail for each in changes))
        more = [f"and {len(details) - _MOST_METADATA_NAMED:,} more"] * (len(details) > _MOST_METADATA_NAMED)
        whose = objects[0] if len(objects) == 1 else counted(len(objects), "object")
        heading = f"Labels and annotations of {whose}"
        yield Section([heading], (Line("~", "; ".join([*details[:_MOST_METADATA_NAMED], *more])),))
