"""What the templates that make a chart's RBAC ask their cluster, in themselves or in their helpers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from rbacgen.errors import Location
from rbacgen.support.disk import decode

_MAKES_RBAC = re.compile(r"kind: *[\"']?(Cluster)?Role|rbac\.authorization|verbs:")
_COMMENT = re.compile(r"(?s)\{\{-?\s*/\*.*?\*/\s*-?\}\}")
_DEFINITION = re.compile(r'\{\{-?\s*define\s+"([^"]*)"')
_CALLS = (re.compile(r'include\s+"([^"]+)"'), re.compile(r'template\s+"([^"]+)"'))
_ANY_HELPER = re.compile(r"include\s+(?!\(printf?\s[^)]*BasePath)[$(.]")
_NAMED_API = re.compile(r'APIVersions\.Has\s+"([^"]+)"')
_OPEN_QUESTION = re.compile(r'(?<![\w.-])(lookup)\s+["$(.]|\.(APIVersions)\b(?!\.Has\s+")')


class Questions(NamedTuple):
    apis: set[str]
    """Those that are asked for by name."""
    open: dict[Location, str]
    """Each `lookup`, and each other use of `APIVersions`."""
    words: list[str]
    """Of the templates that lead to an open question."""


class _Piece(NamedTuple):
    """One helper, or a file up to its first."""

    name: str
    place: Location
    text: str


def apis_named(files: Mapping[str, bytes]) -> set[str]:
    """By any template."""
    asking = (data for data in files.values() if b"APIVersions" in data)
    return {api for data in asking for api in _NAMED_API.findall(decode(data))}


def questions_of_rbac(files: Mapping[str, bytes]) -> Questions:
    """A template that calls `tpl` may run any other file, and so `files` also holds the values."""
    found = Questions(set(), {}, [])
    asking = {name for name, data in files.items() if b"lookup" in data or b"APIVersions" in data}
    names = [name for name in files if "templates/" in name or (name in asking and not name.endswith(".md"))]
    pieces = {name: list(_pieces(name, decode(files[name]))) for name in names if asking}
    asks = {
        piece: (apis, others)
        for name in asking & pieces.keys()
        for piece in pieces[name]
        for apis, others in [(_NAMED_API.findall(piece.text), dict(_open_questions(piece)))]
        if apis or others
    }
    helpers: dict[str, list[_Piece]] = {}
    for piece in (piece for some in pieces.values() for piece in some[1:]):
        helpers.setdefault(piece.name, []).append(piece)

    @cache
    def called(piece: _Piece) -> list[_Piece]:
        text = piece.text
        named = helpers if _ANY_HELPER.search(text) else [e for call in _CALLS for e in call.findall(text)]
        some = [each for name in named for each in helpers.get(name, ())]
        if "BasePath" in text:
            some += (e for name in pieces if name.rpartition("templates")[2] in text for e in pieces[name])
        return some + [each for each in asks if "templates/" not in each.place.file and "tpl " in text]

    for name in pieces if asks else ():
        if "templates/" in name and not name.rpartition("/")[2].startswith("_"):
            reached, seen = list(pieces[name]), set(pieces[name])
            for piece in reached:
                reached += (each for each in dict.fromkeys(called(piece)) if each not in seen)
                seen.update(called(piece))
            if not seen.isdisjoint(asks) and any(_MAKES_RBAC.search(each.text) for each in reached):
                asked = [asks[each] for each in reached if each in asks]
                for apis, others in asked:
                    found.apis.update(apis)
                    found.open.update(others)
                if any(others for _, others in asked):
                    found.words.extend(word for each in reached for word in each.text.split())
    return found


def _pieces(file: str, text: str) -> Iterator[_Piece]:
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    parts, line = ["", *_DEFINITION.split(text)], 1
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        yield _Piece(name, Location(file, line), body)
        line += body.count("\n")


def _open_questions(piece: _Piece) -> Iterator[tuple[Location, str]]:
    file, line = piece.place
    for match in _OPEN_QUESTION.finditer(piece.text) if "{{" in piece.text else ():
        yield Location(file, line + piece.text.count("\n", 0, match.start())), match[1] or match[2]
