"""`--owned-by`, `--ignore`, the built-in roles, and several clusters."""

from dataclasses import replace
from functools import cache

import pytest

from rbacgen.api import check_drift, load
from rbacgen.model.manifest import to_manifest
from rbacgen.schemas import validator
from tests.support.manifests import RBAC, as_file, binding, manifest, role

OWNED = ("--owned-by", "owner=us")
TO_VIEW = {f"{RBAC}/aggregate-to-view": "true"}


def ours(item):
    return item | {
        "metadata": item["metadata"] | {"labels": {"owner": "us", **item["metadata"].get("labels", {})}}
    }


DECLARED = [
    ours(role("dev", "get core:pods")),
    ours(binding("dev", "dev", "Group/devs", namespace="shop")),
    ours(binding("view", "view", "Group/devs", namespace="shop")),
]


@cache
def builtin(setting="1.34", **changed):
    """A fresh cluster's objects. `changed` gives built-in roles, spelt with `_`, a slice of their rules."""
    cuts = {f"system:{name.replace('_', '-')}": end for name, end in changed.items()}
    objects = load(f"builtin@{setting}").rbac
    return [to_manifest(replace(i, rules=i.rules[: cuts[i.name]]) if i.name in cuts else i) for i in objects]


@pytest.fixture
def drift(run, project):
    def drift(added, *flags, declared=DECLARED, base=None):
        live = {
            (i["kind"], i["metadata"].get("namespace"), i["metadata"]["name"]): i
            for i in (*(builtin() if base is None else base), *declared, *added)
        }
        project.write({"declared.json": as_file(declared), "live.json": as_file(live.values())})
        result = run("drift", "declared.json", "--live", "live.json", "--format", "json", *flags)
        validator("diff").validate(result.json)
        assert result.exit_code == bool(result.json["remedies"] or result.json["doubts"])
        return result.json

    return drift


def objects(report):
    return [each["object"] for each in report["objects"]]


def codes(report):
    return [each["code"] for each in report["doubts"]]


@pytest.mark.parametrize(
    "setting", ["1.29", "1.32,all-gates", "1.34,all-gates", "latest", "latest,all-gates"]
)
def test_a_fresh_cluster_of_any_release_has_not_drifted(drift, setting):
    names = ("admin", "system:auth-delegator", "system:node", "system:kube-scheduler", "system:monitoring")
    subjects = ("ServiceAccount/ops/app", "Group/system:authenticated")
    declared = [ours(binding(f"our-{name}", name, *subjects, namespace="ops")) for name in names]
    report = drift([], *OWNED, declared=declared, base=builtin(setting))
    assert (objects(report), codes(report)) == ([], [])


@pytest.mark.parametrize(
    ("added", "remedy"),
    [
        (ours(binding("old", "edit", "Group/gone", namespace="old")), "delete rolebinding/old -n old"),
        (ours(manifest("ServiceAccount", "old", "old")), "delete serviceaccount/old -n old"),
        (binding("oops", "cluster-admin", "Group/devs"), "delete clusterrolebinding/oops"),
        (binding("lent", "dev", "eve"), "delete clusterrolebinding/lent"),
        (role("more", "get core:secrets", labels=TO_VIEW), "patch clusterrole/more"),
    ],
)
def test_what_only_an_owner_answers_for(drift, added, remedy):
    (command,) = drift([added], *OWNED)["remedies"]
    assert command.startswith(f"kubectl {remedy}")
    unowned = drift([added])
    assert (unowned["remedies"], "--owned-by" in unowned["notExamined"]) == ([], True)
    ignoring = drift([added], *OWNED, "--ignore", f"{added['kind']}/*{added['metadata']['name']}")
    assert (ignoring["remedies"], ignoring["doubts"]) == ([], [])


def test_a_leftover_role_goes_with_its_bindings(drift):
    report = drift([ours(role("old", "get core:pods")), binding("theirs", "old", "eve")], *OWNED)
    assert report["remedies"] == [
        "kubectl delete clusterrolebinding/theirs",
        "kubectl delete clusterrole/old",
    ]


