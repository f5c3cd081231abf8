"""Which permissions a log can show in use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rbacgen.analyses.audit.logs.entries import Log
from rbacgen.catalogue import Catalogue
from rbacgen.model.grouping import USUAL_VERBS
from rbacgen.model.matching import Permission, meet, permissions
from rbacgen.model.objects import Rule

_LATER_CHECK = "it is checked where no log can show it"


class Visibility:
    """`omitted_verbs` are the reads that the providers left out of these logs."""

    def __init__(self, catalogue: Catalogue, logs: Sequence[tuple[Log, set[str]]]) -> None:
        """Each log comes with the verbs that it has. One cluster's reads say nothing of another's."""
        self._catalogue = catalogue
        self.providers = sorted({log.provider for log, _ in logs})
        seen: dict[object, set[str]] = defaultdict(set)
        for (provider, cluster), verbs in logs:
            seen[cluster or provider] |= verbs
        self.without_reads = sorted(
            {
                provider
                for (provider, cluster), _ in logs
                if provider.omitted_verbs and seen[cluster or provider].isdisjoint(provider.omitted_verbs)
            }
        )
        self.omitted_verbs = tuple(
            sorted({verb for each in self.without_reads for verb in each.omitted_verbs})
        )

    def shows(self, permission: Permission) -> bool:
        verb, group, resource, _, url = permission
        if verb in self.omitted_verbs:
            return False
        return url is not None or not (_is_inner(verb) or self._why_hidden(group or "", resource or ""))

    def hidden_parts(self, rule: Rule) -> Iterator[tuple[Rule, str]]:
        """What the rule spells out and no log can show, each part with the reason."""
        if self.omitted_verbs:
            reads = Rule(self.omitted_verbs, rule.groups, rule.resources, urls=rule.urls)
            if shared := meet(rule, reads):
                yield shared, f"{self.without_reads[0].name} left reads out of this log"
        if metrics := tuple(url for url in rule.urls if url.startswith("/metrics")):
            yield replace(rule, urls=metrics), "other servers check it for their own metrics"
        if rule.resources and (inner := tuple(filter(_is_inner, rule.verbs))):
            yield replace(rule, verbs=inner), _LATER_CHECK
        for _, group, resource, _, url in permissions(replace(rule, verbs=("",), names=())):
            if url is None:
                part = replace(rule, groups=(group or "",), resources=(resource or "",))
                known = self._catalogue.get(group or "", resource or "")
                if why := self._why_hidden(group or "", resource or ""):
                    yield part, why
                elif "*" in rule.verbs and (
                    resource == "securitycontextconstraints" or (known and "use" in known.verbs)
                ):
                    yield replace(part, verbs=("use",)), _LATER_CHECK

    def _why_hidden(self, group: str, resource: str) -> str:
        """Admission, a controller or the kubelet checks some resources, and makes no event of that."""
        if resource.endswith("/finalizers") or (group, resource) == ("", "nodes/proxy"):
            return _LATER_CHECK
        if self.providers and (group, resource) == ("", "events"):
            return f"the audit policy of {self.providers[0].name} leaves events out"
        known = self._catalogue.get(group, resource)
        # The metrics groups are served by add-ons, but through the API server.
        return "" if known is None or known.served or group.endswith("metrics.k8s.io") else _LATER_CHECK


def _is_inner(verb: str) -> bool:
    """Such as `bind` or `approve`, which is never the verb of a request."""
    return verb not in (*USUAL_VERBS, "*", "proxy") and not verb.startswith("impersonate-on:")
