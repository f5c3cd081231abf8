import json
import shutil
from pathlib import Path

import pytest

from rbacgen.sources.loading import load
from tests.bootstrap.comparison import comparable, manifests

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def copy_into(project, example):
    shutil.copytree(
        EXAMPLES / example, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
    )


def fixtures(project):
    folder = project.path / "fixtures"
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in folder.rglob("*.*")}


def carried(run, *options):
    result = run("diff", "builtin", "policy", "--format=json", *options)
    assert result.exit_code == 1, result.stderr
    return result.json


@pytest.mark.parametrize("example", ["gate-lifecycle", "distribution"])
def test_an_examples_fixtures_and_expectations_hold(run, monkeypatch, example):
    monkeypatch.chdir(EXAMPLES / example)
    result = run("check")
    assert result.exit_code == 0, result.stdout + result.stderr


def test_the_lifecycle_example_equals_what_servers_of_1_20_to_1_25_created(reference):
    policy = load(f"py:{EXAMPLES / 'gate-lifecycle' / 'policy'}").policy
    lines = (reference / "kubernetes" / "history.jsonl").read_text(encoding="utf-8").splitlines()
    assert len(lines) == 11
    for recording in map(json.loads, lines):
        ours = manifests(policy.resolve(recording["release"], recording["featureGates"]))
        assert comparable(ours, exact=True) == comparable(recording["items"], exact=True)


def test_a_default_that_turns_on_changes_the_default_fixture_and_not_the_all_gates_one(run, project):
    copy_into(project, "gate-lifecycle")
    entry, gates = project.path / "policy" / "__init__.py", project.path / "policy" / "gates.py"
    history = gates.read_text("utf-8")
    entry.write_text(entry.read_text("utf-8").replace('("1.20", "1.25")', '("1.20", "1.23")'), "utf-8")
    gates.write_text(
        history.replace('beta("1.21", default=True), ga("1.23", locked=True)', 'beta("1.21")'), "utf-8"
    )
    run("check", "--update")
    while_off = fixtures(project)
    assert "ephemeral-volume-controller" not in while_off["default/controller-roles.yaml"]

    gates.write_text(history, "utf-8")
    result = run("check")
    assert result.exit_code == 1
    assert "ephemeral-volume-controller" in result.stdout
    run("check", "--update")
    once_on = fixtures(project)
    assert "ephemeral-volume-controller" in once_on["default/controller-roles.yaml"]
    assert once_on["all-gates/controller-roles.yaml"] == while_off["all-gates/controller-roles.yaml"]
    assert run("check").exit_code == 0


def test_the_diff_from_builtin_is_exactly_what_the_distribution_carries(run, project):
    copy_into(project, "distribution")
    difference = carried(run)
    heapster = [each for each in difference["permissions"] if each["holder"] == "ClusterRole/system:heapster"]
    assert {each["change"] for each in heapster} == {"revoked"}
    assert {
        (each["holder"], each["change"], each["verb"], each["resource"])
        for each in difference["permissions"]
        if each not in heapster
    } == {
        ("ClusterRole/system:kube-dns", "granted", "list", "endpointslices"),
        ("ClusterRole/system:kube-dns", "granted", "watch", "endpointslices"),
        ("ClusterRole/system:aggregate-to-edit", "revoked", "impersonate", "serviceaccounts"),
        ("ClusterRole/edit", "revoked", "impersonate", "serviceaccounts"),
        ("ClusterRole/admin", "revoked", "impersonate", "serviceaccounts"),
    }
    assert {each["object"] for each in difference["objects"]} == {
        "ClusterRole/system:aggregate-to-edit",
        "ClusterRole/system:heapster",
        "ClusterRoleBinding/system:public-info-viewer",
    }


def test_the_distribution_carries_a_later_fix_only_in_the_release_that_lacks_it(run, project):
    copy_into(project, "distribution")
    binder = "ClusterRole/system:controller:persistent-volume-binder"
    for release, expected in [("1.31", [("revoked", "get", "secrets")]), ("1.32", [])]:
        changes = carried(run, f"--release={release}")["permissions"]
        assert [(c["change"], c["verb"], c["resource"]) for c in changes if c["holder"] == binder] == expected
