"""What a template prints, as lines that are each there under a condition."""

from __future__ import annotations

from collections.abc import Iterator
from os.path import commonprefix
from typing import Any, NamedTuple

from rbacgen.errors import Location
from rbacgen.model.value_tests import OTHER, Test, ValuePath
from rbacgen.sources.helm.cases import MAX_CASES
from rbacgen.sources.helm.containers import Containers
from rbacgen.sources.helm.logic import FALSE, TRUE, When, some
from rbacgen.sources.helm.questions import MERGES, REORDERING
from rbacgen.sources.helm.sprig import NO_VALUE, printed, to_yaml
from rbacgen.sources.helm.terms import (
    Call,
    Choice,
    Items,
    Opaque,
    Ref,
    Table,
    Term,
    Text,
    Verbatim,
    paths_in,
)
from rbacgen.sources.helm.values import stand_in

GAP = "\ue000"
"""Before a stand-in: the user may give a whole list or map here."""
LOST = "\ue001"
"""In place of what could not be worked out."""
Paths = frozenset[ValuePath]
_COLLECTING = (*MERGES, *REORDERING, "omit", "without", "compact", "keys", "values")


class Line(NamedTuple):
    when: When
    text: str
    place: Location
    holes: tuple[tuple[int, Paths], ...] = ()
    """Where values are printed in it, and which."""
    lost: tuple[Opaque, ...] = ()
    number: int = 0
    """The ways in which one line can come out share it."""


class _Piece(NamedTuple):
    text: str
    place: Location
    paths: Paths = frozenset()
    counts_lines: bool = False
    lost: tuple[Opaque, ...] = ()


class _Fork(NamedTuple):
    ways: list[tuple[When, _Flow]]
    """They exclude each other. Where none holds, nothing is printed."""


_Flow = list[_Piece | _Fork]


def lines_of(terms: Containers, value: Any, place: Location, when: When = TRUE) -> list[Line]:
    cutter = _Cutter()
    cutter.finish(cutter.cut(_Flattener(terms).flow(value, when, place, ""), {_Begun(): when}, when, True))
    return [line for _, line in sorted(cutter.lines.items(), key=lambda each: each[0][0])]


