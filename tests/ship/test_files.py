"""`render --check`, the layouts, and links."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from rbacgen.api import Output, load, render
from rbacgen.model.objects import Role
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.render.layout import manifest_files
from rbacgen.support.disk import write_files

POLICY = """
    from rbacgen import OWN, Controller, Gate, Policy, allow

    WIDE = Gate("Wide", default=True)
    policy = Policy(
        Controller(
            "backup",
            allow("get").on("", "nodes").when(WIDE),
            allow("get").on("", "secrets").within(OWN, "data"),
            namespace="ops",
        ),
    )
"""


@pytest.fixture(autouse=True)
def policy(project):
    project.write({"policy/__init__.py": POLICY})


def contents():
    return {path.relative_to("out").as_posix(): path.read_bytes() for path in Path("out").rglob("*.*")}


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--layout=object",
        "--format=json",
        "--format=kustomize",
        "--format=helm",
        "--format=helm-rules --chart-name=a",
    ],
)
def test_check_exits_1_exactly_where_writing_would_change_something(run, project, flags):
    command = ("render", "-o", "out", *flags.split())
    assert (run(*command, "--check").exit_code, Path("out").exists()) == (1, False)
    run(*command)
    project.write({f"out/{name}": data.replace(b"\n", b"\r\n") for name, data in contents().items()})
    assert run(*command, "--check").exit_code == 0
    project.write({"policy/__init__.py": POLICY.replace('"secrets"', '"pods"')})
    before, result = contents(), run(*command, "--check")
    assert (result.exit_code, contents()) == (1, before)
    assert "is out of date" in result.stdout


def test_check_names_what_is_left_over_and_what_is_in_the_way(run):
    run("render", "-o", "out")
    Path("out/service-accounts.yaml").write_text("mine: true\n")
    result = render("policy@Wide=false", Output("out"), check=True)
    assert [(each.name, each.status) for each in result.stale] == [
        ("service-accounts.yaml", "foreign"),
        ("controller-role-bindings.yaml", "left-over"),
        ("controller-roles.yaml", "left-over"),
    ]


@pytest.mark.parametrize("flags", ["--check", "--check --format=json", "--all -o out", "--layout=object"])
def test_flags_with_nothing_to_work_on_are_refused(run, flags):
    assert run("render", *flags.split())[:2] == (2, "")


def test_each_layout_holds_the_same_objects_and_replaces_the_others(run, project):
    project.write({"out/role_mine.yaml": "# mine\n"})
    names = {}
    for layout in ("kind", "object", "namespace", "kind"):
        assert run("render", "-o", "out", f"--layout={layout}").exit_code == 0
        assert load("out").rbac == load("policy").rbac
        assert names.setdefault(layout, sorted(contents())) == sorted(contents())
    assert names["namespace"] == [
        "cluster.yaml",
        "namespace_data.yaml",
        "namespace_ops.yaml",
        "role_mine.yaml",
    ]
    assert {"clusterrole_backup.yaml", "role_data_backup.yaml"} < set(names["object"])


def test_a_copy_of_a_generated_file_is_the_users(run):
    run("render", "-o", "out", "--layout=object")
    Path("out/role_ops_copy.yaml").write_bytes(Path("out/role_ops_backup.yaml").read_bytes())
    assert render("policy", Output("out", layout="object")).removed == []


def test_any_names_get_distinct_portable_files():
    names = ["a", "A", "a:b", "a_b", "a-b", "a b", "é", "..a", "x" * 500, "x" * 501, "a\\b"]
    files = manifest_files(Rbac(Role("ClusterRole", name) for name in names), "object")
    assert len({name.casefold() for name in files}) == len(names)
    assert all(name.isascii() and len(name) < 200 and not set(name) & set('<>:"/\\|?* ') for name in files)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_a_linked_output_is_written_through_its_link(run, project):
    project.write({"out/.keep": "", "shared/.keep": ""})
    link, target = Path("out/namespace-roles.yaml"), Path("shared/roles.yaml")
    link.symlink_to(target.absolute())
    for resource in ("secrets", "pods"):
        project.write({"policy/__init__.py": POLICY.replace("secrets", resource)})
        assert run("render", "-o", "out").exit_code == 0
        assert (link.is_symlink(), resource in target.read_text()) == (True, True)
    target.write_text("mine: true\n")
    assert (run("render", "-o", "out").exit_code, target.read_text()) == (2, "mine: true\n")
    target.unlink()
    target.symlink_to(link.absolute())
    assert "cannot follow it" in run("render", "-o", "out").stderr


@pytest.mark.parametrize(("resource", "is_warned"), [("serviceaccounts/token", True), ("configmaps", False)])
def test_kustomize_is_said_not_to_rename_an_account_in_resource_names(run, project, resource, is_warned):
    named = POLICY.replace('"get").on("", "secrets")', f'"update").on("", "{resource}").named("backup")')
    project.write({"policy/__init__.py": named})
    warnings = run("render", "--format=kustomize", "-o", "out").stderr
    assert ("namePrefix and nameSuffix would not rename backup" in warnings) == is_warned


@pytest.mark.parametrize(("file", "form"), [("cluster-roles.yaml", "yaml"), ("rbac.json", "json")])
def test_a_list_that_holds_another_kind_is_the_users(run, project, file, form):
    whole = {
        "apiVersion": "v1",
        "items": [{"apiVersion": "v1", "kind": "Secret"}],
        "kind": "List",
        "metadata": {},
    }
    text = yaml.safe_dump(whole) if form == "yaml" else json.dumps(whole, indent=2) + "\n"
    project.write({"policy/__init__.py": POLICY, f"out/{file}": text.encode()})
    run("render", "-o", "out", f"--format={form}")
    assert Path("out", file).read_text() == text


def test_two_runs_may_write_one_folder_at_once(tmp_path):
    versions = [{f"{number}.yaml": text for number in range(100)} for text in "ab"]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write_files, [tmp_path / "out"] * 2, versions))
    assert {each.name: each.read_text() for each in (tmp_path / "out").iterdir()} in versions
