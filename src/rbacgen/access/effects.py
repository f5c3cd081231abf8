"""What flipping a gate changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from rbacgen.access.aggregation import Selection
from rbacgen.access.diff import Difference, by_role
from rbacgen.access.diff_text import sentences
from rbacgen.declare.policy import Policy
from rbacgen.model.conditions import atoms
from rbacgen.model.gates import Gate, Stage
from rbacgen.model.objects import Object, Role
from rbacgen.model.resolve import conditions_of, resolve
from rbacgen.model.settings import Setting, changed, flipped


class Effect(NamedTuple):
    values: Mapping[str, bool]
    """The gate's new value, and those of the gates that must follow it."""
    difference: Difference


def gate_effect(policy: Policy, setting: Setting, gate: Gate) -> Effect | None:
    """None if the gate cannot be flipped in this release."""
    values = flipped(policy.gates, setting, gate)
    if values is None:
        return None
    objects = _hanging_on(policy, values)
    return Effect(values, by_role(resolve(objects, setting), resolve(objects, changed(setting, values))))


def _hanging_on(policy: Policy, gates: Iterable[str]) -> list[Object]:
    """Enough of a policy to show what these gates change, so that each costs only what it touches."""
    by_gate, aggregating = _index(policy)
    touched = {id(item): item for name in gates for item in by_gate.get(name, ())}
    if not aggregating.keys().isdisjoint(touched):
        touched |= aggregating
    return list(touched.values())


@lru_cache(maxsize=1)
def _index(policy: Policy) -> tuple[dict[str, list[Object]], dict[int, Object]]:
    """The objects that mention each gate, and by identity those that take part in aggregation."""
    by_gate: dict[str, list[Object]] = defaultdict(list)
    for item in policy.objects:
        for name in {atom.name for atom in atoms(conditions_of(item)) if isinstance(atom, Gate)}:
            by_gate[name].append(item)
    roles = [item for item in policy.objects if isinstance(item, Role)]
    selection = Selection(roles)
    aggregating = (each for role in roles if role.selectors for each in (role, *selection.of(role)))
    return by_gate, {id(role): role for role in aggregating}


class GateStatus(NamedTuple):
    """A gate as it stands in one setting."""

    gate: Gate
    stage: Stage | None
    """None where the gate does not exist yet, or any more."""
    default: bool
    enabled: bool
    effect: Effect | None

    def as_json(self) -> dict[str, Any]:
        difference = self.effect.difference if self.effect else Difference()
        affected = {each.holder for each in difference.permissions} | {e.object for e in difference.objects}
        return {
            "name": self.gate.name,
            "stage": (self.stage.name or None) if self.stage else None,
            "default": self.default,
            "enabled": self.enabled,
            "locked": bool(self.stage and self.stage.locked),
            "exists": self.stage is not None,
            "requires": [required.name for required in self.gate.requires],
            "formerly": list(self.gate.formerly),
            "description": self.gate.description,
            "affects": [str(key) for key in sorted(affected)],
            "effect": sentences(difference),
        }


def gate_statuses(policy: Policy, setting: Setting) -> list[GateStatus]:
    """Each gate of the policy, as `rbacgen gates` lists it."""
    release = setting.release
    return [
        GateStatus(
            gate,
            gate.stage(release),
            gate.default(release),
            setting.holds(gate),
            gate_effect(policy, setting, gate),
        )
        for gate in policy.gates
    ]
