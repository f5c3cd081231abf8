"""One HTML file that holds the report's data, style and script."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

from rbacgen.outputs.templates import environment
from rbacgen.support.text import printable

_STYLES = ("theme.css", "layout.css", "content.css", "matrix.css", "picture.css")
# They share one scope, and each may use those before it.
_SCRIPTS = (
    "dom.js",
    "data.js",
    "doubts.js",
    "requests.js",
    "rules.js",
    "matrix.js",
    "picture.js",
    "changes.js",
    "admins.js",
    "holders.js",
    "questions.js",
    "namespaces.js",
    "programs.js",
    "pages.js",
    "search.js",
    "overview.js",
    "history.js",
    "app.js",
)
# Only `<` can end a script element, or open a comment in it. UTF-8 has no bytes for a lone surrogate.
_UNSAFE_IN_SCRIPT = re.compile("[<\ud800-\udfff]")


def page(report: Mapping[str, Any]) -> str:
    data = json.dumps(report, ensure_ascii=False, separators=(",", ":"))
    style, script = _joined(_STYLES), _joined(_SCRIPTS)
    template = environment(autoescape=True).get_template("report/page.html")
    return template.render(
        title=printable(", ".join(report["about"]["sources"])),
        data=_UNSAFE_IN_SCRIPT.sub(lambda found: f"\\u{ord(found[0]):04x}", data),
        style=style,
        script=script,
        style_hash=_csp_hash(style),
        script_hash=_csp_hash(script),
    )


def _joined(names: Iterable[str]) -> str:
    folder = files("rbacgen.outputs.templates") / "report"
    return "".join("\n" + (folder / name).read_text(encoding="utf-8") for name in names)


def _csp_hash(text: str) -> str:
    """What lets exactly this text past the page's Content-Security-Policy."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
