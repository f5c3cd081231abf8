import json

import pytest
import yaml

from rbacgen import RbacgenError
from rbacgen.outputs.render.kustomize import write_kustomize
from tests.ship.policies import by_key, holding

POLICY = """
    from rbacgen import OWN, Controller, Gate, Policy, allow, alpha, beta

    PLAIN = Gate("Plain", default=False)
    STAGED = Gate("Staged", alpha("1.32"), beta("1.34"), formerly=["Early"])
    policy = Policy(
        Controller(
            "backup",
            allow("get").on("", "nodes", "pods").when(PLAIN | STAGED),
            allow("get").on("", "secrets").named("bucket").within(OWN),
            namespace="ops",
        ),
        releases=("1.32", "1.34"),
    )
"""
HELM = ("render", "--format=helm", "-o", "out")


@pytest.fixture(autouse=True)
def out(project):
    project.write({"policy/__init__.py": POLICY})
    return project.path / "out"


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_yaml_documents_and_the_json_list_hold_the_same_objects(run, out):
    listed = run("render", "--format=json").json
    assert (listed["apiVersion"], listed["kind"]) == ("v1", "List")
    assert [item["kind"] for item in listed["items"]] == ["ServiceAccount", "Role", "RoleBinding"]
    assert list(yaml.safe_load_all(run("render").stdout)) == listed["items"]
    run("render", "--format=json", "-o", out)
    assert json.loads((out / "rbac.json").read_text()) == listed


def test_a_rule_that_matches_nothing_is_a_warning_on_stderr(run, project):
    assert run("render").stderr == ""
    project.write({"policy/__init__.py": POLICY.replace('"secrets"', '"secret"')})
    result = run("render")
    assert result.exit_code == 0
    assert "warning: policy/__init__.py:9: " in result.stderr
    assert "warning" not in result.stdout


def test_namespaced_names_are_taken_after_the_move(run):
    flags = ["--namespace=a", "--name-prefix=p-", "--namespaced=a, b", "--namespaced=a"]
    result = run("render", "policy@all-gates", *flags, "--format=json")
    assert [key[1:] for key in by_key(result.json["items"]) if key[0] == "Role"] == [
        ("a", "p-backup"),
        ("b", "p-backup"),
    ]
    assert "ClusterRole/p-backup stays cluster-wide for what has no namespace: nodes" in result.stderr


def test_a_prefix_may_not_land_on_a_built_in_role(run):
    role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: admin}}"
    result = run("render", "-", "--name-prefix=cluster-", input=role)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "ClusterRole/cluster-admin" in result.stderr


def test_a_kustomization_lists_exactly_the_files_of_the_setting(run, out):
    for source in ("policy@all-gates", "policy"):
        assert run("render", source, "--format=kustomize", "-o", out).exit_code == 0
        listed = yaml.safe_load((out / "kustomization.yaml").read_text())["resources"]
        assert {*listed, "kustomization.yaml"} == set(contents(out))
    assert "controller-roles.yaml" not in listed


def test_plain_yaml_keeps_our_kustomization_in_step_and_leaves_an_edited_one(run, out):
    kustomization = out / "kustomization.yaml"
    run("render", "policy@all-gates", "--format=kustomize", "-o", out)
    run("render", "-o", out)
    assert "controller-roles.yaml" not in kustomization.read_text()
    kustomization.write_text(edited := kustomization.read_text() + "namePrefix: a-\n")
    assert run("render", "policy@all-gates", "-o", out).exit_code == 0
    assert kustomization.read_text() == edited


@pytest.mark.parametrize(
    ("rule", "warnings"),
    [
        ('"*").on("", "nodes"', []),
        (
            '"*").on("rbac.authorization.k8s.io", "*"',
            ["warning: ClusterRole/backup is not confined: cluster-wide it keeps bind, escalate"],
        ),
    ],
)
def test_a_privilege_that_stays_cluster_wide_is_a_warning(run, project, rule, warnings):
    project.write({"policy/__init__.py": POLICY.replace('"get").on("", "nodes", "pods"', rule)})
    lines = run("render", "policy@all-gates", "--namespaced=a").stderr.splitlines()
    assert [line for line in lines if line.startswith("warning")] == warnings


def test_a_forgotten_flag_does_not_reset_a_chart_in_silence(run):
    flags = ["--chart-name=mine", "--use-release-namespace", "--feature-gates=Plain=true"]
    assert run(*HELM, *flags).stderr == run(*HELM, *flags).stderr == ""
    assert run(*HELM).stderr.splitlines() == [
        'note: out/Chart.yaml: name was "mine", and is now "rbac"',
        "note: out/values.yaml: featureGates.Plain was true, and is now false",
        "note: out/values.yaml: useReleaseNamespace was true, and is now false",
    ]


def test_a_values_path_may_be_spelt_as_in_a_template(run):
    paths = ("a.gates", "Values.a.gates", ".Values.a.gates")
    (text,) = {
        run("render", "--format=helm", "--template-only", "--values-path", each).stdout for each in paths
    }
    assert 'index $values "a"' in text


