"""A chart's tests as gates that a policy can declare: each with a plain name, and tied to the same values."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from rbacgen.model.gates import STAGE_SWITCHES, Gate
from rbacgen.model.value_tests import OTHER, Test, ValuePath

_NO_GO = re.compile(r" \*\)|\b(concatenated|parsed|standIn|withMoreItems|inAnotherNamespace)\b")
_WORDS = {"==": "is", ">": "over", "in": "has", "": ""}


def plain_gates(gates: Iterable[Gate]) -> dict[Gate, Gate]:
    found, taken = {}, {name.casefold() for name in STAGE_SWITCHES}
    for gate in sorted(gates, key=lambda each: not each.value):
        test, name = gate.test, gate.name
        if test and not gate.value:
            subject = ".".join("any" if key == OTHER else str(key) for key in test.path)
            operand = "" if test.operand is None else json.dumps(test.operand).strip('"') or "empty"
            words = " ".join([test.function, subject, _WORDS[test.operator], operand])
            name = "-".join(re.findall(r"[A-Za-z0-9_][A-Za-z0-9_.]*", words))[:80]
            name = name if name[:1].isalpha() else f"Values.{name}"
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        is_tied = bool(gate.value and test and all(isinstance(key, str) for key in test.path))
        found[gate] = Gate(
            name,
            default=gate.default(None),
            description=gate.description or ("" if is_tied else gate.name),
            value=gate.value * is_tied,
            template="" if is_tied or not test else _template(test, gate.template),
        )
    return found


def _value(path: ValuePath) -> str:
    """Nil if it, or anything above it, is absent."""
    text = ".Values"
    for key in path:
        if isinstance(key, int):
            padded = f"(concat (default list {text}) (until {key}) (list nil))"
            text = f"({'(rest ' * key}{padded}{')' * key} | first)"
        elif key.isidentifier() and key.isascii():
            text = f"{text}.{key}" if text == ".Values" else f"({text}).{key}"
        else:
            text = f"(index (default dict {text}) {json.dumps(key)})"
    return text


def _template(test: Test, unknown: str) -> str:
    """Empty for what no one expression says, as a test on any item of a list."""
    if OTHER in test.path or test.function == "other" or _NO_GO.search(unknown):
        return ""
    value, operand = _value(test.path), json.dumps(test.operand, ensure_ascii=False)
    of_cluster = {
        "api": f".Capabilities.APIVersions.Has {operand}",
        "since": f'semverCompare ">=1.{operand}.0-0" .Capabilities.KubeVersion.Version',
        "upgrade": ".Release.IsUpgrade",
        "unknown": unknown,
    }
    if test.function in of_cluster:
        return of_cluster[test.function]
    if test.function:
        value = f"(kindOf {value})" if test.function == "kind" else f'(len (default "" {value}))'
    if test.operator == "in":
        is_map = f'(kindIs "map" {value})'
        members = f"(ternary (keys (ternary {value} dict {is_map})) {value} {is_map})"
        return f'and (not (kindIs "string" {value})) (has {operand} (default list {members}))'
    if test.operator == ">":
        return f"gt (float64 {value}) {float(test.operand)}"
    return f"eq (toJson {value}) (toJson {operand})" if test.operator else value
