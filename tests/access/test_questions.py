import json

import pytest

from rbacgen.access.aggregation import effective_rules
from rbacgen.access.authorizer import Identity
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Key
from rbacgen.model.rbac import Rbac
from rbacgen.schemas import validator
from rbacgen.sources.read.manifests import read_data
from tests.support.manifests import as_file, binding, granted, role


@pytest.fixture
def ask(run):
    return lambda objects, words: run(*words.split(), "-f", "-", input=as_file(objects))


def test_every_recorded_answer_of_the_server_agrees(run, reference):
    folder = reference / "kubernetes/decisions"
    recorded = [
        json.loads(line)["status"]["allowed"] for line in (folder / "reviews.jsonl").read_bytes().splitlines()
    ]
    result = run("can-i", "--batch", folder / "reviews.jsonl", "-f", folder / "objects.yaml")
    # Some of its bindings refer to no role, which leaves a no in doubt outside a whole cluster.
    assert (result.exit_code, len(recorded), "[unknown-role]" in result.stderr) == (1, 3000, True)
    assert result.stdout.split() == ["yes" if allowed else "no" for allowed in recorded]


AUDIENCE = "request-serviceaccounts-token-audience"
SIGNER = "request-serviceaccounts-podcertificate-signer"
LEASE = "get,update,create coordination.k8s.io:leases lock"


@pytest.mark.parametrize(
    ("rule", "question", "answer", "words"),
    [
        ("get core:pods", "get pods/exec", "no", "exec is read as a subresource of pods"),
        (f"{AUDIENCE} core:sts.example.com", f"{AUDIENCE} sts.example.com", "yes", "core API group"),
        (f"{SIGNER} certificates.k8s.io:a.io", f"{SIGNER} a.io.certificates.k8s.io", "yes", "on a.io, API"),
        (f"{SIGNER} certificates.k8s.io:a.io", f"{SIGNER} a.io", "yes", "on a.io, API"),
        ("* authentication.k8s.io:users", "impersonate:user-info users bob", "yes", "authentication.k8s.io"),
        ("* authentication.k8s.io:serviceaccounts", "impersonate:serviceaccount sa ci", "yes", "named ci"),
        ("* core:nodes", "impersonate:arbitrary-node nodes", "no", "API group authentication.k8s.io"),
        ("get core:pods/*", "get pods/log", "no", "pods/* is no wildcard"),
        ("get core:*/log", "get pods/log", "yes", "Rule: get on */log (<stdin>:1)"),
        (LEASE, "create leases lock", "no", "carries no name"),
        (LEASE, "update leases lock", "yes", "named lock"),
        (LEASE, "update leases other", "no", "only for certain names"),
        (
            "create,patch core:events",
            "create events.events.k8s.io",
            "no",
            "another API group, the core group",
        ),
        ("list extensions:deployments", "list deploy", "no", "another API group, extensions"),
        ("list apps:deployments", "list Deployment", "yes", "API group apps"),
        ("list apps:deployments", "list deployments.v1.apps", "yes", "ClusterRoleBinding/r"),
        ("get core:pods", "list pods", "no", "with other verbs"),
        ("get core:secrets", "get secrts", "no", "Did you mean secrets?"),
        ("get ex.io:widgets", "get widgets", "no", "another API group, ex.io"),
        ("get /metrics", "GET /metrics?x=1", "yes", "the URL /metrics"),
        ("get core:pods", "create selfsubjectaccessreviews", "yes", "Group/system:authenticated"),
    ],
)
def test_can_i_answers_and_explains(ask, rule, question, answer, words):
    result = ask(granted(rule), f"can-i {question} --as ann")
    assert (result.stdout.split()[0], result.exit_code) == (answer, int(answer == "no"))
    assert words in result.stdout


@pytest.mark.parametrize(
    ("question", "answer", "words"),
    [
        ("get pods -n east", "yes", "RoleBinding/east/r"),
        ("get pods -n west", "no", "only in the namespace east"),
        ("get pods", "no", "no namespace"),
        ("get nodes -n east", "no", "nodes are cluster-scoped"),
        ("get namespaces east", "yes", "inside itself"),
        ("get namespaces west -n east", "no", "in west"),
        ("get /metrics -n east", "no", "never grants a URL"),
    ],
)
def test_a_role_binding_grants_only_what_lies_in_its_namespace(ask, question, answer, words):
    objects = granted("get core:pods,nodes,namespaces", "get /metrics", namespace="east")
    result = ask(objects, f"can-i {question} --as ann")
    assert result.stdout.split()[0] == answer
    assert words in result.stdout


