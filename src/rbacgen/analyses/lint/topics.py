"""Every check, under its topic. Text and the manual take the topics in this order."""

from __future__ import annotations

from types import ModuleType
from typing import NamedTuple

from rbacgen.analyses.lint.checks import (
    bindings,
    chart_options,
    declarations,
    entries,
    escalation,
    exclusions,
    gating,
    installs,
    nodes,
    omissions,
    operands,
    privileges,
    requests,
    stale,
    subjects,
    workloads,
)
from rbacgen.analyses.lint.context import SOURCE_CHECKS
from rbacgen.analyses.lint.finding import Check
from rbacgen.analyses.lint.rule_context import RULE_CHECKS

_ALL = (
    *RULE_CHECKS.checks,
    *privileges.PRIVILEGE_CHECKS,
    *SOURCE_CHECKS.checks,
    *installs.INSTALLER_CHECKS.checks,
    *stale.WAIVER_CHECKS.checks,
)
"""Importing a module has added its checks to their families."""
CHECKS = {check.name: check for check in sorted(_ALL)}


class Topic(NamedTuple):
    title: str
    modules: tuple[ModuleType, ...]
    text: str = ""
    """What holds for all its checks."""

    @property
    def checks(self) -> list[Check]:
        return [check for module in self.modules for check in _ALL if check.module == module.__name__]


INSTALLING = Topic("Will it install?", (installs, operands))
TOPICS = (
    INSTALLING,
    Topic(
        "Rules that match nothing",
        (entries, requests),
        "The API server accepts such a rule. An entry is faulted only if it is of use in no combination of "
        "the rule's groups, resources and verbs.",
    ),
    Topic(
        "Broken objects and references",
        (declarations, bindings, subjects, workloads, chart_options, gating, stale),
    ),
    Topic("Likely omissions", (omissions,)),
    Topic(
        "Too much privilege",
        (privileges, nodes, escalation, exclusions),
        "Privileges are judged on what a subject ends up holding, through aggregation and wildcards, in the "
        "scope of its binding. `edit` or `admin` within a namespace other than `kube-system` gives only "
        "notes. Narrow the rule or its scope, or waive it with the reason.",
    ),
)
TOPIC_OF = {check.name: topic for topic in TOPICS for check in topic.checks}
