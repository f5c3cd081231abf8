"""All the valid settings of a source, and the questions that can be asked about them at once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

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
from rbacgen.model.solver import fewest_true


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
    """False if the conditions were learnt from a sample of the settings, so that nothing is proved."""
    gate_flags: Callable[[Mapping[str, bool]], str] = _as_feature_gates
    """The flags with which a user sets gates."""
    default: Release | None = None
    """The release that stands where none is named, if it is not the newest."""
    fixed: tuple[str, ...] = ()
    """Of a chart: the values that its RBAC templates read, and that were not varied."""
    _witnesses: dict[Condition, Witness | None] = field(default_factory=dict, init=False, repr=False)
    _wordings: dict[Condition, Condition] = field(default_factory=dict, init=False, repr=False)
    _requirements: dict[Release | None, Condition] = field(default_factory=dict, init=False, repr=False)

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
            (self if self.gates else other).gate_flags,
            dated.default,
            tuple(sorted({*self.fixed, *other.fixed})),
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
            mentioned = set(atoms([condition, self.constraint]))
            valid = any_of(self._valid_in(release, mentioned) for release in self.releases)
            self._wordings[condition] = simplified(condition, valid & self.constraint)
        return self._wordings[condition]

    def in_words(self, witness: Witness) -> str:
        """The flags that give this setting."""
        return witness.in_words(self.gate_flags)

    def setting(self, release: Release | None, values: Mapping[str, bool]) -> Setting:
        """The setting with these gates set, which must be valid. `setting(*witness)` is a witness's."""
        chosen = choose(self.gates, release, values)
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
        if values is None or changed(start, values).holds(self.constraint):
            return values
        # As with `requires`, others follow it on or off. Only if that cannot be do any go the other way.
        is_on = values[gate.name]
        staying = (each if is_on else ~each for each in self.gates if start.holds(each) == is_on)
        wanted = gate if is_on else ~gate
        return self.nearest(wanted & all_of(staying), start) or self.nearest(wanted, start)

    def in_release(self, release: Release | None) -> SettingSpace:
        return replace(self, releases=(release,))

    def _fewest_flags(
        self, condition: Condition, release: Release | None, start: Setting | None
    ) -> dict[str, bool] | None:
        def value(atom: Condition) -> Condition:
            if not (isinstance(atom, Gate) and atom.settable(release)):
                return unset_value(atom, release)
            is_on = atom.default(release) if start is None else start.holds(atom)
            return ~_Flag(atom.name, False) if is_on else _Flag(atom.name, True)

        formula = substitute(condition & self.constraint & self._required(release), value)
        flags = {atom for atom in atoms([formula]) if isinstance(atom, _Flag)}
        twice = [name for name, count in Counter(flag.name for flag in flags).items() if count > 1]
        formula &= all_of(~(_Flag(name, True) & _Flag(name, False)) for name in sorted(twice))
        if substitute(formula, lambda _: NEVER) is ALWAYS:
            return {}
        chosen = fewest_true(formula)
        return None if chosen is None else dict(sorted((f.name, f.value) for f in flags & chosen))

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


def unset_value(atom: Condition, release: Release | None) -> Condition:
    """What a gate or a release bound comes to in a release, where nobody sets anything."""
    if isinstance(atom, Since):
        return constant(release is None or release >= atom.release)
    return constant(isinstance(atom, Gate) and atom.default(release))
