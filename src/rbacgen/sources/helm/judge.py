"""Helm as the judge: what it renders in a setting is compared with what the model foretold."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, TypeGuard

from rbacgen.errors import Diagnostic, Location
from rbacgen.model.condition_text import named_test
from rbacgen.model.conditions import Condition, constant
from rbacgen.model.facts import Workload
from rbacgen.model.objects import Binding, Object, Role
from rbacgen.model.parts import resolved
from rbacgen.model.settings import Setting, format_feature_gates
from rbacgen.model.space import Confirmation, Witness
from rbacgen.model.value_tests import Test, ValuePath, is_stand_in, path_text, value_at
from rbacgen.sources.helm.contexts import Overlays, laid_over
from rbacgen.sources.helm.documents import UNKNOWN, USERS_OWN
from rbacgen.sources.helm.installation import Installation
from rbacgen.sources.helm.logic import FALSE, TRUE, Point, When, every, some
from rbacgen.sources.helm.malformed import malformed
from rbacgen.sources.helm.model import Model
from rbacgen.sources.helm.output import bare
from rbacgen.sources.helm.program import Outcome, in_one_line
from rbacgen.sources.helm.realising import Realised, Realiser, Wanted, changes, set_flags
from rbacgen.sources.helm.terms import Term
from rbacgen.sources.helm.values import dotted
from rbacgen.support.signals import side_by_side
from rbacgen.support.text import counted, listed

MISMATCH = "chart-mismatch"
MAX_RENDERINGS = 8
_USUAL_RENDERINGS = 2
"""Once every rule is reached, the other ways in which they come out get no more than these."""


class Trial(NamedTuple):
    point: Point
    realised: Realised
    values: dict[str, Any]
    """What a user gives, beside the configured values."""


class Judge:
    """A chart's part in its space of settings."""

    def __init__(self, installation: Installation, model: Model, overlays: Overlays) -> None:
        self._installation, self.model, self._overlays = installation, model, overlays
        self._logic, self._configured = model.logic, model.values.configured
        self._gates = {each.gate.name: each for each in model.gates}
        self._confirmations: dict[str, Confirmation] = {}
        self.outputs: list[str] = []
        self.supplied = _outermost(model.supplied)
        self.fixed = tuple(path_text(each) if each else "*" for each in self._configured.fixed)
        held = (path for each in model.names.held for path in each.paths)
        varied = {dotted(path) for each in model.gates for path in each.paths}
        self.names = tuple(e for e in _outermost(held) if e not in self.supplied and e not in varied)

    def gate(self, name: str) -> Condition | None:
        if known := self._logic.named.get(name):
            return constant(known.default) if known in self.model.names.held else known.gate
        if (test := named_test(name)) is None or test.function == "unknown":
            return None
        if any(test.path and test.path[: len(each)] == each for each in self._configured.fixed):
            return constant(test.passes(self._configured.values))
        above = value_at(self._configured.values, test.path[:-1])
        is_there = not test.path or test.path in self.model.values.refs or test.path[-1] in (above or ())
        return self.model.values.gate(test) if is_there else None

    def _is_of_values(self, name: str) -> bool:
        """Another version of the chart may test a value that this one lacks. A feature gate is one word."""
        return self.gate(name) is not None or (not name.isidentifier() and named_test(name) is not None)

    def trial(self, values: Mapping[str, bool]) -> Trial | None:
        """With these gates set and the others at their defaults. None if the chart refuses that."""
        atoms = {**self._gates, **{e: self._logic.named[e] for e in values if e in self._logic.named}}
        when = every(e.when if values.get(name, e.default) else ~e.when for name, e in atoms.items())
        as_named = every(each.when if each.default else ~each.when for each in self.model.names.held)
        accepted = (self.model.accepted(each) for each in (when & as_named, when))
        if (found := next((each for each in accepted if each.satisfiable()), None)) is None:
            return None
        strangers = (named_test(name) for name in values if name not in atoms and self._is_of_values(name))
        more = [Wanted(e, values[str(e)], True) for e in strangers if e and e.function != "unknown"]
        return self._trial(self._logic.near_default(found), more)

    def _trial(self, point: Point, wanted: Iterable[Wanted] = (), *, is_free: bool = False) -> Trial:
        """If it `is_free`, the unknowns go whichever way its values take them."""
        wanted, unknowns, overlays = list(wanted), {}, []
        for atom in self._logic.atoms:
            passes, test = self._logic.holds(atom.when, point), atom.gate.test
            is_firm = passes != atom.default or atom.gate.name in self._gates
            if test is None:
                overlays += [self._overlays[atom.gate.name]] * passes
            elif atom.term is None:
                wanted.append(Wanted(test, passes, is_firm))
            elif is_firm and not is_free:
                unknowns[atom] = passes
        realised = Realiser(self.model, wanted, unknowns).realised()
        versions = (each.partition("=")[2] for each in realised.flags if each.startswith("--kube-version="))
        version = next(versions, "")
        for atom in (each for each in self.model.gates if is_free and each.term is not None):
            outcome = self.model.terms.outcome(atom.term, realised.values, point, version)
            point = point if isinstance(outcome, Term) else {**point, atom.number: bool(outcome)}
        values = changes(self._configured.values, realised.values)
        for overlay in overlays:
            values = laid_over(values, changes(None, overlay))
        return Trial(point, realised, values)

    def flags(self, values: Mapping[str, bool]) -> str:
        """For `helm`. A gate of another source keeps its own flag."""
        own = {name: on for name, on in values.items() if self._is_of_values(name)}
        others = {name: on for name, on in values.items() if name not in own}
        words = [f"--feature-gates {format_feature_gates(others)}"] if others else []
        if (trial := self.trial(own)) is None:
            return " ".join([*words, f"values for which {_in_words(own)}"])
        words = [*set_flags(trial.values), *map(shlex.quote, trial.realised.flags), *words]
        words += [f"where {' & '.join(trial.realised.unmet)}"] if trial.realised.unmet else []
        return " ".join(words) or f"values for which {_in_words(own)}"

    def confirm(self, witness: Witness) -> Confirmation:
        if (key := repr(witness.gates)) not in self._confirmations:
            self._confirmations[key] = self._confirmed(witness.gates)
        return self._confirmations[key]

    def _confirmed(self, gates: Mapping[str, bool]) -> Confirmation:
        helm = self._installation.helm
        if (trial := self.trial(gates)) is None:
            return Confirmation({}, (), "the chart refuses every set of values that gives this")
        flags = (f"--name-template={helm.release_name}", *helm.flags(trial.realised.flags))
        if trial.realised.unmet:
            return Confirmation(trial.values, flags, f"Helm cannot be given {listed(trial.realised.unmet)}")
        if [self._logic.holds(self.model.terms.endless, each) for each in ({}, trial.point)] == [False, True]:
            return Confirmation(trial.values, flags, "its helpers may never end with those values")
        trial, outcome = self._rendered(trial)
        if not outcome.succeeded:
            return Confirmation(
                trial.values, flags, f"Helm refuses those values: {in_one_line(outcome)[:300]}"
            )
        differing = self.differing(trial.point, outcome.output, is_default=False)
        return Confirmation(trial.values, flags, differing and f"Helm renders {differing} otherwise")

    def _rendered(self, trial: Trial) -> tuple[Trial, Outcome]:
        """A subchart takes its defaults with it as it comes and goes, so those that count are then given."""
        is_on = self.model.contexts.is_on.values()
        if any(self._logic.holds(each, trial.point) != self._logic.holds(each, {}) for each in is_on):
            seen, values = self._installation.values(trial.values), trial.values
            for path in {*self.model.names.printed, *(p for each in self.model.gates for p in each.paths)}:
                path = path[: next((at for at, key in enumerate(path) if isinstance(key, int)), len(path))]
                meant, given = value_at(trial.realised.values, path), value_at(values, path)
                if given is None and (meant or None) != (value_at(seen, path) or None):
                    values = laid_over(values, _nested(path, changes(None, meant)))
            trial = trial._replace(values=values)
        return trial, self._installation.render(trial.values, trial.realised.flags)

    def check(self, default: Outcome) -> Iterator[Diagnostic]:
        """Compares the default, and a few more settings that between them reach every part."""
        (trials, unreached), idle = self._covering(), self._with_idle_booleans_flipped()
        rendered = [(self._trial({}), default), *side_by_side(self._rendered, [*trials, *idle], 4)]
        place = Location(self._installation.location)
        for trial, outcome in rendered:
            self.outputs += [outcome.output] * outcome.succeeded
            flags = " ".join([*set_flags(trial.values), *trial.realised.flags]) or "the values as configured"
            is_foretold = not self._is_renamed(trial)
            differing = outcome.succeeded and self.differing(trial.point, outcome.output, outcome is default)
            if differing and is_foretold:
                message = (
                    f"`helm template` renders {differing} otherwise than was worked out, with {flags[:600]}"
                )
                yield Diagnostic(message, "", place, code=MISMATCH, digest=self._configured.digest)
                return
            if (differing or not outcome.succeeded) and trial not in idle:
                why = in_one_line(outcome)[:300] if not outcome.succeeded else "they change its names"
                message = f"one set of values that was made up to check the model did not serve: {why}"
                yield Diagnostic(message, "", place, code="chart-unconfirmed", severity="note")
        if unreached:
            message = (
                f"Helm was not asked about {counted(unreached, 'condition')} that no values were found for"
            )
            yield Diagnostic(message, "", place, code="chart-unconfirmed", severity="note")

    def invalid_yaml(self) -> list[Diagnostic]:
        """In the documents that are not read. Each line is tried once, and Helm must agree."""
        found: dict[Diagnostic, When] = {}
        for when, said in islice(malformed(self.model), MAX_RENDERINGS):
            trial = self._trial(self._logic.near_default(when))
            outcome = self._rendered(trial)[1]
            if not outcome.succeeded and re.search("YAML parse error|yaml: ", outcome.said):
                found[said] = when
        return list(self.model.said(found))

    def _is_renamed(self, trial: Trial) -> bool:
        names = self.model.names
        words = (
            e for e in names.held if not all(isinstance(self.model.values.shape(p), bool) for p in e.paths)
        )
        changed = (each for each in words if self._logic.holds(each.when, trial.point) != each.default)
        improvised = trial.realised.improvised
        return any(changed) or any(e[: len(path)] == path for path in improvised for e in names.printed)

    def _with_idle_booleans_flipped(self) -> list[Trial]:
        """Helm must also agree that what is no gate changes nothing."""
        logic, model, point = self._logic, self.model, dict[int, bool]()
        bound = {number for each in model.refusals for number in logic.support(each)}
        for each in logic.atoms:
            if model.is_of_boolean(each) and each.gate.name not in self._gates and each.number not in bound:
                point[each.number] = not each.default
        is_sound = point and logic.holds(model.terms.endless, point) == logic.holds(model.terms.endless, {})
        return [self._trial(point, is_free=True)] if is_sound else []

    def _covering(self) -> tuple[list[Trial], int]:
        logic, model = self._logic, self.model
        lines, words = (defaultdict[object, When](lambda: FALSE) for _ in range(2))
        for form in model.forms:
            lines[form.item.origin[:2]] |= form.when
            for when, part, guards in form.entries.values():
                lines[part.origin[:2], part.__class__] |= form.when & when
                for word, guard in ((None, TRUE), *guards.items()):
                    words[part.origin[:2], form.item.kind, part, word] |= form.when & when & guard
        needed = {each for each in lines.values() if not logic.holds(each, {})}
        pending = [e for e in dict.fromkeys((*lines.values(), *words.values())) if not logic.holds(e, {})]
        steady = [*model.names.held, *(e for e in logic.atoms if _cannot_be_set(e.gate.test, e.default))]
        start = every(e.when if e.default else ~e.when for e in steady) & ~some(model.problems.values())
        start &= TRUE if logic.holds(model.terms.endless, {}) else ~model.terms.endless
        trials: list[Trial] = []
        while pending and len(trials) < (
            MAX_RENDERINGS if needed.intersection(pending) else _USUAL_RENDERINGS
        ):
            chosen, point = start, None
            for each in pending:
                if (found := model.accepted(chosen & each)).satisfiable():
                    point = logic.near_default(found)
                    chosen &= logic.cube(each, point)
            if point is None:
                break
            trial = self._trial(point, is_free=True)
            trials += [] if trial.realised.unmet else [trial]
            pending = [each for each in pending if not logic.holds(each, point)]
        return trials, sum(model.accepted(each).satisfiable() for each in needed.intersection(pending))

    def differing(self, point: Point, output: str, is_default: bool) -> str:
        """The first object that Helm's output has otherwise than the model. Empty if there is none."""
        model, logic = self.model, self._logic
        setting = Setting(None, frozenset(n for n, e in self._gates.items() if logic.holds(e.when, point)))
        unread = {e.template for e in model.lost if logic.holds(e.when, point)}
        excused = {said.object for said, when in model.problems.items() if logic.holds(when, point)}
        readings = list(model.output.rendered(output))
        excused |= {each.object for _, reading in readings for each in reading.problems}
        excused |= {str(each.key) for name, reading in readings if name in unread for each in reading.objects}
        foretold = {
            each.key: each for each in resolved(model.objects, setting) if each.key not in model.static
        }
        given = [each for _, reading in readings for each in reading.objects]
        for key in sorted({*foretold, *(each.key for each in given)}):
            found = [each for each in given if each.key == key]
            if str(key) in excused or (unread and not found):
                continue
            if key not in foretold or not any(_is_alike(foretold[key], each, is_default) for each in found):
                return str(key)
        running = [(name, e) for name, reading in readings for e in reading.facts if _is_pod(e)]
        pods = {(each.key, each.account) for each in resolved(model.facts, setting) if _is_pod(each)}
        strange = [e.key for name, e in running if name not in unread and (e.key, e.account) not in pods]
        missing = [key for key, _ in pods - {(e.key, e.account) for _, e in running} if not unread]
        return next((str(each) for each in sorted((*strange, *missing))), "")


