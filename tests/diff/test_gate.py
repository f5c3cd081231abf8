"""`--fail-on`, `--all-settings`, `--map`, several sources, and what is left in doubt."""

import json
import os

import pytest

from rbacgen.api import compare
from rbacgen.schemas import validator
from tests.support.manifests import as_file, binding, granted, manifest, role

KINDS = ("any", "granted", "revoked", "privileged")
FORMATS = ("text", "markdown", "json")
BASE = granted("get,list core:pods")


def labelled(version):
    return [role("r", "get,list core:pods", labels={"helm.sh/chart": version}), BASE[1]]


@pytest.mark.parametrize("by", ["role", "subject"])
@pytest.mark.parametrize(
    ("new", "failing"),
    [
        (BASE, ""),
        (granted("get,list,watch core:pods"), "any granted"),
        (granted("get core:pods"), "any revoked"),
        (granted("get,list core:pods,secrets"), "any granted privileged"),
        ([*BASE, binding("b", "view", "bob", namespace="web")], "any granted"),
        ([*BASE, binding("b", "cluster-admin", "bob")], "any granted privileged"),
        ([BASE[0], binding("r", "r")], "any revoked"),
        ([*BASE, binding("b", "made-elsewhere", "bob")], "any granted revoked privileged"),
    ],
)
def test_what_fails(diff, by, new, failing):
    found = [kind for kind in KINDS if diff(BASE, new, "--by", by, "--fail-on", kind).exit_code]
    assert found == failing.split()


def test_a_version_bump_passes_a_gate_and_takes_one_line(diff):
    result = diff(labelled("1.0"), labelled("1.1"), "--fail-on", "any")
    assert result.exit_code == 0
    assert result.stdout.count("helm.sh/chart") == 1
    assert diff(labelled("1.0"), labelled("1.1")).exit_code == 0


def test_a_rule_on_the_same_line_hides_no_other_roles_holder(run, project):
    rest = [role("wide", "create core:pods"), binding("n", "narrow", "ann", namespace="web", kind="Role")]
    old = [role("narrow", namespace="web"), *rest]
    new = [role("narrow", "create core:pods", namespace="web"), *rest, binding("w", "wide", "bob")]
    for name, items in (("old.json", old), ("new.json", new)):
        project.write({name: json.dumps({"apiVersion": "v1", "kind": "List", "items": items})})
    (found,) = run("diff", "old.json", "new.json", "--format", "json").json["indirect"]
    assert (found["holder"], found["flags"][0]) == ("User/bob", "system-workloads")


def test_what_matters_comes_first(diff):
    old = [
        role("a", "get core:pods", labels={"v": "1"}),
        role("b"),
        role("c"),
        binding("c", "c", "ann", "bob"),
    ]
    new = [role("a", labels={"v": "2"}), role("b", "get core:nodes"), role("c", "get core:secrets"), old[3]]
    assert [line for line in diff(old, new).stdout.splitlines() if line[:1].isalpha()] == [
        "ClusterRole/c (held by 2 subjects)",
        "ClusterRole/b",
        "ClusterRole/a",
        "Labels and annotations of ClusterRole/a",
    ]


def test_a_removed_subject_is_told_what_it_loses(diff):
    text = diff([BASE[0], binding("r", "r", "ann", "bob")], BASE).stdout
    assert "User/bob\n  - indirectly: get, list on pods, cluster-wide, through ClusterRole/r" in text


@pytest.mark.parametrize(
    "pairs",
    [
        ["old=new", "devs=developers"],
        ["ns/old=ns/new", "Group/devs=Group/developers"],
    ],
)
def test_renamed_namespaces_and_subjects_are_the_same(diff, pairs):
    def team(namespace, group):
        return [binding("b", "edit", f"Group/{group}", f"ServiceAccount/{namespace}/ci", namespace=namespace)]

    flags = [f"--map={each}" for each in pairs]
    assert diff(team("old", "devs"), team("new", "developers"), *flags).exit_code == 0
    assert diff(team("old", "devs"), team("new", "developers"), flags[0]).exit_code == 1


