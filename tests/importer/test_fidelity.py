"""Whatever the server accepts comes back from the generated code."""

import builtins
import keyword
from dataclasses import replace

import pytest

import rbacgen
import rbacgen.bootstrap
from rbacgen import (
    AccountRef,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Controller,
    Group,
    Role,
    RoleBinding,
    RoleRef,
    ServiceAccount,
    User,
    UserGroup,
    Verbatim,
    allow,
    feeding,
    select,
)
from rbacgen.groups import CORE
from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import Subject
from rbacgen.model.rbac import Rbac
from tests.importer.style import complaints

PODS = allow("get").on(CORE, "pods")
HOSTILE = [
    'say "hi"',
    "it's",
    '\'both" "kinds',
    '"""',
    "ends in \\",
    "\\N{DASH}\\x41\\'",
    "two\nlines\r\n",
    '"); import os; os.abort(); ("',
    "{{ 7 * 7 }} {# note #}",
    "<script>",
    "# fmt: off",
    "żółć ключ",
    "名前" * 20,
    "e\u0301" * 50,
    "👩\u200d👩\u200d👧",
    "\u202e\u2028\x85\x1b[0m\t\xa0\ufeff",
    "x" * 5000,
]


def rbac(*declarations):
    return Rbac(item for each in declarations for item in each.objects)


ODDITIES = {
    "empty": [ClusterRole("none"), Role("none", namespace="a"), ClusterRole("nobody", PODS).bound_to()],
    "empty and bound": [ClusterRole("app").bound_to(AccountRef("app", namespace="a"))],
    "outside roles": [
        ClusterRoleBinding("a", ClusterRoleRef("view"), UserGroup("devs")),
        RoleBinding("b", RoleRef("elsewhere"), User("ann"), namespace="a"),
    ],
    "namesake of another kind": [
        Role("app", PODS, namespace="a"),
        RoleBinding("app", ClusterRoleRef("app"), AccountRef("app", namespace="a"), namespace="a"),
    ],
    "no namespace on the subject": [Role("r", PODS, namespace="a").bound_to(AccountRef("x"), User("y"))],
    "no valid namespace on the subject": [
        ClusterRole("x", PODS).bound_to(AccountRef("x", namespace="$(NS)"))
    ],
    "duplicates": [ClusterRole("twice", PODS, PODS).bound_to(User("ann"), User("ann"))],
    "commas": [ClusterRole("c", allow(Verbatim("get,list")).on(CORE | Verbatim("a,b"), Verbatim("x,y")))],
    "empty strings": [ClusterRole("e", allow("").on("", "").named(""), labels={"a": ""})],
    "urls": [Controller("u", allow("get").on_urls("/metrics", "*", "a,b"), PODS)],
    "very many groups": [ClusterRole("g", allow("get").on(Group("", *map(str, range(100))), "*"))],
    "selectors": [
        ClusterRole("all", aggregates=[{}, feeding("view"), {"a": "b"}], aggregate_to=["edit", "mine"]),
        ClusterRole("some", aggregates=[select(None, ("a", "In", ["y", "x"]), ("b", "Exists"))]),
        ClusterRole("off", labels={"rbac.authorization.k8s.io/aggregate-to-view": "false"}),
    ],
    "accounts": [
        ServiceAccount("a", namespace="a", automount_token=True, image_pull_secrets=["z", "y"], secrets=["s"])
    ],
}


@pytest.mark.parametrize("declarations", ODDITIES.values(), ids=ODDITIES)
def test_odd_objects_come_back(imported, run, declarations):
    assert imported(*declarations).objects() == rbac(*declarations)
    assert run("diff", "base.json", "policy").exit_code == 0


def test_a_long_run_of_groups_is_one_call_as_python_compiles_operators_recursively(imported):
    assert 'Group("", "0", "1", ' in imported(*ODDITIES["very many groups"])


def test_any_text_stays_a_string(imported):
    declarations = [
        ClusterRole(
            text,
            allow(text).on(CORE | text, text).named(text),
            allow("get").on_urls(text),
            *[PODS] * 30,
            annotations={"note": f"</script>\0{{% raw %}}{text}"},
        ).bound_to(User(text), AccountRef("a", namespace=text))
        for text in HOSTILE
    ]
    package = imported(*declarations)
    assert package.objects() == rbac(*declarations)
    assert all(line.isprintable() for line in package.text.split("\n"))
    assert complaints(package.path) == ""


