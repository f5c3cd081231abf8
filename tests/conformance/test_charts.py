"""Charts from the command line, through the real Helm."""

import os
import subprocess

import pytest
from oxidd.util import DDMemoryError

from rbacgen.api import load
from rbacgen.sources.helm import model
from rbacgen.sources.helm.sprig import FUNCTIONS
from scripts.binaries import binary
from tests.support.charts import RBAC, chart, conditions, role, rule
from tests.support.git import commit

pytestmark = pytest.mark.conformance

BINDING = f"""\
{RBAC}kind: ClusterRoleBinding
metadata: {{name: app}}
roleRef: {{kind: ClusterRole, name: app}}
subjects: [{{kind: ServiceAccount, name: {{{{ .Release.Name }}}}, namespace: {{{{ .Release.Namespace }}}}}}]
"""
VAULT = '{{- define "vault" }}{{ if .Values.vault.enabled }}yes{{ end }}{{ end }}'
FOUR = (
    '<pods>{{ if and .Values.sync .Values.wide (not .Values.restricted) (include "vault" .) }}'
    "<secrets>{{ end }}{{ if .Values.events }}<events>{{ end }}"
)
VALUES = "{sync: false, wide: false, restricted: true, vault: {enabled: false}, events: false, debug: false}"
CONFIGURATION = """
source = "helm:chart"

[helm]
release = "app"
namespace = "ops"
"""
EXPECTATION = '\n[[expect]]\nsubject = "ServiceAccount/ops/app"\ncannot = ["get secrets"]\n'
SIMPLE = {"role.yaml": role("app", "<pods>{{ if .Values.more }}<secrets>{{ end }}")}


@pytest.fixture(autouse=True)
def helm(request, monkeypatch):
    program = binary(getattr(request, "param", "helm"))
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


both_helms = pytest.mark.parametrize("helm", ["helm", "helm4"], indirect=True)


def four_values(body=FOUR):
    return chart({"role.yaml": role("app", body), "binding.yaml": BINDING, "_vault.tpl": VAULT}, VALUES)


@both_helms
def test_a_grant_that_needs_four_values_is_refuted_with_exactly_those(project, run):
    project.write({**four_values(), "rbacgen.toml": CONFIGURATION + EXPECTATION})
    result = run("check", "--update")
    assert result.exit_code == 1
    flags = "--set restricted=false --set sync=true --set vault.enabled=true --set wide=true"
    assert flags in result.stdout
    assert "chart/templates/role.yaml:8" in result.stdout
    (verdict,) = run("check", "--format=json").json["expectations"]
    assert verdict["featureGates"] == "restricted=false,sync=true,vault.enabled=true,wide=true"
    assert verdict["exhaustive"]


def test_a_change_to_that_grant_fails_a_fixture(project, run):
    project.write({**four_values(), "rbacgen.toml": CONFIGURATION})
    assert run("check", "--update").exit_code == 0
    assert run("check").exit_code == 0
    project.write(four_values(FOUR.replace("<secrets>", "<secrets, configmaps>")))
    result = run("check")
    assert result.exit_code == 1
    assert "configmaps" in result.stdout


def test_a_grant_that_needs_an_item_of_a_list_is_refuted_with_values_that_helm_has_rendered(project, run):
    body = '<pods>{{ range .Values.kinds }}{{ if eq . "safe" }}<secrets>{{ end }}{{ end }}'
    project.write(chart({"a.yaml": role("app", body), "b.yaml": BINDING}, "kinds: [jars]"))
    project.write({"rbacgen.toml": CONFIGURATION + EXPECTATION})
    (verdict,) = run("check", "--update", "--format=json").json["expectations"]
    assert (verdict["verdict"], verdict["values"]) == ("fails", {"kinds": ["jars", "safe"]})
    assert "--namespace=ops" in verdict["helmFlags"]

    project.write({"rbacgen.toml": CONFIGURATION + 'fixed = ["kinds"]' + EXPECTATION})
    (verdict,) = run("check", "--update", "--format=json").json["expectations"]
    assert verdict["verdict"] == "holds"
    assert "kinds" in str(verdict["assumptions"])


def test_gates_names_what_the_user_supplies(project, run):
    body = "{{ if .Values.more }}<secrets>{{ end }}{{ with .Values.extra }}\n{{ toYaml . }}{{ end }}"
    other = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ .Values.title }}{{ .Values.debug }}'}"
    project.write(chart({"a.yaml": role("app", body), "b.yaml": other}, "{more: true, title: a, debug: no}"))
    listing = run("gates", "helm:chart", "--format=json").json
    assert [(each["name"], each["default"]) for each in listing["gates"]] == [("more", True)]
    assert (listing["supplied"], listing["exhaustive"]) == (["extra"], True)


