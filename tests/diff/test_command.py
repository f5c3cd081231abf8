import pytest

from rbacgen.outputs.results import diff as diff_text
from rbacgen.schemas import validator
from tests.support.manifests import binding, granted, role


def changes(result):
    return [
        (p["change"], p["holder"], p["verb"], p["url"] or p["resource"]) for p in result.json["permissions"]
    ]


@pytest.mark.parametrize("by", ["role", "subject"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["get core:pods", "list core:pods"], ["list,get core:pods"]),
        (["* *:*"], ["get core:pods/log one", "* *:*"]),
        (["get /a*"], ["get /a**", "get /ab"]),
    ],
)
def test_reordered_split_or_covered_rules_are_no_difference(diff, old, new, by):
    result = diff(granted(*old), granted(*new), "--by", by)
    assert (result.exit_code, result.stdout) == (0, "The permissions are identical.\n")


def test_only_what_the_other_side_did_not_cover_counts(diff):
    result = diff(granted("get core:pods one"), granted("get core:pods"), "--format", "json")
    validator("diff").validate(result.json)
    assert result.json["permissions"] == [
        {
            "verb": "get",
            "group": "",
            "resource": "pods",
            "name": None,
            "url": None,
            "scope": "role",
            "namespace": None,
        }
        | {"change": "granted", "holder": "ClusterRole/r", "flags": [], "file": "new.json", "line": 1}
    ]


def test_a_changed_role_ref_is_breaking(diff):
    roles = [role("a", "get core:pods"), role("b", "get core:pods")]
    result = diff([*roles, binding("x", "a", "ann")], [*roles, binding("x", "b", "ann")], "--format", "json")
    assert (result.exit_code, result.json["permissions"]) == (1, [])
    assert [each["object"] for each in result.json["breaking"]] == ["ClusterRoleBinding/x"]


def test_by_subject_ignores_the_names_of_roles_and_bindings(diff):
    old, new = (
        granted("create core,events.k8s.io:events", name="mgr"),
        granted("create core:events", name="rel-mgr"),
    )
    assert changes(diff(old, new, "--by", "subject", "--format", "json")) == [
        ("revoked", "User/ann", "create", "events")
    ]


def test_by_subject_sees_the_built_in_roles(diff):
    viewer, editor = ([binding("b", name, "ann", namespace="web")] for name in ("view", "edit"))
    assert "on secrets in web  [privileged:" in diff(viewer, editor, "--by", "subject").stdout.replace(
        ", serviceaccounts", ""
    )


@pytest.mark.parametrize("output", ["text", "markdown", "json"])
def test_a_new_binding_to_an_unknown_role_is_never_called_identical(diff, output):
    old = granted("get core:pods")
    result = diff(old, [*old, binding("c", "made-elsewhere", "ann")], "--by", "subject", "--format", output)
    assert "the new side binds it to ClusterRole/made-elsewhere" in result.stdout
    assert "identical" not in result.stdout


@pytest.mark.parametrize("by", ["role", "subject"])
def test_a_side_with_skipped_objects_is_never_called_identical(diff, by):
    old = granted("get core:pods")
    result = diff(old, [*old, role("a/b", "* *:*")], "--by", by, "--skip-invalid", "--format", "json")
    validator("diff").validate(result.json)
    assert [(each["object"], each["code"], each["message"]) for each in result.json["doubts"]] == [
        ("ClusterRole/a/b", "skipped-object", "on the new side, skipped: 'a/b' is not a valid name")
    ]


def test_a_new_subject_is_never_called_identical(diff):
    old = granted("get core:pods")
    result = diff(old, [old[0], binding("r", "r", "bob", "ann")])
    assert result.exit_code == 1
    assert "subject added: User/bob gets ClusterRole/r" in result.stdout
    assert "identical" not in result.stdout


def test_a_new_aggregation_label_is_never_called_identical(diff):
    label = {"rbac.authorization.k8s.io/aggregate-to-view": "true"}
    result = diff([role("r", "get core:pods")], [role("r", "get core:pods", labels=label)])
    assert 'labels.rbac.authorization.k8s.io/aggregate-to-view added: "true"' in result.stdout
    assert "identical" not in result.stdout


def test_a_label_that_a_role_elsewhere_may_select_is_never_called_identical(diff):
    result = diff([role("r", "get core:pods")], [role("r", "get core:pods", labels={"tier": "x"})])
    assert "who holds them may" in result.stdout


@pytest.mark.parametrize("by", ["role", "subject"])
def test_widening_a_built_in_role_is_shown_though_nobody_here_is_bound_to_it(diff, by):
    labels = {"rbac.authorization.k8s.io/aggregate-to-edit": "true"}
    for old in (role("r", "get core:nodes/proxy"), role("r", labels=labels)):
        text = diff([old], [role("r", "get core:nodes/proxy", labels=labels)], "--by", by).stdout
        assert "ClusterRole/admin,\nClusterRole/edit\n  + indirectly: get on nodes/proxy  [privileged" in text
        assert "2 permissions granted indirectly (2 privileged)" in text


def test_by_role_shows_what_a_new_binding_brings(diff):
    old = [role("r")]
    result = diff(old, [*old, binding("b", "cluster-admin", "ann")], "--format", "json")
    validator("diff").validate(result.json)
    assert result.json["permissions"] == []
    first = result.json["indirect"][0]
    assert (first["holder"], first["resource"], first["flags"]) == ("User/ann", "*", ["cluster-admin"])
    assert len(diff(old, [*old, binding("b", "edit", "ann", namespace="web")]).stdout.splitlines()) < 20


def test_a_role_that_comes_to_select_built_in_ones_is_shown_to_gain(diff):
    selects = {"rbac.authorization.k8s.io/aggregate-to-view": "true"}
    result = diff([role("top", selects={"a": "1"})], [role("top", selects=selects)], "--format", "json")
    assert {each["holder"] for each in result.json["indirect"]} == {"ClusterRole/top"}


def test_a_new_role_and_its_binding_are_told_once(diff):
    assert "indirect" not in diff([role("other")], [role("other"), *granted("get core:pods")]).stdout


def test_a_long_selector_is_shown_whole(diff):
    selects = {f"example.com/label-{number}": "x" for number in range(10)}
    assert "example.com/label-9" in diff([role("r")], [role("r"), role("top", selects=selects)]).stdout


def test_a_change_to_a_feeder_reaches_the_aggregated_role(diff):
    top = role("top", selects={"a": "1"})
    result = diff([top, role("f", labels={"a": "1"})], [top, role("f", "get core:pods", labels={"a": "1"})])
    assert (
        result.stdout
        == "ClusterRole/f,\nClusterRole/top\n  + get on pods\n\n2 permissions granted, 0 revoked.\n"
    )


def test_markdown_keeps_every_name_inside_its_fence(diff):
    name = "```\n# <script>{{ é }}"
    lines = diff([role("r")], [role("r"), role(name)], "--format", "markdown").stdout.splitlines()
    assert lines[-4:] == ["````diff", "@@ ClusterRole/```\\n# <script>{{ é }} @@", "+ added", "````"]


def test_markdown_says_what_did_not_fit(diff, monkeypatch):
    monkeypatch.setattr(diff_text, "MAX_MARKDOWN_CHARACTERS", 25)
    assert (
        "**1 more line did not fit.**"
        in diff([role("r")], granted("get core:pods")[:1], "--format", "markdown").stdout
    )