@pytest.mark.parametrize(
    ("user", "given", "groups"),
    [
        ("ann", ["devs"], ("devs", "system:authenticated")),
        ("system:anonymous", [], ("system:unauthenticated",)),
        (
            "system:serviceaccount:a:b",
            [],
            ("system:serviceaccounts", "system:serviceaccounts:a", "system:authenticated"),
        ),
        ("system:serviceaccount:a:b", ["devs"], ("devs", "system:authenticated")),
    ],
)
def test_implicit_groups_are_those_of_impersonation(user, given, groups):
    assert Identity.authenticated(user, given).groups == groups


def test_masters_need_no_binding(ask):
    assert ask([role("r")], "can-i delete nodes --as x --as-group system:masters --no-builtin").exit_code == 0


def test_a_no_names_the_gate_and_a_yes_the_condition_and_reason(run):
    question = [
        "can-i",
        "list",
        "servicecidrs",
        "--as",
        "system:serviceaccount:kube-system:service-cidrs-controller",
    ]
    assert "--feature-gates MultiCIDRServiceAllocator=true" in run(*question, "-f", "builtin@1.32").stdout
    assert "When: MultiCIDRServiceAllocator" in run(*question, "-f", "builtin@1.33").stdout


def test_an_accounts_bare_name_gets_a_hint(ask):
    result = ask(granted("get core:pods", to="ServiceAccount/ops/bot"), "can-i get pods --as bot")
    assert "did you mean --as system:serviceaccount:ops:bot?" in result.stdout


@pytest.mark.parametrize(
    "line",
    ["{", "{}", '{"spec": {"user": "a"}}', '{"spec": {"user": "a", "resourceAttributes": {"verbs": "get"}}}'],
)
def test_a_bad_review_is_a_located_error_and_no_answers(run, line):
    good = '{"spec": {"user": "a", "nonResourceAttributes": {"verb": "get", "path": "/"}}}'
    result = run("can-i", "--batch", "-", "-f", "builtin", input=f"\ufeff{good}\r\n\r\n{line}\r\n")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "<stdin>:3: this is no SubjectAccessReview" in result.stderr


@pytest.mark.parametrize(
    ("user", "namespace", "is_doubted"),
    [("ann", "east", True), ("ann", "west", False), ("bob", "east", False)],
)
def test_a_batch_doubts_only_a_no_that_a_missing_role_could_change(
    run, tmp_path, user, namespace, is_doubted
):
    objects = tmp_path / "objects.yaml"
    objects.write_text(as_file([binding("b", "absent", "ann", namespace="east")]))
    asked = {"verb": "get", "resource": "pods", "namespace": namespace}
    review = json.dumps({"spec": {"user": user, "resourceAttributes": asked}})
    result = run("can-i", "--batch", "-", "-f", objects, input=review)
    assert result.stdout == "no\n"
    assert ("ClusterRole/absent" in result.stderr, bool(result.exit_code)) == (is_doubted, is_doubted)


def test_who_can_follows_a_role_binding_in_its_namespace_only(ask):
    objects = granted("get core:secrets one", "get core:secrets", namespace="east")
    objects += granted("get core:secrets one", to="bob", name="named")

    def subjects(flags):
        return ask(objects, f"who-can get secrets {flags} --no-builtin --format json").json["subjects"]

    assert subjects("-n east") == ["User/ann"]
    assert subjects("-n west") == subjects("") == []
    assert subjects("one -n west") == ["User/bob"]
    assert subjects("--anywhere") == ["User/ann", "User/bob"]
    assert "2 more subjects" in ask(objects, "who-can get secrets --no-builtin").stderr


def test_describe_is_a_sorted_table_with_scopes(ask):
    objects = granted("list apps:deployments", "get,impersonate core:serviceaccounts bot")
    objects += granted("* core:pods", "get /metrics", name="local", namespace="east")
    rows = [" ".join(line.split()) for line in ask(objects, "describe ann --no-builtin").stdout.splitlines()]
    assert rows == [
        "User/ann",
        "",
        "RESOURCE SCOPE get list watch create update patch delete deletecollection OTHER VIA",
        'serviceaccounts named "bot" cluster-wide x . . . . . . . impersonate r',
        "deployments.apps cluster-wide . x . . . . . . r",
        "pods in east x x x x x x x x * local",
    ]


def test_describe_refuses_an_unknown_or_ambiguous_name(ask):
    objects = [role("reader", namespace="a"), role("reader", namespace="b")]
    assert "Role/a/reader, Role/b/reader" in ask(objects, "describe reader").stderr
    assert "Did you mean reader?" in ask(objects, "describe raeder").stderr


