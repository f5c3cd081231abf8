"""The files of a chart."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator

from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.objects import Key
from rbacgen.model.release import Release
from rbacgen.outputs.render.generated import MARK, sealed
from rbacgen.outputs.render.helm.documents import documents
from rbacgen.outputs.render.helm.expressions import ChosenAtInstall, Expressions
from rbacgen.outputs.render.helm.filling import filled, within_limit
from rbacgen.outputs.render.helm.gate_table import GATES_PATH, gate_fields, space_of
from rbacgen.outputs.render.helm.values import Values, gate_values, value_lines, values_schema
from rbacgen.outputs.transform.relocate import Placement, Relocatable, Relocation, setting_of
from rbacgen.sources.declare.policy import Policy

TEMPLATE = "templates/rbacgen.yaml"
NAME, VERSION = "rbac", "0.1.0"

# It stands in for the Helm release's namespace, which is not known until the install.
_SOME_NAMESPACE = "namespace-of-the-helm-release"
_CHART_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_NUMBER = r"(0|[1-9][0-9]*)"
_WORDS = r"[-0-9A-Za-z]+(\.[-0-9A-Za-z]+)*"
_CHART_VERSION = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(-{_WORDS})?(\+{_WORDS})?")


def chart_files(
    source: Relocatable,
    values: Values | None = None,
    *,
    name: str = NAME,
    version: str = VERSION,
    existing: Iterable[Key] = (),
    note: Callable[[str], None] | None = None,
) -> dict[str, str]:
    """A whole chart, by file name. `values` become its defaults, and are refused if Helm would fail on them.

    `existing` and `note` are as for `relocate`.
    """
    if not _CHART_NAME.fullmatch(name):
        raise RbacgenError(
            f"{name!r} cannot name a chart", "Use at most 63 lower-case letters, digits or '-'."
        )
    if not _CHART_VERSION.fullmatch(version):
        raise RbacgenError(f"{version!r} is not a chart's version", "Give a semantic version, such as 1.2.0.")
    values, existing = values or Values(), tuple(existing)
    source = source.up_to(values.release) if isinstance(source, Policy) else source
    setting = setting_of(source, values.release, values.gates)
    if (placement := _placement(values)) != Placement():
        Relocation(source, placement, existing).resolved(setting)
    if note:
        for each in chart_notes(source, values):
            note(f"{each.severity}: {each}")
    relocation = Relocation(source, ChosenAtInstall(), existing)
    tree = gate_values(space_of(source), values)
    defaults = filled(
        "values.yaml",
        values=values,
        gates=list(value_lines(tree.get(GATES_PATH, {}), "  ")) if GATES_PATH in tree else None,
        tied=list(value_lines({key: each for key, each in tree.items() if key != GATES_PATH}, "")),
        releases=[release for release in space_of(source).releases if release],
        homes=relocation.homes,
    )
    return {
        "Chart.yaml": sealed(filled("Chart.yaml", name=name, version=version)),
        "values.yaml": sealed(defaults),
        "values.schema.json": json.dumps({"$comment": MARK, **values_schema(source, tree)}, indent=2) + "\n",
        TEMPLATE: _template(source, relocation, GATES_PATH),
    }


def chart_notes(source: Relocatable, values: Values) -> Iterator[Diagnostic]:
    """What a user might not expect of a whole chart with these defaults."""
    if (placement := _placement(values)) != Placement():
        yield from Relocation(source, placement).notes()
    for gate in space_of(source).gates:
        if gate.template:
            message = f"values.yaml lacks the values that the template= of the gate {gate.name} reads"
            remedy = "Give them when you install. Its expression decides the gate, whatever its default."
            yield Diagnostic(message, remedy, gate.origin, code="gate-by-template", severity="warning")


def template_file(
    source: Relocatable,
    values_path: str = GATES_PATH,
    *,
    existing: Iterable[Key] = (),
    through: Release | None = None,
) -> dict[str, str]:
    """The template alone, which reads the gates at `values_path` and its other values beside them.

    A policy with a default release is covered up to that one, or up to `through`.
    """
    source = source.up_to(through) if isinstance(source, Policy) else source
    return {TEMPLATE: _template(source, Relocation(source, ChosenAtInstall(), existing), values_path)}


def _placement(values: Values) -> Placement:
    return Placement(
        values.namespace or (_SOME_NAMESPACE if values.use_release_namespace else ""), values.prefix
    )


def _template(source: Relocatable, relocation: Relocation, values_path: str) -> str:
    fields = gate_fields(source, values_path, is_our_map=True)
    expressions = Expressions()
    # No file or line goes into a message: the chart changes only when the policy does.
    refusals = [
        (expressions.of(condition), str(problem._replace(place=None)))
        for condition, problem in relocation.refusals()
    ]
    body = documents([*relocation.namespaces, *relocation.objects()], expressions)
    limits = relocation.prefix_limits()
    parts = {"limits": limits, "variables": expressions.variables, "refusals": refusals, "documents": body}
    return within_limit(filled("rbacgen.yaml", mark=MARK, **fields, **parts))
