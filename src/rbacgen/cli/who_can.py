"""`rbacgen who-can`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from rbacgen.cli.members import members_option
from rbacgen.cli.options import example, format_option, source_options, sources_option
from rbacgen.cli.runner import finish
from rbacgen.support.text import counted

if TYPE_CHECKING:
    from rbacgen.access.members import Members
    from rbacgen.sources.source import Options


@click.command(
    epilog=example("""
        rbacgen who-can get secrets -n web -f manifests/
        rbacgen who-can create pods/exec --anywhere -f cluster
        rbacgen who-can -n prod --indirectly --members members.csv
    """)
)
@click.argument("verb", default="")
@click.argument("resource", default="")
@click.argument("name", default="")
@click.option("-n", "--namespace", default="", help="Without it, the request has no namespace.")
@click.option(
    "-A", "--anywhere", is_flag=True, help="Add those who may in some namespace, or for some names."
)
@click.option("--subresource", default="", help="As in kubectl; RESOURCE may then be TYPE/NAME.")
@click.option("--indirectly", is_flag=True, help="Add those who reach it through a chain of steps.")
@members_option
@sources_option
@source_options
@format_option("text", "json")
def command(
    verb: str,
    resource: str,
    name: str,
    namespace: str,
    anywhere: bool,
    subresource: str,
    indirectly: bool,
    members: Members | None,
    specs: tuple[str, ...],
    options: Options,
    output_format: str,
) -> None:
    """List the subjects that may make a request.

    RESOURCE is resource[.group][/subresource] or a /url. The group system:masters always may.
    With only -n, list everybody who has any access in that namespace.
    """
    from rbacgen.commands.questions import who_can
    from rbacgen.outputs.results.answers import holders_text
    from rbacgen.sources.views import view

    if not (resource if verb else namespace):
        raise click.UsageError("Give VERB and RESOURCE, or only -n NAMESPACE for any access there.")
    found = who_can(
        view(specs, options),
        verb,
        resource,
        name,
        namespace=namespace,
        subresource=subresource,
        anywhere=anywhere,
        indirectly=indirectly,
        members=members,
    )
    others = counted(found.unlisted, "more subject")
    hint = f"note: {others} may in some namespace, or for some names; --anywhere lists them"
    finish(found, output_format, lambda: holders_text(found), closing=[hint] if found.unlisted else [])
