"""Each `[[program]]` as an expectation: in every setting where it runs, its account holds what it needs."""

from __future__ import annotations

from dataclasses import dataclass

from rbacgen.analyses.needs.programs import Program, configured_programs
from rbacgen.analyses.proofs.verdict import Verdict
from rbacgen.config import Config
from rbacgen.model.origin import Origin
from rbacgen.sources.declare.expectations import Expectation
from rbacgen.sources.views import View


@dataclass(frozen=True, slots=True)
class ProgramExpectation(Expectation):
    program: Program

    def _claim(self) -> str:
        return str(self.program)


def program_expectations(config: Config) -> list[Expectation]:
    return [ProgramExpectation(Origin(*each.place or ()), each) for each in configured_programs(config)]


def prove_program(expectation: ProgramExpectation, view: View) -> Verdict:
    from rbacgen.analyses.needs.comparison import compare
    from rbacgen.analyses.needs.wording import gaps

    compared = compare(expectation.program, view, view.options, all_settings=True)
    # What can only grant more takes nothing from a program that has all it needs.
    unread = (each for each in view.diagnostics if each.is_doubt and (compared.missing or not each.only_adds))
    said = view.options.judged(*compared.diagnostics, *(e.as_doubt() for e in compared.unresolved), *unread)
    verdict = Verdict(expectation, diagnostics=said, assumptions=tuple(compared.assumptions))
    if compared.missing:
        failure, witness = "\n".join(map(str, gaps(compared))), compared.missing[0].witness
        subjects = tuple(filter(None, [expectation.program.runs_as]))
        return verdict._replace(failure=failure, code="refuted", witness=witness, subjects=subjects)
    if verdict.doubts:
        return verdict._replace(failure="\n".join(map(str, verdict.doubts)), code="undecided")
    return verdict
