from tests.audit.logs import USER, denial, event, lines

UNUSED = ["--unused"]


def listed(result, field="unused"):
    return [
        " ".join(filter(None, (each["holder"], each["verb"], each["resource"], each["name"])))
        for each in result.json[field]
    ]


def test_each_verb_name_and_namespace_is_used_on_its_own(audit):
    result = audit(
        lines(event("get", "pods", "p"), event("get", "secrets", "a", "ops")),
        'allow("get", "delete").on("", "pods")',
        'allow("get").on("", "secrets").named("a", "b").within("ops", "shop")',
        flags=UNUSED,
    )
    assert result.exit_code == 0
    assert listed(result) == [
        "ClusterRole/backup delete pods",
        "Role/ops/backup get secrets b",
        "Role/shop/backup get secrets a",
        "Role/shop/backup get secrets b",
    ]


def test_every_permission_that_allows_a_request_is_used(audit):
    rules = ('allow("get").on("", "*")', 'allow("get").on("", "pods").within("shop")')
    assert listed(audit(lines(event("get", "pods", "p")), *rules, flags=UNUSED)) == []


def test_a_websocket_session_uses_create_as_well(audit):
    log = lines(event("get", "pods/exec", "p", code=101))
    rule = 'allow("get", "create").on("", "pods/exec")'
    assert listed(audit(log, rule, flags=UNUSED)) == []
    assert audit(log, 'allow("get").on("", "pods/exec")').exit_code == 0


def test_another_users_request_uses_nothing(audit):
    log = lines(event("get", "pods", "p", user="ann"))
    assert listed(audit(log, 'allow("get").on("", "pods")', flags=UNUSED)) == ["ClusterRole/backup get pods"]


def test_use_through_an_aggregated_role_counts_for_the_role_that_feeds_it(audit):
    members = (
        'ClusterRole("part", allow("get", "list").on("ex.io", "widgets"), labels={"a": "b"}),'
        'ClusterRole("whole", aggregates=[{"a": "b"}]).bound_to(backup)'
    )
    result = audit(lines(event("list", "widgets.ex.io")), members=members, flags=UNUSED)
    assert listed(result) == ["ClusterRole/part get widgets"]


def test_user_narrows_it_to_that_users_roles(audit):
    other = 'Controller("other", allow("get").on("", "nodes"))'
    flags = [*UNUSED, "--user", USER]
    result = audit(lines(event("get", "/api")), 'allow("get").on("", "pods")', members=other, flags=flags)
    assert listed(result) == ["ClusterRole/backup get pods"]


def test_user_does_not_hide_another_holders_use_of_a_shared_role(audit):
    shared = 'ClusterRole("shared", allow("get", "list").on("", "pods")).bound_to(backup, User("ann"))'
    log = lines(event("get", "/api"), event("list", "pods", user="ann"))
    assert listed(audit(log, members=shared, flags=[*UNUSED, "--user", USER])) == [
        "ClusterRole/shared get pods"
    ]


def test_what_a_log_cannot_show_is_set_apart(audit):
    result = audit(
        lines(event("get", "/api", impersonatedUser={"username": "ann"})),
        'as_owner("apps", "deployments")',
        'allow("bind", "escalate").on("rbac.authorization.k8s.io", "roles")',
        'allow("get").on("", "nodes/metrics")',
        'allow("impersonate").on("", "users", "groups")',
        'allow("list").on("metrics.k8s.io", "pods")',
        flags=UNUSED,
    )
    assert listed(result) == ["ClusterRole/backup list pods"]
    assert [each.removeprefix("ClusterRole/backup ") for each in listed(result, "unobservable")] == [
        "update deployments/finalizers",
        "bind roles",
        "escalate roles",
        "get nodes/metrics",
        "impersonate groups",
    ]


def test_it_says_how_long_the_log_covers(audit):
    log = lines(
        event("get", "/api", requestReceivedTimestamp="2025-03-03T13:20:00.000000Z"), event("get", "/api")
    )
    result = audit(log, 'allow("get").on("", "pods")', flags=UNUSED, text=True)
    assert (
        "Unused in 2 days 3 hours:\n  ClusterRole/backup\n    get on pods  (policy/__init__.py:6)"
        in result.stdout
    )


def test_a_plain_log_cannot_show_what_is_unused(audit):
    result = audit(denial("list", "pods"), flags=UNUSED)
    assert result.exit_code == 2
    assert "only what was refused" in result.stderr
