"""Files are read as the real kubectl reads them, and kustomizations as the real kustomize builds them."""

import json
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
import yaml

from rbacgen import RbacgenError
from rbacgen.sources.loading import load
from rbacgen.sources.read.manifests import File, read_data, read_files
from scripts.binaries import binary
from tests.support.documents import generated_files
from tests.support.git import commit
from tests.support.manifests import RBAC, binding, manifest, role

pytestmark = pytest.mark.conformance


def read_by_kubectl(folder, files):
    """The manifests of each file, and whether it has a fault. kubectl names the file, and goes on."""
    (folder / "kubeconfig").touch()
    (folder / "files").mkdir()
    for number, content in enumerate(files):
        (folder / "files" / f"{number:05}.yaml").write_bytes(content)
        (folder / "files" / f"{number:05}end.yaml").write_text("apiVersion: v1\nkind: EndOfFile\n")
    command = [binary("kubectl"), "--kubeconfig", folder / "kubeconfig", "patch", "--local", "-o", "json"]
    done = subprocess.run([*command, "--type=merge", "-p", "{}", "-f", folder / "files"], capture_output=True)
    found = [[]]
    for each in map(json.loads, re.findall(r"(?ms)^\{$.*?^\}$", done.stdout.decode())):
        if each.get("kind") == "EndOfFile":
            found.append([])
        else:
            found[-1].append(each)
    faulty = {int(number) for number in re.findall(r"(\d{5})\.yaml", done.stderr.decode())}
    return [(each, number in faulty) for number, each in enumerate(found[:-1])]


def outcome(content, manifests, is_faulty):
    theirs = read_data(manifests, "kubectl")
    try:
        ours = read_files([File("f.yaml", content)])
    except RbacgenError as error:
        ours = error
    if not ours.problems and (ours.objects, []) == (theirs.objects, theirs.problems):
        return "same"
    if not ours.problems:
        # libyaml takes a ? inside a word in brackets.
        return "laxer" if is_faulty and b"? " in content else "different"
    if is_faulty or theirs.problems:
        return "both refuse"
    # kubectl drops what follows a document's end, and leaves an object's faults to the server.
    return "known" if ours.problems[0].code in ("ignored-document", "invalid-object") else "stricter"


def test_generated_files_give_the_objects_that_kubectl_finds(tmp_path):
    files = generated_files(4000)
    by_outcome = defaultdict(list)
    for content, answer in zip(files, read_by_kubectl(tmp_path, files), strict=True):
        by_outcome[outcome(content, *answer)].append(content)
    counts = {name: len(each) for name, each in by_outcome.items()}
    assert by_outcome["different"] == []
    assert counts["same"] > 2000
    assert counts["both refuse"] > 1000
    assert counts["known"] < 250
    assert len(by_outcome["stricter"] + by_outcome["laxer"]) < 10


@pytest.fixture(params=["kustomize", "kubectl"])
def overlay(request, project, monkeypatch):
    """With only one of the two programs on PATH."""
    (project.path / "bin").mkdir()
    for program in (binary(request.param), Path(shutil.which("git"))):
        (project.path / "bin" / program.name).symlink_to(program)
    monkeypatch.setenv("PATH", str(project.path / "bin"))
    account = manifest("ServiceAccount", "agent")
    bound = binding("agent", "agent", "ServiceAccount/default/agent")
    bound["roleRef"]["apiGroup"] = RBAC
    project.write(
        {
            "base/kustomization.yaml": "resources: [rbac.yaml]",
            "base/rbac.yaml": yaml.dump_all([account, role("agent", "get core:pods"), bound]),
            "prod/kustomization.yaml": """
                resources: [../base]
                namespace: ops
                namePrefix: prod-
                patches:
                - target: {kind: ClusterRole}
                  patch: |
                    - {op: add, path: /rules/-, value: {apiGroups: [""], resources: [secrets], verbs: [list]}}
            """,
        }
    )
    return project


def test_an_overlay_is_built_and_its_rules_point_at_the_base(overlay, run):
    asked = ("can-i", "list", "secrets", "--as", "system:serviceaccount:ops:prod-agent")
    assert run(*asked, "-f", "kustomize:prod").exit_code == 0
    assert run(*asked, "-f", "kustomize:base").exit_code == 1
    (built,) = load("kustomize:prod").rbac.roles
    assert [str(rule.origin) for rule in built.rules] == ["base/rbac.yaml:11", "base/rbac.yaml:10"]


def test_an_overlay_at_a_revision_takes_that_revisions_base(overlay, run):
    commit()
    overlay.write({"base/rbac.yaml": (overlay.path / "base/rbac.yaml").read_text().replace("pods", "nodes")})
    changed = run("diff", "git:HEAD:kustomize:prod", "kustomize:prod").stdout
    assert "+ get on nodes" in changed
    assert "- get on pods" in changed
    assert str(load("git:HEAD:kustomize:prod").rbac.roles[0].origin) == "git:HEAD:base/rbac.yaml:6"


def test_a_kustomization_that_fails_shows_kustomizes_own_message(overlay, run):
    overlay.write({"base/kustomization.yaml": "resources: [missing.yaml]"})
    result = run("lint", "kustomize:prod")
    assert (result.exit_code, "missing.yaml" in result.stderr) == (2, True)
