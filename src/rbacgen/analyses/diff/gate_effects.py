"""What flipping a gate changes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from rbacgen.analyses.diff.difference import Difference, by_role
from rbacgen.analyses.diff.sentences import sentences
from rbacgen.analyses.diff.slices import Slices
from rbacgen.model.gates import Gate, Stage
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting, changed
from rbacgen.model.space import SettingSpace
from rbacgen.sources.declare.policy import Policy


class Effect(NamedTuple):
    values: Mapping[str, bool]
    """The gate's new value, and those of the gates that must follow it."""
    before: Rbac
    after: Rbac
    """These two hold only what bears on the difference."""
    difference: Difference
    """By role."""


def gate_effect(
    space: SettingSpace, setting: Setting, gate: Gate, slices: Slices, *, subjects: bool = False
) -> Effect | None:
    """None if no valid setting of this release has the gate flipped. `subjects` is as for `Slices`."""
    if (values := space.flipped(setting, gate)) is None:
        return None
    before, after = slices.compared(setting, changed(setting, values), subjects=subjects)
    return Effect(values, before, after, by_role(before, after))


class GateStatus(NamedTuple):
    """A gate as it stands in one setting."""

    gate: Gate
    stage: Stage | None
    """None where the gate does not exist yet, or any more."""
    default: bool
    enabled: bool
    effect: Effect | None
    release: Release | None

    @property
    def requires(self) -> tuple[Gate, ...]:
        return self.gate.required(self.release)

    def as_json(self) -> dict[str, Any]:
        difference = self.effect.difference if self.effect else Difference()
        affected = difference.permissions.holders | {e.object for e in difference.objects}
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


def gate_statuses(policy: Policy | Rbac, setting: Setting) -> list[GateStatus]:
    """Each gate of a policy, or of any source's `conditional`, as `rbacgen gates` lists it."""
    rbac = policy.conditional if isinstance(policy, Policy) else policy
    release, slices = setting.release, Slices(rbac)

    def status(gate: Gate) -> GateStatus:
        effect = gate_effect(rbac.space, setting, gate, slices)
        return GateStatus(
            gate, gate.stage(release), gate.default(release), setting.holds(gate), effect, release
        )

    return list(map(status, rbac.space.gates))
