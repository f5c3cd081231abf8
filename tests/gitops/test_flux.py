"""What needs neither Helm nor kustomize."""

import pytest

from rbacgen.errors import RbacgenError
from rbacgen.sources.gitops.discovery import gitops_sources
from rbacgen.sources.loading import load
from tests.support.git import commit
from tests.support.gitops import (
    URL,
    application,
    clone,
    flux_source,
    helm_release,
    kustomization,
    read,
    text,
    thing,
)
from tests.support.manifests import binding, granted, role

VIEW = text(binding("b", "view", "ann"))
ENCRYPTED = "ENC[AES256_GCM,data:abc,type:str]"


def git(name):
    return {"kind": "GitRepository", "name": name}


def test_kustomizations_are_followed_to_any_depth_and_may_manage_themselves(project):
    project.write(
        {
            "clusters/a/sync.yaml": text(
                kustomization("flux-system", "./clusters/a"), kustomization("one", "./one")
            ),
            "one/deep/two.yaml": text(kustomization("two", "two")),
            "two/rbac.yml": VIEW,
            "two/passed-over.json": text(binding("json", "view", "ann")),
            "unused/rbac.yaml": text(binding("unused", "view", "ann")),
        }
    )
    assert read("flux:clusters/a") == (["/b view ann"], [])
    (found,) = load("flux:clusters/a").rbac.bindings
    assert (str(found.origin), str(found.origin.deployer)) == (
        "two/rbac.yml:1",
        "Kustomization/flux-system/two at one/deep/two.yaml:1",
    )


@pytest.mark.parametrize(
    ("spec", "doubt"),
    [
        ({"url": URL, "ref": {"branch": "main"}}, None),
        ({"url": "ssh://git@git.example.com:22/org/fleet.git", "ref": {"name": "refs/heads/main"}}, None),
        (
            {"url": URL, "ref": {"branch": "main", "tag": "v1"}},
            "it deploys v1, another revision of this repository",
        ),
        ({"url": "https://me:hunter2@example.com/x"}, "it deploys from example.com/x, not this repository"),
    ],
)
def test_the_repository_is_known_by_its_remote(project, spec, doubt):
    clone()
    objects = kustomization("apps", "apps", git("fleet")), flux_source("GitRepository", "fleet", **spec)
    project.write({"c/all.yaml": text(*objects), "apps/rbac.yaml": VIEW})
    assert read("flux:c") == (([], [doubt]) if doubt else (["/b view ann"], []))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"a/b.yaml": text(kustomization("b", "c"))},
            r"a/b.yaml:9: these deploy each other: \S+/a -> \S+/b -> \S+/a",
        ),
        (
            {"a/b.yaml": text(kustomization("b", "../.."))},
            r"a/b.yaml:9: \S+ ../.. leads out of the repository",
        ),
        ({"a/b.yaml": text(kustomization("b", "none"))}, r"a/b.yaml:9: \S+ there is no none"),
    ],
)
def test_faults_are_located(project, files, message):
    clone()
    project.write({"c/a.yaml": text(kustomization("a", "a")), **files})
    with pytest.raises(RbacgenError, match=message):
        load("flux:c")


def test_a_link_may_not_leave_the_repository(project, tmp_path_factory):
    clone()
    project.write({"c/a.yaml": text(kustomization("a", "a")), "a/rbac.yaml": VIEW})
    (project.path / "a/out").symlink_to(tmp_path_factory.mktemp("elsewhere"))
    with pytest.raises(RbacgenError, match="out leads out of the repository"):
        load("flux:c")


def test_what_flux_ignores_is_not_read(project):
    ignored = {
        f"a/{name}.yaml": text(binding(name.replace("/", "-"), "view", "ann"))
        for name in ("old/x", "draft", "drab")
    }
    project.write(
        {"c/a.yaml": text(kustomization("a", "a")), ".sourceignore": "old/\n/a/dra*\n!drab.yaml", **ignored}
    )
    assert read("flux:c") == (["/drab view ann"], [])


def with_variables(*objects, references=("ConfigMap",), **inline):
    settings = {
        "substitute": inline,
        "substituteFrom": [{"kind": kind, "name": "vars"} for kind in references],
    }
    return text(kustomization("a", "a", postBuild=settings), *objects)


