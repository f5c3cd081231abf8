"""Managed clouds' logs and tables of requests."""

import json
from functools import cache

import pytest

from rbacgen.api import audit as audit_logs
from rbacgen.api import view
from tests.audit import exports
from tests.audit.exports import EXPORTS, aks, as_csv, gke
from tests.audit.logs import OWNER_REFUSAL, USER, decided, denial, event, lacking, lines, policy

RULES = (
    'allow("get", "delete").on("", "pods")',
    'allow("*").on("batch", "*")',
    'as_owner("ex.io", "widgets")',
)
AS_BACKUP = {"user": "admin", "impersonatedUser": {"username": USER}}
EVENTS = [
    event("get", "pods", "web"),
    event("get", "pods", "web"),
    event("list", "secrets", namespace=""),
    event("create", "configmaps", "made", code=201),
    event("create", "namespaces", "new", namespace="", code=201),
    event("update", "namespaces/finalize", "old", "old", requestURI="/api/v1/namespaces/old/finalize"),
    event("patch", "widgets.ex.io/status", "a,b"),
    event("get", "clusterroles.rbac.authorization.k8s.io", "system:zoë", namespace=""),
    event("create", "pods/exec", "web", code=101),
    event("get", "/metrics"),
    event(
        "watch", "services", code=403, message=denial("watch", "services"), annotations=decided("forbid", "")
    ),
    event("create", "jobs.batch", code=403, message=OWNER_REFUSAL),
    event("delete", "secrets", "key", **AS_BACKUP),
    event(
        "list",
        "leases",
        **AS_BACKUP,
        code=403,
        message=denial("list", "leases"),
        annotations=decided("forbid", ""),
    ),
    event("list", "nodes", namespace="", annotations=decided("allow", "access granted by IAM permissions.")),
    event("list", "pods", user="ann", annotations=decided("allow", 'RBAC: allowed by "b" to User "ann"')),
    event("delete", "jobs.batch", "j", requestReceivedTimestamp="2025-03-02T10:00:00.000000Z"),
]
WRITES = [event("delete", "pods", "web"), event("create", "jobs.batch", code=201)]


@pytest.fixture(scope="module")
def findings_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    (folder / "policy.py").write_text(policy(*RULES))
    sources = view(f"py:{folder / 'policy.py'}")

    @cache
    def findings(text):
        (folder / "log").write_bytes(text.encode())
        report = audit_logs([folder / "log"], sources, unused=True, shrink="backup").as_json()
        for each in (*report["missing"], *report["unexplained"]):
            del each["example"]
        return report | {"warnings": None}

    return findings


def test_the_requests_give_these_findings(audit):
    result = audit(lines(*EVENTS), *RULES)
    assert lacking(result) == [
        "create :configmaps @shop x1",
        "list :leases @shop x1",
        "create :namespaces x1",
        "update :namespaces/finalize old @old x1",
        "create :pods/exec web @shop x1",
        "list :secrets x1",
        "delete :secrets key @shop x1",
        "watch :services @shop x1",
        "patch ex.io:widgets/status a,b @shop x1",
        "get rbac.authorization.k8s.io:clusterroles system:zoë x1",
        "get /metrics x1",
    ]
    summary = result.json["summary"]
    assert (summary["other_users"], summary["other_authorizers"], summary["seconds"]) == (1, 1, 86_400)


@pytest.mark.parametrize("export", EXPORTS)
def test_the_same_requests_give_the_same_findings_in_every_format(findings_in, export):
    assert findings_in(EXPORTS[export](EVENTS)) == findings_in(lines(*EVENTS))


@pytest.mark.parametrize(
    ("log", "remedy"),
    [
        (lines(*map(gke, WRITES)), "Data Access"),
        (lines(*(aks(e, "AKSAuditAdmin") for e in WRITES)), "not AKSAuditAdmin"),
    ],
)
def test_a_read_is_not_called_unused_where_the_provider_logs_none(audit, log, remedy):
    result = audit(log, *RULES, flags=["--unused"])
    assert (result.exit_code, result.json["unused"]) == (1, [])
    assert ("get", "pods") in [(each["verb"], each["resource"]) for each in result.json["unobservable"]]
    assert [(each["code"], remedy in each["remedy"]) for each in result.json["doubts"]] == [
        ("reads-not-logged", True)
    ]
    assert "Nothing is missing" not in audit(log, *RULES, text=True).stdout
    assert "left reads out of this log" in audit(log, *RULES, flags=["--shrink", "backup"], text=True).stdout


