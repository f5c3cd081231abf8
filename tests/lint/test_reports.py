"""What every format says of doubts and waivers, and baselines that earlier versions wrote."""

import json

import pytest

from rbacgen.api import lint, lint_sources, view
from rbacgen.schemas import validator
from tests.lint.builders import as_yaml, binding, granted, role, verdicts

FORMATS = ("text", "markdown", "github", "json", "sarif")
INSTALLS = '[install.a]\nsource = "a.yaml"\n[install.b]\nsource = "b.yaml"\n'
SECRETS = as_yaml(granted("get core:secrets"))
VENDOR = as_yaml([binding("cluster-admin", annotations={"waive.rbacgen/cluster-admin": "we need it all"})])


@pytest.mark.parametrize("output", FORMATS)
def test_what_was_not_read_is_no_all_clear(run, project, output):
    nested = {"apiVersion": "example.com/v1", "kind": "Bundle", "spec": {"objects": [binding("admin")]}}
    project.write({"rbac.yaml": as_yaml([role("get core:pods"), nested])})
    (doubt,) = lint_sources("rbac.yaml").doubts
    assert lint(view("rbac.yaml")).doubts == [doubt]
    result = run("lint", "rbac.yaml", "--format", output)
    assert (result.exit_code, doubt.code) == (1, "unread-rbac")
    assert "Bundle" in result.stdout
    assert "No findings" not in result.stdout


@pytest.mark.parametrize("output", FORMATS[:-1])
def test_what_was_waived_is_listed(run, output):
    result = run("lint", "-", "--format", output, input=VENDOR)
    assert result.exit_code == 0
    assert all(word in result.stdout for word in ("we need it all", "annotation", "cluster-admin"))
    assert "we need" not in run("lint", "-", "--format", output, "--hide-waived", input=VENDOR).stdout


def test_sarif_has_a_waived_finding_only_on_request(run):
    assert run("lint", "-", "--format", "sarif", input=VENDOR).json["runs"][0]["results"] == []
    (result,) = run("lint", "-", "--format", "sarif", "--show-waived", input=VENDOR).json["runs"][0][
        "results"
    ]
    (suppression,) = result["suppressions"]
    assert (suppression["kind"], suppression["justification"]) == ("inSource", "we need it all")
    assert "primaryLocationLineHash" not in result["partialFingerprints"]


def test_a_manifests_own_waivers_can_be_distrusted(run, project):
    assert run("lint", "-", "--ignore-waiver-annotations", input=VENDOR).exit_code == 1
    project.write({"rbacgen.toml": "[lint]\nignore-waiver-annotations = true\n"})
    assert run("lint", "-", input=VENDOR).exit_code == 1


def test_the_function_gives_what_the_command_prints(run, project):
    refused = role({"resources": ["pods"], "verbs": ["get"]}, name="bad")
    project.write({"a.yaml": as_yaml([refused, *granted("list core:secrets")]), "b.yaml": VENDOR})
    printed = run("lint", ".", "--format", "json").json
    validator("lint").validate(printed)
    assert printed == {"version": 1, **lint_sources(".").as_json()}
    assert lint(view(".")) == lint_sources(".").findings
    assert ("invalid-object", "error") in verdicts(lint(view(".")))


def test_an_acceptance_that_answers_nothing_is_reported(run, project):
    accept = '[[accept]]\ncode = "{}"\nbecause = "it is a test"\n'
    project.write({"rbacgen.toml": accept.format("unknown-role") + accept.format("unread-deployer")})
    notes = run("lint", "-", "--format", "json", input=as_yaml([binding("absent")])).json["notes"]
    assert [(each["code"], each["line"]) for each in notes] == [("unused-acceptance", 4)]


def test_no_name_can_leave_the_markdown_block(run):
    text = as_yaml([role("get core:podz", name="```\n# <b>")])
    heading, _, verdict, _, opening, finding, closing = run(
        "lint", "-", "--format", "markdown", input=text
    ).stdout.splitlines()
    assert (heading, verdict, opening, closing) == ("### RBAC lint", "1 warning.", "````text", "````")
    assert "<b>" in finding


def test_off_eks_aws_auth_is_a_note(run, project):
    project.write({"rbacgen.toml": "[assume]\naws-auth = false\n"})
    result = run("lint", "-", input=as_yaml(granted("update core:configmaps")))
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "1 note.")


def test_a_repeated_marker_is_no_finding(project):
    marker = '// +kubebuilder:rbac:groups="",resources=pods,verbs=get\n'
    project.write({f"pkg/{name}.go": f"package pkg\n\n{marker}\nfunc {name}() {{}}\n" for name in "ab"})
    assert len(view("go:pkg").own.roles) == 1
    assert lint(view("go:pkg")) == []


