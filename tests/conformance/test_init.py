"""`init` on repositories with charts, which takes the real Helm."""

import os
import tomllib
from pathlib import Path

import pytest

from scripts.binaries import binary
from tests.lint.builders import as_yaml, binding, granted, role, workload
from tests.support.go import module

pytestmark = pytest.mark.conformance
RBAC = as_yaml(granted("get core:pods"))


@pytest.fixture(autouse=True)
def programs(project, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(project.path / "no-cluster"))
    for program in ("helm", "kustomize"):
        monkeypatch.setenv("PATH", str(binary(program).parent), prepend=os.pathsep)


def chart(folder, templates, more="", values="{}"):
    head = f"apiVersion: v2\nname: {Path(folder).name}\nversion: 1.0.0\n{more}"
    files = {"Chart.yaml": head, "values.yaml": values} | {f"templates/{k}": v for k, v in templates.items()}
    return {f"{folder}/{name}": text for name, text in files.items()}


def configuration():
    return tomllib.loads(Path("rbacgen.toml").read_text())


def test_charts_are_separate_installs_and_a_library_is_none(project, run):
    library = {"_rbac.tpl": f'{{{{ define "kit.rbac" }}}}\n{RBAC}{{{{ end }}}}'}
    project.write(
        chart("charts/agent", {"rbac.yaml": as_yaml(granted("get core:secrets"))})
        | chart("charts/kit", library, "type: library\n")
        | chart("charts/server", {"all.yaml": '{{ include "kit.rbac" . }}'})
    )
    Path("charts/server/charts").mkdir()
    Path("charts/server/charts/kit").symlink_to("../../kit")
    result = run("init")
    assert (result.exit_code, "kit" in result.stderr) == (0, False)
    assert list(configuration()["install"]) == ["agent", "server"]
    assert run("check").exit_code == 0
    assert [each["install"] for each in run("lint", "--format", "json").json["findings"]] == ["agent"]


def test_a_chart_that_needs_values_gets_a_file_to_fill_in(project, run):
    needs = """# {{ required "say where" .Values.vault.address }}
        # {{ if not .Values.zone }}{{ fail "zone must be set" }}{{ end }} {{ .Values.tls.mode }}\n"""
    schema = '{"required": ["team"], "properties": {"team": {"minLength": 1}}}'
    project.write(
        chart("chart", {"rbac.yaml": needs + RBAC}, values='vault: {}\nzone: ""\n')
        | {"chart/values.schema.json": schema}
        | {"config/kustomization.yaml": "resources: [rbac.yaml]", "config/rbac.yaml": RBAC}
    )
    result = run("init")
    assert result.exit_code == 2
    assert "it needs a value for team, vault.address, zone and tls.mode" in result.stderr
    assert configuration()["source"] == "helm:chart"
    blank = Path(configuration()["helm"]["values"])
    blank.write_text(blank.read_text().replace("''", "filled"))
    assert (run("init").exit_code, run("check").exit_code) == (0, 0)


def test_a_chart_that_renders_no_application_hides_no_other_chart(project, run):
    apps = "{{ range .Values.apps }}\napiVersion: argoproj.io/v1alpha1\nkind: Application\n{{ end }}"
    project.write(chart("charts/apps", {"apps.yaml": apps}) | chart("charts/agent", {"rbac.yaml": RBAC}))
    assert run("init").exit_code == 0
    assert configuration()["source"] == "helm:charts/agent"


def test_a_chart_that_was_left_out_is_named_until_it_has_an_install(project, run):
    needy = chart("charts/server", {"rbac.yaml": RBAC}, "dependencies: [{name: kit, version: 1.0.0}]\n")
    project.write(chart("charts/agent", {"rbac.yaml": RBAC}) | needy)
    for _ in range(2):
        assert "helm:charts/server: left out: its charts/ folder lacks" in run("init").stderr
    project.write(chart("charts/server/charts/kit", {}))
    assert "not named in the configuration: helm:charts/server\n" in run("init").stderr
    installs = "[install.a]\nsource = 'helm:./charts/agent'\n[install.s]\nsource = 'helm:charts/server/'\n"
    project.write({"rbacgen.toml": installs})
    assert "not named" not in run("init").stderr


def test_a_program_runs_as_its_usual_account_and_not_the_one_that_all_fall_back_to(project, run):
    def component(name, grant):
        account = f'{{{{ ternary "{name}" "default" .Values.own }}}}'
        objects = [role(grant, name=name), binding(name, "ACCOUNT"), workload(name=name, runs_as="ACCOUNT")]
        objects[1]["subjects"] = [{"kind": "ServiceAccount", "namespace": "ops", "name": "ACCOUNT"}]
        return as_yaml(objects).replace("ACCOUNT", account)

    templates = {
        "a.yaml": component("a", "list,watch core:pods"),
        "b.yaml": component("b", "delete core:nodes"),
    }
    code = module("c.Get(ctx, key, &corev1.Pod{})\nc.Delete(ctx, &corev1.Node{})")
    project.write(chart("chart", templates, values="own: true") | code)
    run("init")
    assert [each["runs_as"] for each in configuration()["program"]] == ["ServiceAccount/ops/a"]