class _Flattener:
    def __init__(self, terms: Containers) -> None:
        self._terms, self._values = terms, terms.values

    def flow(self, value: Any, when: When, place: Location, pad: str) -> _Flow:
        match value:
            case Text(pieces):
                return [
                    part
                    for each, at in pieces
                    for part in self.flow(each, when, at if at and at.file else place, pad)
                ]
            case Choice(options):
                ways = ((own, own & when, each) for own, each in options if each != "")
                return [_Fork([(own, self.flow(e, w, place, pad)) for own, w, e in ways if w.satisfiable()])]
            case Call("indent", (int(count), inner)):
                return [_Piece(" " * count, place), *self.flow(inner, when, place, pad + " " * count)]
            case Call("trim", (inner,)) | Call("trimSuffix" | "trimPrefix" | "trimAll", ("\n", inner)):
                flow = self.flow(inner, when, place, pad)
                spaces = " \t\r\n" if value.name == "trim" else "\n"
                flow = flow if value.name == "trimSuffix" else _stripped(flow, TRUE, spaces, False)[0]
                return flow if value.name == "trimPrefix" else _stripped(flow, TRUE, " \t\r\n", True)[0]
            case Call("parsed", (Term() as inner, *refs)):
                return _marked(self.flow(inner, when, place, pad), paths_in(refs))
            case Call("toYaml", (inner,)):
                return self.flow(self._dumped(inner), when, place, pad)
            case Call("toJson", (Ref(_, list() | None) as ref,)):
                return self.flow(self._given(ref, "toJson"), when, place, pad)
            case Ref(path, list() | dict()) if Test(path, "==", "string", "kind") in self._values.tests.get(
                path, ()
            ):
                # As a string, it is the user's own YAML.
                is_text, gap = (
                    self._values.is_kind(value, "string"),
                    Call("parsed", (GAP + stand_in(path), value)),
                )
                forms = (
                    (is_text & self._terms.truthy(value), gap),
                    (~is_text, Call("concatenated", (value,))),
                )
                return self.flow(Choice(forms), when, place, pad)
            case Term():
                cases = (each for each in self._terms.cases(value) if (each.when & when).satisfiable())
                return [_Fork([(own, [_piece(each, place, pad, paths)]) for own, each, paths in cases])]
        return [_piece(value, place, pad)]

    def _dumped(self, value: Any) -> Any:
        """`toYaml` entry by entry, where that means the same, so that conditions do not multiply out."""
        terms = self._terms
        if isinstance(value, Choice):
            return Choice(tuple((when, self._dumped(each)) for when, each in value.options))
        if isinstance(value, Ref) and not self._has_named_members(value):
            return self._given(value, "toYaml")
        if not (
            isinstance(value, Ref | Items | Table) or (isinstance(value, Call) and value.name in _COLLECTING)
        ):
            return _by_cases("toYaml", (value,)) if isinstance(value, Term) else to_yaml(value)
        is_map = (
            terms.logic.holds(terms.is_kind(value, "map"), {})
            if not isinstance(value, Ref)
            else (isinstance(self._values.shape(value.path), dict))
        )
        parts, before = [], FALSE
        for when, key, each in terms.members(value, is_map):
            entry = self._entry(key, each)
            parts += [Choice(((when & before, "\n"),)), Choice(((when, entry),))]
            before |= when
        parts.append(Choice(((~before, "{}" if is_map else "[]"),)))
        text = Text(tuple((each, None) for each in parts))
        return Call("parsed", (text, value)) if isinstance(value, Ref) else text

    def _entry(self, key: Any, value: Any) -> Any:
        if isinstance(value, Ref) and value.path[-1] == OTHER and (key is None or value in key.arguments):
            gap = Call("parsed", (GAP + stand_in(value.path), value))
            return Text((("- ", None), (gap, None))) if key is None else gap
        if isinstance(key, Term):
            return _by_cases("toYaml", (Call("dict", (key, value)),))
        if not isinstance(value, Term):
            return to_yaml([value] if key is None else {key: value})
        is_nested = isinstance(value, Items | Table) or (
            isinstance(value, Call) and value.name in _COLLECTING
        )
        if not (is_nested or (isinstance(value, Ref) and isinstance(value.default, list | dict))):
            whole = _by_cases(
                "toYaml", (Call("list", (value,)) if key is None else Call("dict", (key, value)),)
            )
            # The key of what is lost says whether it matters.
            lost = some(each.when for each in self._terms.cases(whole) if isinstance(each.value, Opaque))
            return Text(
                ((Choice(((lost, "- " if key is None else f"{to_yaml(key)}: "),)), None), (whole, None))
            )
        head = "-" if key is None else f"{to_yaml(key)}:"
        return Text(((f"{head}\n", None), (Call("indent", (2, Call("toYaml", (value,)))), None)))

    def _has_named_members(self, ref: Ref) -> bool:
        tests = self._values.tests.get(ref.path, ())
        is_tested = ref.path in self._values.tested_below or any(each.operator == "in" for each in tests)
        return (
            is_tested and isinstance(self._values.shape(ref.path), list | dict) and ref.path[-1:] != (OTHER,)
        )

    def _given(self, ref: Ref, function: str) -> Any:
        """A value as it is configured, or empty, or else whatever the user gives."""
        dump = (
            to_yaml
            if function == "toYaml"
            else lambda value: self._terms.cases(Call(function, (value,)))[0].value
        )
        if not isinstance(ref.default, list | dict | None):
            return _by_cases(function, (ref,))
        given = dump(ref.default) if ref.default else GAP + stand_in(ref.path)
        there = (
            TRUE if OTHER in ref.path and not self._values.tests.get(ref.path) else self._terms.truthy(ref)
        )
        empty = dump(None if ref.default is None else type(ref.default)())
        return Call("parsed", (Choice(((there, given), (~there, empty))), ref))


def _by_cases(name: str, arguments: tuple[Any, ...]) -> Call:
    """The call, to be worked out case by case."""
    return Call("concatenated", (Call(name, arguments),))


def _piece(value: Any, place: Location, pad: str, paths: Paths = frozenset()) -> _Piece:
    if isinstance(value, Opaque):
        return _Piece(LOST, place, paths, lost=(value,))
    text = printed(value).replace(NO_VALUE, "").replace("\r\n", "\n").replace("\n", f"\n{pad}")
    return _Piece(text, place, paths, isinstance(value, Verbatim))


def _marked(flow: _Flow, paths: Paths) -> _Flow:
    return [
        _Fork([(when, _marked(way, paths)) for when, way in each.ways])
        if isinstance(each, _Fork)
        else each._replace(paths=each.paths | paths)
        for each in flow
    ]


def _stripped(flow: _Flow, blank: When, spaces: str, at_end: bool) -> tuple[_Flow, When]:
    """Without the space at one end, where `blank` holds. Also gives where all of it is space."""
    result: _Flow = []
    for each in reversed(flow) if at_end else flow:
        if not blank.satisfiable():
            result.append(each)
        elif isinstance(each, _Fork):
            ways = [(when, *_stripped(way, blank & when, spaces, at_end)) for when, way in each.ways]
            result.append(_Fork([(when, way) for when, way, _ in ways]))
            blank = blank & ~some(when for when, _, _ in ways) | some(still for _, _, still in ways)
        else:
            kept = each.text.rstrip(spaces) if at_end else each.text.lstrip(spaces)
            gone = each.text[len(kept) :] if at_end else each.text[: len(each.text) - len(kept)]
            line = each.place.line + gone.count("\n") * (each.counts_lines and not at_end)
            result += [_Fork([(~blank, [each._replace(text=gone)])])] if gone else []
            result.append(each._replace(text=kept, place=each.place._replace(line=line)))
            blank = FALSE if kept else blank
    return result[::-1] if at_end else result, blank


