"""What flipping a gate changes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from rbacgen.analyses.diff.difference import Difference, by_role
from rbacgen.analyses.diff.sentences import sentences
from rbacgen.analyses.diff.slices import Slices
from rbacgen.model.conditional import ConditionalRbac
from rbacgen.model.gates import Gate, Stage
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting, changed
from rbacgen.sources.declare.policy import Policy


class Effect(NamedTuple):
    values: Mapping[str, bool]
    """The gate's new value, and those of the gates that must follow it."""
    difference: Difference


def gate_effect(gated: ConditionalRbac | Policy, setting: Setting, gate: Gate) -> Effect | None:
    """None if no valid setting of this release has the gate flipped."""
    conditional = _conditional(gated)
    values = conditional.space.flipped(setting, gate)
    if values is None:
        return None
    before, after = _slices(conditional).compared(setting, changed(setting, values), subjects=False)
    return Effect(values, by_role(before, after))


def _conditional(gated: ConditionalRbac | Policy) -> ConditionalRbac:
    return gated.conditional if isinstance(gated, Policy) else gated


@lru_cache(maxsize=1)
def _slices(conditional: ConditionalRbac) -> Slices:
    """The gates of one source are asked about in turn."""
    return Slices(conditional)


class _Status(NamedTuple):
    gate: Gate
    stage: Stage | None
    """None where the gate does not exist yet, or any more."""
    default: bool
    enabled: bool
    effect: Effect | None


class GateStatus(_Status):
    """A gate as it stands in one setting."""

    # It is no field, so that a program may go on unpacking five.
    release: Release | None = None

    @property
    def requires(self) -> tuple[Gate, ...]:
        return self.gate.required(self.release)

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
            "requires": [required.name for required in self.requires],
            "formerly": list(self.gate.formerly),
            "description": self.gate.description,
            "value": self.gate.value or None,
            "affects": [str(key) for key in sorted(affected)],
            "effect": sentences(difference),
        }


def gate_statuses(policy: Policy | ConditionalRbac, setting: Setting) -> list[GateStatus]:
    """Each gate of a policy, or of any source's `conditional`, as `rbacgen gates` lists it."""
    release, statuses = setting.release, []
    for gate in _conditional(policy).space.gates:
        effect = gate_effect(policy, setting, gate)
        statuses.append(
            GateStatus(gate, gate.stage(release), gate.default(release), setting.holds(gate), effect)
        )
        statuses[-1].release = release
    return statuses
