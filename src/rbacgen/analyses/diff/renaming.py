"""Subjects and namespaces that a change renames, as `--map OLD=NEW` declares them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from rbacgen.errors import RbacgenError
from rbacgen.model.facts import Fact, Membership, Namespace, Workload
from rbacgen.model.keys import SUBJECT_KINDS, parse_key
from rbacgen.model.objects import ACCOUNTS, Account, Binding, Key, Object, Subject, user_key, user_name
from rbacgen.model.rbac import Rbac
from rbacgen.support.text import one_or_more

_NAME_LABEL = "kubernetes.io/metadata.name"
_FORMS = (
    "Write two namespaces, as in staging=prod, or two subjects, as in Group/devs=Group/developers or "
    "ServiceAccount/ops/old=ServiceAccount/ops/new."
)
_KINDS = (*SUBJECT_KINDS, "Namespace")


class Renaming:
    """A name with no kind stands for the namespace, and for every subject, that is so called."""

    def __init__(self, pairs: Iterable[str] | Mapping[str, str]) -> None:
        given = pairs.items() if isinstance(pairs, Mapping) else map(_split, one_or_more(pairs))
        self._renamed: dict[Key, Key] = {}
        self._texts: dict[Key, str] = {}
        for old, new in given:
            was, now, text = _key(old), _key(new), f"{old}={new}"
            now = now if now.kind else was._replace(name=now.name)
            if not was.kind and now.kind == "Namespace":
                was = was._replace(kind="Namespace")
            if (was.kind == "Namespace") != (now.kind == "Namespace") or (now.kind and not was.kind):
                raise RbacgenError(f"--map {text} pairs things of different kinds", _FORMS)
            if self._renamed.setdefault(was, now) != now:
                raise RbacgenError(f"--map gives {old} two new names", "Keep one of them.")
            self._texts[was] = text
        self._used: set[Key] = set()

    def __bool__(self) -> bool:
        return bool(self._renamed)

    @property
    def unused(self) -> list[str]:
        """The pairs that nothing has matched so far."""
        return [text for key, text in self._texts.items() if key not in self._used]

    def applied(self, rbac: Rbac) -> Rbac:
        objects = rbac.objects
        renamed = [self._object(item) for item in objects]
        sources: dict[Key, Key] = {}
        for was, now in zip(objects, renamed, strict=True):
            if (other := sources.setdefault(now.key, was.key)) != was.key and not isinstance(now, Account):
                raise RbacgenError(
                    f"--map makes one object of {other} and {was.key}",
                    "Map a namespace only to one that the old side does not have.",
                )
        return Rbac(renamed, rbac.space, map(self._fact, rbac.facts))

    def namespace(self, name: str) -> str:
        found = name and self._found(Key("Namespace", "", name), Key("", "", name))
        return found.name if found else name

    def subject(self, key: Key) -> Key:
        if found := self._found(key):
            return found
        if key.kind == "Group" and key.name.startswith(f"{ACCOUNTS}:"):
            return key._replace(name=f"{ACCOUNTS}:{self.namespace(key.name.removeprefix(f'{ACCOUNTS}:'))}")
        found = self._found(Key("", "", key.name))
        return Key(key.kind, self.namespace(key.namespace), found.name if found else key.name)

    def _found(self, *keys: Key) -> Key | None:
        for key in keys:
            if key in self._renamed:
                self._used.add(key)
                return self._renamed[key]
        return None

    def _fact(self, fact: Fact) -> Fact:
        if isinstance(fact, Namespace):
            name = self.namespace(fact.name)
            labels = ((key, name if key == _NAME_LABEL else value) for key, value in fact.labels)
            return replace(fact, name=name, labels=tuple(labels))
        key = fact.key._replace(namespace=self.namespace(fact.key.namespace))
        if isinstance(fact, Membership):
            groups = sorted(self.subject(Key("Group", "", name)).name for name in fact.groups)
            key = self.subject(key) if key.kind == "Group" else key
            return replace(
                fact, key=key, user=user_name(self.subject(user_key(fact.user))), groups=tuple(groups)
            )
        return (
            replace(fact, key=key, account=self.subject(fact.account)) if isinstance(fact, Workload) else fact
        )

    def _object(self, item: Object) -> Object:
        if isinstance(item, Account) and (key := self.subject(item.key)).kind == "ServiceAccount":
            return replace(item, name=key.name, namespace=key.namespace)
        if isinstance(item, Binding):
            keys = ((self.subject(each.key(item.namespace)), each.origin) for each in item.subjects)
            item = replace(item, subjects=tuple(Subject(k.kind, k.name, k.namespace, at) for k, at in keys))
        return replace(item, namespace=self.namespace(item.namespace))


def _split(text: str) -> tuple[str, str]:
    # A user's name may hold an equals sign, as in CN=ann.
    signs = [at for at, char in enumerate(text) if char == "=" and parse_key(text[at + 1 :], _KINDS).kind]
    parts = [text[: signs[0]], text[signs[0] + 1 :]] if len(signs) == 1 else text.split("=")
    if len(parts) != 2:
        raise RbacgenError(f"--map {text} is not OLD=NEW", _FORMS)
    return parts[0].strip(), parts[1].strip()


def _key(text: str) -> Key:
    key = parse_key(text, _KINDS)
    if not key.name or (key.kind == "ServiceAccount" and not key.namespace):
        raise RbacgenError(f"--map: {text!r} names no subject or namespace", _FORMS)
    return key
