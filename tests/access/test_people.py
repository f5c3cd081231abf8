"""Members, reviews, and the questions that are about people and chains."""

import csv
import io

import pytest

from rbacgen import RbacgenError
from rbacgen.access.escalation import ADMIN
from rbacgen.analyses.lint.linted import Linted
from rbacgen.api import load
from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import Key
from rbacgen.outputs.report.contents import Answers, contents
from rbacgen.schemas import validator
from rbacgen.sources.reach import ways_to
from rbacgen.sources.read.members import read_members
from rbacgen.sources.views import view
from tests.support.manifests import as_file, binding, granted, manifest, role

DEVS = Key("Group", "", "devs")
CHAIN = [
    *granted("create core:pods", to="Group/devs", name="runner", namespace="ci"),
    manifest("ServiceAccount", "deployer", "ci"),
    binding("deployer", "cluster-admin", "ServiceAccount/ci/deployer"),
]


@pytest.fixture
def ask(run, project):
    def ask(objects, words, members="user,group\nann,devs\nbob,devs\n"):
        project.write({"rbac.json": as_file(objects), "people.csv": members.encode()})
        return run(*words.split(), *([] if words.startswith("review") else ["-f"]), "rbac.json")

    return ask


@pytest.mark.parametrize(
    "text",
    [
        "ann,devs\nbob,devs",
        "user,group\r\nann,devs\r\n\r\nbob , devs\r\n",
        'sep=;\nGroup;Note;User\ndevs;"a;b";ann\ndevs;;bob\n;;\n',
        "Members in June,\n\nUser name,Group\nann,devs\nuser,group\nbob,devs,\n",
        "user\tgroup\nann\tdevs\n# left\nbob\tdevs\n",
    ],
)
def test_a_members_file_is_read_as_people_save_it(text):
    assert [user.name for user in read_members(text, "m.csv").users_in(DEVS)] == ["ann", "bob"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("user,group\nann,devs\nbob\n", "m.csv:3: this line lacks a user or a group"),
        ("user,group\nann,devs,ops\n", "m.csv:2: this line has 3 cells"),
        ("user,group\n", "it names no members"),
        ("who,team\nann,devs\n", "m.csv:1: this line looks like a heading"),
    ],
)
def test_an_ambiguous_members_file_is_refused_at_its_line(text, words):
    with pytest.raises(RbacgenError, match=words):
        read_members(text, "m.csv")


def test_members_hold_what_their_groups_do(ask):
    objects = granted("get core:secrets", to="Group/devs", namespace="web")
    found = ask(objects, "who-can get secrets -n web --no-builtin --members people.csv --format json").json
    validator("who-can").validate(found)
    assert [(each["subject"], each["via"]) for each in found["grants"]] == [
        ("Group/devs", None),
        ("User/ann", "Group/devs"),
        ("User/bob", "Group/devs"),
    ]
    for words in ("ann --members people.csv", "cy --as-group devs"):
        (held,) = ask(objects, f"describe {words} --no-builtin --format json").json["permissions"]
        assert (held["verb"], held["resource"], held["namespace"]) == ("get", "secrets", "web")
    assert "Members: User/ann and User/bob" in ask(objects, "describe devs --members people.csv").stdout


@pytest.mark.parametrize(
    ("bound", "listed"), [("devs", "Devs"), ("oidc:devs", "devs"), ("dev-ops", "dev ops.")]
)
@pytest.mark.parametrize("words", ["review", "who-can create pods -n ci", "describe ann"])
def test_a_group_that_is_nearly_a_bound_one_is_a_doubt(ask, words, bound, listed):
    objects = granted("create core:pods", to=f"Group/{bound}", namespace="ci")
    result = ask(objects, f"{words} --members people.csv", f"user,group\nann,{listed}\nann,other\n")
    assert f"the members name Group/{listed}, and a binding names Group/{bound}" in result.stderr
    assert "Group/other, and" not in result.stderr


def test_any_access_in_a_namespace_leaves_out_what_is_cluster_scoped(ask):
    objects = [
        *granted("get core:pods", to="here", name="a", namespace="web"),
        *granted("get core:pods", to="elsewhere", name="b", namespace="db"),
        *granted("list core:configmaps", to="everywhere", name="c"),
        *granted("get core:nodes", "get /metrics", to="nodes-only", name="d"),
    ]
    found = ask(objects, "who-can -n web --no-builtin --format json").json
    validator("who-can").validate(found)
    assert found["subjects"] == ["User/everywhere", "User/here"]


