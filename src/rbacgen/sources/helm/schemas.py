"""What a chart's values.schema.json says of the tests. What is missed only leaves a setting in."""

from __future__ import annotations

import json
from typing import Any

from rbacgen.model.value_tests import Test, ValuePath, kind_of, same, value_at
from rbacgen.sources.helm.logic import FALSE, TRUE, When, every, some
from rbacgen.sources.helm.terms import Ref
from rbacgen.sources.helm.values import Values
from rbacgen.support.disk import decode

FILE = "values.schema.json"
_MAX_DEPTH = 40
_KINDS = {"null": "invalid", "boolean": "bool", "array": "slice", "object": "map", "string": "string"}
_REMARKS = ("$schema", "$id", "$defs", "definitions", "title", "description", "default", "then", "else")
_Bounds = tuple[When, When]
"""Where a value surely meets a schema, and where it may."""


class Schema:
    def __init__(self, data: bytes, values: Values) -> None:
        self._values = values
        try:
            self._top = json.loads(decode(data))
        except ValueError:
            self._top = {}

    def refusals(self, prefix: ValuePath) -> list[When]:
        found = [~may for _, may in self._parts(self._top, prefix, 0)]
        # Helm has accepted the values as they are configured.
        return [each for each in found if each.satisfiable() and not self._values.logic.holds(each, {})]

    def _meets(self, schema: Any, path: ValuePath, depth: int) -> _Bounds:
        parts = self._parts(schema, path, depth + 1, is_asked=True)
        return every(sure for sure, _ in parts), every(may for _, may in parts)

    def _parts(self, schema: Any, path: ValuePath, depth: int, is_asked: bool = False) -> list[_Bounds]:
        """All of which it must meet. Unless `is_asked`, only values that the templates test are looked at."""
        values = self._values
        is_tested = is_asked or path in values.tests or path in values.tested_below
        if not (isinstance(schema, dict) and is_tested and depth < _MAX_DEPTH):
            return [(TRUE if schema is True else FALSE, FALSE if schema is False and is_asked else TRUE)]
        return [
            part
            for keyword, rule in schema.items()
            if keyword not in _REMARKS
            for part in self._keyword(schema, keyword, rule, path, depth + 1, is_asked)
        ]

    def _keyword(
        self, schema: dict[str, Any], keyword: str, rule: Any, path: ValuePath, depth: int, is_asked: bool
    ) -> list[_Bounds]:
        match keyword, rule:
            case "$ref", str() if rule.startswith("#"):
                return self._parts(value_at(self._top, tuple(rule.split("/")[1:])), path, depth, is_asked)
            case "allOf", list():
                return [part for each in rule for part in self._parts(each, path, depth, is_asked)]
            case "properties", dict():
                return [
                    (sure | absent, may | absent)
                    for key, each in rule.items()
                    for sure, may in self._parts(each, (*path, key), depth, is_asked)
                    for absent in [FALSE if may.valid() and not is_asked else self._is_absent((*path, key))]
                ]
            case "required", list() if is_asked:
                absent = some(self._is_absent((*path, str(key))) for key in rule)
                return [(~absent, ~absent)]
            case "anyOf" | "oneOf", list():
                ways = [self._meets(each, path, depth) for each in rule]
                return [(some(sure for sure, _ in ways if keyword == "anyOf"), some(may for _, may in ways))]
            case "not", _:
                sure, may = self._meets(rule, path, depth)
                return [(~may, ~sure)]
            case "if", _:
                sure, may = self._meets(rule, path, depth)
                then, otherwise = (self._meets(schema.get(e, True), path, depth) for e in ("then", "else"))
                return [((~may | then[0]) & (sure | otherwise[0]), (~sure | then[1]) & (may | otherwise[1]))]
            case ("const", _) | ("enum", list()) if path:
                return [self._is_among([rule] if keyword == "const" else rule, path)]
            case "type", str() | list() if path:
                kinds = [_KINDS.get(each, "float64") for each in ([rule] if isinstance(rule, str) else rule)]
                asked = (e for e in self._values.tests.get(path, ()) if e.function == "kind")
                wrong = some(self._values.atom(e) for e in asked if e.operand not in ("invalid", *kinds))
                is_kept = (
                    kind_of(value_at(self._values.configured.values, path)) in kinds and "integer" not in rule
                )
                return [(~wrong if is_kept else FALSE, ~wrong)]
        return [(FALSE, TRUE)]

    def _is_absent(self, path: ValuePath) -> When:
        """A value with a default is taken to be there, unless a template asks."""
        value = self._values.at(path)
        if not isinstance(value, Ref):
            return TRUE if value is None else FALSE
        asked = {Test(path, "==", "invalid", "kind"), Test(path[:-1], "in", path[-1])}
        is_asked = any(each in self._values.tests.get(each.path, ()) for each in asked)
        return self._values.is_kind(value, "invalid") if value.default is None or is_asked else FALSE

    def _is_among(self, allowed: list[Any], path: ValuePath) -> _Bounds:
        value = self._values.at(path)
        if not isinstance(value, Ref) or any(isinstance(each, list | dict) for each in allowed):
            return (TRUE if any(same(value, each) for each in allowed) else FALSE), TRUE
        self._values.allowed[path] = allowed
        is_among = some(self._values.equals(value, each) for each in allowed)
        return is_among, is_among
