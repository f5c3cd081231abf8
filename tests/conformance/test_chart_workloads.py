"""Options that change only a chart's workloads, and so what `exec` reaches."""

import json

import pytest

from tests.support.charts import chart
from tests.support.manifests import binding, granted

pytestmark = [pytest.mark.conformance, pytest.mark.usefixtures("helm3")]
OBJECTS = [
    *granted("create core:pods/exec", namespace="default"),
    binding("root", "cluster-admin", "ServiceAccount/default/root"),
]
RBAC = "\n---\n".join(map(json.dumps, OBJECTS))
MOUNT = "{{ if .Values.extra }}\n  volumes: [{name: v, secret: {secretName: db}}]\n{{ end }}"


def pod(name, account, more=""):
    head = f"apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\n"
    return f"{head}spec:\n  serviceAccountName: {account}\n  containers: [{{name: c}}]\n{more}\n"


def optional(text):
    return "{{ if .Values.extra }}\n" + text + "{{ end }}"


@pytest.fixture
def verdict(project, run):
    def verdict(templates, permission, values=()):
        table = f'[[expect]]\nsubject = "User/ann"\ncannot = "{permission}"\nindirectly = true\n'
        project.write(chart({"rbac.yaml": RBAC, **templates}, {"extra": False, **dict(values)}))
        project.write({"rbacgen.toml": table})
        return run("check", "-f", "helm:chart", "--format", "json").json["expectations"][0]

    return verdict


@pytest.mark.parametrize(
    "templates",
    [
        {"web.yaml": pod("web", "web"), "debug.yaml": optional(pod("debug", "root"))},
        {"web.yaml": pod("web", '{{ ternary "root" "web" .Values.extra }}')},
    ],
)
def test_an_option_that_runs_another_account_is_a_gate(verdict, templates):
    assert verdict(templates, "delete nodes")["featureGates"] == "extra=true"


def test_an_option_that_runs_no_other_account_reaches_none(verdict):
    templates = {"web.yaml": pod("web", "web"), "more.yaml": optional(pod("more", "web"))}
    assert verdict(templates, "delete nodes")["holds"]


@pytest.mark.parametrize("others", [0, 8])
def test_a_secret_that_an_option_mounts_is_reached(verdict, others):
    values = {f"flag{n}": False for n in range(others)}
    comments = "".join(f"\n# {{{{ .Values.{name} }}}}" for name in values)
    assert not verdict({"web.yaml": pod("web", "web", MOUNT + comments)}, "get secrets db", values)["holds"]


def test_a_secret_that_no_option_mounts_is_not(verdict):
    assert verdict({"web.yaml": pod("web", "web", MOUNT)}, "get secrets tls")["holds"]


SEVEN = dict.fromkeys("abcdefg", False)
SPARK = "apiVersion: a.io/v1\nkind: Spark\nmetadata: {name: s}\nspec:\n  driver:\n    serviceAccount: root\n"


@pytest.mark.parametrize(
    "template",
    [
        SPARK,
        optional(SPARK),
        optional(pod("debug", '{{ ternary "root" "web" (eq .Values.mode "debug") }}')),
        "{{ if and "
        + " ".join(f".Values.{name}" for name in SEVEN)
        + " }}\n"
        + pod("debug", "root")
        + "{{ end }}",
    ],
)
def test_a_workload_that_is_hard_to_see_still_counts(verdict, template):
    assert not verdict(
        {"web.yaml": pod("web", "web"), "more.yaml": template}, "delete nodes", SEVEN | {"mode": ""}
    )["holds"]