def test_a_chain_counts_only_when_asked_for(ask):
    question = "can-i delete nodes --as ann --as-group devs"
    assert ask(CHAIN, question).exit_code == 1
    answer = ask(CHAIN, f"{question} --indirectly")
    assert answer.exit_code == 0
    assert "RoleBinding/ci/runner" in answer.stdout
    validator("can-i").validate(ask(CHAIN, f"{question} --indirectly --format json").json)
    assert ask(CHAIN, "can-i delete nodes --as cy --indirectly").exit_code == 1
    found = ask(CHAIN, "who-can delete nodes --indirectly --members people.csv --format json").json
    validator("who-can").validate(found)
    assert {"Group/devs", "User/ann", "User/bob"} <= {each["subject"] for each in found["chains"]}
    assert "Group/devs" not in ask(CHAIN, "who-can delete nodes --format json").json["subjects"]


def test_a_subresource_can_be_given_as_to_kubectl(ask):
    objects = granted("get core:pods/log web-0")
    assert ask(objects, "can-i get pods/web-0 --subresource log --as ann").exit_code == 0
    assert ask(objects, "can-i get pods/web-1 --subresource log --as ann").exit_code == 1


def test_a_group_that_begins_like_a_version_is_a_group_if_a_rule_names_it(ask):
    assert ask(granted("get v2.acme.io:gadgets"), "can-i get gadgets.v2.acme.io --as ann").exit_code == 0
    assert ask(granted("get acme.io:gadgets"), "can-i get gadgets.v2.acme.io --as ann").exit_code == 0


def test_no_gate_is_said_to_allow_what_a_feeder_replaces(ask):
    objects = [
        role("top", "create acme.io:gadgets", selects={"feeds": "top"}),
        role("feeder", "get acme.io:gadgets", labels={"feeds": "top"}),
        binding("top", "top", "ann"),
    ]
    answer = ask(objects, "can-i create gadgets.acme.io --as ann")
    assert answer.exit_code == 1
    assert "allows it with" not in answer.stdout


def test_can_i_tells_what_else_a_newer_server_checks(ask):
    objects, note = granted("get core:pods/exec"), "it also needs create on pods/exec"
    assert note in ask(objects, "can-i get pods/exec --as ann --release 1.35").stdout
    assert note not in ask(objects, "can-i get pods/exec --as ann --release 1.34").stdout


def test_one_role_in_many_namespaces_is_one_row(ask, monkeypatch):
    objects = [
        role("r", "get,list core:pods"),
        *(binding("b", "r", "ann", namespace=f"n{n}") for n in range(30)),
    ]
    assert ask(objects, "describe ann --no-builtin").stdout.count("in 30 namespaces") == 1
    assert "30 RoleBindings" in ask(objects, "who-can get pods --anywhere --no-builtin").stdout
    assert len(ask(objects, "describe ann --no-builtin --format json").json["permissions"]) == 60
    monkeypatch.setattr("rbacgen.commands.describe.MAX_LISTED_PERMISSIONS", 50)
    grouped = ask(objects, "describe ann --no-builtin --format json").json
    assert [each["namespaceSet"] for each in grouped["permissions"]] == [0, 0]
    assert len(grouped["namespaceSets"][0]) == 30


def test_an_answer_on_a_partial_reading_says_so(ask):
    nested = {"apiVersion": "acme.io/v1", "kind": "Bundle", "metadata": {"name": "b"}}
    objects = [role("r"), nested | {"spec": {"objects": [binding("hidden", "cluster-admin", "ann")]}}]
    assert ask(objects, "can-i get secrets --as ann").stdout.startswith("no, in what was read")
    for words in ("who-can get secrets", "describe User/ann", "review"):
        result = ask(objects, f"{words} --format json")
        assert (result.exit_code, [each["code"] for each in result.json["doubts"]]) == (1, ["unread-rbac"])


def test_a_review_names_people_with_their_privileges_and_chains(ask):
    found = ask(CHAIN, "review --members people.csv --format json").json
    validator("review").validate(found)
    rows = {row["subject"]: row for row in found["rows"]}
    assert list(rows) == ["ServiceAccount/ci/deployer", "User/ann", "User/bob"]
    assert rows["ServiceAccount/ci/deployer"]["privileges"] == ["cluster-admin"]
    ann = rows["User/ann"]
    assert (ann["via"], ann["namespace"], ann["binding"]) == ("Group/devs", "ci", "RoleBinding/ci/runner")
    assert ann["chain"]["steps"]
    assert "Group/devs can become cluster admin" in ask(CHAIN, "review").stdout


def test_a_review_has_the_members_of_system_masters_and_who_gains_through_a_feeder(ask):
    feeder = role("f", "get core:secrets", labels={"rbac.authorization.k8s.io/aggregate-to-view": "true"})
    objects = [feeder, binding("b", "view", "cy")]
    rows = ask(objects, "review --members people.csv --format json", "root,system:masters").json["rows"]
    assert [(row["subject"], row["privileges"]) for row in rows] == [
        ("User/cy", ["read-secrets"]),
        ("User/root", ["cluster-admin"]),
    ]


