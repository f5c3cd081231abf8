"""Write into a user's folder, replacing only what rbacgen wrote there."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path

from rbacgen.disk import WholeFile, decode, read_bytes
from rbacgen.errors import Problem, RbacgenError

MARK = "Written by `rbacgen render`. Change the source, not this file."
_SEAL = f"# {MARK} Checksum: "


def sealed(text: str) -> str:
    """Head a YAML file that people are apt to edit with a checksum, so that no edit is overwritten."""
    return f"{_SEAL}{hashlib.sha256(text.encode()).hexdigest()[:12]}\n{text}"


def refuse_foreign(folder: Path, files: Mapping[str, str], remedy: str) -> None:
    """Stop if one of the files is there already, and rbacgen did not write it as it stands."""
    faults = ((folder / name, _fault(folder / name)) for name in files if (folder / name).is_file())
    if problems := [Problem(fault, remedy, WholeFile(str(path))) for path, fault in faults if fault]:
        raise RbacgenError.of(problems)


def text_of(path: Path) -> str:
    """A file's text, whichever line ends git gave it."""
    return decode(read_bytes(path), str(path)).replace("\r\n", "\n")


def _fault(path: Path) -> str:
    text = text_of(path)
    head = text.split("\n", 2)[:2]
    if not any(MARK in line for line in head):
        return "rbacgen did not write this file"
    if any(_SEAL in line for line in head) and text != sealed(text.partition("\n")[2]):
        return "this file was edited after rbacgen wrote it, and the edit would be lost"
    return ""
