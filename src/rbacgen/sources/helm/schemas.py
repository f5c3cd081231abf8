"""The settings that a chart's values.schema.json refuses. Starting Helm for each would take too long."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from rbacgen.sources.helm.chart import Chart
from rbacgen.sources.helm.flow import children, value_at
from rbacgen.sources.helm.switches import Row, Switch, Switches, bits, laid_over
from rbacgen.sources.helm.tables import Cube, every_row
from rbacgen.sources.helm.trials import Refusal
from rbacgen.support.disk import decode

FILE = "values.schema.json"
_MOST_AT_ONCE = 8
_REMOTE = re.compile(rb'"\$(?:ref|dynamicRef|recursiveRef)"\s*:\s*"(?!#)')
_REMOTE_DIALECT = re.compile(rb'"\$schema"\s*:\s*"(?!https?:\\?/\\?/json-schema\.org\\?/(draft|schema))')
_PRESENCE = ("required", "dependencies", "dependentRequired", "dependentSchemas")
_COMBINING = ("not", "allOf", "anyOf", "oneOf")
_TYING = ("if", "not", "anyOf", "oneOf", *_PRESENCE)


def refers_elsewhere(schema: bytes) -> bool:
    """Whether Helm might fetch something in order to apply it."""
    return bool(_REMOTE.search(schema) or _REMOTE_DIALECT.search(schema))


def schema_refusals(top: Chart, switches: Switches, wanted: Row) -> Iterator[tuple[Cube, Refusal]]:
    """What is missed only leaves a setting in, so that a proof covers more than it must."""
    for chart in top.tree():
        data = chart.files.get(FILE, b"")
        # A subchart's schema applies only while it is on.
        if data.strip() and not refers_elsewhere(data) and not chart.switched_by:
            try:
                schema = json.loads(decode(data))
            except ValueError:
                continue
            yield from _refusals(chart, schema, switches, wanted)


def _refusals(chart: Chart, schema: Any, switches: Switches, wanted: Row) -> Iterator[tuple[Cube, Refusal]]:
    pinned: set[str] = set()
    asked: set[str] = set()
    for key, part in _parts(schema, "", _COMBINING):
        if key in _PRESENCE:
            asked.update(str(name) for name, _ in children(part) if isinstance(part, dict))
            asked.update(each for _, each in _parts(part, "", ()) if isinstance(each, str))
        elif isinstance(part, dict) and any(isinstance(x, bool) for x in (part.get("const"), *_listed(part))):
            pinned.add(key)

    # A boolean may be pinned under a name that is not its own, as that of a definition.
    names = {key for each in switches.all for path, _ in each.changes for key in path}
    ties_values = any(key in _TYING for key, _ in _parts(schema, "", ()))

    def is_tied(switch: Switch) -> bool:
        if switch.name:
            return ties_values
        is_asked_for = switch.unset and not asked.isdisjoint(switch.path)
        return is_asked_for or switch.path[-1] in pinned or not pinned <= names

    tied = sum(1 << at for at, each in enumerate(switches.all) if is_tied(each))
    suspects = [bit for bit in bits(wanted & ~tied) if switches[bit].unset or switches[bit].name]
    if tied.bit_count() > _MOST_AT_ONCE or not (suspects or tied & wanted):
        return
    from jsonschema.validators import validator_for

    def fault(row: Row) -> Refusal | None:
        values = value_at(laid_over(switches.values, switches.changes(row)), chart.prefix)
        try:
            errors = list(validator_for(schema)(schema).iter_errors(values))
        except Exception:  # Go accepts patterns and dialects that Python does not.
            return None
        is_final = any(each.validator == "not" or isinstance(each.instance, bool) for each in errors)
        return Refusal(errors[0].message, lacks_value=not is_final) if errors else None

    if fault(0):
        return
    rows = every_row(tied)
    yield from ((Cube(tied, row), said) for row in rows if (said := fault(row)))
    if suspects and fault(sum(suspects)):
        for bit in suspects:
            if (said := fault(bit)) and all(fault(bit | row) for row in rows[1:]):
                yield Cube(bit, bit), said


def _listed(part: dict[str, Any]) -> list[Any]:
    return found if isinstance(found := part.get("enum"), list) else []


def _parts(schema: Any, key: str, passed: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Each part, with the name of the property or keyword that it is under, but for the `passed` ones."""
    yield key, schema
    for name, part in children(schema):
        yield from _parts(part, key if isinstance(name, int) or name in passed else name, passed)
