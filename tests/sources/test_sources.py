import json
import os
import re
from contextlib import chdir
from functools import partial

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rbacgen import RbacgenError
from rbacgen.access.questions import interpret
from rbacgen.model.objects import Key
from rbacgen.model.settings import parse_feature_gates
from rbacgen.outputs.render.yaml_text import yaml_documents
from rbacgen.sources.loading import load
from rbacgen.sources.source import Options
from rbacgen.sources.specs import parse_spec
from rbacgen.sources.views import view
from tests.support.manifests import as_file, binding, granted, role

GATED = """
    from rbacgen import *
    from rbacgen.groups import *
    A = Gate("Alpha", default=False)
    role = ClusterRole("r", allow("get", when(A, "list"), when(since("1.31"), "watch")).on(CORE, "pods"))
    policy = Policy(role, releases=("1.30", "1.32"), profiles=[Profile("old", release="1.30")])
"""
TAINTS = Key("ClusterRole", "", "system:controller:device-taint-eviction-controller")


def names(spec, **options):
    return [item.name for item in load(spec, Options(**options)).rbac]


@pytest.mark.parametrize(
    ("spec", "flags", "verbs"),
    [
        ("policy", "", ("get", "watch")),
        ("policy@1.30", "", ("get",)),
        ("policy@old,Alpha=true", "", ("get", "list")),
        ("py:policy@all-gates", "", ("get", "list", "watch")),
        ("policy@Alpha=false", "Alpha=true", ("get", "watch")),
        ("policy@1.30", "Alpha=true", ("get", "list")),
    ],
)
def test_a_suffix_chooses_the_setting_and_beats_the_flags(project, spec, flags, verbs):
    project.write({"policy/__init__.py": GATED})
    assert load(spec, Options(feature_gates=flags)).rbac.roles[0].rules[0].verbs == verbs


def test_a_gate_is_unknown_only_if_no_policy_of_the_command_has_it(run, project):
    project.write({"policy/__init__.py": GATED})
    assert (
        run("diff", "builtin", "policy", "--feature-gates", "Alpha=true,DRADeviceTaints=true").exit_code == 1
    )
    assert "Did you mean Alpha?" in run("render", "--feature-gates", "Alhpa=true").stderr
    assert run("render", "--feature-gates", "DRADeviceTaints=true").exit_code == 2


def test_the_gates_reach_the_bootstrap_policy_beneath_a_source(project):
    project.write({"r.json": as_file([role("r")])})
    assert TAINTS not in view("r.json").rbac
    assert TAINTS in view("r.json", Options(feature_gates="DRADeviceTaints=true")).rbac
    assert len(view("r.json", Options(no_builtin=True)).rbac) == 1


def test_a_source_that_holds_the_bootstrap_policy_is_never_layered(project):
    removed = Key("ClusterRole", "", "system:discovery")
    project.write({"dump.yaml": yaml_documents(item for item in load("builtin").rbac if item.key != removed)})
    assert removed not in view("dump.yaml").rbac


def test_a_sources_own_objects_win_over_the_bootstrap_policy(project):
    project.write({"r.json": as_file([role("cluster-admin", "get core:pods")])})
    for specs in (["r.json"], ["r.json", "builtin"]):
        assert len(view(specs).authorizer.rules_of(Key("ClusterRole", "", "cluster-admin"))) == 1


def test_two_sources_that_disagree_are_an_error(run, project):
    project.write({"a.json": as_file(granted("get core:pods")), "b.json": as_file(granted("get core:nodes"))})
    result = run("who-can", "get", "pods", "-f", "a.json", "-f", "b.json")
    assert result.exit_code == 2
    assert (
        "b.json:1: ClusterRole/r: it is defined twice, differently; the other is at a.json:1" in result.stderr
    )


def test_the_nearest_bundled_release_stands_in_with_a_doubt(run):
    assert [each.code for each in load("builtin@1.99").doubts] == ["unknown-release"]
    assert run("diff", "builtin@latest", "builtin@1.99").exit_code == 1
    answer = run("can-i", "get", "/healthz", "--as", "ann", "-f", "builtin@1.99")
    assert (answer.exit_code, "stands in for 1.99" in answer.stderr) == (1, True)


def test_a_tree_is_read_past_other_files_and_link_loops(project):
    project.write(
        {
            "m/a.YML": as_file([role("a")]),
            "m/deep/b.json": as_file([role("b")]),
            "m/kustomization.yaml": "kind: Kustomization\nresources: [a.yml]\n",
            "m/values.yaml": "rbac: {create: true, kind: Role}\n",
            "m/mkdocs.yml": "a: [unclosed\n",
            "m/notes.txt": as_file([role("c")]),
        }
    )
    (project.path / "m/deep/loop").symlink_to("..")
    assert names("m") == ["a", "b"]