@pytest.mark.parametrize(
    "export", ["gcloud logging read", "Log Analytics' CSV", "Insights' CSV", "aws logs tail"]
)
def test_events_are_not_called_unused_in_a_providers_log(audit, export):
    result = audit(EXPORTS[export](EVENTS[:1]), 'allow("get").on("", "pods", "events")', flags=["--unused"])
    assert (result.json["unused"], result.json["doubts"]) == ([], [])
    assert "leaves out events" in result.stderr


def test_gke_names_the_group_that_let_a_user_in_and_no_other(audit):
    team = 'ClusterRole("team", allow("get").on("", "pods")).bound_to(UserGroup("devs"))'
    reason = 'RBAC: allowed by ClusterRoleBinding "team" of ClusterRole "team" to Group "devs"'
    member = event("list", "pods", user="ann@ex.io", annotations=decided("allow", reason))
    refused = event("list", "secrets", user="bob@ex.io", code=403)
    result = audit(lines(gke(member), gke(refused)), members=team)
    assert lacking(result) == ["list :pods @shop x1"]
    assert [each["code"] for each in result.json["doubts"]] == ["groups-not-logged"]


def test_a_clouds_other_logs_are_passed_over(audit):
    payload = {"serviceName": "container.googleapis.com", "methodName": "google.container.v1.GetCluster"}
    other = gke(EVENTS[0]) | {"protoPayload": gke(EVENTS[0])["protoPayload"] | payload}
    scheduler = {"logStreamName": "kube-scheduler-0a1b", "message": "I0301 started"}
    result = audit(lines(other, scheduler, gke(EVENTS[0])), *RULES, text=True)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "Nothing is missing.")


def test_a_request_is_read_whichever_google_service_logged_it(audit):
    entry = gke(EVENTS[2])
    entry["protoPayload"]["serviceName"] = "anthosgke.googleapis.com"
    assert lacking(audit(lines(entry))) == ["list :secrets x1"]


def without(fields, *names):
    return {k: without(v, *names) if isinstance(v, dict) else v for k, v in fields.items() if k not in names}


@pytest.mark.parametrize(
    "entry",
    [
        {"auditID": "1", "stage": "ResponseComplete"},
        without(EVENTS[2], "verb"),
        without(EVENTS[2], "username"),
        EVENTS[2] | {"objectRef": "secrets"},
        {"k8s_audit_id": "1", "k8s_request_uri": "/api/v1/secrets", "k8s_verb": "list"},
        without(gke(EVENTS[2]), "authenticationInfo"),
        without(gke(EVENTS[2]), "resourceName", "serviceName"),
        without(gke(EVENTS[9]), "resourceName"),
        aks(EVENTS[2]) | {"User": '{"username": "cut'},
        exports.cloudwatch(EVENTS[2]) | {"message": json.dumps(EVENTS[2])[:200]},
        {"user": USER, "verb": "list", "resource": "secrets", "count": "many"},
        {"user": USER, "verb": "list", "count": 3},
    ],
)
def test_an_entry_that_was_not_understood_forbids_success(audit, entry):
    log = lines(EVENTS[0], entry)
    result = audit(log, *RULES)
    assert result.exit_code == 1
    assert ("unread-event", 2) in [(each["code"], each["line"]) for each in result.json["doubts"]]
    assert "Nothing is missing" not in audit(log, *RULES, text=True).stdout
    assert audit(lines(entry), *RULES).exit_code == 2


@pytest.mark.parametrize("form", ["text", "yaml", "python"])
def test_a_shrunk_role_carries_the_doubt(audit, form):
    log = lines(EVENTS[0], without(EVENTS[2], "verb"))
    result = audit(log, *RULES, flags=["--shrink", "backup", "--format", form], text=True)
    assert (result.exit_code, "# Doubt: audit.log:2: could not read 1 line" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    "row", [f"{USER},list", f"{USER},list,pods,1,2", f'{USER},list,"pods"x,1', ",list,pods,1"]
)
def test_a_row_that_does_not_fit_its_header_forbids_success(audit, row):
    result = audit(f"user,verb,resource,count\n{USER},get,pods,1\n{row}\n", *RULES)
    assert (result.exit_code, [each["line"] for each in result.json["doubts"]]) == (1, [3])


@pytest.mark.parametrize(
    "log",
    [
        json.dumps({"entries": [gke(EVENTS[0])], "nextPageToken": "more"}),
        json.dumps(
            {"events": [exports.cloudwatch(EVENTS[0])], "searchedLogStreams": [], "NextToken": "more"}
        ),
        exports.query_results([exports.insights(EVENTS[0])], "Running"),
        exports.query_results([exports.insights(EVENTS[0])], "Cancelled"),
        exports.query_results([exports.insights(EVENTS[0]) | {"@ptr": "p"}]).replace(": 1.0", ": 2.0"),
        json.dumps(exports.log_analytics_api(EVENTS[:1]) | {"error": {"code": "PartialError"}}),
    ],
)
def test_an_export_that_says_there_is_more_forbids_success(audit, log):
    result = audit(log, *RULES)
    assert (result.exit_code, [each["code"] for each in result.json["doubts"]]) == (1, ["partial-log"])


