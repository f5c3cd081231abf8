"""The objects as one JSON `List`."""

from __future__ import annotations

import json
import re
from pathlib import Path

from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import KINDS
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.render.generated import Plan, plan_files

JSON_FILE = "rbac.json"
_HEAD = '{\n  "apiVersion": "v1",\n  "items": ['
_TAIL = '],\n  "kind": "List",\n  "metadata": {}\n}\n'


def json_list(rbac: Rbac) -> str:
    items = [to_manifest(item) for item in rbac.to_apply]
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List", "metadata": {}}, indent=2) + "\n"


def plan_json(folder: Path, rbac: Rbac) -> Plan:
    """JSON has no comments, so an earlier file is known by its frame, which kubectl's dumps lack."""
    return plan_files(folder, {JSON_FILE: json_list(rbac)}, is_ours=_is_ours)


def _is_ours(name: str, text: str) -> bool:
    is_framed = text.startswith(_HEAD) and text.endswith(_TAIL)
    return is_framed and set(re.findall(r'\n {6}"kind": "(.*)"', text)) <= {"Namespace", *KINDS}
