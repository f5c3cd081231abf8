"""Read the API server's "forbidden" messages out of any text, plain or escaped up to four times."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rbacgen.model.matching import Request
from rbacgen.model.objects import Rule

ESCALATION_HEAD = "is attempting to grant RBAC permissions not currently held:"
ESCALATION_RULE = re.compile(r"\{(?:APIGroups|Resources|NonResourceURLs|Verbs):\[")


@dataclass(frozen=True, slots=True)
class Target:
    """The object that a message begins with."""

    group: str = ""
    resource: str = ""
    name: str = ""


@dataclass(frozen=True, slots=True)
class Denial:
    """The authorizer said no. Any one of `alternatives` would have done as well as the request."""

    user: str
    request: Request
    alternatives: tuple[Request, ...] = ()


@dataclass(frozen=True, slots=True)
class Escalation:
    """The user wrote a role or a binding that grants `rules`, without holding them."""

    user: str
    groups: tuple[str, ...]
    target: Target
    rules: tuple[Rule, ...]


@dataclass(frozen=True, slots=True)
class OwnerRefusal:
    """Someone set `blockOwnerDeletion` on the target. The message names neither them nor the owner."""

    target: Target


@dataclass(frozen=True, slots=True)
class VerbRefusal:
    """A write to the target needed this verb on it too. The message does not name the user."""

    verb: str
    target: Target
    why: str


@dataclass(frozen=True, slots=True)
class SignerRefusal:
    """A write to the target needed this verb on its signer. The message does not name the user."""

    verb: str
    signer: str
    target: Target


@dataclass(frozen=True, slots=True)
class ParameterRefusal:
    """The user wrote an admission policy or its binding, and may not read its parameters.

    The message about a binding does not say of what kind they are.
    """

    user: str
    groups: tuple[str, ...]
    verb: str
    kind: str = ""
    group: str = ""


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A refusal by RBAC that does not show what was lacking."""

    why: str


Refusal = Denial | Escalation | OwnerRefusal | VerbRefusal | SignerRefusal | ParameterRefusal | Unreadable

_MOST_ESCAPINGS = 4
_PREFIX_LENGTH = 700
_QUOTED = r'"(?:[^"\\\n]|\\.){0,4096}+"'
_WORDS = rf"\[(?:{_QUOTED}[ ,]*+)*+\]"
_FIELD = re.compile(rf"(\w+):({_WORDS})")
_RULE = rf"\{{(?:\w+:{_WORDS},? ?)++\}}"
_OLD_RULE = re.compile(r"\{" + " ".join([r"\[([^][]*)\]"] * 5) + r"\}")
_PREFIX = re.compile(rf"(?<![\w.\\-])([\w*-]++)(?:\.([\w.-]++))?(?: ({_QUOTED}))? is forbidden: $")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|U(000[0-9a-fA-F]{5})|(.))")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_HINTS = ("orbidden", " cannot ", "to grant ", "not permitted to ")
_SIGN_OF_RBAC = re.compile(
    r"forbidden: [Uu]ser |User \S{1,600} cannot \S+ (?:resource|path) |to grant (?:RBAC|extra) p"
    r"|cannot set (?:blockOwnerDeletion|an ownerRef)|user not permitted to (?:approve|sign|attest) "
    r"|(?:must|does not) have \S{1,40} permission (?:on all objects|on the object referenced|for all groups)"
)


def refusals_in(text: str) -> tuple[Refusal, ...]:
    """Each distinct refusal by RBAC. Those of quotas, Pod Security and other admission are left out."""
    # A chat or a web page turns some spaces into ones that do not break.
    text = text.replace("\xa0", " ")
    if not any(hint in text for hint in _HINTS):
        return ()
    found: list[Refusal] = []
    for _ in range(_MOST_ESCAPINGS + 1):
        for sign, pattern, read in _FORMS:
            if sign in text:
                text = _take(text, pattern, read, found)
        if "\\" not in text or not (_SIGN_OF_RBAC.search(text) or not found):
            break
        text = _unescaped(text)
    if not found and _SIGN_OF_RBAC.search(text):
        return (Unreadable("the message is cut short, or in a form that rbacgen does not know"),)
    return tuple(dict.fromkeys(found))


_Read = Callable[[re.Match[str], Target], Refusal | None]


def _take(text: str, pattern: re.Pattern[str], read: _Read, found: list[Refusal]) -> str:
    """Read the messages of one form, and cut them out so that they are not unescaped once too often."""

    def cut(match: re.Match[str]) -> str:
        prefix = _PREFIX.search(text, max(0, match.start() - _PREFIX_LENGTH), match.start())
        target = Target(prefix[2] or "", prefix[1], _value(prefix[3])) if prefix else Target()
        if (refusal := read(match, target)) is None:
            return match[0]
        found.append(refusal)
        return ""

    return pattern.sub(cut, text)


