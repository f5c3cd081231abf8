"""`rbacgen import` on what a real API server, the real Helm and real projects give."""

import json
import os
import subprocess
import sys
import time

import pytest

from scripts.binaries import binary
from scripts.control_plane import RBAC_VERSION
from tests.importer.style import complaints

pytestmark = pytest.mark.conformance

RBAC_KINDS = "clusterroles,clusterrolebindings,roles,rolebindings"
TEMPLATE = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: app}
rules:
- apiGroups: [""]
  resources: [pods {{- if .Values.secrets }}, secrets{{ end }}]
  verbs: [get, list]
{{- if or .Values.secrets .Values.events }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}
{{- if not .Values.events }}
- {nonResourceURLs: [/metrics], verbs: [get]}
{{- end }}
"""


def test_a_dump_of_the_bootstrap_policy_comes_back(server, run, project):
    server.start_controller_manager("--controllers=clusterrole-aggregation")
    deadline = time.monotonic() + 60
    while len(server.get(f"/apis/{RBAC_VERSION}/clusterroles/admin").get("rules") or ()) < 20:
        assert time.monotonic() < deadline, "the aggregated roles were never filled in"
        time.sleep(0.2)
    dump = server.kubectl("get", RBAC_KINDS, "--all-namespaces", "--show-managed-fields", "-o", "yaml")
    project.write({"dump.yaml": dump.stdout})

    result = run("import", "dump.yaml", "-o", "policy")
    assert result.exit_code == 0, result.stderr
    assert "left out" not in result.stderr
    assert "bootstrap=True" in (project.path / "policy/__init__.py").read_text()
    for source in ("dump.yaml", "builtin"):
        difference = run("diff", source, "policy")
        assert difference.exit_code == 0, difference.stdout
    server.kubectl("apply", "--dry-run=server", "-f", "-", input=run("render").stdout)


def test_a_live_cluster_comes_back(server, run, project):
    server.kubectl("create", "serviceaccount", "app", "--namespace=default")
    server.kubectl("create", "role", "app", "--namespace=default", "--verb=get", "--resource=pods")
    server.kubectl("create", "rolebinding", "app", "--role=app", "--serviceaccount=default:app")
    kubeconfig = f"--kubeconfig={server.kubeconfig}"

    result = run("import", "cluster", "-o", "policy", kubeconfig)
    assert result.exit_code == 0, result.stderr
    assert run("diff", "cluster", "policy", kubeconfig).exit_code == 0
    assert any("app = Controller(" in file.read_text() for file in project.path.glob("policy/*.py"))


def test_a_charts_options_become_gates(server, run, project):
    project.write({"chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"})
    project.write({"chart/templates/rbac.yaml": TEMPLATE})
    settings = {"base": [], "secrets": ["secrets"], "events": ["events"], "both": ["secrets", "events"]}
    for name, options in settings.items():
        values = json.dumps(dict.fromkeys(options, True))
        command = [binary("helm"), "template", "chart", "--values=-", f"--kubeconfig={server.kubeconfig}"]
        rendered = subprocess.run(command, input=values, capture_output=True, text=True, check=True)
        project.write({f"{name}.yaml": rendered.stdout})

    gates = ["--with=secrets=secrets.yaml", "--with=events=events.yaml"]
    assert run("import", "base.yaml", *gates, "-o", "policy").exit_code == 0
    for name, options in settings.items():
        flag = ",".join(f"{option}=true" for option in options)
        assert run("render", f"--feature-gates={flag}").stdout == run("render", f"{name}.yaml").stdout


def test_the_bytes_do_not_depend_on_the_hash_seed(run, project):
    arguments = ["import", "builtin", "--with", "All=builtin@all-gates", "-o"]
    run(*arguments, "here")
    program = [sys.executable, "-c", "from rbacgen.__main__ import main; main()", *arguments, "there"]
    subprocess.run(program, env=os.environ | {"PYTHONHASHSEED": "random"}, check=True, capture_output=True)
    here, there = (
        {f.name: f.read_bytes() for f in project.path.glob(f"{n}/*.py")} for n in ("here", "there")
    )
    assert "gates.py" in here
    assert here == there


def test_every_project_of_the_corpus_comes_back(reference, run, project):
    folders = sorted(path for path in (reference / "corpus").iterdir() if path.is_dir())
    assert folders
    for folder in folders:
        target = folder.name.replace("-", "_")
        result = run("import", str(folder), "-o", target, "--skip-invalid")
        assert result.exit_code == int("[unfilled-placeholder]" in result.stderr), result.stderr
        difference = run("diff", str(folder), f"py:{target}", "--skip-invalid", "--format=json").json
        left_out = [each["object"] for each in difference["objects"]]
        assert difference["permissions"] == []
        assert all(each.startswith("Namespace/") for each in left_out)
        assert "namespaces are not imported" in result.stderr or folder.name != "flannel"
        assert {each["code"] for each in difference["doubts"]} <= {"skipped-object", "unfilled-placeholder"}
    assert complaints(project.path) == ""
