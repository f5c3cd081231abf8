"""A Helm chart in which gates, releases, the namespace and the prefix are chosen at install time."""

from rbacgen.render.helm.chart import GATES_PATH, NAME, VERSION, chart_files, template_file, write_chart
from rbacgen.render.helm.values import Values, values_for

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
