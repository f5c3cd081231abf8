"""A Flux repository of 70 releases, each in a Kustomization of its own, beside 70 runs of `helm template`.

The figures are CPU time, since rbacgen renders side by side.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from rbacgen.support.disk import write_files
from scripts.bench.measure import RBACGEN, Program, Row, measure
from scripts.binaries import binary

_RELEASES = 70
_KUSTOMIZATION = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: NAME, namespace: flux-system}
spec: {path: apps/NAME, targetNamespace: NAME, sourceRef: {kind: GitRepository, name: flux-system}}
"""
_RELEASE = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: NAME}
spec: {url: "oci://example.com/NAME", ref: {tag: 1.0.0}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: NAME}
spec: {chartRef: {kind: OCIRepository, name: NAME}}
"""
_TEMPLATE = """\
{{- range $part := list "controller" "webhook" "agent" }}
{{- $name := printf "%s-%s" $.Release.Name $part }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
{{- range until 15 }}
- apiGroups: [example.com]
  resources: [things{{ . }}]
  verbs: [get, list, watch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {kind: ClusterRole, name: {{ $name }}}
subjects:
- {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  template:
    spec:
      serviceAccountName: {{ $name }}
      containers:
      - name: main
        env:
        {{- range until 40 }}
        - name: SETTING_{{ . }}
          value: "{{ . }}"
        {{- end }}
{{- end }}
"""


def rows(folder: Path, runs: int) -> Iterator[Row]:
    folder, names = folder / "gitops", [f"app{number}" for number in range(_RELEASES)]
    files = {"kubeconfig": ""}
    for name in names:
        files[f"cluster/{name}.yaml"] = _KUSTOMIZATION.replace("NAME", name)
        files[f"apps/{name}/release.yaml"] = _RELEASE.replace("NAME", name)
        files[f"vendor/{name}/Chart.yaml"] = f"{{apiVersion: v2, name: {name}, version: 1.0.0}}\n"
        files[f"vendor/{name}/templates/all.yaml"] = _TEMPLATE
    write_files(folder, files)
    programs = (str(binary(name).parent) for name in ("helm", "kustomize"))
    environment = {
        "PATH": os.pathsep.join([*programs, os.environ["PATH"]]),
        "KUBECONFIG": str(folder / "kubeconfig"),
    }
    packing = [str(binary("helm")), "package", "--destination=charts", *(f"vendor/{name}" for name in names)]
    subprocess.run(packing, cwd=folder, env=os.environ | environment, check=True, capture_output=True)
    commands = {
        "ours.yaml": [str(RBACGEN), "render", "flux:cluster", "--charts=charts"],
        "helm.yaml": ["/bin/sh", "-ec", 'for chart in charts/*; do helm template "$chart"; done'],
    }
    bindings = ("kind: ClusterRoleBinding", 3 * _RELEASES)
    both = (
        Program(e, folder / output, environment=environment, prints=bindings)
        for output, e in commands.items()
    )
    ours, theirs = measure(runs, *both, cpu=True)
    met = ours.seconds <= 2 * theirs.seconds
    yield Row(f"flux:, {_RELEASES} releases (CPU)", ours, "helm template of each", theirs, "2 times", met)
