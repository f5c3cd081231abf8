"""What the author of a faulty policy sees."""

import pytest


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('role = ClusterRole("r", allow("get"))', "the rule has no .on"),
        ('role = ClusterRole("r") if GATE else None', "no truth value"),
        ('role = ClusterRole("r", label={})', "unexpected keyword argument 'label'"),
        ('rule = allow("get").on("", "pods").names("a")', "no attribute 'names'"),
        ('role = {}["missing"]', "KeyError"),
    ],
)
def test_a_fault_shows_the_users_line_and_none_of_our_frames(run, project, line, said):
    project.write(
        {
            "policy/__init__.py": "from . import roles\n",
            "policy/roles.py": f'from rbacgen import *\nGATE = Gate("G", default=True)\n{line}\n',
        }
    )
    result = run("render")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "policy/roles.py:3" in result.stderr
    assert said in result.stderr
    assert "Traceback" not in result.stderr
    assert "rbacgen/" not in result.stderr


def test_a_gates_former_name_works_and_warns_on_stderr(run, project):
    source = """
        from rbacgen import ClusterRole, Gate, Policy

        PROTECTION = Gate("StorageProtection", default=False, formerly=["PVCProtection"])
        policy = Policy(ClusterRole("always"), ClusterRole("protector").when(PROTECTION))
    """
    project.write({"policy/__init__.py": source})
    result = run("render", "--feature-gates=PVCProtection=true")
    assert result.exit_code == 0
    assert "name: protector" in result.stdout
    assert "PVCProtection is now called StorageProtection" in result.stderr
