"""The files of a git revision. The work tree and the index are left alone."""

from __future__ import annotations

import os
import posixpath
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.sources.read.files import SKIPPED_FOLDERS, is_manifest_name
from rbacgen.sources.read.manifests import File
from rbacgen.support.disk import check_size, explained

_LINK, _SUBMODULE = "120000", "160000"
_MAX_LINKS = 40
_BATCH_BYTES = 32 * 1024 * 1024


class _Entry(NamedTuple):
    mode: str
    blob: str
    size: int
    path: str


class Revision(NamedTuple):
    name: str
    tree: str
    prefix: str
    """The working folder, from the repository's top."""
    top: str

    @classmethod
    def named(cls, name: str) -> Revision:
        prefix = os.fsdecode(git("rev-parse", "--show-prefix")).removesuffix("\n")
        try:
            tree = git("rev-parse", "--verify", "--end-of-options", f"{name}^{{tree}}").decode().strip()
        except RbacgenError:
            remedy = f"Check its name. A shallow clone may need `git fetch`, and origin/{name}."
            raise RbacgenError(f"git has no revision {name}", remedy) from None
        return cls(name, tree, prefix, os.path.normpath(Path.cwd() / ("../" * prefix.count("/"))))

    def inside(self, path: str) -> str | None:
        """An absolute path from the repository's top, or None if it lies outside."""
        # A link inside the repository may lead elsewhere in the revision, so only the top is resolved.
        whole, real = Path(os.path.normpath(path)), Path(self.top).resolve()
        top = next((each for each in (whole, *whole.parents) if each.resolve() == real), None)
        return None if top is None else whole.relative_to(top).as_posix()

    def find(self, path: str) -> str:
        """A path from the repository's top, with its links followed.

        It is taken from the working folder or, if nothing is there then or today, from the top.
        """
        starts = [self.prefix + path, *([] if os.path.lexists(path) else [path])]
        if Path(path).is_absolute():
            if (inside := self.inside(path)) is None:
                raise RbacgenError(
                    f"{path} is outside the repository {self.top}", "Run rbacgen inside its own."
                )
            starts = [inside]
        for start in starts:
            if _entries(self.tree, found := _resolved(self.tree, start.replace(os.sep, "/"))):
                return found
        remedy = f"`git ls-tree -r {self.name}` lists what does. To diff from nothing, give {os.devnull}."
        raise RbacgenError.of(
            [Diagnostic(f"{path} does not exist in {self.name}", remedy, code="absent-at-revision")]
        )

    def unpack(self, folder: Path, start: str, *, whole: bool) -> None:
        """Write out what is at `start` and, if `whole`, all that it may refer to."""

        def is_inside(entry: _Entry) -> bool:
            return start == "." or f"{entry.path}/".startswith(f"{start}/")

        listed = [
            entry
            for entry in _entries(self.tree, "." if whole else start)
            if {"..", ".git"}.isdisjoint(parts := entry.path.lower().replace("\\", "/").split("/"))
            and (is_inside(entry) or SKIPPED_FOLDERS.isdisjoint(parts))
            # Go's vendor folders are large, and hold nothing that is read.
            and not (entry.path.endswith(".go") and "vendor" in parts)
        ]
        for entry in listed:
            if entry.mode == _SUBMODULE and is_inside(entry):
                raise _submodule_fault(self.name, entry)
        files = [entry for entry in listed if entry.mode not in (_LINK, _SUBMODULE)]
        for entry, data in _blobs(self.name, files):
            (folder / entry.path).parent.mkdir(parents=True, exist_ok=True)
            (folder / entry.path).write_bytes(data)
        # Links come last and lead only to what the revision has, so nothing is written or read through one.
        for entry in (each for each in listed if each.mode == _LINK):
            target = _resolved(self.tree, entry.path)
            if _entries(self.tree, target):
                link = folder / entry.path
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(os.path.relpath(folder / target, link.parent), (folder / target).is_dir())
            elif is_inside(entry):
                is_wanted = is_manifest_name(entry.path) or entry.path.endswith((".go", ".py", ".tpl"))
                self.check_dangling(entry, target, is_wanted)

    def check_dangling(self, link: _Entry, target: str, is_wanted: bool) -> None:
        """Refuses a link to nothing if it hides files. Only the work tree can tell that it means a folder."""
        if is_wanted or os.path.isdir(Path(self.top, link.path)):  # noqa: PTH112  (Path's can raise)
            place = Location(f"git:{self.name}:{link.path}")
            remedy = "Mend the link, or name a path beside it. None is followed out of the repository."
            raise RbacgenError(f"it links to {target}, which {self.name} lacks", remedy, place)