@pytest.mark.parametrize("pair", ["a", "=b", "a=", "ns/a=Group/b", "sa/a=sa/b"])
def test_a_malformed_map_is_refused(diff, pair):
    result = diff(BASE, BASE, "--map", pair)
    assert (result.exit_code, result.stderr[:12]) == (2, "error: --map")


def test_a_map_that_matches_nothing_is_noted(diff):
    assert "--map x=y matches nothing" in diff(BASE, BASE, "--map", "x=y").stderr


def test_several_sources_make_a_side(run, project):
    project.write({"a.json": as_file(BASE[:1]), "b.json": as_file(BASE[1:]), "all.json": as_file(BASE)})
    assert run("diff", "--old", "a.json", "--old", "b.json", "--new", "all.json").exit_code == 0
    assert run("diff", "all.json", "a.json", "--new", "b.json").exit_code == 0
    assert run("diff", "all.json", "a.json").exit_code == 1


def wrapped(*objects):
    return manifest("ManifestWork", "work", "hub", spec={"manifests": list(objects)}) | {
        "apiVersion": "ex.io/v1"
    }


@pytest.mark.parametrize("output", FORMATS)
def test_nested_rbac_is_a_doubt_where_it_differs(diff, output):
    viewer, admin = ([*BASE, wrapped(binding("x", name, "bob"))] for name in ("view", "cluster-admin"))
    result = diff(viewer, admin, "--format", output)
    assert result.exit_code == 1
    assert "nested in this ManifestWork" in result.stdout
    assert "identical" not in result.stdout
    assert diff(admin, admin, "--format", output, "--fail-on", "any").exit_code == 0


def test_unchanged_nested_rbac_may_bind_a_role_that_changed(diff):
    nested = wrapped(binding("x", "r", "bob"))
    result = diff([role("r"), nested], [role("r", "get core:secrets"), nested], "--by", "subject")
    assert (result.exit_code, "identical" in result.stdout) == (1, False)


@pytest.mark.parametrize("output", FORMATS)
@pytest.mark.parametrize("sides", ["builtin@latest builtin@1.99", "a.json@latest a.json@1.99 --no-builtin"])
def test_a_release_without_data_is_no_success(run, project, sides, output):
    project.write({"a.json": as_file(BASE)})
    result = run("diff", *sides.split(), "--format", output)
    assert result.exit_code == 1
    assert "there is no data for 1.99" in result.stdout
    assert "identical" not in result.stdout


def test_many_alike_holders_are_grouped(run, project):
    users = [f"user{number}" for number in range(300)]
    project.write({"a.json": as_file([binding("b", "admin", *users)])})
    text = run("diff", os.devnull, "a.json").stdout
    assert "For 300 users" in text
    assert "A new chain to all that cluster-admin holds, for 300 users" in text
    assert len(text.splitlines()) < 30


def test_json_refuses_to_multiply_out_and_offers_rules(run, project):
    words = ",".join(f"w{number}" for number in range(62))
    project.write({"a.json": as_file(granted(f"{words} {words}:{words}"))})
    refused = run("diff", os.devnull, "a.json", "--format", "json")
    assert (refused.exit_code, "--grouped" in refused.stderr) == (2, True)
    report = run("diff", os.devnull, "a.json", "--format", "json", "--grouped").json
    validator("diff").validate(report)
    assert [len(rule["verbs"]) for group in report["groups"] for rule in group["rules"]] == [62]


