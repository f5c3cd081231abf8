import subprocess
import sys

import pytest

from rbacgen import RbacgenError
from rbacgen.sources.loading import load
from tests.support.git import commit
from tests.support.manifests import as_file, role

MARKER = "package a\n\n// +kubebuilder:rbac:groups=apps,resources=deployments,verbs={}\n"
POLICY = """
    from rbacgen import *
    from .verbs import VERB
    policy = Policy(ClusterRole("r", allow(VERB, when(Gate("More", default=False), "watch")).on("", "pods")))
"""


def names(spec):
    return [item.name for item in load(spec).rbac]


@pytest.fixture
def history(project):
    project.write(
        {
            "app/rbac/a b.json": as_file([role("old")]),
            "common/c.json": as_file([role("linked")]),
            "app/pkg/a.go": MARKER.format("get"),
            "app/bad/a.go": MARKER.format("get,list"),
            "app/rules/__init__.py": POLICY,
            "app/rules/verbs.py": "VERB = 'get'",
        }
    )
    (project.path / "app/rbac/common").symlink_to("../../common")
    (project.path / "app/rbac/loop").symlink_to(".")
    (project.path / "current").symlink_to("app")
    commit()
    project.write(
        {
            "app/rbac/a b.json": as_file([role("new")]),
            "app/pkg/a.go": MARKER.format("list"),
            "app/rules/verbs.py": "VERB = 'list'",
        }
    )
    return project


def test_a_path_starts_at_the_working_folder_or_the_top_and_may_be_absolute_or_linked(history, monkeypatch):
    for path in ("app/rbac", ".", "current/rbac", history.path / "app/rbac", history.path / "current/rbac"):
        assert names(f"git:HEAD:{path}") == ["linked", "old"], path
    monkeypatch.chdir("app")
    assert names("git:HEAD:rbac/") == names("git:HEAD:app/rbac") == ["linked", "old"]
    assert names("git:HEAD:../common") == ["linked"]
    assert str(load("git:HEAD:rbac/a b.json").rbac.roles[0].origin) == "git:HEAD:app/rbac/a b.json:1"


def test_markers_and_policies_are_read_as_they_were(history):
    (rule,) = load("git:HEAD:go:current/pkg").rbac.roles[0].rules
    assert (rule.verbs, str(rule.origin)) == (("get",), "git:HEAD:app/pkg/a.go:3")
    (rule,) = load("git:HEAD:py:app/rules@More=true").rbac.roles[0].rules
    assert (rule.verbs, str(rule.origin)) == (("get", "watch"), "git:HEAD:app/rules/__init__.py:3")
    assert load("py:app/rules").rbac.roles[0].rules[0].verbs == ("list",)
    with pytest.raises(RbacgenError, match=r"^git:HEAD:app/bad/a\.go:3: the marker is malformed"):
        load("git:HEAD:go:app/bad")
    assert history.path.samefile(".")


def test_git_names_what_it_lacks_and_takes_no_option_from_a_source(history, run):
    assert "nowhere does not exist in HEAD" in run("render", "git:HEAD:nowhere").stderr
    assert "no revision --output=x" in run("render", "git:--output=x:app").stderr
    assert "outside the repository" in run("render", f"git:HEAD:{history.path.parent}").stderr


def test_a_link_out_of_the_repository_is_not_followed(project, run, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "r.json"
    outside.write_text(as_file([role("outside")]))
    project.write({"m/a.json": as_file([role("a")])})
    (project.path / "m/b.json").symlink_to(outside)
    commit()
    assert "git:HEAD:m/b.json: it links to" in run("render", "git:HEAD:m").stderr


def test_gits_hint_for_another_users_repository_is_passed_on(history, run, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    if subprocess.run(["git", "status"], capture_output=True).returncode == 0:
        pytest.skip("this git trusts every repository")
    assert "git config --global --add safe.directory" in run("render", "git:HEAD:app").stderr


@pytest.mark.parametrize("spec", ["git:HEAD:m", "git:HEAD:go:m"])
def test_a_link_to_a_folder_that_the_revision_lacks_is_not_passed_over(project, run, tmp_path_factory, spec):
    project.write({"m/a.json": as_file([role("a")]), "m/a.go": MARKER.format("get")})
    (project.path / "m/NOTICE").symlink_to("absent")
    (project.path / "m/shared").symlink_to(tmp_path_factory.mktemp("outside"))
    commit()
    assert "git:HEAD:m/shared: it links to" in run("render", spec).stderr


def test_a_path_that_is_new_here_is_not_taken_from_the_top(history, run, monkeypatch):
    history.write({"app/common/c.json": as_file([role("linked")])})
    monkeypatch.chdir("app")
    assert "common does not exist in HEAD" in run("diff", "git:HEAD:common", "common").stderr


@pytest.mark.parametrize("file", ["shared_verbs.py", "shared_verbs/__init__.py"])
def test_a_module_on_pythons_path_is_read_as_it_was(project, monkeypatch, file):
    project.write({"rules.py": POLICY.replace(".verbs", "shared_verbs"), f"src/{file}": "VERB = 'get'"})
    commit()
    project.write({f"src/{file}": "VERB = 'list'"})
    monkeypatch.syspath_prepend(project.path / "src")
    try:
        found = [load(spec).rbac.roles[0].rules[0].verbs for spec in ["git:HEAD:py:rules", "py:rules"] * 2]
    finally:
        sys.modules.pop("shared_verbs", None)
    assert found == [("get",), ("list",)] * 2
