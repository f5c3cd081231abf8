"""The HTML report. Every answer in it is worked out here; the page only shows them."""

from rbacgen.outputs.report.page import html_report

__all__ = ["html_report"]
