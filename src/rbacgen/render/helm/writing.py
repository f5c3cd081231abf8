"""Put a chart's files into a folder that may hold an earlier chart."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from rbacgen.disk import decode, read_bytes, write_files
from rbacgen.render.generated import refuse_foreign
from rbacgen.text import printable

_SET_BY_FLAGS = ("Chart.yaml", "values.yaml")


def write_chart(
    folder: Path, files: Mapping[str, str], *, note: Callable[[str], None] = lambda text: None
) -> None:
    """Write what `chart_files` or `template_file` gave, or nothing if a file of the user's is in the way.

    `note` hears of each setting that changes, as one does when a flag of the last run is forgotten.
    """
    remedy = "Delete it, or add --template-only to leave the chart's other files to you."
    refuse_foreign(folder, files, remedy if len(files) > 1 else "Rename or delete it.")
    changes = [
        f"note: {folder / name}: {change}"
        for name in _SET_BY_FLAGS
        if name in files and (folder / name).is_file()
        for change in _changes(yaml.safe_load(decode(read_bytes(folder / name))), yaml.safe_load(files[name]))
    ]
    write_files(folder, files)
    for text in changes:
        note(printable(text))


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key in filter(old.__contains__, new):
        if isinstance(old[key], dict) and isinstance(new[key], dict):
            yield from (f"{key}.{change}" for change in _changes(old[key], new[key]))
        elif old[key] != new[key]:
            yield f"{key} was {json.dumps(old[key])}, and is now {json.dumps(new[key])}"
