"""A Helm chart as a source: each test that its templates make is a gate, and Helm is the judge.

`evaluation` runs each template once for all values, on `terms` and under the conditions of `logic`. `lines`,
`outline` and `documents` cut what it prints into parts that vary on their own, and `objects` reads those.
`judge` has Helm render a few settings and every counterexample, with values from `realising`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

from rbacgen.config import load_config
from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.condition_text import named_test
from rbacgen.model.gates import Gate
from rbacgen.model.origin import Origin
from rbacgen.model.parts import resolved
from rbacgen.model.rbac import Rbac
from rbacgen.model.settings import Setting
from rbacgen.model.solver import diagrams
from rbacgen.model.space import SettingSpace
from rbacgen.model.validation import namespace_fault
from rbacgen.model.value_tests import Test, ValuePath, path_text, value_at
from rbacgen.sources.builtin import builtin_release
from rbacgen.sources.helm.chart import chart_files, refuse_missing
from rbacgen.sources.helm.contexts import Overlays, configured, leaves
from rbacgen.sources.helm.installation import Installation
from rbacgen.sources.helm.judge import MISMATCH, Judge
from rbacgen.sources.helm.model import UNREAD, Model, model_of
from rbacgen.sources.helm.program import Helm, refusal
from rbacgen.sources.helm.sprig import with_floats
from rbacgen.sources.manifests import source_of
from rbacgen.sources.read.manifests import Reading
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec
from rbacgen.support.disk import read_bytes
from rbacgen.support.programs import temporary_folder
from rbacgen.support.progress import working
from rbacgen.support.text import did_you_mean, one_or_more

__all__ = ["helm_source"]
_CREATES = re.compile(r"(?i)(^|\.)(serviceaccount|rbac)\.create$")


def helm_source(spec: Spec, options: Options) -> Source:
    """The chart with its values as configured, and its objects in every setting."""
    release = spec.release or options.chosen_release
    helm = _helm(options, f"{release or builtin_release(None)}.0")
    location, overlays = spec.location.rstrip("/") or "/", _configured_gates(options)
    with working(f"Reading {location}"), diagrams():
        with temporary_folder() as scratch:
            installation = Installation(helm, chart_files(location, scratch), location)
        if not (default := installation.render({})).succeeded:
            refuse_missing(installation.files, location)
            raise refusal(default, location)
        is_placed = options.chosen_namespace or "namespace" in options.config.table.get("helm", {})
        given = configured(installation, list(_fixed(options)))._replace(is_in_any_namespace=not is_placed)
        model = model_of(installation, given, overlays)
        given = model.values.configured
        judge = Judge(installation, model, overlays)
        said = [*model.diagnostics, *judge.check(default), *_of_configuration(model, overlays, options)]
    gates = tuple(each.gate for each in model.gates)
    setting = Setting(None, frozenset(each.name for each in gates if each.default(None)))
    problems, optional = list[Diagnostic](), list[Diagnostic]()
    for each in model.said(model.problems):
        is_configured = not isinstance(each.place, Origin) or setting.holds(each.place.condition)
        (problems if is_configured else optional).append(each)
    resources = [*model.resources, *(each for text in judge.outputs for each in model.output.resources(text))]
    reading = Reading(
        list(resolved(model.objects, setting)), problems, said, list(dict.fromkeys(resources)), []
    )
    is_exact = not any(each.code in (UNREAD, MISMATCH) for each in said)
    space = SettingSpace(gates, (None,), model.constraint, is_exact, judge.flags, charts=(judge,))
    conditional = Rbac(model.objects, space, model.facts)

    def elsewhere() -> Rbac:
        with diagrams():
            moved = model_of(installation.in_namespace(f"{helm.namespace}-x"[-63:]), given, overlays)
        return Rbac(moved.objects, facts=moved.facts)

    return replace(
        source_of(spec, reading, options),
        conditional=conditional,
        setting=setting,
        release=release,
        optional_problems=tuple(optional),
        invalid_yaml=cache(judge.invalid_yaml),
        create_options=tuple(_create_options(model)),
        elsewhere=cache(elsewhere) if _names_its_namespace(installation) else None,
    )


def _names_its_namespace(installation: Installation) -> bool:
    """Whether a template with subjects in it spells out the release's namespace."""
    word = re.compile(rf"namespace\W+{re.escape(installation.helm.namespace)}(?![\w-])".encode())
    return any(b"subjects" in data and word.search(data) for data in installation.files.values())


