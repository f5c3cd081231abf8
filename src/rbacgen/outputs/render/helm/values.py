"""A chart's values: their defaults, and the schema that refuses a mistyped one."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rbacgen.errors import RbacgenError
from rbacgen.model.gates import STAGE_SWITCHES, Gate
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting, by_any_name, parse_feature_gates
from rbacgen.model.space import SettingSpace
from rbacgen.outputs.render.helm.gate_table import GATES_PATH, gate_table, names_in_map, space_of, tied_gates
from rbacgen.outputs.render.yaml_text import scalar
from rbacgen.outputs.transform.relocate import Relocatable
from rbacgen.sources.declare.policy import Policy
from rbacgen.support.text import printable

_OWN_VALUES = ("kubeVersionOverride", "namePrefix", "namespaceOverride", "useReleaseNamespace")
_SWITCH = {"type": ["boolean", "null"]}


@dataclass(frozen=True)
class Values:
    """What values.yaml says, where it departs from the policy's defaults."""

    gates: Mapping[str, bool] = field(default_factory=dict)
    release: Release | None = None
    namespace: str = ""
    use_release_namespace: bool = False
    prefix: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.release, str):
            object.__setattr__(self, "release", Release.parse(self.release))


class _Leaf(NamedTuple):
    value: bool | None
    comment: str


_Tree = dict[str, Any]
"""Values by key: each a `_Leaf`, or another tree."""


def values_for(
    source: Relocatable, setting: Setting, feature_gates: str = "", *, pin: bool = False
) -> Values:
    """Defaults that give the setting. The source's last release is left to the cluster, unless `pin`."""
    last = space_of(source.up_to(None) if isinstance(source, Policy) else source).releases[-1]
    pinned = last and (pin or setting.release != last)
    gates = _departures(space_of(source), setting, parse_feature_gates(feature_gates))
    return Values(gates, setting.release if pinned else None)


def _departures(space: SettingSpace, setting: Setting, given: Mapping[str, bool]) -> dict[str, bool]:
    """Gate values that bring the setting about: those given, and any that a profile or a suffix adds."""
    known = by_any_name(space.gates)
    values = {known[name].name if name in known else name: value for name, value in given.items()}
    by_stage = {stage: values[switch] for switch, stage in STAGE_SWITCHES.items() if switch in values}
    for gate in space.gates:
        stage, value = gate.stage(setting.release), gate.name in setting.enabled
        unset = by_stage.get(stage.name, stage.default) if stage and not stage.locked else value
        if gate.name in values or value != unset:
            values[gate.name] = value
    return values


def gate_values(space: SettingSpace, values: Values) -> _Tree:
    """The part of values.yaml that sets gates."""
    tied, own = tied_gates(space), {gate.name for gate in space.gates}
    others = {name: _Leaf(value, "") for name, value in sorted(values.gates.items()) if name not in own}
    tree: _Tree = {GATES_PATH: {}} if others or not tied else {}
    for gate in space.gates:
        if gate.template and gate.name in values.gates:
            message = f"the gate {gate.name} is decided by its template=, so values.yaml cannot set it"
            raise RbacgenError(message, "Leave it out, and set the values that it reads.", gate.origin)
        if not gate.template:
            # A value here would override a release's default, and contradict one set under a former name.
            default = None if gate.has_history or gate.formerly else gate.default(None)
            path = gate.value.split(".") if gate in tied else [GATES_PATH, gate.name]
            _put(tree, path, _Leaf(values.gates.get(gate.name, default), _comment(gate)), gate)
    tree.get(GATES_PATH, {}).update(others)
    return tree


def _put(tree: _Tree, path: list[str], leaf: _Leaf, gate: Gate) -> None:
    branch: Any = tree
    for key in path[:-1]:
        branch = branch.setdefault(key, {}) if isinstance(branch, dict) else None
    there = branch.setdefault(path[-1], leaf) if isinstance(branch, dict) else None
    is_taken = path[0] in _OWN_VALUES or path in ([GATES_PATH], ["global"])
    if is_taken or not isinstance(there, _Leaf) or there.value != leaf.value:
        raise RbacgenError(
            f"the value {'.'.join(path)}, of the gate {gate.name}, clashes with another of the chart's",
            "Give the gate another value=, or use --format helm-rules in a chart of your own.",
            gate.origin,
        )


def value_lines(tree: _Tree, indent: str) -> Iterator[str]:
    for key, each in tree.items():
        if isinstance(each, _Leaf):
            yield from [f"{indent}# {each.comment}"] if each.comment else []
            yield f"{indent}{scalar(key)}: {json.dumps(each.value)}"
        else:
            yield f"{indent}{scalar(key)}:"
            yield from value_lines(each, indent + "  ")


def _comment(gate: Gate) -> str:
    facts = [" ".join(gate.description.split()).rstrip(".")]
    for stage in gate.history:
        state = f"{'locked ' if stage.locked else ''}{'on' if stage.default else 'off'}"
        if stage.name == "removed":
            facts.append(f"removed in {stage.release}")
        else:
            facts.append(f"{stage.release} {stage.name}, {state}" if stage.release else f"{state} by default")
    facts += [f"requires {required.name}" for required in gate.requires]
    facts += [f"requires {required.name} from {release}" for release, required in gate.requires_since]
    facts += [f"also called {name}" for name in gate.formerly]
    return printable("; ".join(filter(None, facts)))


def values_schema(source: Relocatable, tree: _Tree) -> dict[str, Any]:
    space = space_of(source)
    # An expression may read any value.
    is_open = any(gate.template for gate in space.gates)

    def described(each: _Tree | _Leaf) -> dict[str, Any]:
        if isinstance(each, _Leaf):
            return _SWITCH
        inner = {key: described(value) for key, value in each.items()}
        return {"type": ["object", "null"], "additionalProperties": is_open, "properties": inner}

    names = (*names_in_map(gate_table(source), tied_gates(space)), *STAGE_SWITCHES)
    in_map = dict.fromkeys(names, _Leaf(None, "")) | tree.get(GATES_PATH, {})
    shown = tree | {GATES_PATH: in_map} if GATES_PATH in tree or len(names) > len(STAGE_SWITCHES) else tree
    text = {"type": ["string", "null"]}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "additionalProperties": is_open,
        "properties": {
            **described(shown)["properties"],
            **({"kubeVersionOverride": text} if space.releases[0] else {}),
            "namePrefix": text,
            "namespaceOverride": text,
            "useReleaseNamespace": _SWITCH,
            # A parent chart passes these to its dependencies.
            "enabled": _SWITCH if "enabled" in tree else {"type": "boolean"},
            "global": {"type": "object"},
        },
    }
