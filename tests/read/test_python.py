import os
import sys

import pytest

HEAD = "from rbacgen import *\nfrom rbacgen.groups import *\n"
POLICY = HEAD + 'policy = Policy(ClusterRole("r", allow("get").on(CORE, "pods")))\n'


def test_an_exception_shows_the_users_line_and_none_of_ours(run, project):
    project.write({"policy/__init__.py": "\nfrom . import roles\n", "policy/roles.py": "x = 1\ny = x / 0\n"})
    result = run("render")
    assert result.exit_code == 2
    assert result.stderr == (
        "error: policy/roles.py:2: ZeroDivisionError: division by zero\n"
        "  y = x / 0\n  reached from policy/__init__.py:1\n"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x = (\n", "policy/__init__.py:1: SyntaxError"),
        (
            HEAD + 'if Gate("A", default=True):\n    pass\n',
            "policy/__init__.py:3: the condition A has no truth",
        ),
        (HEAD + 'Controller("a", nmespace="x")\n', "policy/__init__.py:3: TypeError"),
        ("raise SystemExit(0)\n", "policy/__init__.py:1: SystemExit"),
        ("x = 1\n", "defines no `policy`"),
    ],
)
def test_a_broken_policy_is_a_located_error(run, project, text, words):
    project.write({"policy/__init__.py": text})
    result = run("render")
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_saved_on_windows_loads(run, project, encoding):
    project.write({"policy/__init__.py": POLICY.replace("\n", "\r\n").encode(encoding)})
    assert "name: r\n" in run("render").stdout


def test_an_edit_that_keeps_the_size_and_time_is_seen(run, project):
    project.write({"policy/__init__.py": "from policy.roles import policy\n", "policy/roles.py": POLICY})
    before = (project.path / "policy/roles.py").stat()
    assert "- pods" in run("render").stdout
    project.write({"policy/roles.py": POLICY.replace("pods", "jobs")})
    os.utime(project.path / "policy/roles.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "- jobs" in run("render").stdout


def test_two_packages_of_one_name_stay_apart_and_leave_no_module_behind(run, project):
    for folder, resource in (("a", "pods"), ("b", "nodes")):
        entry = "from neighbour import policy\n"
        project.write(
            {f"{folder}/rules/__init__.py": entry, f"{folder}/neighbour.py": POLICY.replace("pods", resource)}
        )
    assert "+ get on nodes" in run("diff", "py:a/rules", "py:b/rules").stdout
    assert not {"rules", "neighbour"} & sys.modules.keys()


def test_a_policy_may_be_named_like_a_standard_module(run, project):
    project.write({"operator.py": "import operator\nassert operator.add\n" + POLICY})
    assert run("render", "py:operator.py").exit_code == 0


def test_what_a_policy_prints_stays_out_of_the_manifests(run, project):
    project.write({"policy/__init__.py": POLICY + "print('debug')\n"})
    result = run("render")
    assert ("debug" in result.stdout, "debug" in result.stderr) == (False, True)


def test_what_the_policy_leaves_out_is_reported(run, project):
    forgotten = 'spare = Controller("spare", allow("get").on(CORE, "pods"))\n'
    project.write({"policy/__init__.py": POLICY + forgotten, "policy/storage.py": "x = 1\n"})
    notes = run("render").stderr
    assert "policy/__init__.py:4: ClusterRole/spare: it is declared, but not in the policy" in notes
    assert "policy/storage.py: the policy never imports this module" in notes


def test_a_policy_takes_its_own_neighbour_before_one_on_the_python_path(run, project, monkeypatch):
    for folder, resource in (("a", "pods"), ("b", "nodes")):
        entry = "from neighbour import policy\n"
        project.write(
            {f"{folder}/rules.py": entry, f"{folder}/neighbour.py": POLICY.replace("pods", resource)}
        )
    monkeypatch.syspath_prepend(project.path / "b")
    assert "+ get on nodes" in run("diff", "py:a/rules.py", "py:b/rules.py").stdout


def test_a_policy_in_another_encoding_is_refused_and_not_misread(run, project):
    project.write({"policy/__init__.py": POLICY.replace('"r"', '"équipe"').encode("cp1252")})
    result = run("render")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "policy/__init__.py:3: this line is not UTF-8" in result.stderr


def test_an_expectation_or_a_change_that_the_policy_leaves_out_is_reported(run, project):
    text = """
        from rbacgen import *
        base = Policy(ClusterRole("r", allow("get", "list").on("", "pods")))
        listed = User("ann").cannot("get")
        unproved = [User("ann").cannot("list").on("", "pods")]
        applied = revoke("r", allow("get").on("", "pods"))
        unapplied = revoke("r", allow("list").on("", "pods"))
        policy = Policy(applied.because("unused"), base=base, expect=[listed.on("", "pods")])
    """
    project.write({"policy/__init__.py": text})
    warnings = [line for line in run("render").stderr.splitlines() if line.startswith("warning")]
    assert warnings == [
        "warning: policy/__init__.py:4: this expectation is declared, but never proved",
        "warning: policy/__init__.py:6: this change is declared, but not in the policy",
    ]


def test_a_role_that_only_a_binding_holds_is_reported(run, project):
    binding = 'ClusterRoleBinding("b", ClusterRole("x", allow("get").on(CORE, "pods")), User("u"))'
    project.write({"policy/__init__.py": f"{HEAD}policy = Policy({binding})"})
    assert "ClusterRole/x: it is declared, but not in the policy" in run("render").stderr


def test_a_subfolder_of_a_project_is_not_told_to_start_another(run, project, monkeypatch):
    project.write({"policy/__init__.py": POLICY, "tests/x": ""})
    monkeypatch.chdir("tests")
    assert f"Run the command in {project.path}" in run("render").stderr
