import os

import pytest

from scripts.binaries import binary
from scripts.browser import chromium
from scripts.control_plane import ControlPlane


@pytest.fixture(scope="module", autouse=True)
def kubectl_on_path():
    """It finds no cluster but the one whose kubeconfig a test gives it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{binary('kubectl').parent}{os.pathsep}{os.environ['PATH']}")
        patch.setenv("KUBECONFIG", os.devnull)
        yield


@pytest.fixture(params=["helm", "helm4"])
def helm(request, monkeypatch):
    """Helm 3, and then Helm 4."""
    monkeypatch.setenv("PATH", str(binary(request.param).parent), prepend=os.pathsep)


@pytest.fixture
def helm3(monkeypatch):
    monkeypatch.setenv("PATH", str(binary("helm").parent), prepend=os.pathsep)


@pytest.fixture(scope="module")
def server():
    """A real 1.34 API server with default gates, fresh for each test module."""
    with ControlPlane("1.34") as control_plane:
        yield control_plane


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def written(run, tmp_path_factory):
    def written(*args, input=None):  # noqa: A002
        file = tmp_path_factory.mktemp("report") / "report.html"
        result = run("report", *args, "-o", file, input=input)
        assert result.exit_code == 0, result.stderr
        return file

    return written


@pytest.fixture(scope="module")
def builtin(written):
    return written("builtin")


@pytest.fixture
def visit(browser):
    """Open a report. Any error, refusal by the page's policy, or request for another file fails the test."""
    faults, pages = [], []

    def visit(file, address="", **options):
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith(file.as_uri()) or faults.append(request.url)
        )
        page.goto(f"{file.as_uri()}#{address}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []
