"""What each gate and each other release of a source would change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from rbacgen.analyses.diff.difference import Difference, by_role, by_subject
from rbacgen.analyses.diff.flags import flagged
from rbacgen.analyses.diff.slices import Slices
from rbacgen.errors import RbacgenError
from rbacgen.model.gates import Gate, Stage
from rbacgen.model.matching import meet
from rbacgen.model.objects import Rule
from rbacgen.model.origin import Origin
from rbacgen.model.parts import as_declared, cases
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting, changed
from rbacgen.model.space import SettingSpace
from rbacgen.outputs.report.inventory import rule_words
from rbacgen.outputs.report.places import Places
from rbacgen.outputs.report.records import ChangeRecord, ComparisonRecord, Provenance, ScenarioRecord
from rbacgen.sources.source import Source
from rbacgen.sources.views import View
from rbacgen.support.text import scope_in_words

_Guarded = dict[tuple[str, Origin], list[Rule]]


def scenario_tables(view: View, places: Places) -> dict[str, Sequence[object]]:
    tables = _Tables([], [], [])
    for source in view.sources:
        space, setting = source.conditional.space, source.setting
        if not (setting and (space.gates or space.releases[0])):
            continue
        scenarios = _Scenarios(
            places.source(source.name), space, setting, slices_of(view, source), places, tables
        )
        for gate in sorted(space.gates, key=lambda gate: gate.name.lower()):
            scenarios.add_gate(gate)
        for release in reversed(space.releases):
            if release and release != setting.release:
                scenarios.add_release(release)
    return tables._asdict()


def slices_of(view: View, source: Source) -> Slices:
    """The bootstrap policy beneath stays as it is, so that only the source's own changes show."""
    sources = sorted(view.sources, key=lambda each: not each.holds_builtin)
    return Slices(
        source.conditional, [view.base, *(None if each is source else each.rbac for each in sources)]
    )


class _Tables(NamedTuple):
    scenarios: list[ScenarioRecord]
    comparisons: list[ComparisonRecord]
    changes: list[ChangeRecord]


