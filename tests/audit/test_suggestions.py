import pytest
import yaml

from rbacgen.model.objects import Rule
from rbacgen.outputs.render import snippets
from tests.audit.logs import event, lines

HOSTILE = ["a\"'); import os #", "back\\slash, comma", "\x1b[2J\n\u2028😀", "it's"]
MANIFESTS = """
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: ann}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
    subjects: [{kind: User, name: ann}]
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: reader}
    rules:
    - {apiGroups: [""], resources: [configmaps], verbs: [get]}
"""


def suggested(result):
    return [each["suggestion"]["text"] for each in result.json["missing"]]


def test_a_refused_list_suggests_watch_with_it_and_the_place_for_the_line(audit):
    result = audit(
        lines(event("list", "configmaps", code=403)), 'allow("get").on("", "configmaps")', text=True
    )
    assert (
        "  Add to the controller backup, at policy/__init__.py:4:\n"
        '    allow("list", "watch").on("", "configmaps").within("shop"),\n'
    ) in result.stdout


def test_needs_on_one_resource_share_a_line(audit):
    asked = [event(verb, "events") for verb in ("patch", "create")]
    asked += [event("list", "pods", "", ""), event("watch", "pods"), event("get", "pods", "a")]
    pasted = set(suggested(audit(lines(*asked))))
    assert pasted == {
        'allow("create", "patch").on("", "events").within("shop"),',
        'allow("list", "watch").on("", "pods"),',
        'allow("get").on("", "pods").named("a").within("shop"),',
    }
    assert audit(lines(*asked), *pasted).exit_code == 0


def test_a_gate_that_would_grant_it_is_named_in_place_of_a_line(audit):
    (missing,) = audit(lines(event("list", "pods")), 'allow("list").on("", "pods").when(SNAPSHOTS)').json[
        "missing"
    ]
    assert "Snapshots=true" in missing["gate"]
    assert missing["suggestion"] is None


def test_another_release_that_would_grant_it_is_named_beside_a_line(project, run):
    policy = """
        from rbacgen import *
        app = Controller("app", allow("get").on("", "pods").when(until("1.34")))
        policy = Policy(app, releases=("1.33", "1.34"))
    """
    log = lines(event("get", "pods", user="system:serviceaccount:default:app"))
    project.write({"policy/__init__.py": policy, "audit.log": log})
    (missing,) = run("audit", "audit.log", "--format", "json").json["missing"]
    assert missing["gate"] == "--release 1.33 with the default gates"
    assert missing["suggestion"]


def test_a_controller_that_a_gate_switches_off_is_still_checked(audit):
    gated = 'Controller("late", allow("list").on("", "pods")).when(SNAPSHOTS)'
    log = lines(event("list", "pods", user="system:serviceaccount:default:late"))
    assert (
        "The policy grants it with --feature-gates Snapshots=true."
        in audit(log, members=gated, text=True).stdout
    )


def test_pasting_the_lines_mends_the_policy_whatever_the_log_holds(audit):
    log = lines(
        event("get", "/metrics"),
        event("update", "deployments.apps/status", "web"),
        *(event(text, text, text) for text in HOSTILE),
    )
    assert audit(log, text=True).stdout.replace("\n", "").isprintable()
    pasted = suggested(audit(log))
    result = audit(log, *pasted, flags=["--unused"])
    assert (len(pasted), result.exit_code, result.json["unused"]) == (6, 0, [])


def test_a_user_with_no_role_gets_a_role_to_paste(audit):
    log = lines(event("list", "pods", user="ann"), event("get", "/x", user="system:serviceaccount:a:b"))
    pasted = " ".join(suggested(audit(log, flags=["--user", "*"])))
    result = audit(log, members=pasted)
    assert (result.exit_code, result.json["summary"]["checked"]) == (0, 2)


def test_a_role_of_the_base_is_extended(project, run):
    overlay = (
        "from rbacgen import *\nfrom rbacgen import bootstrap\npolicy = Policy({} base=bootstrap.policy)"
    )
    log = lines(event("list", "secrets", user="system:serviceaccount:kube-system:job-controller"))
    project.write({"policy/__init__.py": overlay.format("")})
    (line,) = suggested(run("audit", "-", "--format", "json", input=log))
    assert line == 'extend("system:controller:job-controller", allow("list", "watch").on("", "secrets")),'
    assert suggested(run("audit", "-", "-f", "builtin", "--format", "json", input=log)) == [line]
    project.write({"policy/__init__.py": overlay.format(line)})
    assert run("audit", "-", input=log).exit_code == 0


@pytest.mark.parametrize(
    "asked", [event("get", "*"), event("get", "/*"), event("get", "pods", "", "No_Such")]
)
def test_no_line_is_suggested_that_would_grant_more_or_not_load(audit, asked):
    (missing,) = audit(lines(asked)).json["missing"]
    assert missing["suggestion"] is None


def test_manifests_get_a_rule_in_yaml(project, run):
    project.write({"rbac.yaml": MANIFESTS})
    result = run("audit", "-", "-f", "rbac.yaml", input=lines(event("list", "configmaps", user="ann")))
    assert "Add to the rules of ClusterRole/reader, at rbac.yaml:" in result.stdout
    assert '- {apiGroups: [""], resources: ["configmaps"], verbs: ["list", "watch"]}' in result.stdout


def test_the_words_of_a_yaml_rule_stay_text():
    (rule,) = yaml.safe_load(snippets.yaml_rule(Rule(("get",), ("",), ("no",), tuple(HOSTILE))))
    assert rule == {"apiGroups": [""], "resourceNames": HOSTILE, "resources": ["no"], "verbs": ["get"]}
