"""The Python API for asking questions. The names for declaring a policy are in `rbacgen` itself."""

from rbacgen.access.aggregation import effective_rules
from rbacgen.access.authorizer import Authorizer, Decision, Grant, Identity
from rbacgen.access.holdings import holdings
from rbacgen.access.members import Members
from rbacgen.access.near_misses import near_misses
from rbacgen.access.questions import interpret
from rbacgen.analyses.audit.findings import Findings
from rbacgen.analyses.diff.difference import Difference
from rbacgen.analyses.diff.gate_effects import gate_statuses
from rbacgen.analyses.drift import find_drift, load_sides, remedies
from rbacgen.analyses.fixtures.suite import Suite
from rbacgen.analyses.lint import Finding, Installer, LintSettings, lint
from rbacgen.commands.audit import audit
from rbacgen.commands.check import Checked, check
from rbacgen.commands.describe import Description, describe
from rbacgen.commands.diff import compare
from rbacgen.commands.drift import DriftReport, check_drift
from rbacgen.commands.gates import GateListing, list_gates
from rbacgen.commands.import_ import ImportResult, import_sources
from rbacgen.commands.init import init
from rbacgen.commands.lint import installer_role, lint_sources, load_installer
from rbacgen.commands.needs import Needs, needs
from rbacgen.commands.questions import Answer, Answers, Holders, can_i, can_i_batch, who_can
from rbacgen.commands.render import Rendered, render, render_all
from rbacgen.commands.report import Report, html_report, report
from rbacgen.commands.review import Review, review
from rbacgen.commands.scaffold import Scaffolding
from rbacgen.config import load_config
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.matching import Permission, Request
from rbacgen.model.objects import Key
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.importer import import_policy, write_package
from rbacgen.outputs.render.folder import write_manifests
from rbacgen.outputs.render.helm import Values, chart_files, rules_file, template_file, write_chart
from rbacgen.outputs.render.kustomize import write_kustomize
from rbacgen.outputs.render.yaml_text import yaml_documents
from rbacgen.outputs.shipping.output import Output
from rbacgen.outputs.transform.namespaced import namespaced
from rbacgen.outputs.transform.relocate import relocate
from rbacgen.result import Result
from rbacgen.sources.loading import load
from rbacgen.sources.read.members import load_members
from rbacgen.sources.source import Options, Source
from rbacgen.sources.views import View, view

__all__ = [
    "Answer",
    "Answers",
    "Authorizer",
    "Checked",
    "Decision",
    "Description",
    "Diagnostic",
    "Difference",
    "DriftReport",
    "Finding",
    "Findings",
    "GateListing",
    "Grant",
    "Holders",
    "Identity",
    "ImportResult",
    "Installer",
    "Key",
    "LintSettings",
    "Members",
    "Needs",
    "Options",
    "Output",
    "Permission",
    "Rbac",
    "RbacgenError",
    "Rendered",
    "Report",
    "Request",
    "Result",
    "Review",
    "Scaffolding",
    "Source",
    "Suite",
    "Values",
    "View",
    "audit",
    "can_i",
    "can_i_batch",
    "chart_files",
    "check",
    "check_drift",
    "compare",
    "describe",
    "effective_rules",
    "find_drift",
    "gate_statuses",
    "holdings",
    "html_report",
    "import_policy",
    "import_sources",
    "init",
    "installer_role",
    "interpret",
    "lint",
    "lint_sources",
    "list_gates",
    "load",
    "load_config",
    "load_installer",
    "load_members",
    "load_sides",
    "namespaced",
    "near_misses",
    "needs",
    "relocate",
    "remedies",
    "render",
    "render_all",
    "report",
    "review",
    "rules_file",
    "template_file",
    "view",
    "who_can",
    "write_chart",
    "write_kustomize",
    "write_manifests",
    "write_package",
    "yaml_documents",
]
