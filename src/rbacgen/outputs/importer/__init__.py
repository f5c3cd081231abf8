"""From any source to the policy package that a person would have written for it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import Condition, substitute
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Object
from rbacgen.model.rbac import Rbac
from rbacgen.model.settings import Setting
from rbacgen.model.space import SettingSpace
from rbacgen.model.value_tests import STAND_IN, is_stand_in
from rbacgen.outputs.importer.advice import misplaced, overlapping
from rbacgen.outputs.importer.charts import declared_gates, exclusive_forms
from rbacgen.outputs.importer.declarable import as_declared, declarable
from rbacgen.outputs.importer.gating import gated_objects
from rbacgen.outputs.importer.package import package_files
from rbacgen.outputs.importer.roundtrip import check_every_setting, check_renderings
from rbacgen.outputs.importer.value_gates import plain_gates
from rbacgen.sources.source import Source
from rbacgen.support.disk import write_files
from rbacgen.support.text import listed

__all__ = ["Imported", "import_policy", "write_package"]


class Imported(NamedTuple):
    files: dict[str, str]
    """The text of each module, by file name."""
    objects: int
    """How many objects the policy declares, in any setting."""
    notes: tuple[str, ...]
    """What the author should know: all that was left out, or decided for them."""


def import_policy(source: Source, renderings: Sequence[tuple[str, Source]] = ()) -> Imported:
    """A package that gives `source` by default, and each rendering when the gate of that name is on.

    A chart with no further renderings brings its own gates and conditions.
    The code is loaded and compared with every source before it is returned.
    """
    notes: list[str] = []
    if source.setting and not source.policy and not renderings:
        files, objects = _with_own_gates(source.conditional, source.setting, notes.append)
    else:
        files, objects = _from_renderings(source, renderings, notes.append)
    notes += misplaced(source.rbac)
    if names := [each.name for each in source.rbac.namespaces if each.pod_security]:
        notes.append(
            f"namespaces are not imported; for proofs, declare {listed(names, 8)} with Namespace(...)"
        )
    return Imported(files, len({item.key for item in objects}), tuple(dict.fromkeys(notes)))


def _with_own_gates(
    chart: Rbac, setting: Setting, note: Callable[[str], None]
) -> tuple[dict[str, str], list[Object]]:
    wanted = Rbac([declarable(item, note) for item in chart.objects], chart.space)
    plain = plain_gates(chart.space.gates)

    def translated(condition: Condition) -> Condition:
        return substitute(condition, lambda gate: plain[cast("Gate", gate)])

    space = SettingSpace(tuple(plain.values()), constraint=translated(chart.space.constraint))
    objects = list(exclusive_forms(wanted.rewritten(translated), space.gates))
    on = frozenset(new.name for old, new in plain.items() if setting.holds(old))
    files = package_files(objects, declared_gates(space, Setting(None, on), note), False, None)
    check_every_setting(files, wanted, {new.name: old for old, new in plain.items()})
    if not chart.space.exhaustive:
        note("a part of the chart was not worked out, so the policy may lack what it prints")
    if chart.space.supplied:
        note(f"what a user gives in {listed(chart.space.supplied, 8)} is imported as it is configured")
    if any(is_stand_in(repr(item)) for item in objects):
        note(f"a word that begins with {STAND_IN} stands for what a user gives the chart; replace each")
    return files, objects


def _from_renderings(
    source: Source, renderings: Sequence[tuple[str, Source]], note: Callable[[str], None]
) -> tuple[dict[str, str], list[Object]]:
    gates = _gates(name for name, _ in renderings)
    base = as_declared(source, note)
    others = {gate: as_declared(other, note) for gate, (_, other) in zip(gates, renderings, strict=True)}
    objects = gated_objects(base, others, note)
    if not objects:
        raise RbacgenError(f"{source.name} holds no roles, bindings or accounts", "Import one that has some.")
    for text in (*(f"{g} changes nothing" for g in gates if others[g] == base), *overlapping(base, others)):
        note(text)
    if source.conditional.space.gates or source.conditional.space.releases[0]:
        note(f"{source.name} is imported in one setting: its own conditions are not carried over")
    # Only a built-in policy belongs to one release; a project's manifests serve many.
    release = source.release if source.holds_builtin else None
    files = package_files(objects, gates, source.holds_builtin, release)
    check_renderings(files, base, others)
    return files, objects


def write_package(folder: Path, files: Mapping[str, str]) -> None:
    """Write the modules into `folder`, or none of them if any would replace, or hide, what is there."""
    # Python takes a package `roles/` before the module `roles.py`.
    namesakes = [Path(f"{folder}.py"), *(folder / Path(name).stem / "__init__.py" for name in files)]
    for path in (*(folder / name for name in files), *namesakes):
        if os.path.lexists(path):
            raise RbacgenError(
                f"{path} already exists, and import overwrites nothing",
                "Give -o another folder, or move this away.",
            )
    write_files(folder, files)


def _gates(names: Iterable[str]) -> list[Gate]:
    gates: dict[str, Gate] = {}
    for name in names:
        if name.casefold() in gates:
            raise RbacgenError(f"the gate {name} is given twice", "Give each rendering a gate of its own.")
        try:
            gates[name.casefold()] = Gate(name, default=False)
        except RbacgenError as error:
            raise RbacgenError.of(problem._replace(place=None) for problem in error.problems) from None
    return list(gates.values())
