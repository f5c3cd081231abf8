"""Requests against roles: in the command, under `check`, in `init`, and as a policy's rules."""

import json
import shutil

import pytest

from rbacgen.schemas import validator
from tests.ship.policies import OPERATOR
from tests.support.go import FIRST_LINE, module

ACCOUNT = "ServiceAccount/ops/manager"
PROGRAM = f'[[program]]\nmain = "."\nruns_as = "{ACCOUNT}"\n'
RECONCILES = "ctrl.NewControllerManagedBy(mgr).For(&api.Proxy{})\n"
EXTRA = b"""package extra

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func Sweep(c client.Client) { c.Delete(nil, &corev1.Node{}) }
"""


def rule(verbs, resource, group="", **more):
    return {"verbs": verbs.split(), "apiGroups": [group], "resources": [resource], **more}


def rbac(everywhere=(), at_home=()):
    subjects = [{"kind": "ServiceAccount", "namespace": "ops", "name": "manager"}]
    head = {"apiVersion": "rbac.authorization.k8s.io/v1"}
    items = []
    for kind, rules, where in (("ClusterRole", everywhere, {}), ("Role", at_home, {"namespace": "ops"})):
        metadata, reference = {"name": "manager", **where}, {"kind": kind, "name": "manager"}
        items.append(head | {"kind": kind, "metadata": metadata, "rules": list(rules)})
        items.append(
            head
            | {"kind": f"{kind}Binding", "metadata": metadata, "roleRef": reference, "subjects": subjects}
        )
    pods = {"template": {"spec": {"serviceAccountName": "manager", "containers": [{"name": "a"}]}}}
    items.append({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": pods})
    return {"rbac.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": items})}


def policy(*rules):
    return {
        "policy/__init__.py": "from rbacgen import *\nSWEEP = Gate('Sweep', default=False)\n"
        "FAST = Gate('Fast', default=False)\n"
        f"manager = Controller('manager', {', '.join(rules)}, namespace='ops')\n"
        "policy = Policy(manager, gates=[SWEEP, FAST])\n"
    }


PROXIES = rule("list watch", "proxies", "example.com")
READ = "c.Get(ctx, key, &corev1.Pod{})"
SECRET = 'cs.CoreV1().Secrets("%s").Get(ctx, "%s", o)'
TLS = rule("get", "secrets", resourceNames=["tls"])
BUILT = (
    'c.Create(ctx, &rbacv1.Role{Rules: []rbacv1.PolicyRule{{Verbs: []string{"get"}, APIGroups: []string{""},'
    ' Resources: []string{"pods"}}}})'
)
REFERENCE = 'rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:auth-delegator"}'
BOUND = f"c.Create(ctx, &rbacv1.RoleBinding{{RoleRef: {REFERENCE}}})"
ROLES = "rbac.authorization.k8s.io"


@pytest.mark.parametrize(
    ("code", "everywhere", "at_home", "missing"),
    [
        (READ, [rule("get", "pods")], [], "list watch"),
        (READ, [], [rule("list watch", "pods")], "list watch"),
        (f"_ = cache.Options{{DefaultNamespaces: n}}\n{READ}", [], [rule("list watch", "pods")], ""),
        (SECRET % ("ops", "tls"), [], [TLS], ""),
        (SECRET % ("web", "tls"), [], [TLS], "get"),
        (SECRET % ("ops", "key"), [], [TLS], "get"),
        ("cs.CoreV1().Pods(metav1.NamespaceAll).List(ctx, o)", [], [rule("list", "pods")], "list"),
        ("cs.CoreV1().Nodes().List(ctx, o)", [], [rule("list", "nodes")], "list"),
        (RECONCILES + "mgr.GetEventRecorderFor(n).Event()", [PROXIES], [rule("*", "events")], "create patch"),
        (BUILT, [rule("create", "roles", ROLES)], [], "get"),
        (BUILT, [rule("create escalate", "roles", ROLES)], [], ""),
        (BOUND, [rule("create", "rolebindings", ROLES)], [], "bind"),
        (BOUND, [rule("create", "rolebindings", ROLES), rule("bind", "clusterroles", ROLES)], [], ""),
        (BOUND, [rule("create", "*", "*")], [], ""),
    ],
)
def test_scope_and_names(project, run, code, everywhere, at_home, missing):
    project.write(module(code) | rbac(everywhere, at_home))
    result = run("needs", ".", "-f", "rbac.json", "--as", ACCOUNT, "--format=json")
    assert " ".join(each["verb"] for each in result.json["missing"]) == missing
    assert result.exit_code == bool(missing)
    validator("needs").validate(result.json)


