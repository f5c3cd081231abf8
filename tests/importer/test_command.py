"""What `rbacgen import` refuses, and what it leaves alone."""

import pytest

from rbacgen import ClusterRole, Controller, allow
from rbacgen.groups import CORE
from rbacgen.outputs.importer import package_files

PODS = allow("get").on(CORE, "pods")


@pytest.fixture(autouse=True)
def manifests(save):
    save("base.json", [Controller("app", PODS)])
    save("more.json", [Controller("app", PODS), ClusterRole("extra", PODS)])
    save("empty.json", [])


def test_the_package_is_the_projects_policy(run):
    result = run("import", "base.json", "-o", "policy")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Wrote 3 objects in 1 module to policy" in result.stderr
    assert run("render").stdout == run("render", "base.json").stdout


def test_what_is_skipped_is_said_to_be_missing(run, save):
    save(
        "more.json",
        [Controller("app", PODS), {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "A"}}],
    )
    assert "missing from the policy" in run("import", "more.json", "-o", "a", "--skip-invalid").stderr
    assert "missing from the policy" not in run("import", "base.json", "-o", "b", "--skip-invalid").stderr


def test_it_reads_stdin(run, project):
    assert run("import", "-", "-o", "a/b", input=(project.path / "base.json").read_text()).exit_code == 0
    assert run("diff", "base.json", "py:a/b").exit_code == 0


@pytest.mark.parametrize(
    "existing", ["policy/gates.py", "policy/__init__.py", "policy/gates/__init__.py", "policy.py"]
)
def test_nothing_is_written_if_anything_is_in_the_way(run, project, existing):
    project.write({existing: "mine = 1\n"})
    result = run("import", "base.json", "--with", "A=more.json", "-o", "policy")
    assert result.exit_code == 2
    assert f"{existing} already exists" in result.stderr
    assert [file.read_text() for file in project.path.rglob("*.py")] == ["mine = 1\n"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty.json"], "holds no roles, bindings or accounts"),
        (["base.json", "--with", "more.json"], "needs a gate and a source"),
        (["base.json", "--with", "a/enabled=more.json"], "'a/enabled' cannot name a gate"),
        (["base.json", "--with", "A=more.json", "--with", "a=more.json"], "the gate a is given twice"),
        (["base.json", "--with", "A=missing.json"], "missing.json"),
        (["base.json", "-o", ""], "--output is empty"),
    ],
)
def test_bad_input_is_refused(run, project, arguments, message):
    result = run("import", "-o", "policy", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert ".py" not in result.stderr
    assert not list(project.path.rglob("*.py"))


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"get"', '"*"', "policy does not reproduce ClusterRole/app"),
        (".when(A)", ".when(A & ~A)", "policy with A on does not reproduce ClusterRole/extra"),
        ("policy = ", "policy = = ", "does not load"),
    ],
)
def test_code_that_would_give_other_objects_is_never_written(
    run, project, monkeypatch, right, wrong, message
):
    def faulty(*arguments):
        return {name: text.replace(right, wrong) for name, text in package_files(*arguments).items()}

    monkeypatch.setattr("rbacgen.outputs.importer.package_files", faulty)
    result = run("import", "base.json", "--with", "A=more.json", "-o", "policy")
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (project.path / "policy").exists()
