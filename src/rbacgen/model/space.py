"""All the valid settings of a source, and the questions that can be asked about them at once."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    Since,
    all_of,
    any_of,
    atoms,
    constant,
    substitute,
)
from rbacgen.model.gates import Gate
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting, all_on, changed, choose, flipped, format_feature_gates
from rbacgen.model.simplify import simplified
from rbacgen.model.solver import conjuncts, fewest_true
from rbacgen.model.value_tests import Relatives, Test, parse_path

_MOST_TESTS_TO_REWORD = 24
"""A chart's conditions come worded, and a diagram of a longer one may be huge."""
_Terms = dict[str, list[tuple[Condition, set[str]]]]
"""Terms with their atoms, under the name of each atom. Under no name are those that a default breaks."""


def _as_feature_gates(values: Mapping[str, bool]) -> str:
    return f"--feature-gates {format_feature_gates(values)}"


class Witness(NamedTuple):
    """A release and the gates to set; every other gate keeps its default."""

    release: Release | None
    gates: Mapping[str, bool]

    def holds(self, condition: Condition) -> bool:
        def value(atom: Condition) -> Condition:
            if isinstance(atom, Gate) and atom.name in self.gates and atom.settable(self.release):
                return constant(self.gates[atom.name])
            return unset_value(atom, self.release)

        return condition is ALWAYS or substitute(condition, value) is ALWAYS

    def in_words(self, gate_flags: Callable[[Mapping[str, bool]], str] = _as_feature_gates) -> str:
        release = f"--release {self.release}" if self.release else ""
        if self.gates:
            return f"{release} {gate_flags(self.gates)}".lstrip()
        return f"{release} with the default gates" if release else "the default gates"

    def __str__(self) -> str:
        return self.in_words()


class Confirmation(NamedTuple):
    """A setting of a chart as `helm template` takes it, and whether Helm then renders what was foretold."""

    values: Mapping[str, Any]
    helm_flags: tuple[str, ...]
    """The other arguments."""
    objection: str = ""
    """Why it is not borne out. Empty if it is."""


class Values(Protocol):
    """What a chart adds to its space."""

    @property
    def supplied(self) -> tuple[str, ...]:
        """The values that it passes through into rules, roles and subjects. They stay as configured."""

    @property
    def fixed(self) -> tuple[str, ...]:
        """The values that the configuration holds still."""

    @property
    def names(self) -> tuple[str, ...]:
        """The values that only name or label things, and so stay as configured."""

    def gate(self, name: str) -> Condition | None:
        """The test of that name, though no template may make it. None if there is no such value."""

    def confirm(self, witness: Witness) -> Confirmation:
        """Runs Helm."""


@dataclass(frozen=True, slots=True)
class _Flag(Condition):
    """`name=value` is given. Two sources may each have a gate of that name, with another default."""

    name: str
    value: bool


