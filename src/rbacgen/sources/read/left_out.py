"""What a policy's author wrote, and the policy never takes in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType

from rbacgen.errors import Diagnostic, Location
from rbacgen.model.objects import Account
from rbacgen.sources.declare.changes import Change
from rbacgen.sources.declare.declaration import Declaration
from rbacgen.sources.declare.expectations import Expectation
from rbacgen.sources.declare.namespaces import Namespace
from rbacgen.sources.declare.policy import Policy

_LIST_IT = "List it in Policy(...), or delete it."


def unlisted(policy: Policy, modules: Iterable[ModuleType], files: set[str]) -> list[Diagnostic]:
    """The module-level declarations, changes and expectations of `files` that are in no layer of it."""
    layers = [policy]
    while layers[-1].base:
        layers.append(layers[-1].base)
    keys = {item.key for layer in layers for item in (*layer.objects, *layer.namespaces)}
    # `.when` and its like make copies, which keep the line.
    lines = {_line(each) for layer in layers for each in layer.expect}
    lines |= {_line(each) for layer in layers for each in layer.changes}
    found: dict[object, Diagnostic] = {}
    for value in (*_values(modules), *(each.refers_to for each in policy.declarations)):
        if isinstance(value, Declaration):
            # An account may be declared only to be named as a subject.
            parts = [value.fact] if isinstance(value, Namespace) else value.objects
            item = next((o for o in parts if o.key not in keys and not isinstance(o, Account)), None)
            if item:
                message = "it is declared, but not in the policy"
                found.setdefault(item.key, Diagnostic(message, _LIST_IT, item.origin, str(item.key)))
        elif isinstance(value, Change) and _line(value) not in lines:
            message = "this change is declared, but not in the policy"
            found[_line(value)] = Diagnostic(message, _LIST_IT, value.origin)
        elif isinstance(value, Expectation) and _line(value) not in lines:
            message = "this expectation is declared, but never proved"
            found[_line(value)] = Diagnostic(message, "List it in expect=[...], or delete it.", value.origin)
    return [
        problem._replace(code="not-in-policy")
        for problem in found.values()
        if problem.place and problem.place.file in files
    ]


def _line(value: Change | Expectation) -> tuple[str, int]:
    return value.origin.file, value.origin.line


def _values(modules: Iterable[ModuleType]) -> Iterator[object]:
    """What each name holds, or the members of a list, tuple or dict that it holds."""
    for module in modules:
        for value in vars(module).values():
            if isinstance(value, dict):
                yield from value.values()
            else:
                yield from value if isinstance(value, list | tuple) else (value,)


def unimported(entry: Path, files: set[str], label: Callable[[str], str]) -> Iterator[Diagnostic]:
    for file in sorted(entry.parent.rglob("*.py")) if entry.name == "__init__.py" else ():
        if label(str(file)) not in files and not file.name.startswith(("test_", "conftest", "__main__", ".")):
            message = "the policy never imports this module, so nothing in it is rendered"
            yield Diagnostic(
                message,
                "Import it and list what it declares, or delete it.",
                Location(label(str(file))),
                code="not-in-policy",
            )
