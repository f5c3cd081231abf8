"""A chart's objects, facts and doubts in all its settings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from oxidd.bdd import BDDFunction
from oxidd.util import DDMemoryError

from rbacgen.catalogue import Resource
from rbacgen.errors import Diagnostic, Location, digest_of
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, all_of, atoms
from rbacgen.model.facts import HOOK, Fact
from rbacgen.model.objects import Binding, Guard, Key, Object, Role, Rule, Subject
from rbacgen.model.origin import Origin
from rbacgen.model.parts import conditions_of, narrowed
from rbacgen.model.solver import MAX_NODES, diagrams
from rbacgen.model.value_tests import OTHER, ValuePath, is_stand_in, same
from rbacgen.sources.helm import schemas
from rbacgen.sources.helm.contexts import Contexts, Overlays
from rbacgen.sources.helm.documents import Documents, Lost
from rbacgen.sources.helm.installation import Installation
from rbacgen.sources.helm.logic import FALSE, Atom, When, every, some
from rbacgen.sources.helm.names import Names, is_emptiness
from rbacgen.sources.helm.objects import Entry, Form, Objects
from rbacgen.sources.helm.output import Output, without_schemas
from rbacgen.sources.helm.terms import paths_in
from rbacgen.sources.helm.values import Configured, Values
from rbacgen.sources.read.manifests import File, conflict, read_files
from rbacgen.support.disk import decode

UNREAD = "unread-template"
_ROUNDS = 3
_MOST_AT_ONCE = 48


def model_of(installation: Installation, configured: Configured, overlays: Overlays) -> Model:
    """A template whose conditions are too intricate is left unread. Failing that, no value is varied."""
    trying, working_on = configured, list[str]()
    for _ in range(_ROUNDS):
        with diagrams(collect=bool(working_on)), suppress(DDMemoryError):
            return _model(installation, trying._replace(on_template=working_on.append), overlays)
        if not (working_on and working_on[-1]):
            break
        trying = trying._replace(unread=(*trying.unread, working_on[-1]))
    with diagrams(collect=True):
        model = _model(installation, configured._replace(fixed=[()]), overlays)
    message = (
        f"only its configured values were tried, as the others take more than {MAX_NODES:,} diagram nodes"
    )
    place = Location(installation.location)
    model.diagnostics.append(Diagnostic(message, "", place, code=UNREAD, digest=configured.digest))
    return model


def _model(installation: Installation, configured: Configured, overlays: Overlays) -> Model:
    """If a template asks for an item of a list that another has gone through, they are evaluated again.

    A glance at the templates with rules in them finds nearly all such items.
    """
    glance = Values(configured, {})
    Contexts(installation, glance, overlays).texts(b"verbs")
    lists = (path for path in glance.ranged if isinstance(glance.shape(path), list))
    named = {path: glance.asked_for(path) for path in lists}
    for _ in range(_ROUNDS):
        model = Model(installation, Values(configured, named), overlays)
        if not (late := model.named_late()):
            break
        named = {path: [*model.values.ranged[path], *late.get(path, ())] for path in model.values.ranged}
    return model


class Model:
    def __init__(self, installation: Installation, values: Values, overlays: Overlays) -> None:
        self.installation, self.values, self.logic = installation, values, values.logic
        self.output = Output(installation.helm.namespace)
        self.contexts = Contexts(installation, values, overlays)
        self.terms = self.contexts.terms
        self.documents = Documents(values.samples)
        self.static: set[Key] = set()
        """The objects of the crds/ folders, which `helm template` leaves out."""
        self.texts = self.contexts.texts()
        for name, helper, text in self.texts:
            values.configured.on_template(helper.file)
            self.documents.add(name, self.terms, text, Location(helper.file, 1))
        values.configured.on_template("")
        self.refusals = self._refusals(installation)
        self._refusing: dict[int, list[When]] = defaultdict(list)
        for each in self.refusals:
            for number in self.logic.support(each):
                self._refusing[number].append(each)
        self.names = Names(self.logic, self.documents, self.refusals)
        self._items = BDDFunction.make_substitution(
            [(e.number, FALSE) for e in self.logic.atoms if self._is_of_item(e)]
        )
        found = self._read(installation)
        self.supplied = self.documents.supplied | self.names.supplied
        self.forms = self._exclusive(found)
        lost = (
            e._replace(when=self._own(self.names.hold(e.when))) for e in (*self.documents.lost, *found.lost)
        )
        self.lost = [each for each in lost if self.accepted(each.when).satisfiable()]
        self.objects = [self._object(each) for each in self.forms]
        self.facts = list(self._facts(found.facts))
        self.problems = self._problems(found.problems)
        self.diagnostics = [*self.said(found.notes), *self._doubts(self.lost)]
        said = (each.place for each in (*self.diagnostics, *self.said(self.problems)))
        conditions = [
            *(each for part in (*self.objects, *self.facts) for each in conditions_of(part)),
            *(each.condition for each in said if isinstance(each, Origin)),
        ]
        self.deciding = set(map(str, atoms(conditions)))
        self.gates = [self.logic.named[name] for name in sorted({*self.deciding, *overlays})]
        self.constraint = self._constraint()

    def _read(self, installation: Installation) -> Objects:
        found, hold = Objects(self.logic, self.output), cache(self.names.hold)
        for document in self.documents.found:
            for branch in (document.root, *document.root.below()):
                branch.when = hold(branch.when)
            found.add(document)
        self.resources: list[Resource] = []
        for chart, when in self.contexts.is_on.items():
            for path, data in chart.files.items():
                if path.startswith("crds/") and path.endswith((".yaml", ".yml", ".json")):
                    self.resources += self.output.resources(text := decode(data))
                    if "rbac.authorization" in (text := without_schemas(text)) or "ServiceAccount" in text:
                        file = File(installation.file(chart.folder + path), data)
                        reading = read_files([file], installation.helm.namespace)
                        found.forms[:0] = [Form.of(each, when) for each in reading.objects]
                        self.static.update(each.key for each in reading.objects)
                        found.problems.update(dict.fromkeys(reading.problems, when))
        return found

    def _refusals(self, installation: Installation) -> list[When]:
        holes = (hole for each in self.documents.found for line in each.read for hole in line.holes)
        words = {path for _, paths in holes for path in paths}
        found = [each.when for each in self.terms.refusals if each.word is None or each.word in words]
        for chart, when in self.contexts.is_on.items():
            if data := chart.files.get(schemas.FILE):
                found += [when & each for each in schemas.Schema(data, self.values).refusals(chart.prefix)]
        # Helm has rendered the default, and a gate under [helm] hides what a schema would see.
        return [
            each for each in dict.fromkeys(found) if each.satisfiable() and not self.logic.holds(each, {})
        ]

    def named_late(self) -> dict[ValuePath, list[Any]]:
        """The items that the templates ask for and did not go through, where items bear on access."""
        tests = [each.gate.test for each in self.gates if each.gate.test]
        bearing = {each.path for each in tests if each.function == "other"}
        bearing |= {each.path[: each.path.index(OTHER)] for each in tests if OTHER in each.path}
        bearing |= {path[: path.index(OTHER)] for path in self.names.printed if OTHER in path}
        asked = {path: self.values.asked_for(path) for path in self.values.ranged if path in bearing}
        late = {
            path: [
                each
                for each in items
                if each and not any(same(each, old) for old in self.values.ranged[path])
            ]
            for path, items in asked.items()
        }
        return {path: items for path, items in late.items() if items}

    def _is_of_item(self, atom: Atom) -> bool:
        test = atom.gate.test
        is_equality = test and test.path[-1:] == (OTHER,) and test.operator == "==" and not test.function
        return bool(test and is_equality and test.operand in self.values.ranged.get(test.path[:-1], ()))

    def _own(self, when: When) -> When:
        """Without what the other item of a list gives by being a named one, which is there anyway."""
        return when & when.substitute(self._items)

    def _exclusive(self, found: Objects) -> list[Form]:
        """Where two documents give one object in the same setting, the later one's stays. Hooks come last."""
        later: dict[Key, list[Form]] = defaultdict(list)
        kept = []
        for form in sorted(found.forms, key=lambda each: HOOK in dict(each.item.annotations))[::-1]:
            form.when = self._own(form.when)
            for other in later[form.item.key]:
                # It is the user who makes two items of a list, or two names, alike.
                is_users = form.item.origin == other.item.origin or is_stand_in(str(form.item.key))
                differing = form.when & other.when
                differing &= form.differs_from(other) if differing.satisfiable() else FALSE
                if differing.satisfiable() and (not is_users or self.logic.holds(differing, {})):
                    said = conflict(form.item, other.item)._replace(
                        digest=digest_of([repr(e.part) for e in form.entries.values()])
                    )
                    found.problems[said] |= differing
                form.when &= ~other.when
            if self.accepted(form.when).satisfiable():
                later[form.item.key].append(form)
                form.entries = {key: e._replace(when=self._own(e.when)) for key, e in form.entries.items()}
                kept.append(form)
        return kept[::-1]

    def _object(self, form: Form) -> Object:
        item = narrowed(form.item, self.logic.wording(form.when))
        entries = sorted(form.entries.items(), key=lambda each: each[0][1])
        parts = tuple(self._part(e, form.when) for _, e in entries if (e.when & form.when).satisfiable())
        if isinstance(item, Role):
            return replace(item, rules=tuple(each for each in parts if isinstance(each, Rule)))
        if isinstance(item, Binding):
            return replace(item, subjects=tuple(each for each in parts if isinstance(each, Subject)))
        return item

    def _part(self, entry: Entry, given: When) -> Rule | Subject:
        part = narrowed(entry.part, self.logic.wording(entry.when, given))
        if not (isinstance(part, Rule) and entry.guards):
            return part
        worded = {
            key: self.logic.wording(self._own(w), given & entry.when) for key, w in entry.guards.items()
        }
        lists: dict[str, Any] = {
            field: tuple(each for each in getattr(part, field) if worded.get((field, each)) is not NEVER)
            for field, _ in worded
        }
        guards = tuple(Guard(*key, each) for key, each in worded.items() if each not in (ALWAYS, NEVER))
        return replace(part, guards=guards, **{field: each for field, each in lists.items() if each})

    def _facts(self, facts: Iterable[tuple[When, Fact]]) -> Iterator[Fact]:
        merged: dict[tuple[Fact, object], When] = defaultdict(lambda: FALSE)
        for when, fact in facts:
            merged[fact, getattr(fact, "hook", ())] |= self._own(when)
        return (narrowed(fact, self.logic.wording(w)) for (fact, _), w in merged.items() if w.satisfiable())

    def _problems(self, problems: dict[Diagnostic, When]) -> dict[Diagnostic, When]:
        """It is not the chart's fault if what a user passes through is invalid."""
        passed = (e for e in self.logic.atoms if e.paths & self.supplied and is_emptiness(e))
        given = every(each.when if each.default else ~each.when for each in passed)
        found = {said: self._own(when) for said, when in problems.items()}
        return {said: when for said, when in found.items() if self.accepted(when & given).satisfiable()}

    def is_of_boolean(self, atom: Atom) -> bool:
        """Whether it only asks if a boolean is on."""
        return is_emptiness(atom) and isinstance(self.values.shape(*atom.paths), bool)

    def accepted(self, when: When) -> When:
        """Narrowed by refusals until the point of it that is nearest to the default meets them all."""
        while when.satisfiable():
            point = self.logic.near_default(when)
            touched = dict.fromkeys(each for number in point for each in self._refusing[number])
            broken = [each for each in touched if self.logic.holds(each, point)]
            if not broken:
                break
            when &= every(~each for each in broken)
        return when

    def said(self, diagnostics: dict[Diagnostic, When]) -> Iterator[Diagnostic]:
        for said, when in diagnostics.items():
            file, line = (said.place.file, said.place.line) if said.place else ("", 0)
            if said.code != "old-api-version" or self.logic.holds(when, {}):
                yield said._replace(place=Origin(file, line, self.logic.wording(when)))

    def _doubts(self, lost: Iterable[Lost]) -> Iterator[Diagnostic]:
        merged: dict[tuple[Location, str], list[Lost]] = defaultdict(list)
        for each in lost:
            merged[each.place, each.term.reason].append(each)
        for (place, reason), group in merged.items():
            if (when := some(each.when for each in group)).satisfiable():
                condition = self.logic.wording(when)
                read = sorted({path for each in group for path in paths_in(each.term)}, key=str)
                contents = sorted({self.terms.digest((each.term, each.around)) for each in group})
                contents += [self.terms.digest(self.values.refs[path].default) for path in read]
                message = f"what it prints here is not known, as {reason}"
                digest = digest_of(contents)
                yield Diagnostic(message, "", Origin(*place, condition), code=UNREAD, digest=digest)

    def _constraint(self) -> Condition:
        """What the refusals say of the gates, whatever else is set. Those that share a test go together."""
        gates = {each.number for each in self.gates}
        groups: list[tuple[set[int], list[When]]] = []
        for refusal in self.refusals:
            others = set(self.logic.support(refusal)) - gates
            joined = [each for each in groups if each[0] & others]
            groups = [each for each in groups if not each[0] & others]
            groups.append(
                (others.union(*(e[0] for e in joined)), [*(w for e in joined for w in e[1]), refusal])
            )
        terms = []
        for others, refusals in groups:
            for together in [refusals] if len(others) <= _MOST_AT_ONCE else ([each] for each in refusals):
                free = self.logic.variables(others)
                terms.append(every(~each for each in together).exists(free))
        worded = (self.logic.wording(each) for each in dict.fromkeys(terms))
        return all_of(dict.fromkeys(worded))
