"""What the templates that make a chart's RBAC ask their cluster, in themselves or in their helpers."""

from __future__ import annotations

import re
from collections import defaultdict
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
_OPEN_QUESTION = re.compile(
    r'(?<![\w.-])(lookup)\s+["$(.]|\.(APIVersions)\b(?!\.Has\s+")'
    r"|\b(?:eq|ne|[gl][te])\s[^{}]{0,80}\.(Release\.Revision)|\bhasSuffix\s[^{}]{0,80}\.(KubeVersion)"
)
_CIRCUMSTANCE = re.compile(r"\.(IsUpgrade|IsInstall|KubeVersion)\b")
_ASKS = re.compile(rb"lookup|APIVersions|IsUpgrade|IsInstall|KubeVersion|Release\.Revision")
_SOUGHT = re.compile(r'contains\s+"([A-Za-z0-9-]+)"')


class Questions(NamedTuple):
    apis: set[str]
    """Those that are asked for by name."""
    open: dict[Location, str]
    """Each that no further rendering can answer, such as a `lookup`."""
    words: list[str]
    """Of the templates that lead to an open question."""
    circumstances: set[str]
    """Which of `IsUpgrade`, `IsInstall` and `KubeVersion` they read."""
    sought: set[str]
    """The words that they look for in any text, which may be the cluster's version."""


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
    found = Questions(set(), {}, [], set(), set())
    for reached in _Calls(files).of_asking_templates():
        if any(_MAKES_RBAC.search(each.text) for each in reached):
            found.apis.update(api for each in reached for api in _NAMED_API.findall(each.text))
            found.circumstances.update(word for each in reached for word in _CIRCUMSTANCE.findall(each.text))
            found.sought.update(word for each in reached for word in _SOUGHT.findall(each.text))
            if asked := [question for each in reached for question in _open_questions(each)]:
                found.open.update(asked)
                found.words.extend(word for each in reached for word in each.text.split())
    return found


class _Calls:
    """Which pieces each one may run. In doubt it names too many."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        asking = [name for name, data in files.items() if _ASKS.search(data)]
        read = (e for e in files if "templates/" in e or (e in asking and not e.endswith(".md")))
        self._files = {name: list(_pieces(name, decode(files[name]))) for name in read if asking}
        self._asking = dict.fromkeys(
            each
            for name in asking
            for each in self._files.get(name, ())
            if _NAMED_API.search(each.text) or _CIRCUMSTANCE.search(each.text) or any(_open_questions(each))
        )
        self._helpers: dict[str, list[_Piece]] = defaultdict(list)
        for piece in (piece for pieces in self._files.values() for piece in pieces[1:]):
            self._helpers[piece.name].append(piece)
        self._called = cache(self._called_by)

    def of_asking_templates(self) -> Iterator[list[_Piece]]:
        """All that a template runs, for each that reaches a question."""
        for name, pieces in self._files.items() if self._asking else ():
            if "templates/" in name and not name.rpartition("/")[2].startswith("_"):
                reached, seen = list(pieces), set(pieces)
                for piece in reached:
                    reached += (each for each in self._called(piece) if each not in seen)
                    seen.update(self._called(piece))
                if not seen.isdisjoint(self._asking):
                    yield reached

    def _called_by(self, piece: _Piece) -> list[_Piece]:
        text = piece.text
        names = self._helpers if _ANY_HELPER.search(text) else [e for c in _CALLS for e in c.findall(text)]
        called = [each for name in names for each in self._helpers.get(name, ())]
        for name, pieces in self._files.items() if "BasePath" in text else ():
            called += pieces if name.rpartition("templates")[2] in text else ()
        if "tpl " in text:
            called += (each for each in self._asking if "templates/" not in each.place.file)
        return list(dict.fromkeys(called))


def _pieces(file: str, text: str) -> Iterator[_Piece]:
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    parts, line = ["", *_DEFINITION.split(text)], 1
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        yield _Piece(name, Location(file, line), body)
        line += body.count("\n")


def _open_questions(piece: _Piece) -> Iterator[tuple[Location, str]]:
    file, line = piece.place
    for match in _OPEN_QUESTION.finditer(piece.text) if "{{" in piece.text else ():
        yield Location(file, line + piece.text.count("\n", 0, match.start())), "".join(match.groups(""))