def test_a_broken_rbac_file_in_a_tree_is_never_skipped(run, project):
    project.write({"m/a.json": as_file([role("a")]), "m/b.yaml": "kind: ClusterRole\nrules: [\n"})
    assert run("diff", "m", "m", "--skip-invalid").exit_code == 2


def test_refused_objects_are_reported_together_or_skipped_with_a_warning(run, project):
    project.write({"m.json": as_file([role("a/b"), role("ok"), binding("b", "ok", "ServiceAccount/bot")])})
    refused, skipped = run("render", "m.json"), run("render", "m.json", "--skip-invalid")
    assert (refused.exit_code, refused.stderr.count("error: m.json:")) == (2, 2)
    assert (skipped.exit_code, skipped.stderr.count("accepted: m.json:")) == (0, 2)


@pytest.mark.parametrize(
    "command", [("lint", "-"), ("diff", "-", "builtin"), ("who-can", "get", "pods", "-f", "-")]
)
@pytest.mark.parametrize("text", ["", "kind: Pod\n"])
def test_a_source_with_no_rbac_is_an_error(run, command, text):
    result = run(*command, input=text)
    assert result.exit_code == 2
    assert "holds no roles" in result.stderr


def test_a_source_that_gave_nothing_to_read_is_not_dropped_beside_another(run, project):
    project.write({"r.json": as_file(granted("get core:pods")), "pkg/a.go": "package a", "m/c.yaml": "a: b"})
    assert "before the pipe succeeded" in run("lint", "r.json", "-", input="").stderr
    assert "write go:pkg" in run("lint", "r.json", "pkg").stderr
    assert [run("lint", "r.json", other, input="").exit_code for other in ("-", "pkg", "m")] == [2, 2, 0]


def test_a_path_never_runs_python(run, project):
    project.write({"p/__init__.py": "open('ran', 'w')\n"})
    for path in ("p", "p/__init__.py"):
        assert f"py:{path}" in run("render", path).stderr
    assert not (project.path / "ran").exists()


@pytest.mark.parametrize("word", ["policy", "builtin", "cluster"])
def test_a_word_that_is_also_a_folder_of_manifests_stops_the_command(run, project, word):
    project.write({f"{word}/r.json": as_file([role("r")])})
    assert f"Write ./{word}" in run("render", word).stderr
    assert names(f"./{word}") == ["r"]


@pytest.mark.parametrize(
    ("file", "head"), [("rbacgen.toml", "\ufeff"), ("pyproject.toml", "[tool.rbacgen]\n")]
)
def test_the_configuration_names_the_policy(run, project, file, head):
    project.write({"rbac/__init__.py": GATED, file: f'{head}policy = "rbac"\n'})
    assert names("policy") == ["r"]
    project.write({file: f'{head}# typo\npolcy = "rbac"\n'})
    line = 2 + head.count("\n")
    assert f"{file}:{line}: unknown setting polcy\n  Did you mean policy?" in run("render").stderr


WORDS = [
    "policy",
    "py:",
    "git:",
    "go:",
    "helm:",
    "kustomize:",
    "latest",
    "...",
    "cluster",
    "@",
    ",",
    "=",
    ":",
    "1.30",
    "true",
    "A",
    " ",
    "/",
    ".",
    "*",
    "v1",
    "\0",
    "²",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=6).map("".join))
def test_our_small_parsers_give_a_value_or_our_own_error(text):
    for parse in (parse_spec, parse_feature_gates, lambda text: interpret("get", text)):
        try:
            outcome = parse(text)
        except RbacgenError as error:
            outcome = error.problems[0].remedy or None
        assert outcome is not None, json.dumps(text)


def test_a_kustomization_that_would_change_the_objects_gets_a_note(run, project):
    project.write(
        {"base/role.json": as_file([role("r")]), "base/kustomization.yaml": "resources: [role.json]"}
    )
    assert run("render", "base").stderr == ""
    project.write({"base/kustomization.yaml": "resources: [role.json]\npatches: [{path: widen.yaml}]"})
    assert "base/kustomization.yaml:2: kustomize is not run" in run("render", "base").stderr


def test_a_what_if_on_a_whole_cluster_aggregates_again(run, project):
    cluster = json.loads(run("render", "builtin", "--format", "json").stdout)["items"]
    stored = role("top", "get core:pods", selects={"feeds": "top"})
    stored["metadata"]["resourceVersion"] = "1"
    feeder = partial(role, "feeder", labels={"feeds": "top"})
    project.write(
        {
            "dump.json": as_file([*cluster, stored, feeder("get core:pods"), binding("b", "top", "ann")]),
            "change.json": as_file([feeder("list core:pods")]),
        }
    )
    question = ("can-i", "get", "pods", "--as", "ann", "-f", "dump.json")
    assert (run(*question).exit_code, run(*question, "-f", "change.json").exit_code) == (0, 1)