class _Scenarios:
    def __init__(
        self,
        source: str,
        space: SettingSpace,
        setting: Setting,
        slices: Slices,
        places: Places,
        tables: _Tables,
    ) -> None:
        self._source = source
        self._space = space
        self._setting = setting
        self._slices = slices
        self._places = places
        self._scenarios, self._comparisons, self._changes = tables

    def add_gate(self, gate: Gate) -> None:
        space, setting = self._space, self._setting
        is_on = gate.name in setting.enabled
        values = space.flipped(setting, gate)
        state = "on" if is_on else "off"
        if not gate.settable(setting.release):
            state = f"locked {state}" if gate.stage(setting.release) else f"not in {setting.release}"
        history = tuple(_stage_words(stage) for stage in gate.history if stage.release)
        obstacle = "" if values else _obstacle(gate, setting)
        provenance = self._places.of(gate.origin)._replace(reason=gate.description)
        self._scenarios.append(
            ScenarioRecord(self._source, "gate", gate.name, state, history, obstacle, provenance)
        )
        if not values:
            return
        alone = self._compare(setting, changed(setting, values))
        self._add(f"Turning {gate.name} {'off' if is_on else 'on'}", space.gate_flags(values), alone)

        # A rule under `A & B` shows for neither gate alone.
        widest = space.all_on(setting.release)
        values = space.flipped(widest, gate)
        if not values or widest == setting:
            return
        without = changed(widest, values)
        together = self._compare(*((widest, without) if is_on else (without, widest)))
        if _substance(together) != _substance(alone):
            self._add(
                f"Turning {gate.name} {'off' if is_on else 'on'}, with the other gates on", "", together
            )

    def add_release(self, release: Release) -> None:
        space, setting = self._space, self._setting
        state = "later" if setting.release and release > setting.release else "earlier"
        # What the user set stays set, as a cluster's flags do through an upgrade.
        kept = {
            gate.name: gate.name in setting.enabled
            for gate in space.gates
            if (gate.name in setting.enabled) != gate.default(setting.release) and gate.settable(release)
        }
        try:
            other = space.setting(release, kept)
        except RbacgenError as error:
            obstacle = f"The chosen gates do not carry over: {error.problems[0].message}."
            self._scenarios.append(
                ScenarioRecord(self._source, "release", str(release), state, obstacle=obstacle)
            )
            return
        self._scenarios.append(ScenarioRecord(self._source, "release", str(release), state))
        title = f"From {setting.release} to {release}"
        as_set = self._compare(setting, other)
        self._add(title, f"--release {release} {space.gate_flags(kept) if kept else ''}".strip(), as_set)
        widest = (space.all_on(each.release) for each in (setting, other))
        together = self._compare(*widest)
        if _substance(together) != _substance(as_set):
            self._add(f"{title}, with all gates on in both", "", together)

    def _compare(self, before: Setting, after: Setting) -> list[ChangeRecord]:
        old, new = self._slices.compared(before, after)
        roles = by_role(old, new)
        guarded = _guarded(old, new)
        of_roles, of_subjects = (
            self._records(by, flagged(difference, after.release), guarded)
            for by, difference in (("role", roles), ("subject", by_subject(old, new)))
        )
        by_holder = attrgetter("holder")
        records = sorted([*self._object_records(roles, old, new), *of_roles], key=by_holder)
        return [*records, *sorted(of_subjects, key=by_holder)]

    def _add(self, title: str, flags: str, changes: list[ChangeRecord]) -> None:
        self._changes += (change._replace(comparison=len(self._comparisons)) for change in changes)
        self._comparisons.append(ComparisonRecord(len(self._scenarios) - 1, title, flags))

    def _object_records(self, difference: Difference, old: Rbac, new: Rbac) -> Iterator[ChangeRecord]:
        breaking = ((key, "breaking", message) for key, message in difference.breaking)
        for key, change, detail in (*breaking, *(each[:3] for each in difference.objects)):
            item = new.get(key) or old.get(key)
            provenance = self._places.of(item.origin) if item else Provenance()
            yield ChangeRecord(
                0, "role", str(key), change, detail or f"The {key.kind}", provenance=provenance
            )

    def _records(self, by: str, difference: Difference, guarded: _Guarded) -> Iterator[ChangeRecord]:
        for change, rules, holdings, _ in difference.permissions.groups:
            # Each piece stands under its whole condition: its rule's, and that of its own verb or name.
            pieces = [
                (rule_words(piece), each.flags, self._places.of(case.origin))
                for each in rules
                for case in guarded.get((change, each.rule.origin), [each.rule])
                if (piece := meet(each.rule, case))
            ]
            for holder, namespace in holdings:
                scope = "" if holder.is_role else scope_in_words(namespace)
                for words, flags, provenance in pieces:
                    yield ChangeRecord(0, by, str(holder), change, scope, *words, flags, provenance)


def _guarded(old: Rbac, new: Rbac) -> _Guarded:
    found: _Guarded = defaultdict(list)
    for direction, rbac in (("revoked", old), ("granted", new)):
        for rule in (rule for role in rbac.roles for rule in role.rules if rule.origin.entries_switched_by):
            found[direction, rule.origin] += cases(as_declared(rule))
    return found


def _substance(changes: list[ChangeRecord]) -> set[ChangeRecord]:
    return {change._replace(provenance=Provenance()) for change in changes}


def _stage_words(stage: Stage) -> str:
    if stage.name == "removed":
        return f"removed in {stage.release}"
    value = "on" if stage.default else "off"
    name = "GA" if stage.name == "ga" else stage.name
    return f"{name} in {stage.release}, {f'locked {value}' if stage.locked else f'{value} by default'}"


def _obstacle(gate: Gate, setting: Setting) -> str:
    if gate.settable(setting.release):
        cause = "another gate that would have to change with it cannot be set"
    else:
        cause = "it is locked" if gate.stage(setting.release) else "it does not exist there"
    advice = "To see what it changes, write the report with another --release."
    return f"It cannot be changed in {setting.release}: {cause}. {advice}"
