"""`needs`: the requests that Go code makes, and those that its roles do not allow."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rbacgen.analyses.needs.programs import Program, configured_programs, holder_named
from rbacgen.errors import Diagnostic, Place, RbacgenError, short_path
from rbacgen.model.settings import format_feature_gates
from rbacgen.result import Result
from rbacgen.sources.source import Options
from rbacgen.sources.views import View, view
from rbacgen.support.text import one_or_more

if TYPE_CHECKING:
    from rbacgen.analyses.needs.comparison import Compared, Missing
    from rbacgen.analyses.needs.requests import Need


@dataclass(frozen=True)
class Needs(Result):
    """The result of `needs`, with an entry for each program."""

    programs: Sequence[Compared]

    @property
    def missing(self) -> list[Missing]:
        return [each for program in self.programs for each in program.missing]

    @property
    def _is_negative(self) -> bool:
        return bool(self.missing)

    def _report(self) -> dict[str, Any]:
        report: dict[str, list[Any]] = {"requests": [], "missing": [], "unused": [], "unresolved": []}
        for each in self.programs:
            found = {
                "requests": map(_request, each.needs),
                "missing": map(_missing, each.missing),
                "unused": (
                    e.permission._asdict() | _place(e.origin) | {"role": str(e.role)} for e in each.unused
                ),
                "unresolved": (
                    _place(e.place) | {"reason": e.why, "call": e.callee or None} for e in each.unresolved
                ),
            }
            for key, entries in found.items():
                report[key] += (entry | {"program": each.program.name} for entry in entries)
        return {"calls": sum(each.calls for each in self.programs), **report}


def needs(
    folder: str | os.PathLike[str] | None = None,
    sources: Iterable[str] | str = (),
    options: Options | None = None,
    *,
    subject: str | None = None,
    unused: bool = False,
    without: Iterable[str] | str = (),
    through: Iterable[str] | str = (),
) -> Needs:
    """List what the code in a folder needs, and compare it with the sources in their chosen setting.

    With no folder, prove each `[[program]]` of the project for every setting.
    """
    from rbacgen.analyses.needs.comparison import compare

    options, specs = options or Options(), one_or_more(sources)
    asked: list[tuple[Program, View | None, Options]] = []
    if folder is not None:
        compared_with = view(specs, options) if specs or subject or unused else None
        asked.append((_program(Path(folder), subject, options), compared_with, options))
    elif subject:
        raise RbacgenError("--as needs a folder of Go code", "Name one, or set runs_as in [[program]].")
    for each in options.installs if folder is None else ():
        if programs := configured_programs(each.config):
            seen = view(specs, each)
            asked += ((program, seen, each) for program in programs)
    if not asked:
        raise RbacgenError("the project has no [[program]]", "Name a folder of Go code, or add one.")
    found = []
    said: list[Diagnostic] = []
    for program, seen_in, own in asked:
        only_when = {**program.only_when, **dict.fromkeys(one_or_more(without), False)}
        narrowed = replace(program, only_when=only_when, through=one_or_more(through) or program.through)
        found.append(compared := compare(narrowed, seen_in, own, all_settings=folder is None, unused=unused))
        said += (*compared.diagnostics, *(seen_in.diagnostics if seen_in else ()))
        said += (each.as_doubt() for each in compared.unresolved)
    return Needs(found, diagnostics=options.judged(*said))


def _program(folder: Path, subject: str | None, options: Options) -> Program:
    """With what the configuration says of its optional parts."""
    holder = holder_named(subject) if subject else None
    listed = [
        each for each in configured_programs(options.config) if each.folder.resolve() == folder.resolve()
    ]
    fitting = [each for each in listed if each.runs_as == holder or (len(listed) == 1 and not holder)]
    return replace(fitting[0], runs_as=holder) if fitting else Program(folder, str(folder), holder)


def _place(place: Place) -> dict[str, Any]:
    return {"file": short_path(place.file), "line": place.line}


def _request(need: Need) -> dict[str, Any]:
    scope = {"scope": need.scope, "namespace": need.namespace or None}
    how = {"feature": need.feature or None, "guessed": need.is_guess, "cached": need.is_cached}
    return need.permission._asdict() | _place(need.place) | scope | how


def _missing(missing: Missing) -> dict[str, Any]:
    witness, confirmation = missing.witness, missing.confirmation
    return _request(missing.need) | {
        "way": [{"function": each.function, **_place(each.place)} for each in missing.way],
        "release": str(witness.release) if witness and witness.release else None,
        "featureGates": format_feature_gates(witness.gates) if witness else None,
        "values": dict(confirmation.values) if confirmation else None,
        "helmFlags": list(confirmation.helm_flags) if confirmation else None,
    }