def test_values_files_and_gates_of_the_configuration(project, run):
    body = (
        "{{ range .Values.kinds }}<'{{ . }}'>{{ end }}{{ if and .Values.more .Values.kinds }}<more>{{ end }}"
        '{{ if .Capabilities.APIVersions.Has "route.example.com/v1" }}<routes>{{ end }}'
    )
    more = 'values = ["a,b.yaml"]\napi_versions = ["route.example.com/v1"]\ngates.Kinds = { kinds = ["x"] }\n'
    project.write(chart({"a.yaml": role("app", body)}, "{more: false, kinds: []}"))
    project.write({"rbacgen.toml": CONFIGURATION + more, "a,b.yaml": "more: true"})
    source = load()
    assert conditions(source)["x"] == "Kinds"
    assert {rule.resources[0] for rule in source.rbac.roles[0].rules} == {"routes"}
    assert source.conditional.space.confirmed(source.conditional.space.gates[0])[1].values == {"kinds": ["x"]}


def test_gates_on_one_key_exclude_each_other_and_an_idle_one_is_named(project):
    body = '{{ if eq .Values.mode "full" }}<pods>{{ else if eq .Values.mode "lite" }}<nodes>{{ end }}'
    project.write(chart({"r.yaml": role("r", body)}, "mode: none"))
    project.write({"rbacgen.toml": '[helm.gates]\nFull.mode = "full"\nLite.mode = "lite"\nTypo.mdoe = 1\n'})
    source = load("helm:chart")
    full, lite = source.conditional.space.gates[:2]
    assert not source.conditional.space.possible(full & lite)
    assert [(each.code, each.place.line) for each in source.diagnostics] == [("idle-gate", 4)]


NEEDS_TOKEN = '{{ if and .Values.a .Values.b }}{{ $_ := required "which?" .Values.token }}{{ end }}'
BOTH = role("app", "<pods>{{ if and .Values.a .Values.b }}<secrets>{{ end }}")


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        (NEEDS_TOKEN, "fails"),
        ('{{ if and .Values.a (not .Values.token) }}{{ fail "no" }}{{ end }}', "fails"),
        ('{{ if and .Values.a .Values.b }}{{ fail "never" }}{{ end }}', "holds"),
    ],
)
def test_a_counterexample_has_the_values_that_it_requires(project, run, other, verdict):
    project.write(
        chart({"r.yaml": BOTH, "b.yaml": BINDING, "o.yaml": other}, '{a: false, b: false, token: ""}')
    )
    project.write({"rbacgen.toml": CONFIGURATION + EXPECTATION})
    (found,) = run("check", "--update", "--format=json").json["expectations"]
    assert (found["verdict"], "token" in (found.get("values") or {})) == (verdict, verdict == "fails")


def test_no_output_repeats_a_password_from_a_list(project, run):
    body = '<pods>{{ range .Values.users }}{{ if eq .role "admin" }}<secrets>{{ end }}{{ end }}'
    body += '{{ range .Values.args }}{{ if hasPrefix "--wide" . }}<nodes>{{ end }}{{ end }}'
    project.write(chart({"a.yaml": role("app", body), "b.yaml": BINDING}, "{users: [], args: []}"))
    project.write({"own.yaml": "{users: [{role: guest, password: hunter2}], args: [--token=hunter2]}"})
    project.write({"rbacgen.toml": CONFIGURATION + 'values = "own.yaml"' + EXPECTATION})
    result = run("check", "--update")
    assert '"role":"admin"' in result.stdout
    assert "hunter2" not in result.stdout + (project.path / "fixtures/conditions.txt").read_text()


def test_names_and_the_users_own_yaml_multiply_no_objects(project):
    name = "system:{{ .Values.fullnameOverride | default .Release.Name }}"
    body = '<pods>{{ with .Values.rules }}\n{{ ternary . (toYaml .) (typeIs "string" .) }}{{ end }}'
    template = role("app", body).replace("metadata: {name: app}", f"metadata:\n  name: {name}")
    binding = BINDING.replace(
        "roleRef: {kind: ClusterRole, name: app}", f"roleRef:\n  kind: ClusterRole\n  name: {name}"
    )
    project.write(chart({"a.yaml": template, "b.yaml": binding}, '{fullnameOverride: "", rules: []}'))
    source = load("helm:chart")
    space = source.conditional.space
    assert (len(source.declared), space.gates, space.supplied, source.optional_problems) == (
        2,
        (),
        ("rules",),
        (),
    )


