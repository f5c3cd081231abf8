"""What needs neither Helm nor kustomize."""

import pytest

from rbacgen.errors import RbacgenError
from rbacgen.sources.loading import load
from tests.support.gitops import URL, application, application_set, clone, read, text, thing
from tests.support.manifests import binding, granted


def bound(name, who="ann"):
    """It names no namespace."""
    return text(binding(name, "view", who) | {"kind": "RoleBinding"})


@pytest.fixture(autouse=True)
def repository(project):
    clone()
    project.write({"web/a.yaml": bound("a"), "web/more/b.yaml": bound("b"), "web/notes.yaml": "just: words"})


@pytest.mark.parametrize(
    ("directory", "names"),
    [
        ({}, "a"),
        ({"recurse": True}, "ab"),
        ({"recurse": True, "exclude": "{a.*,x}"}, "b"),
        ({"recurse": True, "include": "*b.yaml"}, "b"),
    ],
)
def test_an_app_of_apps_is_followed_to_its_folders(project, directory, names):
    project.write(
        {
            "root.yaml": text(application("root", path="apps")),
            "apps/web.yaml": text(application("web", path="web", directory=directory)),
        }
    )
    assert read("argocd:root.yaml") == ([f"web/{name} view ann" for name in names], [])


def test_the_later_source_wins_and_what_is_not_read_leaves_the_rest(project):
    sources = [
        {"path": "web"},
        {"path": "other"},
        {"path": "web", "plugin": {}},
        {"path": "web", "targetRevision": "v1"},
        {"path": "web", "repoURL": "https://example.com/else"},
        {"chart": "tool", "repoURL": "example.com/charts", "targetRevision": "1.2.3"},
    ]
    project.write(
        {"apps/a.yaml": text(application("web", sources=sources)), "other/a.yaml": bound("a", "bob")}
    )
    assert read("argocd:apps") == (
        ["web/a view bob"],
        [
            "a plugin makes its manifests",
            "it deploys v1, another revision of this repository",
            "it deploys from example.com/else, not this repository",
            "its chart tool-1.2.3.tgz has not been pulled",
        ],
    )
    assert (
        load("argocd:apps")
        .archives[0]
        .pull.startswith("helm pull oci://example.com/charts/tool --version 1.2.3")
    )


def test_a_plugin_is_pinned_by_its_files(project):
    project.write({"apps/a.yaml": text(application("web", path="web", plugin={}))})
    before = load("argocd:apps").doubts[0].digest
    project.write({"web/more/b.yaml": bound("c")})
    assert load("argocd:apps").doubts[0].digest != before


def test_the_configuration_names_the_branch(project):
    project.write(
        {
            "apps/a.yaml": text(application("web", path="web", targetRevision="live")),
            "rbacgen.toml": 'branches = ["live"]',
        }
    )
    assert read("argocd:apps") == (["web/a view ann"], [])


def test_one_cluster_can_be_chosen(project):
    apps = application("a", cluster="east", path="web"), application("b", cluster="west", path="other")
    project.write({"apps/a.yaml": text(*apps), "other/a.yaml": bound("a", "bob")})
    assert read("argocd:apps@west") == (["web/a view bob"], [])
    with pytest.raises(RbacgenError, match="To check one, write argocd:apps@NAME"):
        load("argocd:apps")


def test_a_file_that_an_application_deploys_is_not_also_applied_by_hand(project):
    project.write({"app.yaml": text(application("web", path="web", directory={"recurse": True}))})
    assert read("argocd:.") == (["web/a view ann", "web/b view ann"], [])


LIST = {"list": {"elements": [{"team": "red", "size": "big"}, {"team": "blue"}]}}
FOLDERS = {
    "git": {"repoURL": URL, "directories": [{"path": "teams/**"}, {"path": "teams/blue", "exclude": True}]}
}
FILES = {"git": {"repoURL": URL, "files": [{"path": "teams/**/team.json"}]}}


