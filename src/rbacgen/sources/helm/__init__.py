"""A Helm chart as a source: its booleans are gates, and Helm renders every setting that matters.

`reads` finds the values that each template may read, `trials` has Helm render their combinations, `model`
turns the results into conditions, and `learning` checks those against plain `helm template`.
"""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rbacgen.config import load_config
from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.gates import Gate
from rbacgen.model.parts import resolved
from rbacgen.model.rbac import Rbac
from rbacgen.model.validation import namespace_fault
from rbacgen.sources.builtin import builtin_release
from rbacgen.sources.helm import schemas
from rbacgen.sources.helm.chart import chart_files, chart_tree, refuse_missing, write_chart
from rbacgen.sources.helm.learning import Installation, Learning
from rbacgen.sources.helm.limits import INEXACT, fixed_values, limits
from rbacgen.sources.helm.output import MENTIONS_RBAC
from rbacgen.sources.helm.program import Helm, refusal
from rbacgen.sources.helm.scratch import RANDOM, steady_files
from rbacgen.sources.helm.switches import bits, dotted
from rbacgen.sources.helm.unrendered import FixedParts, summaries
from rbacgen.sources.manifests import source_of
from rbacgen.sources.read.manifests import File, Reading, read_files
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec
from rbacgen.support.disk import decode, read_bytes
from rbacgen.support.progress import working
from rbacgen.support.text import one_or_more

__all__ = ["helm_source"]


def helm_source(spec: Spec, options: Options) -> Source:
    """The chart with its default values, and its objects in every setting."""
    release = spec.release or options.chosen_release
    helm = _helm(options, f"{release or builtin_release(None)}.0")
    location = spec.location.rstrip("/") or "/"
    with tempfile.TemporaryDirectory(prefix="rbacgen-helm-") as scratch, working(f"Rendering {location}"):
        chart = _installed(helm, location, Path(scratch))
        learning = Learning(chart, _configured_gates(options))
    model = learning.model
    said = [*dict.fromkeys(limits(learning, location)), *_of_configured_gates(learning, location, options)]
    if not chart.helm.applies_schema:
        message = "its schema is not applied, as Helm would fetch the parts that it refers to"
        said.append(Diagnostic(message, "", Location(location), "", "chart-schema", "note"))
    templates = (each for inner in chart.top.tree() for each in inner.templates.values())
    parts = FixedParts(learning, templates)
    unseen = list(parts.unrendered())
    said += dict.fromkeys(summaries([*unseen, *parts.chosen_by_upgrade()]))
    static = _definitions(chart, learning)
    problems, notes = list(static.problems), list(static.notes)
    for diagnostic, row, is_problem in model.remarks:
        if row:
            diagnostic = diagnostic._replace(
                message=f"{diagnostic.message} (with {learning.switches.flags(row)})"
            )
        if is_problem and row and not options.keep_problems:
            skipped = f"skipped: {diagnostic.message}"
            notes.append(diagnostic._replace(message=skipped, code="skipped-object"))
        else:
            (problems if is_problem else notes).append(diagnostic)
    declared = {item.key for item in model.objects}
    objects = (*(item for item in static.objects if item.key not in declared), *model.objects)
    space = replace(model.space, exhaustive=not any(each.code in INEXACT for each in said))
    setting = model.gates.setting(0)
    reading = Reading(list(resolved(objects, setting)), problems, [*notes, *said], static.resources, [])
    fixed = fixed_values(learning)
    named = (".", *(f"{each}." for each in fixed))
    awaited = {value for each in unseen for value in each.values if not value.startswith(named)}
    return replace(
        source_of(spec, reading, options),
        conditional=Rbac(objects, replace(space, fixed=tuple(sorted(awaited.union(fixed)))), model.workloads),
        setting=setting,
        release=release,
        unrendered=(*(each.diagnostic for each in unseen), *parts.computed()),
        fixed_conditions=tuple(sorted(set(parts.conditions()), key=str)),
    )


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
    return dict(json.loads(json.dumps(gates, default=str)))


def _of_configured_gates(learning: Learning, location: str, options: Options) -> Iterator[Diagnostic]:
    """A misspelt value would leave a proof without the very setting that its gate was written for."""
    switches = learning.switches
    read = switches.read_by(read for each in learning.templates for read in each.everything)
    for name in filter(None, (switches[bit].name for bit in bits(switches.everything & ~read))):
        yield Diagnostic(
            f"no template of {location} reads what the gate {name} sets",
            "Check the values' names. `rbacgen gates` lists those that the RBAC templates read.",
            options.config.place("helm", "gates", name),
            code="idle-gate",
            severity="note",
        )
    for earlier, later, path in switches.clashes:
        yield Diagnostic(
            f"the gates {earlier} and {later} both set {dotted(path)}, and {later} wins if both are on",
            "Give each combination that matters a gate of its own.",
            options.config.place("helm", "gates", later),
            code="clashing-gates",
            severity="note",
        )


def _installed(helm: Helm, location: str, scratch: Path) -> Installation:
    files = chart_files(location, scratch)
    if any(name.endswith(schemas.FILE) and schemas.refers_elsewhere(data) for name, data in files.items()):
        helm = helm._replace(applies_schema=False)
    plain = Path(location)
    default = helm.template(plain)
    if not default.succeeded:
        refuse_missing(files, location)
        raise refusal(default, location)
    top = chart_tree(files, location)
    commands = (
        command for chart in top.tree() for each in chart.templates.values() for command in each.commands
    )
    if any(each.kind == "word" and each.text in RANDOM for command in commands for each in command):
        plain = write_chart(scratch / "steady", steady_files(files, top))
        if not (default := helm.template(plain)).succeeded:
            raise refusal(default, location)
    return Installation(helm, location, files, top, plain, default, scratch)


def _definitions(chart: Installation, learning: Learning) -> Reading:
    """The CRDs of the settings that were rendered whole, and all that the crds/ folders hold."""
    files = [
        File(learning.file(each.folder + path), data)
        for each in chart.top.tree()
        for path, data in each.files.items()
        if path.startswith("crds/") and path.endswith((".yaml", ".yml", ".json"))
    ]
    texts = [*(decode(file.data) for file in files), *(each.output for each in learning.outcomes.values())]
    resources = dict.fromkeys(each for text in texts for each in learning.output.resources(text))
    with_rbac = [file for file in files if MENTIONS_RBAC.search(decode(file.data))]
    return read_files(with_rbac, chart.helm.namespace)._replace(resources=list(resources))
