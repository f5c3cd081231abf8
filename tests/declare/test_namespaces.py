import pytest
import yaml

from rbacgen import Gate, Namespace, Policy, RbacgenError

POLICY = """
from rbacgen import Controller, Gate, Namespace, Policy, allow

ops = Namespace("ops", pod_security="restricted", labels={"team": "a"}, annotations={"owner": "a: b"})
lab = Namespace("lab").when(Gate("Lab", default=False))
sync = Controller("sync", allow("get").on("", "pods"), namespace="ops")
policy = Policy(sync, ops, lab, labels={"by": "us"})
"""
OPS = {
    "apiVersion": "v1",
    "kind": "Namespace",
    "metadata": {
        "annotations": {"owner": "a: b"},
        "labels": {"by": "us", "pod-security.kubernetes.io/enforce": "restricted", "team": "a"},
        "name": "ops",
    },
}


def manifests(text):
    return [item for each in yaml.safe_load_all(text) for item in each.get("items", [each])]


@pytest.mark.parametrize(
    "flags", [(), ("--format", "json"), ("--name-prefix", "x-"), ("--namespaced", "ops")]
)
def test_it_is_rendered_first(project, run, flags):
    project.write({"policy.py": POLICY})
    first, *rest = manifests(run("render", *flags).stdout)
    assert first == OPS
    assert "Namespace" not in {each["kind"] for each in rest}
    assert (
        manifests(run("render", *flags, "--feature-gates", "Lab=true").stdout)[0]["metadata"]["name"] == "lab"
    )


def test_each_layout_has_it_once_and_a_kustomization_lists_it(project, run):
    project.write({"policy.py": POLICY})
    for layout in ("kind", "object", "namespace", "kind"):
        assert run("render", "--format", "kustomize", "--layout", layout, "-o", "out").exit_code == 0
        files = {path.name: path.read_text() for path in (project.path / "out").iterdir()}
        assert set(yaml.safe_load(files.pop("kustomization.yaml"))["resources"]) == set(files)
        assert [item for text in files.values() for item in manifests(text)].count(OPS) == 1


def test_a_gate_that_only_decides_a_namespace_is_not_idle(project, run):
    project.write({"policy.py": POLICY})
    assert "idle-gate" not in run("lint").stdout


def test_one_that_was_only_read_is_not_rendered(project, run):
    project.write({"in.yaml": yaml.safe_dump_all([OPS, {**OPS, "kind": "ServiceAccount"}])})
    assert [each["kind"] for each in manifests(run("render", "in.yaml").stdout)] == ["ServiceAccount"]


def test_an_overlay_may_declare_it_again():
    strict = Gate("Strict", default=False)
    overlay = Policy(Namespace("ops", pod_security="restricted").when(strict), base=Policy(Namespace("ops")))
    levels = [
        [each.pod_security for each in overlay.resolve(gates={"Strict": on}).namespaces]
        for on in (False, True)
    ]
    assert levels == [[None], ["restricted"]]


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: Namespace("ops", pod_security="restriced"), "Did you mean restricted?"),
        (lambda: Namespace("Ops"), "Ops"),
        (lambda: Namespace("ops", labels={"team": "a b"}), "a b"),
        (lambda: Policy(Namespace("ops"), Namespace("ops")), "declared twice"),
    ],
)
def test_mistakes(declare, words):
    with pytest.raises(RbacgenError, match=words):
        declare()
