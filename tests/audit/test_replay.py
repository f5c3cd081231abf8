import pytest

from rbacgen.analyses.audit import tally
from rbacgen.analyses.audit.logs import stages
from rbacgen.analyses.audit.logs.events import decode_event, request_of
from rbacgen.model.matching import Request
from tests.audit.logs import USER, decided, denial, event, lacking, lines, received

PODS = 'allow("get").on("", "pods")'


def test_only_what_the_policy_lacks_is_reported_with_a_count_and_its_first_example(audit):
    log = lines(event("get", "pods", "a"), event("list", "pods", code=403), event("list", "pods", code=404))
    result = audit(log, PODS)
    assert (result.exit_code, lacking(result)) == (1, ["list :pods @shop x2"])
    assert result.json["missing"][0]["user"] == USER
    assert result.json["missing"][0]["example"]["line"] == 2


def test_a_refusal_that_the_policy_has_mended_is_only_summarised(audit):
    result = audit(lines(event("get", "pods", "a", code=403)), PODS, text=True)
    assert result.exit_code == 0
    assert "The cluster refused 1 request that the source allows" in result.stdout


@pytest.mark.parametrize("order", ["rsc", "sc", "rs", "rc", "c", "r", "csr", "rscrsc"])
def test_the_stages_of_a_request_count_once(audit, order):
    complete = event("watch", "pods")
    by_letter = {"r": received(complete), "s": complete | {"stage": "ResponseStarted"}, "c": complete}
    assert lacking(audit(lines(*map(by_letter.get, order)))) == ["watch :pods @shop x1"]


def test_a_watch_counts_once_however_many_requests_it_outlasts(audit, monkeypatch):
    monkeypatch.setattr(stages, "WINDOW", 3)
    watch = event("watch", "pods")
    between = [received(event("list", "pods")) for _ in range(20)]
    result = audit(lines(watch | {"stage": "ResponseStarted"}, *between, watch))
    assert lacking(result) == ["list :pods @shop x20", "watch :pods @shop x1"]


def test_a_reused_audit_id_hides_no_other_request(audit):
    log = lines(event("get", "pods", "a", auditID="same"), event("list", "secrets", auditID="same"))
    assert lacking(audit(log, PODS)) == ["list :secrets @shop x1"]


def test_the_impersonated_user_is_the_one_who_needs_the_permission(audit):
    as_backup = event("list", "pods", user="admin", impersonatedUser={"username": USER})
    as_other = event("list", "secrets", impersonatedUser={"username": "ann"})
    result = audit(lines(received(as_other), as_backup, as_other))
    assert lacking(result) == ["list :pods @shop x1"]


def test_refused_impersonation_lacks_impersonate_and_not_the_request(audit):
    message = (
        f'users "ann" is forbidden: User "{USER}" cannot impersonate resource "users" in API group "" '
        "at the cluster scope"
    )
    result = audit(lines(event("list", "secrets", code=403, message=message, annotations=None)))
    assert lacking(result) == ["impersonate :users ann x1"]


def test_refused_impersonation_without_a_message_is_unexplained(audit):
    result = audit(lines(event("list", "secrets", code=403, annotations=None)))
    assert (result.exit_code, lacking(result), len(result.json["unexplained"])) == (1, [], 1)


def test_a_refusal_after_impersonation_needs_no_decision_to_be_read(audit):
    refused = event("list", "pods", user="admin", code=403, annotations=None)
    result = audit(lines(refused | {"impersonatedUser": {"username": USER}}))
    assert (lacking(result), result.json["unexplained"]) == (["list :pods @shop x1"], [])


def test_a_create_has_no_name_unless_it_is_of_a_subresource(audit):
    log = lines(event("create", "pods", "a", code=201), event("create", "pods/eviction", "a", code=201))
    result = audit(log, 'allow("create").on("", "pods", "pods/eviction").named("a")')
    assert lacking(result) == ["create :pods @shop x1"]


def test_names_and_namespaces_are_told_apart(audit):
    asked = [("a", "shop"), ("b", "shop"), ("a", "ops"), ("", "shop"), ("a", "shop")]
    log = lines(*(event("list", "secrets", *each) for each in asked))
    result = audit(log, 'allow("list").on("", "secrets").named("a").within("shop")')
    assert lacking(result) == [
        "list :secrets a @ops x1",
        "list :secrets @shop x1",
        "list :secrets b @shop x1",
    ]


def test_a_namespace_from_the_body_of_a_cluster_scoped_object_is_dropped(audit):
    log = lines(event("create", "nodes", "n", "ops", requestURI="/api/v1/nodes?x=/namespaces/"))
    assert lacking(audit(log, 'allow("create").on("", "nodes").within("ops")')) == ["create :nodes x1"]


@pytest.mark.parametrize(
    ("verb", "uri", "expected"),
    [
        ("get", "/metrics/a%20b?x=1", Request("get", url="/metrics/a b")),
        ("get", "/apis/apps/v1", Request("get", url="/apis/apps/v1")),
        ("get", "/api/v1/namespaces/a", Request("get", "", "namespaces", "", "a", "a")),
        ("get", "/api/v1/namespaces/a/pods/p/log", Request("get", "", "pods", "log", "p", "a")),
        ("watch", "/apis/batch/v1/watch/jobs", Request("watch", "batch", "jobs")),
        ("list", "/api/v1/nodes?fieldSelector=metadata.name%3Dn", Request("list", "", "nodes", "", "n")),
    ],
)
def test_an_event_with_no_object_is_read_from_its_uri(verb, uri, expected):
    assert request_of(decode_event(lines(event(verb, uri)))) == expected


