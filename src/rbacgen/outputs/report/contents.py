"""All that a report says, as plain data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rbacgen.access.escalation import Chain
from rbacgen.access.escalation.chains import is_subject
from rbacgen.access.escalation.cuts import Cut
from rbacgen.access.members import Members
from rbacgen.analyses.lint.causes import by_cause
from rbacgen.analyses.lint.finding import Finding
from rbacgen.analyses.lint.linted import Linted
from rbacgen.analyses.lint.topics import CHECKS
from rbacgen.errors import Diagnostic
from rbacgen.model.grouping import USUAL_VERBS
from rbacgen.model.objects import Key
from rbacgen.model.settings import format_feature_gates
from rbacgen.outputs.report.faults import RulesAtFault
from rbacgen.outputs.report.inventory import Inventory
from rbacgen.outputs.report.places import Places
from rbacgen.outputs.report.records import AdminRecord, FindingRecord, NeedRecord, RemarkRecord, packed
from rbacgen.outputs.report.scenarios import Scenarios, chosen_gates
from rbacgen.sources.reach import escalation_graph
from rbacgen.sources.views import View

if TYPE_CHECKING:
    from rbacgen.analyses.needs.comparison import Compared


class Answers(NamedTuple):
    """What the commands say about the view."""

    linted: Linted
    admins: Sequence[tuple[Key, Chain]] = ()
    """Who is or can become cluster admin. The chain of one who is has no steps."""
    cuts: Sequence[Cut] = ()
    programs: Sequence[Compared] = ()
    diagnostics: Sequence[Diagnostic] = ()


def contents(view: View, answers: Answers, members: Members | None = None) -> dict[str, Any]:
    places, linted = Places(view.sources), answers.linted
    inventory = Inventory(view, places, view.members(members))
    varying = [Scenarios(view, each, each.setting, inventory) for each in view.sources if each.setting]
    tables: dict[str, Sequence[object]] = {
        "findings": list(_finding_records(view, linted.findings, inventory)),
        "scenarios": [record for each in varying for record in each.records()],
        "dependents": [record for each in varying for record in each.dependents()],
        # Those above add to its rules and subjects.
        **inventory.tables(),
        "admins": [_admin_record(view, places, *each) for each in answers.admins],
        "needs": [
            each for at, program in enumerate(answers.programs) for each in _needs(at, program, places)
        ],
        "remarks": [_remark_record(each, places) for each in answers.diagnostics],
    }
    about = {
        "sources": [places.source(source.name) for source in view.sources],
        "facts": list(_facts(view)),
        "verbs": USUAL_VERBS,
        "checks": {f.check: f"{CHECKS[f.check].summary}. {CHECKS[f.check].text}" for f in linted.findings},
        "grids": list(inventory.grids.grids),
        "cuts": [(str(binding.key), str(subject), closes) for binding, subject, closes in answers.cuts],
        "programs": [
            (places.within(each.program.name), str(each.program.runs_as or "")) for each in answers.programs
        ],
        "waived": linted.waived,
        "baselined": linted.baselined,
    }
    return {"about": about, "tables": {name: packed(records) for name, records in tables.items()}}


def _facts(view: View) -> Iterator[str]:
    yield f"Kubernetes {view.release or view.catalogue.release}"
    for source in view.sources:
        if source.setting and source.conditional.space.gates:
            chosen = {gate.name: on for gate, on in chosen_gates(source.conditional, source.setting)}
            yield f"gates: {format_feature_gates(chosen)}" if chosen else "default gates"
    if len(view.base):
        yield "on top of the built-in roles"


def _remark_record(said: Diagnostic, places: Places) -> RemarkRecord:
    message, remedy, place = places.within(said.message), places.within(said.advice), places.of(said.place)
    return RemarkRecord(said.code, said.is_doubt, said.accepted, said.object, message, remedy, place)


def _needs(at: int, compared: Compared, places: Places) -> Iterator[NeedRecord]:
    from rbacgen.analyses.needs.wording import gaps, scope_words

    for gap in gaps(compared):
        details = tuple(map(places.within, (*gap.details, gap.mend)))
        yield NeedRecord(at, "missing", gap.summary, details, places.of(gap.place))
    for call in compared.unresolved:
        yield NeedRecord(at, "unresolved", call.why, (), places.of(call.place))
    for need in compared.needs:
        details = (need.permission.verb, scope_words(need), need.feature, "guessed" * need.is_guess)
        yield NeedRecord(at, "request", need.permission.target, details, places.of(need.place))


def _admin_record(view: View, places: Places, subject: Key, chain: Chain) -> AdminRecord:
    bindings = [*(hop.uses[0].binding for hop in chain.hops), chain.end and chain.end.binding]
    gains = [str(hop.target) if is_subject(hop.target) else hop.target_in_words for hop in chain.hops]
    steps = zip(chain.lines(), bindings, [*gains, "cluster admin"], strict=False)
    first = chain.rests_on[0]
    return AdminRecord(
        str(subject),
        escalation_graph(view, all_settings=False).is_builtin(first) and first.subject == subject,
        str(first.subject if is_subject(first.subject) else subject),
        tuple((places.within(line), str(by.key) if by else "", gain) for line, by, gain in steps),
    )


def _finding_records(
    view: View, findings: Iterable[Finding], inventory: Inventory
) -> Iterator[FindingRecord]:
    places = inventory.places
    at_fault = RulesAtFault(view.grants)
    for cause, finding in ((at, each) for at, alike in enumerate(by_cause(findings)) for each in alike):
        yield FindingRecord(
            cause,
            finding.check,
            finding.severity,
            places.within(finding.headline),
            tuple(map(places.within, finding.chain)),
            finding.object,
            tuple(map(inventory.subject, dict.fromkeys(finding.subjects))),
            places.of(finding.origin)._replace(condition=""),
            tuple(inventory.rule_of_any_setting(*each) for each in at_fault.of(finding)),
        )