@dataclass(frozen=True, eq=False)
class SettingSpace:
    """Each of the releases, under each combination of the gates that locks and requirements allow."""

    gates: Sequence[Gate] = ()
    releases: Sequence[Release | None] = (None,)
    """Oldest first. None alone where nothing depends on the release."""
    constraint: Condition = ALWAYS
    """What else a setting must meet, as where a chart refuses some combinations."""
    exhaustive: bool = True
    """False if a part of the source could not be worked out, of which a doubt then tells."""
    gate_flags: Callable[[Mapping[str, bool]], str] = _as_feature_gates
    """The flags with which a user sets gates."""
    default: Release | None = None
    """The release that stands where none is named, if it is not the newest."""
    charts: tuple[Values, ...] = ()
    _witnesses: dict[Condition, Witness | None] = field(default_factory=dict, init=False, repr=False)
    _wordings: dict[Condition, Condition] = field(default_factory=dict, init=False, repr=False)
    _unmet: dict[Setting, Condition] = field(default_factory=dict, init=False, repr=False)
    _requirements: dict[Release | None, Condition] = field(default_factory=dict, init=False, repr=False)

    @property
    def supplied(self) -> tuple[str, ...]:
        return tuple(sorted({each for chart in self.charts for each in chart.supplied}))

    def untested(self, name: str) -> Condition | None:
        """For `parse_condition`: a test on a chart's value that is no gate, as no template makes it."""
        return next((gate for chart in self.charts if (gate := chart.gate(name)) is not None), None)

    def confirmed(self, condition: Condition) -> tuple[Witness, Confirmation | None] | None:
        """As `smallest`, with Helm's word on it if there is a chart. One that it bears out is preferred."""
        if (witness := self.smallest(condition)) is None or not self.charts:
            return witness and (witness, None)
        # Helm cannot be told how an unknown test should go, nor that a cluster lacks an API.
        steady = all_of(
            gate if gate.default(None) else ~gate
            for gate in self.gates
            if gate.test
            and (gate.test.function == "unknown" or (gate.test.function == "api" and gate.default(None)))
        )
        tried = []
        for each in filter(None, (self.smallest(condition & steady), witness)):
            said = [chart.confirm(each) for chart in self.charts]
            tried.append((each, max(said, key=lambda one: (bool(one.objection), bool(one.values)))))
            if not tried[-1][1].objection or each == witness:
                break
        return min(tried, key=lambda pair: bool(pair[1].objection))

    @property
    def varies(self) -> bool:
        """Whether there is more than one setting to speak of."""
        return bool(self.gates or self.releases[0])

    def joined(self, other: SettingSpace) -> SettingSpace:
        """The settings of both. This one's releases count, if it has any."""
        dated = self if self.releases[0] else other
        return SettingSpace(
            tuple(dict.fromkeys((*self.gates, *other.gates))),
            dated.releases,
            self.constraint & other.constraint,
            self.exhaustive and other.exhaustive,
            (self if self.gates or self.charts else other).gate_flags,
            dated.default,
            tuple(dict.fromkeys((*self.charts, *other.charts))),
        )

    def smallest(self, condition: Condition) -> Witness | None:
        """The valid setting that meets it with the fewest gates set, in the default or the newest release."""
        if condition not in self._witnesses:
            best: Witness | None = None
            for release in sorted(self.releases, key=lambda each: (each == self.default, each), reverse=True):
                values = self._fewest_flags(condition, release, None)
                if values is not None and (best is None or len(values) < len(best.gates)):
                    best = Witness(release, values)
                    if not values:
                        break
            self._witnesses[condition] = best
        return self._witnesses[condition]

    def possible(self, condition: Condition) -> bool:
        return condition is not NEVER and self.smallest(condition) is not None

    def implies(self, premise: Condition, conclusion: Condition) -> bool:
        return premise is conclusion or not self.possible(premise & ~conclusion)

    def equivalent(self, one: Condition, other: Condition) -> bool:
        return self.implies(one, other) and self.implies(other, one)

    def nearest(self, condition: Condition, start: Setting) -> dict[str, bool] | None:
        """The fewest gates to change, from `start` and in its release, for the condition to hold."""
        return self._fewest_flags(condition, start.release, start)

    def simplified(self, condition: Condition) -> Condition:
        """A short condition that holds in the same valid settings: `ALWAYS` for all, `NEVER` for none."""
        if condition is ALWAYS or condition is NEVER:
            return condition
        if condition not in self._wordings:
            self._wordings[condition] = self._worded(condition)
        return self._wordings[condition]

    def _worded(self, condition: Condition) -> Condition:
        if self._relations is not ALWAYS:
            if not (self.possible(condition) and self.possible(~condition)):
                return constant(self.possible(condition))
            if len(set(atoms([condition]))) > _MOST_TESTS_TO_REWORD:
                return condition
        constraint = self._bearing_on(condition)
        mentioned = set(atoms([condition, constraint]))
        valid = any_of(self._valid_in(release, mentioned) for release in self.releases)
        return simplified(condition, valid & constraint)

    def in_words(self, witness: Witness) -> str:
        """The flags that give this setting."""
        return witness.in_words(self.gate_flags)

    def setting(self, release: Release | None, values: Mapping[str, bool]) -> Setting:
        """The setting with these gates set, which must be valid. `setting(*witness)` is a witness's."""
        chosen = choose(self.gates, release, values)
        if not chosen.holds(self._relations):
            # To give a value one constant takes it away from another.
            given = all_of(g if values[g.name] else ~g for g in self.gates if g.name in values)
            if (following := self.nearest(given, chosen)) is not None:
                chosen = changed(chosen, following)
        if not chosen.holds(self._relations):
            message = f"no values give all of {format_feature_gates(values)}"
            raise RbacgenError(message, "Leave one of them out.")
        if not chosen.holds(self.constraint):
            raise RbacgenError(
                f"the source refuses {self.in_words(Witness(release, values))}",
                f"Choose gates for which this holds: {self.constraint}.",
            )
        return chosen

    def all_on(self, release: Release | None) -> Setting:
        """The valid setting with the most gates on."""
        widest = choose(self.gates, release, all_on(self.gates, release))
        return changed(widest, self.nearest(ALWAYS, widest) or {})

    def flipped(self, start: Setting, gate: Gate) -> dict[str, bool] | None:
        """The values that flip one gate, with the gates that must follow it. None if no setting does."""
        values = flipped(self.gates, start, gate)
        if values is None or not self._broken(values, changed(start, values)):
            return values
        # As with `requires`, others follow it on or off. Only if that cannot be do any go the other way.
        is_on = values[gate.name]
        wanted = staying = gate if is_on else ~gate
        while (found := self.nearest(staying, start)) and (
            wrong := [each for each in self.gates if found.get(each.name, is_on) != is_on]
        ):
            staying &= all_of(each if is_on else ~each for each in wrong)
        return found or self.nearest(wanted, start)

    def in_release(self, release: Release | None) -> SettingSpace:
        return replace(self, releases=(release,))

    def _fewest_flags(
        self, condition: Condition, release: Release | None, start: Setting | None
    ) -> dict[str, bool] | None:
        """Takes in a further term of the constraint only when an answer breaks it, as most never matter."""
        asked = condition & self._required(release)
        asked &= self._bearing_on(asked)
        if start and start not in self._unmet:
            self._unmet[start] = all_of(self._broken(self._terms, start))
        asked &= self._unmet[start] if start else ALWAYS
        while values := self._solved(asked, release, start):
            if not (
                broken := self._broken(values, changed(start, values) if start else Witness(release, values))
            ):
                break
            asked &= all_of(broken)
        return values

    def _broken(self, names: Iterable[str], setting: Setting | Witness) -> list[Condition]:
        terms = dict.fromkeys(term for name in names for term, _ in self._terms.get(name, ()))
        return [each for each in terms if not setting.holds(each)]

    def _solved(
        self, asked: Condition, release: Release | None, start: Setting | None
    ) -> dict[str, bool] | None:
        def value(atom: Condition) -> Condition:
            if not (isinstance(atom, Gate) and atom.settable(release)):
                return unset_value(atom, release)
            is_on = atom.default(release) if start is None else start.holds(atom)
            return ~_Flag(atom.name, False) if is_on else _Flag(atom.name, True)

        formula = substitute(asked, value)
        flags = {atom for atom in atoms([formula]) if isinstance(atom, _Flag)}
        twice = [name for name, count in Counter(flag.name for flag in flags).items() if count > 1]
        formula &= all_of(~(_Flag(name, True) & _Flag(name, False)) for name in sorted(twice))
        if substitute(formula, lambda _: NEVER) is ALWAYS:
            return {}
        chosen = fewest_true(formula)
        return None if chosen is None else dict(sorted((f.name, f.value) for f in flags & chosen))

    @cached_property
    def _relations(self) -> Condition:
        return relations(self.gates)

    @cached_property
    def _terms(self) -> _Terms:
        return self._indexed(self.constraint & self._relations)

    @cached_property
    def _constraints(self) -> _Terms:
        return self._indexed(self.constraint)

    def _indexed(self, condition: Condition) -> _Terms:
        found: _Terms = defaultdict(list)
        for term in conjuncts(condition):
            names = set(map(_name, atoms([term])))
            is_met = all(Witness(release, {}).holds(term) for release in self.releases)
            for name in names if is_met else (*names, ""):
                found[name].append((term, names))
        return found

    @cached_property
    def _known(self) -> set[Condition]:
        return set(self.gates)

    def _bearing_on(self, condition: Condition) -> Condition:
        """The constraint as far as it can matter, and the relations among the atoms of both."""
        strangers = [
            each for each in atoms([condition]) if isinstance(each, Gate) and each not in self._known
        ]
        terms = dict.fromkeys(conjuncts(relations(strangers, self.gates)) if strangers else ())
        seen, pending = dict[str, None](), ["", *map(_name, atoms([condition, *terms]))]
        while pending:
            if (name := pending.pop()) not in seen:
                seen[name] = None
                for term, names in self._constraints.get(name, ()):
                    terms[term] = None
                    pending += sorted(names)
        related = (term for name in seen for term, names in self._terms.get(name, ()) if names <= seen.keys())
        return all_of(terms | dict.fromkeys(related))

    def _required(self, release: Release | None) -> Condition:
        if release not in self._requirements:
            existing = (gate for gate in self.gates if gate.stage(release))
            self._requirements[release] = all_of(
                ~gate | other for gate in existing for other in gate.required(release)
            )
        return self._requirements[release]

    def _valid_in(self, release: Release | None, mentioned: set[Condition]) -> Condition:
        def fixed() -> Iterator[Condition]:
            for atom in sorted(mentioned.union(atoms([self._required(release)])), key=str):
                if not (isinstance(atom, Gate) and atom.settable(release)):
                    yield atom if unset_value(atom, release) is ALWAYS else ~atom

        return self._required(release) & all_of(fixed())


def _name(atom: Condition) -> str:
    return atom.name if isinstance(atom, Gate) else str(atom)


def relations(gates: Iterable[Gate], among: Iterable[Gate] = ()) -> Condition:
    """What tests on values say of each other, and of those `among`: a string equals at most one constant.

    Gates of two sources may rest on different defaults. A relation that those break is left out.
    """
    gates, among = list(gates), list(among)
    if not any(gate.test for gate in (*gates, *among)):
        return ALWAYS
    known, terms = Relatives[Gate](), []
    for at, gate in enumerate((*among, *gates)):
        test = gate.test or Test(parse_path(gate.name))
        for outcome, other, its in known.impossible(test) if at >= len(among) else ():
            if (gate.test or other.test) and (gate.default(None), other.default(None)) != (outcome, its):
                terms.append((~gate if outcome else gate) | (~other if its else other))
        known.add(test, gate)
    return all_of(terms)


def unset_value(atom: Condition, release: Release | None) -> Condition:
    """What a gate or a release bound comes to in a release, where nobody sets anything."""
    if isinstance(atom, Since):
        return constant(release is None or release >= atom.release)
    return constant(isinstance(atom, Gate) and atom.default(release))