def test_variables_come_from_objects_that_anything_deploys(project):
    variables = thing("v1", "ConfigMap", "vars", data={"WHO": "bob", "ROLE": "view"})
    project.write(
        {
            "c/a.yaml": with_variables(kustomization("vars", "vars"), ROLE="edit"),
            "vars/vars.yaml": text(variables),
            "a/rbac.yaml": text(binding("b", "${ROLE}", "${WHO}", "${NONE:=cy}")),
        }
    )
    assert read("flux:c") == (["/b edit bob cy"], [])


def test_an_unknown_variable_is_a_doubt_only_where_it_bears_on_access(project, run):
    def write(value):
        secret = thing(
            "v1", "Secret", "vars", stringData={"WHO": value, "HOST": ENCRYPTED}, sops={"mac": value}
        )
        project.write({"c/a.yaml": with_variables(secret, references=["Secret"])})

    route = thing("networking.k8s.io/v1", "Ingress", "web", spec={"host": "${HOST}"})
    project.write(
        {"a/rbac.yaml": text(binding("b", "view", "ann"), route, binding("x", "edit", "${WHO}", "bob"))}
    )
    write(ENCRYPTED)
    assert read("flux:c") == (
        ["/b view ann", "/x edit bob"],
        ["ClusterRoleBinding/x depends on ${WHO}, which is not known"],
    )
    commit()
    assert run("diff", "git:HEAD:flux:c", "flux:c", "--fail-on", "any").exit_code == 0
    write(ENCRYPTED.replace("abc", "xyz"))
    assert run("diff", "git:HEAD:flux:c", "flux:c", "--fail-on", "privileged").exit_code == 1


def test_an_object_that_is_left_out_is_pinned_as_a_whole(project):
    def digests(role_name):
        project.write({"a/r.yaml": text(binding("${NAME}", role_name, "ann"))})
        return [each.digest for each in load("flux:c").doubts]

    project.write({"c/a.yaml": with_variables(references=["Secret"])})
    assert digests("view") == digests("view") != digests("admin")


def test_a_secret_outside_the_repository_may_override_a_default(project):
    project.write(
        {
            "c/a.yaml": with_variables(references=["Secret"]),
            "a/r.yaml": text(binding("b", "${ROLE:=view}", "ann")),
        }
    )
    assert read("flux:c") == (
        ["/b view ann"],
        ["ClusterRoleBinding/b depends on ${ROLE}, which is not known"],
    )


