"""All that a report says, as plain data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from rbacgen.access.escalation import ADMIN, Hop
from rbacgen.access.escalation.chains import is_subject
from rbacgen.access.members import Members
from rbacgen.analyses.lint.finding import SEVERITIES, Finding
from rbacgen.analyses.lint.linted import Linted
from rbacgen.model.grouping import USUAL_VERBS
from rbacgen.model.objects import Role
from rbacgen.model.settings import format_feature_gates
from rbacgen.outputs.report.faults import RulesAtFault
from rbacgen.outputs.report.inventory import Inventory
from rbacgen.outputs.report.places import Places
from rbacgen.outputs.report.records import ChainRecord, FindingRecord, packed
from rbacgen.outputs.report.scenarios import scenario_tables
from rbacgen.sources.reach import escalation_graph
from rbacgen.sources.source import Source
from rbacgen.sources.views import View
from rbacgen.support.text import counted


def contents(view: View, linted: Linted, members: Members | None = None) -> dict[str, Any]:
    places, members = Places(map(_files, view.sources)), members or Members()
    doubts = (*linted.doubts, *members.misspelt(view.authorizer.table))
    members = view.members(members)
    tables = {
        **Inventory(view, places, members).tables(),
        **scenario_tables(view, places),
        "findings": list(_finding_records(view, linted.findings, places)),
        "chains": list(_chain_records(view, places, members)),
    }
    title = ", ".join(places.source(source.name) for source in view.sources)
    return {
        "about": {
            "title": title,
            "facts": list(_facts(view)),
            "verbs": USUAL_VERBS,
            "waived": linted.waived,
            "baselined": linted.baselined,
            "doubts": [places.within(str(doubt)) for doubt in dict.fromkeys(doubts)],
        },
        "tables": {name: packed(records) for name, records in tables.items()},
    }


def _files(source: Source) -> Iterator[str]:
    yield from (problem.place.file for problem in source.problems if problem.place)
    yield from (each.place.file for each in source.diagnostics if each.place)
    yield from (gate.origin.file for gate in source.conditional.space.gates)
    if source.policy:
        yield source.policy.origin.file
    for item in source.declared:
        yield item.origin.file
        if isinstance(item, Role):
            yield from (rule.origin.file for rule in item.rules)


def _facts(view: View) -> Iterator[str]:
    yield f"Kubernetes {view.release or view.catalogue.release}"
    for source in view.sources:
        if (gates := source.conditional.space.gates) and (setting := source.setting):
            values = {gate: gate.name in setting.enabled for gate in gates}
            chosen = {gate.name: on for gate, on in values.items() if on != gate.default(setting.release)}
            yield f"gates: {format_feature_gates(chosen)}" if chosen else "default gates"
        if source.problems:
            yield f"{counted(len(source.problems), 'fault')} skipped"
    if len(view.base):
        yield "on top of the built-in roles"


def _chain_records(view: View, places: Places, members: Members) -> Iterator[ChainRecord]:
    reach = escalation_graph(view, all_settings=False).reaching(ADMIN)
    chains = {subject: reach.chain(subject) for subject in reach.subjects}
    # The page gives a member the chain of a group, so only one that takes several groups is added.
    people = members.identities.items()
    chains |= reach.chains({user: each for user, each in people if chains.keys().isdisjoint(each.keys)})
    for subject in sorted(chains):
        if (chain := chains[subject]) and chain.hops:
            bindings = [*(hop.uses[0].binding for hop in chain.hops), chain.end and chain.end.binding]
            gains = [*map(_gain, chain.hops), "cluster admin"]
            steps = zip(chain.lines(), bindings, gains, strict=False)
            yield ChainRecord(
                str(subject),
                tuple((places.within(line), str(by.key) if by else "", gain) for line, by, gain in steps),
            )


def _gain(hop: Hop) -> str:
    return str(hop.target) if is_subject(hop.target) else hop.target_in_words


def _finding_records(view: View, findings: Iterable[Finding], places: Places) -> Iterator[FindingRecord]:
    seen: Counter[str] = Counter()
    at_fault = RulesAtFault(view)
    for finding in sorted(
        findings, key=lambda each: (SEVERITIES.index(each.severity), each.check, each.object)
    ):
        # A link to a finding outlives changes to the other findings.
        key = f"{finding.check}/{finding.object}".rstrip("/")
        seen[key] += 1
        yield FindingRecord(
            key if seen[key] == 1 else f"{key}/{seen[key]}",
            finding.check,
            finding.severity,
            places.within(finding.headline),
            tuple(map(places.within, finding.chain)),
            finding.object,
            places.of(finding.origin)._replace(condition=""),
            at_fault.of(finding),
        )
