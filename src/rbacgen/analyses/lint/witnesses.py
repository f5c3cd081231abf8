"""Turn remarks into findings: keep those that a valid setting shows, each with a smallest such setting."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from rbacgen.analyses.lint.finding import Check, Finding, Remark
from rbacgen.model.conditions import ALWAYS, NEVER, Condition
from rbacgen.model.settings import parse_feature_gates
from rbacgen.model.space import SettingSpace, Witness
from rbacgen.support.text import printable

if TYPE_CHECKING:
    from rbacgen.sources.views import View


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

    def findings(self, remarks: Iterable[tuple[Check, Remark]]) -> Iterator[Finding]:
        for check, remark in remarks:
            condition = self._space.simplified(remark.condition)
            setting = None if condition is ALWAYS or condition is NEVER else self.smallest(condition)
            if condition is not ALWAYS and setting is None:
                continue
            finding = Finding(
                check.name,
                remark.severity or check.severity,
                printable(remark.message),
                str(remark.object),
                remark.origin,
                self._in_words(condition, setting) if setting else "",
                remark.chain and tuple(map(printable, remark.chain)),
                remark.facts,
                remark.related,
                remark.word,
            )
            if setting:
                finding.condition, finding.setting = condition, setting
            if remark.holding:
                finding.holding = remark.holding
            yield finding

    def _in_words(self, condition: Condition, setting: Witness) -> str:
        if self._chosen.holds(condition):
            return printable(f"when {condition}")
        flags = self._space.in_words(setting).removesuffix(" with the default gates")
        return printable(f"when {condition}, with {flags}")

    @cached_property
    def _chosen(self) -> Witness:
        values = parse_feature_gates(self._view.options.feature_gates)
        for source in self._view.sources:
            if source.setting:
                values |= {gate.name: source.setting.holds(gate) for gate in source.conditional.space.gates}
        return Witness(self.release, values)
