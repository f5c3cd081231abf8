"""From a refusal to the permissions that would have prevented it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import islice

from rbacgen.access.authorizer import Identity
from rbacgen.audit.clues import Clues
from rbacgen.audit.concern import Concern
from rbacgen.audit.findings import Need, Puzzle
from rbacgen.audit.forbidden import Denial, Escalation, OwnerRefusal, Refusal, Target, Unreadable, VerbRefusal
from rbacgen.audit.ledger import MOST_ENTRIES
from rbacgen.audit.owners import Owners, unknown_owner
from rbacgen.model.matching import Request, allows, permissions
from rbacgen.model.objects import RBAC_GROUP
from rbacgen.sources import View

_REMEMBERED = 1_000


class Explainer:
    def __init__(self, view: View, concern: Concern) -> None:
        self._view = view
        self._concern = concern
        self._owners = Owners(view)
        self._owner_needs = lru_cache(_REMEMBERED)(self._owners.needs)
        self._holders = lru_cache(_REMEMBERED)(self._holders_of)

    def explain(self, refusal: Refusal, clues: Clues) -> list[Need | Puzzle]:
        match refusal:
            case Denial(user, request, alternatives):
                return [Need(_identity(user, clues), request, "", alternatives)]
            case Escalation():
                return self._escalation(refusal, clues)
            case OwnerRefusal(target):
                return self._owner(Target(target.group, target.resource), clues)
            case VerbRefusal():
                return self._further_verb(refusal, clues)
            case Unreadable(why):
                return [Puzzle(clues.identity.user if clues.identity else None, why)]

    def _escalation(self, refusal: Escalation, clues: Clues) -> list[Need | Puzzle]:
        identity = Identity(refusal.user, refusal.groups)
        resource = refusal.target.resource
        namespace = "" if resource.startswith("cluster") else clues.namespace
        if not resource.endswith("bindings"):
            verb = "escalate"
            name = clues.request.name if clues.request else ""
            excuses = [Request(verb, RBAC_GROUP, resource, "", name, namespace)]
        else:
            verb = "bind"
            kinds = ["ClusterRole"] if resource.startswith("cluster") else ["ClusterRole", "Role"]
            roles = [clues.role] if clues.role else [(kind, "") for kind in kinds]
            excuses = [Request(verb, RBAC_GROUP, f"{k.lower()}s", "", name, namespace) for k, name in roles]
        excused = all(self._allowed(identity, excuse) for excuse in excuses)
        written = f"it writes {resource or 'roles'} that grant this"
        why = f"{written}, and may grant only what it holds, unless it has `{verb}` on the role"
        if not (namespace or resource.startswith("cluster")):
            why += "; the log does not show in which namespace"
        lacking = list(
            islice((each for rule in refusal.rules for each in permissions(rule)), MOST_ENTRIES + 1)
        )
        if not 0 < len(lacking) <= MOST_ENTRIES:
            return [
                Puzzle(refusal.user, "an escalation was refused, and its list of permissions is unusable")
            ]
        alternatives = tuple(excuses) if excused else ()
        return [Need(identity, each.as_request(namespace), why, alternatives, True) for each in lacking]

    def _owner(self, dependent: Target, clues: Clues) -> list[Need | Puzzle]:
        owners = clues.owners
        if clues.identity:
            return self._owner_needs(clues.identity, dependent, clues.namespace, owners)
        # The object that a log line is about may be the dependent itself.
        resources = {owner: self._owners.resource_of(owner) for owner in owners}
        shown = {o: r for o, r in resources.items() if r and r != (dependent.group, dependent.resource)}
        readers = [each for resource in shown.values() for each in self._holders(*resource, ("get", "list"))]
        suspects = _narrowed(self._writers(dependent, clues), readers.__contains__)
        verdict = self._of_one(
            suspects, lambda who: self._owner_needs(who, dependent, clues.namespace, (*shown,))
        )
        if verdict or not shown:
            return verdict or [Puzzle(None, unknown_owner(dependent))]
        permission = f"update {next(iter(shown.values()))}/finalizers"
        return [_unknown_user(f"setting blockOwnerDeletion takes {permission}")]

    def _further_verb(self, refusal: VerbRefusal, clues: Clues) -> list[Need | Puzzle]:
        group, resource, name = refusal.target.group, refusal.target.resource, refusal.target.name
        known = self._view.catalogue.get(group, resource)
        namespace = clues.namespace if known is None or known.namespaced else ""
        request = (clues.request or Request("", group, resource, "", name, namespace))._replace(
            verb=refusal.verb
        )
        suspects = [clues.identity] if clues.identity else self._writers(refusal.target, clues)
        verdict = self._of_one(suspects, lambda who: [Need(who, request, refusal.why)])
        return verdict or [_unknown_user(f"{request._replace(name='').permission} is lacking: {refusal.why}")]

    def _of_one(
        self, suspects: list[Identity], needs_of: Callable[[Identity], list[Need | Puzzle]]
    ) -> list[Need | Puzzle]:
        """The needs of the one suspect who could have been refused; nothing if there are several."""
        verdicts = [needs_of(each) for each in _narrowed(suspects, self._concern.covers)]
        unmet = [
            verdict
            for verdict in verdicts
            if not all(
                isinstance(each, Need) and self._allowed(each.identity, each.request) for each in verdict
            )
        ]
        return next(iter(unmet or verdicts), []) if len(unmet) <= 1 else []

    def _writers(self, target: Target, clues: Clues) -> list[Identity]:
        """Who can write such an object, or those among them that the line names."""
        writers = self._holders(target.group, target.resource, ("create", "update", "patch"))
        if named := [each for each in writers if each.user.rpartition(":")[2] in clues.words]:
            return named
        # That only a built-in controller may write it is too little to lay the refusal at its door.
        return writers if self._concern.patterns or any(map(self._concern.covers, writers)) else []

    def _holders_of(self, group: str, resource: str, verbs: tuple[str, ...]) -> list[Identity]:
        """Those who hold one of the verbs anywhere, leaving out the few who hold it on everything."""
        authorizer = self._view.authorizer
        requests = [Request(verb, group, resource) for verb in verbs]
        return [
            Identity.of(subject)
            for subject in sorted(authorizer.subjects)
            if subject.kind != "Group"
            and any(
                allows(grant.rule, request) and not ("*" in grant.rule.groups and "*" in grant.rule.resources)
                for grant in authorizer.grants(subject)
                for request in requests
            )
        ]

    def _allowed(self, identity: Identity, request: Request) -> bool:
        return self._view.authorizer.decide(identity, request).allowed


def _identity(user: str, clues: Clues) -> Identity:
    return clues.identity if clues.identity and clues.identity.user == user else Identity.authenticated(user)


def _narrowed(identities: list[Identity], keep: Callable[[Identity], bool]) -> list[Identity]:
    return list(filter(keep, identities)) or identities


def _unknown_user(fact: str) -> Puzzle:
    return Puzzle(None, f"{fact}. Neither the log nor the policy shows the user; --user can name one.")
