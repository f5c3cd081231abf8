"""Objects that come, go or change, apart from their rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from rbacgen.analyses.diff.changes import Direction, when_as_json, when_aside
from rbacgen.analyses.diff.fields import FieldChange, field_changes, subjects_of, summary
from rbacgen.analyses.diff.incidental import Weight, annotation_weight, label_weight, selected_in
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.objects import CLOUD_IDENTITIES, Account, Binding, Key, Object
from rbacgen.model.rbac import Rbac
from rbacgen.model.space import SettingSpace
from rbacgen.support.text import counted, listed

CLOUD_IDENTITY = "cloud-identity"
SUPPLIED = "supplied-value"
_MOST_SUBJECTS_NAMED = 10


class ObjectChange(NamedTuple):
    object: Key
    change: Literal["added", "removed", "changed"]
    detail: str = ""
    kind: Weight | Literal["loss"] = "access"
    effect: Direction | None = None
    """Set if it gives or takes access that no change of permissions tells, as a host mount does."""
    flags: tuple[str, ...] = ()
    """Why that access is privileged."""
    brief: str = ""
    """A shorter form of a long `detail`."""
    condition: Condition = ALWAYS

    def as_json(self, space: SettingSpace | None = None) -> dict[str, Any]:
        when = "" if self.condition is ALWAYS else f", when {self.condition}"
        found = {
            "object": str(self.object),
            "change": self.change,
            "detail": (self.detail + when).lstrip(", "),
        }
        effect = {"effect": self.effect, "flags": list(self.flags)} if self.effect else {}
        return found | effect | when_as_json(self.condition, space)


class Breaking(NamedTuple):
    """A change that `kubectl apply` cannot make."""

    object: Key
    message: str


def came_or_went(item: Object, change: Literal["added", "removed"], remark: str = "") -> ObjectChange:
    detail = f"{summary(item)}{remark}".lstrip(",; ")
    found = ObjectChange(item.key, change, detail, "loss" if change == "removed" else "access")
    if isinstance(item, Binding) and len(item.subjects) > _MOST_SUBJECTS_NAMED:
        subjects = sorted(subjects_of(item))
        brief = f"binds {item.role} to {counted_kinds(subjects)}: {listed(subjects)}{remark}"
        return found._replace(brief=brief)
    if isinstance(item, Account) and item.cloud_identities and change == "added":
        detail = f"has the cloud identity {listed([value for _, value in item.cloud_identities])}{remark}"
        return found._replace(detail=detail, effect="granted", flags=(CLOUD_IDENTITY,))
    return found


def supplied_changes(old: Sequence[str], new: Sequence[str]) -> list[ObjectChange]:
    """Of the values that a chart passes through into its rules, roles and subjects."""
    detail = "the chart grants whatever a user puts there"
    added = (ObjectChange(Key("Value", "", each), "added", detail) for each in new if each not in old)
    removed = (ObjectChange(Key("Value", "", each), "removed") for each in old if each not in new)
    return [
        *(_granting(each, SUPPLIED) for each in added),
        *(e._replace(kind="loss", effect="revoked") for e in removed),
    ]


def possible_changes(changes: Iterable[ObjectChange], space: SettingSpace) -> list[ObjectChange]:
    """In order, each once, under a short condition, and without those that no setting shows."""
    when: dict[ObjectChange, Condition] = {}
    for each in changes:
        if each.condition is ALWAYS or space.possible(each.condition):
            plain = each._replace(condition=ALWAYS)
            when[plain] = when.get(plain, NEVER) | each.condition
    return [
        each._replace(condition=space.simplified(when[each])) for each in sorted(when, key=lambda e: e[:3])
    ]


def counted_kinds(keys: list[Key]) -> str:
    """`3,000 users and 2 groups`."""
    nouns = [{"User": "user", "Group": "group"}.get(key.kind, key.kind) for key in keys]
    kinds = dict.fromkeys(nouns)
    return listed([counted(nouns.count(noun), noun) for noun in kinds], len(kinds))


class ObjectComparison:
    """With a `space`, a change that shows only in some of its settings says in which."""

    def __init__(
        self, old: Rbac, new: Rbac, space: SettingSpace | None = None, among: Rbac | None = None
    ) -> None:
        """The aggregated roles of `among` may select their roles too."""
        self._old, self._new, self._space = old, new, space or SettingSpace()
        self._selected = selected_in(old, new, among or new)

    def changes(self) -> list[ObjectChange]:
        found = [*self._alone(self._old, self._new, "removed"), *self._alone(self._new, self._old, "added")]
        for was, now, both in self._pairs(self._new):
            if isinstance(was, Binding) and isinstance(now, Binding):
                found += _subjects(was, now, both)
            found += (self._of_field(now.key, each, both) for each in field_changes(was, now))
        return possible_changes(found, self._space)

    def of_accounts(self) -> list[ObjectChange]:
        old, new = (Rbac(side.accounts, side.space) for side in (self._old, self._new))
        return ObjectComparison(old, new, self._space).changes()

    def breaking(self) -> list[Breaking]:
        changed = (
            ObjectChange(now.key, "changed", f"from {was.role} to {now.role}", condition=both)
            for was, now, both in self._pairs(self._new.bindings)
            if isinstance(was, Binding) and isinstance(now, Binding) and was.role != now.role
        )
        return [
            Breaking(
                each.object,
                f"its roleRef changes {each.detail}{when_aside(each.condition, self._space)}; "
                "a roleRef is immutable, so kubectl apply fails until the binding is deleted",
            )
            for each in possible_changes(changed, self._space)
        ]

    def _alone(self, side: Rbac, other: Rbac, change: Literal["added", "removed"]) -> Iterator[ObjectChange]:
        for item in side.objects:
            if (there := other.exists(item.key)) is not ALWAYS:
                yield came_or_went(item, change)._replace(condition=item.origin.condition & ~there)

    def _pairs(self, objects: Iterable[Object]) -> Iterator[tuple[Object, Object, Condition]]:
        old, new = self._old, self._new
        settled = not (old.space.varies or new.space.varies)
        for now in objects:
            for was in old.versions(now.key):
                # Equal objects may still list their subjects under other conditions.
                if not (settled and was == now):
                    both = was.origin.condition & now.origin.condition
                    if both is ALWAYS or self._space.possible(both):
                        yield was, now, both

    def _of_field(self, key: Key, change: FieldChange, when: Condition) -> ObjectChange:
        found = ObjectChange(key, "changed", str(change), condition=when)
        (field, *inner), before, after = change
        values = [each for each in (before, after) if each is not None]
        if key.kind == "ServiceAccount" and field == "annotations" and inner[0] in CLOUD_IDENTITIES:
            is_lost = after is None
            return found._replace(effect="revoked") if is_lost else _granting(found, CLOUD_IDENTITY)
        if field == "labels":
            weights = {label_weight(key.kind, inner[0], value, self._selected) for value in values}
        elif field == "annotations":
            weights = {annotation_weight(inner[0], value) for value in values}
        else:
            return _granting(found) if field == "automountServiceAccountToken" and before is False else found
        return found._replace(kind=weights.pop() if len(weights) == 1 else "metadata")


def _granting(change: ObjectChange, *flags: str) -> ObjectChange:
    return change._replace(effect="granted", flags=flags)


def _subjects(was: Binding, now: Binding, both: Condition) -> Iterator[ObjectChange]:
    before, after = _listed(was), _listed(now)
    for subject in before.keys() | after.keys():
        had, has = any_of(before.get(subject, ())), any_of(after.get(subject, ()))
        if had is not has:
            added = f"subject added: {subject} gets {now.role}"
            yield ObjectChange(now.key, "changed", added, condition=both & has & ~had)
            removed = f"subject removed: {subject} no longer gets {was.role}"
            yield ObjectChange(now.key, "changed", removed, "loss", condition=both & had & ~has)


def _listed(binding: Binding) -> dict[Key, list[Condition]]:
    found: dict[Key, list[Condition]] = {}
    for subject in binding.subjects:
        found.setdefault(subject.key(binding.namespace), []).append(subject.origin.condition)
    return found