def _create_options(model: Model) -> Iterator[tuple[str, Origin]]:
    """An `rbac.create` that only other documents ask for is about another system's roles."""
    given = model.values.configured
    for path, value in leaves(given.values):
        is_fixed = any(path[: len(each)] == each for each in given.fixed)
        if isinstance(value, bool) and not is_fixed and _CREATES.search(name := path_text(path)):
            is_others = path[-2] == "rbac" and path in model.values.tests and name not in model.deciding
            yield from () if is_others else [(name, Origin(given.file))]


def _helm(options: Options, kube_version: str) -> Helm:
    config = options.config
    table = config.table.get("helm", {})
    namespace = options.chosen_namespace or table.get("namespace", "default")
    if fault := namespace_fault(namespace):
        raise RbacgenError(*fault, config.place("helm", "namespace"))
    values = (
        *(str(config.root / each) for each in one_or_more(table.get("values", ()))),
        *options.values,
    )
    for each in values:
        if not Path(each).is_file():
            read_bytes(Path(each))
            raise RbacgenError(
                "Helm reads it many times, so it must be a file", "Save it first.", Location(each)
            )
    name = options.helm_release or table.get("release", "release-name")
    return Helm(name, namespace, kube_version, values, tuple(table.get("api_versions", ())))


def _configured_gates(options: Options) -> dict[str, Any]:
    config = load_config(options.gates_project or options.project, options.install)
    gates = config.table.get("helm", {}).get("gates", {})
    for name in gates:
        try:
            Gate(name, default=False)
        except RbacgenError as error:
            raise error.at(config.place("helm", "gates", name)) from None
    # TOML has dates, which Helm knows as text.
    return dict(with_floats(json.loads(json.dumps(gates, default=str))))


def _fixed(options: Options) -> Iterator[ValuePath]:
    config = load_config(options.gates_project or options.project, options.install)
    for name in one_or_more(config.table.get("helm", {}).get("fixed", ())):
        test = Test() if name == "*" else named_test(name)
        if test is None or test != Test(test.path):
            remedy = 'Join its keys with dots, as in "image.tag", or write "*" for all values.'
            raise RbacgenError(f"{name!r} is not the path of a value", remedy, config.place("helm", "fixed"))
        yield test.path


def _of_configuration(model: Model, overlays: Overlays, options: Options) -> Iterator[Diagnostic]:
    """A misspelt value would leave a proof without the very setting that it was written for."""
    values = model.values.configured.values

    def note(message: str, remedy: str, code: str, *key: str) -> Diagnostic:
        return Diagnostic(message, remedy, options.config.place("helm", *key), code=code, severity="note")

    for path in filter(None, model.values.configured.fixed):
        if not isinstance(above := value_at(values, path[:-1]), dict) or path[-1] not in above:
            remedy = did_you_mean(str(path[-1]), above or (), "Check its spelling.")
            yield note(
                f"the chart has no default for {path_text(path)}, which is fixed",
                remedy,
                "idle-gate",
                "fixed",
            )
    for name in overlays.keys() - model.deciding:
        message = f"what the gate {name} sets changes nothing that bears on access"
        yield note(message, "Check the values' names.", "idle-gate", "gates", name)
    for (earlier, one), (later, other) in combinations(
        ((n, dict(leaves(o))) for n, o in overlays.items()), 2
    ):
        differing = [path for path in one if other.get(path, one[path]) != one[path]]
        if differing and one.keys() != other.keys():
            both = f"the gates {earlier} and {later} both set {path_text(differing[0])}"
            message = f"{both}, and {later} wins if both are on"
            yield note(
                message,
                "Give each combination that matters a gate of its own.",
                "clashing-gates",
                "gates",
                later,
            )
