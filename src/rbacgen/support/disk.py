"""Reading and writing files, with errors that name the file."""

from __future__ import annotations

import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO
from weakref import WeakSet

from rbacgen.errors import Location, RbacgenError

MAX_FILE_BYTES = 512 * 1024 * 1024
STDIN_NAME = "<stdin>"
_DRAFT_SUFFIX = ".rbacgen-draft"
_handed_out: WeakSet[BinaryIO] = WeakSet()


@contextmanager
def explained(action: str, path: Path | str, remedy: str) -> Iterator[None]:
    """Turn a failure of the operating system into our own error."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise RbacgenError(f"cannot {action} it: {cause}", remedy, Location(str(path))) from None


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        message = f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB"
        raise RbacgenError(message, "Split it, or keep only its RBAC objects.", Location(name))


def read_bytes(path: Path) -> bytes:
    with explained("read", path, "Check its name and permissions."), path.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        check_size(size, str(path))
        # A pipe has no size, and a file may grow.
        return stream.read(size) + read_stream(stream, str(path))


def stdin() -> BinaryIO:
    """For one reader only, since a second would take it to be empty."""
    if sys.stdin is None:
        raise RbacgenError("nothing is piped into -", "Pipe the input in, or give a path.")
    if sys.stdin.buffer in _handed_out:
        raise stdin_twice()
    _handed_out.add(sys.stdin.buffer)
    return sys.stdin.buffer


def stdin_twice() -> RbacgenError:
    return RbacgenError("- is given twice, and stdin can be read only once", "Put one input in a file.")


def read_stream(stream: BinaryIO, name: str) -> bytes:
    # One read of the limit's size would reserve that much memory for the smallest file.
    chunks, size = [], 0
    while chunk := stream.read(1 << 20):
        size += len(chunk)
        check_size(size, name)
        chunks.append(chunk)
    return b"".join(chunks)


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16, with or without a BOM. As in kubectl, an invalid byte becomes U+FFFD."""
    return data.decode(json.detect_encoding(data), errors="replace")


def decode_exactly(data: bytes, name: str) -> str:
    """For a policy or a configuration, where a replaced character would silently change a name."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        place = Location(name, error.object.count(b"\n", 0, error.start) + 1)
        raise RbacgenError("this line is not UTF-8", "Save the file as UTF-8.", place) from None


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Write drafts of all the files, then rename each into place, so that none is ever half written."""
    targets = {_through_link(_inside(folder, name)): text.encode() for name, text in files.items()}
    drafts: dict[Path, Path] = {}
    remedy = "Check the folder's permissions and the free space, then run the command again."
    with ExitStack() as cleanup:
        with explained("write", next(iter(targets), folder), remedy):
            cleanup.enter_context(_alone_in(folder))
        for target, data in targets.items():
            with explained("write", target, remedy):
                # A run that was killed may have left one.
                (draft := target.with_name(f".{target.name}{_DRAFT_SUFFIX}")).unlink(missing_ok=True)
                if target.is_file() and target.read_bytes() == data:
                    continue
                target.parent.mkdir(parents=True, exist_ok=True)
                drafts[target] = draft
                cleanup.callback(remove_files, [draft])
                draft.write_bytes(data)
                if target.is_file():
                    draft.chmod(stat.S_IMODE(target.stat().st_mode))
        for target, draft in drafts.items():
            with explained("write", target, remedy):
                draft.replace(target)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Wait for any other run that writes there, where the system can lock a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        with suppress(ImportError, OSError):
            import fcntl

            held.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def remove_files(paths: Iterable[Path]) -> None:
    for path in paths:
        with explained("remove", path, "Check the folder's permissions."):
            path.unlink(missing_ok=True)


def _inside(folder: Path, name: str) -> Path:
    relative = PurePosixPath(name)
    if relative.is_absolute() or ".." in relative.parts or "\\" in name or "\0" in name or not relative.parts:
        raise RbacgenError(f"the file name {name!r} leads out of {folder}", "Choose a plain name.")
    return folder / relative


def _through_link(path: Path) -> Path:
    """Renaming a draft onto a link would replace the link, and leave the file that it names as it was."""
    if not os.path.islink(path):  # noqa: PTH114  (Path's can raise)
        return path
    with explained("follow", path, "Mend or delete the link."):
        # Only `stat` reports a loop alike in every Python.
        with suppress(FileNotFoundError):
            path.stat()
        return path.resolve()
