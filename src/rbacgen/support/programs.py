"""Runs the user's own programs: Helm, kustomize and kubectl. Any thread may call it."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rbacgen.errors import Location, Place, RbacgenError
from rbacgen.support.disk import check_size, explained
from rbacgen.support.offline import cut_off
from rbacgen.support.signals import on_signal, side_by_side, unwinding

MAX_SECONDS = 300


class Finished(NamedTuple):
    succeeded: bool
    output: str
    said: str
    """Its stderr."""

    @property
    def wanted_network(self) -> bool:
        """Whether Go or git says that it was refused a connection. This only chooses the message."""
        return not self.succeeded and bool(re.search(r"dial tcp|transport '\w+' not allowed", self.said))


def find(name: str) -> str | None:
    """The program on PATH. A snap's launcher needs privileges, so its program is taken directly."""
    found = shutil.which(name)
    if found and Path(found).resolve().name == "snap":
        return shutil.which(name, path=f"/snap/{name}/current:/snap/{name}/current/bin") or found
    return found


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """It is removed also if a signal ends the run, as are the programs that other threads run meanwhile."""
    with unwinding(), TemporaryDirectory(prefix="rbacgen-") as folder:
        yield Path(folder)


def run_offline(
    command: Sequence[str], environment: Mapping[str, str] | None = None, place: Place | None = None
) -> Finished:
    """Run it with no network and no cluster. `environment` adds to ours, and errors are laid at `place`."""
    with temporary_folder() as folder:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("HELM_KUBE")}
        variables |= {"KUBECONFIG": os.devnull, "GIT_ALLOW_PROTOCOL": "none", "TMPDIR": str(folder)}
        variables |= environment or {}
        return side_by_side(lambda each: _run(each[0], cut_off([*each]), variables, place), [command], 1)[0]


def run_online(
    command: Sequence[str], environment: Mapping[str, str], place: Place, *, may_prompt: bool = False
) -> Finished:
    """Run it with exactly that environment. If it `may_prompt`, it gets the terminal, where there is one."""
    return side_by_side(lambda each: _run(each[0], each, environment, place, may_prompt), [command], 1)[0]


def _run(
    program: str,
    command: Sequence[str],
    environment: Mapping[str, str],
    place: Place | None,
    may_prompt: bool = False,
) -> Finished:
    """Not for the main thread, where a signal could come between the start and `on_signal`."""
    reads, shows = (may_prompt and os.isatty(stream) for stream in (0, 2))
    has_own_group = not (reads or shows)
    with explained("run", program, "Install it again."):
        process = subprocess.Popen(
            command,
            stdin=None if reads else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if shows else subprocess.PIPE,
            env=environment,
            start_new_session=has_own_group,
        )
    kill = partial(_kill, process, has_own_group)
    with process, on_signal(kill):
        try:
            output, said = process.communicate(timeout=MAX_SECONDS)
        except subprocess.TimeoutExpired:
            kill()
            raise RbacgenError(
                f"{Path(program).stem} did not finish within the limit of {MAX_SECONDS} s",
                "Run it yourself, and pipe its output in as -.",
                place or Location(program),
            ) from None
    check_size(len(output), place.file if place else program)
    return Finished(
        not process.returncode, *((each or b"").decode(errors="replace") for each in (output, said))
    )


def _kill(process: subprocess.Popen[bytes], with_group: bool) -> None:
    with suppress(OSError):
        if with_group and sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