def test_discovery_is_allowed_by_the_builtin_policy_beneath(audit):
    assert lacking(audit(lines(event("get", "/apis?timeout=32s"), event("get", "/metrics")))) == [
        "get /metrics x1"
    ]


def test_an_apply_that_makes_the_object_needs_create_too(audit):
    log = lines(
        event("patch", "secrets", "a", code=201),
        event("patch", "secrets", "b", code=403, message='secrets "b" is forbidden: '),
        event("patch", "secrets", "c", code=403, message='secrets "c" is forbidden: exceeded quota: q'),
    )
    result = audit(log, 'allow("patch").on("", "secrets")')
    assert lacking(result) == ["create :secrets a @shop x1", "create :secrets b @shop x1"]


def test_a_websocket_session_needs_create_too(audit):
    log = lines(event("get", "pods/exec", "a", code=403, message='pods "a" is forbidden: '))
    assert lacking(audit(log, 'allow("get").on("", "pods/exec")')) == ["create :pods/exec a @shop x1"]


@pytest.mark.parametrize(
    "fields",
    [
        {"annotations": decided("allow", "")},
        {"annotations": decided("allow", "a webhook says so")},
    ],
)
def test_what_another_authorizer_allowed_is_summarised(audit, fields):
    result = audit(lines(event("list", "secrets", **fields)), flags=["--no-builtin"])
    assert (result.exit_code, result.json["summary"]["other_authorizers"]) == (0, 1)


@pytest.mark.parametrize(
    ("flags", "users"),
    [([], [USER]), (["--user", "ann"], ["ann"]), (["--user", "*"], ["ann", USER])],
)
def test_other_users_are_summarised_unless_asked_for(audit, flags, users):
    result = audit(lines(event("list", "pods", user="ann", code=403), event("list", "pods")), flags=flags)
    assert [each["user"] for each in result.json["missing"]] == users
    assert [each["user"] for each in result.json["other_users"]] == sorted({"ann", USER} - set(users))


def test_an_account_in_another_namespace_than_the_default_gets_a_hint(project, run):
    project.write({"sa.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: backup}}"})
    log = lines(event("list", "pods", code=403))
    stderr = run("audit", "-", "-f", "sa.yaml", input=log).stderr
    assert "pass --default-namespace ops" in stderr
    assert "no request was checked" in stderr
    placed = run("audit", "-", "-f", "sa.yaml", "--default-namespace", "ops", input=log)
    assert (placed.exit_code, placed.stderr) == (1, "")


def test_a_misspelt_user_is_an_error_and_not_a_pass(audit):
    result = audit(lines(event("list", "pods")), flags=["--user", USER[:-1]])
    assert result.exit_code == 2
    assert f"Did you mean {USER}?" in result.stderr


def test_a_group_that_the_source_binds_concerns_its_members(audit):
    member = event("list", "pods") | {"user": {"username": "ann", "groups": ["dev"]}}
    result = audit(lines(member), members=f'ClusterRole("dev", {PODS}).bound_to(UserGroup("dev"))')
    assert lacking(result) == ["list :pods @shop x1"]


def test_the_discovery_that_everybody_has_does_not_make_builtin_concern_everybody(audit):
    result = audit(lines(event("list", "pods")), flags=["-f", "builtin"], text=True)
    assert (result.exit_code, "[nothing-checked]" in result.stdout) == (1, True)
    assert "No request concerns the source." in result.stdout


def test_many_names_or_namespaces_become_one_entry(audit):
    log = lines(
        *(event("get", "pods", f"p{n}") for n in range(50)),
        *(event("list", "secrets", "", f"n{n}") for n in range(50)),
    )
    result = audit(log)
    assert lacking(result) == ["get :pods @shop x50", "list :secrets x50"]
    assert all(each["widened"] for each in result.json["missing"])


def test_what_is_past_the_limit_of_entries_is_counted(audit, monkeypatch):
    monkeypatch.setattr(tally, "MOST_ENTRIES", 2)
    result = audit(lines(*(event("get", f"/{path}") for path in "abcda")))
    assert (lacking(result), result.json["summary"]["omitted"]) == (["get /a x2", "get /b x1"], 2)


def test_a_plain_log_is_replayed_too(audit):
    log = "\n".join(
        ["starting", denial("list", "pods"), denial("get", "pods"), denial("list", "x", user="ann")]
    )
    result = audit(log, PODS)
    assert lacking(result) == ["list :pods @shop x1"]
    assert result.json["other_users"] == [{"user": "ann", "count": 1}]


def test_a_kubelet_refusal_is_met_by_either_subresource(audit):
    log = f"Forbidden (user={USER}, verb=get, resource=nodes, subresource(s)=[pods proxy])"
    assert lacking(audit(log)) == ["get :nodes/pods x1"]
    assert lacking(audit(log, 'allow("get").on("", "nodes/proxy")')) == []
