"""`rbacgen describe`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from rbacgen.cli.members import members_option
from rbacgen.cli.options import example, format_option, source_options, sources_option
from rbacgen.cli.runner import finish

if TYPE_CHECKING:
    from rbacgen.access.members import Members
    from rbacgen.sources.source import Options


@click.command(
    epilog=example("""
        rbacgen describe ClusterRole/view -f builtin
        rbacgen describe system:serviceaccount:ops:backup
    """)
)
@click.argument("who_or_role")
@click.option(
    "-n", "--namespace", default="", help="Which account or Role is meant, where several share a name."
)
@click.option("--as-group", "groups", metavar="GROUP", multiple=True, help="A group that the subject is in.")
@members_option
@sources_option
@source_options
@format_option("text", "json")
def command(
    who_or_role: str,
    namespace: str,
    groups: tuple[str, ...],
    members: Members | None,
    specs: tuple[str, ...],
    options: Options,
    output_format: str,
) -> None:
    """Show all that a subject or a role may do.

    WHO_OR_ROLE is a name, or User/NAME, Group/NAME, ServiceAccount/NAMESPACE/NAME, ClusterRole/NAME or
    Role/NAMESPACE/NAME. What a subject holds through its implicit groups is included.
    """
    from rbacgen.commands.describe import describe
    from rbacgen.outputs.results.description import description_text
    from rbacgen.sources.views import view

    found = describe(view(specs, options), who_or_role, namespace=namespace, groups=groups, members=members)
    finish(found, output_format, lambda: description_text(found))
