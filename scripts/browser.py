"""Drive the system's Chromium, for the report's tests and its screenshot.

`python -m scripts.browser` takes docs/report.png afresh. `RBACGEN_BROWSER` names another browser program.
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rbacgen.errors import RbacgenError

if TYPE_CHECKING:
    from playwright.sync_api import Browser

SCREENSHOT = Path(__file__).resolve().parent.parent / "docs" / "report.png"
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
# The browser opens local files only, so it has no name to look up.
_OFFLINE = ("--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND")


def find_browser() -> Path:
    chosen = os.environ.get("RBACGEN_BROWSER")
    for name in (chosen,) if chosen else _PROGRAMS:
        if found := shutil.which(name):
            return Path(found)
    raise RbacgenError(
        f"RBACGEN_BROWSER names {chosen}, which is no program"
        if chosen
        else "there is no Chromium on the PATH",
        "Install it (on Debian, `apt-get install chromium`), or set RBACGEN_BROWSER to its path.",
    )


@contextmanager
def chromium() -> Iterator[Browser]:
    """A headless browser with an empty profile."""
    program = find_browser()
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        raise RbacgenError("playwright is not installed", "Run `pip install playwright`.") from None
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_OFFLINE) as browser,
    ):
        yield browser


def take_screenshot() -> None:
    from rbacgen.report import html_report
    from rbacgen.sources import Options, view

    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        report = Path(folder, "report.html")
        report.write_text(html_report(view(["builtin"], Options())), encoding="utf-8")
        page = browser.new_page(viewport={"width": 1360, "height": 820})
        page.goto(f"{report.as_uri()}#subjects/ServiceAccount/kube-system/endpointslice-controller")
        page.locator("tr", has_text="services/finalizers").get_by_role("button").click()
        page.mouse.move(0, 0)
        page.screenshot(path=SCREENSHOT)


if __name__ == "__main__":
    try:
        take_screenshot()
    except RbacgenError as error:
        sys.exit(str(error))