@pytest.mark.parametrize(
    "words", ["can-i get pods --as ann", "can-i list pods --as ann", "who-can get pods", "describe r"]
)
def test_json_answers_follow_their_schemas(ask, words):
    validator(words.split()[0]).validate(ask(granted("get core:pods"), f"{words} --format json").json)


def test_a_name_cannot_repaint_the_terminal(ask):
    objects = granted("get core:pods", name="\x1b[2Jr", to="\x9bann")
    for words in ("who-can get pods", "describe \x9bann", "can-i get pods --as \x9bann"):
        output = ask(objects, words).stdout
        assert "\\x1b[2Jr" in output
        assert not {"\x1b", "\x9b"} & set(output)


def rules_of(name, *objects):
    rbac = Rbac(read_data(objects, "f").objects)
    return [in_words(rule) for rule in effective_rules(rbac)[Key("ClusterRole", "", name)]]


def test_aggregation_replaces_a_roles_rules_unless_nothing_feeds_it():
    top, feeder = (
        role("top", "get core:nodes", selects={"a": "1"}),
        role("f", "get core:pods", labels={"a": "1"}),
    )
    assert rules_of("top", top, feeder) == ["get on pods"]
    assert rules_of("top", top) == ["get on nodes"]


def test_what_a_server_stored_in_an_aggregated_role_counts():
    top, feeder = (
        role("top", "get core:nodes", selects={"a": "1"}),
        role("f", "get core:pods", labels={"a": "1"}),
    )
    top["metadata"]["uid"] = "u"
    assert rules_of("top", top, feeder) == ["get on pods", "get on nodes"]


def test_an_aggregation_cycle_ends():
    one, two = (
        role("one", selects={"b": "1"}, labels={"a": "1"}),
        role("two", selects={"a": "1"}, labels={"b": "1"}),
    )
    assert rules_of("one", one, two, role("f", "get core:pods", labels={"a": "1"})) == ["get on pods"]


def test_a_source_feeds_the_built_in_roles(ask):
    feeder = role("f", "get ex.io:widgets", labels={"rbac.authorization.k8s.io/aggregate-to-view": "true"})
    assert ask([feeder, binding("b", "admin", "ann")], "can-i get widgets.ex.io --as ann").exit_code == 0


def test_a_no_names_the_gate_of_the_bootstrap_policy_beneath(ask):
    question = "can-i list resourceclaims --as ann --feature-gates DynamicResourceAllocation=false"
    assert "Near miss: builtin allows it with" in ask([binding("b", "view", "ann")], question).stdout


def test_a_local_review_is_not_answered_for_another_namespace(run):
    spec = {"user": "ann", "resourceAttributes": {"verb": "get", "resource": "pods"}}
    review = json.dumps({"metadata": {"namespace": "web"}, "spec": spec})
    assert "metadata.namespace differs" in run("can-i", "--batch", "-", "-f", "builtin", input=review).stderr


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (
            "can-i get pods -n web --as ServiceAccount/web/ci",
            "did you mean --as system:serviceaccount:web:ci?",
        ),
        (
            "can-i get nodes -n web --as system:serviceaccount:web:ci",
            "never grants a cluster-scoped resource",
        ),
        ("can-i exec pods --as ann", "exec is a subresource: ask about pods/exec"),
        ("can-i gte pods --as ann", "gte is no verb of pods. Did you mean get?"),
        ("can-i get certificates --as ann", "For a custom resource, write certificates.GROUP."),
        ("who-can * secrets", "* is taken literally"),
    ],
)
def test_a_question_that_is_likely_not_what_was_meant_gets_a_hint(ask, question, words):
    assert (
        words
        in ask(granted("get core:pods,nodes", to="ServiceAccount/web/ci", namespace="web"), question).stdout
    )


def test_describe_marks_what_no_request_can_use(ask):
    objects = [
        role("r", "get core:nodes", "get,create core:secrets s"),
        binding("b", "r", "ann", namespace="web"),
    ]
    lines = [line.split() for line in ask(objects, "describe ann --no-builtin").stdout.splitlines()]
    assert lines[3][:5] == ["nodes", "in", "web", "(x)", "."]
    assert lines[4][5:9] == ["x", ".", ".", "(x)"]


def test_a_table_too_wide_for_the_terminal_becomes_a_list(ask, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    objects = granted("get,list,bind apps:deployments")
    assert ask(objects, "describe ann --no-builtin").stdout.splitlines()[2:] == [
        "deployments.apps, cluster-wide",
        "  get, list, bind (via r)",
    ]
    assert "User/ann, cluster-wide\n  Cluster" in ask(objects, "who-can get deploy --no-builtin").stdout