def test_text_that_kustomize_would_change_is_refused(out):
    with pytest.raises(RbacgenError, match=r"U\+0085"):
        write_kustomize(out, holding(["next\x85line"]).resolve())
    assert not out.exists()


@pytest.mark.parametrize(
    ("flags", "gates"),
    [
        ([], {"Plain": False, "Staged": None}),
        (["policy@all-gates"], {"Plain": True, "Staged": True}),
        (["--feature-gates=Early=false"], {"Plain": False, "Staged": False}),
        (["--feature-gates=AllBeta=true"], {"Plain": False, "Staged": None, "AllBeta": True}),
    ],
)
def test_values_hold_the_chosen_gates_and_leave_dated_defaults_to_the_release(run, out, flags, gates):
    assert run(*HELM, *flags).exit_code == 0
    assert yaml.safe_load((out / "values.yaml").read_text())["featureGates"] == gates


@pytest.mark.parametrize(
    ("output_format", "name"),
    [
        ("helm", "Chart.yaml"),
        ("helm", "values.yaml"),
        ("helm", "values.schema.json"),
        ("helm", "templates/rbacgen.yaml"),
        ("kustomize", "kustomization.yaml"),
        ("kustomize", "kustomization.yml"),
        ("kustomize", "service-accounts.yaml"),
        ("yaml", "service-accounts.yaml"),
        ("json", "rbac.json"),
    ],
)
def test_a_users_file_stops_the_command_before_anything_is_written(run, project, out, output_format, name):
    project.write({f"out/{name}": "mine: true\n"})
    result = run("render", f"--format={output_format}", "-o", "out")
    assert result.exit_code == 2
    assert f"out/{name}" in result.stderr
    assert contents(out) == {name: b"mine: true\n"}


@pytest.mark.parametrize("output_format", ["helm", "kustomize", "json"])
def test_our_own_files_are_replaced_even_with_crlf(run, project, out, output_format):
    command = ("render", f"--format={output_format}", "-o", "out")
    run(*command)
    written = contents(out)
    project.write({f"out/{name}": data.replace(b"\n", b"\r\n") for name, data in written.items()})
    assert run(*command).exit_code == 0
    assert contents(out) == written


@pytest.mark.parametrize("edit", [("Plain: false", "Plain: true"), (" Checksum: ", "\n[")])
def test_an_edit_to_generated_values_is_not_lost(run, out, edit):
    run(*HELM)
    edited = (out / "values.yaml").read_text().replace(*edit)
    (out / "values.yaml").write_text(edited)
    assert "edited after rbacgen wrote it" in run(*HELM).stderr
    assert run(*HELM, "--template-only").exit_code == 0
    assert (out / "values.yaml").read_text() == edited


def test_the_template_alone_goes_to_stdout_or_into_a_chart(run, out):
    assert "has no Chart.yaml" in run(*HELM, "--template-only").stderr
    printed = run("render", "--format=helm", "--template-only").stdout
    assert contents(out) == {"templates/rbacgen.yaml": printed.encode()}


def test_a_chart_that_could_never_follow_its_release_is_refused(run, out):
    role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}}"
    result = run(*HELM, "-", "--use-release-namespace", input=role)
    assert result.exit_code == 2
    assert "no controller or ServiceAccount" in result.stderr
    assert not out.exists()


def test_a_chart_that_would_merge_namespaces_says_so(run, project, out):
    project.write({"policy/__init__.py": POLICY.replace("releases=", 'Controller("b"), releases=')})
    assert "RoleBinding/ops/backup" in run(*HELM, "--use-release-namespace").stderr
    assert "warning" not in run(*HELM).stderr
    assert "makes one namespace of default, ops" in (out / "values.yaml").read_text()


def test_a_chart_past_helms_limit_is_refused(run, out, monkeypatch):
    monkeypatch.setattr("rbacgen.outputs.render.helm.filling.MAX_TEMPLATE_BYTES", 1000)
    assert "Helm's limit" in run(*HELM).stderr
    assert not out.exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--format=helm", "Add -o DIR"),
        ("--format=kustomize", "Add -o DIR"),
        ("-o policy/__init__.py", "is a file"),
        ("--output=", "is empty"),
        ("--namespace=", "is empty"),
        ("--namespaced=,", "no namespace is given"),
        ("--namespaced=a,B", "'B' is not a valid namespace"),
        ("--cluster-scoped=a.b", "needs --namespaced"),
        ("--template-only", "needs --format helm"),
        ("--format=helm -o out --values-path=a", "needs --template-only"),
        ("--format=helm -o out --namespaced=a", "works on one setting"),
        ("--format=helm -o out --name-prefix=UP", "cannot begin"),
        ("--format=helm -o out --chart-name=a/b", "cannot name a chart"),
        ("--format=helm -o out --chart-version=1.0", "semantic version"),
        ("--format=helm --template-only --values-path=a}}b", "not a path"),
        ("--format=helm --template-only --name-prefix=a", "--template-only omits"),
        ("--format=helm --template-only --feature-gates=Plain=true", "--template-only omits"),
    ],
)
def test_bad_usage_is_explained(run, out, flags, message):
    result = run("render", *flags.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert not out.exists()
