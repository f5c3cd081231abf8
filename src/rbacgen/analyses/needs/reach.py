"""When each request is made, given what the user says of parts of the code, and by which way."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rbacgen.analyses.needs.go.flow import Run
from rbacgen.analyses.needs.go.idioms import idioms
from rbacgen.analyses.needs.requests import Need, Requests, Unresolved
from rbacgen.errors import Location
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, all_of, any_of
from rbacgen.support.text import did_you_mean


class Step(NamedTuple):
    """A function on the way to a call, and the line at which it goes on."""

    function: str
    place: Location


class Reach:
    """`only_when` has a condition for a folder, a file, a function, a resource or a feature.

    With `through`, only what is reached by way of those parts counts.
    """

    def __init__(
        self, requests: Requests, only_when: Mapping[str, Condition], through: Sequence[str] = ()
    ) -> None:
        self._requests = requests
        self._only_when = {_tidy(part): condition for part, condition in only_when.items()}
        self._names = {run: _names_of(run, requests.root) for run in requests.runs}
        wanted = set(map(_tidy, through))
        entries = [run for run in requests.runs if wanted & self._names[run]]
        self._starts = entries if through else requests.starts
        self._own = {run: self._of(names) for run, names in self._names.items()}
        self._when = self._spread()

    def unknown(self, parts: Iterable[str]) -> dict[str, str]:
        """Those that name nothing, each with a remedy."""
        of_needs = (name for need in self._requests.needs for name in _names_of_need(need))
        known = {*idioms().features, *of_needs, *(name for names in self._names.values() for name in names)}
        remedy = "Name a folder, a file, a function, a resource or a feature."
        return {each: did_you_mean(each, known, remedy) for each in parts if _tidy(each) not in known}

    def _of(self, names: Iterable[str]) -> Condition:
        return all_of(self._only_when[name] for name in sorted(self._only_when.keys() & names))

    def _spread(self) -> dict[Run, Condition]:
        """A function runs if some way to it has all its conditions met."""
        ways: dict[Run, list[frozenset[Condition]]] = {}
        waiting = deque((run, frozenset[Condition]()) for run in self._starts)
        while waiting:
            run, way = waiting.popleft()
            way = way if self._own[run] is ALWAYS else way | {self._own[run]}
            if NEVER not in way and not any(each <= way for each in ways.setdefault(run, [])):
                ways[run].append(way)
                waiting += ((callee, way) for callee in run.calls)
        return {run: any_of(all_of(sorted(way, key=str)) for way in each) for run, each in ways.items()}

    def when(self, found: Need | Unresolved) -> Condition:
        if isinstance(found, Need):
            runs, names = self._requests.needs[found], _names_of_need(found)
        else:
            runs, names = self._requests.unresolved[found], {found.feature}
        reached = any_of(dict.fromkeys(self._when.get(run, NEVER) for run in runs)) if runs else ALWAYS
        return reached & self._of(names)

    def way(self, need: Need, holds: Callable[[Condition], bool]) -> list[Step]:
        """A shortest one in the setting that `holds` answers for."""
        ends = set(self._requests.needs[need])
        callers: dict[Run, Run | None] = {run: None for run in self._starts if holds(self._own[run])}
        waiting = deque(callers)
        while waiting and (run := waiting.popleft()) not in ends:
            for callee in run.calls:
                if callee not in callers and holds(self._own[callee]):
                    callers[callee] = run
                    waiting.append(callee)
        at = next((each for each in callers if each in ends), None)
        steps = [Step(at.code.name, need.place)] if at else []
        while at and (caller := callers[at]):
            if caller.code.name != steps[-1].function:
                steps.append(Step(caller.code.name, Location(caller.file.path, caller.calls[at])))
            at = caller
        return steps[::-1]


def _tidy(part: str) -> str:
    return part.removeprefix("./").removesuffix("/...").rstrip("/")


def _names_of(run: Run, root: Path) -> set[str]:
    """Paths start at the module's folder. A function may follow its package, its folder or its file."""
    file = Path(run.file.path)
    file = file.relative_to(root) if file.is_relative_to(root) else file
    functions = {run.code.name, run.code.name.partition(".")[0]}
    prefixes = ("", f"{run.file.package.name}.", f"{file.parent.as_posix()}.", f"{file.as_posix()}:")
    paths = (each.as_posix() for each in (file, *file.parents))
    return {*paths, *(prefix + name for prefix in prefixes for name in functions)}


def _names_of_need(need: Need) -> set[str]:
    whole = need.permission._replace(name=None)
    return {need.feature, str(whole), whole.target, whole.target.partition("/")[0], whole.group or ""} - {""}
