"""`rbacgen render`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from rbacgen.cli.given import given_flags
from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.runner import finish

if TYPE_CHECKING:
    from rbacgen.sources.source import Options


@click.command(
    epilog=example("""
        rbacgen render | kubectl apply -f -
        rbacgen render builtin@1.33 --feature-gates DRADeviceTaints=true -o manifests
        rbacgen render --namespace team-a --name-prefix blue- --namespaced team-a,team-b
        rbacgen render --format helm-rules -o charts/backup
        rbacgen render --all --check
    """)
)
@click.argument("spec", metavar="[SOURCE]", type=SOURCE, required=False)
@click.option(
    "-o",
    "--output",
    "path",
    metavar="DIR",
    type=click.Path(readable=False),
    help="Write files into this folder. For olm: the ClusterServiceVersion's file.",
)
@format_option("yaml", "json", "helm", "helm-rules", "kustomize", "olm")
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if writing would change a file.")
@click.option("--all", "all_outputs", is_flag=True, help="Render each [[output]] of the configuration.")
@click.option(
    "--layout",
    type=click.Choice(["kind", "object", "namespace"]),
    help="With -o: what gets a file of its own. [default: kind]",
)
@click.option("-n", "--namespace", metavar="NAMESPACE", help="Move the controllers to this namespace.")
@click.option(
    "--name-prefix", metavar="PREFIX", default="", help="Put this, such as blue-, before every name."
)
@click.option(
    "--namespaced", metavar="A,B", multiple=True, help="Grant in these namespaces, not cluster-wide."
)
@click.option(
    "--cluster-scoped",
    metavar="RESOURCE.GROUP",
    multiple=True,
    help="With --namespaced: a custom resource that has no namespace.",
)
@click.option(
    "--use-release-namespace", is_flag=True, help="Helm: by default, follow the release's namespace."
)
@click.option(
    "--chart-name", metavar="NAME", help="Helm: the chart's name. [default: rbac; for helm-rules, its own]"
)
@click.option("--chart-version", metavar="X.Y.Z", help="Helm: the chart's version. [default: 0.1.0]")
@click.option(
    "--template-only", is_flag=True, help="Helm: write only the template, into a chart of your own."
)
@click.option(
    "--values-path",
    metavar="PATH",
    help="With --template-only or helm-rules: where your values hold the gates. [default: featureGates]",
)
@source_options
def command(
    spec: str | None, output_format: str, check: bool, all_outputs: bool, options: Options, **flags: Any
) -> None:
    """Write a source as YAML or JSON, for Helm or kustomize, or into an OLM bundle."""
    from rbacgen.commands.render import render, render_all
    from rbacgen.outputs.shipping.output import Output

    others = given_flags(but=("check", "all_outputs", "kubeconfig"))
    if all_outputs and others:
        raise click.UsageError(f"--all takes its settings from the configuration, and not {others[0]}.")
    all_outputs |= check and not others
    if all_outputs:
        result = render_all(options, check=check)
    else:
        result = render(spec, Output(format=output_format, **flags), options, check=check)
    if not check:
        return finish(result, "text", lambda: result.text)
    from rbacgen.outputs.results.render import checked_as_text

    again = "rbacgen render --all" if all_outputs else "the same without --check"
    return finish(result, "text", lambda: checked_as_text(result, again), lists_doubts=True)
