"""Sources that are installed apart, under `[install.NAME]`."""

import pytest

from tests.lint.builders import as_yaml, granted

CONFIG = """
    [install.east]
    source = "east.yaml"

    [[install.east.expect]]
    subject = "ServiceAccount/ops/app"
    cannot = "get nodes"

    [install.west]
    source = "west.yaml"

    [[expect]]
    subject = "ServiceAccount/ops/app"
    cannot = "delete pods"
"""


@pytest.fixture
def installs(project):
    """Both define the same role, differently."""
    east, west = as_yaml(granted("get core:pods")), as_yaml(granted("get core:nodes"))
    project.write({"rbacgen.toml": CONFIG, "east.yaml": east, "west.yaml": west})
    return project


def test_each_has_its_own_fixtures(run, installs):
    assert run("check", "--update").exit_code == 0
    assert sorted(each.name for each in (installs.path / "fixtures").iterdir()) == ["east", "west"]
    installs.write({"west.yaml": as_yaml(granted("get core:nodes,services"))})
    failing = [each["file"] for each in run("check", "--format", "json").json["fixtures"] if each["detail"]]
    assert {each.split("/")[1] for each in failing} == {"west"}
    assert run("check", "--install", "east").exit_code == 0


def test_each_meets_its_own_expectations_and_the_projects(run, installs):
    installs.write({"west.yaml": as_yaml(granted("get,delete core:nodes,pods"))})
    verdicts = run("check", "--update", "--format", "json").json["expectations"]
    assert [(each["line"], each["holds"]) for each in verdicts] == [(4, True), (11, True), (11, False)]
    assert [each["source"] for each in verdicts] == ["east", "east", "west"]
    assert "rbacgen.toml:11: expected in west: " in run("check").stdout


def test_other_sources_can_be_checked_past_the_projects_invalid_objects(run, installs):
    twice = as_yaml([*granted("get core:pods"), *granted("list core:pods")])
    config = 'source = "east.yaml"\n[[expect]]\nonly = []\nmay = "delete pods"'
    installs.write({"rbacgen.toml": config, "east.yaml": twice})
    assert [run("check", "-f", "east.yaml", *flags).exit_code for flags in ([], ["--skip-invalid"])] == [2, 0]


def test_a_question_is_about_one_of_them(run, installs):
    question = ("can-i", "get", "nodes", "--as", "system:serviceaccount:ops:app")
    assert "--install: east, west" in run(*question).stderr
    assert [run(*question, "--install", name).exit_code for name in ("east", "west", "wes")] == [1, 0, 2]


def test_a_source_beside_installs_is_refused(run, installs):
    installs.write({"rbacgen.toml": 'source = "east.yaml"\n[install.west]\nsource = "west.yaml"\n'})
    assert "rbacgen.toml:1: source stands beside installs" in run("check").stderr
