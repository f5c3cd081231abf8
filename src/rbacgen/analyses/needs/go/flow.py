"""Runs each function once for each set of arguments, and again when something that it read has grown."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rbacgen.analyses.needs.go.packages import File
from rbacgen.analyses.needs.go.syntax import Code, line_of
from rbacgen.analyses.needs.go.values import NOTHING, SOMETHING, Thing, Value

_MOST_RUNS = 100
"""Of one function. Further calls share one run, which loses only which arguments go together."""
_MOST_THINGS = 200
_DEEPEST_CALL = 16
_MOST_REVISIONS = 5
"""After this many, a function's results only grow, so that the work ends."""


class Sent(NamedTuple):
    """A call that makes requests. Its parts are as the code gives them."""

    line: int
    verbs: tuple[str, ...]
    target: Value
    subresource: Value = NOTHING
    namespace: Value | None = None
    """None to take the target's own, as for `name`."""
    name: Value | None = None
    feature: str = ""
    client: Value = NOTHING
    """Of a read: what it goes through, which may have a cache."""


class Option(NamedTuple):
    """Something that a library is told, and that bears on other calls."""

    line: int
    name: str
    value: Value


class Unread(NamedTuple):
    line: int
    why: str
    call: str = ""


@dataclass(eq=False)
class Run:
    """One function with one set of arguments. All but `results` is from the last time that it ran."""

    code: Code
    file: File
    given: dict[str, Value]
    is_shared: bool
    """Whether it takes the values of `given` from cells."""
    results: tuple[Value, ...] = ()
    """Then, for each parameter and the receiver, what it holds afterwards if the function writes into it."""
    revisions: int = 0
    callers: dict[Run, None] = field(default_factory=dict)
    calls: dict[Run, int] = field(default_factory=dict)
    """With the line of the call."""
    found: list[Sent | Option | Unread] = field(default_factory=list)


class Call(NamedTuple):
    run: Run
    line: int
    arguments: Sequence[Value] | None
    """None where a library calls back, with anything of the parameters' types."""
    types: Sequence[Value] = ()
    written: dict[int, Value] | None = None
    """Gets what the arguments hold after the call, by position. The receiver's is -1."""

    def leaves(self, at: int, value: Value) -> None:
        if self.written is not None:
            self.written[at] = self.written.get(at, NOTHING) | value


class Flow:
    """A cell holds all that is ever stored in one field of a type, or in one variable of a package."""

    def __init__(self, execute: Callable[[Run], tuple[Value, ...]]) -> None:
        self._execute = execute
        self._runs: dict[Hashable, Run] = {}
        self.counts: Counter[Code] = Counter()
        self._cells: dict[Hashable, Value] = {}
        self._readers: dict[Hashable, dict[Run, None]] = {}
        self._queue: deque[Run] = deque()
        self._queued: set[Run] = set()
        self._depth = 0
        self.roots: list[Run] = []

    def peek(self, cell: Hashable) -> Value:
        return self._cells.get(cell, NOTHING)

    def read(self, cell: Hashable, run: Run) -> Value:
        self._readers.setdefault(cell, {})[run] = None
        return self._cells.get(cell, NOTHING)

    def write(self, cell: Hashable, value: Value) -> None:
        held = self._cells.get(cell, NOTHING)
        if not value <= held and (grown := _grown(held, value)) != held:
            self._cells[cell] = grown
            for run in self._readers.get(cell, ()):
                self.again(run)

    def again(self, run: Run) -> None:
        if run not in self._queued:
            self._queued.add(run)
            self._queue.append(run)

    def call(self, code: Code, file: File, given: dict[str, Value], caller: Run | None, line: int) -> Run:
        key: Hashable = (code, *given.items())
        is_shared = key not in self._runs and self.counts[code] >= _MOST_RUNS
        if is_shared:
            key = code
            for name, value in given.items():
                self.write((code, "given", name), value)
        run = self._runs.get(key)
        if run is None:
            run = self._runs[key] = Run(code, file, given, is_shared)
            self.counts[code] += 1
            if self._depth < _DEEPEST_CALL or (code.is_value and self._depth < 2 * _DEEPEST_CALL):
                self._run(run)
            else:
                self.again(run)
        if caller is None:
            self.roots.append(run)
        else:
            run.callers[caller] = None
            caller.calls.setdefault(run, line)
        return run

    def settle(self) -> None:
        while self._queue:
            self._queued.remove(run := self._queue.popleft())
            self._run(run)

    def _run(self, run: Run) -> None:
        run.calls, run.found = {}, []
        self._depth += 1
        try:
            results = self._execute(run)
        except RecursionError:
            if self._depth > 1:
                self.again(run)
            else:
                run.found.append(Unread(line_of(run.code.node), "this function is nested too deeply to read"))
            return
        finally:
            self._depth -= 1
        grown = tuple(map(_grown, run.results, results)) if run.revisions > _MOST_REVISIONS else results
        if grown != run.results:
            run.results, run.revisions = grown, run.revisions + 1
            for caller in run.callers:
                self.again(caller)

    def reached(self) -> Iterator[Run]:
        """Nearest first. A run with arguments that have since grown is no longer among them."""
        seen = set(self.roots)
        waiting = deque(dict.fromkeys(self.roots))
        while waiting:
            yield (run := waiting.popleft())
            waiting += (each for each in run.calls if each not in seen)
            seen.update(run.calls)


def _grown(held: Value, more: Value) -> Value:
    return held | (more if len(held) < _MOST_THINGS else frozenset(map(_vague, more - held)))


def _vague(thing: Thing) -> Thing:
    return SOMETHING if thing.sort == "text" else thing.bare
