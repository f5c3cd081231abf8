"""Conditions and text, in the language of Go templates."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import lru_cache

from rbacgen.model.conditions import ALWAYS, And, Condition, Not, Or, Since
from rbacgen.model.gates import Gate
from rbacgen.outputs.render.yaml_text import scalar
from rbacgen.outputs.transform.relocate import Placement

# Half of a surrogate pair is in no manifest, so it can bracket an action inside a name.
_MARK = "\ud800"
# Helm opens an action at the first, and deletes the second from whatever a template prints.
_SPECIAL = {"{{": '{{ "{{" }}', "<no value>": r"\x3cno value>"}
_SPECIAL_PATTERN = re.compile("|".join(map(re.escape, _SPECIAL)))
_LONGEST_EXPRESSION = 200


@dataclass(frozen=True, slots=True)
class _Equals(Condition):
    variable: str
    value: str


@dataclass(frozen=True)
class ChosenAtInstall(Placement):
    """The placement that the chart's values give."""

    prefix: str = f"{_MARK}$prefix{_MARK}"

    def moved(self, namespace: str) -> str:
        return f"{_MARK}$namespace | default {literal(namespace)}{_MARK}"

    def namespace_is(self, namespace: str) -> Condition:
        return _Equals("$namespace", namespace)

    def prefix_is(self, prefix: str) -> Condition:
        return _Equals("$prefix", prefix)


def literal(text: str) -> str:
    """A Go string."""
    return json.dumps(text, ensure_ascii=False)


def value_at(path: str) -> str:
    """An argument that gives a value of the chart, or nil if it or a map above it is absent."""
    text = ".Values"
    for depth, key in enumerate(path.split(".")):
        if key.isidentifier() and key.isascii():
            text = f"({text}).{key}" if depth else f"{text}.{key}"
        else:
            text = f"(index ({text} | default dict) {literal(key)})"
    return text


@lru_cache(maxsize=4096)
def template_scalar(text: str) -> str:
    """Template source that prints the text as one YAML scalar."""
    # Helm also trims each document, with a wider idea of white space than YAML's.
    if _MARK not in text and not _SPECIAL_PATTERN.search(text) and text == text.strip():
        return scalar(text)
    pieces = text.split(_MARK)
    return '"' + "".join(f"{{{{ {p} }}}}" if i % 2 else _escaped(p) for i, p in enumerate(pieces)) + '"'


def _escaped(text: str) -> str:
    # YAML's double quotes take Python's escapes.
    quoted = text.encode("unicode_escape").decode("ascii").replace('"', r"\"")
    return _SPECIAL_PATTERN.sub(lambda found: _SPECIAL[found[0]], quoted)


class Expressions:
    """Writes conditions. A long one goes into a variable, or shared parts would multiply out."""

    def __init__(self) -> None:
        self.variables: dict[str, str] = {}
        """Names by expression, each after those that it uses."""
        # Each value keeps its condition alive, so that the id stays its own.
        self._written: dict[int, tuple[Condition, str]] = {}

    def of(self, condition: Condition) -> str:
        if id(condition) not in self._written:
            text = self._spelt(condition)
            if len(text) > _LONGEST_EXPRESSION:
                text = self.variables.setdefault(text, f"$condition{len(self.variables) + 1}")
            self._written[id(condition)] = (condition, text)
        return self._written[id(condition)][1]

    def _argument(self, condition: Condition) -> str:
        text = self.of(condition)
        return f"({text})" if " " in text else text

    def _spelt(self, condition: Condition) -> str:
        match condition:
            case Gate():
                name = condition.name
                return f"$on.{name}" if name.isidentifier() else f"index $on {literal(name)}"
            case Since(release):
                return f"ge $minor {release.minor}"
            case Not(Since(release)):
                return f"lt $minor {release.minor}"
            case _Equals(variable, value):
                return f"eq {variable} {literal(value)}"
            case Not(_Equals(variable, value)):
                return f"ne {variable} {literal(value)}"
            case Not(operand):
                return f"not {self._argument(operand)}"
            case And(terms) | Or(terms):
                arguments = list(dict.fromkeys(map(self._argument, terms)))
                function = "and" if isinstance(condition, And) else "or"
                return f"{function} {' '.join(arguments)}" if len(arguments) > 1 else self.of(terms[0])
        return "true" if condition is ALWAYS else "false"
