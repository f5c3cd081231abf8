"""RBAC and workloads in kinds other than RBAC's own."""

import base64
import copy
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rbacgen import RbacgenError
from rbacgen.api import Options, load
from rbacgen.sources.read.manifests import File, read_files
from tests.support.manifests import VERSION, as_file, binding, granted, manifest, role, rule

ADMIN = binding("boss", "cluster-admin", "ann")
POD = {"spec": {"serviceAccountName": "agent", "containers": [{"envFrom": [{"secretRef": {"name": "key"}}]}]}}


def read(*manifests, **options):
    return read_files([File("f.yaml", yaml.dump_all(manifests, sort_keys=False).encode())], **options)


def other(kind, version, name="x", **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def csv(version="1.0.0", everywhere="get core:nodes", modes=("OwnNamespace",)):
    strategy = {
        "permissions": [{"serviceAccountName": "agent", "rules": [rule("get core:pods")]}],
        "clusterPermissions": [{"serviceAccountName": "agent", "rules": [rule(everywhere)]}],
        "deployments": [{"name": "manager", "spec": {"template": POD}}],
    }
    spec = {"install": {"spec": strategy}, "installModes": [{"type": m, "supported": True} for m in modes]}
    return other("ClusterServiceVersion", "operators.coreos.com/v1alpha1", f"backup.v{version}", spec=spec)


def template(*objects, **values):
    parameters = [{"name": name, "value": value} for name, value in values.items()]
    return other("Template", "template.openshift.io/v1", objects=list(objects), parameters=parameters)


def openshift(data):
    return data | {"apiVersion": "authorization.openshift.io/v1"}


def test_a_cluster_service_version_gives_its_roles_bindings_account_and_workload():
    reading = read(csv(), default_namespace="ops")
    assert sorted(str(item.key) for item in reading.objects) == [
        "ClusterRole/backup-agent",
        "ClusterRoleBinding/backup-agent",
        "Role/ops/backup-agent",
        "RoleBinding/ops/backup-agent",
        "ServiceAccount/ops/agent",
    ]
    assert [str(each.account) for each in reading.facts] == ["ServiceAccount/ops/agent"]
    assert reading.objects[0].rules[0].origin.line == 11


def test_a_bundles_own_account_wins_over_the_implied_one():
    reading = read(csv(), manifest("ServiceAccount", "agent", labels={"a": "b"}))
    assert (len(reading.objects), reading.problems) == (5, [])


def test_an_operator_for_all_namespaces_only_holds_its_permissions_everywhere():
    (wide,) = (item for item in read(csv(modes=["AllNamespaces"])).objects if item.kind == "ClusterRole")
    assert [each.resources for each in wide.rules] == [("nodes",), ("pods",), ("namespaces",)]


@pytest.mark.parametrize(
    ("modes", "gates", "reached"),
    [
        ("Own", "", ["default"]),
        ("Own All", "", ["default", "watched-namespace", "vault"]),
        ("Own All", "AllNamespaces=false", ["default"]),
        ("Own Single", "", ["default"]),
        ("Own Multi All", "AllNamespaces=false,MultiNamespace=true", ["default", "watched-namespace"]),
        ("Single All", "AllNamespaces=false", ["default", "watched-namespace"]),
    ],
)
def test_install_modes_are_gates(run, project, modes, gates, reached):
    modes = [f"{each}Namespace{'s' * (each == 'All')}" for each in modes.split()]
    project.write({"csv": as_file([csv(modes=modes)])})
    asked = ("--as=system:serviceaccount:default:agent", "-f", "csv", f"--feature-gates={gates}")
    namespaces = ("default", "watched-namespace", "vault")
    assert [n for n in namespaces if not run("can-i", "get", "pods", "-n", n, *asked).exit_code] == reached
    assert run("can-i", "list", "namespaces", *asked).exit_code == ("vault" not in reached)


@pytest.mark.parametrize("mode", ["AllNamespaces", "SingleNamespace"])
def test_a_further_install_mode_fails_a_proof_and_a_diff(run, project, mode):
    modes = ["OwnNamespace", mode]
    versions = {"own": csv(), "a": csv(modes=modes), "b": csv("1.1.0", modes=modes)}
    project.write({name: as_file([each]) for name, each in versions.items()})
    expectation = "subject = 'ServiceAccount/default/agent'\ncannot = 'get pods'\noutside = ['default']"
    project.write({"rbacgen.toml": f"[[expect]]\n{expectation}"})
    assert [run("check", "-f", each).exit_code for each in ("own", "a")] == [0, 1]
    assert run("diff", "a", "b", "--all-settings", "--fail-on=any").exit_code == 0
    assert run("diff", "own", "a", "--all-settings", "--fail-on=granted").exit_code == 1


def test_the_users_of_an_openshift_group_hold_what_it_is_bound_to(run, project):
    group = other("Group", "user.openshift.io/v1", users=["ann", "bob"])
    project.write({"all": as_file([group, binding("b", "cluster-admin", "Group/x")])})
    assert [run("can-i", "delete", "nodes", "--as", e, "-f", "all").exit_code for e in ("ann", "cy")] == [
        0,
        1,
    ]
    assert all(name in run("review", "all").stdout for name in ("ann", "bob"))


def test_two_versions_of_a_bundle_differ_by_their_rules_alone(run, project):
    versions = {"a": csv(), "b": csv("1.1.0"), "c": csv("1.1.0", "get core:nodes,secrets")}
    project.write({name: as_file([each]) for name, each in versions.items()})
    assert run("diff", "a", "b").exit_code == 0
    assert "1 permission granted" in run("diff", "a", "c").stdout


def test_a_template_is_read_with_its_default_values():
    account = manifest("ServiceAccount", "${APP}", "${NS}", automountServiceAccountToken="${{MOUNT}}")
    (found,) = read(
        template(account, APP="bot", NS="ops", MOUNT="false") | {"labels": {"app": "${APP}"}}
    ).objects
    assert (str(found.key), found.automount_token) == ("ServiceAccount/ops/bot", False)
    assert (found.labels, found.origin.line) == ((("app", "bot"),), 6)


def test_a_placeholder_is_named_as_the_cause_of_a_fault_and_is_otherwise_a_doubt():
    reading = read(manifest("ServiceAccount", "a", "${NS:=ops}"), binding("b", "view", "${WHO}"))
    (problem,), (doubt,) = reading.problems, reading.notes
    assert "f.yaml:5: ServiceAccount/${NS:=ops}/a: ${NS:=ops} is not filled in" in str(problem)
    assert (doubt.code, doubt.is_doubt, len(reading.objects)) == ("unfilled-placeholder", True, 1)


def test_a_templates_parameter_with_no_value_is_a_located_error_that_hides_no_grant(run):
    text = yaml.dump(template(binding("boss", "cluster-admin", "Group/${TEAM}")))
    line = text.count("\n", 0, text.index("${")) + 1
    refused = run("who-can", "get", "pods", "-f", "-", input=text)
    assert refused.exit_code == 2
    assert f":{line}: ClusterRoleBinding/boss: ${{TEAM}} is not filled in" in refused.stderr
    assert "envsubst" in refused.stderr
    assert "[cluster-admin]" in run("lint", "-", input=text).stdout


def test_an_annotation_or_a_stored_name_is_no_placeholder():
    stored = role("${odd}")
    stored["metadata"]["uid"] = "1"
    reading = read(manifest("ClusterRole", "r", annotations={"a": "${HOME}"}), stored)
    assert (len(reading.objects), reading.problems, reading.notes) == (2, [], [])


def test_openshifts_roles_and_bindings_mean_what_its_server_makes_of_them():
    loose = openshift(role("r", {"verbs": ["get"], "resources": ["pods"], "attributeRestrictions": None}))
    local = openshift(manifest("RoleBinding", "local", "ops", roleRef={"name": "r", "namespace": "ops"}))
    named = openshift(manifest("RoleBinding", "wide", "ops", roleRef={"name": "r"}, groupNames=["devs"]))
    local["subjects"] = named["subjects"] = [{"kind": "SystemUser", "name": "ann"}]
    expected = [
        role("r", "get core:pods"),
        binding("local", "r", "ann", namespace="ops", kind="Role"),
        binding("wide", "r", "Group/devs", namespace="ops"),
    ]
    assert read(loose, local, named).objects == read(*expected).objects


NESTED = {
    "an object": {"spec": {"manifests": [ADMIN]}},
    "yaml in text": {"data": {"rbac.yaml": yaml.dump(ADMIN)}},
    "json in json in text": {"data": {"all": json.dumps({"text": json.dumps(ADMIN)})}},
    "a rule that generates": {
        "spec": {"generate": {"kind": "Role", "data": {"rules": [rule("get core:pods")]}}}
    },
    "a rule that clones": {"spec": {"generate": {"kind": "RoleBinding", "clone": {"name": "b"}}}},
    "selectors alone": {"spec": {"kind": "ClusterRole", "aggregationRule": {"clusterRoleSelectors": [{}]}}},
    "a patch": {"spec": {"patches": [{"target": {"kind": "ClusterRole"}, "patch": "- op: add"}]}},
    "text with no version": {
        "data": {"t": yaml.dump(ADMIN).replace("rbac.authorization.k8s.io", "{{ .g }}")}
    },
    "a typed list": {"spec": {"apiVersion": VERSION, "kind": "RoleList", "items": [{"rules": []}]}},
    "an operator": {"spec": {"resources": [csv()]}},
    "an operator in text": {"data": {"csv": yaml.dump(csv())}},
}


@pytest.mark.parametrize("fields", NESTED.values(), ids=NESTED)
def test_rbac_nested_in_an_unread_kind_is_a_doubt(fields):
    (doubt,) = read(other("Wrapper", "example.com/v1", **fields)).notes
    assert (doubt.code, doubt.severity, doubt.object) == ("unread-rbac", "error", "Wrapper/x")


def test_rbac_that_is_encoded_in_a_secret_is_a_doubt():
    data = {"rbac.yaml": base64.b64encode(yaml.dump(ADMIN).encode()).decode(), "odd": "é", "none": None}
    assert [each.code for each in read(other("Secret", "v1", data=data)).notes] == ["unread-rbac"]


@pytest.mark.parametrize(
    "files",
    [
        {"big.yaml": "a: [MARK\n#" + "." * 2**20},
        {"c/Chart.yaml": "name: c", "c/values.yaml": "a: MARK", "c/templates/a.yaml": "{{ .Values.a }}: ["},
        {"odd.json": as_file([role("MARK") | {"apiVersion": "rbac.authorization.k8s.io/v9"}])},
        {"a.json": as_file([role("r", "get core:MARK")]), "b.json": as_file([role("r")])},
    ],
    ids=["a large file", "a chart", "an unknown version", "the earlier of two"],
)
def test_a_doubt_has_the_digest_of_what_was_not_read(project, files):
    digests = []
    for mark in ("pods", "pods", "nodes"):
        project.write({name: text.replace("MARK", mark) for name, text in files.items()})
        project.write({"rbac.json": as_file([ADMIN])})
        (doubt,) = load(".", Options(skip_invalid=True)).doubts
        digests.append(doubt.digest)
    assert digests[0] == digests[1] != digests[2]


def test_a_mere_mention_of_a_role_is_no_doubt():
    target = {"apiVersion": VERSION, "kind": "ClusterRole", "name": "r"}
    assert read(other("Policy", "example.com/v1", spec={"target": target, "kinds": ["Role"]})).notes == []


def test_nested_rbac_fails_a_diff_only_where_it_differs(run, project):
    for name, who, label in (("a", "ann", "1"), ("b", "ann", "2"), ("c", "bob", "1")):
        wrapper = other("Wrapper", "example.com/v1", spec=binding("b", "admin", who))
        wrapper["metadata"]["labels"] = {"version": label}
        project.write({name: as_file([*granted("get core:pods"), wrapper])})
    assert (run("diff", "a", "b").exit_code, run("diff", "a", "c").exit_code) == (0, 1)
    linted = run("lint", "a")
    assert linted.exit_code == 1
    assert "No findings" not in linted.stdout


WORKLOADS = [
    other("Pod", "v1", **POD),
    other("Deployment", "apps/v1", spec={"template": POD}),
    other("CronJob", "batch/v1", spec={"jobTemplate": {"spec": {"template": POD}}}),
    other("Rollout", "example.com/v1", spec={"template": POD}),
]


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda each: each["kind"])
def test_a_workload_names_its_account_and_secrets(workload):
    (found,) = read(workload, default_namespace="ops").facts
    assert (str(found.account), found.secrets) == ("ServiceAccount/ops/agent", ("key",))


