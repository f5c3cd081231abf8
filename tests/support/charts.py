"""Small charts for tests."""

import textwrap

import yaml

from rbacgen.model.conditions import any_of
from rbacgen.model.permission_set import written

RBAC = "apiVersion: rbac.authorization.k8s.io/v1\n"


def rule(resource):
    return f'\n- {{apiGroups: [""], resources: [{resource}], verbs: [get]}}\n'


def role(name, body):
    """A ClusterRole's template, in whose body `<pods>` stands for a rule on pods."""
    for word in {part.partition(">")[0] for part in body.split("<")[1:]}:
        body = body.replace(f"<{word}>", rule(word))
    return f"{RBAC}kind: ClusterRole\nmetadata: {{name: {name}}}\nrules:\n{body}\n"


def chart(templates, values="", folder="chart", files=(), **metadata):
    """The files of a chart, for `project.write`."""
    described = {"apiVersion": "v2", "name": folder.rpartition("/")[2], "version": "1.0.0", **metadata}
    return {
        f"{folder}/Chart.yaml": yaml.safe_dump(described),
        f"{folder}/values.yaml": textwrap.dedent(values)
        if isinstance(values, str)
        else yaml.safe_dump(values),
        **{f"{folder}/templates/{name}": text.encode() for name, text in templates.items()},
        **{f"{folder}/{name}": text.encode() for name, text in dict(files).items()},
    }


def conditions(source):
    """When a role grants each resource, in words."""
    rbac, found = source.conditional, {}
    for item in rbac.roles:
        for each in written(item):
            for resource in each.rule.resources:
                found.setdefault(resource, []).append(item.origin.condition & each.condition)
    return {resource: _in_order(rbac.space.simplified(any_of(when))) for resource, when in found.items()}


def _in_order(condition):
    text = str(condition)
    joint = " & " if "|" not in text else " | " if "&" not in text else None
    return joint.join(sorted(text.split(joint), key=lambda each: each.lstrip("~"))) if joint else text
