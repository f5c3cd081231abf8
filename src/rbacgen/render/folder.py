"""Write rendered manifests into a folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from rbacgen.disk import decode, read_bytes, remove_files, write_files
from rbacgen.model.objects import Rbac
from rbacgen.render.generated import refuse_foreign
from rbacgen.render.layout import FILE_NAMES, is_rendered, manifest_files


def write_manifests(folder: Path, rbac: Rbac, extra: Mapping[str, str] | None = None) -> list[Path]:
    """Write the manifests and any `extra` files, then remove and return those that an earlier run left."""
    files = manifest_files(rbac)
    refuse_foreign(folder, files, is_ours=is_rendered)
    others = [path for name in FILE_NAMES if name not in files and (path := folder / name).is_file()]
    stale = [path for path in others if is_rendered(decode(read_bytes(path)))]
    write_files(folder, {**files, **(extra or {})})
    remove_files(stale)
    return stale
