"""A Helm chart in which gates, releases, the namespace and the prefix are chosen at install time."""

from rbacgen.render.helm.chart import GATES_PATH, chart_files, template_file
from rbacgen.render.helm.values import Values, departures

__all__ = ["GATES_PATH", "Values", "chart_files", "departures", "template_file"]
