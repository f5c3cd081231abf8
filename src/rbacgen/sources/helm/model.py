"""The tables of all a chart's templates, as one set of objects under conditions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.facts import Workload
from rbacgen.model.objects import Key, Object
from rbacgen.model.parts import resolved
from rbacgen.model.space import SettingSpace
from rbacgen.sources.helm.gates import ChartGates, shortened, with_prerequisites
from rbacgen.sources.helm.objects import forms_of, meaning, with_conditions
from rbacgen.sources.helm.pods import Pods, switches_that_add_accounts
from rbacgen.sources.helm.switches import Row, Switches, bits
from rbacgen.sources.helm.tables import Cube, Rendered, Table
from rbacgen.sources.read.manifests import conflict

_MOST_IDLE = 3


class Remark(NamedTuple):
    diagnostic: Diagnostic
    row: Row
    """A smallest setting that shows it."""
    is_problem: bool


def _but_for_hooks(item: Object) -> object:
    """Helm makes and deletes a hook at its own time, so a chart may have one object for several."""
    kept = tuple(pair for pair in item.annotations if not pair[0].startswith("helm.sh/hook"))
    return meaning(replace(item, annotations=kept))


class Model:
    def __init__(
        self,
        rbac: Sequence[Rendered],
        pods: Sequence[Pods],
        switches: Switches,
        refused: Iterable[Cube],
        also: Row,
        values_file: str,
    ) -> None:
        """`also` are the switches that are gates even if nothing was seen to depend on them."""
        self._remarks: dict[Diagnostic, Remark] = {}
        self._covers: dict[tuple[Table, int, int], tuple[list[Cube], bool]] = {}
        self._used = also
        forms = [(each.table, form) for each in rbac for form in forms_of(self._objects(each))]
        # The gates are known only once every condition is, so the objects are put together twice.
        for table, form in forms:
            with_conditions(form, table.everywhere, partial(self._note, table))
        accounts = {form.item.key for _, form in forms}
        accounts.update(
            subject.key(form.item.namespace)
            for _, form in forms
            for slot in form.subjects
            for subject, _ in slot
        )
        self._used |= switches_that_add_accounts(pods, accounts, self._used)
        self.refused = shortened(refused)
        # A refusal that kept no row out of a table can be left out, rather than add many idle gates.
        stated = [
            cube
            for cube in self.refused
            if (cube.mask & ~self._used).bit_count() <= _MOST_IDLE
            or any(not cube.mask & ~e.mask for e in rbac)
        ]
        self.gates = ChartGates(switches, with_prerequisites(self._used, stated), values_file)
        constraint = self.gates.refusing(stated)
        self.space = SettingSpace(self.gates.all, (None,), constraint, gate_flags=self.gates.flags)
        self._simplified = cache(SettingSpace(self.gates.all).simplified)
        self.objects = self._exclusive(
            [
                with_conditions(form, table.everywhere, partial(self._condition, table))
                for table, form in forms
            ]
        )
        self.workloads = tuple(workload for each in pods for workload in self._workloads(each))
        self.remarks = list(self._remarks.values())

    def _objects(self, rendered: Rendered) -> list[tuple[Object, int]]:
        found: dict[int, Object] = {}
        rows: dict[int, int] = defaultdict(int)
        for at, (row, readings) in enumerate(zip(rendered.table.rows, rendered.readings, strict=True)):
            present: dict[Key, Object] = {}
            for reading in readings:
                for said in (*reading.problems, *reading.notes):
                    self._remark(said, row, said in reading.problems)
                for item in reading.objects:
                    if item.key in present and _but_for_hooks(present[item.key]) != _but_for_hooks(item):
                        self._remark(conflict(present[item.key], item), row, True)
                    present[item.key] = item
            for item in present.values():
                found[id(item)] = item
                rows[id(item)] |= 1 << at
        return [(item, rows[known]) for known, item in found.items()]

    def _remark(self, said: Diagnostic, row: Row, is_problem: bool) -> None:
        if said not in self._remarks or row.bit_count() < self._remarks[said].row.bit_count():
            self._remarks[said] = Remark(said, row, is_problem)

    def _cover(self, table: Table, rows: int, among: int) -> tuple[list[Cube], bool]:
        """The cubes in which it holds, or if that is shorter, those in which it does not."""
        if (table, rows, among) not in self._covers:
            others = among & ~rows
            both = (table.cover(rows, others), True), (table.cover(others, rows), False)
            self._covers[table, rows, among] = min(
                both, key=lambda way: sum(c.mask.bit_count() for c in way[0])
            )
        return self._covers[table, rows, among]

    def _note(self, table: Table, rows: int, among: int) -> Condition:
        for cube in self._cover(table, rows, among)[0]:
            self._used |= cube.mask
        return ALWAYS

    def _condition(self, table: Table, rows: int, among: int) -> Condition:
        cubes, holding = self._cover(table, rows, among)
        condition = self.gates.condition(cubes) if holding else self.gates.refusing(cubes)
        return self._simplified(condition) if len(cubes) > 1 else condition

    def _exclusive(self, objects: Sequence[Object]) -> list[Object]:
        """Where two templates give one object in the same setting, the later one's stays."""
        later: dict[Key, list[Object]] = defaultdict(list)
        kept = []
        for item in reversed(objects):
            own, others = item.origin.condition, later[item.key]
            if others and self.space.possible(
                own & (taken := any_of(each.origin.condition for each in others))
            ):
                for other in others:
                    self._check_alike(item, other)
                item = replace(
                    item, origin=item.origin._replace(condition=self.space.simplified(own & ~taken))
                )
            if item.origin.condition is not NEVER:
                others.append(item)
                kept.append(item)
        return kept[::-1]

    def _check_alike(self, one: Object, other: Object) -> None:
        witness = self.space.smallest(one.origin.condition & other.origin.condition)
        if witness is None or one.origin[:2] == other.origin[:2]:
            return
        start = self.gates.row(self.space.setting(*witness))
        for row in (start, *(start ^ bit for bit in bits(self.gates.mask))):
            both = [
                _but_for_hooks(item)
                for each in (one, other)
                for item in resolved([each], self.gates.setting(row))
            ]
            if len(both) == 2 and both[0] != both[1] and not any(cube.holds(row) for cube in self.refused):
                self._remark(conflict(one, other), row, True)
                return

    def _workloads(self, pods: Pods) -> Iterator[Workload]:
        table, gates = pods.rendered.table, self.gates.mask
        among = sum(1 << at for at, row in enumerate(table.rows) if not row & ~gates)
        for workload, rows in pods.workloads(gates).items():
            if (condition := self._condition(table, rows, among)) is not NEVER:
                yield replace(workload, origin=workload.origin.narrowed(condition))
