"""Manifests of what bears on access and is no role or binding."""

import json


def _manifest(version, kind, name, namespace="", labels=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": {k: v for k, v in metadata.items() if v},
    } | fields


def account(name, annotations=None, namespace="ops", labels=None):
    return _manifest("v1", "ServiceAccount", name, namespace, labels, annotations)


def workload(runs_as, name="app", namespace="ops", image="app:1", **pod):
    pod |= {"serviceAccountName": runs_as, "containers": [{"name": "main", "image": image}]}
    return _manifest("apps/v1", "Deployment", name, namespace, spec={"template": {"spec": pod}})


def token(of, namespace="ops", **fields):
    annotations = {"kubernetes.io/service-account.name": of}
    kind = "kubernetes.io/service-account-token"
    return _manifest("v1", "Secret", of, namespace, None, annotations, type=kind, **fields)


def namespace(level=None, name="ops", labels=None):
    enforced = {"pod-security.kubernetes.io/enforce": level} if level else {}
    return _manifest("v1", "Namespace", name, labels=enforced | (labels or {}))


def aws_auth(*groups, user="ci"):
    entry = {"rolearn": "arn:aws:iam::1:role/ci", "username": user, "groups": list(groups)}
    return _manifest("v1", "ConfigMap", "aws-auth", "kube-system", data={"mapRoles": json.dumps([entry])})


def openshift_group(*users):
    return _manifest("user.openshift.io/v1", "Group", "viewers", users=list(users))


def unread(version):
    """Something that deploys a chart, which no source reads."""
    return _manifest("helm.cattle.io/v1", "HelmChart", "tool", "ops", spec={"version": version})