@pytest.mark.parametrize(
    "table",
    [
        f"user,verb,resource,namespace,count\n{USER},list,deployments.apps,shop,1200\n",
        "\ufeffRequests in March\r\n\r\nUser;Verb;API Group;Resource;Namespace;Count\r\n"
        f'{USER};LIST;apps;deployments;shop;"1.200"\r\n;;;;;\r\n',
        f"user.username\tverb\trequestURI\tcount(*)\n{USER}\tlist\t/apis/apps/v1/namespaces/shop/deployments\t1200.0",
        as_csv(
            [{"n": 600, "namespace": "shop", "resource": "deployments.apps", "verb": "list", "user": USER}]
            * 2
        ),
    ],
)
def test_a_table_is_read_as_people_save_it(audit, table):
    result = audit(table)
    assert (lacking(result), result.json["doubts"]) == (["list apps:deployments @shop x1200"], [])


def test_a_count_may_have_an_exponent_and_an_unknown_column_is_named(audit):
    result = audit(f"user,verb,resource,sub,count\n{USER},list,secrets,x,1.2E+03\n")
    assert lacking(result) == ["list :secrets x1200"]
    assert "passed over the columns sub" in result.stderr


@pytest.mark.parametrize("entry", [lines(EVENTS[2]).replace("}\n", ",}"), str(EVENTS[2])])
def test_a_whole_event_that_is_no_json_forbids_success(audit, entry):
    result = audit(f"{lines(EVENTS[0])}{entry}\n{lines(EVENTS[1])}", *RULES)
    assert result.exit_code == 1
    assert ("unread-event", 2) in [(each["code"], each["line"]) for each in result.json["doubts"]]


@pytest.mark.parametrize(
    "log",
    [
        json.dumps([json.dumps(EVENTS[2])], indent=4),
        json.dumps(json.dumps(EVENTS[2])),
        f"EVENTS\t1\t1740823200000\tkube-apiserver-audit-0a\t{lines(EVENTS[2]).strip()}\t1740823200000\n",
        exports.query_results([exports.insights(EVENTS[2]) | {"@ptr": "p"}]),
        exports.query_results([{"user": USER, "verb": "list", "resource": "secrets"}]).replace("1.0", "9.0"),
        '"labels.""authorization.k8s.io/decision""",protoPayload.authenticationInfo.principalEmail,'
        "protoPayload.methodName,protoPayload.resourceName,protoPayload.request.data.a:b\n"
        f"allow,{USER},io.k8s.core.v1.secrets.list,core/v1/secrets,\n",
    ],
)
def test_an_export_is_read_whole_however_it_was_asked_for(audit, log):
    result = audit(log)
    assert lacking(result) == ["list :secrets x1"]
    assert {each["code"] for each in result.json["doubts"]} <= {"reads-not-logged"}


@pytest.mark.parametrize("written", [as_csv, lambda rows: lines(*rows)])
def test_no_part_of_a_request_is_dropped_from_a_table_in_silence(audit, written):
    row = {"user": USER, "verb": "get", "resource": "pods", "resource_name": "web", "count": 1}
    assert lacking(audit(written([row]))) == ["get :pods web x1"]
    result = audit(written([row | {"obj_subresource": "log"}]), *RULES)
    assert [each["code"] for each in result.json["doubts"]] == ["unknown-column"]


def test_a_patch_with_no_status_may_have_made_the_object(audit):
    def kept(log):
        result = audit(log, *RULES, flags=["--shrink", "backup"])
        assert result.exit_code == 0
        return [each["rule"]["verbs"] for each in result.json["shrunk"]["kept"] if "patch" in each["why"]]

    patch, create = event("patch", "jobs.batch", "j"), event("create", "jobs.batch", code=201)
    assert kept(lines(gke(EVENTS[0]), gke(patch))) == [["create"]]
    assert kept(f"user,verb,resource\n{USER},get,pods\n{USER},patch,jobs.batch\n") == [["create"]]
    assert kept(lines(gke(EVENTS[0]), gke(patch), gke(create))) == kept(lines(patch)) == []


