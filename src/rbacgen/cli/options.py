"""The flags that commands share."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rbacgen.sources.source import Options

Command = Callable[..., Any]

_SOURCE_FLAGS = (
    click.option(
        "--release",
        metavar="1.NN",
        help="The Kubernetes release, or latest. [default: the configuration's or the policy's]",
    ),
    click.option("--install", metavar="NAME", is_eager=True, help="One [install.NAME] of the configuration."),
    click.option("--feature-gates", metavar="A=true,B=false", multiple=True, help="Gates to set."),
    click.option(
        "--default-namespace",
        metavar="NAMESPACE",
        help="For manifests that name none, and for a chart. [default: default]",
    ),
    click.option("--skip-invalid", is_flag=True, help="Go on past objects that the server would refuse."),
    click.option("--no-builtin", is_flag=True, help="Don't put the built-in policy beneath the sources."),
    click.option(
        "--kubeconfig", metavar="FILE", type=click.Path(readable=False), help="For a cluster source."
    ),
    click.option(
        "--values",
        "values_files",
        metavar="FILE",
        type=click.Path(readable=False),
        multiple=True,
        help="A values file for a helm: source; repeat it for several.",
    ),
    click.option("--helm-release", metavar="NAME", help="For a helm: source. [default: release-name]"),
    click.option(
        "--charts",
        metavar="DIR",
        type=click.Path(readable=False),
        help="Where deployed charts lie, as NAME-VERSION.tgz. [default: the configuration's]",
    ),
    click.option(
        "--pull-script", is_flag=True, help="Only print a script that pulls the charts which are missing."
    ),
    click.option(
        "--role-name", metavar="NAME", default="manager-role", show_default=True, help="For a go: source."
    ),
)


def source_options(command: Command) -> Command:
    """Add the flags that say how to load sources, and pass them on as `options`."""

    @functools.wraps(command)
    def with_options(
        release: str | None,
        install: str | None,
        feature_gates: tuple[str, ...],
        default_namespace: str | None,
        skip_invalid: bool,
        no_builtin: bool,
        kubeconfig: str | None,
        values_files: tuple[str, ...],
        helm_release: str | None,
        charts: str | None,
        pull_script: bool,
        role_name: str,
        **others: Any,
    ) -> Any:
        from rbacgen.sources.source import Options

        options = Options(
            release=release or None,
            install=install or "",
            feature_gates=",".join(filter(None, feature_gates)),
            default_namespace="default" if default_namespace is None else default_namespace,
            namespace_given=default_namespace is not None,
            values=values_files,
            helm_release=helm_release,
            charts=(charts,) if charts else (),
            role_name=role_name,
            skip_invalid=skip_invalid,
            no_builtin=no_builtin,
            kubeconfig=kubeconfig,
        )
        if pull_script:
            return _print_pull_script(others, options)
        return command(options=options, **others)

    return functools.reduce(lambda decorated, flag: flag(decorated), reversed(_SOURCE_FLAGS), with_options)


def _print_pull_script(arguments: dict[str, Any], options: Options) -> None:
    from rbacgen.commands.pulls import pull_script
    from rbacgen.support.text import one_or_more

    names = (each.name or "" for each in click.get_current_context().command.params if each.type is SOURCE)
    specs = [spec for name in names for spec in one_or_more(arguments[name] or ())]
    click.echo(pull_script(specs, options), nl=False)


class _Input(click.Path):
    """Not every source is a path, but this type makes a shell complete file names."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # Refused here, the first reader does not stumble over what was meant for the second.
        if value == "-" and ctx and not ctx.resilient_parsing:
            if ctx.meta.get(__name__):
                from rbacgen.support.disk import stdin_twice

                raise stdin_twice()
            ctx.meta[__name__] = True
        return super().convert(value, param, ctx)


SOURCE = _Input(readable=False, allow_dash=True)


def _or_configured(
    context: click.Context, _option: click.Parameter, specs: tuple[str, ...]
) -> tuple[str, ...]:
    from rbacgen.sources.loading import default_specs
    from rbacgen.sources.source import Options

    return default_specs(specs, Options(install=context.params.get("install") or ""))


sources_option = click.option(
    "-f",
    "--source",
    "specs",
    metavar="SOURCE",
    type=SOURCE,
    multiple=True,
    callback=_or_configured,
    help="Where the RBAC comes from; repeat it for several. [default: the configuration's, or policy]",
)


def format_option(*formats: str) -> Callable[[Command], Command]:
    """The first format is the default."""
    return click.option(
        "--format", "output_format", type=click.Choice(formats), default=formats[0], show_default=True
    )


def example(text: str) -> str:
    """An epilog that Click leaves unwrapped."""
    lines = textwrap.dedent(text).strip().splitlines()
    return "\n".join(["\b", "Examples:" if len(lines) > 1 else "Example:", *(f"  {line}" for line in lines)])