class TestAllSettings:
    @pytest.fixture
    def changes(self, run, project):
        def changes(old, new, *flags, builtin=False):
            flags += () if builtin else ("--no-builtin",)
            for name, (gates, condition) in (("old.py", old), ("new.py", new)):
                rule = f'allow("get").on("", "secrets").when({condition})'
                policy = f'policy = Policy(Controller("app", {rule}, namespace="ops"), gates=[A, B])'
                project.write({name: f"from rbacgen import *\n{gates}\n{policy}\n"})
            result = run("diff", "py:old.py", "py:new.py", "--all-settings", "--format", "json", *flags)
            validator("diff").validate(result.json)
            assert result.json["exhaustive"]
            return [
                (each["change"], each["when"], each["featureGates"]) for each in result.json["permissions"]
            ]

        return changes

    gates = 'A = Gate("A", default=False); B = Gate("B", default=False)'

    @pytest.mark.parametrize("by", ["role", "subject"])
    def test_a_grant_that_no_profile_shows(self, changes, by):
        found = changes((self.gates, "A & B"), (self.gates, "A"), "--by", by)
        assert found == [("granted", "A & ~B", {"A": True})]

    def test_a_changed_default_is_a_change_unless_the_gate_is_set(self, changes):
        sides = (self.gates, "A"), (self.gates.replace("False", "True", 1), "A")
        assert changes(*sides) == [("granted", "A & ~old(A)", {})]
        assert changes(*sides, "--feature-gates", "A=true") == []

    def test_a_renamed_gate_is_the_same_gate(self, changes):
        renamed = self.gates.replace('"A"', '"Z", formerly=["A"]')
        assert changes((self.gates, "A"), (renamed, "A")) == []

    def test_a_setting_that_was_refused_brings_only_the_sources_own_grants(self, changes):
        strict = 'B = Gate("B", default=False); A = Gate("A", default=False, requires=[B])'
        found = changes((strict, "A"), (self.gates, "A"), "--by", "subject", builtin=True)
        assert found == [("granted", "A & ~B", {"A": True})]

    def test_each_binding_to_an_unknown_role_counts(self, run, project):
        bindings = [
            f'ClusterRoleBinding("{g.lower()}", ClusterRoleRef("x"), User("ann")).when({g})' for g in "BA"
        ]
        for name, listed in (("old.py", bindings[1:]), ("new.py", bindings)):
            policy = f"policy = Policy({', '.join(listed)}, gates=[A, B])"
            project.write({name: f"from rbacgen import *\n{self.gates}\n{policy}\n"})
        flags = "--all-settings", "--no-builtin", "--fail-on=granted", "--format=json"
        result = run("diff", "py:old.py", "py:new.py", *flags)
        assert (result.exit_code, [each["code"] for each in result.json["doubts"]]) == (1, ["unknown-role"])

    def test_a_side_may_not_name_a_setting(self, run):
        result = run("diff", "builtin@all-gates", "builtin", "--all-settings")
        assert (result.exit_code, "names a setting" in result.stderr) == (2, True)


@pytest.mark.parametrize("renamed", ["ann=bob", ["ann=bob"], {"ann": "bob"}])
def test_the_api_takes_a_renaming_as_text_or_as_a_mapping(project, renamed):
    project.write({f"{who}.json": as_file(granted("get core:pods", to=who)) for who in ("ann", "bob")})
    assert compare("ann.json", "bob.json", "subject")
    assert not compare("ann.json", "bob.json", "subject", renamed=renamed)


@pytest.mark.parametrize("by", ["role", "subject"])
@pytest.mark.parametrize(("subject", "exit_code"), [("Group/system:unauthenticated", 1), ("Group/devs", 0)])
def test_whatever_everybody_gains_is_privileged(run, project, by, subject, exit_code):
    project.write({"old.json": as_file(BASE), "new.json": as_file([*BASE, binding("open", "r", subject)])})
    result = run("diff", "old.json", "new.json", "--by", by, "--fail-on", "privileged")
    assert (result.exit_code, "broad-subject" in result.stdout) == (exit_code, bool(exit_code))


