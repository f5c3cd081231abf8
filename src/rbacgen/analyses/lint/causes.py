"""Findings by their causes, in the order in which to deal with them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from rbacgen.access.privileges import WILDCARD
from rbacgen.analyses.lint.finding import SEVERITIES, Finding
from rbacgen.analyses.lint.topics import TOPIC_OF, TOPICS

_RANKS = {check: TOPICS.index(topic) for check, topic in TOPIC_OF.items()}


def by_cause(findings: Iterable[Finding], most: int | None = None) -> list[list[Finding]]:
    """Errors first, then what does not work, then privileges. Each list begins with its best example.

    While there are more than `most`, the check with the most causes counts as one cause.
    """
    groups: dict[tuple[str, str], list[Finding]] = {}
    for each in findings:
        groups.setdefault((each.severity, each.cause), []).append(each)
    joined: dict[object, list[Finding]] = {}
    for key, group in groups.items():
        # One ClusterRole mends all that a role has outside its scope.
        roles = frozenset(each.object for each in group if each.check == "out-of-scope")
        joined.setdefault((key[0], roles) if roles else key, []).extend(group)
    causes = [_best_first(each) for each in joined.values()]
    while most is not None and len(causes) > most:
        ((kind, count),) = Counter(_kind(each[0]) for each in causes).most_common(1)
        if count == 1:
            break
        alike = [finding for each in causes if _kind(each[0]) == kind for finding in each]
        causes = [alike, *(each for each in causes if _kind(each[0]) != kind)]
    return sorted(causes, key=lambda each: _rank(each[0]))


def in_order_of_work(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=_rank)


def _best_first(findings: list[Finding]) -> list[Finding]:
    """A wildcard explains the privileges beside it, and a finding is best seen with few options set."""
    return sorted(findings, key=lambda f: (f.check != WILDCARD, len(f.setting.gates) if f.setting else 0))


def _kind(finding: Finding) -> tuple[str, str]:
    return finding.severity, finding.check


def _rank(finding: Finding) -> tuple[int, int, str, int]:
    return SEVERITIES.index(finding.severity), _RANKS[finding.check], finding.file, finding.line
