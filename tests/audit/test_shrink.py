import random

import pytest
import yaml

from rbacgen.analyses.audit.logs.events import decode_event, request_of
from rbacgen.api import Authorizer, Identity, Rbac, load, view
from rbacgen.api import audit as audit_logs
from tests.audit.logs import USER, denial, event, lines, policy

EVERYTHING = 'allow("*").on("*", "*")'
SHRINK = ["--shrink", "backup"]


def granted(result):
    """Each rule as `Kind/namespace/name: verbs resources names`."""
    return [
        "/".join(filter(None, (item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"])))
        + ": "
        + " ".join(",".join(rule[key]) for key in ("verbs", "resources", "resourceNames") if key in rule)
        for item in result.json["shrunk"]["objects"]
        for rule in item.get("rules", ())
    ]


def test_a_wildcard_becomes_what_was_used_where_it_was_used(audit):
    log = lines(
        event("get", "pods", "a"),
        event("delete", "pods", "b"),
        event("list", "nodes", namespace=""),
        event("list", "services", namespace="ops"),
        event("list", "secrets", code=403),
        event("list", "leases", user="ann"),
    )
    result = audit(log, EVERYTHING, flags=SHRINK)
    assert (result.exit_code, result.json["shrunk"]["delete"]) == (0, [])
    assert granted(result) == [
        "ClusterRole/backup: list nodes",
        "Role/ops/backup: list services",
        "Role/shop/backup: delete,get pods",
    ]


@pytest.mark.parametrize(
    ("flag", "expected"),
    [("--keep-scope", ["ClusterRole/backup: get pods"]), ("--by-name", ["Role/shop/backup: get pods a"])],
)
def test_scope_and_names_are_the_users_choice(audit, flag, expected):
    assert granted(audit(lines(event("get", "pods", "a")), EVERYTHING, flags=[*SHRINK, flag])) == expected


def test_a_rule_keeps_the_names_that_it_had(audit):
    rule = 'allow("get").on("", "secrets").named("a", "b")'
    result = audit(lines(event("get", "secrets", "a")), rule, flags=SHRINK)
    assert granted(result) == ["Role/shop/backup: get secrets a"]
    assert result.json["shrunk"]["delete"] == ["ClusterRoleBinding/backup", "ClusterRole/backup"]


@pytest.mark.parametrize("form", ["yaml", "python"])
def test_the_output_loads_and_marks_what_the_log_cannot_show(audit, project, form):
    log = lines(
        event("get", "pods", 'a"\n# b'),
        event("create", "jobs.batch", requestReceivedTimestamp="2025-03-01T12:00:00.000000Z"),
        event("update", "widgets.ex.io/status", "w"),
    )
    rules = (EVERYTHING, 'allow("bind").on("rbac.authorization.k8s.io", "clusterroles").named("view")')
    flags = [*SHRINK, "--by-name"]
    text = audit(log, *rules, flags=[*flags, "--format", form], text=True).stdout
    assert "The log covers 2 hours" in text
    assert text.count("# Kept, though not seen in the log") == 2
    report = audit(log, *rules, flags=flags).json["shrunk"]
    assert [each["rule"]["resources"] for each in report["kept"]] == [
        ["clusterroles"],
        ["widgets/finalizers"],
    ]
    project.write(
        {"narrow.py": text, "narrow.yaml": text, "json.yaml": yaml.safe_dump_all(report["objects"])}
    )
    assert set(load("py:narrow.py" if form == "python" else "narrow.yaml").rbac) == set(
        load("json.yaml").rbac
    )


def test_holders_get_roles_of_their_own_and_a_shared_role_stays_for_the_others(audit):
    shared = 'ClusterRoleBinding("team", ClusterRoleRef("edit"), User("ann"), User("bob"), User("eve"))'
    log = lines(event("list", "pods", user="ann"), event("list", "services", user="bob"))
    result = audit(log, members=shared, flags=["--shrink", "edit"])
    assert [each for each in granted(result) if each.startswith("Role/")] == [
        "Role/shop/edit-shrunk-ann: list pods",
        "Role/shop/edit-shrunk-bob: list services",
    ]
    shrunk = result.json["shrunk"]
    assert (shrunk["delete"], shrunk["idle"]) == (["ClusterRoleBinding/team"], ["User/eve"])
    shrunk = audit(log, members=shared, flags=["--shrink", "edit", "--user", "ann"]).json["shrunk"]
    assert (shrunk["delete"], shrunk["unbind"]) == (
        [],
        [{"binding": "ClusterRoleBinding/team", "subject": "User/ann"}],
    )


def test_the_checks_behind_a_request_count_as_use(audit):
    log = lines(
        event("get", "pods/exec", "a", code=101),
        event("patch", "secrets", "a", code=201),
        event(
            "list", "pods", impersonatedUser={"username": "ann", "groups": ["devs", "system:authenticated"]}
        ),
    )
    assert granted(audit(log, EVERYTHING, flags=SHRINK)) == [
        "ClusterRole/backup: impersonate groups,users",
        "Role/shop/backup: create,get pods/exec",
        "Role/shop/backup: create,patch secrets",
    ]


def test_a_watch_keeps_its_list(audit):
    result = audit(lines(event("watch", "pods")), EVERYTHING, flags=SHRINK)
    assert granted(result) == ["Role/shop/backup: watch pods", "Role/shop/backup: list pods"]
    assert result.exit_code == 0


def test_what_is_held_in_order_to_grant_it_is_a_doubt(audit):
    log, rule = lines(event("create", "roles.rbac.authorization.k8s.io")), 'allow("create").on("*", "*")'
    assert [each["code"] for each in audit(log, rule, flags=SHRINK).json["doubts"]] == ["held-to-grant"]


@pytest.mark.parametrize(
    ("log", "role", "complaint"),
    [
        (lines(event("list", "pods")), "bakcup", "Did you mean backup?"),
        (lines(event("list", "pods")), "view", "no binding gives ClusterRole/view to anybody"),
        (lines(event("list", "pods", user="ann")), "backup", "no request through ClusterRole/backup"),
        (denial("list", "pods"), "backup", "only what was refused"),
    ],
)
def test_with_nothing_to_go_on_nothing_is_printed(audit, log, role, complaint):
    result = audit(log, EVERYTHING, flags=["--shrink", role])
    assert (result.exit_code, result.stdout, complaint in result.stderr) == (2, "", True)


@pytest.mark.parametrize("seed", range(8))
def test_the_result_allows_what_was_seen_and_nothing_new(project, seed):
    chance = random.Random(seed)
    verbs, resources, namespaces = ("get", "list", "delete"), ("pods", "secrets", "pods/log"), ("a", "b", "")
    rules = [
        f'allow({chance.choice([*verbs, "*"])!r}).on("", {chance.choice([*resources, "*"])!r})'
        + chance.choice(["", '.named("x")'])
        for _ in range(4)
    ]
    events = [
        event(verb, resource, name, namespace)
        for verb in verbs
        for resource in resources
        for name in "xy"
        for namespace in namespaces
    ]
    seen = chance.sample(events, 20)
    project.write(
        {
            "old.py": policy(*rules, 'allow("get").on("", "nodes")'),
            "log": lines(event("get", "nodes", "n", ""), *seen),
        }
    )
    old = view("py:old.py")
    new = Authorizer(Rbac(audit_logs(["log"], old, shrink="backup", by_name=True).shrunk.objects))
    who = Identity.authenticated(USER)

    def allowed(authorizer, some):
        requests = [request_of(decode_event(lines(each))) for each in some]
        return {each for each in requests if authorizer.decide(who, each)}

    used = allowed(old.authorizer, seen)
    everywhere = {
        each._replace(namespace=place) for each in used if not each.namespace for place in namespaces
    }
    assert allowed(new, events) == used | everywhere


def test_a_wildcard_shows_how_little_of_it_was_used(audit):
    log = lines(event("get", "pods", "a"), event("get", "pods", "b"), event("list", "jobs.batch"))
    (wildcard,) = audit(log, EVERYTHING, flags=["--unused"]).json["wildcards"]
    assert ({each["resource"] for each in wildcard["used"]}, wildcard["known"] > 500) == (
        {"pods", "jobs"},
        True,
    )
    assert (
        "1 wildcard used for only 2 permissions"
        in audit(log, EVERYTHING, flags=["--unused"], text=True).stdout
    )


@pytest.mark.parametrize("flags", [[*SHRINK, "--shrink", "edit"], ["--by-name"], [*SHRINK, "--unused"]])
def test_a_flag_that_would_be_dropped_is_refused(audit, flags):
    result = audit(lines(event("list", "pods")), EVERYTHING, flags=flags, text=True)
    assert (result.exit_code, "--shrink" in result.stderr) == (2, True)


@pytest.mark.parametrize(("flags", "doubts"), [([], ["namespaces-change"]), (["--keep-scope"], [])])
def test_roles_in_namespaces_that_come_and_go_get_a_warning(audit, flags, doubts):
    log = lines(event("create", "pods", namespace="pr-7"), event("delete", "namespaces", "pr-7", "pr-7"))
    result = audit(log, EVERYTHING, flags=[*SHRINK, *flags])
    assert [each["code"] for each in result.json["doubts"]] == doubts