@pytest.mark.parametrize(
    ("kind", "name", "more", "granted", "is_doubt"),
    [
        ('"ClusterRole"', "name", "", [], True),
        ("kind", '"view"', "", [], True),
        ('"Role"', '"theirs"', "", [], True),
        ('"ClusterRole"', '"theirs"', "", [], True),
        ('"ClusterRole"', "name", BUILT, [], True),
        ('"Role"', "name", BUILT, [], False),
        ('"ClusterRole"', "name", "", [rule("bind", "*", ROLES)], False),
        ('"ClusterRole"', '"theirs"', "", [rule("bind", "clusterroles", ROLES)], False),
    ],
)
def test_a_binding_to_a_role_that_is_not_known_is_a_doubt(project, run, kind, name, more, granted, is_doubt):
    code = BOUND.replace(REFERENCE, f"rbacv1.RoleRef{{Kind: {kind}, Name: {name}}}")
    project.write(
        module(f"{code}\n{more}") | rbac([rule("create", "*", ROLES), rule("get", "pods"), *granted])
    )
    result = run("needs", ".", "-f", "rbac.json", "--as", ACCOUNT, "--format=json")
    assert (result.json["missing"], len(result.json["unresolved"]), result.exit_code) == (
        [],
        is_doubt,
        is_doubt,
    )


def test_a_name_from_run_time_against_a_named_rule_is_a_doubt(project, run):
    project.write(module("cs.CoreV1().Secrets(ns).Get(ctx, name, o)") | rbac([TLS]))
    result = run("needs", ".", "-f", "rbac.json", "--format=json")
    assert (result.exit_code, result.json["missing"], len(result.json["unresolved"])) == (1, [], 1)


def test_unused_grants_are_only_advice(project, run):
    project.write(module(READ) | rbac([rule("list watch delete", "pods")]))
    result = run("needs", ".", "-f", "rbac.json", "--unused", "--format=json")
    assert (result.exit_code, [each["verb"] for each in result.json["unused"]]) == (0, ["delete"])


def test_a_library_is_a_doubt_until_it_is_declared(project, run):
    project.write(module("stranger.Apply(ctx, c, &corev1.Pod{})") | rbac([rule("patch", "pods")]))
    (unresolved,) = run("needs", ".", "--format=json").json["unresolved"]
    assert (unresolved["line"], unresolved["call"]) == (FIRST_LINE, "example.org/stranger.Apply")
    project.write({"rbacgen.toml": '[needs.calls]\n"example.org/stranger.*" = ["patch $2", "get nodes"]'})
    found = run("needs", ".", "-f", "rbac.json", "--format=json").json
    assert ([each["resource"] for each in found["missing"]], found["unresolved"]) == (["nodes"], [])


@pytest.mark.parametrize(
    ("output_format", "shown"),
    [
        ("sarif", f'"startLine": {FIRST_LINE}'),
        ("github", f"::error file=main.go,line={FIRST_LINE},title=rbacgen%3A missing-permission::"),
        ("markdown", f"```text\nmain.go:{FIRST_LINE}: no role allows list and watch on pods"),
    ],
)
def test_formats(project, run, output_format, shown):
    project.write(module(READ) | rbac([PROXIES]))
    result = run("needs", ".", "-f", "rbac.json", "--format", output_format)
    assert (result.exit_code, shown in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("part", "granted", "setting"),
    [
        *((part, "SWEEP", None) for part in ("extra", "extra/sweep.go", "extra.Sweep", "nodes")),
        ("extra", "SWEEP & ~FAST", "Fast=true,Sweep=true"),
    ],
)
def test_check_proves_a_program_for_every_setting(project, run, part, granted, setting):
    project.write(module("extra.Sweep(c)") | policy(f"allow('delete').on('', 'nodes').when({granted})"))
    project.write(
        {"extra/sweep.go": EXTRA, "rbacgen.toml": PROGRAM + f'only_when = {{ "{part}" = "Sweep" }}'}
    )
    (verdict,) = run("check", "--update", "--format=json").json["expectations"]
    assert (verdict["holds"], verdict["featureGates"]) == (not setting, setting)
    if setting:
        assert f"By way of main (main.go:{FIRST_LINE}) > Sweep" in verdict["detail"]
        assert 'Add: allow("delete").on("", "nodes")' in verdict["detail"]


def test_no_setting_is_named_if_all_lack_it(project, run):
    project.write(
        module(READ) | policy("allow('get').on('', 'nodes').when(FAST)") | {"rbacgen.toml": PROGRAM}
    )
    said = run("needs").stdout
    assert ("lacks list and watch on pods" in said, "With " in said) == (True, False)