def test_what_else_a_removed_team_holds_is_drift(drift):
    added = [ours(binding("old", "edit", "Group/gone", namespace="old")), binding("x", "admin", "Group/gone")]
    report = drift(added, *OWNED)
    assert report["remedies"] == [
        "kubectl delete clusterrolebinding/x",
        "kubectl delete rolebinding/old -n old",
    ]
    assert codes(report) == []


def test_in_a_whole_cluster_a_missing_role_grants_nothing(drift):
    report = drift([], declared=[binding("b", "absent", "ann")])
    assert (objects(report), codes(report)) == ([], [])


def test_an_add_on_may_feed_its_own_resources_to_a_built_in_role(drift):
    report = drift([role("widgets", "get example.com:widgets", labels=TO_VIEW)], *OWNED)
    assert (objects(report), codes(report)) == ([], [])


def test_a_built_in_role_that_was_narrowed_or_widened(drift):
    narrowed = drift([], base=builtin(aggregate_to_view=-1))
    widened = drift([role("system:aggregate-to-view", "* core,apps:*", labels=TO_VIEW)])
    assert objects(narrowed) == objects(widened) == ["ClusterRole/system:aggregate-to-view"]
    assert {each["change"] for each in narrowed["permissions"]} == {"revoked"}
    assert "granted" in {each["change"] for each in widened["permissions"]}


def test_a_built_in_role_that_is_labelled_to_feed_a_declared_one(drift):
    declared = [role("all", selects={"feeds": "all"}), binding("all", "all", "ServiceAccount/ops/app")]
    report = drift([role("cluster-admin", "* *:*", "* *", labels={"feeds": "all"})], declared=declared)
    assert (report["permissions"][0]["holder"], report["permissions"][0]["flags"]) == (
        "ClusterRole/all",
        ["cluster-admin"],
    )
    assert report["clusters"][0]["holders"] == {"ClusterRole/all": 1}
    assert report["remedies"] == [
        """kubectl patch clusterrole/cluster-admin --type=merge -p '{"metadata":{"labels":{"feeds":null}}}'"""
    ]


def test_no_remedy_touches_a_declared_object_that_is_ignored(drift):
    edits = [ours(role("dev", "* core:pods")), ours(binding("view", "view", "eve", namespace="shop"))]
    (command,) = drift(edits, "--ignore", "ClusterRole/dev")["remedies"]
    assert ('"name":"view"' in command, "render" in command, "pods" in command) == (True, False, False)


@pytest.mark.parametrize("key", ["owned-by", "owned_by"])
def test_the_configuration_holds_both(drift, project, key):
    project.write({"rbacgen.toml": f'[drift]\n{key} = "owner=us"\nignore = ["ClusterRoleBinding/eks:*"]'})
    report = drift([binding(name, "admin", "Group/devs") for name in ("eks:devs", "oops")])
    assert (objects(report), report["notExamined"]) == (["ClusterRoleBinding/oops"], None)


def test_a_label_that_nothing_has_is_a_doubt(drift):
    assert codes(drift([], "--owned-by", "owner=su")) == ["unused-label"]


@pytest.mark.parametrize(
    "flag", ["--owned-by=owner", "--ignore=Rolebindng/a/b", "--ignore=eks:*", "--ignore=Role/a"]
)
def test_a_flag_that_can_match_nothing_is_refused(run, flag):
    result = run("drift", "builtin", "--live", "builtin", flag)
    assert (result.exit_code, result.stdout) == (2, "")


def test_a_changed_role_ref_says_which_side_is_which(drift):
    (breaking,) = drift([ours(binding("view", "edit", "Group/devs", namespace="shop"))])["breaking"]
    assert "declared roleRef is ClusterRole/view, but its live one is ClusterRole/edit" in breaking["message"]


def test_several_clusters_give_one_report_and_none_stops_another(run, project):
    drifted = [role("dev", "* core:pods"), *DECLARED[1:]]
    project.write({"clean.json": as_file(DECLARED), "drifted.json": as_file(drifted), "broken.json": "{"})
    report = check_drift("clean.json", ["broken.json", "drifted.json", "clean.json"])
    assert [each.exit_code for each in report.clusters] == [2, 1, 0]
    validator("diff").validate({"version": 1, **report.as_json()})
    assert run("drift", "clean.json", "--live", "drifted.json", "--live", "clean.json").exit_code == 1
    result = run("drift", "clean.json", "--live", "broken.json", "--live", "drifted.json")
    assert (result.exit_code, "2 clusters: 1 drifted, 1 could not be read." in result.stdout) == (2, True)