class _Begun(NamedTuple):
    """The line so far."""

    text: str = ""
    number: int = 0
    """Lines stand in the order in which their first words were printed."""
    place: Location = Location("")
    holes: tuple[tuple[int, Paths], ...] = ()
    lost: tuple[Opaque, ...] = ()


_Open = dict[_Begun, When]


class _Cutter:
    def __init__(self) -> None:
        self.lines: dict[tuple[int, _Begun], Line] = {}
        self._count = 0

    def finish(self, begun: _Open) -> None:
        for each, when in begun.items():
            if each.number:
                old = self.lines.get((each.number, each))
                line = Line(
                    old.when | when if old else when,
                    each.text,
                    each.place,
                    each.holes,
                    each.lost,
                    each.number,
                )
                self.lines[each.number, each] = line

    def cut(self, flow: _Flow, begun: _Open, when: When, ends_line: bool) -> _Open:
        """`ends_line` is whether what follows surely begins a line, so that this one can close early."""
        breaks = [ends_line]
        for each in reversed(flow):
            breaks.append(_begins_line([each], breaks[-1]))
        for each in flow:
            if breaks.pop():
                self.finish(begun)
                begun = {_Begun(): when}
            begun = (
                self._fork(each, begun, when, breaks[-1])
                if isinstance(each, _Fork)
                else self._add(each, begun, when)
            )
        if ends_line:
            self.finish(begun)
        return {_Begun(): when} if ends_line else begun

    def _fork(self, fork: _Fork, begun: _Open, when: When, ends_line: bool) -> _Open:
        after: _Open = {}
        for own, way in (*fork.ways, (~some(own for own, _ in fork.ways), [])):
            before = {each: both for each, there in begun.items() if (both := there & own).satisfiable()}
            for each, there in self.cut(way, before, when & own, ends_line).items() if before else ():
                after[each] = after.get(each, FALSE) | there
        if len(after) <= MAX_CASES:
            return after
        first = min(after, key=lambda each: each.number or self._count)
        lost = Opaque(
            f"a line can come out in more than {MAX_CASES} ways", tuple((e.text, w) for e, w in after.items())
        )
        start = commonprefix([each.text for each in after if each.number])  # noqa: RUF071
        holes = tuple(each for each in first.holes if each[0] < len(start))
        return {first._replace(text=start + LOST, holes=holes, lost=(lost,)): when}

    def _add(self, piece: _Piece, begun: _Open, when: When) -> _Open:
        first, *others = piece.text.split("\n")
        result: _Open = {}
        self._count += 1
        for each, there in begun.items():
            longer = self._longer(each, first, piece, 0)
            result[longer] = result.get(longer, FALSE) | there
        for at, text in enumerate(others, 1):
            self.finish(result)
            self._count += 1
            result = {self._longer(_Begun(), text, piece, at): when}
            if not text.strip() and at < len(others):
                # It may belong to a block of text.
                result = {_Begun("", self._count, piece.place): when}
        return result

    def _longer(self, begun: _Begun, text: str, piece: _Piece, at: int) -> _Begun:
        whole, number, place, holes, lost = begun
        if not number and text.strip():
            number = self._count
            place = Location(piece.place.file, piece.place.line + at * piece.counts_lines)
        if piece.paths and (text.strip() or not piece.text):
            holes = (*holes, (len(whole) + (len(text) if "\n" in piece.text else 0), piece.paths))
        return _Begun(whole + text, number, place, holes, lost + piece.lost)


def _begins_line(flow: _Flow, otherwise: bool) -> bool:
    for at, each in enumerate(flow):
        if isinstance(each, _Fork):
            rest = _begins_line(flow[at + 1 : at + 9], otherwise and len(flow) <= at + 9)
            return rest and all(_begins_line(way, rest) for _, way in each.ways)
        if each.text or each.paths:
            return each.text.lstrip(" ").startswith("\n")
    return otherwise


def documents_in(lines: list[Line]) -> Iterator[list[Line]]:
    """A line belongs to the last `---` that is there."""
    found: list[tuple[When, list[Line]]] = [(TRUE, [])]
    is_open = FALSE
    for line in lines:
        if line.text.startswith("---"):
            # One that is not there would do no harm where it has nothing to end.
            found.append((line.when | ~is_open, []))
            is_open &= ~line.when
            line = line._replace(text=line.text[3:].lstrip())
        if line.text.strip() and not line.text.lstrip().startswith("#"):
            is_open |= line.when
        rest = line.when
        for begins, document in reversed(found):
            if (here := rest & begins).satisfiable():
                document.append(line._replace(when=here))
            if not (rest := rest & ~begins).satisfiable():
                break
    return (document for _, document in found)
