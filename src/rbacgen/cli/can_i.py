"""`rbacgen can-i`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options, sources_option
from rbacgen.cli.runner import finish

if TYPE_CHECKING:
    from rbacgen.sources.source import Options


@click.command(
    epilog=example("""
        rbacgen can-i list deploy -n web --as system:serviceaccount:ops:backup
        rbacgen can-i create pods/exec my-pod -n web --as ann --as-group devs -f manifests/
        rbacgen can-i --batch reviews.jsonl -f cluster
    """)
)
@click.argument("verb", required=False)
@click.argument("resource", required=False)
@click.argument("name", default="")
@click.option("--as", "user", metavar="USER", help="An account is system:serviceaccount:NAMESPACE:NAME.")
@click.option("--as-group", "groups", metavar="GROUP", multiple=True, help="A group of that user.")
@click.option("-n", "--namespace", default="", help="Without it, the request has no namespace.")
@click.option("--subresource", default="", help="As in kubectl; RESOURCE may then be TYPE/NAME.")
@click.option("--indirectly", is_flag=True, help="Also count a chain of steps, and print it.")
@click.option("--batch", metavar="FILE", type=SOURCE, help="Answer one SubjectAccessReview a line.")
@sources_option
@source_options
@format_option("text", "json")
def command(
    verb: str | None,
    resource: str | None,
    name: str,
    user: str | None,
    groups: tuple[str, ...],
    namespace: str,
    subresource: str,
    indirectly: bool,
    batch: str | None,
    specs: tuple[str, ...],
    options: Options,
    output_format: str,
) -> None:
    """Say whether a request is allowed, and why.

    RESOURCE is resource[.group][/subresource] or a /url. A kind or a short name works too.
    """
    from rbacgen.commands.questions import can_i
    from rbacgen.outputs.results.answers import answer_text
    from rbacgen.sources.views import view

    if batch is not None:
        if verb or user or groups or namespace or subresource or indirectly:
            raise click.UsageError("--batch takes whole questions from its file; give no other.")
        _answer_batch(batch, specs, options, output_format)
        return
    if verb is None or resource is None or not user:
        raise click.UsageError("Give VERB, RESOURCE and --as USER, or --batch FILE.")
    answer = can_i(
        view(specs, options),
        verb,
        resource,
        name,
        user=user,
        groups=groups,
        namespace=namespace,
        subresource=subresource,
        indirectly=indirectly,
    )
    finish(answer, output_format, lambda: answer_text(answer))


def _answer_batch(file: str, specs: tuple[str, ...], options: Options, output_format: str) -> None:
    from rbacgen.commands.questions import can_i_batch
    from rbacgen.sources.views import view

    result = can_i_batch(view(specs, options), file)
    finish(result, output_format, lambda: "".join(["yes\n" if each else "no\n" for each in result.answers]))
