"""`rbacgen render`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.output import emit, note
from rbacgen.errors import RbacgenError
from rbacgen.text import printable

if TYPE_CHECKING:
    from rbacgen.model.objects import Rbac
    from rbacgen.render.helm import Values
    from rbacgen.sources import Options, View


class _Flags(NamedTuple):
    namespace: str | None
    name_prefix: str
    namespaced: tuple[str, ...]
    cluster_scoped: tuple[str, ...]
    use_release_namespace: bool
    chart_name: str | None
    chart_version: str | None
    template_only: bool
    values_path: str | None


_WHOLE_CHART_FLAGS = ("use_release_namespace", "chart_name", "chart_version")


@click.command(
    epilog=example("""
        rbacgen render | kubectl apply -f -
        rbacgen render builtin@1.33 --feature-gates DRADeviceTaints=true -o manifests
        rbacgen render --namespace team-a --name-prefix blue- --namespaced team-a,team-b
        rbacgen render --format helm -o chart
    """)
)
@click.argument("spec", metavar="[SOURCE]", type=SOURCE, default="policy")
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="Write files into this folder.",
)
@format_option("yaml", "json", "helm", "kustomize")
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
@click.option("--chart-name", metavar="NAME", help="Helm: the chart's name. [default: rbac]")
@click.option("--chart-version", metavar="X.Y.Z", help="Helm: the chart's version. [default: 0.1.0]")
@click.option(
    "--template-only", is_flag=True, help="Helm: write only the template, into a chart of your own."
)
@click.option(
    "--values-path",
    metavar="PATH",
    help="With --template-only: where your values hold the gates. [default: featureGates]",
)
@source_options
def command(spec: str, output: str | None, output_format: str, options: Options, **given: Any) -> None:
    """Write a source as YAML, JSON, a Helm chart or a kustomize folder."""
    from rbacgen.lint import dead_rules
    from rbacgen.sources import View, load

    flags = _Flags(**given)
    _check_usage(flags, output_format, output)
    folder = None if output is None else Path(output)
    view = View([load(spec, options)], options)
    for finding in dead_rules(view):
        note(str(finding._replace(severity="warning")))
    rbac = _confined(_relocated(view, flags), view, flags)
    if output_format == "helm":
        _write_chart(view, flags, folder)
    elif folder is None:
        emit(_as_text(rbac, output_format))
    else:
        _write_folder(rbac, output_format, folder)


def _check_usage(flags: _Flags, output_format: str, output: str | None) -> None:
    def refuse(names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if getattr(flags, name) not in (None, False, (), ""):
                raise click.UsageError(f"--{name.replace('_', '-')} {reason}")

    # As when a shell variable is unset.
    for flag, value in (("--output", output), ("--namespace", flags.namespace)):
        if value == "":
            raise click.UsageError(f"{flag} is empty. Give it a value, or leave it out.")
    if not flags.namespaced:
        refuse(("cluster_scoped",), "needs --namespaced.")
    if output_format != "helm":
        refuse((*_WHOLE_CHART_FLAGS, "template_only", "values_path"), "needs --format helm.")
    else:
        pipe = "rbacgen render --namespaced A,B | rbacgen render - --format helm -o DIR"
        refuse(
            ("namespaced",), f"works on one setting, and a chart has many. For a chart of one, run: {pipe}"
        )
    if flags.template_only:
        refuse(
            (*_WHOLE_CHART_FLAGS, "namespace", "name_prefix"), "goes into files that --template-only omits."
        )
        return
    refuse(("values_path",), "needs --template-only.")
    if output is None and output_format in ("helm", "kustomize"):
        raise click.UsageError(f"--format {output_format} writes a folder. Add -o DIR.")


def _relocated(view: View, flags: _Flags) -> Rbac:
    (source,) = view.sources
    if not (flags.namespace or flags.name_prefix):
        return source.rbac
    from rbacgen.model.settings import Setting
    from rbacgen.render.relocate import Placement, Relocation, controller_accounts

    relocation = Relocation(
        (source.policy or source.rbac).objects,
        Placement(flags.namespace or "", flags.name_prefix),
        controller_accounts(source.policy),
        [item.key for item in view.base],
    )
    rbac = relocation.resolved(source.setting or Setting())
    for text in relocation.notes():
        note(f"note: {printable(text)}")
    return rbac


def _confined(rbac: Rbac, view: View, flags: _Flags) -> Rbac:
    if not flags.namespaced:
        return rbac
    from rbacgen.access.aggregation import effective_rules
    from rbacgen.render.namespaced import namespaced

    rules = effective_rules(rbac.on_top_of(view.base))
    rbac, notes = namespaced(
        rbac, _words(flags.namespaced), view.catalogue, rules, _words(flags.cluster_scoped)
    )
    for text in notes:
        note(f"note: {printable(text)}")
    return rbac


def _words(lists: tuple[str, ...]) -> list[str]:
    return [word.strip() for listed in lists for word in listed.split(",") if word.strip()]


def _as_text(rbac: Rbac, output_format: str) -> str:
    if output_format == "json":
        from rbacgen.render.json_list import json_list

        return json_list(rbac)
    from rbacgen.render.yaml_text import yaml_documents

    return yaml_documents(rbac)


def _write_folder(rbac: Rbac, output_format: str, folder: Path) -> None:
    from rbacgen.render.folder import write_manifests
    from rbacgen.render.json_list import write_json
    from rbacgen.render.kustomize import write_kustomize

    {"yaml": write_manifests, "json": write_json, "kustomize": write_kustomize}[output_format](folder, rbac)


def _write_chart(view: View, flags: _Flags, folder: Path | None) -> None:
    from rbacgen.disk import write_files
    from rbacgen.render import helm
    from rbacgen.render.generated import refuse_foreign

    (source,) = view.sources
    content, existing, values = source.policy or source.rbac, [i.key for i in view.base], _values(view, flags)
    if not flags.template_only:
        identity = {"name": flags.chart_name, "version": flags.chart_version}
        files = helm.chart_files(
            content, values, existing=existing, **{k: v for k, v in identity.items() if v}
        )
        remedy = "Delete it, or add --template-only to leave the chart's other files to you."
    elif values != helm.Values():
        raise RbacgenError(
            "gates and a release go into values.yaml, which --template-only omits",
            "Set them in your chart's values.",
        )
    else:
        files = helm.template_file(content, flags.values_path or helm.GATES_PATH, existing=existing)
        remedy = "Rename or delete it."
    if folder is None:
        emit("".join(files.values()))
        return
    refuse_foreign(folder, files, remedy)
    write_files(folder, files)
    if not (folder / "Chart.yaml").exists():
        note(f"warning: {printable(str(folder))} has no Chart.yaml; -o names the chart's own folder")


def _values(view: View, flags: _Flags) -> Values:
    """What the command line chose becomes the chart's defaults."""
    from rbacgen.model.settings import parse_feature_gates
    from rbacgen.render import helm

    (source,) = view.sources
    gates, release = {}, None
    if source.policy and source.setting:
        gates = helm.departures(
            source.policy, source.setting, parse_feature_gates(view.options.feature_gates)
        )
        releases = source.policy.releases
        if releases and (view.options.release or source.release != releases[-1]):
            release = source.release
    return helm.Values(gates, release, flags.namespace or "", flags.use_release_namespace, flags.name_prefix)
