"""One cause has one code and one exit status, whatever the command."""

import json
import re
from pathlib import Path

import pytest

from rbacgen import doubts
from tests.support.manifests import as_file, binding, granted, role

BASE = granted("get core:pods")
EXPECTATION = '[[expect]]\nsubject = "User/ann"\ncannot = "get secrets"\n'
EVENT = {
    "kind": "Event",
    "apiVersion": "audit.k8s.io/v1",
    "auditID": "1",
    "stage": "ResponseComplete",
    "verb": "get",
    "requestURI": "/api/v1/namespaces/web/pods/a",
    "user": {"username": "ann"},
    "objectRef": {"resource": "pods", "namespace": "web", "name": "a"},
    "responseStatus": {"code": 200},
}


def other(kind, version, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "x", "namespace": "web"}, **fields}


def causes(mark):
    """The files that bring each doubt about. Another `mark` is another content of what is not read."""
    members = other("ConfigMap", "v1", data={"mapRoles": f"- [{mark}"})
    cycle = [
        role("a", f"get core:{mark}", labels={"to": "b"}, selects={"to": "a"}),
        role("b", labels={"to": "a"}, selects={"to": "b"}),
    ]
    page = {"apiVersion": "v1", "kind": "List", "metadata": {"continue": mark}, "items": []}
    objects = {
        "unread-deployer": [other("HelmChart", "helm.cattle.io/v1", spec={"version": mark})],
        "unread-rbac": [other("Wrapper", "example.com/v1", spec={"objects": [binding("b", mark, "ann")]})],
        "unread-members": [members | {"metadata": {"name": "aws-auth"}}],
        "partial-list": [page],
        "unfilled-placeholder": [role("more", f"get core:${{{mark}}}")],
        "aggregation-cycle": cycle,
        "unknown-role": [binding("elsewhere", mark, "ann")],
    }
    return {code: {"more.json": as_file(each)} for code, each in objects.items()} | {
        "skipped-file": {"more.yaml": f"a: [{mark}"},
        "ignored-document": {"more.yaml": f"kind: List\napiVersion: v1\nitems: [{{a: {mark}}}]\nitems: []\n"},
        "unapplied-kustomization": {"kustomization.yaml": f"resources: [rbac.json]\nnamePrefix: {mark}\n"},
    }


CODES = sorted(causes(""))
COMMANDS = {
    "can-i": "can-i get secrets --as ann -f new",
    "batch": "can-i --batch reviews.jsonl -f new",
    "who-can": "who-can get secrets -f new",
    "describe": "describe ann -f new",
    "review": "review new",
    "check": "check -f new",
    "lint": "lint new",
    "needs": "needs code -f new",
    "audit": "audit audit.log -f new",
    "drift": "drift new --live live.json",
    "diff": "diff old new --fail-on privileged",
    "render": "render new",
    "report": "report new -o -",
    "import": "import new -o imported",
}
WITHOUT_JSON = ("render", "report", "import")
# `render` and `import` only copy objects. Lint has a check of its own for a missing role.
UNCONCERNED = {
    "unknown-role": ("needs", "render", "import", "lint"),
    "aggregation-cycle": ("render", "import"),
}


@pytest.fixture
def doubted(project):
    def doubted(code, configuration=""):
        for side, mark in (("old", "pods"), ("new", "nodes")):
            files = {"rbac.json": as_file(BASE), **causes(mark)[code]}
            project.write({f"{side}/{name}": text for name, text in files.items()})
        review = {"spec": {"user": "ann", "resourceAttributes": {"verb": "get", "resource": "secrets"}}}
        project.write(
            {
                "rbacgen.toml": EXPECTATION + configuration,
                "reviews.jsonl": json.dumps(review),
                "code/main.go": "package main\nfunc main() {}\n",
                "audit.log": json.dumps(EVENT),
                "live.json": as_file(BASE),
            }
        )

    return doubted


