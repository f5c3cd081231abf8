"""How two versions of one object differ, apart from their rules, their subjects and their roleRef."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import AGGREGATE_TO, Account, Binding, Key, Object, Role, Selector

_LONGEST_VALUE = 200


class FieldChange(NamedTuple):
    path: tuple[str, ...]
    before: Any
    """None if it was added."""
    after: Any
    """None if it was removed."""

    def __str__(self) -> str:
        # Only an annotation can be long enough to drown the rest.
        field, shown = ".".join(self.path), _shortened if self.path[0] == "annotations" else _whole
        if self.before is None:
            return f"{field} added: {shown(self.after)}"
        if self.after is None:
            return f"{field} removed: {shown(self.before)}"
        return f"{field} changed: {shown(self.before)} to {shown(self.after)}"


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


def field_changes(was: Object, now: Object) -> Sequence[FieldChange]:
    before, after = _other_fields(was), _other_fields(now)
    return () if before == after else _differences(json.dumps(before), json.dumps(after))


@lru_cache(maxsize=1024)
def _differences(before: str, after: str) -> Sequence[FieldChange]:
    """Of two JSON texts. A new version changes the labels of all its objects alike."""
    from deepdiff import DeepDiff

    def changes() -> Iterator[FieldChange]:
        options: dict[str, Any] = {"threshold_to_diff_deeper": 0, "ignore_private_variables": False}
        for kind, levels in DeepDiff(json.loads(before), json.loads(after), view="tree", **options).items():
            for level in levels:
                path = tuple(each for each in level.path(output_format="list") if isinstance(each, str))
                was, now = None if "added" in kind else level.t1, None if "removed" in kind else level.t2
                yield FieldChange(path, was, now)

    return tuple(changes())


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
