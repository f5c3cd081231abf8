import json

import pytest

from rbacgen.sources.loading import load
from tests.support.gitops import read
from tests.support.manifests import binding


def resource(name, who, kind="kubernetes_cluster_role_binding_v1", **more):
    values = {
        "metadata": [{"name": name, "labels": None, "annotations": {}}],
        "role_ref": [{"api_group": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}],
        "subject": [{"kind": "Group", "namespace": "default", **({"name": who} if who else {})}],
    }
    return {"address": f"{kind}.{name}", "mode": "managed", "type": kind, "values": values} | more


def plan(*resources, changes=(), **more):
    module = {
        "resources": resources[:1],
        "child_modules": [{"child_modules": [{"resources": resources[1:]}]}],
    }
    document = {
        "format_version": "1.2",
        "terraform_version": "1.9.0",
        "planned_values": {"root_module": module},
    }
    return json.dumps(document | {"resource_changes": changes} | more, indent=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plan_is_read_beside_other_files(project, encoding):
    manifest = resource("m", "", "kubernetes_manifest", values={"manifest": binding("m", "edit", "cy")})
    body = resource("k", "", "kubectl_manifest", values={"yaml_body": json.dumps(binding("k", "edit", "di"))})
    content = plan(resource("a", "devs"), resource("looked-up", "x", mode="data"), manifest, body)
    project.write({"plan.json": content.encode(encoding), "b.json": json.dumps(binding("b", "view", "bob"))})
    assert read(".") == (["/a view devs", "/b view bob", "/k edit di", "/m edit cy"], [])
    assert str(load(".").rbac.bindings[0].origin) == "plan.json:8"


def test_what_is_unknown_or_sensitive_is_a_doubt_and_is_never_shown(project, run):
    marked = {"subject": [{"name": True}]}
    later, secret = resource("later", None), resource("secret", "hunter2", sensitive_values=marked)
    changes = [{"address": later["address"], "change": {"after_unknown": marked | {"id": True}}}]
    project.write({"plan.json": plan(resource("a", "devs"), later, secret, changes=changes)})
    bindings, doubts = read("plan.json")
    assert (bindings, len(doubts)) == (["/a view devs", "/later view", "/secret view"], 2)
    said = [
        run(*each.split(), "plan.json")
        for each in ("render", "lint --format json", "check --update -f", "report -o r.html")
    ]
    written = [each.read_text() for each in project.path.rglob("*.*") if each.name != "plan.json"]
    assert written
    assert "hunter2" not in repr([said, written])


def test_a_partial_plan_and_a_state_file_are_doubts(project):
    project.write(
        {
            "plan.json": plan(resource("a", "devs"), complete=False),
            "terraform.tfstate": '{"type": "kubernetes_role"}',
        }
    )
    assert read(".")[1] == [
        "Terraform state files are not read, and these may make RBAC",
        "the plan is not complete",
    ]
