"""A chart's files and dependencies, as Helm loads them."""

from __future__ import annotations

import io
import re
import shutil
import tarfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from rbacgen.errors import Location, RbacgenError
from rbacgen.sources.helm.program import refusal, run
from rbacgen.support.disk import decode, read_bytes

MAX_CHART_BYTES = 100 << 20
"""Helm's own limit for an archive."""
METADATA = ("Chart.yaml", "requirements.yaml")


def chart_files(location: str, scratch: Path) -> dict[str, bytes]:
    """Helm packs a folder, so that links and .helmignore mean what they mean to it."""
    path = Path(location)
    if not path.exists():
        remedy = "Name a chart's folder or archive. Fetch one from a repository with `helm pull` first."
        raise RbacgenError("there is no such chart", remedy, Location(location))
    if path.is_dir():
        if not (path / "Chart.yaml").exists():
            remedy = "Name the folder that holds Chart.yaml."
            raise RbacgenError("this is no chart: it has no Chart.yaml", remedy, Location(location))
        packed = run("package", f"--destination={scratch / 'packed'}", str(path.absolute()))
        if not packed.succeeded:
            described = [*map(path.joinpath, METADATA), *path.glob("charts/*/Chart.yaml")]
            files = {
                each.relative_to(path).as_posix(): read_bytes(each) for each in described if each.is_file()
            }
            refuse_missing(
                files | {f"charts/{each.name}": b"" for each in path.glob("charts/*.tgz")}, location
            )
            raise refusal(packed, location)
        path = next((scratch / "packed").iterdir())
    try:
        return dict(_unpacked(read_bytes(path), "", [MAX_CHART_BYTES]))
    except (tarfile.TarError, EOFError, OSError, zlib.error, RecursionError) as error:
        remedy = "Name a chart's folder, or what `helm package` made of it."
        raise RbacgenError(f"this is no chart's archive: {error}", remedy, Location(location)) from None


def refuse_missing(files: Mapping[str, bytes], location: str) -> None:
    """For a chart that Helm has refused."""
    there = {name.split("/")[1] for name in files if name.startswith("charts/")}
    there |= {str(metadata(files.get(f"charts/{each}/Chart.yaml", b"")).get("name")) for each in there}
    names = dict.fromkeys(str(each.get("name")) for each in dependencies(files))
    if missing := [name for name in names if not any(_is_archive_of(name, each) for each in there)]:
        is_folder = Path(location).is_dir()
        step = (
            f"Run `helm dependency build {location}`"
            if is_folder
            else "Pack it after `helm dependency build`"
        )
        raise RbacgenError(
            f"its charts/ folder lacks the dependency {', '.join(missing)}",
            f"{step}. rbacgen never fetches anything.",
            Location(f"{location}/Chart.yaml" if is_folder else location),
        )


def supply_dependencies(past: Path, top: Path, today: Path) -> None:
    """For a chart of the revision that is unpacked in `top`, as built dependencies are seldom committed.

    One from a folder is that revision's, since a lock file says nothing of its content. For any other, the
    archive in the work tree `today` serves if the lock file is the same.
    """
    current, folder = today / past.relative_to(top), past / "charts"
    described = {name: read_bytes(past / name) for name in METADATA if (past / name).is_file()}
    local = {
        str(each.get("name")): (past / str(each["repository"]).removeprefix("file://")).resolve()
        for each in dependencies(described)
        if str(each.get("repository")).startswith("file://")
    }
    committed = [each.name for each in folder.glob("*")]
    for name, source in local.items():
        is_usable = source.is_relative_to(top) and source.is_dir() and not past.is_relative_to(source)
        if (
            is_usable
            and re.fullmatch(r"\w[\w.-]*", name)
            and not any(_is_archive_of(name, e) for e in committed)
        ):
            folder.mkdir(exist_ok=True)
            (folder / name).symlink_to(source, target_is_directory=True)
            supply_dependencies(source, top, today)
    locks = [each / "Chart.lock" for each in (current, past)]
    if all(lock.is_file() for lock in locks) and read_bytes(locks[0]) == read_bytes(locks[1]):
        for archive in current.glob("charts/*.tgz"):
            if archive.name not in committed and not any(
                _is_archive_of(name, archive.name) for name in local
            ):
                folder.mkdir(exist_ok=True)
                shutil.copyfile(archive, folder / archive.name)


def _is_archive_of(name: str, file: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(name)}(-v?\d.*)?", file))


def _unpacked(data: bytes, folder: str, room: list[int]) -> Iterator[tuple[str, bytes]]:
    versions = Counter[tuple[str, ...]]()
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
        for member in archive:
            parts = PurePosixPath(member.name.replace("\\", "/")).parts[1:]
            room[0] -= member.size + tarfile.BLOCKSIZE
            if room[0] < 0:
                raise tarfile.TarError(f"it unpacks to more than the limit of {MAX_CHART_BYTES >> 20} MiB")
            if ".." in parts or any(":" in part for part in parts[:1]):
                raise tarfile.TarError(f"{member.name} lies outside the chart")
            if parts and member.isfile() and (stream := archive.extractfile(member)):
                # Helm packs two versions of a subchart into one folder, each beginning with its Chart.yaml.
                versions[parts[:-1]] += parts[-3:-2] == ("charts",) and parts[-1] == METADATA[0]
                counts = (versions[parts[: at + 1]] for at in range(len(parts)))
                name = folder + "/".join(
                    f"{e}-{n}" if n > 1 else e for e, n in zip(parts, counts, strict=True)
                )
                if parts[-2:-1] == ("charts",) and name.endswith(".tgz"):
                    yield from _unpacked(stream.read(), f"{name.removesuffix('.tgz')}/", room)
                else:
                    yield name, stream.read()


@lru_cache(maxsize=64)
def metadata(data: bytes) -> dict[str, Any]:
    """Empty for a file that Helm will refuse, in its own words."""
    try:
        found = yaml.load(decode(data), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def dependencies(files: Mapping[str, bytes]) -> list[dict[str, Any]]:
    lists = [metadata(files.get(name, b"")).get("dependencies") for name in reversed(METADATA)]
    listed = next((each for each in lists if isinstance(each, list)), [])
    return [each for each in listed if isinstance(each, dict)]


def write_chart(folder: Path, files: Mapping[str, bytes]) -> Path:
    for name, data in files.items():
        if name != ".helmignore":
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    return folder
