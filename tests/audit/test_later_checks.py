"""Refusals that come after authorization: owner references and escalation."""

import json

import pytest

from tests.audit.logs import OWNER_REFUSAL, USER, event, lacking, lines

JOBS = 'allow("create").on("batch", "jobs")'
ROLES = 'allow("create").on("rbac.authorization.k8s.io", "roles", "rolebindings")'
WIDGETS = ["update ex.io:widgets/finalizers @shop x1"]


def refused_job(*owners):
    body = {"metadata": {"ownerReferences": owners}} if owners else None
    return lines(event("create", "jobs.batch", code=403, message=OWNER_REFUSAL, requestObject=body))


def owner(kind, version="ex.io/v1", blocks=True):
    return {"apiVersion": version, "kind": kind, "name": "w", "blockOwnerDeletion": blocks}


def escalation(resource="roles"):
    return (
        f'{resource}.rbac.authorization.k8s.io "r" is forbidden: '
        f'user "{USER}" (groups=["system:authenticated"]) '
        "is attempting to grant RBAC permissions not currently held:\n"
        '{APIGroups:[""], Resources:["pods"], Verbs:["get" "list"]}\n'
        '{APIGroups:["apps"], Resources:["*"], Verbs:["get"]}'
    )


def test_the_body_of_the_request_names_the_owners(audit):
    log = refused_job(owner("Widget"), owner("Node", "v1"), owner("Secret", "v1", blocks=False))
    assert lacking(audit(log, JOBS)) == ["update :nodes/finalizers x1", *WIDGETS]


def test_an_owner_that_the_policy_allows_is_not_missing(audit):
    result = audit(refused_job(owner("Widget")), JOBS, 'as_owner("ex.io", "widgets").named("w")')
    assert result.exit_code == 0


@pytest.mark.parametrize(
    "rule", ['allow("update").on("ex.io", "widgets/status")', 'as_owner("ex.io", "widgets").when(SNAPSHOTS)']
)
def test_the_policy_can_show_the_owner(audit, rule):
    assert lacking(audit(refused_job(), JOBS, rule)) == WIDGETS


@pytest.mark.parametrize(
    "rule",
    [
        'allow("list").on("ex.io", "widgets")',
        'as_owner("batch", "jobs")',
        'as_owner("ex.io", "widgets")',
        'allow("update").on("ex.io", "widgets/status", "gadgets/status")',
    ],
)
def test_an_owner_that_nothing_shows_is_unexplained(audit, rule):
    result = audit(refused_job(), JOBS, rule)
    assert (result.exit_code, lacking(result)) == (1, [])
    (unexplained,) = result.json["unexplained"]
    assert unexplained["user"] == USER
    assert "owner's /finalizers" in unexplained["message"]


@pytest.mark.parametrize(
    "line",
    [
        json.dumps(
            {
                "controllerGroup": "ex.io",
                "controllerKind": "Widget",
                "namespace": "shop",
                "error": OWNER_REFUSAL,
            }
        ),
        f"E0301 err={json.dumps(OWNER_REFUSAL)} "
        'controllerGroup="ex.io" controllerKind="Widget" namespace="shop"',
        f'Event(v1.ObjectReference{{Kind:"Widget", Namespace:"shop", APIVersion:"ex.io/v1"}}): '
        f"{OWNER_REFUSAL}",
        f"cannot make a Job for Widget shop/w: {OWNER_REFUSAL}",
    ],
)
def test_a_plain_log_shows_the_owner_and_the_policy_shows_the_user(audit, line):
    result = audit(line, JOBS, 'allow("list").on("ex.io", "widgets")')
    assert (lacking(result), result.json["missing"][0]["user"]) == (WIDGETS, USER)


def test_a_refusal_that_several_users_could_have_met_is_unexplained(audit):
    other = f'Controller("other", {JOBS})'
    result = audit(f"for Service shop/web: {OWNER_REFUSAL}", JOBS, members=other)
    assert (result.exit_code, lacking(result)) == (1, [])
    assert "update services/finalizers" in result.json["unexplained"][0]["message"]


def test_a_refusal_is_not_laid_on_a_builtin_controller_that_the_line_does_not_name(audit):
    assert audit(OWNER_REFUSAL).json["unexplained"][0]["user"] is None
    assert audit(f'{OWNER_REFUSAL} logger="cronjob-controller"').json["unexplained"] == []


def test_changing_owners_takes_delete(audit):
    message = (
        """jobs.batch "j" is forbidden: cannot set an ownerRef on a resource you can't delete: , <nil>"""
    )
    result = audit(lines(event("update", "jobs.batch", "j", code=403, message=message)))
    assert lacking(result) == ["delete batch:jobs j @shop x1", "update batch:jobs j @shop x1"]


def test_an_escalation_lists_what_the_policy_still_lacks(audit):
    log = lines(event("create", "roles.rbac.authorization.k8s.io", code=403, message=escalation()))
    result = audit(log, ROLES, 'allow("get").on("", "pods")', 'allow("get").on("apps", "deployments")')
    assert lacking(result) == ["list :pods @shop x1", "get apps:* @shop x1"]


@pytest.mark.parametrize("prefix", ["", "\t", "2025-03-01T10:00:00Z "])
def test_an_escalation_spans_the_lines_of_a_plain_log(audit, prefix):
    log = "".join(f"{prefix}{line}\n" for line in f"{escalation('clusterroles')}\nretrying".split("\n"))
    assert lacking(audit(log)) == ["get :pods x1", "list :pods x1", "get apps:* x1"]


@pytest.mark.parametrize(("bindable", "exit_code"), [("view", 0), ("edit", 1)])
def test_bind_on_that_role_mends_an_escalation(audit, bindable, exit_code):
    refused = event(
        "create",
        "rolebindings.rbac.authorization.k8s.io",
        code=403,
        message=escalation("rolebindings"),
        requestObject={"roleRef": {"kind": "ClusterRole", "name": "view"}},
    )
    bind = f'allow("bind").on("rbac.authorization.k8s.io", "clusterroles").named("{bindable}")'
    assert audit(lines(refused), ROLES, bind).exit_code == exit_code
