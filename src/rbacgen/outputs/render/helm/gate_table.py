"""What each gate is like in each release, and where a chart finds its value, as data for the template."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS
from rbacgen.model.gates import STAGE_SWITCHES, Gate
from rbacgen.model.release import Release
from rbacgen.model.space import SettingSpace
from rbacgen.outputs.render.helm.expressions import Expressions, value_at
from rbacgen.outputs.transform.relocate import Relocatable
from rbacgen.sources.declare.policy import Policy

GATES_PATH = "featureGates"
GateTable = dict[str, dict[str, Any]]
_VALUES_PATH = re.compile(r"[-\w]+(\.[-\w]+)*", re.ASCII)


def space_of(source: Relocatable) -> SettingSpace:
    return source.span if isinstance(source, Policy) else source.space


def tied_gates(space: SettingSpace, values_path: str = GATES_PATH) -> list[Gate]:
    """The gates that a value or an expression of their own decides, and not the map of gates."""
    return [g for g in space.gates if g.template or g.value not in ("", f"{values_path}.{g.name}")]


def gate_fields(source: Relocatable, values_path: str, *, is_our_map: bool) -> dict[str, Any]:
    """For `setting.jinja`. Unless `is_our_map`, the map of gates may hold gates that are not ours."""
    values_path = re.sub(r"^\.?Values\.", "", values_path)
    if not _VALUES_PATH.fullmatch(values_path):
        remedy = "Join keys with dots, as in operator.featureGates."
        raise RbacgenError(f"{values_path!r} is not a path in a chart's values", remedy)
    space, table, expressions = space_of(source), gate_table(source), Expressions()
    tied = tied_gates(space, values_path)
    in_map = names_in_map(table, tied)
    *parents, gates_key = values_path.split(".")
    inside = [gate.value.split(".") for gate in tied if gate.value.startswith(f"{values_path}.")]
    return {
        "parents": parents,
        "gates_key": gates_key,
        "beside": "".join(f"{key}." for key in parents),
        "releases": [release for release in space.releases if release],
        "gates": table,
        "switches": STAGE_SWITCHES,
        "reads_map": bool(in_map) or (is_our_map and not tied),
        "picked": None if is_our_map else [*in_map, *STAGE_SWITCHES],
        "omitted": sorted({path[len(parents) + 1] for path in inside} - {*in_map}),
        "tied": [(gate, gate.value and value_at(gate.value)) for gate in tied],
        "has_dated_requirements": any(
            "requires" in each for gate in table.values() for each in gate["stages"]
        ),
        "constraint": "" if space.constraint is ALWAYS else expressions.of(space.constraint),
        "constraint_variables": expressions.variables,
        "constraint_in_words": str(space.constraint)[:500],
    }


def names_in_map(table: GateTable, tied: Sequence[Gate]) -> list[str]:
    skipped = {gate.name for gate in tied}
    return sorted(n for name in table.keys() - skipped for n in (name, *table[name].get("formerly", ())))


def gate_table(source: Relocatable) -> GateTable:
    """By name: `stages`, oldest first, and any `formerly` and `requires`. What is false is left out."""
    space = space_of(source)

    def accepted(release: Release | None) -> Sequence[Gate]:
        # Asked about a name that is not its own, a built-in policy offers the rest of Kubernetes' gates.
        return source.accepted_gates(release, [""]) if isinstance(source, Policy) else space.gates

    offered = [{gate.name: gate for gate in accepted(release)} for release in space.releases]
    table: GateTable = {}
    for name, gate in {name: gate for gates in offered for name, gate in gates.items()}.items():
        stages: list[dict[str, Any]] = []
        last: dict[str, Any] = {}
        for release, gates in zip(space.releases, offered, strict=True):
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
        "requires": stage and [each.name for each in gate.required(release) if each not in gate.requires],
    }
    return {key: value for key, value in state.items() if value}
