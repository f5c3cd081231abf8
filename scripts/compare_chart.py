"""Compare what rbacgen works out of a chart with plain `helm template`, for random sets of values.

    python -m scripts.compare_chart CHART [--settings 200] [--seed 0] [--values FILE]

Each set changes booleans, strings, numbers and lists, whether rbacgen took them for gates or not. Names, and
what the chart passes through as structure, stay as they are configured.
"""

from __future__ import annotations

import argparse
import json
import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rbacgen.api import load
from rbacgen.model.objects import KINDS, Binding, Role
from rbacgen.model.rbac import Rbac
from rbacgen.model.settings import Setting
from rbacgen.model.value_tests import OTHER, Test, ValuePath, path_text, value_at
from rbacgen.sources.helm.contexts import laid_over, leaves
from rbacgen.sources.helm.judge import Judge
from rbacgen.sources.helm.logic import Atom
from rbacgen.sources.helm.program import run
from rbacgen.sources.helm.sprig import with_floats, with_integers
from rbacgen.sources.helm.values import stand_in
from rbacgen.sources.read.manifests import File, read_files
from rbacgen.sources.source import Options, Source
from rbacgen.support.programs import temporary_folder

RELEASE, NAMESPACE, KUBERNETES = "compared", "ops", "1.34"
_MOST_DRAWS = 20
"""For each setting that is asked for, since a chart may refuse most."""


class Draw(NamedTuple):
    values: dict[str, Any]
    minor: int = 34
    apis: tuple[str, ...] = ()
    is_upgrade: bool = False


class Comparison(NamedTuple):
    source: Source
    compared: int
    refused: int
    differences: list[str]


class Drawing:
    def __init__(self, source: Source, seed: int) -> None:
        (judge,) = source.conditional.space.charts
        assert isinstance(judge, Judge)
        self._source, self._model, self._chance = source, judge.model, random.Random(seed)
        self._values = judge.model.values
        self._configured = self._values.configured.values
        self._gates = {path for each in self._model.gates for path in each.paths}
        held = {path for each in self._model.names.held for path in each.paths}
        booleans = (path for path, value in leaves(self._configured) if isinstance(value, bool))
        kept = held | (self._model.names.printed - self._gates)
        paths = (e for e in {*booleans, *self._values.tests} - kept if all(isinstance(k, str) for k in e))
        self._choices = {path: list(self._choices_for(path)) for path in sorted(paths, key=path_text)}

    def _choices_for(self, path: ValuePath) -> Iterator[Any]:
        shape, tests = self._values.shape(path), self._values.tests.get(path, ())
        if isinstance(shape, bool) or (shape is None and path not in self._values.tested_below):
            yield from (True, False)
        for test in (each for each in tests if each.operator in ("==", ">") and not each.function):
            yield from (test.operand, test.operand + 1) if test.operator == ">" else [test.operand]
        if isinstance(shape, str):
            default = value_at(self._configured, path)
            is_named = not default or Test(path, "==", default) in tests
            yield from ("", stand_in(path) if is_named else default)

    def _items(self, path: ValuePath) -> list[Any] | None:
        """Some of those that are named, and perhaps another, for a list of words."""
        given = value_at(self._configured, path) or []
        named = [*given, *self._values.asked_for(path)]
        has_maps = any(
            each[: len(path) + 1] == (*path, OTHER) and each[len(path) + 1 :] for each in self._values.refs
        )
        if (
            has_maps
            or not all(isinstance(each, str) for each in named)
            or self._values.samples.get((*path, OTHER), "").__class__ is not str
        ):
            return None
        other = [stand_in(path)] * (path in self._values.ranged or bool(self._values.asked_for(path)))
        return (
            [each for each in dict.fromkeys([*named, *other]) if self._chance.random() < 0.5]
            if other
            else None
        )

    def draw(self) -> Draw:
        chance, values = self._chance, dict[str, Any]()
        share = chance.choice((0.03, 0.1, 0.3, 0.6))
        for path, choices in self._choices.items():
            if chance.random() < (share if path in self._gates else share**2):
                is_list = isinstance(self._values.shape(path), list)
                value = self._items(path) if is_list else chance.choice(choices or [None])
                for key in reversed(path) if value is not None else ():
                    value = {key: value}
                values = laid_over(values, value or {})
        asked = (each.gate.test for each in self._model.logic.atoms)
        apis = [test.operand for test in asked if test and test.function == "api" and chance.random() < share]
        return Draw(values, chance.choice((34, 34, 22, 24, 29)), tuple(apis), chance.random() < share)

    def setting(self, draw: Draw) -> Setting:
        """Each gate by what its name says of the values."""
        values = laid_over(self._configured, with_floats(draw.values))
        point: dict[int, bool] = {}

        def passes(atom: Atom) -> bool:
            test = atom.gate.test
            if test is None or test.function == "unknown":
                outcome = self._model.terms.outcome(atom.term, values, point, f"1.{draw.minor}.0")
                return outcome is True or (isinstance(outcome, str | float | list | dict) and bool(outcome))
            if not test.path:
                cluster = {"api": atom.default or test.operand in draw.apis, "upgrade": draw.is_upgrade}
                return bool(
                    draw.minor >= test.operand if test.function == "since" else cluster[test.function]
                )
            whole = test.path[: test.path.index(OTHER)] if OTHER in test.path else test.path
            given = value_at(values, whole)
            has_other = isinstance(given, list) and stand_in(whole) in given
            if test.function == "other" or test.path[-1] == OTHER:
                return has_other and (
                    test.function == "other" or test._replace(path=()).passes(stand_in(whole))
                )
            return test.passes(values)

        for atom in self._model.logic.atoms:
            point[atom.number] = passes(atom)
        return Setting(None, frozenset(each.gate.name for each in self._model.gates if point[each.number]))


