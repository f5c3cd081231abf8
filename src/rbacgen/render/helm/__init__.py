"""A Helm chart in which gates, releases, the namespace and the prefix are chosen at install time."""

from rbacgen.render.helm.chart import GATES_PATH, NAME, VERSION, chart_files, template_file
from rbacgen.render.helm.values import Values, values_for
from rbacgen.render.helm.writing import write_chart

__all__ = [
    "GATES_PATH",
    "NAME",
    "VERSION",
    "Values",
    "chart_files",
    "template_file",
    "values_for",
    "write_chart",
]
