import gc
import json
import os
import textwrap
from pathlib import Path
from typing import NamedTuple

# pytester unloads whatever a run imports first, and neither the solver nor libyaml survives that.
import oxidd.bdd  # noqa: F401
import pytest
import yaml  # noqa: F401
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from rbacgen.cli.main import cli

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# As in the command itself, frequent collection only costs time.
gc.set_threshold(500_000, 50, 100)


class Result(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


class Project(NamedTuple):
    path: Path

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            file.write_bytes(textwrap.dedent(content).removeprefix("\n").encode() if is_text else content)


@pytest.fixture(scope="session")
def reference():
    """Recordings of real API servers and public manifests, which the repository does not carry."""
    folder = os.environ.get("RBACGEN_REFERENCE")
    if not folder:
        pytest.skip("RBACGEN_REFERENCE is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def run():
    """The command line, in this process."""

    def run(*args, input=None):  # noqa: A002
        result = CliRunner().invoke(
            cli, [str(arg) for arg in args], input=input, catch_exceptions=False, prog_name="rbacgen"
        )
        return Result(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture(scope="session", autouse=True)
def no_terminal():
    """Readline gives the width of a terminal to pytest's workers, and tables would then be wrapped."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("COLUMNS", raising=False)
        yield


@pytest.fixture
def outside_ci(monkeypatch):
    """What steers this run's own fixtures must not steer those of a project under test."""
    for name in ("CI", "UPDATE_FIXTURES", "UPDATE_BOOTSTRAP_POLICY_FIXTURE_DATA"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path, monkeypatch, outside_ci):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)
