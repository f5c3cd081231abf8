"""Operators that act on what others write, and so lend them their rights."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from typing import Literal

import msgspec

from rbacgen.model.release import DATA


class Loan(msgspec.Struct, frozen=True):
    """What whoever writes some resources gets from the operator."""

    step: str
    summary: str
    writing: tuple[str, ...]
    """Each is `VERBS GROUP RESOURCES [NAMES]`, with commas inside each list. Any one is enough."""
    gives: Literal[
        "operator", "everything", "accounts", "secrets", "operator-secrets", "pods", "new-secrets", "sources"
    ]
    where: Literal["anywhere", "operator-namespace", "cluster"] = "anywhere"
    only_with: str = ""
    only_without: str = ""
    """A flag of the operator. Where the source has no workload for it, no flag is set."""


class Operator(msgspec.Struct, frozen=True):
    name: str
    documented_at: str
    names: tuple[str, ...]
    """Patterns for the name of its account or of its workload."""
    images: tuple[str, ...]
    """Patterns for an image, without its tag."""
    loans: tuple[Loan, ...]

    def is_called(self, name: str) -> bool:
        return any(fnmatchcase(name, each) for each in self.names)

    @property
    def flags(self) -> set[str]:
        return {flag for each in self.loans for flag in (each.only_with, each.only_without) if flag}


@cache
def operators() -> tuple[Operator, ...]:
    return msgspec.json.decode((DATA / "operators.json").read_bytes(), type=tuple[Operator, ...])


def operator_of(names: Iterable[str], images: Iterable[str]) -> Operator | None:
    """The one that a workload runs, told by its images or else by its name and its account's."""
    found = (*map(_by_image, images), *map(operator_called, names))
    return next(filter(None, found), None)


@cache
def operator_called(name: str) -> Operator | None:
    return next((each for each in operators() if each.is_called(name)), None)


@cache
def _by_image(image: str) -> Operator | None:
    path, _, last = image.partition("@")[0].rpartition("/")
    bare = f"{path}/{last.partition(':')[0]}"
    return next((each for each in operators() if any(fnmatchcase(bare, p) for p in each.images)), None)