def test_one_binary_may_run_as_several_accounts(project, run):
    project.write(module(f"{READ}\nextra.Sweep(c)") | rbac([rule("delete", "nodes")]) | {"extra/a.go": EXTRA})
    asked = ("needs", ".", "-f", "rbac.json")
    assert [run(*asked, *more).exit_code for more in ((), ("--through", "Sweep"), ("--through", "Swep"))] == [
        1,
        0,
        2,
    ]


def test_shared_informers_may_run_as_another_account(project, run):
    informer = "informers.NewSharedInformerFactory(cs, 0).Core().V1().Nodes().Informer()"
    project.write(module(f"{READ}\n{informer}") | rbac([PROXIES]))
    found = run("needs", ".", "-f", "rbac.json", "--without", "shared-informers", "--format=json").json
    assert {each["resource"] for each in found["missing"]} == {"pods"}


def test_an_unresolved_call_leaves_the_proof_undecided_until_it_is_accepted(project, run):
    configuration = f'source = "rbac.json"\n{PROGRAM}'
    project.write(module("c.Delete(ctx, stranger.Any())") | rbac([PROXIES]) | {"rbacgen.toml": configuration})
    assert run("check", "--update", "--format=json").json["expectations"][0]["verdict"] == "undecided"
    accepted = '[[accept]]\ncode = "unresolved-call"\nobject = "main.go"\nbecause = "only proxies"'
    project.write({"rbacgen.toml": configuration + accepted})
    assert run("check").exit_code == 0


def test_an_account_that_the_source_lacks_is_refused(project, run):
    project.write(module(READ) | rbac([PROXIES]))
    result = run("needs", ".", "-f", "rbac.json", "--as", "ServiceAccount/ops/manger")
    assert (result.exit_code, f"Did you mean {ACCOUNT}?" in result.stderr) == (2, True)


def test_init_proposes_the_program_and_its_account(project, run):
    project.write(module(READ) | rbac([rule("list watch", "pods")]))
    project.write({"cmd/tool/main.go": "package main\nfunc main() {}\n"})
    assert run("init", "-f", "rbac.json").exit_code == 0
    assert (project.path / "rbacgen.toml").read_text().endswith(PROGRAM)
    assert run("check").exit_code == 0


def test_needs_of_generates_the_role(project, run):
    files = module("extra.Sweep(c)\n" + SECRET % ("ops", "tls")) | {"extra/sweep.go": EXTRA}
    project.write(files | policy("needs_of('.', only_when={'extra': SWEEP}, scoped=True)"))
    asked = ("--as", "system:serviceaccount:ops:manager")
    questions = (
        "get secrets tls -n ops",
        "get secrets tls -n web",
        "delete nodes",
        "delete nodes --feature-gates Sweep=true",
    )
    assert [run("can-i", *each.split(), *asked).exit_code for each in questions] == [0, 1, 1, 0]
    project.write(module("extra.Sweep(c)\nstranger.Run(c)"))
    assert "unresolved-library" in run("render").stderr


@pytest.mark.parametrize(
    ("file", "old", "new", "call"),
    [
        ("policy/__init__.py", '"external.metrics.k8s.io"', '"custom.metrics.k8s.io"', ".NamespacedMetrics("),
        ("policy/__init__.py", 'as_owner(BACKUPS, "backups"),', "", ".SetControllerReference("),
        ("internal/controller/backup_controller.go", "groups=apps", "groups=extensions", "replicaSets.Get("),
    ],
)
def test_the_example_fails_at_the_call_that_loses_its_rule(project, run, file, old, new, call):
    shutil.copytree(OPERATOR, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    project.write({file: (project.path / file).read_bytes().replace(old.encode(), new.encode())})
    (missing,) = run("needs", "--format=json").json["missing"]
    assert call in (project.path / missing["file"]).read_text().split("\n")[missing["line"] - 1]
    checked = run("check", "--update")
    assert (checked.exit_code, f"{missing['file']}:{missing['line']}: " in checked.stdout) == (1, True)


def test_a_failure_says_which_settings_grant_it(project, run):
    rules = ("allow('list', 'watch').on('', 'pods').when(FAST)", "allow('get').on('', 'nodes')")
    project.write(
        module(f"{READ}\nc.Delete(ctx, &corev1.Node{{}})") | policy(*rules) | {"rbacgen.toml": PROGRAM}
    )
    text = run("needs").stdout
    assert (text.count(" lacks "), text.count("It is granted when")) == (2, 1)
    assert "It is granted when Fast." in text
