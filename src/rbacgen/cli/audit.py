"""`rbacgen audit`: replay logs against a source."""

from __future__ import annotations

from collections.abc import Sequence

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options, sources_option
from rbacgen.cli.runner import finish
from rbacgen.sources.source import Options
from rbacgen.sources.views import view


@click.command(
    "audit",
    epilog=example(
        "rbacgen audit audit.log.gz --unused\n"
        "rbacgen audit audit.log -f rbac.yaml --shrink backup > narrow.yaml\n"
        "kubectl logs deployment/backup | rbacgen audit - -f rbac.yaml"
    ),
)
@click.argument("logs", metavar="LOG...", type=SOURCE, nargs=-1, required=True)
@sources_option
@click.option(
    "--user",
    "users",
    metavar="USER",
    multiple=True,
    help="Check this user in place of those that the sources concern. Repeatable; * is a wildcard.",
)
@click.option("--unused", is_flag=True, help="Also list the permissions that no request used.")
@click.option(
    "--shrink",
    "roles",
    metavar="ROLE",
    multiple=True,
    help="Print the narrowest roles that allow what was done through ROLE.",
)
@click.option("--keep-scope", is_flag=True, help="With --shrink: leave cluster-wide bindings cluster-wide.")
@click.option("--by-name", is_flag=True, help="With --shrink: allow only the objects that were seen.")
@format_option("text", "json", "yaml", "python")
@source_options
def command(
    logs: Sequence[str],
    specs: Sequence[str],
    users: Sequence[str],
    unused: bool,
    roles: Sequence[str],
    keep_scope: bool,
    by_name: bool,
    output_format: str,
    options: Options,
) -> None:
    """Find the permissions that logs show to be missing.

    A LOG is an API server's audit log, a cloud's export of it, a table of requests with counts,
    or any log with "is forbidden" messages; - is stdin.
    Exits 1 if anything is missing, unexplained or not understood.
    """
    from rbacgen.commands.audit import audit
    from rbacgen.outputs.results.audit import as_text

    if len(roles) > 1:
        raise click.UsageError("--shrink takes one role. Run the command once for each.")
    shrink = roles[0] if roles else None
    if shrink is None and (keep_scope or by_name or output_format in ("yaml", "python")):
        raise click.UsageError(
            "--keep-scope, --by-name and the formats yaml and python go with --shrink ROLE."
        )
    if shrink is not None and unused and output_format != "json":
        raise click.UsageError("--shrink prints manifests, so --unused goes with it only in --format json.")
    findings = audit(
        logs,
        view(specs, options),
        users=users,
        unused=unused,
        shrink=shrink,
        keep_scope=keep_scope,
        by_name=by_name,
    )

    def text() -> str:
        if not findings.shrunk:
            return as_text(findings)
        from rbacgen.outputs.results.shrunk import as_python, as_yaml

        return (as_python if output_format == "python" else as_yaml)(findings, findings.shrunk)

    finish(findings, output_format, text, lists_doubts=not findings.shrunk)
