"""Text gives one finding for each cause, in the order in which to deal with them."""

import re

from tests.lint.builders import as_yaml, binding, granted, role


def checks_in(text):
    return re.findall(r"^\S.*\[([a-z-]+)\]$", text, re.MULTILINE)


def tenant(number):
    namespace, group = f"team-{number}", f"@developers-{number * 7}"
    return [
        *granted("create core:pods/exec", "get core:podz", "* apps:*", to=group, namespace=namespace),
        binding("admin", group, namespace=namespace),
        binding(f"absent-{number}", group, namespace=namespace),
    ]


def test_alike_tenants_take_a_screen_and_json_has_them_all(run, project):
    project.write({"all.yaml": as_yaml(each for number in range(60) for each in tenant(number))})
    text = run("lint", "all.yaml").stdout
    assert checks_in(text) == ["unknown-resource", "missing-role", "pod-exec", "wildcard"]
    assert text.count("and 59 more like it, for ") == 4
    assert len(text.splitlines()) < 20
    findings = run("lint", "all.yaml", "--format", "json").json["findings"]
    assert sum(each["severity"] == "warning" for each in findings) == 240
    assert len(checks_in(run("lint", "all.yaml", "--show-all").stdout)) == len(findings)


def test_errors_come_first_and_privileges_last(run):
    manifests = [*granted("get core:secrets", "get core:podz"), role("get /x", name="bad", namespace="ops")]
    found = checks_in(run("lint", "-", input=as_yaml(manifests)).stdout)
    assert found == ["invalid-object", "unknown-resource", "read-secrets"]


def test_different_slips_are_different_causes(run):
    found = checks_in(run("lint", "-", input=as_yaml([role("get core:podz", "get core:nodez")])).stdout)
    assert found == ["unknown-resource"] * 2


def test_a_wildcard_is_the_cause_of_its_rules_privileges(run):
    first, more, count = run("lint", "-", input=as_yaml(granted("get,watch *:*"))).stdout.splitlines()
    assert first.endswith("[wildcard]")
    assert more == "  and 3 more like it, with [node-proxy], [pod-exec] and [read-secrets]"
    assert count == "4 warnings."


def test_notes_are_counted_unless_they_are_asked_for_or_fail(run):
    text = as_yaml([role("list core:pods")])
    assert run("lint", "-", input=text).stdout == "1 note.\n"
    for flags in (["--show-notes"], ["--fail-on", "note"]):
        assert checks_in(run("lint", "-", *flags, input=text).stdout) == ["list-without-watch"]


def test_many_doubts_of_one_code_are_counted(run):
    nested = {"apiVersion": "example.com/v1", "kind": "Bundle", "spec": {"objects": [binding("admin")]}}
    text = as_yaml(nested | {"metadata": {"name": f"bundle-{number}"}} for number in range(40))
    result = run("lint", "-", input=text)
    for stream in (result.stdout, result.stderr):
        assert (stream.count("[unread-rbac]"), "and 35 more" in stream) == (6, True)


def test_explain(run):
    assert "nodes/metrics" in run("lint", "--explain", "node-proxy").stdout
    refused = run("lint", "--explain", "node-proxi")
    assert (refused.exit_code, "Did you mean node-proxy?" in refused.stderr) == (2, True)


def test_all_that_a_role_has_outside_its_scope_is_one_cause(run):
    roles = [role("get core:nodes", "get core:persistentvolumes", name="a", namespace="ops")]
    roles.append(role("get storage.k8s.io:storageclasses", name="b", namespace="ops"))
    text = run("lint", "-", input=as_yaml(roles)).stdout
    assert checks_in(text) == ["out-of-scope"] * 2
    assert "\n  and 1 more like it, for persistentvolumes\n" in text


def test_a_long_condition_says_whether_the_chosen_setting_meets_it(run, project):
    gates = " & ".join(f"Gate('QuiteALongName{number}', default=True)" for number in range(8))
    rules = "allow('get').on('', 'podz').when(ALL), allow('get').on('', 'nodez').when(~ALL)"
    project.write(
        {"p.py": f"from rbacgen import *\nALL = {gates}\npolicy = Policy(ClusterRole('a', {rules}))\n"}
    )
    lines = run("lint", "py:p.py").stdout.splitlines()
    said = {word: next(each for each in lines if f'"{word}"' in each) for word in ("podz", "nodez")}
    assert "(as configured, and not in every setting)" in said["podz"]
    assert "(in some settings, with --feature-gates QuiteALongName" in said["nodez"]