def test_a_pod_that_is_tidied_is_read_and_one_that_is_lost_is_a_doubt(project):
    pod = '{{ define "pod" }}\nspec:\n  serviceAccountName: app\n  containers: [{name: c}]\n{{ end }}'
    head = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  template: "
    for function, doubts, accounts in (
        ("fromYaml | toYaml", 0, ["app"]),
        ("swapcase | swapcase", 1, ["default"]),
    ):
        template = head + f'{{{{ include "pod" . | {function} | nindent 4 }}}}'
        project.write(chart({"a.yaml": template, "_h.tpl": pod, **SIMPLE}))
        source = load("helm:chart")
        assert (len(source.doubts), [each.account.name for each in source.rbac.workloads]) == (
            doubts,
            accounts,
        )


def test_a_required_word_is_never_empty(project):
    body = "<pods>{{ if .Values.more }}<'{{ required \"name the kind\" .Values.kind }}'>{{ end }}"
    project.write(chart({"a.yaml": role("app", body)}, "more: false"))
    source = load("helm:chart")
    assert (conditions(source)["your-kind"], source.diagnostics) == ("more", ())


def test_hooks_may_share_a_name_if_they_grant_the_same(project, run):
    def hook(event, body):
        return role(f"job, annotations: {{helm.sh/hook: {event}}}", body)

    both = hook("pre-install", "<pods>") + "---\n" + hook("pre-upgrade", "<pods>")
    project.write(
        chart({"a.yaml": both, "b.yaml": role("job", "<pods>"), "c.yaml": hook("unknown", "<nodes>")})
    )
    assert conditions(load("helm:chart")).keys() == {"pods"}
    project.write(chart({"a.yaml": hook("pre-install", "<secrets>")}))
    assert run("render", "helm:chart")[0] == 2


@both_helms
def test_subcharts_are_matched_by_name_and_version_and_one_that_is_off_gives_nothing(project):
    listed = [{"name": "db", "version": f"{at}.0.0", "alias": f"db{at}"} for at in (1, 2)]
    project.write(
        chart(
            {},
            "spare: {enabled: false}",
            dependencies=[*listed, {"name": "spare", "version": "1.0.0", "condition": "spare.enabled"}],
        )
    )
    for at, resource in ((1, "pods"), (2, "nodes")):
        template = role("'{{ .Chart.Name }}'", f"<{resource}>")
        project.write(chart({"r.yaml": template}, "", f"chart/charts/v{at}", name="db", version=f"{at}.0.0"))
    project.write(chart({}, "", "chart/charts/spare", {"crds/r.yaml": role("spare", "<secrets>")}))
    source = load("helm:chart")
    assert conditions(source) == {"pods": "always", "nodes": "always", "secrets": "spare.enabled"}


def test_helpers_that_fan_out_or_recur_end_in_a_doubt_at_worst(project):
    helpers = "".join(
        f'{{{{ define "h{at}" }}}}{{{{ if .Values.a }}}}'
        + f'{{{{ include "h{at + 1}" . }}}}' * 2
        + "{{ end }}{{ end }}"
        for at in range(30)
    )
    helpers += '{{ define "h30" }}' + rule("secrets") + "{{ end }}"
    project.write(
        chart({"_h.tpl": helpers, "r.yaml": role("r", '<pods>{{ include "h0" . }}'), **SIMPLE}, "a: false")
    )
    source = load("helm:chart")
    assert {each.code for each in source.doubts} == {"unread-template"}
    assert conditions(source)["pods"] == "always"


@both_helms
def test_a_revision_takes_a_local_dependency_from_itself_and_another_from_todays_archive(project):
    def build(name, body):
        project.write(chart({"r.yaml": role(name, body)}, folder=name))
        subprocess.run(["helm", "package", name, "-d", "chart/charts"], check=True, capture_output=True)

    places = {"near": "file://../near", "far": "@charts"}
    listed = [{"name": name, "version": "1.0.0", "repository": each} for name, each in places.items()]
    project.write(chart({}, files={"Chart.lock": "digest: x"}, dependencies=listed))
    project.write({".gitignore": "*.tgz\n/far\n"})
    build("near", "<pods>")
    build("far", "<nodes>")
    commit()
    build("near", "<secrets>")
    assert set(conditions(load("git:HEAD:helm:chart"))) == {"pods", "nodes"}