def test_no_cell_of_a_review_is_a_formula_or_a_number(run, project):
    objects = [
        role("r", "get core:pods"),
        *(binding("b", "r", "ann", namespace=n) for n in ("007", "dec-1", "web")),
    ]
    project.write({"=1+1.json": as_file(objects)})
    rows = list(csv.DictReader(io.StringIO(run("review", "=1+1.json", "--format", "csv").stdout)))
    assert [row["namespace"] for row in rows] == ["'007", "'dec-1", "web"]
    assert {row["source"] for row in rows} == {"'=1+1.json"}


def test_a_source_that_cannot_be_read_stops_no_other(ask):
    result = ask(CHAIN, "review --format csv absent.yaml")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert result.exit_code == 2
    assert [(row["source"], bool(row["doubt"])) for row in rows[:2]] == [
        ("absent.yaml", True),
        ("rbac.json", False),
    ]


def test_a_source_flag_is_never_dropped(run):
    result = run("can-i", "--batch", "a.jsonl", "--batch", "b.jsonl", "-f", "builtin")
    assert (result.exit_code, "--batch is given 2 times" in result.stderr) == (2, True)


def test_a_chain_that_takes_two_of_a_members_groups_is_found(ask):
    objects = [
        *granted("create rbac.authorization.k8s.io:clusterrolebindings", to="Group/devs", name="writer"),
        *granted("bind rbac.authorization.k8s.io:clusterroles", to="Group/ops", name="binder"),
    ]
    members = "user,group\nann,devs\nann,ops\nbob,devs\n"
    rows = ask(objects, "review --members people.csv --format json", members).json["rows"]
    assert {row["subject"] for row in rows if row["chain"]} == {"User/ann"}
    found = ask(objects, "who-can get secrets --indirectly --members people.csv --format json", members).json
    assert {"User/ann", "User/bob"} & set(found["subjects"]) == {"User/ann"}
    seen, people = view("rbac.json"), read_members(members, "people.csv")
    report = contents(
        seen, Answers(Linted([], []), list(ways_to(seen, ADMIN, people).chains.items())), people
    )
    assert "User/ann" in report["tables"]["admins"]["columns"]["subject"]["values"]


def test_members_never_stand_for_a_group_that_everybody_is_in(ask):
    objects = granted("get core:secrets", to="Group/system:authenticated")
    result = ask(objects, "review --members people.csv --format json", "ann,system:authenticated\n")
    assert [row["subject"] for row in result.json["rows"]] == ["Group/system:authenticated", "User/ann"]


@pytest.mark.parametrize(
    ("members", "warnings"),
    [
        ("devs,ann\n", 1),
        ('ann,"ops; devs"\n', 1),
        ("backend,devs\nann,backend\n", 1),
        ('ann,devs\nann,ann\ndevs,devs\nbob,"CN=devs,OU=x"\n', 0),
    ],
)
def test_people_are_not_left_out_of_a_review_in_silence(ask, members, warnings):
    result = ask(CHAIN, "review --members people.csv --format json", members)
    assert [each["code"] for each in result.json["doubts"]] == ["misspelt-member"] * warnings


@pytest.mark.parametrize("left_out", ["ClusterRoleBinding", "RoleBinding", None])
def test_a_review_of_part_of_a_dump_says_so(ask, left_out):
    dump = [to_manifest(each) for each in load("builtin").rbac if each.kind != left_out]
    doubts = ask(dump, "review --format json").json["doubts"]
    assert [each["code"] for each in doubts] == ["partial-dump"] * bool(left_out)


TWO_GROUPS = "user,group\nann,one\nann,two\nbob,one\n"


def test_a_member_of_two_groups_reaches_what_neither_does(ask):
    objects = granted("create rbac:clusterrolebindings", to="Group/one", name="writer")
    objects += granted("bind rbac:clusterroles cluster-admin", to="Group/two", name="binder")
    found = ask(objects, "who-can delete nodes --indirectly --members people.csv --format json", TWO_GROUPS)
    assert {"User/ann", "User/bob"}.intersection(found.json["subjects"]) == {"User/ann"}


@pytest.mark.parametrize("group", ["one", "system:authenticated"])
def test_constrained_impersonation_needs_both_halves_from_any_of_ones_groups(ask, group):
    objects = granted("impersonate:user-info authentication.k8s.io:users root", to=f"Group/{group}")
    objects += granted("impersonate-on:user-info:get core:secrets", to="Group/two", name="on")
    objects += [binding("root", "cluster-admin", "root")]
    question = "can-i get secrets --indirectly --release 1.36 --as ann --as-group one"
    assert ask(objects, f"{question} --as-group two").exit_code == 0
    assert ask(objects, question).exit_code == 1


def test_every_column_of_groups_is_read():
    members = read_members("user,group1,group2\nbob,devs,ops\nann,,ops\n", "m.csv")
    groups = {user.name: {each.name for each in members.groups_of(user)} for user in members.users}
    assert groups == {"bob": {"devs", "ops"}, "ann": {"ops"}}
