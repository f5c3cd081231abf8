import json
import random
from pathlib import Path

import pytest
import yaml

from rbacgen.api import RbacgenError
from rbacgen.outputs.render.olm import plan_csv

POLICY = """
    from rbacgen import *

    policy = Policy(
        Controller(
            "backup",
            allow("get").on("", "nodes"),
            allow("get").on("", "secrets").named("123").within(OWN),
            namespace="ops",
        ),
    )
"""
HEAD = """\
# Ünïcode, and a comment.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:   {name: "backup.v1"}
spec:
  install:
    spec:
"""
OLD = """\
      clusterPermissions:
        - serviceAccountName: backup
          rules:
            - {apiGroups: [""], resources: [pods], verbs: [get]}
"""
TAIL = """\

      # The operator itself.
      deployments: []
    strategy: deployment
"""
FILE = Path("bundle/manifests/backup.clusterserviceversion.yaml")
WANTED = {
    "clusterPermissions": [
        {
            "serviceAccountName": "backup",
            "rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}],
        }
    ],
    "permissions": [
        {
            "serviceAccountName": "backup",
            "rules": [
                {"apiGroups": [""], "resources": ["secrets"], "resourceNames": ["123"], "verbs": ["get"]}
            ],
        }
    ],
    "deployments": [],
}
RENDER = ("render", "--format=olm", "-o", "bundle")


@pytest.fixture(autouse=True)
def bundle(project):
    project.write({"policy/__init__.py": POLICY, FILE: (HEAD + OLD + TAIL).encode()})


def strategy():
    return yaml.safe_load(FILE.read_bytes())["spec"]["install"]["spec"]


@pytest.mark.parametrize("old", [OLD, "", "      permissions:\n      clusterPermissions: []\n"])
@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_permissions_change(run, old, bom, newline):
    FILE.write_bytes((bom + HEAD + old + TAIL).replace("\n", newline).encode())
    assert run(*RENDER, "--check").exit_code == 1
    assert run(*RENDER)[::2] == (0, "")
    text = FILE.read_bytes().decode()
    assert text.startswith((bom + HEAD).replace("\n", newline))
    assert text.endswith(TAIL[TAIL.index("      deployments") :].replace("\n", newline))
    assert (text.count("\n"), "# The operator itself." in text) == (text.count(newline), True)
    assert (strategy(), run(*RENDER, "--check").exit_code) == (WANTED, 0)


def test_json_stays_json(run):
    FILE.write_text(json.dumps(yaml.safe_load(HEAD + OLD + TAIL), indent=2))
    run("render", "--format=olm", "-o", FILE)
    assert json.loads(FILE.read_text())["spec"]["install"]["spec"] == WANTED


def test_permissions_that_say_the_same_keep_their_layout(run):
    text = HEAD + "".join(f"      {key}: {json.dumps(value)}  # mine\n" for key, value in WANTED.items())
    FILE.write_bytes(text.encode())
    run(*RENDER)
    assert FILE.read_bytes() == text.encode()


def test_markers_alone_do_not_empty_the_permissions(run, project):
    project.write({"go/main.go": 'package main\n\n// +kubebuilder:rbac:groups="",resources=pods,verbs=get\n'})
    result = run(*RENDER, "go:go")
    assert (result.exit_code, FILE.read_bytes()) == (2, (HEAD + OLD + TAIL).encode())
    assert "binds no role to an account" in result.stderr


def test_what_olm_cannot_hold_is_named_and_never_widened(run, project):
    others = 'ClusterRoleBinding("people", ClusterRoleRef("view"), User("ann")), ClusterRole("idle"),'
    text = POLICY.replace("within(OWN)", 'within("data")').replace("Policy(", f"Policy({others}")
    project.write({"policy/__init__.py": text})
    FILE.write_bytes((HEAD + OLD.replace("backup", "earlier") + TAIL).encode())
    warnings = run(*RENDER).stderr
    for words in ("RoleBinding/data/backup: left out", "User/ann", "ClusterRole/idle", "nothing to earlier"):
        assert words in warnings
    assert "permissions" not in strategy()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("kind: Deployment\n", "holds no ClusterServiceVersion"),
        (HEAD, "spec.install.spec is missing"),
        (HEAD + OLD + "  ]\n", "clusterserviceversion.yaml:12: "),
        (HEAD + OLD.replace("rules:", "rules: &all") + TAIL + "x: *all\n", "undefined alias"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(run, text, words):
    FILE.write_bytes(text.encode())
    result = run(*RENDER)
    assert (result.exit_code, FILE.read_bytes()) == (2, text.encode())
    assert words in result.stderr


def test_a_damaged_file_is_refused_or_keeps_all_else():
    rng, whole = random.Random(0), HEAD + OLD + TAIL
    lists = {key: WANTED[key] for key in ("clusterPermissions", "permissions")}
    for _ in range(100):
        at, noise = (
            rng.randrange(len(whole)),
            rng.choice([*"[{:#|>?\n\t\0", "&a ", "*a", "- ", "! ", "---\n"]),
        )
        FILE.write_bytes((text := whole[:at] + noise + whole[at + rng.randrange(3) :]).encode())
        try:
            plan, _ = plan_csv(FILE, lists)
        except RbacgenError:
            continue
        before, after = (list(yaml.load_all(each, yaml.BaseLoader)) for each in (text, plan.files[FILE.name]))
        next(each for each in before if "spec" in each)["spec"]["install"]["spec"].update(lists)
        assert after == before


@pytest.mark.parametrize(("own_namespace", "is_widened"), [("false", True), ("true", False)])
def test_a_rule_of_one_namespace_that_olm_would_grant_in_all_gets_a_warning(run, own_namespace, is_widened):
    modes = f"[{{type: OwnNamespace, supported: {own_namespace}}}, {{type: AllNamespaces, supported: true}}]"
    FILE.write_text(f"{HEAD}{OLD}{TAIL}  installModes: {modes}\n", encoding="utf-8")
    assert ("supports only AllNamespaces" in run(*RENDER).stderr) == is_widened
