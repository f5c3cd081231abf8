"""The objects as one JSON `List`."""

from __future__ import annotations

import json
from pathlib import Path

from rbacgen.disk import write_files
from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import Rbac
from rbacgen.render.generated import refuse_foreign

JSON_FILE = "rbac.json"
_HEAD = '{\n  "apiVersion": "v1",\n  "items": ['
_TAIL = '],\n  "kind": "List",\n  "metadata": {}\n}\n'


def json_list(rbac: Rbac) -> str:
    items = [to_manifest(item) for item in rbac]
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List", "metadata": {}}, indent=2) + "\n"


def write_json(folder: Path, rbac: Rbac) -> None:
    """JSON has no comments, so an earlier file is known by its frame, which kubectl's dumps lack."""
    refuse_foreign(folder, [JSON_FILE], is_ours=lambda text: text.startswith(_HEAD) and text.endswith(_TAIL))
    write_files(folder, {JSON_FILE: json_list(rbac)})
