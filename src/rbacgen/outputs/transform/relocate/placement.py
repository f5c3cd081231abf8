"""Where an install goes, and what can rule a place out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import Condition, constant


@dataclass(frozen=True)
class Placement:
    """A namespace for the controllers and a prefix for names. Either may be empty, to change nothing.

    Questions are answered with conditions, as a chart learns the answers only when it is installed.
    """

    namespace: str = ""
    prefix: str = ""

    def moved(self, namespace: str) -> str:
        return self.namespace or namespace

    def namespace_is(self, namespace: str) -> Condition:
        return constant(self.namespace == namespace)

    def prefix_is(self, prefix: str) -> Condition:
        return constant(self.prefix == prefix)

    @property
    def moves(self) -> Condition:
        return ~self.namespace_is("")

    @property
    def renames(self) -> Condition:
        return ~self.prefix_is("")


class Refusal(NamedTuple):
    """A fault that arises while a condition on the placement and the gates holds."""

    condition: Condition
    problem: Diagnostic


class PrefixLimit(NamedTuple):
    """What a prefix must be like to keep one sort of name valid. Python and Go read `pattern` alike."""

    what: str
    pattern: str
    longest: int
    characters: str

    @property
    def remedy(self) -> str:
        return f"Use at most {self.longest} {self.characters}."
