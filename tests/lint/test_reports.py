"""What every format says of doubts and waivers, and baselines that earlier versions wrote."""

import json

import pytest

from rbacgen.analyses.lint.config import LintSettings
from rbacgen.analyses.lint.engine import examine
from rbacgen.api import lint, lint_sources, view
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.results.lint import as_json
from rbacgen.schemas import validator
from rbacgen.sources.source import Source
from rbacgen.sources.views import View
from tests.lint.builders import as_yaml, binding, granted, role, verdicts

FORMATS = ("text", "markdown", "github", "json", "sarif")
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


@pytest.mark.parametrize("output", FORMATS)
def test_every_format_lists_what_was_waived(run, output):
    result = run("lint", "-", "--format", output, input=VENDOR)
    assert result.exit_code == 0
    assert all(word in result.stdout for word in ("we need it all", "annotation", "cluster-admin"))
    assert "we need" not in run("lint", "-", "--format", output, "--hide-waived", input=VENDOR).stdout


def test_a_waived_finding_is_a_suppression_in_sarif(run):
    (result,) = run("lint", "-", "--format", "sarif", input=VENDOR).json["runs"][0]["results"]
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
    assert printed == {"version": 1, "doubts": [], "accepted": [], **as_json(lint_sources("."))}
    assert lint(view(".")) == lint_sources(".").findings
    assert ("invalid-object", "error") in verdicts(lint(view(".")))


def test_a_wildcard_rules_findings_stand_together_once(run, project):
    manifests = [*granted("get,watch *:*"), binding("app", "ann", name="ann", namespace="ops")]
    project.write({"rbac.yaml": as_yaml(manifests)})
    first, *rest = run("lint", "rbac.yaml").stdout.splitlines()[:-1]
    assert first.endswith("[wildcard]")
    assert all(line.startswith("  ") for line in rest)
    assert sum("| - apiGroups:" in line for line in rest) == 1
    assert sum(line.endswith("[read-secrets]") for line in rest) == 2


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


def chart(objects, space):
    gated = Rbac(objects, space)
    setting = space.setting(None, {})
    return examine(View([Source("chart", gated, setting=setting)]), LintSettings())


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
