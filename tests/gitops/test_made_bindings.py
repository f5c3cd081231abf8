from rbacgen.sources.views import view
from tests.support.gitops import read, text, thing
from tests.support.manifests import namespace


def definition(**entry):
    entry = {"name": "devs", "subjects": [{"kind": "Group", "name": "devs"}], **entry}
    return thing("rbacmanager.reactiveops.io/v1beta1", "RBACDefinition", "team", None, rbacBindings=[entry])


SELECTING = definition(
    roleBindings=[{"clusterRole": "edit", "namespaceSelector": {"matchLabels": {"team": "red"}}}]
)


def test_a_definition_gives_its_bindings(project):
    direct = definition(
        clusterRoleBindings=[{"clusterRole": "view"}], roleBindings=[{"role": "own", "namespace": "web"}]
    )
    project.write(
        {"in.yaml": text(direct, SELECTING, namespace("a", team="red"), namespace("b", team="blue"))}
    )
    assert read("in.yaml") == (
        ["/team-devs-view view devs", "a/team-devs-edit edit devs", "web/team-devs-own-web own devs"],
        [],
    )


def test_a_selector_is_a_doubt_if_the_namespaces_are_elsewhere(project):
    project.write(
        {
            "alone.yaml": text(SELECTING),
            "in.yaml": text(SELECTING, namespace("a", team="red")),
            "b.yaml": text(namespace("b", team="red")),
        }
    )
    assert [len(view(specs).doubts) for specs in (["alone.yaml"], ["in.yaml"], ["in.yaml", "b.yaml"])] == [
        1,
        0,
        1,
    ]


def test_a_tenant_gives_its_owners_their_namespaces(project, run):
    spec = {
        "owners": [
            {"kind": "User", "name": "ann"},
            {"kind": "ServiceAccount", "name": "system:serviceaccount:ci:bot", "clusterRoles": ["edit"]},
        ],
        "additionalRoleBindings": [
            {"clusterRoleName": "view", "subjects": [{"kind": "Group", "name": "all"}]}
        ],
    }
    tenant = thing("capsule.clastix.io/v1beta2", "Tenant", "oil", None, spec=spec)
    project.write(
        {
            "in.yaml": text(
                tenant, namespace("rig", **{"capsule.clastix.io/tenant": "oil"}), namespace("other")
            )
        }
    )
    assert [each.split(" ", 1)[1] for each in read("in.yaml")[0]] == [
        "admin ann",
        "capsule-namespace-deleter ann",
        "edit bot",
        "view all",
    ]
    answers = [
        run("can-i", "get", "secrets", "-n", each, "--as", "system:serviceaccount:ci:bot", "-f", "in.yaml")
        for each in ("rig", "other")
    ]
    assert [each.exit_code for each in answers] == [0, 1]
