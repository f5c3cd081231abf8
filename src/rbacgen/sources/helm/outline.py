"""Lines under conditions as a tree by their indentation, and the few texts that a part of it can be."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rbacgen.errors import Location
from rbacgen.model.value_tests import OTHER, ValuePath, is_stand_in, value_at
from rbacgen.sources.helm.cases import MAX_CASES, applied
from rbacgen.sources.helm.containers import Containers
from rbacgen.sources.helm.lines import GAP, LOST, Line, Paths, lines_of
from rbacgen.sources.helm.logic import FALSE, TRUE, When
from rbacgen.sources.helm.sprig import from_yaml
from rbacgen.sources.helm.terms import Call, Choice, Opaque, Ref, Spread, Text, choice, items, table

KEY = re.compile(r"""["']?(?<![\w./-])([\w./-]++)(?:["']\s*:|\s*:(?=\s|$))""")
_DASH = re.compile(r"-(?: +|$)")
_OPENS_TEXT = re.compile(r"(?:^|[\s:])[|>][+\d-]*\s*$")


@dataclass(eq=False)
class Branch:
    """A line without its indentation, or the dash of a list's item."""

    when: When
    text: str
    indent: int
    line: Line
    parent: Branch | None = None
    children: list[Branch] = field(default_factory=list)
    is_text: bool = False
    """Whether it is a line of a block of text."""
    order: int = 0
    guard: When = TRUE
    """Of a word in a list that is read with all its words: when it is really there."""

    @cached_property
    def key(self) -> str:
        found = None if self.is_text else KEY.match(self.text)
        return found[1] if found else ""

    @property
    def is_dash(self) -> bool:
        return self.text == "-" and not self.is_text

    @property
    def holes(self) -> tuple[tuple[int, Paths], ...]:
        return () if self.is_dash and self.line.text.strip(" -") else self.line.holes

    def above(self) -> Iterator[Branch]:
        """Nearest first."""
        if self.parent and self.parent.parent:
            yield self.parent
            yield from self.parent.above()

    def below(self) -> Iterator[Branch]:
        """In the order of the text."""
        for child in self.children:
            yield child
            yield from child.below()

    def keys(self, column: int | None = None) -> list[str]:
        """From the top of the document, to a column of its line."""
        found = () if self.is_text else KEY.finditer(self.text)
        return [
            *self._outer_keys,
            *(e[1] for e in found if column is None or e.end() <= column - self.indent),
        ]

    @cached_property
    def _outer_keys(self) -> list[str]:
        parent = self.parent
        return [*parent._outer_keys, *filter(None, [parent.key])] if parent else []


def outline(lines: Iterable[Line]) -> Branch:
    """Its root is there where any line is."""
    root = Branch(FALSE, "", -1, Line(TRUE, "", Location("")))
    open_: list[tuple[int, Branch]] = [(-3, root)]
    dashes: dict[tuple[Branch, int, int], Branch] = {}
    text_below = None
    for line in lines:
        text = line.text.lstrip(" ").rstrip()
        indent = len(line.text) - len(line.text.lstrip(" ")) if text else (text_below or 0) + 1
        is_text = text_below is not None and indent > text_below
        if not is_text and (not text or text.startswith("#")):
            continue
        root.when |= line.when
        root.line = root.line if root.children else line
        while True:
            dash = None if is_text else _DASH.match(text)
            # A list may stand at the indentation of its key, and so may a closing bracket.
            is_unknown = text[:1] in (GAP, LOST) and not text.endswith(":")
            is_item = dash or text[:1] in ("]", "}") or (is_unknown and _is_in_list(open_, indent, line.when))
            level = 2 * (text_below or 0) + 2 if is_text else 2 * indent + bool(is_item)
            for parent, when in _parents(open_, level, line.when):
                if dash and (old := dashes.get((parent, line.number, indent))):
                    old.when |= when
                    branch = old
                else:
                    branch = Branch(when, "-" if dash else text, indent, line, parent, is_text=is_text)
                    parent.children.append(branch)
                    dashes[parent, line.number, indent] = branch
                open_.append((level | (is_unknown and not is_text), branch))
            if not is_text:
                text_below = (
                    (indent if KEY.match(text) else max(indent - 2, 0)) if _OPENS_TEXT.search(text) else None
                )
            if not (dash and text[dash.end() :]):
                break
            text, indent = text[dash.end() :], indent + dash.end()
    return root


def _is_in_list(open_: list[tuple[int, Branch]], indent: int, when: When) -> bool:
    """Whether a list's item may stand here, after another or at the indentation of its key."""
    before = (e for _, e in reversed(open_) if e.indent <= indent and (e.when & when).satisfiable())
    last = next((each for each in before if each.text[:1] not in (GAP, LOST)), None)
    return bool(last and last.indent == indent and (last.is_dash or last.text.endswith(":")))


def _parents(open_: list[tuple[int, Branch]], level: int, when: When) -> list[tuple[Branch, When]]:
    """The last line that is less indented and there, which may differ with the values."""
    while open_[-1][0] >= level and open_[-1][1].when.imp(when).valid():
        open_.pop()
    found = []
    for its, branch in reversed(open_):
        if its < level and (here := when & branch.when).satisfiable():
            found.append((branch, here))
            if not (when := when & ~branch.when).satisfiable():
                break
    return found


def variants(branches: Sequence[Branch], given: When) -> list[tuple[When, list[Branch]]] | None:
    """Each set of these that are there together. None if there are too many."""
    cells = [(given, frozenset[When]())] if given.satisfiable() else []
    for when in dict.fromkeys(each.when for each in branches):
        halves = (half for cell, on in cells for half in ((cell & when, on | {when}), (cell & ~when, on)))
        cells = [half for half in halves if half[0].satisfiable()]
        if len(cells) > MAX_CASES:
            return None
    return [
        (cell, [e for e in branches if e.when in on and (e.guard & cell).satisfiable()]) for cell, on in cells
    ]


def text_of(branches: Iterable[Branch]) -> str:
    return "".join(f"{' ' * each.indent}{each.text}\n" for each in branches)


def parsed(terms: Containers, text: Any, function: str, given: When) -> Any:
    """`fromYaml` or `fromYamlArray`, entry by entry."""
    if (dumped := _dumped_in(text)) is not None:
        return dumped
    whole, is_list = applied(function, [text]), function == "fromYamlArray"
    entries: list[tuple[When, Any, Any]] = []
    under: Any = None
    dumped_whole: list[Ref] = []
    for top in outline(lines_of(terms, text, Location("-"), given)).children:
        branches = [top, *top.below()]
        is_nothing = top.text in ("{}", "[]", "null") or (top.text[0] == GAP and top.holes)
        ways = variants(branches, top.when)
        if not is_nothing and (ways is None or top.is_dash != is_list or top.text[0] in "{["):
            return whole
        paths = sorted({path for each in branches for _, some in each.holes for path in some}, key=str)
        refs = [terms.values.at(path) for path in paths]
        if any(isinstance(e, Ref) and isinstance(e.default, str) and top.text in e.default for e in refs):
            return whole
        if above := _dumped_at(terms, top, paths):
            entries += [(top.when, None, Spread(above))] if is_list and above not in dumped_whole else []
            if above not in dumped_whole:
                under = above if under is None else Call("mergeOverwrite", (under, above))
            dumped_whole.append(above)
            if is_list or "{{" not in str(value_at(above.default, (top.key,))):
                continue
        for when, there in ways or ():
            lost = [each for branch in there for each in branch.line.lost]
            try:
                data = from_yaml(text_of(there).replace(GAP, "")) or {}
                pairs = [(None, each) for each in data] if is_list else list(data.items())
            except (ValueError, AttributeError):
                return whole
            for key, each in pairs:
                value = (
                    Opaque(lost[0].reason, (text, key))
                    if lost
                    else Call("parsed", (each, *refs))
                    if refs
                    else each
                )
                entries.append((when, key, value))
    if is_list:
        return items((when, each) for when, _, each in entries)
    by_key: dict[str, tuple[When, Any]] = {}
    for when, key, each in entries:
        earlier, old = by_key.get(key, (FALSE, None))
        by_key[key] = (earlier | when, choice([(when, each), (earlier & ~when, old)]))
    return table({key: (TRUE if given.imp(w).valid() else w, e) for key, (w, e) in by_key.items()}, under)


def _dumped_at(terms: Containers, top: Branch, paths: Sequence[ValuePath]) -> Ref | None:
    """The user's list or map that this line is an entry of."""
    if top.text[0] == GAP or (is_stand_in(top.key) and paths):
        found = terms.values.at(paths[0][: paths[0].index(OTHER)] if OTHER in paths[0] else paths[0])
        return found if isinstance(found, Ref) else None
    refs = (terms.values.at(path) for path in paths if path not in terms.values.ranged)
    given = (each for each in refs if isinstance(each, Ref) and each.default)
    lists = (each for each in given if isinstance(each.default, list))
    maps = (each for each in given if isinstance(each.default, dict) and top.key in each.default)
    return next(lists if top.is_dash else maps, None)


def _dumped_in(text: Any) -> Any:
    """What the text is `toYaml` of, if it is no more than that."""
    match text:
        case Call("toYaml" | "toJson", (inner,)):
            return inner
        case Call("indent" | "trim", (*_, inner)):
            return _dumped_in(inner)
        case Choice(options):
            found = [(when, _dumped_in(each)) for when, each in options]
            return None if any(each is None for _, each in found) else choice(found)
        case Text(pieces):
            rest = [each for each, _ in pieces if not isinstance(each, str) or each.strip()]
            return _dumped_in(rest[0]) if len(rest) == 1 else None
    return None