def files_in_git(name: str, path: str) -> Iterator[File]:
    revision = Revision.named(name)
    start = revision.find(path)
    entries = list(_followed(revision, start))
    return (
        File(
            f"git:{name}:{entry.path}",
            data,
            "" if entry.path == start else posixpath.relpath(entry.path, start or "."),
        )
        for entry, data in _blobs(name, entries)
    )


def _resolved(tree: str, path: str) -> str:
    """With every link on the way followed. A link out of the repository gives a path that is out too."""
    done: list[str] = []
    pending, links = path.split("/")[::-1], 0
    while pending:
        step = pending.pop()
        if step == ".." and not done:
            return posixpath.join("..", *pending[::-1])
        if step == "..":
            done.pop()
        elif step not in ("", "."):
            facts = git("ls-tree", "-z", "--full-tree", tree, "--", "/".join([*done, step])).split()
            if facts[:1] != [_LINK.encode()]:
                done.append(step)
                continue
            link = os.fsdecode(git("cat-file", "blob", facts[2].decode()))
            if link.startswith("/") or (links := links + 1) > _MAX_LINKS:
                return posixpath.join("..", link)
            pending += link.split("/")[::-1]
    return "/".join(done) or "."


def _submodule_fault(revision: str, entry: _Entry) -> RbacgenError:
    remedy = "Name a path beside it, or run rbacgen inside the submodule."
    place = Location(f"git:{revision}:{entry.path}")
    return RbacgenError("a submodule's files are not in this repository", remedy, place)


def _followed(revision: Revision, start: str) -> Iterator[_Entry]:
    """The files at a path, with links inside the repository followed, each target once."""
    tree, pending, visited = revision.tree, [(start, True)], {start}
    while pending:
        path, is_manifest = pending.pop()
        for entry in _entries(tree, path):
            if SKIPPED_FOLDERS.intersection(entry.path.removeprefix(path).split("/")):
                continue
            wanted = is_manifest_name(entry.path) or (is_manifest and entry.path == path)
            if entry.mode == _SUBMODULE:
                raise _submodule_fault(revision.name, entry)
            if entry.mode == _LINK:
                target = _resolved(tree, entry.path)
                if not _entries(tree, target):
                    revision.check_dangling(entry, target, wanted)
                if target not in visited:
                    visited.add(target)
                    pending.append((target, wanted))
            elif wanted:
                yield entry


def _entries(tree: str, path: str) -> list[_Entry]:
    if path.split("/")[0] in ("..", ""):
        return []
    entries = []
    for line in git("ls-tree", "-r", "-z", "-l", "--full-tree", tree, "--", path).split(b"\0")[:-1]:
        facts, _, name = os.fsdecode(line).partition("\t")
        mode, _, blob, size = facts.split()
        entries.append(_Entry(mode, blob, int(size) if size.isdigit() else 0, name))
    return entries


def _blobs(revision: str, entries: list[_Entry]) -> Iterator[tuple[_Entry, bytes]]:
    """A few at a time, so that a large revision is never in memory."""
    for entry in entries:
        check_size(entry.size, f"git:{revision}:{entry.path}")
    pending = entries[::-1]
    while pending:
        batch, size = [], 0
        while pending and size < _BATCH_BYTES:
            batch.append(pending.pop())
            size += batch[-1].size
        blobs = git("cat-file", "--batch", given="".join(f"{entry.blob}\n" for entry in batch))
        position = 0
        for entry in batch:
            position = blobs.index(b"\n", position) + 1
            yield entry, blobs[position : position + entry.size]
            position += entry.size + 1


def git(*arguments: str, given: str = "") -> bytes:
    if any("\0" in argument for argument in arguments):
        raise RbacgenError("a git source cannot hold a NUL character", "Write git:REV:PATH.")
    with explained("run", "git", "Install git, or check the revision out and give its path."):
        run = subprocess.run(
            ["git", "--literal-pathspecs", *arguments], input=given.encode(), capture_output=True
        )
    if run.returncode:
        cause, _, hint = run.stderr.decode(errors="replace").strip().partition("\n")
        remedy = "\n".join(line.strip() for line in hint.split("\n") if line.strip())
        raise RbacgenError(f"git failed: {cause}", remedy or "Run rbacgen inside the repository.")
    return run.stdout
