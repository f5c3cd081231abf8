import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rbacgen

ROLES = """
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: reader}
    rules:
    - {apiGroups: [""], resources: [podz], verbs: [get]}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: viewers, namespace: ops}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
    subjects: [{kind: ServiceAccount, name: app}]
"""
HOSTILE = "</script><!--<script>\"'{{ 7*7 }}\n\u2028é日本"


@pytest.fixture(autouse=True)
def roles(project):
    project.write({"roles.yaml": ROLES})


def test_manifests_stand_on_the_builtin_roles_with_their_findings(report):
    data = report("roles.yaml")
    assert [role.name for role in data.roles if not role.builtin] == ["reader"]
    [app] = (subject for subject in data.subjects if not subject.builtin)
    assert {data.subjects[group].name for group in app.groups} == {
        "system:authenticated",
        "system:serviceaccounts",
    }
    [(namespace, _, grid)] = app.scopes
    assert namespace == "ops"
    assert "pods" in [data.resources[data.rows[row].resource].name for row in data.about["grids"][grid]]
    assert [(each.object, each.file, each.line) for each in data.findings] == [
        ("ClusterRole/reader", "roles.yaml", 5),
        ("ClusterRole/reader", "roles.yaml", 1),
    ]
    assert data.scenarios == []


def test_the_rule_at_fault_is_found_with_no_line_of_its_own_and_in_a_built_in_role(project, report):
    rules = [
        {"apiGroups": [""], "resources": [each], "verbs": ["get"]} for each in ("pods", "secrets", "podz")
    ]
    objects = [{"kind": "ClusterRole", "metadata": {"name": "app"}, "rules": rules}] + [
        {
            "kind": "ClusterRoleBinding",
            "metadata": {"name": f"to-{role}"},
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "User", "name": role}],
        }
        for role in ("app", "edit")
    ]
    items = [{"apiVersion": "rbac.authorization.k8s.io/v1", **each} for each in objects]
    project.write({"one-line.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": items})})
    data = report("roles.yaml", "one-line.json")
    marked = {
        (each.check, each.object): [
            (*data.rules[at].verbs, *data.rules[at].targets) for at, _ in each.at_fault
        ]
        for each in data.findings
    }
    assert marked["read-secrets", "ClusterRole/app"] == [("get", "secrets")]
    assert marked["unknown-resource", "ClusterRole/app"] == [("get", "podz")]
    assert marked["impersonate", "ClusterRoleBinding/to-edit"] == [("impersonate", "serviceaccounts")]


def test_a_waived_finding_is_counted(project, report):
    check = report("roles.yaml").findings[0].check
    project.write({"rbacgen.toml": f'[[lint.waive]]\ncheck = "{check}"\nbecause = "it is ours"\n'})
    data = report("roles.yaml")
    assert ([each.check for each in data.findings], data.about["waived"]) == (["unbound-role"], 1)


def test_no_absolute_path_is_given_away(project, report, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("private") / "chart"
    elsewhere.mkdir()
    (project.path / "roles.yaml").rename(elsewhere / "roles.yaml")
    data = report(elsewhere)
    assert data.about["sources"] == ["chart"]
    assert {role.file.rpartition("/")[0] for role in data.roles} == {"chart", "rbacgen/bootstrap"}
    for folder in (elsewhere.parent, project.path, Path(rbacgen.__file__).parents[2]):
        assert f"{folder}/" not in data.html


def test_the_bytes_depend_on_no_hash_seed_or_locale(project, run):
    policy = """
        from rbacgen import *

        def controller(name):
            gated = allow("get", "bind", "use").on("", "secrets", "*").when(Gate(name, default=False))
            return Controller(name, allow("*").on("", "pods", "nodes").named("é", "b"), gated, namespace=name)

        policy = Policy(*map(controller, "abcdef"))
    """
    project.write({"policy/__init__.py": policy})
    arguments = ["report", "--no-builtin", "-o", "-"]
    environment = os.environ | {"PYTHONHASHSEED": "random", "LC_ALL": "C"}
    command = [sys.executable, "-m", "rbacgen", *arguments]
    elsewhere = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert elsewhere.stdout.decode() == run(*arguments).stdout


def test_hostile_text_stays_inside_the_data(project, report):
    metadata = {"name": "r", "annotations": {"note": HOSTILE}}
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata}
    project.write({"<b>.json": json.dumps(role)})
    data = report("<b>.json", "--no-builtin")
    assert data.roles[0].annotations == [["note", HOSTILE]]
    assert re.findall(r"</?script|<!--|<b>", data.html) == ["<script", "</script"] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("roles.yaml", "-o", "roles.yaml"), "named like a source"),
        (("roles.yaml", "-o", "roles.yaml/report.html"), "cannot write it"),
        (("roles.yaml", "-o", "pipe"), "not a regular file"),
        (("missing.yaml", "-o", "report.html"), "missing.yaml"),
    ],
)
def test_bad_usage_is_explained_and_writes_nothing(project, run, arguments, message):
    os.mkfifo("pipe")
    before = (project.path / "roles.yaml").read_bytes()
    result = run("report", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert sorted(path.name for path in project.path.iterdir()) == ["pipe", "roles.yaml"]
    assert (project.path / "roles.yaml").read_bytes() == before


def test_only_a_page_or_an_empty_file_is_overwritten(run, project):
    project.write({"Makefile": "mine", "page": ""})
    codes = [run("report", "roles.yaml", "-o", name).exit_code for name in ("Makefile", "page", "page")]
    assert (codes, (project.path / "Makefile").read_text()) == ([2, 0, 0], "mine")
