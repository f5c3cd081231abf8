"""No input makes the real Helm or kustomize connect, not even to this machine."""

import os

import pytest

from scripts.binaries import binary
from tests.support.charts import chart, role
from tests.support.listener import listener

pytestmark = pytest.mark.conformance
TOP = "k/kustomization.yaml"


@pytest.fixture
def url():
    with listener() as (port, connections):
        yield f"http://127.0.0.1:{port}"
    assert connections == []


def only(program, project, monkeypatch):
    (folder := project.path / "bin").mkdir()
    (folder / program).symlink_to(binary(program))
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), os.defpath]))


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({TOP: "namespace: a\nResources:\n- URL/a.yaml"}, f"{TOP}:3"),
        ({TOP: "resources: ['URL/org/repo.git//base?ref=v1']"}, f"{TOP}:1"),
        ({TOP: "configMapGenerator: [{name: a, files: [key=URL/a]}]"}, f"{TOP}:1"),
        ({TOP: "openapi: {path: URL/a}"}, f"{TOP}:1"),
        ({TOP: "resources: [linked]", "far/next/kustomization.yaml": "resources: [URL/a]"}, "far/next/k"),
        (
            {
                TOP: "transformers: [add.yaml]",
                "k/add.yaml": "apiVersion: /builtin\nkind: ValueAddTransformer\nmetadata: {name: a}\n"
                "targetFilePath: URL/a",
            },
            "k/add.yaml:4",
        ),
    ],
)
@pytest.mark.parametrize("program", ["kustomize", "kubectl"])
def test_a_kustomization_is_refused_where_it_names_an_address(
    run, project, monkeypatch, url, program, files, place
):
    only(program, project, monkeypatch)
    project.write({name: text.replace("URL", url) for name, text in files.items()})
    project.write({"far/base/kustomization.yaml": "resources: [../next]"})
    (project.path / "k/linked").symlink_to("../far/base")
    result = run("render", "kustomize:k")
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: {place}")
    assert url in result.stderr
    assert "is remote, and rbacgen fetches nothing" in result.stderr


def test_a_chart_whose_schema_refers_to_an_address_is_read(run, project, monkeypatch, url):
    only("helm", project, monkeypatch)
    schema = f'{{"$r\\u0065f": "{url}/schema.json"}}'
    project.write(chart({"role.yaml": role("reader", "<pods>")}, files={"values.schema.json": schema}))
    result = run("render", "helm:chart")
    assert (result.exit_code, "pods" in result.stdout) == (0, True)
