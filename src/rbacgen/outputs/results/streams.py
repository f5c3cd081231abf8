"""Results go to stdout, and notes to stderr."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from rbacgen.support import progress

REPORT_VERSION = 1


def emit(text: str) -> None:
    """Write text, and a final newline if it lacks one, as the same bytes in every locale."""
    if sys.stdout is None:
        raise OSError("stdout is closed")
    ending = "\n" if text and not text.endswith("\n") else ""
    # A pager may take the terminal from here on.
    with progress.hidden(for_good=True):
        sys.stdout.flush()
        sys.stdout.buffer.write((text + ending).encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()


def json_text(fields: Mapping[str, Any]) -> str:
    import msgspec

    # Escaped to ASCII, so that no name can repaint a terminal.
    text = json.dumps({"version": REPORT_VERSION, **fields})
    # Python indents far more slowly than msgspec, which refuses half a surrogate pair.
    return json.dumps(json.loads(text), indent=2) if "\\ud" in text else msgspec.json.format(text, indent=2)


def note(text: str) -> None:
    with progress.hidden():
        print(text, file=sys.stderr, flush=True)


def streams_are_one() -> bool:
    """Whether results and notes end up in one place, as on a terminal or after `2>&1`."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (AttributeError, OSError):
        return False


def use_colour() -> bool:
    on_terminal = sys.stdout is not None and sys.stdout.isatty()
    return on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
