import json

import pytest

from rbacgen.schemas import validator
from tests.lint.builders import as_yaml, binding, granted, role

TYPO = as_yaml([role("get core:nodes", "get core:services,podz")])
SECRETS = granted("get core:secrets")


def checks(result):
    return [finding["check"] for finding in result.json["findings"]]


def waiver(check, name="ClusterRole/*"):
    return f'[[lint.waive]]\ncheck = "{check}"\nobject = "{name}"\nbecause = "it is a test"\n'


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
def test_text_shows_the_offending_line(run, project, encode):
    project.write({"rbac.yaml": encode(TYPO)})
    result = run("lint", "rbac.yaml")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        'rbac.yaml:12: warning: ClusterRole/app: the core group has no resource "podz"; did you mean pods? '
        "[unknown-resource]",
        "     12 | - apiGroups:",
        "     16 |   - podz",
        "1 warning.",
    ]


@pytest.mark.parametrize(
    ("rule", "flags", "code"),
    [
        ("list core:pods", [], 0),
        ("list core:pods", ["--fail-on", "note"], 1),
        ("get core:podz", [], 1),
        ("get core:podz", ["--fail-on", "error"], 0),
    ],
)
def test_exit_code(run, project, rule, flags, code):
    assert run("lint", "-", *flags, input=as_yaml([role(rule)])).exit_code == code


def test_skip_invalid_accepts_what_it_skips(run, project):
    text = as_yaml([role("get core:pods"), binding("app", "/app")])
    assert checks(run("lint", "-", "--format", "json", input=text)) == ["invalid-object"]
    result = run("lint", "-", "--skip-invalid", input=text)
    assert result.exit_code == 0
    assert result.stdout.endswith("No findings (1 doubt accepted).\n")
    assert "has no namespace" in result.stderr


def test_json_follows_its_schema(run, project):
    project.write({"rbac.yaml": TYPO})
    report = run("lint", "rbac.yaml", "--format", "json").json
    validator("lint").validate(report)
    (finding,) = report["findings"]
    assert (finding["object"], finding["file"], finding["line"]) == ("ClusterRole/app", "rbac.yaml", 12)


def test_sarif_has_what_github_requires(run, project):
    project.write({"my rbac/a.yaml": as_yaml([role("get core:[x]{0}")])})
    log = run("lint", "my rbac", "--format", "sarif").json
    (only,) = log["runs"]
    (result,) = only["results"]
    described = only["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert (log["version"], described["id"], result["level"]) == ("2.1.0", result["ruleId"], "warning")
    assert all(described[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    place = {"artifactLocation": {"uri": "my%20rbac/a.yaml"}, "region": {"startLine": 6}}
    assert result["locations"][0]["physicalLocation"] == place
    assert r"\[x\]{{0}}" in result["message"]["text"]
    project.write({"my rbac/a.yaml": "# moved\n" + as_yaml([role("get core:[x]{0}")])})
    (moved,) = run("lint", "my rbac", "--format", "sarif").json["runs"][0]["results"]
    assert moved["partialFingerprints"] == result["partialFingerprints"]


def test_no_input_can_forge_a_workflow_command_or_repaint_a_terminal(run, project):
    hostile = {"apiGroups": [""], "verbs": ["get"], "resources": ["%0A\n::error::\x1b[2J"]}
    project.write({"a,b:c.yaml": as_yaml([role(hostile, name="x\x1b\n::error::")])})
    annotation, _ = run("lint", "a,b:c.yaml", "--format", "github").stdout.splitlines()
    assert annotation.startswith("::warning file=a%2Cb%3Ac.yaml,line=6,title=rbacgen%3A ")
    assert "%250A" in annotation
    assert "\x1b" not in annotation + run("lint", "a,b:c.yaml").stdout


def test_a_baseline_hides_what_is_there_and_nothing_new(run, project):
    project.write({"rbac/a.yaml": as_yaml(SECRETS)})
    assert run("lint", "rbac", "--update-baseline").exit_code == 0
    validator("baseline").validate(json.loads((project.path / "rbacgen-baseline.json").read_bytes()))
    (project.path / "rbac/a.yaml").unlink()
    project.write({"rbac/moved.yaml": "# A comment.\n" + as_yaml(SECRETS[::-1])})
    assert run("lint", "rbac").stdout == "No findings (1 in the baseline).\n"
    assert run("lint", "rbac", "--no-baseline").exit_code == 1
    for wider in ([SECRETS[0], binding("app", "ops/app", "eve")], granted("get,list,watch core:secrets")):
        project.write({"rbac/moved.yaml": as_yaml(wider)})
        assert checks(run("lint", "rbac", "--format", "json")) == ["read-secrets"]
    project.write({"rbac/moved.yaml": as_yaml(granted("get core:pods"))})
    assert "nothing here matches 1 entry" in run("lint", "rbac").stderr


@pytest.mark.parametrize("subject", ["@system:unauthenticated", "ops/default"])
def test_a_grant_to_a_crowd_comes_back_when_its_role_grows(run, project, subject):
    run("lint", "-", "--update-baseline", input=as_yaml(granted("get core:pods", to=subject)))
    result = run("lint", "-", input=as_yaml(granted("get,delete core:pods", to=subject)))
    assert result.exit_code == 1
    assert "; not in the baseline: delete pods [" in result.stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<<<<<<< HEAD", "not JSON"),
        ('{"version": 2}', "Upgrade"),
        ('{"name": "x"}', "no baseline"),
        ("[]", "no baseline"),
    ],
)
def test_a_file_that_is_no_baseline_is_neither_read_nor_overwritten(run, project, text, words):
    project.write({"rbac.yaml": TYPO, "b.json": text})
    result = run("lint", "rbac.yaml", "--baseline", "b.json", "--update-baseline")
    assert (result.exit_code, (project.path / "b.json").read_text()) == (2, text)
    assert words in result.stderr


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (waiver("read-secrets"), []),
        (waiver("read-secrets", "ServiceAccount/ops/app"), []),
        (waiver("read-secrets", "Role/*"), [("read-secrets", "warning"), ("stale-waiver", "note")]),
        (waiver("read-secrets") + waiver("bind"), [("stale-waiver", "warning")]),
        ('[lint.severity]\nread-secrets = "error"', [("read-secrets", "error")]),
    ],
)
def test_configuration(run, project, config, expected):
    project.write({"rbac.yaml": as_yaml(SECRETS), "rbacgen.toml": config})
    found = run("lint", "rbac.yaml", "--format", "json").json["findings"]
    assert sorted((finding["check"], finding["severity"]) for finding in found) == expected
    assert all(finding["line"] for finding in found)


@pytest.mark.parametrize(
    ("config", "flags", "words"),
    [
        ('[[lint.waive]]\ncheck = "bind"', [], "because"),
        ('[lint.severity]\nbnid = "note"', [], "Did you mean bind?"),
        ("", ["--baseline", "absent.json"], "absent.json"),
        ("", ["--installer-group", "devs"], "--installer USER"),
        ("", ["--catalogue", "1.33"], "--release"),
    ],
)
def test_bad_usage_is_explained(run, project, config, flags, words):
    project.write({"rbac.yaml": TYPO, "rbacgen.toml": config})
    result = run("lint", "rbac.yaml", *flags)
    assert result.exit_code == 2
    assert words in result.stderr


def test_an_annotation_without_a_reason_waives_nothing(run, project):
    text = as_yaml([role("get core:podz", annotations={"waive.rbacgen/unknown-resource": " "})])
    assert checks(run("lint", "-", "--format", "json", input=text)) == ["stale-waiver", "unknown-resource"]