def test_what_lookup_may_find_is_undecided_and_random_names_stand_still(project, run):
    body = '{{ if lookup "v1" "Secret" "a" "b" }}<secrets>{{ end }}<pods>'
    templates = {
        "a.yaml": role("app", body),
        "b.yaml": BINDING,
        "c.yaml": role("'x-{{ randAlpha 3 }}'", "<pods>"),
    }
    project.write(chart(templates) | {"rbacgen.toml": CONFIGURATION + EXPECTATION})
    assert [role.name for role in load().rbac.roles] == ["app", "x-xxx"]
    assert run("check", "--update", "--format=json").json["expectations"][0]["verdict"] == "undecided"


def test_a_model_that_differs_from_helm_is_never_trusted(project, monkeypatch):
    monkeypatch.setitem(FUNCTIONS, "lower", str.upper)
    project.write(chart({"r.yaml": role("r", '<pods>{{ if .Values.more }}<{{ lower "Secrets" }}>{{ end }}')}))
    source = load("helm:chart")
    assert [each.code for each in source.doubts] == ["chart-mismatch"]
    assert not source.conditional.space.exhaustive


def test_conditions_past_the_limit_leave_the_configured_values_and_a_doubt(project, monkeypatch):
    def refusing(installation, configured, overlays):
        if not configured.fixed:
            raise DDMemoryError
        return real(installation, configured, overlays)

    real = model._model
    monkeypatch.setattr(model, "_model", refusing)
    project.write(chart(SIMPLE, "more: false"))
    source = load("helm:chart")
    assert (conditions(source), [each.code for each in source.doubts]) == (
        {"pods": "always"},
        ["unread-template"],
    )


def test_one_template_past_that_limit_leaves_the_rest_exact(project, monkeypatch):
    def refusing(_):
        raise DDMemoryError

    monkeypatch.setitem(FUNCTIONS, "lower", refusing)
    project.write(chart({**SIMPLE, "other.yaml": '# {{ lower "A" }}'}, "more: false"))
    source = load("helm:chart")
    assert conditions(source)["secrets"] == "more"
    assert [each.place.file for each in source.doubts] == ["chart/templates/other.yaml"]


def test_init_keeps_the_values_that_a_chart_requires(project, run):
    project.write(chart({"r.yaml": role("r", '{{ if required "give x" .Values.x }}<x>{{ end }}')}, {}))
    project.write({"ci.yaml": "x: given"})
    assert [run(*each).exit_code for each in (["init", "--values", "ci.yaml"], ["check"])] == [0, 0]


def test_an_archive_with_a_suffix_and_the_chart_stays_as_it_was(project, run):
    project.write(chart(SIMPLE, "more: false"))
    subprocess.run(["helm", "package", "chart"], check=True, capture_output=True)
    before = {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}
    assert "secrets" in run("render", "helm:chart-1.0.0.tgz@more=true").stdout
    assert "secrets" not in run("render", "helm:chart").stdout
    assert before == {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}


def test_files_as_windows_saves_them(project):
    files = chart(SIMPLE, "# on or off\nmore: no\n", "my chart", name="chart")
    as_bytes = {name: text if isinstance(text, bytes) else text.encode() for name, text in files.items()}
    project.write({name: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") for name, data in as_bytes.items()})
    source = load("helm:my chart")
    assert conditions(source) == {"pods": "always", "secrets": "more"}
    assert [rule.origin.line for rule in source.declared[0].rules] == [6, 8]


@both_helms
@pytest.mark.parametrize(
    ("files", "said"),
    [
        (chart({"a.yaml": '{{ fail "choose a size" }}'}), "choose a size"),
        (chart({"a.yaml": "{{ if }}"}), "missing value for if"),
        (chart(SIMPLE, dependencies=[{"name": "db", "version": "1.0.0"}]), "helm dependency build chart"),
        (chart(SIMPLE, "more: [1"), "values.yaml"),
        (chart({"a.yaml": role("app", "- verbs: [get]")}), "chart/templates/a.yaml:5"),
        ({"chart/values.yaml": ""}, "no Chart.yaml"),
    ],
    ids=["fails", "syntax", "dependency", "values", "invalid rule", "no chart"],
)
def test_a_faulty_chart(project, run, files, said):
    project.write(files)
    result = run("render", "helm:chart")
    assert result.exit_code == 2
    assert said in result.stderr
