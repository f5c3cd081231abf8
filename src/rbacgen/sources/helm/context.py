"""The `$` that Helm gives a template."""

from __future__ import annotations

from rbacgen.sources.helm.chart import Chart
from rbacgen.sources.helm.flow import ANY_TEMPLATE, CONTEXT, UNKNOWN, At, Collection, Possibility, Read
from rbacgen.support.disk import decode


def context_of(chart: Chart, template: str) -> Collection:
    subcharts = Collection()
    for each in chart.subcharts:
        subcharts.entries[each.name] = {context_of(each, template), Read((*each.prefix, CONTEXT), "visit")}
    described = _collection(Name=chart.name, Version=UNKNOWN, AppVersion=UNKNOWN)
    if "{{" in decode(chart.files.get("Chart.yaml", b"")):
        described.entries[None] = set(ANY_TEMPLATE)
    context = _collection(
        Values=At(chart.prefix),
        Files=Collection(files=chart.files),
        Template=_collection(Name=template, BasePath=f"{chart.full_name}/templates"),
        Chart=described,
        Subcharts=subcharts,
        Release=At((CONTEXT, "Release")),
        Capabilities=At((CONTEXT, "Capabilities")),
    )
    context.shared_at = chart.prefix
    return context


def _collection(**entries: Possibility) -> Collection:
    made = Collection()
    made.entries.update((key, {value}) for key, value in entries.items())
    return made
