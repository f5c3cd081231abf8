"""Unknown fields and wrong types, which the server refuses and which must never be dropped in silence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rbacgen.errors import Diagnostic, Location
from rbacgen.schemas import validator
from rbacgen.sources.read.documents import LineMapping
from rbacgen.support.text import did_you_mean

if TYPE_CHECKING:
    from jsonschema import ValidationError

_NOUNS = {
    "array": "a list",
    "object": "a mapping",
    "string": "text",
    "boolean": "true or false",
    "integer": "a number",
}


def shape_problems(kind: str, manifest: Mapping[str, Any], file: str) -> list[Diagnostic]:
    errors = validator("manifest", kind).iter_errors(manifest)
    found = [problem for error in errors for problem in _explained(error, manifest, file)]
    return sorted(found, key=lambda problem: problem.place.line if problem.place else 0)


def _explained(error: ValidationError, manifest: Mapping[str, Any], file: str) -> Iterator[Diagnostic]:
    path = list(error.absolute_path)
    schema: Any = error.schema
    value: Any = error.instance
    if error.validator == "additionalProperties":
        known = schema["properties"]
        for key in value:
            if key not in known:
                remedy = did_you_mean(key, known, f"The fields here are {', '.join(known)}.")
                place = Location(file, line_at(manifest, [*path, key]))
                yield Diagnostic(f"unknown field {_dotted([*path, key])}", remedy, place)
        return
    wanted = schema["type"][0]
    remedy = f"Write {_NOUNS[wanted]}."
    if wanted == "string" and not isinstance(value, dict | list):
        remedy = "Put it in quotes: YAML reads yes, no, on, off and numbers as other types."
    elif wanted == "array":
        remedy = "Put it in [brackets], or begin each entry with a dash."
    message = f"{_dotted(path)} must be {_NOUNS[wanted]}, not {_noun(value)}"
    yield Diagnostic(message, remedy, Location(file, line_at(manifest, path)))


def _noun(value: object) -> str:
    if isinstance(value, bool):
        return f"the boolean {str(value).lower()}"
    if isinstance(value, int | float):
        return f"the number {value}"
    return "a mapping" if isinstance(value, dict) else "a list" if isinstance(value, list) else "text"


def _dotted(path: list[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def line_at(value: Any, path: list[str | int]) -> int:
    line = 0
    for step in path:
        if isinstance(value, LineMapping):
            line = value.lines.get(str(step), value.line)
        value = value[step]
    return line