def loaded(chart: Path, values_files: Sequence[str] = ()) -> Source:
    options = Options(
        KUBERNETES, default_namespace=NAMESPACE, helm_release=RELEASE, values=tuple(values_files)
    )
    return load(f"helm:{chart}", options)


def compare(chart: Path, settings: int, seed: int = 0, values_files: Sequence[str] = ()) -> Comparison:
    source = loaded(chart, values_files)
    drawing, compared, refused, differences = Drawing(source, seed), 0, 0, []
    while compared < settings and refused < _MOST_DRAWS * settings:
        draw = drawing.draw()
        if (theirs := rendered(chart, draw, values_files)) is None:
            refused += 1
            continue
        compared += 1
        setting = drawing.setting(draw)
        differing = sorted(map(str, facts(source.conditional.resolve(setting)) ^ facts(theirs)))
        if not setting.holds(source.conditional.space.constraint):
            differing = ["Helm accepts what rbacgen refuses"]
        differences += [f"{each} differs with {draw}" for each in differing[:1]]
    return Comparison(source, compared, refused, differences)


def rendered(chart: Path, draw: Draw, files: Sequence[str] = ()) -> Rbac | None:
    """None if Helm refuses, or gives what the server would refuse."""
    flags = [f"--namespace={NAMESPACE}", f"--kube-version=1.{draw.minor}.0", "--include-crds"]
    flags += [*(f"--api-versions={each}" for each in draw.apis), *["--is-upgrade"] * draw.is_upgrade]
    with temporary_folder() as folder:
        (drawn := folder / "values.json").write_text(json.dumps(with_integers(draw.values)))
        flags += [f"--values={each}" for each in (*files, drawn)]
        done = run("template", RELEASE, str(chart.absolute()), *flags)
        if done.wanted_network:
            done = run("template", RELEASE, str(chart.absolute()), *flags, "--skip-schema-validation")
    signs = [each.encode() for each in (*KINDS, "containers")]
    parts = (each for each in done.output.encode().split(b"\n---") if any(sign in each for sign in signs))
    wanted = [each for each in parts if b"\nkind: CustomResourceDefinition" not in each]
    reading = read_files([File("helm template", b"\n---".join(wanted))], NAMESPACE)
    is_invalid = any(each.code == "invalid-object" for each in reading.problems)
    return None if not done.succeeded or is_invalid else Rbac(reading.objects, facts=reading.facts)


def facts(rbac: Rbac) -> set[tuple[object, ...]]:
    """The objects, what each grants and to whom, and what runs as which account."""
    found: set[tuple[object, ...]] = {(e.key, e.account) for e in rbac.workloads if e.form == "pods"}
    for item in rbac.objects:
        found.add((item.key, *(pair for pair in item.labels if "aggregate" in pair[0])))
        if isinstance(item, Role):
            lists = ((r.verbs, r.groups, r.resources, r.names, r.urls) for r in item.rules)
            found.update((item.key, *(tuple(sorted(set(words))) for words in each)) for each in lists)
        elif isinstance(item, Binding):
            found.update((item.key, item.role, each.key(item.namespace)) for each in item.subjects)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("chart", type=Path)
    parser.add_argument("--settings", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--values", action="append", default=[])
    arguments = parser.parse_args()
    result = compare(arguments.chart, arguments.settings, arguments.seed, arguments.values)
    print(
        *result.differences[:3],
        *result.source.doubts,
        f"{len(result.source.conditional.space.gates)} gates. {len(result.differences)} of {result.compared} "
        f"sets of values differ. Helm or the server would refuse {result.refused} more.",
        sep="\n",
    )
    return int(bool(result.differences) or result.compared < arguments.settings)


if __name__ == "__main__":
    sys.exit(main())
