"""The manifest files at a path."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from rbacgen.catalogue.deployers import deployers
from rbacgen.sources.read.manifests import File
from rbacgen.support.disk import explained, read_bytes

_SUFFIXES = (".yaml", ".yml", ".json")
SKIPPED_FOLDERS = frozenset({".git", ".hg", ".terraform", "node_modules", "site-packages", "__pycache__"})


def is_manifest_name(name: str) -> bool:
    """Whether a file in a folder is looked at: a manifest, or what another program makes manifests from."""
    return name.lower().endswith(_SUFFIXES) or deployers().tool_of(name.rpartition("/")[2]) is not None


def files_at(path: Path) -> Iterator[File]:
    """The file itself, whatever it is called, or every YAML and JSON file below the folder."""
    if not path.is_dir():
        yield File(str(path), read_bytes(path))
        return
    if path.name == "templates" and (path.parent / "Chart.yaml").is_file():
        # It is the chart that has to be named, not each of its templates.
        yield File(str(path.parent / "Chart.yaml"), b"", "Chart.yaml")
    for found in manifest_paths(path):
        yield File(str(found), read_bytes(found), found.relative_to(path).as_posix())


def manifest_paths(folder: Path) -> Iterator[Path]:
    """In order of name. Links are followed, and a folder is entered once, so that a loop ends."""
    entered: set[tuple[int, int]] = set()
    pending = [folder]
    while pending:
        current = pending.pop()
        with explained("list", current, "Check its permissions."):
            status = current.stat()
            if (status.st_dev, status.st_ino) in entered:
                continue
            entered.add((status.st_dev, status.st_ino))
            entries = sorted(current.iterdir())
        folders = [entry for entry in entries if os.path.isdir(entry)]  # noqa: PTH112  (Path's can raise)
        # A pipe would block for ever. A broken link is kept, for reading it to report.
        yield from (e for e in entries if is_manifest_name(e.name) and (e.is_file() or not e.exists()))
        pending += [entry for entry in reversed(folders) if entry.name not in SKIPPED_FOLDERS]
