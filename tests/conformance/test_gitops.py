"""`flux:` beside Flux's own build, and deployed charts under the real Helm."""

import functools
import os
import random
import shutil
import subprocess
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from rbacgen.errors import RbacgenError
from rbacgen.sources.loading import load
from scripts.binaries import binary
from tests.support.action import ROOT, commit, github, run_action
from tests.support.gitops import (
    OWN,
    application,
    application_set,
    chart,
    clone,
    flux_source,
    helm_release,
    kustomization,
    read,
    text,
    thing,
)
from tests.support.manifests import binding, manifest, role

pytestmark = pytest.mark.conformance

EXPRESSIONS = ("${TEAM}", "${NONE:=cy}", "${NONE:-${TEAM}}", "${TEAM^^}", "${TEAM^}", "${TEAM:1:2}")
EXPRESSIONS += ("${TEAM/e/a}", "${TEAM#r}", "${TEAM%d}", "a$$b", "x${NONE}")


@pytest.fixture(autouse=True)
def programs(project, monkeypatch, tmp_path_factory):
    for name in ("helm", "kustomize"):
        monkeypatch.setenv("PATH", str(binary(name).parent), prepend=os.pathsep)
    for name in ("HELM_CACHE_HOME", "HELM_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("helm")))
    clone()


def patch(kind, path, value, **target):
    return {"target": {"kind": kind, **target}, "patch": text([{"op": "add", "path": path, "value": value}])}


def generated(chance, name, depth, files):
    """A Kustomization, whose folder is added to the files."""

    def maybe(**fields):
        return {key: value for key, value in fields.items() if chance.random() < 0.5}

    folder, account = f"apps/{name}", f"ServiceAccount/old/{name}"
    who = chance.sample(EXPRESSIONS, 3)
    files[f"{folder}/rbac.yaml"] = text(
        manifest("ServiceAccount", name, "old"),
        role(name, "get core:pods", namespace="old"),
        binding(
            name, name, account, *(each.replace("/", "\0") for each in who), namespace="old", kind="Role"
        ),
    ).replace("\\0", "/")
    files[f"{folder}/inner/role.yaml"] = text(role(f"{name}-inner", "list core:nodes"))
    files[f"shared/{name}/kustomization.yaml"] = text({"resources": ["role.yaml"]})
    files[f"shared/{name}/role.yaml"] = text(role(f"{name}-shared", "get core:services"))
    files[f"parts/{name}/kustomization.yaml"] = text(
        {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "resources": ["role.yaml"]}
    )
    files[f"parts/{name}/role.yaml"] = text(role(f"{name}-part", "get core:secrets", namespace="old"))
    children = [generated(chance, f"{name}{index}", depth - 1, files) for index in range(2 if depth else 0)]
    files |= {f"{folder}/children.yaml": text(*children)} if children else {}
    if chance.random() < 0.5:
        resources = ["rbac.yaml", f"../../shared/{name}", *["children.yaml"][: len(children)]]
        files[f"{folder}/kustomization.yaml"] = text(
            {"resources": resources, **maybe(namespace="own", namePrefix="own-")}
        )
    elif chance.random() < 0.5:
        files[f"{folder}/inner/kustomization.yaml"] = text({"resources": ["role.yaml"], "nameSuffix": "-x"})
    settings = maybe(
        targetNamespace=f"to-{name}",
        namePrefix="pre-",
        components=[f"../../parts/{name}"],
        patches=[patch("Role", "/rules/0/verbs/-", "delete", name=name, namespace="old")],
    )
    return kustomization(name, f"./{folder}", postBuild={"substitute": {"TEAM": "red"}}, **settings)


def without_labels(source):
    return [
        (each.key, getattr(each, "rules", None), getattr(each, "role", None), getattr(each, "subjects", None))
        for each in source.rbac
    ]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RBACGEN_FLUX_SEEDS", 4))))
def test_it_reads_what_flux_builds(project, server, seed):
    files = {}
    top = generated(random.Random(seed), "a", 2, files)
    project.write({**files, "cluster/top.yaml": text(top)})
    command = [binary("flux"), "build", "kustomization", "a", "--dry-run", "--recursive", "--path=apps/a"]
    command += [
        "--kustomization-file=cluster/top.yaml",
        "--local-sources=GitRepository/flux-system/flux-system=.",
    ]
    built = subprocess.run([*command, f"--kubeconfig={server.kubeconfig}"], capture_output=True, check=True)
    project.write({"built.yaml": built.stdout})
    ours = load("flux:cluster")
    assert len(ours.rbac) >= 28
    assert (without_labels(ours), ours.doubts) == (without_labels(load("built.yaml")), ())


def test_a_remote_base_is_a_doubt_and_a_file_outside_is_an_error(project, tmp_path_factory):
    project.write(
        {
            "c/a.yaml": text(kustomization("a", "a"), kustomization("empty", "empty")),
            "empty/kustomization.yaml": "resources: []",
            "a/rbac.yaml": text(binding("b", "view", "ann")),
            "a/kustomization.yaml": "resources: [rbac.yaml, 'https://example.invalid/x.yaml']",
        }
    )
    assert read("flux:c") == (["/b view ann"], ["https://example.invalid/x.yaml is remote"])
    (outside := tmp_path_factory.mktemp("outside") / "file").write_text("a=b")
    project.write({"a/kustomization.yaml": f"configMapGenerator: [{{name: x, files: ['key={outside}']}}]"})
    with pytest.raises(RbacgenError, match=r"a/kustomization\.yaml.* leads out of the repository"):
        load("flux:c")


def reference(name, kind="ConfigMap", **more):
    return {"kind": kind, "name": name, **more}


@pytest.mark.parametrize(
    ("spec", "bound", "doubts"),
    [
        ({}, "flux-system/x view ann", []),
        ({"targetNamespace": "web", "values": {"who": "bob"}}, "web/web-x view bob", []),
        (
            {"releaseName": "own", "valuesFrom": [reference("v")], "values": {"who": "di"}},
            "flux-system/own edit di",
            [],
        ),
        (
            {"valuesFrom": [reference("v"), reference("v", valuesKey="one", targetPath="role")]},
            "flux-system/x admin cy",
            [],
        ),
        (
            {"valuesFrom": [reference("none", "Secret")]},
            "flux-system/x view ann",
            ["its values in Secret/none are not in the repository"],
        ),
        (
            {"postRenderers": [{"kustomize": {"patches": [patch("RoleBinding", "/roleRef/name", "admin")]}}]},
            "flux-system/x admin ann",
            [],
        ),
        (
            {
                "chart": {
                    "spec": {
                        "chart": "tool",
                        "sourceRef": OWN,
                        "valuesFiles": ["tool/values.yaml", "more.yaml"],
                    }
                }
            },
            "flux-system/x view ed",
            [],
        ),
        ({"chartRef": reference("oci", "OCIRepository")}, "flux-system/x view ann", []),
    ],
)
def test_a_helm_release(project, spec, bound, doubts):
    values = thing("v1", "ConfigMap", "v", data={"values.yaml": "{role: edit, who: cy}", "one": "admin"})
    registry = flux_source("OCIRepository", "oci", url="oci://example.com/tool", ref={"tag": "1.0.0"})
    project.write(
        {
            "c/a.yaml": text(helm_release("x", **spec), values, registry),
            "more.yaml": "who: ed",
            **chart("tool"),
        }
    )
    if "chartRef" in spec:
        subprocess.run(["helm", "package", "tool", "--destination=in"], check=True)
    assert read("flux:c", charts=("in",)) == ([bound], doubts)


def test_a_finding_names_the_template_and_the_release(project, run):
    project.write(
        {
            "c/a.yaml": text(helm_release("x", values={"role": "edit", "who": "system:anonymous"})),
            **chart("tool"),
        }
    )
    said = run("lint", "flux:c").stdout
    assert said.startswith("tool/templates/binding.yaml:3: ")
    assert "(installed by HelmRelease/flux-system/x at c/a.yaml:1)" in said


def test_a_name_that_is_made_by_chance_is_the_same_in_every_run(project):
    account = text(manifest("ServiceAccount", "a{{ randAlphaNum 5 | lower }}{{ now | unixEpoch }}"))
    project.write({"c/a.yaml": text(helm_release("x")), **chart("tool", **{"templates/a.yaml": account})})
    assert load("flux:c").rbac.accounts == load("flux:c").rbac.accounts != ()


@pytest.mark.parametrize("helm", ["helm", "helm4"])
def test_a_chart_sees_the_apis_that_another_brings(project, monkeypatch, helm):
    monkeypatch.setenv("PATH", str(binary(helm).parent), prepend=os.pathsep)
    asking = (
        '{{ if .Capabilities.APIVersions.Has "example.com/v1" }}\n'
        + text(binding("more", "edit", "bob"))
        + "{{ end }}"
    )
    names = {"kind": "Thing", "plural": "things"}
    spec = {
        "group": "example.com",
        "names": names,
        "scope": "Cluster",
        "versions": [{"name": "v1", "served": True}],
    }
    definition = thing(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", "things.example.com", None, spec=spec
    )
    project.write(
        chart("tool", **{"templates/more.yaml": asking}) | chart("crds", **{"crds/a.yaml": text(definition)})
    )
    project.write({"c/a.yaml": text(helm_release("x"), helm_release("crds", "crds"))})
    assert read("flux:c") == (["/more edit bob", "flux-system/crds view ann", "flux-system/x view ann"], [])


def asking(test, role="edit"):
    """A release of a chart whose helper decides on a second binding."""
    files = {
        "templates/_more.tpl": '{{ define "more" }}{{ if TEST }}yes{{ end }}{{ end }}'.replace("TEST", test),
        "templates/more.yaml": '{{ if include "more" . }}\n'
        + text(binding("more", role, "bob"))
        + "{{ end }}",
    }
    return {"c/a.yaml": text(helm_release("x")), **chart("tool", **files)}


VENDOR = "depends on a vendor's suffix in the cluster's version"


def has(api):
    return f'(.Capabilities.APIVersions.Has "{api}")'


@pytest.mark.parametrize(
    ("test", "is_bound", "doubt"),
    [
        ('lookup "v1" "Namespace" "" "ops"', False, "may depend on `lookup`"),
        (has("a.io/v1"), False, "depends on whether the cluster serves a.io/v1"),
        (
            f"and {has('a.io/v1')} (not {has('b.io/v1')})",
            False,
            "depends on whether the cluster serves a.io/v1",
        ),
        (f"and .Values.off {has('a.io/v1')}", False, None),
        (".Release.IsUpgrade", False, "depends on whether it is an upgrade"),
        ("not $.Release.IsInstall", False, "depends on whether it is an upgrade"),
        ("and .Values.off .Release.IsUpgrade", False, None),
        ("gt .Release.Revision 1", False, "may depend on `Release.Revision`"),
        ('contains "acme" .Capabilities.KubeVersion.Version', False, VENDOR),
        ('.Capabilities.KubeVersion.GitVersion | regexMatch "-gke"', False, VENDOR),
        ('not (semverCompare ">=1.20" $.Capabilities.KubeVersion.Version)', False, VENDOR),
        ('semverCompare ">=1.20-0" .Capabilities.KubeVersion.Version', True, None),
        (has("declared.io/v1"), True, None),
        (has("apps/v1/Deployment"), True, None),
        (has("v1/Pod"), True, None),
        (has("policy/v1beta1/PodSecurityPolicy"), False, None),
    ],
)
def test_rbac_that_only_the_cluster_decides_is_a_doubt(project, test, is_bound, doubt):
    project.write({"rbacgen.toml": 'helm.api_versions = ["declared.io/v1"]', **asking(test)})
    bindings, doubts = read("flux:c")
    assert ("/more edit bob" in bindings, doubts) == (is_bound, [f"its RBAC {doubt}"] if doubt else [])


@pytest.mark.parametrize("kind", ["Secret", "ConfigMap"])
def test_helms_error_is_withheld_if_it_may_hold_a_secret(project, kind):
    values = thing("v1", kind, "v", stringData={"values.yaml": "who: hunter2"})
    release = helm_release("x", valuesFrom=[{"kind": kind, "name": "v"}])
    failing = chart("tool", **{"templates/no.yaml": "{{ fail (upper .Values.who) }}"})
    project.write({"c/a.yaml": text(release, values), **failing})
    (doubt,) = read("flux:c")[1]
    assert ("templates/no.yaml:1" in doubt, "HUNTER2" in doubt) == (True, kind == "ConfigMap")


def test_what_an_undeclared_api_would_grant_is_pinned(project, run):
    command = ("diff", "git:HEAD:flux:c", "flux:c", "--fail-on=privileged")
    project.write(asking(has("a.io/v1")))
    commit()
    project.write({"tool/Chart.yaml": "{apiVersion: v2, name: tool, version: 2.0.0}"})
    assert run(*command).exit_code == 0
    project.write(asking(has("a.io/v1"), "admin"))
    assert run(*command).exit_code == 1


@pytest.mark.parametrize(
    ("helm", "bound"),
    [
        (
            {
                "releaseName": "own",
                "valueFiles": ["../more.yaml", "none.yaml"],
                "ignoreMissingValueFiles": True,
            },
            "web/own edit ed",
        ),
        ({"valueFiles": ["$all/more.yaml"], "values": "who: bob"}, "web/x edit bob"),
        ({"values": "role: edit", "valuesObject": {"who": "cy"}}, "web/x view cy"),
        (
            {"valuesObject": {"who": "cy"}, "parameters": [{"name": "who", "value": "$ARGOCD_APP_NAME,y"}]},
            "web/x view x,y",
        ),
    ],
)
def test_an_application_with_a_chart(project, helm, bound):
    app = application("x", sources=[{"path": "tool", "helm": helm}, {"ref": "all"}])
    project.write({"app.yaml": text(app), "more.yaml": "{role: edit, who: ed}", **chart("tool")})
    assert read("argocd:app.yaml") == ([bound], [])


def test_an_umbrella_chart_takes_its_dependency_from_the_archives(project):
    dependency = {"name": "tool", "version": "1.0.0", "repository": "https://charts.example.com"}
    described = {"apiVersion": "v2", "name": "all", "version": "0.1.0", "dependencies": [dependency]}
    project.write(
        {
            "app.yaml": text(application("x", path="all")),
            "all/Chart.yaml": text(described),
            "all/values.yaml": "tool: {who: bob}",
            **chart("tool"),
        }
    )
    assert read("argocd:app.yaml") == ([], ["its chart tool-1.0.0.tgz has not been pulled"])
    subprocess.run(["helm", "package", "tool", "--destination=in"], check=True)
    assert read("argocd:app.yaml", charts=("in",)) == (["web/x view bob"], [])


def test_a_set_with_go_templates_and_kustomize(project):
    settings = {"namePrefix": '{{ dig "prefix" "no" . }}-', "namespace": "{{ .team | lower }}"}
    generator = {"list": {"elements": [{"team": "Red", "prefix": "a"}, {"team": "Blue"}]}}
    template = application("{{ .team | lower }}", path="base", kustomize=settings)
    project.write(
        {
            "set.yaml": text(application_set([generator], template, goTemplate=True)),
            "base/kustomization.yaml": "resources: [rbac.yaml]",
            "base/rbac.yaml": text(binding("b", "view", "ann", namespace="old")),
        }
    )
    assert read("argocd:set.yaml") == (["blue/no-b view ann", "red/a-b view ann"], [])


def test_one_archive_does_not_stand_for_two_repositories(project, run):
    def write(url):
        project.write({"app.yaml": text(application("x", repoURL=url, chart="tool", targetRevision="1.0.0"))})

    project.write(chart("tool"))
    subprocess.run(["helm", "package", "tool", "--destination=in"], check=True)
    write("https://one.example.com")
    commit()
    command = ("diff", "git:HEAD:argocd:app.yaml", "argocd:app.yaml", "--charts=in", "--fail-on=granted")
    assert run(*command).exit_code == 0
    write("https://two.example.com")
    assert run(*command).exit_code == 1


@pytest.fixture
def chart_repository(tmp_path_factory):
    folder, vendor = tmp_path_factory.mktemp("charts"), ROOT / "examples/gitops/vendor"
    for source, version in (("1.0", "1.0.0"), ("1.0", "1.0.1"), ("1.1", "1.1.0")):
        subprocess.run(["helm", "package", vendor / source, "--version", version, "-d", folder], check=True)
    subprocess.run(["helm", "repo", "index", folder], check=True)
    with HTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(("version", "exit_code"), [("1.0.1", 0), ("1.1.0", 1)])
def test_the_comment_on_a_version_bump(project, chart_repository, tmp_path_factory, version, exit_code):
    shutil.copytree(ROOT / "examples/gitops", ".", dirs_exist_ok=True)
    release = Path("apps/snapper.yaml")
    release.write_text(release.read_text().replace("https://charts.example.com", chart_repository))
    if exit_code:
        project.write({"rbacgen.toml": '[install.production]\nsource = "flux:clusters/production"'})
    base = commit()
    release.write_text(release.read_text().replace("1.0.0", version))
    with github() as hub:
        job = run_action(
            hub, tmp_path_factory.mktemp("runner"), base, commit(), fail_on="granted", pull_charts="true"
        )
    assert job.exit_code == exit_code, job.log
    changes = [
        line
        for each in hub.comments
        for line in each["body"].splitlines()
        if line.lstrip("+- ").startswith("list")
    ]
    assert ["secrets" in line for line in changes] == [True] * exit_code, job.summary
    assert "unread-deployer" not in job.summary
