"""Subjects, permissions and namespaces as the `[[expect]]` and `[[step]]` tables spell them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from rbacgen.access.questions import interpret
from rbacgen.errors import Location, RbacgenError
from rbacgen.model.keys import NAMESPACED_KINDS, ROLE_KINDS, SUBJECT_KINDS, parse_key
from rbacgen.model.objects import ACCOUNT_PREFIX, Key, Rule, Subject
from rbacgen.model.origin import Origin
from rbacgen.model.validation import namespace_fault
from rbacgen.sources.declare.expectations import SubjectPattern
from rbacgen.support.text import one_or_more

if TYPE_CHECKING:
    from rbacgen.config import Config
    from rbacgen.sources.views import View

_SUBJECT_FORM = "Write User/NAME, Group/NAME or ServiceAccount/NAMESPACE/NAME."


@dataclass(frozen=True)
class Table:
    """One table of an array in the configuration. Its errors name the line of the key."""

    config: Config
    view: View
    array: str
    number: int

    @property
    def values(self) -> dict[str, Any]:
        found: dict[str, Any] = self.config.table[self.array][self.number]
        return found

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    def place(self, *path: str | int) -> Location:
        return self.config.place(self.array, self.number, *path)

    @property
    def origin(self) -> Origin:
        return Origin(*self.place(), reason=self.values.get("because", "").strip())

    def key(self, text: str, *path: str | int) -> Key:
        """A subject or a role."""
        kind, namespace, name = key = parse_key(text, (*SUBJECT_KINDS, *ROLE_KINDS))
        is_cut_short = kind == "User" and text.startswith(ACCOUNT_PREFIX)
        if (
            not (kind and name)
            or is_cut_short
            or (kind in NAMESPACED_KINDS and (not namespace or "/" in name))
        ):
            raise RbacgenError(f"{text!r} is not a subject", _SUBJECT_FORM, self.place(*path))
        return key

    def subject(self, text: str, *path: str | int) -> Subject:
        key = self.key(text, *path)
        if key.is_role:
            raise RbacgenError(f"{text!r} is a role, and not a subject", _SUBJECT_FORM, self.place(*path))
        kind, namespace, name = key
        made = SubjectPattern if "*" in namespace + name else Subject
        return made(kind, name, namespace, Origin(*self.place(*path)))

    def subjects(self, texts: str | list[str], *path: str | int) -> tuple[Subject, ...]:
        return tuple(self.subject(text, *path) for text in one_or_more(texts))

    def rules(self, key: str) -> tuple[Rule, ...]:
        return tuple(self._rule(text, self.place(key)) for text in one_or_more(self[key]))

    def namespaces(self, key: str) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(self.namespace(each, key) for each in one_or_more(self.values.get(key, [])))
        )

    def namespace(self, name: str, *path: str | int) -> str:
        if fault := namespace_fault(name):
            raise RbacgenError(*fault, self.place(*path))
        return name

    def _rule(self, text: str, place: Location) -> Rule:
        words = text.split()
        if len(words) not in (2, 3):
            remedy = 'Write VERB RESOURCE [NAME], as in "get secrets" or "update deployments.apps/scale web".'
            raise RbacgenError(f"{text!r} is not a permission", remedy, place)
        verb, resource, name = (*words, "")[:3]
        try:
            request = interpret(verb, resource, name, catalogue=self.view.catalogue).request
        except RbacgenError as error:
            raise error.at(place) from None
        if name and not request.name and self.view.catalogue.get(request.group, f"{request.resource}/{name}"):
            message = f"{name} is read as a name, which a request to {verb} {resource} never has"
            raise RbacgenError(message, f'Write "{verb} {resource}/{name}".', place)
        # Read as the core group alone, "* *" would leave most of a cluster out.
        if resource.partition("/")[0] == "*":
            request = request._replace(group="*")
        return replace(request.permission.as_rule(), origin=Origin(*place))
