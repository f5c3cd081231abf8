"""Write rendered manifests into a folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from rbacgen.disk import WholeFile, decode, read_bytes, remove_files, write_files
from rbacgen.errors import Problem, RbacgenError
from rbacgen.model.objects import Rbac
from rbacgen.render.layout import FILE_NAMES, is_rendered, manifest_files


def write_manifests(folder: Path, rbac: Rbac, extra: Mapping[str, str] | None = None) -> None:
    """Write the manifests and any `extra` files, and remove the manifests that an earlier run left over."""
    files = manifest_files(rbac)
    existing = [name for name in FILE_NAMES if (folder / name).is_file()]
    ours = [name for name in existing if is_rendered(decode(read_bytes(folder / name)))]
    if theirs := [name for name in existing if name in files and name not in ours]:
        message, remedy = "rbacgen did not write this file", "Move or delete it, or choose another folder."
        raise RbacgenError.of(Problem(message, remedy, WholeFile(str(folder / name))) for name in theirs)
    write_files(folder, {**files, **(extra or {})})
    remove_files(folder / name for name in ours if name not in files)
