"""Operators lend their rights where the source has them."""

import pytest

from rbacgen.access.escalation import ADMIN, Goal
from rbacgen.model.matching import Request
from tests.proofs.step_cases import IN_A, IN_B, SECRETS, TARGETS, chain_in
from tests.support.manifests import binding, granted, manifest, namespace

KUSTOMIZATIONS = "create kustomize.toolkit.fluxcd.io:kustomizations"
SOURCES = Goal.of(Request("get", "source.toolkit.fluxcd.io", "gitrepositories", namespace="b"))
LOCKED = ["--default-service-account", "default", "--no-cross-namespace-refs=true"]


def first_step(project, goal, *objects):
    chain = chain_in(project.path, [*TARGETS, namespace("ops"), *objects], goal)
    return chain and chain.hops[0].step.name


def admin(account):
    return binding("operator", "cluster-admin", f"ServiceAccount/ops/{account}")


@pytest.mark.parametrize(
    ("account", "rule", "scope", "goal", "step"),
    [
        ("kustomize-controller", KUSTOMIZATIONS, "c", ADMIN, "flux-kustomization"),
        ("helm-controller", "patch helm.toolkit.fluxcd.io:helmreleases", "c", ADMIN, "flux-helm-release"),
        (
            "argocd-application-controller",
            "create argoproj.io:applications",
            "ops",
            ADMIN,
            "argocd-application",
        ),
        ("argocd-application-controller", "create argoproj.io:applications", "c", ADMIN, None),
        (
            "argocd-application-controller",
            "patch core:configmaps argocd-rbac-cm",
            "ops",
            ADMIN,
            "argocd-settings",
        ),
        ("argo", "create argoproj.io:workflows", "a", IN_B, "argo-workflow"),
        ("argo", "create argoproj.io:workflows", "c", IN_B, None),
        ("tekton-pipelines-controller", "create tekton.dev:taskruns", "open", ADMIN, "tekton-run"),
        ("kyverno-admission-controller", "create kyverno.io:clusterpolicies", "", ADMIN, "kyverno-policy"),
        ("kyverno-admission-controller", "create kyverno.io:clusterpolicies", "c", ADMIN, None),
        ("cert-manager", "create cert-manager.io:issuers", "a", SECRETS, "cert-manager-issuer"),
        ("external-secrets", "create external-secrets.io:secretstores", "a", IN_B, "external-secrets-store"),
        ("velero", "create velero.io:restores", "ops", ADMIN, "velero-restore"),
        ("velero", "create velero.io:restores", "c", ADMIN, None),
    ],
)
def test_what_each_lends(project, account, rule, scope, goal, step):
    writer = granted(rule, namespace=scope)
    assert first_step(project, goal, *writer, admin(account)) == step
    assert first_step(project, goal, *writer, admin("unrelated")) is None


@pytest.mark.parametrize(
    ("args", "admin_by", "reads_sources"),
    [
        ([], "flux-kustomization", True),
        (LOCKED, None, False),
        (["--default-service-account=default"], None, True),
        ([*LOCKED, "--no-cross-namespace-refs=false"], None, True),
        ([*LOCKED, "--default-service-account="], "flux-kustomization", True),
        ([*LOCKED, "--insecure-kubeconfig-exec"], "flux-kubeconfig", True),
    ],
)
def test_flux_is_known_by_its_image_and_locked_down_by_its_flags(project, args, admin_by, reads_sources):
    container = {"name": "c", "image": "mirror.example.com:5000/flux/kustomize-controller:v1", "args": args}
    spec = {"template": {"spec": {"serviceAccountName": "sync", "containers": [container]}}}
    flux = [admin("sync"), manifest("Deployment", "sync", "ops", spec=spec) | {"apiVersion": "apps/v1"}]
    writer = granted(KUSTOMIZATIONS, namespace="a")
    assert first_step(project, ADMIN, *flux, *writer) == admin_by
    assert bool(first_step(project, SOURCES, *flux, *writer)) is reads_sources
    assert first_step(project, IN_B, *flux, *writer)


NO_BINDINGS = {"namespaceResourceBlacklist": [{"group": "rbac.authorization.k8s.io", "kind": "*"}]}


@pytest.mark.parametrize(
    ("spec", "destination", "goal", "reaches"),
    [
        (NO_BINDINGS, "a", SECRETS, True),
        (NO_BINDINGS, "a", ADMIN, False),
        (NO_BINDINGS, "c", SECRETS, False),
        (NO_BINDINGS, "[ab]", SECRETS, True),
        (NO_BINDINGS, "!kube-system", ADMIN, True),
        (NO_BINDINGS | {"clusterResourceWhitelist": [{"group": "*", "kind": "*"}]}, "c", ADMIN, True),
        ({}, "a", IN_A, True),
        ({"sourceNamespaces": ["b"]}, "*", ADMIN, False),
        ({"destinations": [{"server": "https://elsewhere.example.com", "namespace": "*"}]}, "", ADMIN, False),
    ],
)
def test_argo_cd_deploys_what_a_project_allows(project, spec, destination, goal, reaches):
    spec = {"sourceNamespaces": ["c"], "destinations": [{"server": "*", "namespace": destination}]} | spec
    objects = [
        admin("argocd-application-controller"),
        manifest("AppProject", "team", "ops", spec=spec) | {"apiVersion": "argoproj.io/v1alpha1"},
        *granted("create argoproj.io:applications", namespace="c"),
    ]
    assert bool(first_step(project, goal, *objects)) is reaches


def test_without_its_only_binding_an_operator_lends_nothing(proved):
    objects = [
        namespace("a", team="a"),
        admin("kustomize-controller"),
        *granted(KUSTOMIZATIONS, namespace="a"),
    ]
    (found,) = proved('[[expect]]\nisolated_by = "team"', *objects)
    assert {each.binding.name for each in found.cuts} == {"operator", "r"}
    (found,) = proved(
        '[[expect]]\nisolated_by = "team"',
        *objects,
        binding("x", "view", "ServiceAccount/z/kustomize-controller"),
    )
    assert {each.binding.name for each in found.cuts} == {"r"}
