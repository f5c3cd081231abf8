"""`check` on a generated chart, beside one `helm template`.

The chart has the size of Argo Workflows' without its CRDs: 35 templates and 1,100 lines of values. Its RBAC
depends on booleans, on a string and on lists.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path

import yaml

from rbacgen.support.disk import write_files
from scripts.bench.measure import RBACGEN, Cost, Program, Row, measure, require
from scripts.binaries import binary

_COMPONENTS = ("controller", "server", "agent")
_RBAC_OPTIONS = ("create", "secrets", "configMaps", "templates", "editing")
_OTHER_OPTIONS = tuple(f"option{number}" for number in range(12))
_SOURCES = ("services", "nodes", "endpoints", "namespaces")
_MOST_TIMES, _MOST_GROWTH, _MOST_MIB = 15, 12, 500

_HELPERS = """\
{{- define "flow.name" }}{{ default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" }}{{ end }}
{{- define "flow.labels" -}}
app.kubernetes.io/name: {{ include "flow.name" .top }}
app.kubernetes.io/instance: {{ .top.Release.Name }}
app.kubernetes.io/component: {{ .component }}
{{- with .top.Values.commonLabels }}
{{ toYaml . }}
{{- end }}
{{- end }}
{{- define "flow.kind" }}{{ ternary "Role" "ClusterRole" (eq .Values.mode "namespaced") }}{{ end }}
"""
_HEAD = """\
apiVersion: {version}
kind: {kind}
metadata:
  name: {{{{ include "flow.name" . }}}}-{component}{suffix}
  labels:
    {{{{- include "flow.labels" (dict "top" . "component" "{component}") | nindent 4 }}}}
"""
_CONFIGURATION = """\
source = "helm:chart"

[[expect]]
subject = "ServiceAccount/default/flow-server"
cannot = ["get secrets"]
when = "~server.rbac.secrets"
"""


def rows(folder: Path, runs: int) -> Iterator[Row]:
    (ours, theirs), (larger, _) = (
        _costs(folder / "chart", 1, runs),
        _costs(folder / "large-chart", 10, min(runs, 3)),
    )
    met = ours.seconds <= _MOST_TIMES * theirs.seconds and ours.mebibytes <= _MOST_MIB
    yield Row("check, a chart (CPU)", ours, "helm template", theirs, f"{_MOST_TIMES} times", met)
    met = larger.seconds <= _MOST_GROWTH * ours.seconds
    yield Row("check, ten times that chart (CPU)", larger, "a tenth", ours, f"{_MOST_GROWTH} times", met)


def _costs(folder: Path, size: int, runs: int) -> list[Cost]:
    write_files(folder, {"rbacgen.toml": _CONFIGURATION, "kubeconfig": "", **_chart(size)})
    path = {"PATH": f"{binary('helm').parent}{os.pathsep}{os.environ['PATH']}"}
    check = Program([RBACGEN, "check", "--format", "json"], folder / "check.json", environment=path)
    helm = Program([binary("helm"), "template", "chart", "--kubeconfig", "kubeconfig"], folder / "helm.yaml")
    measure(1, check._replace(command=[*check.command, "--update"]))
    costs = measure(runs, check, helm, cpu=True)
    pinned = (folder / "fixtures/conditions.txt").read_text()
    require(
        pinned.count(".sources': {default") == size * len(_COMPONENTS) * len(_SOURCES), "a gate is missing"
    )
    (verdict,) = json.loads(check.output.read_bytes())["expectations"]
    require(verdict["exhaustive"], "a part of the chart was not worked out")
    return costs


def _chart(size: int) -> dict[str, str]:
    values: dict[str, object] = {"mode": "cluster", "aggregate": True, "sso": False}
    templates = {
        "_helpers.tpl": _HELPERS,
        "aggregate.yaml": _under(".Values.aggregate", _role("view", "", "ClusterRole")),
    }
    for name in (f"{each}{at or ''}" for at in range(size) for each in _COMPONENTS):
        values[name] = {
            "enabled": True,
            "sources": ["services"],
            "serviceAccount": {"create": True},
            "rbac": {each: each == "create" for each in _RBAC_OPTIONS},
            **dict.fromkeys(_OTHER_OPTIONS, False),
            "settings": {f"setting{number}": f"{name}-{number}" for number in range(345)},
        }
        templates |= {f"{name}/{file}.yaml": text for file, text in _component(name)}
    return {
        "chart/Chart.yaml": "{apiVersion: v2, name: flow, version: 1.0.0}\n",
        "chart/values.yaml": yaml.safe_dump(values),
        **{f"chart/templates/{name}": text for name, text in templates.items()},
    }


def _component(name: str) -> Iterator[tuple[str, str]]:
    own, kind = f".Values.{name}", '{{ include "flow.kind" . }}'
    wanted = f"and {own}.enabled {own}.rbac.create"
    options = (
        _under(f"{own}.rbac.secrets", _rule("", "secrets"))
        + _under(f"{own}.rbac.configMaps", _rule("", "configmaps"))
        + _under(f"and .Values.sso {own}.rbac.templates", _rule("", "serviceaccounts"))
        + "".join(_under(f'has "{each}" {own}.sources', _rule("", each)) for each in _SOURCES)
    )
    editing = _under(f"{own}.rbac.editing", _rule("flow.example.com", "drafts"))
    account = _head("v1", "ServiceAccount", name)
    yield "account", _under(f"and {own}.enabled {own}.serviceAccount.create", account)
    yield "role", _under(wanted, _role(name, "", kind) + options + editing)
    yield "binding", _under(wanted, _binding(name, "", kind))
    wanted += f" {own}.rbac.templates"
    yield "template-role", _under(wanted, _role(name, "-templates", "ClusterRole") + editing)
    yield "template-binding", _under(wanted, _binding(name, "-templates", "ClusterRole"))
    variables = "".join(
        _under(
            f"{own}.{option}",
            f"        - {{name: {option}{n}, value: {{{{ {own}.settings.setting{n} }}}}}}\n",
        )
        for option in _OTHER_OPTIONS
        for n in range(4)
    )
    pod = f"spec:\n  template:\n    spec:\n      serviceAccountName: flow-{name}\n      containers:\n"
    pod += f"      - name: main\n        image: flow\n        env:\n{variables}"
    yield "deployment", _under(f"{own}.enabled", _head("apps/v1", "Deployment", name) + pod)
    for part in range(5):
        data = "".join(
            f"  key{n}: {{{{ {own}.settings.setting{n} | quote }}}}\n" for n in range(part, 345, 7)
        )
        yield (
            f"settings{part}",
            _under(f"{own}.enabled", f"{_head('v1', 'ConfigMap', name, f'-{part}')}data:\n{data}"),
        )


def _under(condition: str, text: str) -> str:
    return f"{{{{- if {condition} }}}}\n{text}{{{{- end }}}}\n"


def _head(version: str, kind: str, component: str, suffix: str = "") -> str:
    return _HEAD.format(version=version, kind=kind, component=component, suffix=suffix)


def _rule(group: str, resource: str) -> str:
    return (
        f'- apiGroups:\n  - "{group}"\n  resources:\n  - {resource}\n  verbs:\n  - get\n  - list\n  - watch\n'
    )


def _role(component: str, suffix: str, kind: str) -> str:
    rules = "".join(_rule("flow.example.com", f"{component}things{number}") for number in range(10))
    return f"{_head('rbac.authorization.k8s.io/v1', kind, component, suffix)}rules:\n{rules}"


def _binding(component: str, suffix: str, kind: str) -> str:
    return (
        _head("rbac.authorization.k8s.io/v1", f"{kind}Binding", component, suffix)
        + f"roleRef:\n  kind: {kind}\n  name: flow-{component}{suffix}\nsubjects:\n"
        + f"- kind: ServiceAccount\n  name: flow-{component}\n  namespace: {{{{ .Release.Namespace }}}}\n"
    )
