"""Objects that come, go or change, apart from their rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from rbacgen.analyses.diff.fields import described_changes, subjects_of, summary
from rbacgen.model.conditions import ALWAYS, Condition, any_of
from rbacgen.model.objects import Binding, Key, Object, Selector
from rbacgen.model.rbac import Rbac
from rbacgen.model.space import SettingSpace
from rbacgen.support.text import counted, listed

_MOST_SUBJECTS_NAMED = 10


class _ObjectChange(NamedTuple):
    object: Key
    change: Literal["added", "removed", "changed"]
    detail: str = ""


class ObjectChange(_ObjectChange):
    kind: Literal["access", "loss", "metadata"] = "access"
    """`metadata` is a label or an annotation on which no grant is known to depend."""
    brief: str = ""
    """A shorter form of a long `detail`."""


class Breaking(NamedTuple):
    """A change that `kubectl apply` cannot make."""

    object: Key
    message: str


def came_or_went(item: Object, change: Literal["added", "removed"], remark: str = "") -> ObjectChange:
    found = ObjectChange(item.key, change, f"{summary(item)}{remark}".lstrip(",; "))
    found.kind = "loss" if change == "removed" else "access"
    if isinstance(item, Binding) and len(item.subjects) > _MOST_SUBJECTS_NAMED:
        subjects = sorted(subjects_of(item))
        found.brief = f"binds {item.role} to {counted_kinds(subjects)}: {listed(subjects)}{remark}"
    return found


def counted_kinds(keys: list[Key]) -> str:
    """`3,000 users and 2 groups`."""
    nouns = [{"User": "user", "Group": "group"}.get(key.kind, key.kind) for key in keys]
    kinds = dict.fromkeys(nouns)
    return listed([counted(nouns.count(noun), noun) for noun in kinds], len(kinds))


def selected_keys(selectors: Iterable[Selector]) -> set[str]:
    """The keys of the labels that the selectors look at."""
    return {key for each in selectors for key in (*dict(each.labels), *(r.key for r in each.requirements))}


class ObjectComparison:
    """With a `space`, a change that shows only in some of its settings says in which."""

    def __init__(self, old: Rbac, new: Rbac, space: SettingSpace | None = None) -> None:
        self._old, self._new, self._space = old, new, space or SettingSpace()
        selectors = {each for side in (old, new) for role in side.roles for each in role.selectors or ()}
        self._selected = selected_keys(selectors)

    def changes(self) -> list[ObjectChange]:
        found = [*self._alone(self._old, self._new, "removed"), *self._alone(self._new, self._old, "added")]
        for was, now, both in self._pairs():
            if isinstance(was, Binding) and isinstance(now, Binding):
                found += self._subjects(was, now, both)
            for path, detail in described_changes(was, now):
                if (when := self._when(both)) is not None:
                    found.append(ObjectChange(now.key, "changed", detail + when))
                    found[-1].kind = "metadata" if self._is_metadata(path) else "access"
        return sorted(set(found))

    def breaking(self) -> list[Breaking]:
        return [
            Breaking(
                now.key,
                f"its roleRef changes from {was.role} to {now.role}{when}; "
                "a roleRef is immutable, so kubectl apply fails until the binding is deleted",
            )
            for was, now, both in self._pairs()
            if isinstance(was, Binding) and isinstance(now, Binding) and was.role != now.role
            if (when := self._when(both)) is not None
        ]

    def _alone(self, side: Rbac, other: Rbac, change: Literal["added", "removed"]) -> Iterator[ObjectChange]:
        for item in side.objects:
            there = other.exists(item.key)
            if there is not ALWAYS and (when := self._when(item.origin.condition & ~there)) is not None:
                yield came_or_went(item, change, when)

    def _pairs(self) -> Iterator[tuple[Object, Object, Condition]]:
        old, new = self._old, self._new
        settled = not (old.space.varies or new.space.varies)
        for now in new.objects:
            for was in old.versions(now.key):
                # Equal objects may still list their subjects under other conditions.
                if not (settled and was == now):
                    yield was, now, was.origin.condition & now.origin.condition

    def _subjects(self, was: Binding, now: Binding, both: Condition) -> Iterator[ObjectChange]:
        before, after = _listed(was), _listed(now)
        for (mine, theirs), gained in zip(((after, before), (before, after)), (True, False), strict=True):
            for subject, conditions in mine.items():
                when = self._when(both & any_of(conditions) & ~any_of(theirs.get(subject, ())))
                if when is not None:
                    added = f"subject added: {subject} gets {now.role}"
                    removed = f"subject removed: {subject} no longer gets {was.role}"
                    change = ObjectChange(now.key, "changed", (added if gained else removed) + when)
                    change.kind = "access" if gained else "loss"
                    yield change

    def _when(self, condition: Condition) -> str | None:
        """None if it never holds."""
        if condition is ALWAYS:
            return ""
        if not self._space.possible(condition):
            return None
        short = self._space.simplified(condition)
        return "" if short is ALWAYS else f", when {short}"

    def _is_metadata(self, path: tuple[str, ...]) -> bool:
        if path[0] == "labels":
            return not (path[1] in self._selected or "aggregate-to" in path[1])
        return path[0] == "annotations" and not path[1].startswith(_WEIGHTY_ANNOTATIONS)


# They silence lint, stop reconciliation, or give an account a cloud identity.
_WEIGHTY_ANNOTATIONS = (
    "waive.rbacgen/",
    "rbac.authorization.kubernetes.io/",
    "eks.amazonaws.com/",
    "iam.gke.io/",
    "azure.workload.identity/",
)


def _listed(binding: Binding) -> dict[Key, list[Condition]]:
    found: dict[Key, list[Condition]] = {}
    for subject in binding.subjects:
        found.setdefault(subject.key(binding.namespace), []).append(subject.origin.condition)
    return found
