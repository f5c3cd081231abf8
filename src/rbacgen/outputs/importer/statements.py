"""Which parts one statement declares: a single one, the forms of one object, or a loop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from rbacgen.model.objects import Key
from rbacgen.outputs.importer.declarations import DeclarationWriter
from rbacgen.outputs.importer.names import words
from rbacgen.outputs.importer.parts import ControllerPart, Part
from rbacgen.outputs.render.python.loops import as_loop, shape
from rbacgen.outputs.render.python.rules import MANY
from rbacgen.outputs.render.python.syntax import Code, Comprehension, listed

_LINES_SAVED_BY_A_PAIR = 4
_KIND_WORDS = ("cluster", "role", "clusterrole", "binding", "rolebinding", "clusterrolebinding")


class Statement(NamedTuple):
    parts: tuple[Part, ...]
    is_loop: bool = False

    @property
    def rule_holders(self) -> list[tuple[Part, ...]]:
        """The parts whose rules are written in one place."""
        return [self.parts] if self.is_loop else [(part,) for part in self.parts]


def find_statements(parts: Sequence[Part], writer: DeclarationWriter) -> list[Statement]:
    """In the order of their first parts."""
    forms: dict[tuple[bool, Key], list[Part]] = defaultdict(list)
    for part in parts:
        forms[isinstance(part, ControllerPart), part.key].append(part)
    alike: dict[Hashable, dict[Part, Code]] = defaultdict(dict)
    for part, *others in forms.values():
        if not others:
            code = writer.writer.chained(writer.declaration(part, [rule for _, rule in writer.rules(part)]))
            alike[shape(code)][part] = code
    statements = {each[0]: Statement(tuple(each)) for each in forms.values()}
    for codes in alike.values():
        for first, *others in _loops(codes) if len(codes) > 1 else ():
            statements[first] = Statement((first, *others), is_loop=True)
            for part in others:
                del statements[part]
    return list(statements.values())


def _loops(codes: Mapping[Part, Code]) -> list[list[Part]]:
    """One loop, or if that is longer, one for each last word of the names, as `editor` or `viewer`."""
    endings: dict[str, list[Part]] = defaultdict(list)
    for part in codes:
        telling = [word for word in words(part.key.name) if word not in _KIND_WORDS]
        endings["".join(telling[-1:])].append(part)
    large = [each for each in endings.values() if len(each) >= MANY]
    rest = [part for each in endings.values() if len(each) < MANY for part in each]
    ways = [[list(codes)], [*large, rest]] if large and len(endings) > 1 else [[list(codes)]]
    savings = [[(parts, _saved([codes[part] for part in parts])) for parts in way] for way in ways]
    best = max(savings, key=lambda way: sum(saved for _, saved in way))
    return [parts for parts, saved in best if saved > 0]


def _saved(codes: Sequence[Code]) -> int:
    """How many characters a loop saves. None count unless it saves lines too."""
    loop = as_loop(codes) if len(codes) > 1 else None
    if loop is None:
        return 0
    looped = Comprehension(loop.element, loop.variables, listed(loop.rows))
    lines = sum(len(each.lines("name = ")) + 1 for each in codes) - len(looped.lines("name = ")) - 1
    is_worth_it = lines >= (1 if len(codes) >= MANY else _LINES_SAVED_BY_A_PAIR)
    return max(sum(len(each.flat) for each in codes) - len(looped.flat), 0) if is_worth_it else 0
