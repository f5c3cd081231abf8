import shlex
import shutil

import pytest

from tests.ship.policies import OPERATOR


@pytest.fixture
def copy(pytester):
    shutil.copytree(OPERATOR, pytester.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    return pytester.path


def test_the_readmes_command_makes_the_committed_chart(run, copy):
    (command,) = [line for line in (copy / "README.md").read_text().splitlines() if "rbacgen render" in line]
    shutil.rmtree(copy / "chart")
    result = run(*shlex.split(command)[1:])
    assert (result.exit_code, result.stderr) == (0, "")
    made, committed = (
        {path.name: path.read_text() for path in (root / "chart").rglob("*.*")} for root in (copy, OPERATOR)
    )
    assert made == committed, f"In examples/operator, run: {command}"


@pytest.mark.usefixtures("copy")
def test_its_own_tests_pass(pytester):
    result = pytester.runpytest_inprocess()
    assert result.ret == 0
    assert result.parseoutcomes()["passed"] > 4
