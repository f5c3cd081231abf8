"""Put a chart's files into a folder that may hold an earlier chart."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from rbacgen.errors import Diagnostic, Location
from rbacgen.outputs.render.generated import Plan, is_untouched, plan_files, text_of

_SET_BY_FLAGS = ("Chart.yaml", "values.yaml")


def write_chart(
    folder: Path, files: Mapping[str, str], *, note: Callable[[str], None] = lambda text: None
) -> None:
    """Write what `chart_files`, `template_file` or `rules_file` gave, unless a user's file is in the way.

    `note` hears of each setting that changes, as one does when a flag of the last run is forgotten.
    """
    plan = plan_chart(folder, files)
    changes = list(changed_defaults(plan))
    plan.write()
    for each in changes:
        note(f"note: {each}")


def plan_chart(folder: Path, files: Mapping[str, str]) -> Plan:
    remedy = "Delete it, or add --template-only to leave the chart's other files to you."
    return plan_files(folder, files, remedy if len(files) > 1 else "Rename or delete it.")


def changed_defaults(plan: Plan) -> Iterator[Diagnostic]:
    for name in _SET_BY_FLAGS:
        if name in plan.files and is_untouched(path := plan.folder / name):
            for change in _changes(yaml.safe_load(text_of(path)), yaml.safe_load(plan.files[name])):
                yield Diagnostic(change, "", Location(str(path)), code="default-changed", severity="note")


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key in filter(old.__contains__, new):
        if isinstance(old[key], dict) and isinstance(new[key], dict):
            yield from (f"{key}.{change}" for change in _changes(old[key], new[key]))
        elif old[key] != new[key]:
            yield f"{key} was {json.dumps(old[key])}, and is now {json.dumps(new[key])}"
