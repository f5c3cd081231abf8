"""The settings in which two sides are compared by `--all-settings`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields

from rbacgen.model.conditions import ALWAYS, Condition, Since, all_of, substitute
from rbacgen.model.gates import Gate
from rbacgen.model.parts import narrowed
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release
from rbacgen.model.settings import by_any_name
from rbacgen.model.space import SettingSpace


class _FormerGate(Gate):
    """A gate as the old side has it, which the same flag sets, but which has another default."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _FormerGate) and super().__eq__(other)

    __hash__ = Gate.__hash__

    def __str__(self) -> str:
        return f"old({self.name})"


def in_common_settings(
    old: Rbac, new: Rbac, fixed: Mapping[str, bool] | None = None
) -> tuple[Rbac, Rbac, SettingSpace]:
    """A setting is a release and some flags, given to both sides. It counts if the new side accepts it.

    Where the old side refuses the flags, it has no objects. `fixed` gates keep their values.
    """
    mine, theirs = new.space, old.space
    dated = mine if mine.releases[0] else theirs
    named = by_any_name(mine.gates)
    counterparts: dict[Condition, Gate] = {
        gate: _counterpart(gate, named.get(gate.name), dated.releases) for gate in theirs.gates
    }

    def translated(condition: Condition) -> Condition:
        return substitute(condition, lambda atom: counterparts.get(atom, atom))

    gates = (*mine.gates, *(gate for gate in theirs.gates if gate.name not in named))
    known = by_any_name(gates)
    values = {known[name].name: on for name, on in (fixed or {}).items() if name in known}
    formers = (gate for gate in counterparts.values() if isinstance(gate, _FormerGate))
    pinned = [*gates, *(gate for gate in formers if all(map(gate.settable, dated.releases)))]
    constraint = all_of(gate if values[gate.name] else ~gate for gate in pinned if gate.name in values)
    space = SettingSpace(
        gates,
        dated.releases,
        mine.constraint & constraint,
        mine.exhaustive and theirs.exhaustive,
        (mine if mine.gates or mine.charts else theirs).gate_flags,
        dated.default,
        charts=mine.charts,
    )
    accepted = translated(theirs.constraint & _requirements(theirs))
    if not space.implies(ALWAYS, accepted):
        # The built-in policy beneath is there even where the source is refused.
        old = old.with_objects(each if each.origin.is_builtin else narrowed(each, accepted) for each in old)
    if any(gate != other for gate, other in counterparts.items()):
        old = old.rewritten(translated)
    return old.with_space(space), new.with_space(space), space


def _counterpart(gate: Gate, successor: Gate | None, releases: Sequence[Release | None]) -> Gate:
    """What stands for a gate of the old side, given the new side's that the same flag sets."""
    if successor is None:
        return gate
    if all(
        (gate.default(r), gate.settable(r)) == (successor.default(r), successor.settable(r)) for r in releases
    ):
        return successor
    former = object.__new__(_FormerGate)
    for field in fields(Gate):
        object.__setattr__(
            former, field.name, getattr(successor if field.name == "name" else gate, field.name)
        )
    return former


def _requirements(space: SettingSpace) -> Condition:
    """What the gates' requirements ask of a setting, release by release."""
    terms = []
    for release, following in zip(space.releases, (*space.releases[1:], None), strict=True):
        during = all_of([Since(release) if release else ALWAYS, ~Since(following) if following else ALWAYS])
        existing = (gate for gate in space.gates if gate.stage(release))
        terms += [~during | ~gate | other for gate in existing for other in gate.required(release)]
    return all_of(terms)
