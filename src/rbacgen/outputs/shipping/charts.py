"""The Helm formats: a whole chart, its template alone, or only the rules."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.outputs.render import helm
from rbacgen.outputs.render.generated import Plan
from rbacgen.outputs.shipping.output import Output
from rbacgen.sources.views import View


def chart_content(
    view: View, output: Output, folder: Path | None, tell: Callable[[Diagnostic], None]
) -> str | Plan:
    files = _files(view, output, folder, tell)
    if folder is None:
        return "".join(files.values())
    plan = helm.plan_chart(folder, files)
    for each in helm.changed_defaults(plan):
        tell(each)
    if "Chart.yaml" not in files and not (folder / "Chart.yaml").exists():
        message = f"{folder} has no Chart.yaml; -o names the chart's own folder"
        tell(Diagnostic(message, code="no-chart", severity="warning"))
    return plan


def _files(
    view: View, output: Output, folder: Path | None, tell: Callable[[Diagnostic], None]
) -> dict[str, str]:
    """The gates and the release that were chosen become a whole chart's defaults."""
    (source,), options = view.sources, view.options
    content, values = source.policy or source.conditional, helm.Values()
    existing = [item.key for item in view.base] if output.format == "helm" else []
    if source.setting:
        values = helm.values_for(content, source.setting, options.feature_gates, pin=bool(options.release))
    if output.format == "helm" and not output.template_only:
        values = replace(
            values,
            namespace=output.namespace or "",
            use_release_namespace=output.use_release_namespace,
            prefix=output.name_prefix,
        )
        name, version = output.chart_name or helm.NAME, output.chart_version or helm.VERSION
        files = helm.chart_files(content, values, name=name, version=version, existing=existing)
        for each in helm.chart_notes(content, values):
            tell(each)
        return files
    # The configuration's release is only a default, and a chart leaves the release to the cluster.
    is_configured = not options.release and values.release == options.chosen_release
    # A release after the policy's default one makes the template cover the releases up to it.
    is_later = bool(source.policy and source.policy.up_to(values.release) is not source.policy.up_to(None))
    if values.gates or (values.release and not (is_configured or is_later)):
        omitting = "--template-only" if output.template_only else "helm-rules"
        message = f"gates and a release go into values.yaml, which {omitting} omits"
        raise RbacgenError(message, "Set them in your chart's values.")
    values_path = output.values_path or helm.GATES_PATH
    if output.template_only:
        return helm.template_file(content, values_path, existing=existing, through=values.release)
    name = output.chart_name or helm.name_of_chart(folder)
    for each in helm.absent_values(content, folder, values_path) if folder else ():
        tell(each)
    return helm.rules_file(content, name, values_path, through=values.release, tell=tell)
