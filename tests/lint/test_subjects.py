"""Wiring, omissions and privileges: what depends on who is bound to what."""

import pytest
import yaml

from rbacgen.access.privileges import privilege_names
from rbacgen.model.matching import Permission
from tests.lint.builders import RBAC, account, as_yaml, binding, findings, granted, role, verdicts, warnings

POD_SIGNER = "request-serviceaccounts-podcertificate-signer"
BINDER = granted("bind rbac:clusterroles", to="ops/binder", name="binder")


def paths(manifests):
    return [finding for finding in findings(manifests) if finding.check == "escalation-path"]


@pytest.mark.parametrize(
    ("other", "noted"),
    [
        ([], True),
        (granted("watch core:pods", name="more"), False),
        (granted("watch core:pods", name="more", to="@system:serviceaccounts:ops"), False),
        ([binding("view")], False),
        (granted("watch core:pods", name="more", to="ops/other"), True),
        (granted("watch core:pods", name="more", namespace="ops"), True),
    ],
)
def test_another_role_of_the_subject_can_supply_watch(other, noted):
    expected = [("list-without-watch", "note")] if noted else []
    assert verdicts(findings([*granted("list core:pods"), *other])) == expected


def test_a_binding_that_kept_the_old_account_name():
    manifests = [account("custom"), binding("view", "ops/custom", name="new"), binding("view", "ops/app")]
    (finding,) = findings(manifests)
    assert (finding.severity, finding.object) == ("warning", "ClusterRoleBinding/view")
    assert "ServiceAccount/ops/app is declared nowhere" in finding.message


@pytest.mark.parametrize(
    ("declared", "named", "expected"),
    [
        ("ops", "dev/app", ["warning"]),
        ("default", "dev/app", ["note"]),
        ("ops", "monitoring/prometheus", ["note"]),
        ("kube-system", "kube-system/horizontal-pod-autoscaler", []),
    ],
)
def test_how_sure_an_undeclared_account_is(declared, named, expected):
    assert [
        finding.severity for finding in findings([account("app", declared), binding("view", named)])
    ] == expected


def test_a_refused_object_is_one_error_and_the_rest_is_still_linted():
    refused = role({"resources": ["pods"], "verbs": ["get"]})
    found = findings([refused, binding("app"), *granted("get core:podz", name="other")])
    assert verdicts(found) == [("invalid-object", "error"), ("unknown-resource", "warning")]


def test_a_missing_role_names_the_likely_one():
    (finding,) = findings([role("get core:pods", name="reader"), binding("raeder")])
    assert finding.message.endswith("did you mean reader?")


@pytest.mark.parametrize(("release", "shell"), [("1.34", ["pod-exec"]), ("1.35", [])])
def test_reading_everything_reaches_secrets_the_kubelet_and_a_shell(release, shell):
    found = warnings(granted("get,list,watch *:*"), release)
    assert sorted(finding.check for finding in found) == ["node-proxy", *shell, "read-secrets", "wildcard"]


def test_an_unlimited_rule_is_seen_beside_a_limited_one():
    assert verdicts(warnings(granted("get core:secrets names=a", "get core:secrets"))) == [
        ("read-secrets", "warning")
    ]


@pytest.mark.parametrize(
    ("namespace", "severity"), [(None, "warning"), ("kube-system", "warning"), ("ops", "note")]
)
def test_the_binding_gives_the_scope(namespace, severity):
    (finding,) = findings([role("get core:secrets"), binding("app", namespace=namespace)])
    assert finding.severity == severity
    assert (f"in {namespace}" if namespace else "cluster-wide") in finding.message


def test_a_role_that_nobody_holds_is_no_privilege():
    assert findings([role("* *:*")]) == []


def test_cluster_admin_is_one_finding_at_the_binding():
    (finding,) = findings([binding("cluster-admin", "alice", "bob", name="ops")])
    assert (finding.check, finding.object) == ("cluster-admin", "ClusterRoleBinding/ops")
    assert "User/alice and User/bob" in finding.message


def test_edit_is_a_note_in_a_namespace_and_a_warning_everywhere():
    assert {finding.severity for finding in findings([binding("edit", namespace="ops")])} == {"note"}
    assert {"read-secrets", "pod-exec"} <= {finding.check for finding in warnings([binding("edit")])}


def test_an_aggregated_privilege_is_reported_where_it_is_written():
    top = role(name="top", selects=[{"matchLabels": {"x": "y"}}])
    (finding,) = findings([top, role("get core:secrets", name="part", labels={"x": "y"}), binding("top")])
    assert (finding.check, finding.object) == ("read-secrets", "ClusterRole/part")


def test_a_rule_slipped_into_a_role_that_everybody_holds():
    found = findings([role("get core:secrets", name="system:basic-user")])
    assert verdicts(found) == [("broad-subject", "warning"), ("read-secrets", "warning")]