@pytest.mark.parametrize("code", CODES)
def test_every_command_names_the_doubt_and_exits_1(run, doubted, code):
    doubted(code)
    outcomes = {}
    for name, line in COMMANDS.items():
        if name not in UNCONCERNED.get(code, ()):
            result = run(*line.split(), *(() if name in WITHOUT_JSON else ["--format=json"]))
            listed = name in WITHOUT_JSON or code in [each["code"] for each in result.json["doubts"]]
            outcomes[name] = (result.exit_code, listed and f"[{code}]" in result.stderr)
    assert outcomes == dict.fromkeys(outcomes, (1, True))


@pytest.mark.parametrize("code", CODES)
def test_an_accepted_doubt_is_listed_and_hides_no_change(run, doubted, code):
    doubted(code, f'[[accept]]\ncode = "{code}"\nbecause = "reviewed"\n')
    for name in ("who-can", "check"):
        result = run(*COMMANDS[name].split(), "--format=json")
        accepted = {(each["code"], each["because"]) for each in result.json["accepted"]}
        assert (result.exit_code, result.json["doubts"], accepted) == (0, [], {(code, "reviewed")})
    assert run(*COMMANDS["diff"].split()).exit_code == 1
    assert run("diff", "new", "new", "--fail-on", "any").exit_code == 0


def test_an_expectation_is_undecided_only_if_the_doubt_could_change_it(run, doubted):
    more = ("can = 'get pods'", "can = 'get nodes'", "cannot = 'get pods'")
    doubted("unread-deployer", "".join(f"[[expect]]\nsubject = 'User/ann'\n{each}\n" for each in more))
    found = run("check", "-f", "new", "--format=json").json["expectations"]
    assert [(each["verdict"], each["holds"]) for each in found] == [
        ("undecided", False),
        ("holds", True),
        ("undecided", False),
        ("fails", False),
    ]


def test_a_yes_stands_in_spite_of_unread_rbac_alone_and_in_a_batch(run, doubted, project):
    doubted("unread-rbac")
    review = {"spec": {"user": "ann", "resourceAttributes": {"verb": "get", "resource": "pods"}}}
    project.write({"reviews.jsonl": json.dumps(review)})
    assert run("can-i", "get", "pods", "--as", "ann", "-f", "new").exit_code == 0
    assert run(*COMMANDS["batch"].split()).exit_code == 0


@pytest.mark.parametrize(
    ("entry", "exit_code", "said"),
    [
        ('object = "HelmChart/web/*"\nuntil = 2999-01-01', 0, "reviewed (until 2999-01-01)"),
        ('object = "new/more.json"', 0, "reviewed"),
        ("until = 2020-01-01", 1, "Its acceptance ended on 2020-01-01"),
        ('object = "HelmChart/ops/*"', 1, "rbacgen.toml:4: the acceptance of unread-deployer"),
        ('until = "soon"', 2, "rbacgen.toml:7: until: 'soon' is not a date"),
    ],
)
def test_what_an_acceptance_answers(run, doubted, entry, exit_code, said):
    doubted("unread-deployer", f'[[accept]]\ncode = "unread-deployer"\nbecause = "reviewed"\n{entry}\n')
    result = run("check", "-f", "new")
    assert (result.exit_code, said in result.stdout + result.stderr) == (exit_code, True)


def test_a_misspelt_code_is_refused(run, doubted):
    doubted("unread-deployer", '[[accept]]\ncode = "unread-deployers"\nbecause = "reviewed"\n')
    result = run("check", "-f", "new")
    assert (result.exit_code, "Did you mean unread-deployer?" in result.stderr) == (2, True)


def test_the_table_has_no_code_that_nothing_raises():
    table = Path(doubts.__file__)
    files = (each for each in table.parent.rglob("*.py") if each != table)
    used = {word for each in files for word in re.findall(r'"([a-z-]+)"', each.read_text("utf-8"))}
    assert doubts.DOUBTS.keys() - used == set()