def _is_pod(fact: object) -> TypeGuard[Workload]:
    return isinstance(fact, Workload) and fact.form == "pods"


def _cannot_be_set(test: Test | None, default: bool) -> bool:
    return bool(test and (test.function == "unknown" or (test.function == "api" and default)))


def _is_alike(foretold: Object, given: Object, is_default: bool) -> bool:
    """But for the order of its lists, and for what is the user's or was not worked out."""

    def described(item: Object, pairs: tuple[tuple[str, str], ...]) -> set[tuple[str, str]]:
        vague = {key for key, value in (*foretold.labels, *foretold.annotations) if UNKNOWN in value}
        found = {pair for pair in pairs if pair[0] not in vague and not is_stand_in(pair[0])}
        return (
            found if is_default else {pair for pair in found if "aggregate" in pair[0] or "hook" in pair[0]}
        )

    def meaning(item: Object) -> object:
        head = replace(bare(item), labels=(), annotations=()) if is_default else item.key
        parts: set[object] = set()
        if isinstance(item, Role):
            rules = (each for each in item.rules if USERS_OWN not in each.groups)
            parts = {tuple(map(frozenset, (e.verbs, e.groups, e.resources, e.names, e.urls))) for e in rules}
        elif isinstance(item, Binding):
            parts = {item.role, *(each for each in item.subjects if each.name != USERS_OWN)}
        return head, parts, described(item, item.labels), described(item, item.annotations)

    return meaning(foretold) == meaning(given)


def _nested(path: ValuePath, value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value


def _outermost(paths: Iterable[ValuePath]) -> tuple[str, ...]:
    names = set(map(dotted, paths))
    return tuple(sorted(each for each in names if not any(each.startswith(f"{other}.") for other in names)))


def _in_words(values: Mapping[str, bool]) -> str:
    tests = ((named_test(name), name, on) for name, on in values.items())
    return " & ".join(name if on else test.negated if test else f"~{name}" for test, name, on in tests)
