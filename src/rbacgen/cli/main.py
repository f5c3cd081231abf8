"""The `rbacgen` command."""

from __future__ import annotations

import os
import signal
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

import click

from rbacgen.cli.options import SOURCE, example
from rbacgen.errors import RbacgenError
from rbacgen.outputs.results.streams import note
from rbacgen.support import progress
from rbacgen.support.text import counted, did_you_mean


class _Command(NamedTuple):
    module: str
    activity: str
    """What the progress line says outside any narrower stage."""


_COMMANDS = {
    "init": _Command("init", "Starting the project"),
    "import": _Command("import_", "Writing and verifying the policy"),
    "render": _Command("render", "Rendering"),
    "check": _Command("check", "Checking the fixtures and outputs"),
    "gates": _Command("gates", "Working out what each gate changes"),
    "can-i": _Command("can_i", "Working out the answer"),
    "who-can": _Command("who_can", "Looking for those who can"),
    "describe": _Command("describe", "Gathering the permissions"),
    "review": _Command("review", "Listing who holds what"),
    "diff": _Command("diff", "Comparing the two sides"),
    "lint": _Command("lint", "Linting"),
    "needs": _Command("needs", "Following the code's calls"),
    "report": _Command("report", "Writing the report"),
    "audit": _Command("audit", "Judging the logged requests"),
    "drift": _Command("drift", "Comparing with the cluster"),
}
_T = TypeVar("_T")
_BAD_INPUT = 2
_MOST_PROBLEMS = 200


class _Commands(click.Group):
    """Imports only the command that is run, and turns failures into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command: click.Command = import_module(f"rbacgen.cli.{_COMMANDS[cmd_name].module}").command
            command.name = cmd_name
            return command
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        raise click.UsageError(
            f"No such command {cmd_name!r}. {did_you_mean(cmd_name, _COMMANDS)}".strip(), ctx
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # `--help` and `--version` print here.
        return _guarded(ctx, partial(super().parse_args, ctx, args))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name and command and not ctx.resilient_parsing:
            ctx.with_resource(progress.working(_COMMANDS[name].activity))
            _refuse_repeats(command, click.Context(command, ctx, name), rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        with progress.shown():
            return _guarded(ctx, partial(super().invoke, ctx))


def _refuse_repeats(command: click.Command, ctx: click.Context, args: list[str]) -> None:
    """Click keeps the last value of a flag, which would drop a source in silence."""
    _, _, given = command.make_parser(ctx).parse_args(list(args))
    for option, count in Counter(given).items():
        names_input = option.type is SOURCE or option.name == "catalogue"
        if count > 1 and names_input and isinstance(option, click.Option) and not option.multiple:
            raise click.UsageError(f"{option.opts[-1]} is given {count} times, and takes one value.", ctx)


def _guarded(ctx: click.Context, step: Callable[[], _T]) -> _T:
    try:
        if sys.stdout is None:
            raise RbacgenError("stdout is closed", "To discard the output, send it to /dev/null.")
        return step()
    except RbacgenError as error:
        for problem in error.problems[:_MOST_PROBLEMS]:
            note(f"error: {problem}")
        if len(error.problems) > _MOST_PROBLEMS:
            note(f"and {counted(len(error.problems) - _MOST_PROBLEMS, 'more error')}")
        ctx.exit(_BAD_INPUT)
    except KeyboardInterrupt:
        ctx.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        # Exit 1 would read as "no" or "different".
        _discard_stdout()
        ctx.exit(141)
    except OSError as error:
        _discard_stdout()
        note(f"error: {error}")
        ctx.exit(_BAD_INPUT)
    except MemoryError:
        pass
    # Outside the handler, so that the frames which hold the memory are gone.
    note("error: out of memory\n  Split the input, or allow the process more memory.")
    raise SystemExit(_BAD_INPUT)


def _discard_stdout() -> None:
    """Python flushes stdout as it exits, and would report the same failure again."""
    if sys.__stdout__ is not None and sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example("""
        rbacgen init
        rbacgen who-can get secrets -f manifests/
        rbacgen diff git:main:fixtures/default policy
    """),
)
@click.version_option(package_name="rbacgen", message="%(package)s %(version)s")
def cli() -> None:
    """Kubernetes RBAC as code.

    A SOURCE is policy (the default), py:PATH, builtin, a path, - for stdin, helm:CHART, kustomize:DIR,
    go:DIR, git:REV:SOURCE, cluster or cluster:CONTEXT. One with gates takes a suffix, as in
    builtin@1.33,DRADeviceTaints=true.

    Exit 0 means done, yes, clean or the same; 1 means no, findings or different; 2 means bad input.
    """
