"""A shrunk role as manifests or as a policy, under comments that say what it rests on."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import groupby

from rbacgen.analyses.audit.findings import Findings, Shrunk
from rbacgen.model.manifest import rule_manifest, to_manifest
from rbacgen.model.objects import Binding, Object, Role
from rbacgen.outputs.render import snippets
from rbacgen.outputs.render.python.syntax import Call, Code, dictionary, import_lines, string
from rbacgen.outputs.render.yaml_text import to_yaml
from rbacgen.outputs.results.audit import coverage
from rbacgen.support.text import counted, listed, printable

_WIDTH = 100


def as_yaml(findings: Findings, shrunk: Shrunk) -> str:
    return "".join(_comments(findings, shrunk)) + "---\n".join(map(_manifest, shrunk.objects))


def _manifest(item: Object) -> str:
    manifest = to_manifest(item)
    if not isinstance(item, Role):
        return to_yaml(manifest)
    del manifest["rules"]
    text = f"{to_yaml(manifest)}rules:\n"
    for why, rules in groupby(item.rules, lambda rule: rule.origin.reason):
        text += (f"{_kept(why)}\n" if why else "") + to_yaml([rule_manifest(rule) for rule in rules])
    return text


def as_python(findings: Findings, shrunk: Shrunk) -> str:
    policy = Call("Policy", *map(_declaration, shrunk.objects))
    names = {name for name in policy.names() if not name.startswith(".")}
    module = [*import_lines("rbacgen", names), "", *policy.lines("policy = "), ""]
    return "".join(_comments(findings, shrunk)) + "\n".join(module)


def _declaration(item: Object) -> Code:
    members: list[Code] = []
    if isinstance(item, Binding):
        members.append(Call(f"{item.role_kind}Ref", string(item.role_name)))
        members += (snippets.grantee(subject.key()) for subject in item.subjects)
    elif isinstance(item, Role):
        for why, rules in groupby(item.rules, lambda rule: rule.origin.reason):
            first, *rest = map(snippets.allow, rules)
            members += [_Commented(_kept(why), first) if why else first, *rest]
    namespace = string(item.namespace) if item.namespace else None
    labels = dictionary(item.labels) if item.labels else None
    return Call(item.kind, string(item.name), *members, namespace=namespace, labels=labels)


class _Commented(Code):
    """An argument under a comment. Its line break keeps the call around it from being put on one line."""

    def __init__(self, comment: str, code: Code) -> None:
        super().__init__(f"{comment}\n{code.flat}", [code])
        self._comment = comment

    def lines(self, start: str, end: str = "") -> list[str]:
        return [start + self._comment, *self.parts[0].lines(start, end)]


def _kept(why: str) -> str:
    return f"# Kept, though not seen in the log: {printable(why)}."


def _comments(findings: Findings, shrunk: Shrunk) -> Iterator[str]:
    paragraphs = [
        f"{shrunk.role}, shrunk to what its holders did through it. "
        f"{coverage(findings) or 'The log gives no times.'}",
        "What happens more rarely, or what the audit policy leaves out, is not allowed here.",
    ]
    if shrunk.idle:
        paragraphs.append(f"The log has no request through it by {listed(shrunk.idle, 20)}.")
    if lacking := len(findings.missing) + len(findings.unexplained):
        paragraphs.append(
            f"Nothing is added for {counted(lacking, 'finding')} that `audit` lists without --shrink."
        )
    paragraphs += (f"Doubt: {each.brief}" for each in findings.doubts)
    for paragraph in paragraphs:
        for line in textwrap.wrap(
            printable(paragraph), _WIDTH, break_on_hyphens=False, break_long_words=False
        ):
            yield f"# {line}\n"
    steps = [f"delete {key}" for key in shrunk.delete]
    steps += [f"take {subject} out of {binding}" for binding, subject in shrunk.unbind]
    if steps:
        yield "# Apply these objects, and then:\n"
        yield from (f"#   {printable(step)}\n" for step in steps)
