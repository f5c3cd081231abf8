"""How two versions of one object differ, apart from their rules and their roleRef.

Users' fixtures hold these words, so they must never change.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from itertools import zip_longest
from typing import Any

from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import AGGREGATE_TO, Account, Binding, Key, Object, Role, Selector

_LONGEST_VALUE = 200
_Kind = IntEnum("_Kind", ["KEY_ADDED", "KEY_REMOVED", "ITEM_ADDED", "ITEM_REMOVED", "CHANGED"])
_Path = tuple[str, ...]
_Edit = tuple[_Kind, _Path, Any, Any]


def summary(item: Object) -> str:
    """What matters about an object that comes or goes, beyond its rules."""
    if isinstance(item, Binding):
        return f"binds {item.role} to {', '.join(map(str, sorted(subjects_of(item)))) or 'nobody'}"
    if isinstance(item, Role) and item.kind == "ClusterRole":
        fed = [
            key.removeprefix(AGGREGATE_TO)
            for key, value in item.labels
            if key.startswith(AGGREGATE_TO) and value == "true"
        ]
        facts = [f"feeds {', '.join(fed)}"] if fed else []
        if item.selectors is not None:
            facts.append(f"aggregates {_whole(_other_fields(item)['aggregationRule'])}")
        return "; ".join(facts)
    return ""


def field_changes(was: Object, now: Object) -> Iterator[str]:
    if isinstance(was, Binding) and isinstance(now, Binding):
        for subject in sorted(subjects_of(now) - subjects_of(was)):
            yield f"subject added: {subject} gets {now.role}"
        for subject in sorted(subjects_of(was) - subjects_of(now)):
            yield f"subject removed: {subject} no longer gets {was.role}"
    yield from (words for _, words in described_changes(was, now))


def described_changes(was: Object, now: Object) -> Iterator[tuple[_Path, str]]:
    """Each change but those of subjects, after the path of its field."""
    edits = _edits((), _other_fields(was), _other_fields(now))
    for kind, path, before, after in sorted(edits, key=lambda edit: edit[0]):
        # Only an annotation can be long enough to drown the rest, and it grants nothing.
        shown = _shortened if path[0] == "annotations" else _whole
        if kind is _Kind.CHANGED:
            yield path, f"{'.'.join(path)} changed: {shown(before)} to {shown(after)}"
        elif kind in (_Kind.KEY_ADDED, _Kind.ITEM_ADDED):
            yield path, f"{'.'.join(path)} added: {shown(after)}"
        else:
            yield path, f"{'.'.join(path)} removed: {shown(before)}"


def _edits(path: _Path, was: Any, now: Any) -> Iterator[_Edit]:
    if was == now:
        return
    if isinstance(was, dict):
        yield from ((_Kind.KEY_ADDED, (*path, key), None, now[key]) for key in now if key not in was)
        yield from ((_Kind.KEY_REMOVED, (*path, key), was[key], None) for key in was if key not in now)
        for key in now:
            if key in was:
                yield from _edits((*path, key), was[key], now[key])
    elif isinstance(was, list):
        for before, after in _paired(was, now):
            if before is None or after is None:
                yield _Kind.ITEM_ADDED if before is None else _Kind.ITEM_REMOVED, path, before, after
            else:
                yield from _edits(path, before, after)
    else:
        yield _Kind.CHANGED, path, was, now


def _paired(was: list[Any], now: list[Any]) -> list[tuple[Any, Any]]:
    """The entries that differ: by position, unless lining up the common names leaves fewer."""
    by_position = [pair for pair in zip_longest(was, now) if pair[0] != pair[1]]
    if not all(isinstance(each, str) for each in (*was, *now)):
        return by_position
    from difflib import SequenceMatcher

    lined_up = [
        pair
        for tag, start, end, other_start, other_end in SequenceMatcher(None, was, now, False).get_opcodes()
        if tag != "equal"
        for pair in zip_longest(range(start, end), range(other_start, other_end))
    ]
    if len(lined_up) > 1 and len(lined_up) >= len(by_position):
        return by_position
    # One that goes and one that comes at the same position are one change.
    replaced = {i for i, j in lined_up if j is None} & {j for i, j in lined_up if i is None}
    kept = [(i, j) for i, j in lined_up if None not in (i, j) or (j if i is None else i) not in replaced]
    return [
        (None if i is None else was[i], None if j is None else now[j])
        for i, j in (*kept, *((at, at) for at in sorted(replaced - {None}, key=str)))
    ]


def subjects_of(binding: Binding) -> set[Key]:
    return {subject.key(binding.namespace) for subject in binding.subjects}


def _other_fields(item: Object) -> dict[str, Any]:
    """With lists sorted wherever their order means nothing."""
    fields: dict[str, Any] = {"labels": dict(item.labels), "annotations": dict(item.annotations)}
    if isinstance(item, Account):
        fields["imagePullSecrets"] = sorted(set(item.image_pull_secrets))
        fields["secrets"] = sorted(set(item.secrets))
        if item.automount_token is not None:
            fields["automountServiceAccountToken"] = item.automount_token
    elif isinstance(item, Role) and item.selectors is not None:
        selectors = tuple(sorted(set(map(_in_order, item.selectors))))
        manifest = to_manifest(replace(item, rules=(), selectors=selectors))
        fields["aggregationRule"] = manifest["aggregationRule"]["clusterRoleSelectors"]
    return fields


def _in_order(selector: Selector) -> Selector:
    requirements = {each._replace(values=tuple(sorted(set(each.values)))) for each in selector.requirements}
    return Selector(selector.labels, tuple(sorted(requirements)))


def _whole(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _shortened(value: object) -> str:
    text = _whole(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