def test_a_pod_runs_as_default_or_by_the_older_field_and_a_driver_may_mount_any_secret():
    specs = ({"volumes": [{"csi": {"driver": "vault"}}]}, {"serviceAccount": "old"})
    found = read(*(other("Pod", "v1", spec=spec) for spec in specs)).facts
    assert [(each.account.name, each.secrets) for each in found] == [("default", None), ("old", ())]


def _holders(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from _holders(data[key])


CRD = {
    "group": "a.io",
    "names": {"plural": "as", "kind": "A", "shortNames": ["a"]},
    "versions": [{"name": "v1"}],
}
SOUND = [
    csv(),
    template(openshift(ADMIN), role("${A}", "get core:pods", selects={"a": "b"}), A="a")
    | {"labels": {"a": "b"}},
    openshift(role("r", "get core:pods")),
    other("List", "v1", items=[ADMIN, manifest("ServiceAccount", "a", automountServiceAccountToken=True)]),
    other("CustomResourceDefinition", "apiextensions.k8s.io/v1", spec=CRD),
    *WORKLOADS,
]


@settings(max_examples=100)
@given(st.sampled_from(SOUND), st.randoms(use_true_random=False))
def test_a_value_of_any_type_anywhere_gives_only_our_own_error(sound, rng):
    damaged = copy.deepcopy(sound)
    for _ in range(rng.randint(1, 2)):
        holder, key = rng.choice(list(_holders(damaged)))
        holder[key] = rng.choice([None, 1, True, "", "${{A}}", [], [1], [[]], {}, {"a": {}}])
    try:
        reading = read_files([File("f.yaml", json.dumps(damaged).encode())])
    except RbacgenError as error:
        reading = error
    assert all(problem.place.file == "f.yaml" for problem in reading.problems)


def allowed(run, *question):
    return run("can-i", *question, "-f", "csv.json", "--default-namespace", "ops").exit_code == 0


@pytest.mark.parametrize(
    ("serving", "is_served"),
    [
        ({"webhookdefinitions": [{"deploymentName": "manager"}]}, True),
        ({"apiservicedefinitions": {"owned": [{"deploymentName": "manager"}]}}, True),
        ({"webhookdefinitions": [{"deploymentName": "another"}]}, False),
    ],
)
def test_olm_lets_a_server_check_its_callers_and_read_its_certificate(run, project, serving, is_served):
    project.write({"csv.json": json.dumps(csv() | {"spec": csv()["spec"] | serving})})
    for question in (
        ["create", "tokenreviews.authentication.k8s.io"],
        ["get", "secrets", "manager-service-cert", "-n", "ops"],
        ["get", "configmaps", "extension-apiserver-authentication", "-n", "kube-system"],
    ):
        assert allowed(run, *question, "--as", "system:serviceaccount:ops:agent") == is_served


@pytest.mark.parametrize(
    "owning",
    [
        {"customresourcedefinitions": {"owned": [{"name": "backups.example.com", "version": "v1"}]}},
        {"apiservicedefinitions": {"owned": [{"name": "backups", "group": "example.com", "version": "v1"}]}},
    ],
)
def test_olm_gives_what_an_operator_owns_to_the_roles_for_people(run, project, owning):
    people = [binding(name, name, name) for name in ("admin", "edit", "view")]
    project.write({"csv.json": as_file([csv() | {"spec": csv()["spec"] | owning}, *people])})
    holders = {
        verb: [
            who for who in ("admin", "edit", "view") if allowed(run, verb, "backups.example.com", "--as", who)
        ]
        for verb in ("list", "delete", "deletecollection")
    }
    assert holders == {
        "list": ["admin", "edit", "view"],
        "delete": ["admin", "edit"],
        "deletecollection": ["admin"],
    }


def test_two_dumps_that_were_joined_are_a_doubt():
    dump = yaml.dump({"apiVersion": "v1", "items": [ADMIN], "kind": "List"})
    notes = read_files([File("f.yaml", (dump + dump).encode())]).notes
    assert [each.code for each in notes if each.is_doubt] == ["ignored-document"]


@pytest.mark.parametrize("kind", ["List", "ClusterRoleBindingList"])
@pytest.mark.parametrize(("token", "codes"), [("abc", ["partial-list"]), ("", [])])
def test_one_page_of_a_list_is_a_doubt(kind, token, codes):
    page = {"apiVersion": VERSION, "kind": kind, "metadata": {"continue": token}, "items": [ADMIN]}
    reading = read_files([File("f.json", json.dumps(page).encode())])
    assert ([each.code for each in reading.notes], len(reading.objects)) == (codes, 1)
