"""Diagnostics, and the one error that rbacgen raises for bad input."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Protocol

from rbacgen.doubts import DOUBTS
from rbacgen.support.text import printable

_INSTALLED_BUILTIN = f"{__file__.removesuffix('errors.py')}bootstrap{os.sep}"

Severity = Literal["error", "warning", "note"]
"""In a result, a doubt is an error. Warnings and notes leave the exit code alone."""


class Place(Protocol):
    """Anything that has a file and a line. Line 0 stands for the whole file."""

    @property
    def file(self) -> str: ...

    @property
    def line(self) -> int: ...


class Location(NamedTuple):
    """A file, and a line unless it is about the whole file."""

    file: str
    line: int = 0


def short_path(file: str) -> str:
    """A path relative to the working folder, if it lies inside. An installed `builtin` is by its package."""
    if file.startswith(_INSTALLED_BUILTIN):
        return f"rbacgen/bootstrap/{file.removeprefix(_INSTALLED_BUILTIN)}"
    return file.removeprefix(os.getcwd().rstrip(os.sep) + os.sep)  # noqa: PTH109


def where(place: Place) -> str:
    """`file:line`, as editors and terminals link it."""
    file = printable(short_path(place.file))
    return f"{file}:{place.line}" if place.line else file


class Diagnostic(NamedTuple):
    """Something to tell the user about the input: what it is, what to do about it, and where it is."""

    message: str
    remedy: str = ""
    place: Place | None = None
    object: str = ""
    """`Kind/name` or `Kind/namespace/name` of the object at fault, where there is one."""
    code: str = "bad-input"
    """Its kind, for programs. Nothing may depend on the wording of `message`."""
    severity: Severity = "error"
    digest: str = ""
    """Of what was not read, so that fixtures and a diff can tell whether it changed."""
    accepted: str = ""
    """Of a doubt that does not count: why."""

    @property
    def is_doubt(self) -> bool:
        """Whether it is about something that was not read or decided, accepted or not."""
        return self.severity != "note" and self.code in DOUBTS

    @property
    def only_adds(self) -> bool:
        """Of a doubt: whether what was not read can only grant more."""
        return DOUBTS[self.code].only_adds

    @property
    def advice(self) -> str:
        """Its own remedy, or else that of its code."""
        return self.remedy or (DOUBTS[self.code].remedy if self.is_doubt else "")

    @property
    def brief(self) -> str:
        """In one line, without the remedy."""
        location = where(self.place) if self.place else ""
        head = ": ".join(printable(part) for part in (location, self.object, self.message) if part)
        return f"{head} [{self.code}]" if self.is_doubt else head

    @property
    def labelled(self) -> str:
        """As stderr shows it."""
        return f"{'doubt' if self.is_doubt else self.severity}: {self}"

    def as_json(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "severity": self.severity,
            "message": self.message,
            "remedy": self.advice or None,
            "object": self.object,
            "file": (short_path(self.place.file) or None) if self.place else None,
            "line": (self.place.line or None) if self.place else None,
        } | ({"because": self.accepted} if self.accepted else {})

    def __str__(self) -> str:
        return "\n  ".join([self.brief, *map(printable, filter(None, self.advice.split("\n")))])


def digest_of(content: object) -> str:
    """Of something that was not read, so that a change to it shows. It takes text, or what JSON can hold."""
    import hashlib
    import json

    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()[:16]


class RbacgenError(Exception):
    """Bad input or usage. `problems` lists every fault that was found."""

    def __init__(self, message: str, remedy: str = "", place: Place | None = None) -> None:
        super().__init__(message)
        self.problems: tuple[Diagnostic, ...] = (Diagnostic(message, remedy, place),)

    @classmethod
    def of(cls, problems: Iterable[Diagnostic]) -> RbacgenError:
        """One error for several faults, so that they are reported together."""
        gathered = tuple(problems)
        error = cls(gathered[0].message)
        error.problems = gathered
        return error

    def at(self, place: Place) -> RbacgenError:
        """The same faults, laid at another place."""
        return self.of(problem._replace(place=place) for problem in self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
