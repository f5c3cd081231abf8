"""What a passing `check` prints, and how wide tables are."""

import pytest

from tests.lint.builders import as_yaml, binding, granted


def test_a_passing_check_is_one_line_and_counts_its_notes(run, project):
    project.write({"rbacgen.toml": 'source = "a.yaml"', "a.yaml": as_yaml(granted("get core:podz,nodez"))})
    run("check", "--update")
    result = run("check")
    (line,) = (result.stdout + result.stderr).splitlines()
    assert (result.exit_code, line.endswith("(2 notes: see --show-notes).")) == (0, True)
    assert run("check", "--show-notes").stderr.count("[unknown-resource]") == 2


def test_check_says_that_a_bindings_role_is_missing(run, project):
    project.write({"rbacgen.toml": 'source = "a.yaml"', "a.yaml": as_yaml([binding("absent")])})
    run("check", "--update")
    result = run("check")
    missing, _ = (result.stdout + result.stderr).splitlines()
    assert "ClusterRole/absent" in missing


@pytest.mark.parametrize(("columns", "room"), [("72", 72), ("", 120)])
def test_a_review_fits_the_terminal_or_a_page(run, monkeypatch, columns, room):
    monkeypatch.setenv("COLUMNS", columns)
    monkeypatch.setattr("sys.__stdout__", None)
    manifests = [binding("admin", "ann"), binding("cluster-admin", "ops/app"), binding("edit", "@devs")]
    text = run("review", "-", input=as_yaml(manifests)).stdout
    assert "system-workloads" in text
    assert max(map(len, text.splitlines())) <= room
