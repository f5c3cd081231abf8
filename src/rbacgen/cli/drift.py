"""`rbacgen drift`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.runner import finish
from rbacgen.outputs.results.streams import use_colour

if TYPE_CHECKING:
    from rbacgen.sources.source import Options


@click.command(
    epilog=example("""
        rbacgen drift --owned-by app.kubernetes.io/managed-by=rbacgen
        rbacgen drift --live cluster:staging --live cluster:prod --ignore 'ClusterRoleBinding/eks:*'
        rbacgen drift manifests/ --live dump.yaml --format json
    """)
)
@click.argument("spec", metavar="[SOURCE]", type=SOURCE, required=False)
@click.option(
    "--live",
    "live_specs",
    metavar="SOURCE",
    type=SOURCE,
    multiple=True,
    help="A cluster, or a dump of it; repeat it for several. [default: cluster]",
)
@click.option(
    "--owned-by",
    metavar="LABEL=VALUE",
    multiple=True,
    help="The policy owns the objects with this label, and the users and groups that it binds.",
)
@click.option("--ignore", metavar="PATTERN", multiple=True, help="Objects to pass over, as KIND/NAME with *.")
@click.option(
    "--grouped", is_flag=True, help="In JSON, give rules with their holders, not single permissions."
)
@format_option("text", "json")
@source_options
def command(
    spec: str | None,
    live_specs: tuple[str, ...],
    owned_by: tuple[str, ...],
    ignore: tuple[str, ...],
    grouped: bool,
    output_format: str,
    options: Options,
) -> None:
    """Show where a cluster departs from SOURCE, and how to mend it.

    It only reads. Unless a release is given, a policy is resolved for the cluster's. Exit 1 means drift.
    """
    from rbacgen.commands.drift import check_drift
    from rbacgen.outputs.results.drift import drift_text

    report = check_drift(spec, live_specs, options, owned_by=owned_by, ignore=ignore)
    drifted, closing = [each for each in report.clusters if each.difference], []
    if any(each.is_dump for each in drifted):
        closing.append(
            "note: the commands go to kubectl's current context; check that it is the dump's cluster"
        )
    if drifted and spec == "-":
        closing.append("note: `rbacgen render -` needs the same manifests piped in again")
    text = partial(drift_text, report, use_colour())
    finish(report, output_format, text, lists_doubts=True, closing=closing, grouped=grouped)