def test_a_new_token_secret_opens_a_chain(run, project):
    old = [
        *granted("get core:secrets", namespace="ops"),
        binding("root", "cluster-admin", "ServiceAccount/ops/root"),
    ]
    token = manifest("Secret", "root", "ops", annotations={"kubernetes.io/service-account.name": "root"})
    token |= {"apiVersion": "v1", "type": "kubernetes.io/service-account-token"}
    project.write({"old.json": as_file(old), "new.json": as_file([*old, token])})
    result = run("diff", "old.json", "new.json", "--fail-on", "privileged")
    assert (result.exit_code, "[read-token]" in result.stdout) == (1, True)


@pytest.mark.parametrize("releases", [("", ""), ("@1.33", "@1.34")])
@pytest.mark.parametrize("by", ["role", "subject"])
def test_a_role_that_everybody_holds_gains_only_privileges(run, project, by, releases):
    for name, resources in (("old", "services"), ("new", "services,endpoints")):
        project.write(
            {f"{name}.json": as_file(granted(f"get core:{resources}", to="Group/system:authenticated"))}
        )
    result = run(
        "diff", f"old.json{releases[0]}", f"new.json{releases[1]}", "--by", by, "--fail-on", "privileged"
    )
    assert (result.exit_code, "broad-subject" in result.stdout) == (1, True)


def test_a_grant_to_anonymous_callers_is_no_chain_of_each_controller(project):
    new = [*BASE, *granted("delete core:services", to="Group/system:unauthenticated", name="open")]
    project.write({"old.json": as_file(BASE), "new.json": as_file(new)})
    difference = compare("old.json", "new.json")
    assert (difference.fails("privileged"), difference.chains) == (True, [])


@pytest.mark.parametrize(("label", "codes"), [("here", []), ("elsewhere", ["unknown-role"])])
def test_a_new_selector_that_finds_no_role_is_a_doubt(project, label, codes):
    rest = [role("feeder", "get core:pods", labels={"a": "1", "b": "here"}), binding("top", "top", "ann")]
    for name, selects in (("old", {"a": "1"}), ("new", {"b": label})):
        project.write({f"{name}.json": as_file([role("top", selects=selects), *rest])})
    assert [each.code for each in compare("old.json", "new.json").diagnostics] == codes


@pytest.mark.parametrize(
    ("old", "new", "exit_code"),
    [
        ("r.json", "r.json", 0),
        ("r.json, sub", "r.json, sub", 0),
        ("r.json", "r.json, boss.json", 1),
        ("r.json", "r.json, sub", 1),
        ("r.json", "r.json, boss.txt", 1),
    ],
)
def test_what_a_plain_folders_kustomization_newly_lists_is_a_doubt(run, project, old, new, exit_code):
    for side, listed in (("old", old), ("new", new)):
        files = {
            name: as_file([binding(name[-4:], "cluster-admin", "eve")]) for name in ("boss.json", "boss.txt")
        }
        files |= {"r.json": as_file(BASE), "kustomization.yaml": f"resources: [{listed}]"}
        files |= {
            "sub/b.json": as_file([binding("b", "edit", "eve")]),
            "sub/kustomization.yaml": "resources: [b.json]",
        }
        project.write({f"{side}/{name}": text for name, text in files.items()})
    assert run("diff", "old", "new", "--fail-on", "any").exit_code == exit_code


@pytest.mark.parametrize(("text", "exit_code"), [("{a: [}", 0), ("{b: [}", 1)])
def test_a_skipped_file_fails_the_gate_only_if_it_differs(run, project, text, exit_code):
    project.write(
        {"old/r.json": as_file(BASE), "new/r.json": as_file(BASE), "old/x.yaml": "{a: [}", "new/x.yaml": text}
    )
    assert run("diff", "old", "new", "--fail-on", "any").exit_code == exit_code


def test_one_setting_of_gated_sources_is_said_to_be_one(run, project):
    for name, resource in (("old", "pods"), ("new", "secrets")):
        gated = f'ClusterRole("r", allow("get").on("", "{resource}").when(Gate("A", default=False)))'
        project.write({f"{name}.py": f"from rbacgen import *\npolicy = Policy({gated})"})
    assert "--all-settings" in run("diff", "py:old.py", "py:new.py").stderr
