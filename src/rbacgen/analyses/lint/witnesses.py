"""Keep the findings that a valid setting shows, each with a smallest such setting."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from rbacgen.analyses.lint.finding import Finding
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.origin import Origin
from rbacgen.model.settings import parse_feature_gates
from rbacgen.model.space import SettingSpace, Witness
from rbacgen.model.value_tests import is_stand_in
from rbacgen.support.text import printable

if TYPE_CHECKING:
    from rbacgen.sources.views import View

LONGEST_CONDITION = 100
"""Nobody reads a longer condition at the end of a line. JSON has it."""


class Witnesses:
    def __init__(self, view: View, space: SettingSpace) -> None:
        self._view = view
        self._space = space
        self.release = view.release if view.release in space.releases else space.releases[-1]
        """The chosen release, or None if nothing depends on it."""
        self._in_release = space.in_release(self.release)

    def smallest(self, condition: Condition) -> Witness | None:
        """In the chosen release, unless another takes fewer gates."""
        anywhere = self._space.smallest(condition)
        if anywhere is None or anywhere.release == self.release:
            return anywhere
        here = self._in_release.smallest(condition)
        return here if here and len(here.gates) == len(anywhere.gates) else anywhere

    def shown(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Those that differ only in their conditions are one, as when an option only adds a label."""
        conditional: dict[Finding, list[Condition]] = {}
        for each in map(_safe_to_print, findings):
            if each.condition is ALWAYS:
                yield each
            elif each.condition is not NEVER:
                place = Origin(*each.origin[:2], waivers=each.origin.waivers)
                conditional.setdefault(each._replace(origin=place, condition=ALWAYS), []).append(
                    each.condition
                )
        for each, conditions in conditional.items():
            condition = self._space.simplified(any_of(conditions))
            if condition is ALWAYS:
                yield each
            elif condition is not NEVER and (setting := self.smallest(condition)):
                gates = self._in_words(condition, setting)
                yield each._replace(condition=condition, setting=setting, gates=gates)

    def is_users(self, word: str, condition: Condition) -> bool:
        """Whether the word only stands for what a user gives a chart, so that it can be no slip."""
        return bool(self._space.charts) and is_stand_in(word) and not self._chosen.holds(condition)

    def _in_words(self, condition: Condition, setting: Witness) -> str:
        words, is_chosen = f"when {condition}", self._chosen.holds(condition)
        if len(words) > LONGEST_CONDITION:
            words = "as configured, and not in every setting" if is_chosen else "in some settings"
        if not is_chosen:
            words += f", with {self._space.in_words(setting).removesuffix(' with the default gates')}"
        return printable(words)

    @cached_property
    def _chosen(self) -> Witness:
        values = parse_feature_gates(self._view.options.feature_gates)
        for source in self._view.sources:
            if source.setting:
                values |= {gate.name: source.setting.holds(gate) for gate in source.conditional.space.gates}
        return Witness(self.release, values)


def _safe_to_print(finding: Finding) -> Finding:
    if finding.message.isprintable() and not finding.chain:
        return finding
    return finding._replace(message=printable(finding.message), chain=tuple(map(printable, finding.chain)))
