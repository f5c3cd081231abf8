"""Tiny builders for what Flux and Argo CD deploy from."""

import subprocess

import yaml

from rbacgen.sources.loading import load
from rbacgen.sources.source import Options

URL = "https://git.example.com/org/fleet"
OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
CHART = {
    "Chart.yaml": "{apiVersion: v2, name: tool, version: 1.0.0}",
    "values.yaml": "{role: view, who: ann}",
    "templates/binding.yaml": """
        # The chart's only object.
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: {{ .Release.Name }}}
        roleRef: {kind: ClusterRole, name: {{ .Values.role }}}
        subjects: [{kind: User, name: {{ .Values.who | quote }}}]
    """,
}


def chart(folder, **more):
    return {f"{folder}/{name}": text for name, text in (CHART | more).items()}


def text(*objects):
    return yaml.safe_dump_all(objects, sort_keys=False)


def thing(version, kind, name, namespace="flux-system", **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def kustomization(name, path, source=OWN, namespace="flux-system", **spec):
    spec = {"interval": "1h", "prune": True, "path": path, "sourceRef": dict(source), **spec}
    return thing("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, namespace, spec=spec)


def flux_source(kind, name, **spec):
    return thing("source.toolkit.fluxcd.io/v1", kind, name, spec=spec)


def helm_release(name, path="./tool", **spec):
    template = (
        {} if {"chart", "chartRef"} & spec.keys() else {"chart": {"spec": {"chart": path, "sourceRef": OWN}}}
    )
    return thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=template | spec)


def application(name, namespace="web", cluster="in-cluster", **source):
    sources = source.pop("sources", None) or [source]
    spec = {
        "sources": [{"repoURL": URL, **each} for each in sources],
        "destination": {"name": cluster, "namespace": namespace},
    }
    return thing("argoproj.io/v1alpha1", "Application", name, "argocd", spec=spec)


def application_set(generators, template, **spec):
    template = {"metadata": {"name": template["metadata"]["name"]}, "spec": template["spec"]}
    spec = {"generators": generators, "template": template, **spec}
    return thing("argoproj.io/v1alpha1", "ApplicationSet", "set", "argocd", spec=spec)


def clone():
    """Makes the working folder a repository whose remote is `URL`."""
    for command in (["init", "-q"], ["remote", "add", "origin", "git@git.example.com:org/fleet.git"]):
        subprocess.run(["git", *command], check=True)


def read(spec, **options):
    """Each binding as `NAMESPACE/NAME ROLE SUBJECT...`, and each doubt's message."""
    source = load(spec, Options(**options))
    bindings = [
        " ".join(
            [f"{each.namespace}/{each.name}", each.role.name, *(subject.name for subject in each.subjects)]
        )
        for each in source.rbac.bindings
    ]
    return bindings, [each.message for each in source.doubts]
