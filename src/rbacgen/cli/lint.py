"""`rbacgen lint`."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.runner import finish
from rbacgen.outputs.results.streams import emit, note, use_colour

if TYPE_CHECKING:
    from rbacgen.analyses.lint.linted import Linted
    from rbacgen.outputs.results.lint import Shown
    from rbacgen.sources.source import Options


def _list_checks(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        from rbacgen.analyses.lint.topics import CHECKS

        emit("\n".join(f"{each.name:<24} {each.severity:<8} {each.summary}" for each in CHECKS.values()))
        context.exit()


def _explain(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None and not context.resilient_parsing:
        from rbacgen.analyses.lint.checks.stale import nearest_check
        from rbacgen.analyses.lint.topics import CHECKS
        from rbacgen.outputs.results.lint import explanation

        # It may be pasted with its brackets.
        if not (check := CHECKS.get(name.strip("[]"))):
            raise click.BadParameter(f"there is no check {name!r}. {nearest_check(name, CHECKS)}")
        emit(explanation(check))
        context.exit()


@click.command(
    epilog=example("""
        rbacgen lint
        rbacgen lint --explain read-secrets
        helm template chart | rbacgen lint - --fail-on error
        rbacgen lint manifests/ --update-baseline
        rbacgen lint manifests/ --installer system:serviceaccount:ci:deployer --installer-rbac cluster
        rbacgen lint manifests/ --print-installer-role --installer-mode helm3
    """)
)
@click.argument("specs", metavar="[SOURCE]...", type=SOURCE, nargs=-1)
@click.option(
    "--fail-on",
    type=click.Choice(("error", "warning", "note")),
    help="Exit 1 on a finding this grave or graver. [default: warning]",
)
@format_option("text", "json", "sarif", "github", "markdown")
@click.option("--show-notes", is_flag=True, help="List the notes, which text otherwise only counts.")
@click.option("--show-all", is_flag=True, help="List each finding in full, and not one for each cause.")
@click.option(
    "--explain",
    metavar="CHECK",
    is_eager=True,
    expose_value=False,
    callback=_explain,
    help="Say what a check means, and what to do about it.",
)
@click.option("--installer", metavar="USER", help="Report what the server would not let this user grant.")
@click.option("--installer-group", metavar="GROUP", multiple=True, help="A group of the installer.")
@click.option(
    "--installer-rbac",
    metavar="SOURCE",
    type=SOURCE,
    multiple=True,
    help="What the cluster holds before the install. [default: the sources themselves]",
)
@click.option(
    "--installer-mode",
    type=click.Choice(("helm4", "server-side", "helm3", "apply", "create")),
    help="How the installer sends the objects. [default: helm4]",
)
@click.option(
    "--print-installer-role", is_flag=True, help="Print the smallest role that can install the sources."
)
@click.option(
    "--ignore-waiver-annotations", is_flag=True, help="Distrust the waivers in the manifests themselves."
)
@click.option(
    "--show-waived/--hide-waived",
    default=None,
    help="List all that was waived, or none of it. [default: in text, what annotations waived]",
)
@click.option("--catalogue", metavar="cluster[:CONTEXT]", help="Judge rules by what a cluster serves.")
@click.option(
    "--baseline",
    metavar="FILE",
    type=click.Path(readable=False, path_type=Path),
    help="The findings to leave out. [default: rbacgen-baseline.json, if it exists]",
)
@click.option("--update-baseline", is_flag=True, help="Replace the baseline with today's findings.")
@click.option("--no-baseline", is_flag=True, help="Report the findings in the baseline too.")
@click.option(
    "--list-checks",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_checks,
    help="List the checks.",
)
@source_options
def command(
    specs: tuple[str, ...],
    output_format: str,
    installer: str | None,
    installer_group: tuple[str, ...],
    installer_rbac: tuple[str, ...],
    installer_mode: str | None,
    print_installer_role: bool,
    show_notes: bool,
    show_all: bool,
    show_waived: bool | None,
    options: Options,
    **choices: Any,
) -> None:
    """Find rules that grant nothing, and rules that grant too much."""
    from rbacgen.analyses.lint.installer import DEFAULT_MODE
    from rbacgen.commands.lint import installer_role, lint_sources, load_installer
    from rbacgen.outputs.results.lint import Shown, hint

    user = "installer" if installer is None and print_installer_role else installer
    if user == "" or (user is None and (installer_group or installer_rbac or installer_mode)):
        raise click.UsageError("Name the user who installs: --installer USER.")
    mode = installer_mode or DEFAULT_MODE
    who = load_installer(user, installer_group, installer_rbac, mode, options) if user else None
    if who and print_installer_role:
        from rbacgen.outputs.render.yaml_text import yaml_documents

        if output_format != "text" or any(choices.values()):
            raise click.UsageError(
                "--print-installer-role prints YAML in place of findings, so drop the flags for those."
            )
        emit(yaml_documents(installer_role(specs, who, options)))
        note("note: this covers roles, bindings and accounts; add other objects, and Helm's release secrets")
        return
    linted, shown = (
        lint_sources(specs, options, installer=who, **choices),
        Shown(show_notes, show_all, show_waived),
    )
    finish(
        linted,
        output_format,
        partial(_text, linted, output_format, shown),
        lists_doubts=output_format != "sarif",
        closing=hint(linted, shown) if output_format == "text" and sys.stderr.isatty() else (),
        show_waived=show_waived,
    )


def _text(linted: Linted, output_format: str, shown: Shown) -> str:
    from rbacgen.outputs.results import lint as formats

    if output_format == "sarif":
        import json
        from importlib.metadata import version

        from rbacgen.outputs.results.sarif import as_sarif

        return json.dumps(as_sarif(linted, version("rbacgen"), shown.waived), indent=2)
    if output_format == "github":
        return formats.as_github(linted, shown.waived)
    if output_format == "markdown":
        return formats.as_markdown(linted, shown)
    from rbacgen.outputs.results.excerpts import Excerpts

    return formats.as_text(linted, shown, Excerpts(), use_colour())
