"""A chart's values: their defaults, and the schema that refuses a mistyped one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rbacgen.declare.policy import Policy
from rbacgen.model.gates import STAGE_SWITCHES, Gate
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting, by_any_name, parse_feature_gates
from rbacgen.render.helm.gate_table import GateTable
from rbacgen.text import printable


@dataclass(frozen=True)
class Values:
    """What values.yaml says, where it departs from the policy's defaults."""

    gates: Mapping[str, bool] = field(default_factory=dict)
    release: Release | None = None
    namespace: str = ""
    use_release_namespace: bool = False
    prefix: str = ""


def values_for(policy: Policy, setting: Setting, feature_gates: str = "", *, pin: bool = False) -> Values:
    """Defaults that give the setting. The policy's last release is left to the cluster, unless `pin`."""
    pinned = policy.releases and (pin or setting.release != policy.releases[-1])
    gates = _departures(policy, setting, parse_feature_gates(feature_gates))
    return Values(gates, setting.release if pinned else None)


def _departures(policy: Policy, setting: Setting, given: Mapping[str, bool]) -> dict[str, bool]:
    """Gate values that bring the setting about: those given, and any that a profile or a suffix adds."""
    known = by_any_name(policy.gates)
    values = {known[name].name if name in known else name: value for name, value in given.items()}
    by_stage = {stage: values[switch] for switch, stage in STAGE_SWITCHES.items() if switch in values}
    for gate in policy.gates:
        stage, value = gate.stage(setting.release), gate.name in setting.enabled
        unset = by_stage.get(stage.name, stage.default) if stage and not stage.locked else value
        if gate.name in values or value != unset:
            values[gate.name] = value
    return values


def listed_gates(policy: Policy, values: Values) -> list[tuple[str, bool | None, str]]:
    """The entries under `featureGates`: name, value and a comment."""
    listed = []
    for gate in policy.gates:
        # A value here would override a release's default, and contradict one set under a former name.
        default = None if gate.has_history or gate.formerly else gate.default(None)
        listed.append((gate.name, values.gates.get(gate.name, default), _comment(gate)))
    own = {gate.name for gate in policy.gates}
    return listed + [(name, value, "") for name, value in sorted(values.gates.items()) if name not in own]


def _comment(gate: Gate) -> str:
    facts = [" ".join(gate.description.split()).rstrip(".")]
    for stage in gate.history:
        state = f"{'locked ' if stage.locked else ''}{'on' if stage.default else 'off'}"
        if stage.name == "removed":
            facts.append(f"removed in {stage.release}")
        else:
            facts.append(f"{stage.release} {stage.name}, {state}" if stage.release else f"{state} by default")
    facts += [f"requires {required.name}" for required in gate.requires]
    facts += [f"also called {name}" for name in gate.formerly]
    return printable("; ".join(filter(None, facts)))


def values_schema(table: GateTable, *, by_release: bool) -> dict[str, Any]:
    names = [each for name, gate in table.items() for each in (name, *gate.get("formerly", ()))]
    gates = {name: {"type": ["boolean", "null"]} for name in (*sorted(names), *STAGE_SWITCHES)}
    text = {"type": ["string", "null"]}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "featureGates": {"type": ["object", "null"], "additionalProperties": False, "properties": gates},
            **({"kubeVersionOverride": text} if by_release else {}),
            "namePrefix": text,
            "namespaceOverride": text,
            "useReleaseNamespace": {"type": ["boolean", "null"]},
            # A parent chart passes these to its dependencies.
            "enabled": {"type": "boolean"},
            "global": {"type": "object"},
        },
    }
