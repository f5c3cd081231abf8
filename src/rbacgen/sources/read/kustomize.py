"""What the user's own kustomize builds from a folder, traced back to the files that it came from."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rbacgen.errors import Location, RbacgenError, short_path
from rbacgen.sources.read.derived import entries, mapping_at
from rbacgen.sources.read.documents import LineMapping, documents
from rbacgen.sources.read.kinds import unwrapped
from rbacgen.sources.read.kustomizations import KUSTOMIZATION_NAMES, is_remote
from rbacgen.sources.read.manifests import Reader, Reading
from rbacgen.support.disk import check_size, decode, explained, read_bytes

MAX_SECONDS = 300

_LISTS_OF_OBJECTS = ("resources", "bases", "components")
_LISTS_OF_PLUGINS = ("generators", "transformers", "validators")
_PATHS = (
    *_LISTS_OF_OBJECTS,
    *_LISTS_OF_PLUGINS,
    *("crds", "configurations", "patchesstrategicmerge", "path", "paths", "files", "env", "envs"),
)
"""In lower case, as kustomize takes a key in any case."""
_FREE_TEXT = ("commonannotations", "commonlabels")
_Original = tuple[Mapping[str, Any], str]


def read_kustomization(path: Path, default_namespace: str) -> Reading:
    folder = path.parent if path.name in KUSTOMIZATION_NAMES else path
    top = _kustomization_in(folder)
    if top is None:
        below = next(
            (each.parent for name in KUSTOMIZATION_NAMES for each in sorted(folder.rglob(name))), None
        )
        remedy = f"Name a folder that has one, such as kustomize:{below}." if below else "Check the path."
        raise RbacgenError("there is no kustomization.yaml here", remedy, Location(str(path)))
    originals: dict[str, list[_Original]] = {}
    for listed in _originals(top):
        originals.setdefault(str(listed[0].get("kind")), []).append(listed)
    reader = Reader(default_namespace)
    for document in documents(_built(folder, top), f"kustomize:{folder}"):
        built = mapping_at(document.data)
        original, file = _original_of(built, originals.get(str(built.get("kind")), [])) or ({}, str(top))
        _take_lines(built, original, 0)
        reader.add(built, file)
    return reader.reading()


def _kustomization_in(folder: Path) -> Path | None:
    return next((folder / name for name in KUSTOMIZATION_NAMES if os.path.isfile(folder / name)), None)  # noqa: PTH113


def _built(folder: Path, top: Path) -> str:
    if program := shutil.which("kustomize"):
        command = [program, "build"]
    elif program := shutil.which("kubectl"):
        command = [program, "kustomize"]
    else:
        remedy = "Install either: https://kubectl.docs.kubernetes.io/installation/"
        raise RbacgenError("a kustomize: source needs kustomize or kubectl on PATH", remedy)
    # Building needs neither a cluster nor a clone.
    environment = os.environ | {"KUBECONFIG": os.devnull, "GIT_ALLOW_PROTOCOL": "none"}
    try:
        with explained("run", program, "Install it again."):
            done = subprocess.run(
                [*command, str(folder.absolute())],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=environment,
                timeout=MAX_SECONDS,
            )
    except subprocess.TimeoutExpired:
        message = f"kustomize took longer than the limit of {MAX_SECONDS} seconds"
        raise RbacgenError(message, "Build it yourself, and pipe that in as -.", Location(str(top))) from None
    if done.returncode:
        raise RbacgenError("kustomize cannot build it", decode(done.stderr).strip(), Location(str(top)))
    check_size(len(done.stdout), str(top))
    return decode(done.stdout)


def _originals(top: Path) -> Iterator[_Original]:
    """The manifests that a kustomization lists, at any depth. Refuses what kustomize would have to fetch."""
    pending, seen = [top], {top.resolve()}
    while pending:
        file = pending.pop()
        for manifest in _manifests(file):
            if file.name not in KUSTOMIZATION_NAMES:
                if manifest.get("apiVersion") == "builtin":
                    _refuse_remote(manifest, file)
                yield manifest, str(file)
                continue
            _refuse_remote(manifest, file)
            for key in (
                key for key in manifest if str(key).lower() in (*_LISTS_OF_OBJECTS, *_LISTS_OF_PLUGINS)
            ):
                for entry in entries(manifest[key]):
                    path = Path(short_path(os.path.normpath(file.parent / str(entry))))
                    target = _kustomization_in(path) or path
                    if os.path.isfile(target) and target.resolve() not in seen:  # noqa: PTH113  (Path's can raise)
                        seen.add(target.resolve())
                        pending.append(target)


def _manifests(file: Path) -> Iterator[Mapping[str, Any]]:
    # kustomize has its own say on a file that cannot be read.
    with suppress(RbacgenError):
        for document in documents(decode(read_bytes(file)), str(file)):
            yield from unwrapped(document.data, str(file))


def _refuse_remote(kustomization: Mapping[str, Any], file: Path) -> None:
    for key, value in kustomization.items():
        for path in _paths(str(key).lower(), value, file):
            is_local = os.path.lexists(file.parent / path)
            if not is_local and (is_remote(path) or is_remote(path.partition("=")[2])):
                remedy = (
                    "Keep a copy, as `kustomize localize` makes, or build it yourself and pipe that in as -."
                )
                place = Location(str(file), getattr(kustomization, "lines", {}).get(key, 0))
                raise RbacgenError(f"{path} is remote, and rbacgen fetches nothing", remedy, place)


def _paths(key: str, value: object, file: Path) -> Iterator[str]:
    """The files that one key of a kustomization, or of a plugin's configuration, may name."""
    for entry in entries(value):
        if isinstance(entry, dict):
            for field, inner in entry.items() if key not in _FREE_TEXT else ():
                yield from _paths(str(field).lower(), inner, file) if str(field).lower() in _PATHS else ()
        elif key in _LISTS_OF_PLUGINS and "apiVersion" in str(entry):
            # A plugin's configuration may stand in place of its file's name.
            for document in documents(str(entry), str(file)):
                for field, inner in mapping_at(document.data).items():
                    yield from _paths(str(field).lower(), inner, file)
        elif key in _PATHS:
            yield str(entry)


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


def _take_lines(built: object, original: object, line: int) -> None:
    """Give each part its line in the original. What a patch added has that of the part that holds it."""
    if isinstance(built, LineMapping):
        built.line = getattr(original, "line", line)
        built.lines = {key: getattr(original, "lines", {}).get(key, built.line) for key in built}
        for key, value in built.items():
            _take_lines(value, mapping_at(original).get(key), built.lines[key])
    elif isinstance(built, list):
        before = entries(original)
        for index, each in enumerate(built):
            in_place = before[index] if len(before) == len(built) else None
            if isinstance(each, dict):
                _take_lines(
                    each,
                    in_place if in_place == each else next((b for b in before if b == each), in_place),
                    line,
                )
