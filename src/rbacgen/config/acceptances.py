"""What a project has accepted: doubts and steps under `[[accept]]`, findings under `[[lint.waive]]`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from rbacgen.config import Config
from rbacgen.doubts import DOUBTS
from rbacgen.errors import Diagnostic, Location, RbacgenError, short_path
from rbacgen.support.text import did_you_mean

STEP = "step:"
"""Begins the code that accepts a step of a chain."""


class Acceptance(NamedTuple):
    code: str
    """Of a doubt, of a step or of a lint check."""
    object: str
    """`Kind/name`, `Kind/namespace/name` or a file, in which `*` stands for any text."""
    because: str
    until: date | None
    place: Location

    @property
    def has_ended(self) -> bool:
        return self.until is not None and self.until < date.today()

    def names(self, *objects: Any) -> bool:
        return any(matches(self.object, str(each)) for each in objects)

    def __str__(self) -> str:
        return self.because + (f" (until {self.until})" if self.until else "")


def matches(pattern: str, name: str) -> bool:
    """Only `*` is special."""
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))


def listed_at(config: Config, *path: str, code: str) -> Iterator[Acceptance]:
    """The entries of one array of tables, ended ones too. `code` is the key that says what they accept."""
    tables: Any = config.table
    for key in path:
        tables = tables.get(key, {})
    for at, each in enumerate(tables):
        until = _date(each["until"], config.place(*path, at, "until")) if "until" in each else None
        yield Acceptance(
            each[code], each.get("object", "*"), each["because"].strip(), until, config.place(*path, at)
        )


def acceptances(config: Config) -> list[Acceptance]:
    """Those of `[[accept]]`."""
    found = list(listed_at(config, "accept", code="code"))
    for each in found:
        if each.code not in DOUBTS and not each.code.startswith(STEP):
            otherwise = "Give the code that the doubt ends with, or step:NAME."
            raise RbacgenError(
                f"no doubt has the code {each.code}", did_you_mean(each.code, DOUBTS, otherwise), each.place
            )
    return found


def with_acceptances(diagnostics: Iterable[Diagnostic], config: Config) -> tuple[Diagnostic, ...]:
    """Each diagnostic once, with the reason on each doubt that the project accepts."""
    listed = acceptances(config)

    def judged(said: Diagnostic) -> Diagnostic:
        answering = [] if said.accepted else [each for each in listed if _answers(each, said)]
        if current := next((each for each in answering if not each.has_ended), None):
            return said._replace(accepted=str(current))
        if not answering:
            return said
        return said._replace(
            remedy=f"Its acceptance ended on {answering[0].until}. Review it, and move `until`."
        )

    return tuple(dict.fromkeys(map(judged, diagnostics)))


def unused_acceptances(config: Config, diagnostics: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """Of doubts about sources. Those about logs or clusters are for other commands."""
    for each in acceptances(config):
        is_of_sources = each.code in DOUBTS and DOUBTS[each.code].arises_in == "source"
        if is_of_sources and not any(_answers(each, said) for said in diagnostics):
            message = f"the acceptance of {each.code} for {each.object} answers nothing"
            yield Diagnostic(message, "Drop it.", each.place, code="unused-acceptance", severity="warning")


def _answers(acceptance: Acceptance, said: Diagnostic) -> bool:
    file = short_path(said.place.file) if said.place else ""
    return said.is_doubt and acceptance.code == said.code and acceptance.names(said.object, file)


def _date(value: object, place: Location) -> date:
    try:
        return date.fromisoformat(str(value)[:10])
    except ValueError:
        raise RbacgenError(f"until: {value!r} is not a date", "Write until = 2027-06-30.", place) from None
