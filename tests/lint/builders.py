"""Manifests with the defaults that most lint tests want, and their findings."""

import yaml

from rbacgen.analyses.lint import LintSettings, lint
from rbacgen.model.facts import HOOK
from rbacgen.model.rbac import Rbac
from rbacgen.sources.read.manifests import read_data
from rbacgen.sources.source import Options, Source
from rbacgen.sources.views import View
from tests.support.manifests import RBAC, manifest, rule


def account(name, namespace="ops", **metadata):
    return manifest("ServiceAccount", name, namespace, **metadata)


def role(*rules, name="app", namespace=None, selects=None, **metadata):
    made = manifest("Role" if namespace else "ClusterRole", name, namespace, **metadata)
    made |= {} if selects is None else {"aggregationRule": {"clusterRoleSelectors": selects}}
    return made | {"rules": [rule(each) for each in rules]}


def subject(text):
    """`ops/app` is an account, `@devs` a group, and any other word a user."""
    if "/" in text:
        namespace, name = text.split("/")
        return {"kind": "ServiceAccount", "name": name} | ({"namespace": namespace} if namespace else {})
    return {"kind": "Group" if text.startswith("@") else "User", "name": text.removeprefix("@")}


def binding(to, *subjects, name=None, namespace=None, kind="ClusterRole", **metadata):
    made = manifest("RoleBinding" if namespace else "ClusterRoleBinding", name or to, namespace, **metadata)
    reference = {"apiGroup": RBAC, "kind": kind, "name": to}
    return made | {"roleRef": reference, "subjects": [subject(each) for each in subjects or ["ops/app"]]}


def granted(*rules, to="ops/app", name="app", namespace=None):
    """A role with these rules, and its binding."""
    kind = "Role" if namespace else "ClusterRole"
    return [role(*rules, name=name, namespace=namespace), binding(name, to, namespace=namespace, kind=kind)]


def workload(kind="Deployment", name="app", runs_as="app", hook=None, **annotations):
    annotations = {f"helm.sh/hook-{key}": value for key, value in annotations.items()}
    metadata = {"name": name, "namespace": "ops", "annotations": annotations | ({HOOK: hook} if hook else {})}
    pod = {"containers": [], **({"serviceAccountName": runs_as} if runs_as else {})}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": {"template": {"spec": pod}}}


def namespace(name="ops", **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def crd(group, plural, kind, scope="Namespaced"):
    names = {"plural": plural, "kind": kind}
    spec = {"group": group, "names": names, "scope": scope, "versions": [{"name": "v1", "served": True}]}
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}


def view_of(manifests, release=None):
    reading = read_data(manifests, "rbac.yaml")
    source = Source(
        "rbac.yaml",
        Rbac(reading.objects, facts=reading.facts),
        problems=tuple(reading.problems),
        resources=tuple(reading.resources),
    )
    return View([source], Options(release=release, keep_problems=True))


def findings(manifests, release=None, installer=None):
    return lint(view_of(manifests, release), LintSettings(), installer)


def warnings(manifests, release=None):
    return [finding for finding in findings(manifests, release) if finding.at_least("warning")]


def verdicts(found):
    return sorted((finding.check, finding.severity) for finding in found)


def as_yaml(manifests):
    return yaml.safe_dump_all(manifests, sort_keys=False)