def test_a_path_prints_its_chain():
    middle = granted(
        "create core:serviceaccounts/token names=binder", to="dev/ci", name="ci", namespace="ops"
    )
    manifests = [*BINDER, *middle, *granted("create apps:deployments", to="alice", namespace="dev")]
    (longest,) = (finding for finding in paths(manifests) if finding.object == "Role/dev/app")
    first, second, end = longest.chain
    assert first.startswith("User/alice has create on deployments.apps in dev, through RoleBinding/dev/app")
    assert "act as ServiceAccount/dev/ci" in first
    assert "act as ServiceAccount/ops/binder" in second
    assert end.startswith(f"ServiceAccount/ops/binder has bind on clusterroles.{RBAC} cluster-wide")


def test_a_chain_may_end_in_a_named_account_of_the_control_plane():
    middle = granted(
        "create core:serviceaccounts/token names=job-controller",
        to="dev/ci",
        name="ci",
        namespace="kube-system",
    )
    found = paths([*middle, *granted("create core:pods", to="alice", namespace="dev")])
    assert sorted(finding.message.split()[0] for finding in found) == ["ServiceAccount/dev/ci", "User/alice"]


def test_a_step_may_rest_on_two_roles():
    halves = [granted(f"{v} core:secrets", to="alice", name=v, namespace="ops") for v in ("create", "get")]
    (finding,) = paths([*BINDER, *halves[0], *halves[1]])
    assert "[token-secret]" in finding.chain[0]


def test_a_waived_step_that_leads_only_back_to_its_subject_answers_for_no_other():
    waiver = {"waive.rbacgen/escalation-path": "it runs its own jobs"}
    own = [
        role("create batch:jobs", name="jobs", namespace="dev", annotations=waiver),
        binding("jobs", "dev/ci", namespace="dev", kind="Role"),
    ]
    (finding,) = paths([*BINDER, *own, *granted("create core:pods", to="dev/ci", namespace="ops")])
    assert finding.object == "Role/ops/app"


@pytest.mark.parametrize(
    ("rule", "namespace", "check"),
    [
        ("list core:secrets names=", None, "read-secrets"),
        ("deletecollection core:secrets", "kube-system", "read-secrets"),
        ("update apps:statefulsets names=db", "kube-system", "system-workloads"),
        ("impersonate:arbitrary-node authentication.k8s.io:nodes", None, "impersonate"),
        ("impersonate:serviceaccount authentication.k8s.io:serviceaccounts", "ops", "impersonate"),
        ("update core:configmaps", None, "aws-auth"),
    ],
)
def test_a_privilege_that_is_easy_to_miss_is_a_warning(rule, namespace, check):
    assert verdicts(warnings(granted(rule, namespace=namespace))) == [(check, "warning")]


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        ("1.34", [("pod-exec", "warning")]),
        ("1.35", [("exec-without-create", "warning")]),
        (None, [("exec-without-create", "note"), ("pod-exec", "warning")]),
    ],
)
@pytest.mark.parametrize("resource", ["pods/exec", "*/exec"])
def test_a_get_on_exec_stops_being_enough(resource, release, expected):
    assert verdicts(findings(granted(f"get core:{resource}"), release)) == expected


@pytest.mark.parametrize(
    ("rule", "first"),
    [
        ("impersonate-on:user-info:get /healthz", "1.35"),
        ("impersonate-on:serviceaccount:list core:pods", "1.35"),
        ("associated-node:patch resource.k8s.io:resourceclaims/driver", "1.36"),
        ("update resource.k8s.io:resourceclaims/binding", "1.36"),
        ({"apiGroups": ["certificates.k8s.io"], "resources": ["x.io:mesh"], "verbs": [POD_SIGNER]}, "1.37"),
    ],
)
def test_a_new_verb_is_known_from_its_release_on(rule, first):
    assert findings([role(rule)], first) == findings([role(rule)]) == []
    assert warnings([role(rule)], f"1.{int(first[2:]) - 1}")


@pytest.mark.parametrize("declared", [[], [account("backup", "dev")]])
def test_a_workload_whose_account_nobody_declares(declared):
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "backup", "namespace": "ops"},
        "spec": {"template": {"spec": {"serviceAccountName": "backup"}}},
    }
    assert [finding.object for finding in warnings([job, *declared])] == ["Job/ops/backup"]
    assert findings([job, account("backup")]) == []


@pytest.mark.parametrize(
    "more",
    [
        [],
        granted("create core:serviceaccounts/token names=other", to="alice", namespace="ops"),
        granted("create core:pods", to="ops/binder", namespace="ops"),
        [*granted("create core:pods", to="alice", namespace="ops"), binding("cluster-admin", "alice")],
    ],
    ids=["the built-in controllers", "another account", "itself", "nothing to gain"],
)
def test_what_is_no_path(more):
    assert paths([*BINDER, *more]) == []


