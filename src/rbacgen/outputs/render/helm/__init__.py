"""Helm templates, in which gates and releases are chosen at install time."""

from rbacgen.outputs.render.helm.chart import NAME, VERSION, chart_files, chart_notes, template_file
from rbacgen.outputs.render.helm.gate_table import GATES_PATH
from rbacgen.outputs.render.helm.rules import absent_values, name_of_chart, rules_file
from rbacgen.outputs.render.helm.values import Values, values_for
from rbacgen.outputs.render.helm.writing import changed_defaults, plan_chart, write_chart

__all__ = [
    "GATES_PATH",
    "NAME",
    "VERSION",
    "Values",
    "absent_values",
    "changed_defaults",
    "chart_files",
    "chart_notes",
    "name_of_chart",
    "plan_chart",
    "rules_file",
    "template_file",
    "values_for",
    "write_chart",
]