@pytest.mark.parametrize(
    ("generator", "namespace", "made"),
    [
        (LIST, "{{ team }}", ["blue", "red"]),
        (LIST, "{{.team}}", ["blue", "red"]),
        (LIST | {"selector": {"matchLabels": {"size": "big"}}}, "{{team}}", ["red"]),
        (FOLDERS, "{{path[0]}}-{{path.basename}}", ["teams-red"]),
        (FOLDERS, "{{ .path.basenameNormalized }}", ["red"]),
        (FILES, "{{owner.name}}-{{path.basename}}", ["ann-red", "bob-blue"]),
        ({"matrix": {"generators": [LIST, FOLDERS]}}, "{{team}}-{{path.basename}}", ["blue-red", "red-red"]),
        (
            {
                "matrix": {
                    "generators": [
                        LIST,
                        {"git": {"repoURL": URL, "files": [{"path": "teams/{{team}}/team.json"}]}},
                    ]
                }
            },
            "{{team}}-{{owner.name}}",
            ["blue-bob", "red-ann"],
        ),
        (
            {
                "merge": {
                    "mergeKeys": ["team"],
                    "generators": [
                        LIST,
                        {"list": {"elements": [{"team": "blue", "size": "small"}, {"team": "x"}]}},
                    ],
                }
            },
            "{{team}}-{{size}}",
            ["blue-small", "red-big"],
        ),
    ],
)
def test_generators(project, generator, namespace, made):
    template = application(namespace, namespace, path="web")
    project.write(
        {
            "apps/set.yaml": text(
                application_set([generator], template, goTemplate="{{." in namespace.replace(" ", ""))
            ),
            "teams/red/notes/a.txt": "",
            "teams/red/team.json": '{"owner": {"name": "ann"}}',
            "teams/blue/team.json": '{"owner": {"name": "bob"}}',
        }
    )
    assert read("argocd:apps") == ([f"{each}/a view ann" for each in made], [])


def test_a_generator_that_needs_a_cluster_is_a_doubt_that_pins_what_it_deploys(project):
    project.write(
        {"apps/set.yaml": text(application_set([{"clusters": {}}], application("{{name}}", path="web")))}
    )
    (before,) = load("argocd:apps").doubts
    assert before.message == "its clusters generator needs a cluster or a service"
    project.write({"web/a.yaml": bound("a", "bob")})
    assert load("argocd:apps").doubts[0].digest != before.digest


@pytest.mark.parametrize(
    ("discover", "source", "doubts"),
    [
        ({"fileName": "./*.yaml"}, {}, 1),
        ({"fileName": "more"}, {}, 1),
        ({"fileName": "b.yaml"}, {}, 0),
        ({"find": {"glob": "**/b.yaml"}}, {}, 1),
        ({"find": {"command": ["true"]}}, {}, 1),
        ({"find": {"command": ["true"]}}, {"directory": {"recurse": True}}, 0),
        ({}, {}, 0),
    ],
)
def test_a_plugin_that_discovers_a_folder_is_a_doubt(project, discover, source, doubts):
    plugin = thing("argoproj.io/v1alpha1", "ConfigManagementPlugin", "vault", spec={"discover": discover})
    settings = thing("v1", "ConfigMap", "plugins", data={"plugin.yaml": text(plugin)})
    project.write({"apps/a.yaml": text(application("web", path="web", **source), settings)})
    assert read("argocd:apps")[1] == ["the plugin vault may make its manifests"] * doubts


def test_a_folder_that_only_a_plugin_could_read_is_a_doubt(project):
    apps = text(application("x", path="x"), application("web", path="web"))
    project.write({"apps/a.yaml": apps, "x/README.md": "Soon", "x/a.yaml": "# off"})
    assert read("argocd:apps")[1] == []
    project.write({"x/helmfile.yaml": "releases: []"})
    assert read("argocd:apps")[1] == ["it has no manifests, so a plugin may make them from helmfile.yaml"]


@pytest.mark.parametrize(("namespace", "exit_code"), [("argocd", 0), ("web", 1)])
def test_argo_cd_lends_its_rights_though_the_repository_does_not_install_it(
    project, run, namespace, exit_code
):
    objects = granted("create argoproj.io:applications", to="ann", namespace=namespace)
    project.write({"app.yaml": text(application("web", path="web")), "web/rbac.yaml": text(*objects)})
    question = ("can-i", "delete", "nodes", "--as", "ann", "--indirectly")
    assert run(*question, "-f", "argocd:app.yaml").exit_code == exit_code


@pytest.mark.parametrize(
    ("name", "counts"),
    [("README.md", False), ("sub/LICENSE", False), ("README.yaml", True), ("templates/a.md", True)],
)
def test_prose_is_no_part_of_an_unread_folders_digest(project, name, counts):
    project.write({"apps/a.yaml": text(application("a", path="a", plugin={"name": "p"})), "a/in.cue": "a: 1"})
    (before,) = load("argocd:apps").doubts
    project.write({f"a/{name}": "more"})
    (after,) = load("argocd:apps").doubts
    assert (before.digest != after.digest) == counts
