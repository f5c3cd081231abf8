"""What the user's own kustomize builds from a folder, traced back to the files that it came from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rbacgen.errors import Diagnostic, Location, RbacgenError, short_path
from rbacgen.sources.read.derived import entries, mapping_at
from rbacgen.sources.read.documents import LineMapping, documents
from rbacgen.sources.read.kinds import unwrapped
from rbacgen.sources.read.kustomizations import KUSTOMIZATION_NAMES, is_remote
from rbacgen.sources.read.manifests import Reader, Reading
from rbacgen.support.disk import decode, read_bytes
from rbacgen.support.programs import find, run_offline

_LISTS_OF_FILES = ("resources", "bases", "components", "generators", "transformers", "validators")
"""In lower case, as kustomize takes a key in any case."""
_Original = tuple[Mapping[str, Any], str]


def read_kustomization(path: Path, default_namespace: str) -> Reading:
    folder = path.parent if path.name in KUSTOMIZATION_NAMES else path
    top = kustomization_in(folder)
    if top is None:
        below = next(
            (each.parent for name in KUSTOMIZATION_NAMES for each in sorted(folder.rglob(name))), None
        )
        remedy = f"Name a folder that has one, such as kustomize:{below}." if below else "Check the path."
        raise RbacgenError("there is no kustomization.yaml here", remedy, Location(str(path)))
    reader = Reader(default_namespace)
    for manifest, file in traced(build(folder, top), listed_files(top), top):
        reader.add(manifest, file)
    return reader.reading()


def traced(
    output: str, files: Iterable[tuple[Path, list[Mapping[str, Any]]]], top: Path
) -> Iterator[_Original]:
    """Each manifest that was built, with the file that it came from, and the lines that it has there."""
    originals: dict[str, list[_Original]] = {}
    for path, manifests in files:
        for manifest in manifests if path.name not in KUSTOMIZATION_NAMES else ():
            originals.setdefault(str(manifest.get("kind")), []).append((manifest, str(path)))
    for document in documents(output, f"kustomize:{top.parent}"):
        built = mapping_at(document.data)
        original, file = _original_of(built, originals.get(str(built.get("kind")), [])) or ({}, str(top))
        take_lines(built, original, 0)
        yield built, file


def kustomization_in(folder: Path) -> Path | None:
    return next((folder / name for name in KUSTOMIZATION_NAMES if os.path.isfile(folder / name)), None)  # noqa: PTH113


def build(folder: Path, top: Path, *flags: str) -> str:
    if program := find("kustomize"):
        command = [program, "build"]
    elif program := find("kubectl"):
        command = [program, "kustomize"]
    else:
        remedy = "Install either: https://kubectl.docs.kubernetes.io/installation/"
        raise RbacgenError("a kustomize: source needs kustomize or kubectl on PATH", remedy)
    done = run_offline([*command, *flags, str(folder.absolute())], place=Location(str(top)))
    if done.succeeded:
        return done.output
    if not done.wanted_network:
        raise RbacgenError("kustomize cannot build it", done.said.strip(), Location(str(top)))
    remote, place = next(_remotes(top, done.said), ("something that it names", Location(str(top))))
    remedy = "Keep a copy, as `kustomize localize` makes, or build it yourself and pipe that in as -."
    message = f"{remote} is remote, and rbacgen fetches nothing"
    raise RbacgenError.of([Diagnostic(message, remedy, place, code="remote-resource")])


def _remotes(top: Path, said: str) -> Iterator[tuple[str, Location]]:
    """Where the files name an address that kustomize's error repeats."""
    for file, _ in listed_files(top):
        for number, line in enumerate(decode(read_bytes(file)).split("\n"), 1):
            for word in re.findall(r"""[^\s"',\[\]{}]+""", re.sub(r"(^|\s)#.*", "", line)):
                address = word if is_remote(word) else word.partition("=")[2]
                if is_remote(address) and address in said:
                    yield address, Location(str(file), number)


def listed_files(top: Path) -> Iterator[tuple[Path, list[Mapping[str, Any]]]]:
    """A kustomization and the files that it lists, at any depth, each with its manifests."""
    pending, seen = [top], {top.resolve()}
    while pending:
        file = pending.pop()
        manifests = list(manifests_in(file))
        yield file, manifests
        for manifest in manifests if file.name in KUSTOMIZATION_NAMES else ():
            lists = (value for key, value in manifest.items() if str(key).lower() in _LISTS_OF_FILES)
            for entry in (entry for value in lists for entry in entries(value)):
                # As in kustomize, `..` starts from where a linked folder really is.
                path = Path(short_path(os.path.normpath(file.parent.resolve() / str(entry))))
                target = kustomization_in(path) or path
                if os.path.isfile(target) and target.resolve() not in seen:  # noqa: PTH113  (Path's can raise)
                    seen.add(target.resolve())
                    pending.append(target)


def manifests_in(file: Path) -> Iterator[Mapping[str, Any]]:
    # kustomize has its own say on a file that cannot be read.
    with suppress(RbacgenError):
        for document in documents(decode(read_bytes(file)), str(file)):
            yield from unwrapped(document.data, str(file))


def _original_of(built: Mapping[str, Any], candidates: list[_Original]) -> _Original | None:
    """kustomize adds prefixes and suffixes to a name. Of several that fit, the most alike is taken."""
    metadata = mapping_at(built, "metadata")

    def likeness(candidate: _Original) -> tuple[int, bool, bool]:
        own = mapping_at(candidate[0], "metadata")
        same_content = all(built.get(key) == candidate[0].get(key) for key in ("rules", "subjects"))
        return len(str(own.get("name"))), same_content, own.get("namespace") == metadata.get("namespace")

    name = str(metadata.get("name"))
    fitting = (each for each in candidates if str(mapping_at(each[0], "metadata").get("name")) in name)
    return max(fitting, key=likeness, default=None)


def take_lines(built: object, original: object, line: int) -> None:
    """Give each part its line in the original. What a patch added has that of the part that holds it."""
    if isinstance(built, LineMapping):
        built.line = getattr(original, "line", line)
        built.lines = {key: getattr(original, "lines", {}).get(key, built.line) for key in built}
        for key, value in built.items():
            take_lines(value, mapping_at(original).get(key), built.lines[key])
    elif isinstance(built, list):
        before = entries(original)
        for index, each in enumerate(built):
            in_place = before[index] if len(before) == len(built) else None
            if isinstance(each, dict):
                take_lines(
                    each,
                    in_place if in_place == each else next((b for b in before if b == each), in_place),
                    line,
                )
