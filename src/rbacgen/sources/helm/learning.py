"""Learn a chart's RBAC in all its settings, and check what was learnt against plain `helm template`."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, NamedTuple

from rbacgen.errors import RbacgenError
from rbacgen.model.facts import Workload
from rbacgen.model.objects import Key
from rbacgen.model.origin import Origin
from rbacgen.model.parts import resolved
from rbacgen.sources.helm.batch import Batch
from rbacgen.sources.helm.chart import Chart
from rbacgen.sources.helm.gates import with_prerequisites
from rbacgen.sources.helm.model import Model
from rbacgen.sources.helm.objects import meaning
from rbacgen.sources.helm.output import MENTIONS_RBAC, Output
from rbacgen.sources.helm.pods import Pods
from rbacgen.sources.helm.program import Helm, Outcome
from rbacgen.sources.helm.reads import Reads, reads_of
from rbacgen.sources.helm.schemas import schema_refusals
from rbacgen.sources.helm.scratch import traced_files
from rbacgen.sources.helm.sections import sections_of
from rbacgen.sources.helm.switches import Row, Switches, bits, laid_over
from rbacgen.sources.helm.tables import MAX_IN_FULL, Cube, Rendered, Table, every_row, sampled_rows
from rbacgen.sources.helm.trials import Refusal, Trial, Trials

RANDOM_CHECKS = 4
_MAX_PROBED = 8
_MAX_FOR_PODS = 6
_ATTEMPTS = 3
_MAKES_PODS = re.compile(
    r"\bcontainers\W|\bserviceAccountName\W|\bserviceAccount\W?:|kubernetes.io/service-account-token"
)


class Mismatch(NamedTuple):
    row: Row
    what: str
    templates: set[str]


class Plan(NamedTuple):
    """The settings in which a template is rendered, for the sake of all of it or of one section."""

    template: Reads
    mask: Row
    nested: frozenset[Row] = frozenset()
    """The switches that decide each line."""
    lines: frozenset[int] | None = None

    @property
    def is_sampled(self) -> bool:
        return self.mask.bit_count() > MAX_IN_FULL

    @property
    def rows(self) -> list[Row]:
        return sampled_rows(self.mask, self.nested) if self.is_sampled else every_row(self.mask)


class Installation(NamedTuple):
    """A chart that Helm has rendered with its defaults."""

    helm: Helm
    location: str
    files: Mapping[str, bytes]
    top: Chart
    plain: Path
    """What `helm template` is run on."""
    default: Outcome
    scratch: Path


class Learning:
    def __init__(self, chart: Installation, configured: Mapping[str, Mapping[str, Any]]) -> None:
        self._chart = chart
        top = chart.top
        self.output = Output(chart.helm.namespace)
        self.outcomes: dict[Row, Outcome] = {0: chart.default}
        batch = Batch(chart.helm, top, traced_files(chart.files, top, set()), chart.scratch, chart.location)
        values = batch.values()
        self.templates = [
            e
            for e in reads_of(top, [values, *configured.values()])
            if not e.path.endswith("NOTES.txt") or e.refusing or e.changed
        ]
        self._files = {
            t.name: each.folder + path for each in top.tree() for path, t in each.templates.items()
        }
        # A mark would change the text of a template that another one includes, as for a checksum.
        self._included = {self._files.get(name) for each in self.templates for name in each.included}
        batch.update(traced_files(chart.files, top, set(self._files.values()).difference(self._included)))
        manifests = [each for each in self.templates if not each.path.endswith("NOTES.txt")]
        default = list(self.output.plain(chart.default.output))
        shown = {name for name, reading in default if reading.objects}
        running = {name for name, reading in default if any(isinstance(e, Workload) for e in reading.facts)}
        self.bearing = [e for e in manifests if e.name in shown or any(map(MENTIONS_RBAC.search, e.texts))]
        self._pods = [e for e in manifests if e.name in running or any(map(_MAKES_PODS.search, e.texts))]
        self.switches = Switches(top, values, configured, self.templates, self.bearing)
        self.trials = Trials(batch, self.switches, self.templates, self._files)
        self.masks = {each: self.trials.mask(each) for each in self.bearing}
        self.unexplained: set[Reads] = set()
        """Templates that depend on something that following their code did not show."""
        self.incomplete: set[Reads] = set()
        """Templates that could not be rendered in a setting which may yet be valid."""
        self.plans: list[Plan] = []
        self.yielding: list[Reads] = []
        """The templates that gave RBAC in some setting."""
        self.trials.refused.update(schema_refusals(top, self.switches, reduce(or_, self.masks.values(), 0)))
        self.model, self.mismatches = self._learnt()

    def file(self, name: str) -> str:
        """Where the user finds the template that Helm knows by this name."""
        return f"{self._chart.location}/{self._files.get(name, name)}".removeprefix("./")

    def _learnt(self) -> tuple[Model, list[Mismatch]]:
        for _ in range(_ATTEMPTS):
            model, known = self._model(), len(self.trials.refused)
            mismatches = list(self._check(model))
            names = {name for each in mismatches for name in each.templates}
            astray = {each for each in self.templates if each.name in names} - self.unexplained
            if not astray and len(self.trials.refused) == known:
                break
            self.unexplained |= astray
            self.masks |= dict.fromkeys(sorted(astray, key=self.templates.index), self.switches.everything)
        return model, mismatches

    def _model(self) -> Model:
        trials, wanted = self.trials, reduce(or_, self.masks.values(), 0)
        pod_plans = [self._pod_plan(each, wanted) for each in self._pods]
        probes, tables = list(self._probes(wanted)), list[Rendered]()
        templates, self.plans = sorted(self.masks, key=lambda each: each.name), []
        # What is refused on the way may widen a section's plan.
        while (plans := [plan for each in templates for plan in self._plans(each)]) != self.plans:
            trials.run((Trial(e.template, row) for e in (*plans, *pod_plans) for row in e.rows), probes)
            self.plans, probes, tables = plans, [], list(map(self._rendered, plans))
        self.yielding = list(
            dict.fromkeys(
                plan.template
                for plan, table in zip(self.plans, tables, strict=True)
                if any(each.objects or each.problems for row in table.readings for each in row)
            )
        )
        pods = [
            Pods(self._rendered(plan), plan.mask, self._unseen_pod(plan))
            for plan in (pod_plans if tables else ())
        ]
        # A gate of the configuration is one in any case, and so is a boolean that the chart always refuses.
        read = reduce(or_, map(self.masks.__getitem__, self.yielding), 0)
        refused = sum(b for b in bits(read) if not self.switches[b].unset and trials.is_refused(b, b))
        also = refused | sum(bit for bit in bits(self.switches.everything) if self.switches[bit].name)
        values_file = self.file("values.yaml")
        return Model(tables, pods, self.switches, trials.refused, also, values_file)

    def _pod_plan(self, template: Reads, wanted: Row) -> Plan:
        """All that it reads if that is little, or else what decides its workloads and their accounts."""
        if (mask := self.trials.mask(template)).bit_count() <= _MAX_FOR_PODS:
            return Plan(template, mask)
        naming = self.switches.read_by(template.naming)
        return Plan(template, sum([*bits(naming & wanted), *bits(naming & ~wanted)][:_MAX_FOR_PODS]))

    def _unseen_pod(self, plan: Plan) -> Workload | None:
        """Where a switch that decides the workloads was not varied, or lacks a value that it needs."""
        naming, namespace = self.switches.read_by(plan.template.naming), self._chart.helm.namespace
        wanting = (cube for cube, each in self.trials.refused.items() if each.lacks_value)
        if not (naming & ~plan.mask or any(e.on & naming and not e.mask & ~plan.mask for e in wanting)):
            return None
        pod, account = Key("Pod", namespace, ""), Key("ServiceAccount", namespace, "")
        return Workload(pod, account, Origin(self.file(plan.template.name)), form="possible")

    def _plans(self, template: Reads) -> list[Plan]:
        """One for the whole template, or if it reads too much, one for each section."""
        mask, read_by = self.masks[template], self.switches.read_by
        if mask.bit_count() <= MAX_IN_FULL:
            return [Plan(template, mask)]
        nested = frozenset(map(read_by, template.sites.values()))
        is_marked = self._files[template.name] not in self._included
        can_split = is_marked and template not in self.unexplained and not self.trials.before(template)
        own = [cube for cube in self.trials.refused if not cube.mask & ~mask]
        sections = sections_of(template) if can_split else ()
        return [
            Plan(template, with_prerequisites(read_by(each.reads), own), nested, each.lines)
            for each in sections
        ] or [Plan(template, mask, nested)]

    def _probes(self, wanted: Row) -> Iterator[Trial]:
        """The settings that decide each `fail` and `required` which is tied to the wanted switches."""
        sites = [
            (e, self.switches.read_by(e.sites[site])) for e in self.templates for site in sorted(e.refusing)
        ]
        while tied := [(each, mask) for each, mask in sites if mask & wanted]:
            sites = [pair for pair in sites if pair not in tied]
            for each, mask in tied:
                wanted |= mask
                rows = every_row(mask) if mask.bit_count() <= _MAX_PROBED else [*bits(mask), mask]
                yield from (Trial(each, row) for row in sorted(rows, key=int.bit_count) if row)

    def _rendered(self, plan: Plan) -> Rendered:
        template = plan.template
        found, mask, refusals = {}, self.trials.mask(template), {}
        for row in plan.rows:
            parts = self.trials.rendered.get(Trial(template, row))
            if self.trials.is_refused(row, mask):
                continue
            if parts is None:
                self.incomplete.add(template)
                continue
            try:
                documents = self.output.traced(self.file(template.name), parts)
                found[row] = [each for line, each in documents if plan.lines is None or line in plan.lines]
            except RbacgenError as error:
                # It is no YAML. That is no setting at all, if Helm says so too.
                if str(error) not in refusals:
                    refusals[str(error)] = self.plain([row])[0]
                if refusals[str(error)].succeeded:
                    raise
                self.trials.refused[Cube(mask, row & mask)] = Refusal(refusals[str(error)].said.strip())
        return Rendered(
            Table(list(found), plan.nested if plan.is_sampled else ()), list(found.values()), mask
        )

    def plain(self, rows: Sequence[Row]) -> list[Outcome]:
        """What `helm template` makes of each setting."""

        def run(row: Row, number: int) -> Outcome:
            file = self._chart.scratch / f"values-{number}.json"
            file.write_text(json.dumps(laid_over({}, self.switches.changes(row))), encoding="utf-8")
            return self._chart.helm.template(self._chart.plain, [file])

        new = [row for row in dict.fromkeys(rows) if row not in self.outcomes]
        with ThreadPoolExecutor(RANDOM_CHECKS) as pool:
            self.outcomes.update(zip(new, list(pool.map(run, new, range(len(new)))), strict=True))
        return [self.outcomes[row] for row in rows]

    def _check(self, model: Model) -> Iterator[Mismatch]:
        """The random settings flip all booleans, as the aim is to find one that was wrongly left out."""
        chance, gates, everything = random.Random(0), model.gates, self.switches.everything
        drawn = [chance.getrandbits(everything.bit_length()) for _ in range(RANDOM_CHECKS // 2)]
        rows = [_accepted(each, model.refused) for row in drawn for each in (row, everything & ~row)]
        rows = [0, gates.row(model.space.all_on(None)), *rows]
        rows = [
            row if done.succeeded else row & gates.mask
            for row, done in zip(rows, self.plain(rows), strict=True)
        ]
        rows = [_accepted(row, model.refused) for row in rows]
        for row, outcome in dict(zip(rows, self.plain(rows), strict=True)).items():
            if outcome.succeeded:
                yield from self._compare(model, row, outcome.output)
            else:
                self.trials.run((), [Trial(each, row & self.trials.mask(each)) for each in self.templates])
        refused = [
            cube
            for cube in model.refused
            if not cube.mask & ~gates.mask and cube.mask not in self.switches.rivals
        ]
        for cube in chance.sample(refused, min(len(refused), 2)):
            row = (
                _accepted(drawn[0], [Cube(p, p) for p in self.switches.rivals]) & gates.mask & ~cube.mask
                | cube.on
            )
            if self.plain([row])[0].succeeded:
                yield Mismatch(row, "a setting that it was taken to refuse", set())

    def _compare(self, model: Model, row: Row, output: str) -> Iterator[Mismatch]:
        expected = {item.key: item for item in resolved(model.objects, model.gates.setting(row))}
        given = [(name, item) for name, reading in self.output.plain(output) for item in reading.objects]
        for key in sorted({*expected, *(item.key for _, item in given)}):
            found = [(name, meaning(item)) for name, item in given if item.key == key]
            if key not in expected:
                yield Mismatch(row, str(key), {name for name, _ in found})
            elif meaning(expected[key]) not in [each for _, each in found]:
                names = {name for name in self._files if self.file(name) == expected[key].origin.file}
                yield Mismatch(row, str(key), names.union(name for name, _ in found))


def _accepted(row: Row, refused: Sequence[Cube]) -> Row:
    """The row with switches turned off until no refusal holds. None holds with all of them off."""
    while on := next((cube.on for cube in refused if cube.holds(row)), 0):
        row ^= on & -on
    return row
