"""Drive the system's Chromium and Firefox, for the report's tests and its screenshot.

`python -m scripts.browser` takes docs/report.png afresh. `RBACGEN_BROWSER` names another browser program.
"""

from __future__ import annotations

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rbacgen.errors import RbacgenError

if TYPE_CHECKING:
    from playwright.sync_api import Browser

SCREENSHOT = Path(__file__).resolve().parent.parent / "docs" / "report.png"
_EXAMPLE = SCREENSHOT.parent.parent / "examples" / "tenants"
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
# The browser opens local files only, so it has no name to look up.
_OFFLINE = ("--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND")
_FIREFOX_PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n'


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


@contextmanager
def firefox() -> Iterator[Callable[..., Any]]:
    """A headless Firefox, as a function that sends a Marionette command. Playwright drives only its own."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        raise RbacgenError("there is no Firefox on the PATH", "On Debian, run `apt-get install firefox-esr`.")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder, "user.js").write_text(_FIREFOX_PREFERENCES)
        command = [program, "--headless", "--marionette", "--offline", "--no-remote", "--profile", folder]
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, env={**os.environ, "HOME": folder}, stdout=quiet, stderr=quiet)
        stack.callback(process.wait)
        stack.callback(process.terminate)
        port, deadline = Path(folder, "MarionetteActivePort"), time.monotonic() + 120
        while not (port.exists() and port.read_text()):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RbacgenError("Firefox did not start", f"Try `{program} --headless`.")
            time.sleep(0.1)
        connection = stack.enter_context(socket.create_connection(("127.0.0.1", int(port.read_text())), 120))
        replies = stack.enter_context(connection.makefile("rb"))

        def receive() -> Any:
            length = b"".join(takewhile(lambda byte: byte != b":", iter(lambda: replies.read(1), b"")))
            return json.loads(replies.read(int(length)))

        def send(name: str, **parameters: object) -> Any:
            message = json.dumps([0, 1, name, parameters]).encode()
            connection.sendall(b"%d:%s" % (len(message), message))
            _, _, error, result = receive()
            if error:
                raise RbacgenError(f"Firefox refused {name}: {error['message']}")
            return result.get("value")

        receive()
        send("WebDriver:NewSession")
        yield send


def take_screenshot() -> None:
    from rbacgen.commands.report import report

    with tempfile.TemporaryDirectory() as folder, chromium() as browser, chdir(_EXAMPLE):
        file = Path(folder, "report.html")
        report(file=file)
        page = browser.new_page(viewport={"width": 1200, "height": 820})
        page.goto(f"{file.as_uri()}#overview?q=who can read secrets in payments")
        page.locator(".answer", has_text="payments-devs").get_by_text("Why").click()
        page.locator(".because").wait_for()
        page.mouse.move(0, 0)
        page.screenshot(path=SCREENSHOT)


if __name__ == "__main__":
    try:
        take_screenshot()
    except RbacgenError as error:
        sys.exit(str(error))
