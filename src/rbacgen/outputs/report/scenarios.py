"""What each gate and each other release of a source would change."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rbacgen.access.privileges import privilege_names
from rbacgen.analyses.diff.difference import Difference, by_role, by_subject
from rbacgen.analyses.diff.flags import flagged
from rbacgen.analyses.diff.gate_effects import gate_effect
from rbacgen.analyses.diff.slices import Slices
from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import Condition, atoms
from rbacgen.model.gates import Gate, Stage
from rbacgen.model.objects import Binding, Key, Role, Rule
from rbacgen.model.origin import Origin
from rbacgen.model.parts import conditions_of, narrowed
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting
from rbacgen.outputs.report.inventory import Inventory
from rbacgen.outputs.report.records import Change, Comparison, DependentRecord, ScenarioRecord
from rbacgen.sources.source import Source
from rbacgen.sources.views import View


def slices_of(view: View, source: Source) -> Slices:
    """The built-in policy beneath stays as it is, so that only the source's own changes show."""
    sources = sorted(view.sources, key=lambda each: not each.holds_builtin)
    return Slices(
        source.conditional, [view.base, *(None if each is source else each.rbac for each in sources)]
    )


class Scenarios:
    def __init__(self, view: View, source: Source, setting: Setting, inventory: Inventory) -> None:
        self._rbac, self._space, self._setting = source.conditional, source.conditional.space, setting
        self._slices, self._inventory, self._places = slices_of(view, source), inventory, inventory.places
        self._source = view.sources.index(source)

    def records(self) -> Iterator[ScenarioRecord]:
        yield from map(self._gate, sorted(self._space.gates, key=lambda gate: gate.name.lower()))
        others = (each for each in reversed(self._space.releases) if each != self._setting.release)
        yield from map(self._release, filter(None, others))

    def dependents(self) -> Iterator[DependentRecord]:
        """The parts that several gates decide together. Flipping one of them may leave such a part alone."""
        for item in (*self._rbac, *self._rbac.facts):
            when = item.origin.condition
            yield from self._dependent(item.key, [when], item.origin)
            for rule in item.rules if isinstance(item, Role) else ():
                yield from self._dependent(
                    item.key, conditions_of(rule), rule.origin.narrowed(when), rule=narrowed(rule, when)
                )
            for each in item.subjects if isinstance(item, Binding) else ():
                subject = str(each.key(item.key.namespace))
                yield from self._dependent(item.key, conditions_of(each), each.origin.narrowed(when), subject)

    def _dependent(
        self, key: Key, own: Iterable[Condition], origin: Origin, subject: str = "", rule: Rule | None = None
    ) -> Iterator[DependentRecord]:
        deciding = set(atoms(own))
        gates = tuple(sorted(each.name for each in deciding if isinstance(each, Gate)))
        if gates and len(deciding.union(atoms([origin.condition]))) > 1:
            flags = privilege_names(rule, key.namespace, self._setting.release) if rule else ()
            position = self._inventory.rule(rule) if rule else None
            yield DependentRecord(
                self._source, gates, str(key), subject, position, flags, self._places.of(origin)
            )

    def _gate(self, gate: Gate) -> ScenarioRecord:
        release, is_on = self._setting.release, gate.name in self._setting.enabled
        state, obstacle = "on" if is_on else "off", "No valid setting of this release has it otherwise."
        if not gate.settable(release):
            state = f"locked {state}" if gate.stage(release) else f"not in {release}"
            obstacle = f"It is {state}. To see what it changes, write the report with another --release."
        comparisons: tuple[Comparison, ...] = ()
        if effect := gate_effect(self._space, self._setting, gate, self._slices, subjects=True):
            changes = self._changes(effect.difference, effect.before, effect.after, release)
            title = f"Turning {gate.name} {'off' if is_on else 'on'}"
            comparisons, obstacle = (Comparison(title, self._space.gate_flags(effect.values), changes),), ""
        history = tuple(_stage_words(stage) for stage in gate.history if stage.release)
        provenance = self._places.of(gate.origin)._replace(reason=gate.description)
        return ScenarioRecord(
            self._source, "gate", gate.name, state, comparisons, obstacle, history, provenance
        )

    def _release(self, release: Release) -> ScenarioRecord:
        space, setting = self._space, self._setting
        state = "later" if setting.release and release > setting.release else "earlier"
        record = ScenarioRecord(self._source, "release", str(release), state)
        # What the user set stays set, as a cluster's flags do through an upgrade.
        kept = {gate.name: on for gate, on in chosen_gates(self._rbac, setting) if gate.settable(release)}
        try:
            other = space.setting(release, kept)
        except RbacgenError as error:
            return record._replace(
                obstacle=f"The chosen gates do not carry over: {error.problems[0].message}."
            )
        title = f"From {setting.release} to {release}"
        flags = f"--release {release} {space.gate_flags(kept) if kept else ''}".strip()
        as_set = self._between(setting, other)
        widest = self._between(space.all_on(setting.release), space.all_on(release))
        both = Comparison(title, flags, as_set), Comparison(f"{title}, with all gates on in both", "", widest)
        return record._replace(comparisons=both if set(widest) != set(as_set) else both[:1])

    def _between(self, before: Setting, after: Setting) -> tuple[Change, ...]:
        old, new = self._slices.compared(before, after)
        return self._changes(by_role(old, new), old, new, after.release)

    def _changes(
        self, roles: Difference, old: Rbac, new: Rbac, release: Release | None
    ) -> tuple[Change, ...]:
        found = [Change(((str(key), ""),), "breaking", message) for key, message in roles.breaking]
        for key, change, detail, _, _, flags, *_ in roles.objects:
            place = self._places.of(item.origin if (item := new.get(key) or old.get(key)) else None)
            found.append(Change(((str(key), ""),), change, detail, None, flags, place[:2]))
        for difference in (roles, by_subject(old, new)):
            for direction, rules, holdings, _ in flagged(difference, release).permissions.groups:
                holders = tuple((str(holder), namespace) for holder, namespace in holdings)
                found += (
                    Change(holders, direction, "", self._inventory.rule(e.rule), e.flags) for e in rules
                )
        return tuple(found)


def chosen_gates(rbac: Rbac, setting: Setting) -> list[tuple[Gate, bool]]:
    """Those that are not as by default, each with whether it is on."""
    values = ((gate, gate.name in setting.enabled) for gate in rbac.space.gates)
    return [(gate, on) for gate, on in values if on != gate.default(setting.release)]


def _stage_words(stage: Stage) -> str:
    if stage.name == "removed":
        return f"removed in {stage.release}"
    value = "on" if stage.default else "off"
    name = "GA" if stage.name == "ga" else stage.name
    return f"{name} in {stage.release}, {f'locked {value}' if stage.locked else f'{value} by default'}"