def _unescaped(text: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        if escape[4] is not None:
            return _CONTROLS.get(escape[4], escape[4])
        return chr(int(escape[1] or escape[2] or escape[3], 16))

    # JSON writes a character beyond U+FFFF as two halves, which this round trip joins.
    return _ESCAPE.sub(plain, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _value(quoted: str | None) -> str:
    return _unescaped(quoted[1:-1]) if quoted else ""


def _values(listed: str) -> tuple[str, ...]:
    return tuple(map(_value, re.findall(_QUOTED, listed)))


def _denial(match: re.Match[str], target: Target) -> Refusal:
    # Only these three are escaped, so `html.unescape` would undo too much.
    user, path, resource, group, namespace = (
        _value(match[part]).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        for part in ("user", "path", "resource", "group", "namespace")
    )
    if match["path"]:
        return Denial(user, Request(match["verb"], url=path))
    resource, _, subresource = (match["old"] or resource).partition("/")
    if match["old"]:
        resource, _, group = resource.partition(".")
    return Denial(user, Request(match["verb"], group, resource, subresource, target.name, namespace))


def _kubelet_denial(match: re.Match[str], _: Target) -> Refusal:
    parts = match["parts"].split() or [""]
    first, *others = (Request(match["verb"], "", "nodes", part) for part in parts)
    return Denial(match["user"], first, tuple(others))


def _rules(text: str) -> Iterator[Rule]:
    for rule in re.findall(_RULE, text):
        fields = {name: _values(listed) for name, listed in _FIELD.findall(rule)}
        names = ("Verbs", "APIGroups", "Resources", "ResourceNames", "NonResourceURLs")
        verbs, groups, resources, limit, urls = (fields.get(name, ()) for name in names)
        yield Rule(verbs, groups, resources, limit, urls)


def _escalation(match: re.Match[str], target: Target) -> Refusal:
    return Escalation(_value(match["user"]), _values(match["groups"]), target, tuple(_rules(match["rules"])))


def _old_escalation(match: re.Match[str], target: Target) -> Refusal | None:
    if '\\"' in match["rules"]:
        return None
    rules = list(_rules(match["rules"]))
    for lists in _OLD_RULE.findall(match["rules"]):
        verbs, groups, resources, names, urls = (tuple(listed.split()) for listed in lists)
        # Go prints the list of the core group as it prints an empty one.
        rules.append(Rule(verbs, groups or ("",), resources, names, urls))
    return Escalation(match["user"], tuple(match["groups"].split()), target, tuple(rules)) if rules else None


def _parameter_refusal(match: re.Match[str], _: Target) -> Refusal:
    group = (match["version"] or "").rpartition("/")[0]
    return ParameterRefusal(
        match["user"], (*match["groups"].split(),), match["verb"], match["kind"] or "", group
    )


def _verb_refusal(verb: str, why: str) -> _Read:
    return lambda _, target: VerbRefusal(verb, target, why) if target.resource else None


_FORMS: tuple[tuple[str, re.Pattern[str], _Read], ...] = (
    (
        'User "',
        re.compile(
            rf"User (?P<user>{_QUOTED}) cannot (?P<verb>\S{{0,200}}) (?:path (?P<path>{_QUOTED})"
            rf"|(?:resource (?P<resource>{_QUOTED}) in API group (?P<group>{_QUOTED})|(?P<old>[\w.*/-]++))"
            rf" (?:in the namespace (?P<namespace>{_QUOTED})|at the cluster scope))"
        ),
        _denial,
    ),
    (
        ESCALATION_HEAD,
        re.compile(
            rf"user (?P<user>{_QUOTED}) \(groups=(?P<groups>{_WORDS})\) {ESCALATION_HEAD}"
            # A log may put a prefix before each line, or turn the line breaks into spaces.
            rf"(?P<rules>(?:\s*+[^{{\n]{{0,300}}+{_RULE})++)"
        ),
        _escalation,
    ),
    (
        "extra privileges",
        re.compile(
            r"attempt to grant extra privileges: \[(?P<rules>(?:(?:PolicyRule)?\{[^{}]*+\} ?)++)\] "
            r"user=&?\{(?P<user>\S++) \S*+ \[(?P<groups>[^][]*+)\]"
        ),
        _old_escalation,
    ),
    (
        "blockOwnerDeletion",
        re.compile("cannot set blockOwnerDeletion if an ownerReference"),
        lambda _, target: OwnerRefusal(target) if target.resource else None,
    ),
    (
        "RESTMapping",
        re.compile(r"cannot set blockOwnerDeletion in this case .{0,60}? (APIVersion \S+ Kind \w+)"),
        lambda match, _: Unreadable(f"blockOwnerDeletion names an owner that the server lacks: {match[1]}"),
    ),
    (
        "ownerRef ",
        re.compile("cannot set an ownerRef on a resource you"),
        _verb_refusal("delete", "changing an object's owners takes the right to delete it"),
    ),
    (
        "aggregationRule",
        re.compile("must have cluster-admin privileges to use the aggregationRule"),
        _verb_refusal("escalate", "writing an aggregated role takes this, or every permission"),
    ),
    (
        "signerName",
        re.compile(
            r"user not permitted to (?P<verb>approve|sign|attest) (?:requests with|for) signerName "
            rf"(?P<signer>{_QUOTED})"
        ),
        lambda match, target: SignerRefusal(match["verb"], _value(match["signer"]), target),
    ),
    (
        '" permission ',
        re.compile(
            r"user &?\{(?P<user>\S++) \S*+ \[(?P<groups>[^][]*+)\] .{0,2000}?\} (?:must|does not) have "
            r'"(?P<verb>\w+)" permission (?:on the object referenced|for all groups'
            r"|on all objects of the referenced paramKind "
            r"\(kind=(?P<kind>\w+), apiVersion=(?P<version>[^)]+)\))"
        ),
        _parameter_refusal,
    ),
    (
        "Forbidden (user=",
        re.compile(
            r"Forbidden \(user=(?P<user>[^,]{1,600}), verb=(?P<verb>\w+), resource=nodes, "
            r"subresource(?:\(s\))?=\[?(?P<parts>[\w ]{0,200})\]?\)"
        ),
        _kubelet_denial,
    ),
)
