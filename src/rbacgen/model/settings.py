"""A release and the value of every gate, worked out by the rules of `--feature-gates`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS, And, Condition, Not, Since
from rbacgen.model.gates import STAGE_SWITCHES, Gate
from rbacgen.model.release import Release
from rbacgen.support.text import did_you_mean

_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), False
)


@dataclass(frozen=True, slots=True)
class Setting:
    """A release (None for a policy that doesn't depend on one) and the names of the gates that are on."""

    release: Release | None = None
    enabled: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = field(default=(), compare=False)

    def holds(self, condition: Condition) -> bool:
        return condition is ALWAYS or self._holds(condition, {})

    def _holds(self, condition: Condition, known: dict[int, bool]) -> bool:
        if isinstance(condition, Gate):
            return condition.name in self.enabled
        if isinstance(condition, Since):
            return self.release is None or self.release >= condition.release
        if isinstance(condition, Not):
            return not self._holds(condition.operand, known)
        if not condition.operands:
            return condition is ALWAYS
        # A part that is shared is worked out once.
        if id(condition) not in known:
            values = (self._holds(term, known) for term in condition.operands)
            known[id(condition)] = all(values) if isinstance(condition, And) else any(values)
        return known[id(condition)]


def parse_feature_gates(text: str) -> dict[str, bool]:
    """Read `Name=true,Other=false`, as Kubernetes' components do. The last repeat wins."""
    values: dict[str, bool] = {}
    prefixed: set[bool] = set()
    for item in filter(str.strip, text.split(",")):
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise RbacgenError(f"the gate {name} has no value", f"Write {name}=true or {name}=false.")
        if value not in _BOOLEANS:
            raise RbacgenError(f"{value!r} is no value for the gate {name}", "Write true or false.")
        prefixed.add(name.startswith("kube:"))
        name = name.removeprefix("kube:").removeprefix(":").strip()
        values.pop(name, None)
        values[name] = _BOOLEANS[value]
    if len(prefixed) > 1:
        raise RbacgenError("some gates have the prefix kube: and some have none", "Use it on all or on none.")
    return values


def format_feature_gates(values: Mapping[str, bool]) -> str:
    return ",".join(f"{name}={str(value).lower()}" for name, value in sorted(values.items()))


def by_any_name(gates: Iterable[Gate]) -> dict[str, Gate]:
    """The gates by their names, present and former."""
    return {name: gate for gate in gates for name in (gate.name, *gate.formerly)}


def unknown_gate(name: str, gates: Iterable[Gate], release: Release | None) -> RbacgenError:
    """The error for a gate that none of `gates` offers in this release."""
    known = by_any_name(gates)
    if name not in known:
        remedy = did_you_mean(name, [*known, *STAGE_SWITCHES], "`rbacgen gates` lists the gates.")
        return RbacgenError(f"unknown feature gate {name}", remedy)
    first, last = known[name].history[0], known[name].history[-1]
    if release and first.release and release < first.release:
        fact = f"It arrives in {first.release}"
    else:
        fact = f"It was removed in {last.release}"
    return RbacgenError(
        f"the gate {name} does not exist in {release}",
        f"{fact}: choose another release, or leave the gate out.",
        known[name].origin,
    )


def choose(gates: Iterable[Gate], release: Release | None, values: Mapping[str, bool]) -> Setting:
    """Apply explicit values, then AllAlpha and AllBeta, then the defaults, and check the requirements."""
    gates = tuple(gates)
    explicit, warnings = _explicit_values(gates, release, values)
    by_stage = {stage: values[switch] for switch, stage in STAGE_SWITCHES.items() if switch in values}
    enabled = set()
    for gate in gates:
        stage = gate.stage(release)
        value = gate.default(release)
        if stage and not stage.locked:
            value = explicit.get(gate.name, by_stage.get(stage.name, value))
        if value:
            enabled.add(gate.name)
    for gate in gates:
        lacking = [required.name for required in gate.required(release) if required.name not in enabled]
        if lacking and gate.name in enabled and gate.stage(release):
            raise RbacgenError(
                f"the gate {gate.name} is on, but requires {' and '.join(lacking)}, which is off"
                + (f" in {release}" if release else ""),
                f"Add {format_feature_gates(dict.fromkeys(lacking, True))}, or turn {gate.name} off.",
                gate.origin if gate.origin.file else None,
            )
    return Setting(release, frozenset(enabled), tuple(warnings))


def warnings_for(
    gates: Iterable[Gate], release: Release | None, values: Mapping[str, bool]
) -> tuple[str, ...]:
    """What to tell somebody who gives these values: former names, and gates on their way out."""
    return tuple(_explicit_values(tuple(gates), release, values)[1])


def _explicit_values(
    gates: tuple[Gate, ...], release: Release | None, values: Mapping[str, bool]
) -> tuple[dict[str, bool], list[str]]:
    known = by_any_name(gates)
    explicit: dict[str, bool] = {}
    warnings: list[str] = []
    for name, value in values.items():
        if name in STAGE_SWITCHES:
            continue
        gate = known.get(name)
        stage = gate.stage(release) if gate is not None else None
        if gate is None or stage is None:
            raise unknown_gate(name, gates, release)
        if stage.locked and value != stage.default:
            raise RbacgenError(
                f"the gate {name} is locked to {str(stage.default).lower()} in {release}",
                "Leave it out, or choose a release from before the lock.",
                gate.origin,
            )
        if name != gate.name:
            warnings.append(f"the gate {name} is now called {gate.name}")
        if stage.name in ("ga", "deprecated"):
            state = "locked" if stage.locked else "GA" if stage.name == "ga" else "deprecated"
            warnings.append(f"the gate {gate.name} is {state} in {release}; a later release will remove it")
        explicit[gate.name] = value
    return explicit, warnings


def all_on(gates: Iterable[Gate], release: Release | None) -> dict[str, bool]:
    """The values that turn every settable gate on, but for those whose requirements cannot be met."""

    def can_be_on(gate: Gate) -> bool:
        if not gate.settable(release):
            return gate.default(release)
        return all(can_be_on(required) for required in gate.required(release))

    return {gate.name: can_be_on(gate) for gate in gates if gate.settable(release)}


def flipped(gates: Iterable[Gate], setting: Setting, gate: Gate) -> dict[str, bool] | None:
    """The values that flip one gate, with the gates that must follow it; None if a lock forbids it."""
    gates = tuple(gates)
    value = gate.name not in setting.enabled
    changes: dict[str, bool] = {}
    pending = [gate]
    while pending:
        current = pending.pop()
        if current.name in changes or (current.name in setting.enabled) == value:
            continue
        if not current.settable(setting.release):
            return None
        changes[current.name] = value
        release = setting.release
        dependents = (other for other in gates if current in other.required(release) and other.stage(release))
        pending.extend(current.required(release) if value else dependents)
    return changes


def changed(setting: Setting, values: Mapping[str, bool]) -> Setting:
    """The setting with values from `flipped` applied."""
    on = {name for name, value in values.items() if value}
    return Setting(setting.release, setting.enabled.difference(values) | on)