@pytest.mark.parametrize("rules", [1, 40], ids=["variables", "modules"])
def test_names_that_python_would_trip_on(imported, rules):
    names = ["class", "list", "allow", "policy", "common", "gates", "roles", "__init__", "con", "l", "ALL"]
    names += ["9lives", "a-b", "a.b", "a:b", "A_B", "a-b-role", "---", "名", "é", "y" * 300, "y" * 301]
    if rules == 1:
        names += [*keyword.kwlist, *dir(builtins), *rbacgen.__all__]
    declarations = [
        ClusterRole(name, *(allow(f"verb{at}").on(CORE, f"things{n}") for n in range(rules)))
        for at, name in enumerate(dict.fromkeys(names))
    ]
    package = imported(*declarations)
    assert package.objects() == rbac(*declarations)
    assert "con.py" not in package.files
    assert complaints(package.path) == ""


def aggregated_with_rules(**metadata):
    manifest = to_manifest(ClusterRole("all", PODS).objects[0])
    manifest["metadata"] |= metadata
    return manifest | {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"in": "all"}}]}}


def test_what_the_server_assigns_is_dropped(imported, run):
    dump = aggregated_with_rules(
        uid="6f1f0c1e",
        resourceVersion="4711",
        creationTimestamp="2024-01-01T00:00:00Z",
        annotations={"kubectl.kubernetes.io/last-applied-configuration": "{}"},
    )
    feeder = ClusterRole("part", PODS, labels={"in": "all"})
    package = imported(dump, feeder)
    assert package.objects() == rbac(ClusterRole("all", aggregates=[{"in": "all"}]), feeder)
    assert "left out" not in package.notes
    assert run("diff", "base.json", "policy").exit_code == 0


def test_written_rules_that_the_cluster_would_replace_are_left_out(imported, run):
    package = imported(
        aggregated_with_rules(), ClusterRole("part", allow("get").on_urls("/"), labels={"in": "all"})
    )
    assert "would replace them" in package.notes
    assert "get on pods" in package.notes
    assert run("diff", "base.json", "policy").exit_code == 0


def test_written_rules_that_are_in_effect_are_kept(imported, run):
    binding = ClusterRoleBinding("all", ClusterRoleRef("all"), AccountRef("all", namespace="a"))
    assert "until a role that it selects has any" in imported(aggregated_with_rules(), binding).notes
    assert run("diff", "base.json", "policy").exit_code == 0


def test_a_whole_cluster_shows_which_rules_were_written_by_hand(imported, run):
    imported(aggregated_with_rules(uid="6f1f0c1e"), *rbacgen.bootstrap.policy.resolve())
    assert run("diff", "base.json", "policy").exit_code == 0


def test_an_option_may_feed_an_aggregated_role_or_make_it_plain(imported, run):
    secrets = allow("get").on(CORE, "secrets")
    fed = [aggregated_with_rules(), ClusterRole("part", secrets, labels={"in": "all"})]
    imported(aggregated_with_rules(), Fed=fed, Plain=[ClusterRole("all", secrets)])
    assert run("diff", "base.json", "policy").exit_code == 0
    for gate in ("Fed", "Plain"):
        assert run("diff", f"with-{gate}.json", f"policy@{gate}=true").exit_code == 0


def test_a_dump_without_the_selected_roles_says_so(imported):
    assert "from roles outside the source" in imported(aggregated_with_rules(uid="6f1f0c1e")).notes


def test_a_controller_spells_out_the_namespace_that_its_subject_left_to_the_binding(imported, run):
    package = imported(Role("app", PODS, namespace="ops").bound_to(AccountRef("app")))
    assert package.objects().bindings[0].subjects == (Subject("ServiceAccount", "app", "ops"),)
    assert run("diff", "base.json", "policy").exit_code == 0


def test_the_namespace_of_a_user_is_left_out(imported):
    wanted = ClusterRoleBinding("a", ClusterRoleRef("view"), User("ann"))
    package = imported(replace(wanted.objects[0], subjects=(Subject("User", "ann", "ops"),)))
    assert package.objects() == rbac(wanted)
