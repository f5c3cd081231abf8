"""The one error that rbacgen raises for bad input."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from rbacgen.text import printable

_INSTALLED_BUILTIN = f"{__file__.removesuffix('errors.py')}bootstrap{os.sep}"


class Place(Protocol):
    """Anything that has a file and a line. Line 0 stands for the whole file."""

    @property
    def file(self) -> str: ...

    @property
    def line(self) -> int: ...


def short_path(file: str) -> str:
    """A path relative to the working folder, if it lies inside. An installed `builtin` is by its package."""
    if file.startswith(_INSTALLED_BUILTIN):
        return f"rbacgen/bootstrap/{file.removeprefix(_INSTALLED_BUILTIN)}"
    return file.removeprefix(os.getcwd().rstrip(os.sep) + os.sep)  # noqa: PTH109


def where(place: Place) -> str:
    """`file:line`, as editors and terminals link it."""
    file = printable(short_path(place.file))
    return f"{file}:{place.line}" if place.line else file


class Problem(NamedTuple):
    """One fault in the input: what is wrong, what to do about it, and where it is."""

    message: str
    remedy: str = ""
    place: Place | None = None
    object: str = ""
    """`Kind/name` or `Kind/namespace/name` of the object at fault, where there is one."""

    def __str__(self) -> str:
        location = where(self.place) if self.place else ""
        head = ": ".join(printable(part) for part in (location, self.object, self.message) if part)
        return "\n  ".join([head, *map(printable, self.remedy.split("\n"))]) if self.remedy else head


class RbacgenError(Exception):
    """Bad input or usage. `problems` lists every fault that was found."""

    def __init__(self, message: str, remedy: str = "", place: Place | None = None) -> None:
        super().__init__(message)
        self.problems: tuple[Problem, ...] = (Problem(message, remedy, place),)

    @classmethod
    def of(cls, problems: Iterable[Problem]) -> RbacgenError:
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
