"""The repository that is deployed from: its top, the addresses that name it, and the paths inside it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from rbacgen.errors import Place, RbacgenError, digest_of, short_path
from rbacgen.sources.read.files import SKIPPED_FOLDERS, manifest_paths
from rbacgen.sources.read.git import git
from rbacgen.sources.source import Options
from rbacgen.support.disk import decode, explained, read_bytes

_NAMED_PATH = re.compile(r"""\b(?:path|chart): *["']?([\w.][\w./-]*)""")
_PROSE = re.compile(r"\.md$|(^|/)(README|CHANGELOG|LICENSE|NOTICE)(\.(txt|rst|adoc))?$")
_GLOB_PARTS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(", "}": ")", ",": "|"}


class Repository:
    def __init__(self, start: Path, scratch: Path, options: Options) -> None:
        self._start, self._scratch, self._checkout = start.resolve(), scratch, options.checkout
        self._branches = options.config.table.get("branches")

    @cached_property
    def top(self) -> Path:
        """Outside git, it is the folder from which most paths in the first manifests lead somewhere."""
        if self._checkout:
            return self._checkout[0]
        above = [each for each in (self._start, *self._start.parents) if each.is_dir()]
        if found := next((each for each in above if (each / ".git").exists()), None):
            return found
        files = manifest_paths(self._start) if self._start.is_dir() else filter(Path.is_file, [self._start])
        named = {path for file in files for path in _NAMED_PATH.findall(decode(read_bytes(file)))}
        if (here := Path.cwd().resolve()) in above:
            above = [here, *above[: above.index(here)], *above[above.index(here) + 1 :]]
        return max(above[:-1] or above, key=lambda each: sum(os.path.lexists(each / path) for path in named))

    def has_address(self, url: str) -> bool:
        """Whether one of its remotes has that address."""
        return address(url) in self.addresses

    @cached_property
    def addresses(self) -> set[str]:
        return {
            address(line.split()[-1]) for line in self._git("config", "--get-regexp", r"^remote\..*\.url$")
        }

    @cached_property
    def branches(self) -> set[str]:
        """The names for the revision that the files stand for."""
        if self._branches is not None:
            return {"", "HEAD", *self._branches}
        default = (
            each.partition("/")[2]
            for each in self._git("symbolic-ref", "--short", "refs/remotes/origin/HEAD")
        )
        return {"", "HEAD", "main", "master", *default, *self._git("branch", "--show-current")}

    def _git(self, *arguments: str) -> list[str]:
        with suppress(RbacgenError):
            work_tree = self._checkout[1] if self._checkout else self.top
            return decode(git("-C", str(work_tree), *arguments)).splitlines()
        return []

    def inside(self, folder: Path, path: str, place: Place) -> Path:
        """A path from a folder. Neither `..` nor a link may lead out of the repository."""
        found = Path(os.path.realpath(folder / path.replace("\0", "")))
        if not (found.is_relative_to(self.top) or found.is_relative_to(self._scratch)):
            remedy = f"Give a path inside {self.top}."
            raise RbacgenError(f"{path} leads out of the repository", remedy, place)
        return found

    def existing(self, folder: Path, path: str, place: Place) -> Path:
        if not os.path.exists(found := self.inside(folder, path, place)):  # noqa: PTH110  (Path's can raise)
            remedy = f"Correct it. The repository's top is taken to be {self.top}."
            raise RbacgenError(f"there is no {path} in the repository", remedy, place)
        return found

    def files(self, folder: Path, place: Place, above: tuple[Path, ...] = ()) -> Iterator[tuple[str, Path]]:
        """Each file below a folder, by its path from there, with links followed."""
        with explained("list", folder, "Check its permissions."):
            names = sorted(each.name for each in folder.iterdir() if each.name != ".git")
        for name in names:
            path = folder / name
            path = self.inside(folder, name, place) if path.is_symlink() else path
            if path.is_file():
                yield name, path
            elif path.is_dir() and path not in above:
                yield from (
                    (f"{name}/{rest}", file) for rest, file in self.files(path, place, (*above, folder))
                )

    def digest(self, folder: Path, place: Place, endings: tuple[str, ...] = ("",)) -> str:
        files = (each for each in self.files(folder, place) if not is_prose(each[0]))
        return digest_of({name: text_of(file) for name, file in files if name.endswith(endings)})

    @cached_property
    def all_files(self) -> list[str]:
        """From the top. Links to folders are not followed."""
        found: list[str] = []
        for folder, inner, names in os.walk(self.top):
            inner[:] = set(inner) - SKIPPED_FOLDERS
            found += (Path(folder, name).relative_to(self.top).as_posix() for name in names)
        return sorted(found)


def is_prose(name: str) -> bool:
    """Whether a file is only for people. Helm renders any among its templates."""
    return bool(_PROSE.search(name)) and "templates/" not in name


def text_of(file: Path) -> str:
    return decode(read_bytes(file)).replace("\r\n", "\n")


def shown(file: Path) -> str:
    return short_path(str(file.resolve()))


def address(url: str) -> str:
    """The same for a repository's SSH and HTTPS addresses."""
    rest = re.sub(r"^(\w+://)?([^@/]*@)?", "", url.strip().lower())
    return re.sub(r":\d+/|:/?", "/", rest, count=1).rstrip("/").removesuffix(".git")


@cache
def glob(pattern: str, *, star_takes_slashes: bool = False) -> re.Pattern[str]:
    """With `**`, classes and `{a,b}`."""
    parts, depth = [], 0
    for part in re.findall(r"\*\*/?|\[[^]]+\]|.", pattern.removeprefix("./")):
        is_literal = part in ",}" and not depth
        depth += {"{": 1, "}": -1}.get(part, 0) * (not is_literal)
        if part == "*" and star_takes_slashes:
            parts.append(".*")
        elif len(part) > 2 and part[0] == "[":
            parts.append(re.sub(r"^\[!", "[^", part))
        else:
            parts.append(re.escape(part) if is_literal else _GLOB_PARTS.get(part, re.escape(part)))
    try:
        return re.compile("".join(parts))
    except re.error:
        raise RbacgenError(f"{pattern} is not a valid pattern", "Check its brackets.") from None