@pytest.mark.parametrize(
    ("copy", "path"),
    [
        ({"from": "@repo/teams/red/**", "to": "@artifact/"}, "."),
        ({"from": "@repo/teams/red", "to": "@artifact/in/"}, "in/red"),
        ({"from": "@repo/teams/*/rbac.yaml", "to": "@artifact/", "exclude": ["blue"]}, "teams"),
        ({"from": "@repo/teams/red/rbac.yaml", "to": "@artifact/x/one.yaml"}, "x"),
    ],
)
def test_a_generated_artifact_has_what_is_copied(project, copy, path):
    spec = {
        "sources": [{"alias": "repo", **git("flux-system")}],
        "artifacts": [{"name": "red", "copy": [copy]}],
    }
    generator = thing("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "g", spec=spec)
    project.write(
        {
            "c/a.yaml": text(
                kustomization("a", path, {"kind": "ExternalArtifact", "name": "red"}), generator
            ),
            "teams/red/rbac.yaml": VIEW,
            "teams/blue/rbac.yaml": text(binding("blue", "view", "ann")),
        }
    )
    assert [(each.name, each.origin.file) for each in load("flux:c").rbac.bindings] == [
        ("b", "teams/red/rbac.yaml")
    ]


def pulled(version, url="https://charts.example.com"):
    template = {
        "spec": {"chart": "tool", "version": version, "sourceRef": {"kind": "HelmRepository", "name": "v"}}
    }
    return {
        "c/a.yaml": text(helm_release("tool", chart=template), flux_source("HelmRepository", "v", url=url))
    }


def test_the_script_pulls_for_both_sides(project, run):
    project.write(pulled("1.0.0"))
    commit()
    project.write(pulled("2.0.0", "oci://example.com/a b;c"))
    assert run("diff", "git:HEAD:flux:c", "flux:c", "--charts", "in", "--pull-script").stdout.splitlines()[
        2:
    ] == [
        "mkdir -p -- in",
        "helm pull 'oci://example.com/a b;c/tool' --version 2.0.0 --destination in",
        "helm pull tool --repo https://charts.example.com --version 1.0.0 --destination in",
    ]
    assert run("diff", "git:HEAD:flux:c", "flux:c", "--fail-on", "privileged").exit_code == 1


def test_a_range_is_a_doubt_at_its_line(project):
    project.write(pulled("1.x"))
    (doubt,) = load("flux:c").doubts
    assert (doubt.place.line, doubt.message) == (10, "the version of tool is the range 1.x, so it may be any")


def test_a_plain_folder_points_to_the_source_that_follows_it(project):
    project.write({"all.yaml": text(kustomization("a", "a"), application("b", path="b"))})
    assert [each.advice.split(" as ")[1].split(",")[0] for each in load(".").doubts] == [
        "flux:DIR",
        "argocd:PATH",
    ]


def test_a_kustomization_cannot_make_what_its_account_may_not(project, run):
    account = "ServiceAccount/red/sync"
    project.write(
        {
            "c/a.yaml": text(
                kustomization("red", "red", namespace="red", serviceAccountName="sync"),
                binding("sync", "admin", account, namespace="red"),
            ),
            "red/rbac.yaml": text(
                binding("fine", "view", "ann", namespace="red"),
                role("nodes", "get core:nodes", namespace="red"),
                binding("itself", "cluster-admin", account),
            ),
        }
    )
    found = [
        each
        for each in run("lint", "flux:c", "--format", "json").json["findings"]
        if "installer" in each["check"]
    ]
    assert {(each["check"], each["object"], each["severity"]) for each in found} == {
        ("installer-escalation", "Role/red/nodes", "error"),
        ("installer-escalation", "ClusterRoleBinding/itself", "error"),
        ("installer-cannot-create", "ClusterRoleBinding/itself", "error"),
    }
    assert found[0]["deployer"] == {"object": "Kustomization/red/red", "file": "c/a.yaml", "line": 1}


@pytest.mark.parametrize("has_flux", [False, True])
def test_a_lockdown_gives_an_account_and_flux_from_elsewhere_has_its_rights(project, has_flux):
    pod = {"containers": [{"args": ["--default-service-account=default"]}]}
    flux = thing("apps/v1", "Deployment", "kustomize-controller", spec={"template": {"spec": pod}})
    own = {} if has_flux else {"serviceAccountName": "kustomize-controller"}
    project.write({"c/a.yaml": text(kustomization("a", "a", **own), *[flux][:has_flux]), "a/r.yaml": VIEW})
    (found,) = load("flux:c").rbac.bindings
    assert found.origin.deployer.account == (("flux-system", "default") if has_flux else None)


def test_init_gives_each_cluster_an_install(project, run):
    project.write({f"clusters/{name}/apps.yaml": text(kustomization("apps", "apps")) for name in "ab"})
    project.write({"apps/rbac.yaml": VIEW})
    assert run("init").exit_code == 0
    assert '[install.b]\nsource = "flux:clusters/b"' in (project.path / "rbacgen.toml").read_text()
    assert run("check").exit_code == 0
    project.write({"apps/rbac.yaml": VIEW.replace("view", "edit")})
    assert run("check").exit_code == 1


def test_each_cluster_is_found(project):
    project.write(
        {
            "clusters/a/flux-system/sync.yaml": text(kustomization("flux-system", "./clusters/a")),
            "clusters/a/apps.yaml": text(kustomization("apps", "apps/a")),
            "clusters/b/apps.yaml": text(kustomization("apps", "apps/a")),
            "apps/a/more.yaml": text(kustomization("more", "apps/base")),
            "apps/base/rbac.yaml": VIEW,
            "argo/root.yaml": text(application("root", path="argo-apps")),
            "argo-apps/web.yaml": text(application("web", path="web")),
            "examples/app.yaml": text(application("sample", path="web")),
        }
    )
    assert gitops_sources(project.path) == ["flux:clusters/a", "flux:clusters/b", "argocd:argo"]


@pytest.mark.parametrize(
    ("args", "reaches"), [(None, True), ([], True), (["--default-service-account=x"], False)]
)
def test_flux_lends_its_rights_though_the_repository_does_not_install_it(project, run, args, reaches):
    objects = granted("create kustomize.toolkit.fluxcd.io:kustomizations", to="ann", namespace="red")
    if args is not None:
        pod = {"serviceAccountName": "kustomize-controller", "containers": [{"name": "main", "args": args}]}
        objects += [
            thing("apps/v1", "Deployment", "kustomize-controller", spec={"template": {"spec": pod}}),
            binding("flux", "cluster-admin", "ServiceAccount/flux-system/kustomize-controller"),
        ]
    project.write({"c/apps.yaml": text(kustomization("apps", "apps")), "apps/rbac.yaml": text(*objects)})
    result = run("can-i", "delete", "nodes", "--as", "ann", "--indirectly", "-f", "flux:c")
    assert (result.exit_code, "[flux-kustomization]" in result.stdout) == (int(not reaches), reaches)


def test_a_cluster_is_found_whose_paths_lie_in_generated_artifacts(project):
    artifact = {"kind": "ExternalArtifact", "name": "apps"}
    project.write(
        {
            "clusters/a/apps.yaml": text(kustomization("apps", "./staging", artifact)),
            "clusters/b/apps.yaml": text(kustomization("apps", "./", artifact)),
        }
    )
    assert gitops_sources(project.path) == ["flux:clusters/a", "flux:clusters/b"]


@pytest.mark.parametrize(
    ("change", "exit_code"),
    [
        ({"url": "https://me:hunter2@example.com/other"}, 1),
        ({"ref": {"branch": "other"}}, 1),
        ({"ref": {"branch": "main", "tag": "v1"}}, 1),
        ({"url": "ssh://git@git.example.com/org/fleet.git", "interval": "1m"}, 0),
    ],
)
def test_pointing_flux_at_other_files_is_a_change(project, run, change, exit_code):
    for folder, more in (("old", {}), ("new", change)):
        own = flux_source("GitRepository", "flux-system", **{"url": URL, "ref": {"branch": "main"}} | more)
        project.write({f"{folder}/sync.yaml": text(own, kustomization("apps", "apps"))})
    project.write({"apps/rbac.yaml": VIEW, "rbacgen.toml": 'source = "flux:old"'})
    assert run("check", "--update").exit_code == 0
    project.write({"rbacgen.toml": 'source = "flux:new"'})
    for result in (run("check"), run("diff", "flux:old", "flux:new", "--fail-on", "privileged")):
        assert (result.exit_code, "hunter2" in result.stdout) == (exit_code, False)


@pytest.mark.parametrize(("second", "doubts"), [("view", 0), ("admin", 1)])
def test_an_input_that_is_defined_twice_differently_is_a_doubt(project, second, doubts):
    first, later = (thing("v1", "ConfigMap", "v", data={"ROLE": each}) for each in ("view", second))
    reader = kustomization("a", "a", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "v"}]})
    project.write(
        {
            "c/a.yaml": text(reader, first, kustomization("z", "z")),
            "z/v.yaml": text(later),
            "a/rbac.yaml": text(binding("b", "${ROLE}", "ann")),
        }
    )
    said = "it reads ConfigMap/flux-system/v, which is defined differently more than once"
    assert [each.partition(", in")[0] for each in read("flux:c")[1]] == [said] * doubts


@pytest.mark.parametrize(
    ("deployers", "is_privileged"),
    [
        ([kustomization("a", "a")], True),
        ([kustomization("a", "a", serviceAccountName="other")], True),
        ([], False),
    ],
    ids=["dropped", "changed", "gone"],
)
def test_a_deployers_account_is_pinned(project, run, deployers, is_privileged):
    stays, before = binding("stays", "view", "bob"), kustomization("a", "a", serviceAccountName="sync")
    project.write({"rbacgen.toml": 'source = "flux:c"', "c/a.yaml": text(stays, before), "a/rbac.yaml": VIEW})
    assert [run("check", *flags).exit_code for flags in (["--update"], [])] == [0, 0]
    commit()
    project.write({"c/a.yaml": text(stays, *deployers)})
    assert run("check").exit_code == 1
    result = run("diff", "git:HEAD:flux:c", "flux:c", "--fail-on=privileged")
    said = "no longer applies as ServiceAccount/flux-system/sync"
    assert (result.exit_code, said in result.stdout) == (is_privileged, is_privileged)
