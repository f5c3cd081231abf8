"""Only the rules of each role, as named templates for a chart that keeps its own objects."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import yaml

from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.conditions import ALWAYS, any_of
from rbacgen.model.objects import Role, Rule
from rbacgen.model.parts import presence
from rbacgen.model.release import Release
from rbacgen.model.space import SettingSpace
from rbacgen.outputs.render.generated import MARK, text_of
from rbacgen.outputs.render.helm.documents import rule_list
from rbacgen.outputs.render.helm.expressions import Expressions
from rbacgen.outputs.render.helm.filling import filled, within_limit
from rbacgen.outputs.render.helm.gate_table import GATES_PATH, gate_fields, space_of
from rbacgen.outputs.transform.relocate import Relocatable, with_conditions
from rbacgen.sources.declare.policy import Policy
from rbacgen.support.text import listed

RULES_TEMPLATE = "templates/_rbacgen.tpl"


class _Definition(NamedTuple):
    name: str
    lines: Sequence[str] = ()
    variables: dict[str, str] | None = None
    """None if no setting matters."""
    refusal: str = ""


def rules_file(
    source: Relocatable,
    chart: str,
    values_path: str = GATES_PATH,
    *,
    through: Release | None = None,
    tell: Callable[[Diagnostic], None] = lambda note: None,
) -> dict[str, str]:
    """`_rbacgen.tpl`, which defines `CHART.rules.ROLE` and `CHART.namespacedRules.ROLE`.

    Gates with neither `value=` nor `template=` are read from the map at `values_path`.
    `through` is as for `template_file`.
    """
    if not re.fullmatch(r"[-\w.+]+", chart):
        raise RbacgenError(f"{chart!r} cannot name a chart", "Use letters, digits, '-', '_' or '.'.")
    source = source.up_to(through) if isinstance(source, Policy) else source
    rbac = with_conditions(source)
    if not rbac.roles:
        raise RbacgenError("the source has no roles, so there are no rules to write", "Check the source.")
    by_name: dict[tuple[str, str], list[Role]] = defaultdict(list)
    for role in rbac.roles:
        by_name[role.kind, role.name].append(role)
    definitions: list[_Definition] = []
    for (kind, name), roles in sorted(by_name.items()):
        prefix = f"{chart}.{'rules' if kind == 'ClusterRole' else 'namespacedRules'}."
        definitions += _definitions(prefix, name, roles, rbac.space, tell)
    fields = gate_fields(source, values_path, is_our_map=False)
    is_gated = any(each.variables is not None for each in definitions)
    text = filled("rules.tpl", mark=MARK, chart=chart, is_gated=is_gated, definitions=definitions, **fields)
    return {RULES_TEMPLATE: within_limit(text)}


def name_of_chart(folder: Path | None) -> str:
    remedy = "Name the chart's own folder with -o, or give --chart-name."
    if folder is None or not (file := folder / "Chart.yaml").is_file():
        raise RbacgenError(
            "helm-rules needs the chart's name, and there is no Chart.yaml",
            remedy,
            Location(str(folder or "")),
        )
    name = _at(_data_in(file), ["name"])
    if not isinstance(name, str) or not name:
        raise RbacgenError(
            "it is not YAML with a name", "Mend it, or give --chart-name.", Location(str(file))
        )
    return name


def absent_values(source: Relocatable, folder: Path, values_path: str) -> Iterator[Diagnostic]:
    """An absent value is allowed, but so looks a misspelt one, which no install would ever set."""
    if (file := folder / "values.yaml").is_file():
        values, parents = _data_in(file), values_path.removeprefix(".").removeprefix("Values.").split(".")
        gates = (gate for gate in space_of(source).gates if not gate.template)
        paths = {gate: gate.value.split(".") if gate.value else [*parents, gate.name] for gate in gates}
        if absent := {gate: ".".join(path) for gate, path in paths.items() if _at(values, path) is None}:
            message = (
                f"it lacks {listed(list(absent.values()))}; a gate has its default until its value is set"
            )
            if on := [path for gate, path in absent.items() if gate.value and gate.default(None)]:
                message += f", so a plain install has {listed(on)} on"
            remedy = "If the chart has another value for a gate, name it with value=."
            yield Diagnostic(message, remedy, Location(str(file)), code="absent-value", severity="note")


def _data_in(file: Path) -> object:
    """Every scalar is text. Helm itself reports a file that is no YAML."""
    try:
        return yaml.load(text_of(file), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None


def _at(data: object, path: Sequence[str]) -> object:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _definitions(
    prefix: str, name: str, roles: Sequence[Role], space: SettingSpace, tell: Callable[[Diagnostic], None]
) -> Iterator[_Definition]:
    """Roles of one name in several namespaces are never joined, as each would get the others' rules."""
    by_namespace: dict[str, list[Role]] = defaultdict(list)
    for role in roles:
        by_namespace[role.namespace].append(role)
    each_own = [_definition(f"{prefix}{ns}/{name}", by_namespace[ns], space) for ns in sorted(by_namespace)]
    present = [any_of(role.origin.condition for role in each) for each in by_namespace.values()]
    if all(each[1:] == each_own[0][1:] for each in each_own):
        yield each_own[0]._replace(name=prefix + name)
    elif not any(space.possible(one & other) for one, other in combinations(present, 2)):
        yield _definition(prefix + name, roles, space)
    else:
        message = f"the Roles called {name} differ by namespace"
        remedy = f"Include {listed([each.name for each in each_own])}."
        tell(Diagnostic(message, remedy, roles[0].origin, code="roles-of-one-name", severity="note"))
        yield _Definition(prefix + name, refusal=f"{message}. {remedy}")
    if len(each_own) > 1:
        yield from each_own


def _definition(name: str, versions: Sequence[Role], space: SettingSpace) -> _Definition:
    rules: list[Rule] = [
        replace(rule, origin=rule.origin.narrowed(role.origin.condition))
        for role in versions
        for rule in role.rules
    ]
    expressions = Expressions()
    lines = list(rule_list(rules, space.simplified(any_of(map(presence, rules))), expressions))
    is_gated = any(rule.guards or rule.origin.condition is not ALWAYS for rule in rules)
    return _Definition(name, lines, expressions.variables if is_gated else None)
