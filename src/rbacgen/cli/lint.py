"""`rbacgen lint`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.runner import finish
from rbacgen.outputs.results.streams import emit, json_text, note, use_colour

if TYPE_CHECKING:
    from rbacgen.analyses.lint.engine import Outcome
    from rbacgen.sources.source import Options


def _list_checks(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        from rbacgen.analyses.lint.engine import CHECKS

        emit("\n".join(f"{name:<24} {severity:<8} {summary}" for name, severity, summary in CHECKS.values()))
        context.exit()


@click.command(
    epilog=example("""
        rbacgen lint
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
    show_waived: bool | None,
    options: Options,
    **choices: Any,
) -> None:
    """Find rules that grant nothing, and rules that grant too much."""
    from rbacgen.analyses.lint.installer import DEFAULT_MODE
    from rbacgen.commands.lint import installer_role, lint_sources, load_installer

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
    outcome = lint_sources(specs, options, installer=who, **choices)
    # Its JSON takes the same choice as its other formats, so it is written with them.
    text = partial(_text, outcome, output_format, show_waived)
    finish(outcome, "text", text, lists_doubts=output_format not in ("json", "sarif"))


def _text(outcome: Outcome, output_format: str, show_waived: bool | None) -> str:
    from rbacgen.outputs.results import lint as formats

    if output_format == "json":
        return json_text(outcome.as_json() | formats.as_json(outcome, show_waived))
    if output_format == "sarif":
        import json
        from importlib.metadata import version

        from rbacgen.outputs.results.sarif import as_sarif

        return json.dumps(as_sarif(outcome, version("rbacgen"), show_waived), indent=2)
    if output_format == "github":
        return formats.as_github(outcome, show_waived)
    if output_format == "markdown":
        return formats.as_markdown(outcome, show_waived)
    from rbacgen.outputs.results.excerpts import Excerpts

    return formats.as_text(outcome, Excerpts(), use_colour(), show_waived)
