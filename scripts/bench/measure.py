"""Time whole processes, and take their peak memory."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

RBACGEN = Path(sys.executable).with_name("rbacgen")
# A child's peak memory starts from its parent's, so a bare interpreter stands between us and the program.
_LAUNCHER = """
import os, sys, time
output = [(os.POSIX_SPAWN_OPEN, 1, sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ, file_actions=output), 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss)
print(usage.ru_utime + usage.ru_stime)
"""
_MAXRSS_PER_MIB = 1 << 20 if sys.platform == "darwin" else 1 << 10


class BenchmarkError(Exception):
    """A program failed, or two programs disagree."""


class Program(NamedTuple):
    command: Sequence[str | Path]
    output: Path
    """Takes its stdout. The program runs in this file's folder."""
    exit_codes: tuple[int, ...] = (0,)
    environment: Mapping[str, str] = {}
    prints: tuple[str, int] | None = None
    """A text that its output must hold, and how often."""


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


class Row(NamedTuple):
    work: str
    ours: Cost
    beside: str
    theirs: Cost | None
    target: str
    met: bool


def at_most(ratio: float, work: str, ours: Cost, beside: str, theirs: Cost) -> Row:
    return Row(work, ours, beside, theirs, f"{ratio:.2g} of the time", ours.seconds <= ratio * theirs.seconds)


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise BenchmarkError(fault)


def measure(runs: int, *programs: Program, cpu: bool = False) -> list[Cost]:
    """Each program's median time and highest peak. They take turns, so that noise falls on all alike."""
    rounds = [[_once(program, cpu) for program in programs] for _ in range(runs)]
    return [
        Cost(statistics.median(cost.seconds for cost in costs), max(cost.mebibytes for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def _once(program: Program, cpu: bool) -> Cost:
    run = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, program.output, *program.command],
        cwd=program.output.parent,
        # An installed package has its bytecode, so a checkout must be allowed to as well.
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", "CI": "", **program.environment},
        capture_output=True,
        text=True,
    )
    if run.returncode or int(run.stdout.split()[0]) not in program.exit_codes:
        raise BenchmarkError(f"{' '.join(map(str, program.command))} failed:\n{run.stderr[-2000:]}")
    if program.prints:
        text, count = program.prints
        if program.output.read_bytes().count(text.encode()) != count:
            raise BenchmarkError(f"{program.output.name} does not hold {text!r} {count:,} times")
    _, seconds, peak, used = run.stdout.split()
    return Cost(float(used if cpu else seconds), int(peak) / _MAXRSS_PER_MIB)
