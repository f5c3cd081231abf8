"""What each gate is like in each of a policy's releases, as data for the template to look up."""

from __future__ import annotations

from typing import Any

from rbacgen.declare.policy import Policy
from rbacgen.model.gates import Gate
from rbacgen.model.release import Release

GateTable = dict[str, dict[str, Any]]


def gate_table(policy: Policy) -> GateTable:
    """By name: `stages`, oldest first, and any `formerly` and `requires`. What is false is left out."""
    releases = policy.span.releases
    # Asked about a name that is not its own, a bootstrap policy offers the rest of Kubernetes' gates.
    offered = [{gate.name: gate for gate in policy.accepted_gates(release, [""])} for release in releases]
    table: GateTable = {}
    for name, gate in {name: gate for gates in offered for name, gate in gates.items()}.items():
        stages: list[dict[str, Any]] = []
        last: dict[str, Any] = {}
        for release, gates in zip(releases, offered, strict=True):
            state = _state(gates[name], release) if name in gates else {}
            if state != last:
                stages.append({"since": release.minor if release else 0, **state})
                last = state
        ties = {"formerly": list(gate.formerly), "requires": [required.name for required in gate.requires]}
        table[name] = {"stages": stages} | {key: names for key, names in ties.items() if names}
    return table


def _state(gate: Gate, release: Release | None) -> dict[str, Any]:
    """With no `stage` the gate does not exist, though one removed after GA still has its `default`."""
    stage = gate.stage(release)
    state = {
        "stage": stage and (stage.name or "plain"),
        "default": gate.default(release),
        "locked": stage and stage.locked,
    }
    return {key: value for key, value in state.items() if value}
