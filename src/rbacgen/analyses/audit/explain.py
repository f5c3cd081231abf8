"""From a refusal to the permissions that would have prevented it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from rbacgen.access.authorizer import Identity
from rbacgen.analyses.audit.context import LogContext, Owner
from rbacgen.analyses.audit.findings import RequiredRequest, UnexplainedDenial
from rbacgen.analyses.audit.later_checks import CERTIFICATES, WRITES, LaterChecks, signer_requests
from rbacgen.analyses.audit.logs.forbidden import (
    Denial,
    Escalation,
    OwnerRefusal,
    ParameterRefusal,
    Refusal,
    SignerRefusal,
    Target,
    Unreadable,
    VerbRefusal,
)
from rbacgen.analyses.audit.owners import Owners, unknown_owner
from rbacgen.analyses.audit.tally import MOST_ENTRIES
from rbacgen.analyses.audit.users import UserFilter
from rbacgen.model.grouping import in_words
from rbacgen.model.matching import Request, permissions, size
from rbacgen.model.objects import RBAC_GROUP, Key, Rule, user_name
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.sources.views import View

_REMEMBERED = 1_000
_WRITTEN_WITH = {
    "approve": "certificatesigningrequests/approval",
    "sign": "certificatesigningrequests/status",
    "attest": "clustertrustbundles",
}


class Explainer:
    def __init__(self, view: View, users: UserFilter, later: LaterChecks) -> None:
        self._later = later
        self._view = view
        self._users = users
        self._owners = Owners(view)
        self._owner_needs = lru_cache(_REMEMBERED)(self._owners.needs)
        self._holders = lru_cache(_REMEMBERED)(self._holders_of)

    def explain(self, refusal: Refusal, context: LogContext) -> list[RequiredRequest | UnexplainedDenial]:
        match refusal:
            case Denial(user, request, alternatives):
                identity = _identity(user, context)
                others = (
                    *alternatives,
                    *self._later.alternatives(request),
                    *self._constrained(request, context),
                )
                return [RequiredRequest(identity, request, "", others)]
            case Escalation():
                return self._escalation(refusal, context)
            case OwnerRefusal(target):
                return self._owner(Target(target.group, target.resource), context)
            case VerbRefusal():
                return self._further_verb(refusal, context)
            case SignerRefusal():
                return self._signer(refusal, context)
            case ParameterRefusal():
                return [self._parameters(refusal)]
            case Unreadable(why):
                return [UnexplainedDenial(context.identity.user if context.identity else None, why)]

    def unmet_follow_up(self, context: LogContext) -> RequiredRequest | None:
        """For a write that is always checked again: a need, if the source grants nothing that could serve."""
        identity, request = context.identity, context.request
        if not (identity and request and (follow_ups := self._later.follow_ups(request))):
            return None
        rule = follow_ups[0].rule
        why = f"writing {request._replace(name='').permission.target} takes this as well"
        if context.signer:
            named = signer_requests(rule.verbs[0], context.signer)
            return (
                None
                if any(self._allowed(identity, r) for r in named)
                else RequiredRequest(identity, named[0], why)
            )
        for wanted, cluster_wide in follow_ups:
            held = self._view.authorizer.table.held(identity.keys, "" if cluster_wide else request.namespace)
            if next(held.meeting(wanted), None):
                return None
        why += "".join(f", or else {in_words(each.rule)}" for each in follow_ups[1:])
        why += "; the log does not show for which signer" if request.group == CERTIFICATES else ""
        return RequiredRequest(identity, next(permissions(rule)).as_request(), why)

    def _constrained(self, refused: Request, context: LogContext) -> list[Request]:
        """What would do in place of a plain `impersonate`, given what the source lets the user do with it."""
        if refused.verb != "impersonate" or not (context.identity and context.request):
            return []
        kind = {"users": "User", "serviceaccounts": "ServiceAccount"}.get(refused.resource)
        user = user_name(Key(kind or "", refused.namespace, refused.name))
        ways = self._later.constrained_ways(user, context.request) if kind else ()
        return [who for who, what in ways if self._allowed(context.identity, what)]

    def _signer(
        self, refusal: SignerRefusal, context: LogContext
    ) -> list[RequiredRequest | UnexplainedDenial]:
        request, domain = signer_requests(refusal.verb, refusal.signer)
        written = Target(CERTIFICATES, _WRITTEN_WITH[refusal.verb])
        why = f"writing {written.resource} takes this on the signer"
        candidates = [context.identity] if context.identity else self._writers(written, context)
        verdict = self._of_one(candidates, lambda who: [RequiredRequest(who, request, why, (domain,))])
        return verdict or [_unknown_user(f"{request} is lacking: {why}")]

    def _parameters(self, refusal: ParameterRefusal) -> RequiredRequest | UnexplainedDenial:
        if resource := self._owners.resource_of(Owner(refusal.kind, refusal.group)):
            why = "it writes an admission policy with such parameters, and must be able to read them all"
            request = Request(refusal.verb, resource.group, resource.name)
            return RequiredRequest(Identity(refusal.user, refusal.groups), request, why)
        message = (
            f"it binds an admission policy, and lacks `{refusal.verb}` on what the binding's paramRef names"
        )
        return UnexplainedDenial(refusal.user, message)

    def _escalation(
        self, refusal: Escalation, context: LogContext
    ) -> list[RequiredRequest | UnexplainedDenial]:
        identity = Identity(refusal.user, refusal.groups)
        resource = refusal.target.resource
        namespace = "" if resource.startswith("cluster") else context.namespace
        if not resource.endswith("bindings"):
            verb = "escalate"
            name = context.request.name if context.request else ""
            exemptions = [Request(verb, RBAC_GROUP, resource, "", name, namespace)]
        else:
            verb = "bind"
            kinds = ["ClusterRole"] if resource.startswith("cluster") else ["ClusterRole", "Role"]
            roles = [context.role] if context.role else [(kind, "") for kind in kinds]
            exemptions = [
                Request(verb, RBAC_GROUP, f"{k.lower()}s", "", name, namespace) for k, name in roles
            ]
        is_exempt = all(self._allowed(identity, each) for each in exemptions)
        written = f"it writes {resource or 'roles'} that grant this"
        why = f"{written}, and may grant only what it holds, unless it has `{verb}` on the role"
        if not (namespace or resource.startswith("cluster")):
            why += "; the log does not show in which namespace"
        if not 0 < sum(map(size, refusal.rules)) <= MOST_ENTRIES:
            return [
                UnexplainedDenial(
                    refusal.user, "an escalation was refused, and its list of permissions is unusable"
                )
            ]
        lacking = [each for rule in refusal.rules for each in permissions(rule)]
        alternatives = tuple(exemptions) if is_exempt else ()
        return [
            RequiredRequest(identity, each.as_request(namespace), why, alternatives, True) for each in lacking
        ]

    def _owner(self, dependent: Target, context: LogContext) -> list[RequiredRequest | UnexplainedDenial]:
        owners = context.owners
        if context.identity:
            return self._owner_needs(context.identity, dependent, context.namespace, owners)
        # The object that a log line is about may be the dependent itself.
        resources = {owner: self._owners.resource_of(owner) for owner in owners}
        shown = {o: r for o, r in resources.items() if r and r != (dependent.group, dependent.resource)}
        readers = [each for resource in shown.values() for each in self._holders(*resource, ("get", "list"))]
        candidates = _narrowed(self._writers(dependent, context), readers.__contains__)
        verdict = self._of_one(
            candidates, lambda who: self._owner_needs(who, dependent, context.namespace, (*shown,))
        )
        if verdict or not shown:
            return verdict or [UnexplainedDenial(None, unknown_owner(dependent))]
        permission = f"update {next(iter(shown.values()))}/finalizers"
        return [_unknown_user(f"setting blockOwnerDeletion takes {permission}")]

    def _further_verb(
        self, refusal: VerbRefusal, context: LogContext
    ) -> list[RequiredRequest | UnexplainedDenial]:
        group, resource, name = refusal.target.group, refusal.target.resource, refusal.target.name
        known = self._view.catalogue.get(group, resource)
        namespace = context.namespace if known is None or known.namespaced else ""
        request = (context.request or Request("", group, resource, "", name, namespace))._replace(
            verb=refusal.verb
        )
        candidates = [context.identity] if context.identity else self._writers(refusal.target, context)
        verdict = self._of_one(candidates, lambda who: [RequiredRequest(who, request, refusal.why)])
        return verdict or [_unknown_user(f"{request._replace(name='').permission} is lacking: {refusal.why}")]

    def _of_one(
        self,
        candidates: list[Identity],
        needs_of: Callable[[Identity], list[RequiredRequest | UnexplainedDenial]],
    ) -> list[RequiredRequest | UnexplainedDenial]:
        """The needs of the one candidate who could have been refused; nothing if there are several."""
        verdicts = [needs_of(each) for each in _narrowed(candidates, self._users.covers)]
        unmet = [
            verdict
            for verdict in verdicts
            if not all(
                isinstance(each, RequiredRequest)
                and any(self._allowed(each.identity, r) for r in (each.request, *each.alternatives))
                for each in verdict
            )
        ]
        return next(iter(unmet or verdicts), []) if len(unmet) <= 1 else []

    def _writers(self, target: Target, context: LogContext) -> list[Identity]:
        """Who can write such an object, or those among them that the line names."""
        writers = self._holders(target.group, target.resource, WRITES)
        if named := [each for each in writers if each.user.rpartition(":")[2] in context.words]:
            return named
        # A built-in controller is not blamed just because nobody else may write it.
        return writers if self._users.patterns or any(map(self._users.covers, writers)) else []

    def _holders_of(self, group: str, resource: str, verbs: tuple[str, ...]) -> list[Identity]:
        """Those who hold one of the verbs anywhere, leaving out the few who hold it on everything."""
        table = self._view.authorizer.table
        wanted = Rule(verbs, (group,), (resource,))
        named = {
            role: bool(table.of_role(role).where(_is_specific) & PermissionSet([wanted]))
            for role in table.by_role
        }
        subjects = {each.subject for each in table.bound if named[each.role] and each.subject.kind != "Group"}
        return [Identity.of(subject) for subject in sorted(subjects)]

    def _allowed(self, identity: Identity, request: Request) -> bool:
        return self._view.authorizer.decide(identity, request).allowed


def _is_specific(entry: SourcedRule) -> bool:
    return not (entry.rule.names or ("*" in entry.rule.groups and "*" in entry.rule.resources))


def _identity(user: str, context: LogContext) -> Identity:
    return (
        context.identity
        if context.identity and context.identity.user == user
        else Identity.authenticated(user)
    )


def _narrowed(identities: list[Identity], keep: Callable[[Identity], bool]) -> list[Identity]:
    return list(filter(keep, identities)) or identities


def _unknown_user(fact: str) -> UnexplainedDenial:
    return UnexplainedDenial(
        None, f"{fact}. Neither the log nor the policy shows the user; --user can name one."
    )