def test_only_the_old_side_of_a_diff_may_be_nothing(run, project):
    project.write({"r.json": as_file(granted("get core:pods"))})
    assert "+ get on pods" in run("diff", os.devnull, "r.json").stdout
    assert run("diff", "r.json", os.devnull).exit_code == run("lint", os.devnull).exit_code == 2


@pytest.mark.parametrize(("old", "new"), [("/v1", "/v1beta1"), ("name: r", "name: y")])
def test_what_is_read_but_cannot_be_applied_fails_lint_only(run, old, new):
    text = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: r}\n".replace(
        old, new
    )
    assert run("render", "-", input=text).exit_code == 0
    findings = run("lint", "-", "--format", "json", input=text).json["findings"]
    assert [each["severity"] for each in findings] == ["error"]


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*WORDS, "x" * 300, "\udcff", "\n", "~"]), min_size=1, max_size=5).map("".join)
)
def test_loading_a_made_up_name_gives_a_source_or_our_own_error(tmp_path_factory, text):
    # These would name a cluster, or a folder outside the empty one.
    assume(not re.search(r"^cluster|(^|:)/|(^|[:/])\.\.", text))
    empty = tmp_path_factory.getbasetemp() / "empty"
    empty.mkdir(exist_ok=True)
    with chdir(empty), pytest.raises(RbacgenError):
        load(text)


def test_a_chart_as_a_plain_path_gets_one_line(run, project):
    template = "{{- if .Values.rbac }}\nkind: ClusterRole\n{{- end }}\n"
    files = {"Chart.yaml": "name: app", "templates/a.yaml": template, "templates/more/b.yaml": template}
    project.write({f"charts/app/{name}": text for name, text in files.items()})
    for path in ("charts/app", "charts/app/templates", "."):
        result = run("lint", path)
        assert (result.exit_code, result.stderr.count("error:")) == (2, 1)
        assert result.stderr.endswith("Write helm:charts/app.\n")


def test_a_chart_with_no_rbac_in_its_templates_gets_one_line_too(run, project):
    project.write({"app/Chart.yaml": "name: app", "app/templates/a.yaml": '{{ include "lib.all" . }}'})
    result = run("lint", "app")
    assert (result.exit_code, result.stderr.count("helm:app")) == (2, 1)


def test_the_configured_sources_and_crds_are_the_default(run, project, monkeypatch):
    spec = {"group": "example.com", "names": {"plural": "widgets", "kind": "Widget"}, "scope": "Namespaced"}
    spec["versions"] = [{"name": "v1", "served": True}]
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    project.write(
        {
            "rbacgen.toml": 'source = ["go:pkg/...", "binding.json"]\ncrds = ["crds"]',
            "pkg/a.go": "package a\n// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get\n",
            "binding.json": as_file([binding("b", "manager-role", "ann")]),
            "crds/widgets.json": as_file([crd]),
        }
    )
    assert run("can-i", "get", "widget", "--as", "ann").exit_code == 0
    for command in (["render"], ["who-can", "get", "widgets"], ["describe", "User/ann"], ["review"]):
        assert "manager-role" in run(*command).stdout, command
    assert run("lint").exit_code == 0
    monkeypatch.chdir("crds")
    assert names(None, project=project.path) == ["manager-role", "b"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [('source = "go:"', "names nothing"), ('source = "r.json"\ncrds = "r.json"', "holds no CustomResource")],
)
def test_a_bad_source_or_crd_path_is_laid_at_its_line(run, project, setting, words):
    project.write({"rbacgen.toml": f"# first\n{setting}", "r.json": as_file(granted("get core:pods"))})
    said = run("who-can", "get", "pods").stderr
    assert f"rbacgen.toml:{2 + setting.count(chr(10))}: " in said
    assert words in said


def test_manifests_take_a_release_unless_a_file_has_that_very_name(project):
    project.write({"r.json": as_file([role("plain")]), "r.json@1.31": as_file([role("odd")])})
    assert (str(load("r.json@1.30").release), names("r.json@1.31")) == ("1.30", ["odd"])


def test_kustomize_is_asked_for(run, project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.path))
    project.write(
        {"k/base/kustomization.yaml": "resources: []", "k/top/kustomization.yaml": "bases: [../base]"}
    )
    assert "such as kustomize:k/base" in run("lint", "kustomize:k").stderr
    assert "needs kustomize or kubectl on PATH" in run("lint", "kustomize:k/top").stderr


def test_a_charts_first_warning_hides_no_later_error(project, run):
    nested = {"apiVersion": "ex.io/v1", "kind": "Work", "spec": role("hidden", "get core:secrets")}
    templates = {"m/app/templates/a.yaml": "{{- include x }}\n[", "m/app/templates/b.json": as_file([nested])}
    project.write({"m/app/Chart.yaml": "name: app", "m/r.json": as_file([role("r")]), **templates})
    assert run("who-can", "get", "pods", "-f", "m").exit_code == 1
