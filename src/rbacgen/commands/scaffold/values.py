"""The values that a chart cannot do without. Helm names only the first, and only in prose."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml

from rbacgen.errors import RbacgenError
from rbacgen.support.disk import decode, read_bytes
from rbacgen.support.programs import temporary_folder
from rbacgen.support.text import printable

T = TypeVar("T")
_MOST = 10
_WORD = r"[A-Za-z_][\w-]*"
_VALUE = rf"Values\.({_WORD}(?:\.{_WORD})*)"
_REFUSAL = re.compile(r"execution error at \([^)]*\): (.*)")
_IN_SCHEMA = re.compile(
    rf"- (?:at '/?([\w/-]*)': (?:missing propert(?:y|ies) '({_WORD})')?"
    rf"|(?:\(root\)|([\w.-]+)): (?:({_WORD}) is required)?)"
)
_FIRST_CHOICE = re.compile(r"""must be one of[^'"]*['"]([^'"]+)""")


def needed_values(
    chart: Path, error: RbacgenError, load: Callable[[str], T]
) -> tuple[dict[str, str], T | None]:
    """The dotted name of each, with what Helm said, and the chart with examples for them if it takes those.

    `load` tries the chart with one more values file.
    """
    needed: dict[str, str] = {}
    examples: dict[str, str] = {}
    with temporary_folder() as folder:
        for _ in range(_MOST):
            said = error.problems[0].message.partition("Helm cannot render it: ")[2]
            example = choice[1] if (choice := _FIRST_CHOICE.search(said)) else "example"
            untried = (each for each in _named(chart, said) if examples.get(each, "example") == "example")
            if not (name := next((each for each in untried if examples.get(each) != example), "")):
                break
            needed[name] = refusal[1] if (refusal := _REFUSAL.search(said)) else said.rpartition(" - ")[2]
            examples[name] = example
            Path(folder, "values.yaml").write_text(json.dumps(_nested(examples)), encoding="utf-8")
            try:
                return needed, load(str(Path(folder, "values.yaml")))
            except RbacgenError as further:
                error = further
    return needed, None


def blank_values(needed: Mapping[str, str]) -> str:
    comments = "".join(f"# {name}: {printable(said)}\n" for name, said in needed.items())
    values = yaml.safe_dump(_nested(dict.fromkeys(needed, "")), sort_keys=False)
    return f"# The chart cannot be rendered without these values. Helm says:\n{comments}{values}"


def _named(chart: Path, said: str) -> Iterator[str]:
    """The likeliest first."""
    yield from re.findall(rf"at <\$?\.{_VALUE}>: nil pointer", said)
    for found in _IN_SCHEMA.finditer(said) if "schema" in said else ():
        yield from filter(None, [".".join(filter(None, found.groups())).replace("/", ".")])
    if refusal := _REFUSAL.search(said):
        message = refusal[1]
        texts = (decode(read_bytes(file)) for file in chart.glob("templates/**/*") if file.is_file())
        actions = (each for text in texts for each in re.findall(r"\{\{.*?\}\}", text) if "required" in each)
        yield from (name for each in actions if message[:40] in each for name in re.findall(_VALUE, each)[:1])
        yield from re.findall(_VALUE, message)
        defaults = _defaults(chart)
        words = re.findall(rf"(?<![\w./-]){_WORD}(?:\.{_WORD})*", message)
        yield from (word for word in words if _is_blank(defaults, word.split(".")))


def _defaults(chart: Path) -> Any:
    try:
        return yaml.safe_load(read_bytes(chart / "values.yaml"))
    except (RbacgenError, yaml.YAMLError):
        return {}


def _is_blank(values: Any, path: Sequence[str]) -> bool:
    """Whether the chart leaves it empty. A camel-cased path may be one that it has only in a comment."""
    for key in path:
        if not isinstance(values, dict) or key not in values:
            return len(path) > 1 and not ".".join(path).islower()
        values = values[key]
    return values in (None, "")


def _nested(values: Mapping[str, str]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for name, value in values.items():
        *parents, last = name.split(".")
        branch = tree
        for key in parents:
            branch[key] = branch.get(key) if isinstance(branch.get(key), dict) else {}
            branch = branch[key]
        branch.setdefault(last, value)
    return tree
