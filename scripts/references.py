"""Write the references of the commands, the checks, the doubts and the Python API from the code."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from rbacgen.analyses.lint.topics import TOPICS
from rbacgen.cli.main import cli
from rbacgen.doubts import DOUBTS
from rbacgen.result import Result

DOCS = Path(__file__).resolve().parent.parent / "docs"
_WRITTEN_BY = "`python -m scripts.references` writes this page from the code."
_DOUBT_HEADINGS = {
    "source": "About a source",
    "question": "About the members of groups",
    "diff": "In `diff`",
    "drift": "In `drift`",
    "audit": "In `audit`",
    "needs": "In `needs`",
}
_MODULES = {
    "rbacgen": "The names that a policy is written with.",
    "rbacgen.api": "One function for each command, and the types that they take and return.",
    "rbacgen.testing": "The pytest entry point.",
}
# What the reference shows is promised. These members serve only other packages of rbacgen.
_INTERNAL = {
    "Condition": "negated",
    "Diagnostic": "advice brief labelled only_adds",
    "Difference": "space",
    "Gate": "negated testing",
    "Members": "identity_of who",
    "Options": "chart_folders installs judged",
    "Policy": "builtin_base",
    "Rbac": "bindings_to exists in_release object_keys rewritten to_apply versions with_changed with_objects "
    "with_origins with_space",
    "Result": "noting",
    "Source": "noting",
    "Suite": "idle_acceptances",
    "View": "apart is_kubernetes_own is_whole members unknown_roles",
}


def pages() -> dict[str, str]:
    return {
        "commands.md": "\n".join(_commands()),
        "api.md": "\n".join(_api()),
        "doubts.md": "\n".join(_doubts()),
        "checks.md": "\n".join(_checks()),
    }


def _checks() -> Iterator[str]:
    yield from ("# Lint's checks", "", _WRITTEN_BY, "`rbacgen lint --explain CHECK` prints the same.", "")
    for topic in TOPICS:
        yield from (f"## {topic.title}", "", *([topic.text, ""] if topic.text else []))
        for check in topic.checks:
            yield from (f"### `{check.name}`", "", f"{check.severity.title()}. {check.text}", "")


def _doubts() -> Iterator[str]:
    yield from ("# Doubts", "", _WRITTEN_BY, "[Formats](formats.md#doubts) says what a doubt does.", "")
    for origin, heading in _DOUBT_HEADINGS.items():
        if found := sorted((code, each) for code, each in DOUBTS.items() if each.arises_in == origin):
            yield from (f"## {heading}", "", "| Code | Meaning | Remedy |", "|---|---|---|")
            yield from (
                f"| `{code}` | {_cell(each.meaning)} | {_cell(each.remedy)} |" for code, each in found
            )
            yield ""


def _commands() -> Iterator[str]:
    context = click.Context(cli, info_name="rbacgen")
    commands = {
        name: found for name in cli.list_commands(context) if (found := cli.get_command(context, name))
    }
    options = {name: _options(command) for name, command in commands.items()}
    shared = [row for row in options["who-can"] if row in options["diff"] and row in options["lint"]]
    yield from ("# Commands", "", _WRITTEN_BY, "", _paragraphs(cli.help).partition("\n\n")[2], "")
    for name, command in commands.items():
        usage = " ".join(command.collect_usage_pieces(click.Context(command)))
        yield from (
            f"## {name}",
            "",
            "```text",
            f"rbacgen {name} {usage}",
            "```",
            "",
            _paragraphs(command.help),
            "",
        )
        takes_shared = all(row in options[name] for row in shared)
        yield from _table([row for row in options[name] if not (takes_shared and row in shared)])
        yield from ("It also takes [the flags for sources](#flags-for-sources).", "") if takes_shared else ()
        examples = [line.strip() for line in (command.epilog or "").splitlines()[2:]]
        yield from ("```sh", *examples, "```", "") if examples else ()
    yield from ("## Flags for sources", "", *_table(shared))


def _options(command: click.Command) -> list[tuple[str, str]]:
    context = click.Context(command)
    records = (each.get_help_record(context) for each in command.params if isinstance(each, click.Option))
    return [(flag, " ".join(meaning.split())) for flag, meaning in filter(None, records)]


def _table(rows: list[tuple[str, str]]) -> Iterator[str]:
    if rows:
        yield from ("| Flag | Meaning |", "|---|---|")
        yield from (f"| `{_cell(flag)}` | {_cell(meaning)} |" for flag, meaning in rows)
        yield ""


def _cell(text: str) -> str:
    return text.replace("|", "\\|")


def _paragraphs(text: str | None) -> str:
    return inspect.cleandoc(text or "").replace("\b\n", "")


def _api() -> Iterator[str]:
    yield from ("# Python API", "", _WRITTEN_BY, "")
    yield "Bad input raises `RbacgenError`, whose `problems` are `Diagnostic`s. Each command returns"
    yield "a [`Result`](#result), which holds its doubts and notes. Read a result's fields by name:"
    yield from ("their order may change.", "")
    for name, purpose in _MODULES.items():
        module = import_module(name)
        yield from (f"## {name}", "", purpose, "")
        for each in sorted(getattr(module, "__all__", ["policy_tests"]), key=str.casefold):
            yield from _entry(each, getattr(module, each))


def _entry(name: str, value: Any) -> Iterator[str]:
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        yield from (f"### {name}", "", f"`{value!r}`", "") if isinstance(value, tuple) else ()
        return
    yield from (f"### {name}", "", f"`{name}{_signature(value)}`", "")
    yield from (text, "") if (text := _doc(value)) else ()
    bases = (each for each in getattr(value, "__mro__", ()) if each is value or each is not Result)
    owners = [owner for owner in bases if owner.__module__.startswith("rbacgen")]
    members = {key: each for owner in reversed(owners) for key, each in vars(owner).items() if key[0] != "_"}
    lines = []
    for key, member in sorted(members.items()):
        function = (
            getattr(member, "fget", None)
            or getattr(member, "func", None)
            or getattr(member, "__func__", member)
        )
        if inspect.isfunction(function) and key not in _INTERNAL.get(name, "").split():
            called = "" if hasattr(member, "fget") or hasattr(member, "func") else _signature(function)
            lines.append(f"- `.{key}{called}` {' '.join(_doc(function).split())}".rstrip())
    yield from (*lines, "") if lines else ()


def _signature(value: Any) -> str:
    """Names and plain defaults only, so that the page is the same under every Python."""
    if inspect.isclass(value) and issubclass(value, str):
        return "(text)"
    signature = inspect.signature(value)
    parameters = [
        each.replace(annotation=each.empty, default=_shown(each.default))
        for each in signature.parameters.values()
        if each.name not in ("self", "cls")
    ]
    return str(signature.replace(parameters=parameters, return_annotation=signature.empty)).replace(
        "Ellipsis", "..."
    )


def _shown(default: object) -> object:
    is_plain = default is inspect.Parameter.empty or default in (None, ()) or isinstance(default, str | int)
    return default if is_plain else ...


def _doc(value: Any) -> str:
    """Dataclasses and named tuples make up a docstring from their fields."""
    text = _paragraphs(value.__doc__)
    return "" if text.startswith(f"{value.__name__}(") else text


if __name__ == "__main__":
    for page, content in pages().items():
        (DOCS / page).write_text(content, encoding="utf-8")