@pytest.mark.parametrize("output", ["text", "json"])
def test_what_was_not_read_or_has_no_data_is_no_success(run, project, output):
    nested = manifest("ManifestWork", "work", "hub", spec={"manifests": DECLARED}) | {
        "apiVersion": "ex.io/v1"
    }
    project.write({"plain.json": as_file(DECLARED), "nested.json": as_file([*DECLARED, nested])})
    for source, live, words in (
        ("nested.json", "plain.json", "nested"),
        ("plain.json", "plain.json@1.99", "no data"),
    ):
        result = run("drift", source, "--live", live, "--format", output)
        assert (result.exit_code, words in result.stdout, "No drift" in result.stdout) == (1, True, False)


def test_ignoring_everything_is_no_all_clear(drift):
    assert codes(drift([], "--ignore", "*")) == ["all-ignored"]


def test_what_else_a_team_holds_that_left_a_shared_binding_is_named(drift):
    shared = ours(binding("view", "view", "Group/devs", "Group/gone", namespace="shop"))
    report = drift([shared, binding("x", "admin", "Group/gone")], *OWNED)
    assert [(each["code"], each["object"]) for each in report["doubts"]] == [
        ("former-subject", "ClusterRoleBinding/x")
    ]


def test_a_leftover_is_not_deleted_from_under_a_binding_that_stays(drift):
    declared = [ours(binding("app", "reader", "ServiceAccount/ops/app"))]
    left = [
        role("reader", "get core:pods"),
        role("lent"),
        role("idle"),
        manifest("ServiceAccount", "app", "ops"),
    ]
    added = [*map(ours, left), binding("eks:addon", "lent", "eve")]
    report = drift(added, *OWNED, "--ignore", "ClusterRoleBinding/eks:*", declared=declared)
    assert report["remedies"] == ["kubectl delete clusterrole/idle"]
    assert (len(objects(report)), len(report["warnings"])) == (4, 3)


def test_a_pattern_that_begins_with_no_namespace_is_refused(run, project):
    project.write({"a.json": as_file(DECLARED)})
    refused = run("drift", "a.json", "--live", "a.json", "--ignore", "RoleBinding/eks:*")
    assert (refused.exit_code, "RoleBinding/NAMESPACE/eks:*" in refused.stderr) == (2, True)
    assert run("drift", "a.json", "--live", "a.json", "--ignore", "RoleBinding/team-*").exit_code == 0


@pytest.mark.parametrize(("configured", "dumped"), [("1.37", "1.33"), ("1.34", "1.37")])
def test_the_configurations_release_is_not_that_of_a_dump(drift, project, configured, dumped):
    project.write({"rbacgen.toml": f'release = "{configured}"\n'})
    report = drift([], *OWNED, base=builtin(dumped))
    assert (objects(report), codes(report)) == ([], [])


def test_a_policy_is_resolved_for_the_release_of_each_dump(project):
    rules = 'allow("get").on("", "pods"), allow("get").on("", "secrets").when(since("1.35"))'
    policy = f'Policy(ClusterRole("r", {rules}), releases=("1.33", "1.36"))'
    project.write(
        {
            "p.py": f"from rbacgen import *\npolicy = {policy}",
            "live.json": as_file([role("r", "get core:pods,secrets")]),
        }
    )
    older, newer = check_drift("py:p.py", ["live.json@1.34", "live.json@1.35"]).clusters
    assert (older.status, newer.status) == ("drifted", "clean")
    assert "--release=1.34" in older.remedies[0]


def test_an_account_that_an_ignored_binding_names_is_not_deleted(drift):
    added = [
        *(ours(manifest("ServiceAccount", name, "ops")) for name in ("old", "idle")),
        binding("eks:addon", "view", "ServiceAccount/ops/old"),
    ]
    report = drift(added, *OWNED, "--ignore", "ClusterRoleBinding/eks:*")
    assert report["remedies"] == ["kubectl delete serviceaccount/idle -n ops"]
    assert "ClusterRoleBinding/eks:addon still refers to it" in report["warnings"][0]
