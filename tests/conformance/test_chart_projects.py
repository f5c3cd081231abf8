"""Projects around a chart or a kustomization, with the real Helm and kustomize."""

import os
import shutil
from pathlib import Path

import pytest

from rbacgen.api import load
from scripts.binaries import binary
from tests.fixtures.conftest import edit
from tests.fixtures.test_check import RBAC
from tests.support.snippets import ROOT, run_snippets

pytestmark = pytest.mark.conformance

TEMPLATE = "charts/notifier/templates/rbac.yaml"


@pytest.fixture(autouse=True)
def programs(project, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(project.path / "no-cluster"))
    for program in ("helm", "kustomize"):
        monkeypatch.setenv("PATH", str(binary(program).parent), prepend=os.pathsep)


@pytest.fixture
def chart(project):
    shutil.copytree(ROOT / "examples/chart/charts", "charts")


@pytest.mark.parametrize("example", ["chart", "operator"])
def test_the_readme_holds(example, project, run, monkeypatch):
    page = ROOT / "examples" / example / "README.md"
    run_snippets(page, project, run, monkeypatch, ("console", "console helm"))


@pytest.mark.usefixtures("chart")
def test_a_change_that_takes_two_values_fails_a_fixture_and_an_expectation(run):
    run("init")
    with Path("rbacgen.toml").open("a") as config:
        config.write(
            '[[expect]]\nsubject = "ServiceAccount/default/release-name"\ncannot = ["get secrets"]\n'
        )
    assert run("check").exit_code == 0
    edit("pods/log]", "pods/log{{ if not .Values.clusterWide }}, secrets{{ end }}]", TEMPLATE)
    report = run("check", "--format=json").json
    assert "fixtures/conditions.txt" in [
        each["file"] for each in report["fixtures"] if each["status"] != "ok"
    ]
    assert report["expectations"][0]["featureGates"] == "clusterWide=false,logs.attach=true"


def test_init_takes_the_kustomization_that_is_deployed(project, run):
    project.write(
        {
            "config/rbac/rbac.yaml": RBAC,
            "config/rbac/kustomization.yaml": "resources: [rbac.yaml]",
            "config/default/kustomization.yaml": "{namePrefix: my-, resources: [../rbac]}",
        }
    )
    assert "the RBAC of kustomize:config/default changes" in run("init").stderr
    assert "name: my-app" in Path("fixtures/default/cluster-roles.yaml").read_text()
    assert run("check").exit_code == 0


@pytest.mark.usefixtures("chart")
@pytest.mark.parametrize("source", ["helm:charts/notifier", "policy"])
def test_a_chart_made_from_a_chart_has_its_conditions(run, source):
    run("import", "helm:charts/notifier", "-o", "policy")
    assert run("render", source, "--format=helm", "-o", "made").exit_code == 0
    original, made = (load(f"helm:{each}").conditional for each in ("charts/notifier", "made"))
    for wide, logs in ((a, b) for a in (True, False) for b in (True, False)):
        gates = {"clusterWide": wide, "logs.attach": logs}
        assert made.resolve(made.space.setting(None, gates)) == original.resolve(
            original.space.setting(None, gates)
        )


def test_the_operators_chart_grants_what_its_policy_does(run):
    shutil.copytree(ROOT / "examples/operator", ".", dirs_exist_ok=True)
    placed = ("--helm-release=backup-operator", "--default-namespace=backup-system", "--by=subject")
    assert run("diff", "policy@all-gates", "helm:chart@all-gates", *placed).exit_code == 0


@pytest.mark.usefixtures("chart")
def test_one_update_mends_an_output_and_the_chart_that_includes_it(project, run):
    policy = 'from rbacgen import *\npolicy = Policy(ClusterRole("r", allow("get").on("", "pods")))\n'
    output = '[[output]]\npath = "charts/notifier"\nformat = "helm-rules"\nsource = "policy"\n'
    project.write(
        {"policy/__init__.py": policy, "rbacgen.toml": f'source = "helm:charts/notifier"\n{output}'}
    )
    edit("rules:\n", 'rules: {{- include "notifier.rules.r" . | nindent 2 }}\n', TEMPLATE)
    assert [run(*each).exit_code for each in (["render", "--all"], ["check", "--update"])] == [0, 0]
    edit('"pods"', '"services"', "policy/__init__.py")
    assert [run(*each).exit_code for each in (["check"], ["check", "--update"], ["check"])] == [1, 0, 0]
