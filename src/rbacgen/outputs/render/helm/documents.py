"""Objects as template source, each condition an `if`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.manifest import Manifest, Renderable, rule_manifest, subject_manifest, to_manifest
from rbacgen.model.objects import KINDS, Binding, Role, Rule
from rbacgen.model.parts import RULE_LISTS, entries, presence
from rbacgen.outputs.render.helm.expressions import Expressions, template_scalar


class _Entry(NamedTuple):
    """An item of a list that is there only while its condition holds."""

    value: Any
    condition: Condition


class _Thinned(NamedTuple):
    """A list that conditions may empty. It is then written as `[]` if `required`, and otherwise left out."""

    entries: Sequence[_Entry]
    required: bool


def documents(objects: Iterable[Renderable], expressions: Expressions) -> str:
    ordered = sorted(objects, key=lambda item: ("Namespace", *KINDS).index(item.key.kind))
    return "\n".join(line for item in ordered for line in _Writer(expressions).document(item))


def rule_list(rules: Sequence[Rule], filled: Condition, expressions: Expressions) -> Iterator[str]:
    """A YAML list by itself. `filled` is when it has a rule."""
    listed = [_Entry(_rule(rule), presence(rule)) for rule in rules]
    if filled is not ALWAYS:
        yield "[]" if filled is NEVER else f"{{{{- if {expressions.of(~filled)} }}}}[]{{{{ end }}}}"
    yield from _Writer(expressions).items(listed, "")


class _Writer:
    def __init__(self, expressions: Expressions) -> None:
        self._expressions = expressions
        self._known = {expressions.of(ALWAYS)}
        """What holds at the present line, and so needs no second `if`."""

    def document(self, item: Renderable) -> Iterator[str]:
        def body() -> Iterator[str]:
            yield "---"
            yield from self._mapping(_manifest(item), "", "")

        return self._under(item.origin.condition, body())

    def _under(self, condition: Condition, lines: Iterator[str]) -> Iterator[str]:
        expression = self._expressions.of(condition)
        if expression in self._known:
            yield from lines
            return
        self._known.add(expression)
        yield f"{{{{- if {expression} }}}}"
        yield from lines
        yield "{{- end }}"
        self._known.remove(expression)

    def _mapping(self, mapping: Manifest, first_indent: str, indent: str) -> Iterator[str]:
        for position, (key, value) in enumerate(mapping.items()):
            head = f"{indent if position else first_indent}{template_scalar(key)}:"
            if isinstance(value, _Thinned):
                yield from self._thinned(head, value, indent)
            elif isinstance(value, list):
                listed = [each if isinstance(each, _Entry) else _Entry(each, ALWAYS) for each in value]
                yield from self._list(head, listed, indent)
            elif isinstance(value, dict):
                yield head
                yield from self._mapping(value, indent + "  ", indent + "  ")
            else:
                yield f"{head} {str(value).lower() if isinstance(value, bool) else template_scalar(value)}"

    def _thinned(self, head: str, listed: _Thinned, indent: str) -> Iterator[str]:
        filled = any_of(entry.condition for entry in listed.entries)
        if not listed.required:
            return self._under(filled, self._list(head, listed.entries, indent))
        if self._expressions.of(filled) not in self._known:
            head += f"{{{{ if {self._expressions.of(~filled)} }}}} []{{{{ end }}}}"
        return self._list(head, listed.entries, indent)

    def _list(self, head: str, listed: Sequence[_Entry], indent: str) -> Iterator[str]:
        yield head if listed else f"{head} []"
        yield from self.items(listed, indent)

    def items(self, listed: Sequence[_Entry], indent: str) -> Iterator[str]:
        for value, condition in listed:
            yield from self._under(condition, self._list_item(value, indent))

    def _list_item(self, value: Manifest | str, indent: str) -> Iterator[str]:
        if isinstance(value, str):
            yield f"{indent}- {template_scalar(value)}"
        elif value:
            yield from self._mapping(value, indent + "- ", indent + "  ")
        else:
            yield f"{indent}- {{}}"


def _manifest(item: Renderable) -> Manifest:
    manifest = to_manifest(item)
    if isinstance(item, Role) and item.rules:
        rules = [_Entry(_rule(rule), presence(rule)) for rule in item.rules]
        manifest["rules"] = _Thinned(rules, required=item.selectors is None)
    elif isinstance(item, Binding) and item.subjects:
        subjects = [_Entry(subject_manifest(each), each.origin.condition) for each in item.subjects]
        manifest["subjects"] = _Thinned(subjects, required=False)
    return manifest


def _rule(rule: Rule) -> Manifest:
    """The rule's own presence sees to it that no list is empty."""
    return {
        key: [_Entry(*entry) for entry in entries(rule, RULE_LISTS[key])] if key in RULE_LISTS else value
        for key, value in rule_manifest(rule).items()
    }