def test_a_subject_added_to_another_built_in_role_is_not_built_in(run, project):
    """The scheduler is a built-in subject of ClusterRoleBindings, but not of this role."""
    project.write({"builtin.yaml": run("render", "builtin").stdout})
    assert lint(view("builtin.yaml")) == []
    added = as_yaml([binding("cluster-admin", "system:kube-scheduler", name="extra")])
    project.write({"dump.yaml": f"{(project.path / 'builtin.yaml').read_text()}---\n{added}"})
    assert view("dump.yaml").is_cluster
    assert ("cluster-admin", "warning") in verdicts(lint(view("dump.yaml")))


def test_a_built_in_binding_that_is_made_anew_with_another_role_is_not_built_in(run, project):
    items = run("render", "builtin", "--format=json").json["items"]
    changed = next(e for e in items if "roleRef" in e and e["metadata"]["name"] == "system:kube-dns")
    changed["roleRef"]["name"] = "view"
    project.write({"dump.yaml": as_yaml(items)})
    own = [each.name for each in view("dump.yaml").rbac.bindings if not each.origin.is_builtin]
    assert own == ["system:kube-dns"]


def test_a_baseline_of_the_second_revision_holds_in_every_install(run, project):
    entry = {"object": "ClusterRole/app", "check": "read-secrets", "severity": "warning"}
    recorded = [entry | {"facts": ["ServiceAccount/ops/app cluster-wide", "get secrets"]}]
    project.write({"rbacgen-baseline.json": json.dumps({"version": 1, "revision": 2, "findings": recorded})})
    project.write({"rbacgen.toml": INSTALLS, "a.yaml": SECRETS, "b.yaml": SECRETS})
    assert run("lint").stdout == "No findings (2 in the baseline).\n"
    project.write({"b.yaml": as_yaml(granted("get,delete core:secrets"))})
    assert "not in the baseline: delete secrets" in run("lint").stdout


def test_a_baseline_of_the_second_revision_holds_a_chain_that_now_begins_elsewhere(run, project):
    binder = granted("bind rbac:clusterroles", to="ops/binder", name="binder")
    text = as_yaml([*binder, *granted("create core:pods", to="ann", namespace="ops")])
    run("lint", "-", "--update-baseline", input=text)
    stored = (project.path / "rbacgen-baseline.json").read_text().replace("Role/ops/app", "Role/ops/other")
    for revision, exit_code in ((2, 0), (3, 1)):
        project.write({"rbacgen-baseline.json": json.dumps(json.loads(stored) | {"revision": revision})})
        assert run("lint", "-", input=text).exit_code == exit_code


def test_one_installs_baseline_hides_nothing_in_another(run, project):
    project.write({"rbacgen.toml": INSTALLS, "a.yaml": SECRETS, "b.yaml": as_yaml(granted("get core:pods"))})
    assert run("lint", "--update-baseline").exit_code == 0
    project.write({"b.yaml": SECRETS})
    assert [each["install"] for each in run("lint", "--format", "json").json["findings"]] == ["b"]


def test_a_waiver_that_one_install_needs_is_not_stale(run, project):
    waiver = '[[lint.waive]]\ncheck = "read-secrets"\nbecause = "it is a test"\n'
    project.write({"rbacgen.toml": INSTALLS + waiver, "a.yaml": as_yaml([role()]), "b.yaml": SECRETS})
    assert run("lint").stdout == "No findings (1 waived).\n"
    assert run("lint", "--install", "a").exit_code == 0


def test_a_baseline_of_the_first_revision_holds_what_it_did(run, project):
    """Then `deletecollection` was not counted, and changing a workload was a note."""
    who = "ServiceAccount/ops/app cluster-wide"
    entries = [
        ("ClusterRole/app", "read-secrets", "warning", [who, "get secrets"]),
        ("ClusterRole/app", "system-workloads", "note", [who, "patch deployments.apps"]),
        ("Role/ops/bad", "invalid-object", "error", ["a message of that time"]),
    ]
    recorded = [dict(zip(("object", "check", "severity", "facts"), each, strict=True)) for each in entries]
    project.write({"rbacgen-baseline.json": json.dumps({"version": 1, "findings": recorded})})
    rules = "get,deletecollection core:secrets", "patch apps:deployments"
    bad = role("get /metrics", name="bad", namespace="ops")
    assert (
        run("lint", "-", input=as_yaml([*granted(*rules), bad])).stdout
        == "No findings (3 in the baseline).\n"
    )
    assert run("lint", "-", input=as_yaml(granted(*rules, to="eve"))).exit_code == 1


def test_a_baseline_of_the_first_revision_holds_a_resource_that_it_did_not_know(run, project):
    entry = {"object": "ClusterRole/app", "check": "unknown-resource", "severity": "warning"}
    recorded = [entry | {"facts": ["podgroups with scheduling.k8s.io"]}]
    project.write({"rbacgen-baseline.json": json.dumps({"version": 1, "findings": recorded})})
    result = run("lint", "-", "--release", "1.34", input=as_yaml(granted("get scheduling.k8s.io:podgroups")))
    assert (result.stdout, result.stderr) == ("No findings (1 in the baseline).\n", "")


def test_making_aws_auth_anew_is_a_finding(run):
    assert "[aws-auth]" in run("lint", "-", input=as_yaml(granted("create,delete core:configmaps"))).stdout
