"""Files for a user's folder. They replace only what rbacgen wrote there."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.support.disk import decode, read_bytes, remove_files, write_files

MARK = "Written by `rbacgen render`. Change the source, not this file."
_SEAL = f"# {MARK}"


class FileChange(NamedTuple):
    """What writing would do to one file. An empty text stands for a file that is not there."""

    path: Path
    status: Literal["ok", "changed", "missing", "left-over"]
    stored: str = ""
    wanted: str = ""


class Plan(NamedTuple):
    """All that one output puts into a folder. Making a plan changes nothing."""

    folder: Path
    files: Mapping[str, str]
    refusals: Sequence[Diagnostic] = ()
    """The user's files that are in the way."""
    left_over: Sequence[Path] = ()
    """What an earlier run wrote, and this one does not."""

    def changes(self) -> Iterator[FileChange]:
        for name, text in self.files.items():
            path = self.folder / name
            if not path.is_file():
                yield FileChange(path, "missing", "", text)
            elif (stored := text_of(path)) == (wanted := text.removeprefix("\ufeff").replace("\r\n", "\n")):
                yield FileChange(path, "ok")
            else:
                yield FileChange(path, "changed", stored, wanted)
        yield from (FileChange(path, "left-over", text_of(path)) for path in self.left_over)

    def check_way(self) -> None:
        if self.refusals:
            raise RbacgenError.of(self.refusals)

    def write(self) -> list[Path]:
        """Writes nothing if a file of the user's is in the way. Returns what it removed."""
        self.check_way()
        write_files(self.folder, self.files)
        remove_files(self.left_over)
        return list(self.left_over)


def text_of(path: Path) -> str:
    # A checkout may have changed the line ends.
    return decode(read_bytes(path)).replace("\r\n", "\n")


def sealed(text: str) -> str:
    """Head a YAML file that people are apt to edit with a checksum, so that no edit is overwritten."""
    return f"{_SEAL} Checksum: {zlib.crc32(text.encode()):08x}\n{text}"


def _heads(words: str, text: str) -> bool:
    return any(words in line for line in text.split("\n", 2)[:2])


def _is_marked(name: str, text: str) -> bool:
    return _heads(MARK, text)


def is_untouched(path: Path) -> bool:
    """Whether rbacgen wrote the file as it stands."""
    return path.is_file() and not _fault(path, _is_marked)


def plan_files(
    folder: Path,
    files: Mapping[str, str],
    remedy: str = "Move or delete it, or choose another folder.",
    *,
    is_ours: Callable[[str, str], bool] = _is_marked,
) -> Plan:
    """`is_ours` tells, from a file's name and text, whether rbacgen wrote it."""
    faults = {path: _fault(path, is_ours) for name in files if (path := folder / name).exists()}
    refusals = [
        Diagnostic(fault, remedy, Location(str(path)), code="foreign-file")
        for path, fault in faults.items()
        if fault
    ]
    return Plan(folder, files, refusals)


def _fault(path: Path, is_ours: Callable[[str, str], bool]) -> str:
    if not path.is_file() or not is_ours(path.name, text := text_of(path)):
        return "rbacgen did not write this file"
    if _heads(_SEAL, text) and text != sealed(text.partition("\n")[2]):
        return "this file was edited after rbacgen wrote it, and the edit would be lost"
    return ""