@pytest.mark.parametrize(
    ("rule", "namespace", "end"),
    [
        ("impersonate core:users names=root", None, "User/root"),
        ("impersonate core:groups,users names=admins", None, "Group/admins"),
        ("impersonate core:users names=root", "ops", None),
        ("impersonate core:users names=admins", None, None),
        ("impersonate core:users names=system:kube-controller-manager", None, "controller-manager"),
        ("create core:serviceaccounts/token names=job-controller", "kube-system", "job-controller"),
        ("create core:serviceaccounts/token names=ttl-controller", "kube-system", None),
        ("create core:pods", "kube-system", None),
        ("create,get core:secrets", "ops", "ops/binder"),
        ("create,get core:secrets names=a", "ops", None),
        ("get core:secrets", "ops", None),
    ],
)
def test_whom_a_rule_lets_its_holder_become(rule, namespace, end):
    admins = binding("cluster-admin", "root", "@admins", name="admins")
    found = paths([*BINDER, admins, *granted(rule, to="alice", namespace=namespace)])
    assert [finding.message.endswith(end or "") for finding in found] == ([True] if end else [])


def test_a_path_ends_at_the_gravest_privilege():
    target = granted("create core:pods/exec", "create batch:jobs", to="ops/b", name="b")
    (finding,) = paths([*target, *granted("create core:pods", to="alice", namespace="ops")])
    assert "the system-workloads privilege" in finding.message


@pytest.mark.parametrize(
    ("name", "namespace", "grave"), [("su", None, True), ("su", "ops", True), ("admin", "ops", False)]
)
def test_bind_by_name_is_as_grave_as_the_role(name, namespace, grave):
    manifests = [
        role("* *:*", name="su"),
        *granted(f"bind rbac:clusterroles names={name}", namespace=namespace),
    ]
    assert [finding.check for finding in warnings(manifests)] == ["bind-powerful-role"] * grave


def test_a_long_chain_is_cut_short():
    manifests = granted("bind rbac:clusterroles", to="n0/a")
    for step in range(40):
        manifests += granted("create core:pods", to=f"n{step + 1}/a", namespace=f"n{step}")
    found = paths(manifests)
    assert len(found) == 40
    assert max(len(finding.chain) for finding in found) == 8
    assert any("34 more steps" in finding.chain for finding in found)


@pytest.mark.parametrize(
    ("permission", "namespace", "flags"),
    [
        (Permission("get", "", "secrets"), None, ("read-secrets",)),
        (Permission("get", "", "secrets", "one"), None, ()),
        (Permission("create", "", "pods"), "kube-system", ("system-workloads",)),
        (Permission("create", "", "pods"), "ops", ()),
        (Permission("*", "*", "*"), None, ("cluster-admin",)),
        (Permission("list", "", "*"), "ops", ("wildcard", "read-secrets")),
        (Permission("get", url="/metrics"), None, ()),
    ],
)
def test_flags_for_one_permission(permission, namespace, flags):
    assert privilege_names(permission.as_rule(), namespace, None) == flags


TO_VIEW = {f"{RBAC}/aggregate-to-view": "true"}


@pytest.mark.parametrize(
    "label", [{f"{RBAC}/aggregate-to-edit": "true"}, {"kubernetes.io/bootstrapping": "rbac-defaults"}]
)
def test_built_in_privileges_that_a_selector_passes_on_to_view(label):
    selects = [{"matchLabels": label}]
    for between, blamed in (
        (role(name="link", labels=TO_VIEW, selects=selects), "link"),
        (role(name="view", selects=selects), "view"),
    ):
        assert {each.object for each in findings([between]) if each.check == "widened-view"} == {
            f"ClusterRole/{blamed}"
        }


def test_built_in_privileges_that_a_selector_passes_on_to_everybody():
    selects = [{"matchLabels": {"kubernetes.io/bootstrapping": "rbac-defaults"}}]
    found = warnings([role(name="system:basic-user", selects=selects)])
    assert {"cluster-admin", "broad-subject"} <= {each.check for each in found}
    assert {(each.object, each.origin.file) for each in found} == {
        ("ClusterRole/system:basic-user", "rbac.yaml")
    }


def test_a_subject_added_to_a_built_in_binding_has_its_chains_reported(run, project):
    builtin = list(yaml.safe_load_all(run("render", "builtin").stdout))
    changed = next(
        e for e in builtin if e["metadata"]["name"] == "system:controller:job-controller" and "roleRef" in e
    )
    changed["subjects"].append({"kind": "User", "name": "eve"})
    project.write({"dump.yaml": as_yaml([*builtin, binding("cluster-admin", "ops/root")])})
    found = run("lint", "dump.yaml", "--format", "json").json["findings"]
    assert any(e["check"] == "escalation-path" and e["message"].startswith("User/eve") for e in found)
