import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbacgen import RbacgenError
from rbacgen.errors import Location
from rbacgen.model.objects import Rule
from rbacgen.sources.loading import load
from rbacgen.sources.read.go_files import marker_comments
from rbacgen.sources.read.markers import PREFIX, parse_marker
from rbacgen.sources.source import Options


def go(*arguments):
    return "package a\n\n" + "".join(f"// {PREFIX}:{each}\n" for each in arguments)


@pytest.mark.parametrize(
    ("arguments", "rule"),
    [
        (
            "groups=apps,resources=jobs;jobs/status,verbs=list;get",
            Rule(("get", "list"), ("apps",), ("jobs", "jobs/status")),
        ),
        ('verbs={get, "list"}, groups=core;"",resources=`pods`', Rule(("get", "list"), ("",), ("pods",))),
        ("groups=*,resources=*/scale,verbs=get;*;", Rule(("*",), ("*",), ("*/scale",))),
        (
            'groups=a,resources=b,resourceNames=x:y;"p,\\x71",verbs=get',
            Rule(("get",), ("a",), ("b",), ("p,q", "x:y")),
        ),
        ("urls=/logs/*;/a//b,verbs=get", Rule(("get",), urls=("/a//b", "/logs/*"))),
    ],
)
def test_a_marker_is_the_rule_that_controller_gen_makes(project, arguments, rule):
    project.write({"a.go": go(arguments)})
    (role,) = load("go:.").rbac.roles
    assert (str(role.key), role.rules) == ("ClusterRole/manager-role", (rule,))
    assert str(role.rules[0].origin) == "a.go:3"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("groups=a,resources=b,verbs=get,list", "Put ; between"),
        ("groups=a,resource=b,verbs=get", "Did you mean resources?"),
        ("groups=a,resources=b", "no verbs"),
        ('groups="a,resources=b,verbs=get', "never closed"),
        ("groups=a,resources=b,verbs={get", "'}' was expected"),
        ("groups=a,resources=b ,verbs=get", "Remove the space"),
        ("resources=pods,verbs=get", "no API group"),
    ],
)
def test_a_malformed_marker_is_an_error_at_its_line(project, arguments, words):
    project.write({"a.go": go("urls=/a,verbs=get", arguments)})
    with pytest.raises(RbacgenError) as caught:
        load("go:.")
    assert str(caught.value).startswith("a.go:4: ")
    assert words in str(caught.value)


SOURCE = """\
// MARKER=counts
package a

import "fmt" // MARKER=ignored

// MARKER=counts

// MARKER=ignored
func f() {
	// MARKER=ignored

	fmt.Println("}", '}', `
// MARKER=text
`)
} // MARKER=counts

/*
// MARKER=text
*/

//MARKER=counts

// +kubebuilder:rbac markers are the subject of this sentence.
type T struct {
	// MARKER=ignored

	A int
}

type (
	// MARKER=counts

	U int
)

// MARKER=counts"""


def test_only_the_comments_that_controller_gen_takes_count():
    found = marker_comments(SOURCE.replace("MARKER", f"{PREFIX}:verbs"))
    lines = enumerate(SOURCE.split("\n"), 1)
    expected = [(n, line.endswith("ignored")) for n, line in lines if line.endswith(("counts", "ignored"))]
    assert [(each.line, bool(each.ignored)) for each in found] == expected


def test_only_the_files_that_go_builds_count(project):
    read = ["a.go", "deep/b_linux.go", "tagged.go", "crlf.go", "testdata/module/deep/a.go"]
    passed_over = ["a_test.go", "vendor/a.go", "testdata/a.go", "_old/a.go", "a_windows.go", "tool.go"]
    files = {name: go(f"urls=/{name},verbs=get") for name in (*read, *passed_over)}
    files["tool.go"] = "//go:build tools\n\n" + files["tool.go"]
    files["tagged.go"] = "//go:build (linux || darwin) && !race\n\n" + files["tagged.go"]
    files["crlf.go"] = files["crlf.go"].replace("\n", "\r\n").encode("utf-8-sig")
    project.write(files | {"testdata/module/go.mod": "module example.com/m"})
    source = load("go:./...")
    assert {rule.urls[0][1:] for rule in source.rbac.roles[0].rules} == set(read)
    assert [(each.code, each.place.file) for each in source.diagnostics] == [("ignored-marker", "tool.go")]


def test_a_namespace_and_a_role_name_choose_the_role(project):
    more = ("", ",namespace=ops", ",roleName=other", ",namespace=ops,roleName=other")
    project.write({"a.go": go(*(f"groups=a,resources=b,verbs=get{each}" for each in more))})
    keys = [str(role.key) for role in load("go:.", Options(role_name="boss")).rbac]
    assert keys == ["ClusterRole/boss", "ClusterRole/other", "Role/ops/boss", "Role/ops/other"]


def test_the_markers_of_several_folders_make_one_role_but_stay_apart_in_a_diff(project, run):
    project.write({"p/a/a.go": go("urls=/a,verbs=get"), "p/b/b.go": go("urls=/b,verbs=get")})
    assert load(["go:p/b", "go:p/a"]).rbac == load("go:p").rbac
    assert run("diff", "go:p/a", "go:p/b").exit_code == 1


def test_a_finding_points_at_the_marker(project, run):
    project.write(
        {
            "a.go": go(
                "groups=apps,resources=deployments,verbs=get", "groups=apps,resources=deploymnets,verbs=get"
            )
        }
    )
    assert "a.go:4: warning" in run("lint", "go:.").stdout


PIECES = [
    *'=,;{}"`\\:/* \t\n(',
    "verbs",
    "groups=",
    "\\u12",
    "\\777",
    "é",
    "//",
    f"// {PREFIX}:",
    "//go:build ",
    ")",
]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_markers_or_our_own_error(text):
    for comment in marker_comments(go(f"verbs={text}") + text):
        try:
            outcome = parse_marker(comment.text, Location("a.go", comment.line))
        except RbacgenError as error:
            outcome = error.problems[0].remedy
        assert outcome