@pytest.mark.parametrize(
    ("limit", "value", "codes"),
    [("_ROW_LIMITS", [3], ["partial-log"]), ("_AZ_LIMIT", 200, ["partial-log"]), ("_ROW_LIMITS", [4], [])],
)
def test_what_az_prints_may_have_been_cut(audit, monkeypatch, limit, value, codes):
    monkeypatch.setattr(f"rbacgen.analyses.audit.doubts.{limit}", value)
    row = {"TableName": "PrimaryResult", "username": USER, "Verb": "get", "url": "/api/v1/pods/web"}
    result = audit(json.dumps([row] * 3, indent=2), *RULES)
    assert [each["code"] for each in result.json["doubts"]] == codes


@pytest.mark.parametrize(("line", "exit_code"), [("I0301 server started", 0), ('b":"get","code":200}}', 1)])
def test_a_line_among_events_is_a_doubt_if_it_may_be_part_of_one(audit, line, exit_code):
    assert audit(f"{lines(EVENTS[0])}{line}\n{lines(EVENTS[1])}", *RULES).exit_code == exit_code


@pytest.mark.parametrize("absent", ["verb", "user"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_json_row_that_lacks_a_column_forbids_success(audit, absent, order):
    row = {"user": USER, "verb": "get", "resource": "pods"}
    rows = [row, {name: value for name, value in row.items() if name != absent}][::order]
    result = audit("".join(f"{json.dumps(each)}\n" for each in rows), *RULES)
    assert (result.exit_code, [each["code"] for each in result.json["doubts"]]) == (1, ["unread-event"])


def test_a_table_with_no_reads_cannot_show_them_unused(audit):
    def doubts(verb, *flags):
        result = audit(f"user,verb,resource\n{USER},{verb},pods\n", 'allow("*").on("", "pods")', flags=flags)
        return [each["code"] for each in result.json["doubts"]]

    assert doubts("delete", "--unused") == doubts("delete", "--shrink", "backup") == ["reads-not-logged"]
    assert doubts("delete") == doubts("list", "--unused") == []


def of_gke(cluster, request):
    return gke(request) | {"resource": {"type": "k8s_cluster", "labels": {"cluster_name": cluster}}}


def test_the_reads_of_one_log_do_not_vouch_for_another(audit):
    def doubts(*entries):
        return [each["code"] for each in audit(lines(*entries), *RULES, flags=["--unused"]).json["doubts"]]

    write, read = event("create", "jobs.batch", code=201), event("get", "pods", "web")
    assert doubts(of_gke("prod", write), of_gke("staging", read)) == ["reads-not-logged"]
    assert doubts(aks(write, "AKSAuditAdmin") | {"_ResourceId": "prod"}, aks(read)) == ["reads-not-logged"]
    assert doubts(of_gke("prod", write), of_gke("prod", read)) == []


def test_a_tables_url_gives_what_it_has_no_column_for(audit):
    table = f"user,verb,resource,url\n{USER},create,pods,/api/v1/namespaces/a/pods/x/exec\n"
    assert lacking(audit(table, 'allow("create").on("", "pods")')) == ["create :pods/exec x @a x1"]


@pytest.mark.parametrize("reason", ["null", "NotFound"])
def test_one_word_for_a_reason_is_no_other_authorizers(audit, reason):
    table = f"user,verb,resource,decision,reason\n{USER},delete,pods,allow,{reason}\n"
    assert lacking(audit(table)) == ["delete :pods x1"]


def test_an_impersonated_uid_and_extras_count_as_used(audit):
    other = {"username": "ann", "uid": "42", "extra": {"example.com/scopes": ["read"]}}
    log = lines(event("get", "pods", "web", impersonatedUser=other))
    shrunk = audit(log, 'allow("*").on("*", "*")', flags=["--shrink", "backup"], text=True).stdout
    assert "  - uids\n  - userextras/example.com/scopes\n" in shrunk


def test_writing_an_admission_policy_takes_reading_its_parameters(audit):
    log = lines(
        event("create", "validatingadmissionpolicies.admissionregistration.k8s.io", namespace="", code=201)
    )
    result = audit(log, 'allow("*").on("*", "*")', flags=["--shrink", "backup"])
    assert [each["code"] for each in result.json["doubts"]] == ["parameters-not-logged"]


@pytest.mark.parametrize("label", ["project_id", "location"])
def test_two_clusters_of_one_name_do_not_vouch_for_each_other(audit, label):
    entries = [
        of_gke("main", event("create", "jobs.batch", code=201)),
        of_gke("main", event("get", "pods", "web")),
    ]
    for number, each in enumerate(entries):
        each["resource"]["labels"][label] = f"place-{number}"
    doubts = audit(lines(*entries), *RULES, flags=["--unused"]).json["doubts"]
    assert [each["code"] for each in doubts] == ["reads-not-logged"]
