"""Find the requests in one entry of a log, whoever wrapped or rewrote it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from rbacgen.analyses.audit.logs.events import Event, decode_event
from rbacgen.analyses.audit.logs.rows import Row, event_of, flattened, is_of_gke, plain_name
from rbacgen.model.grouping import USUAL_VERBS

UNREADABLE = (ValueError, TypeError, AttributeError, RecursionError, msgspec.DecodeError)
"""What reading an entry of the wrong shape raises."""
WRAPPING_FIELDS = ("message", "log", "logs", "raw")
"""Where CloudWatch, Azure's diagnostics and Splunk hold a whole event, as text."""

_MAY_HOLD_REQUESTS = re.compile("verb|audit|method|logname|logstream", re.IGNORECASE)
_STRONG_SIGN = re.compile(
    r"audit_?id|request_?uri|object_?ref\b|k8s.io.decision|audit\.k8s\.io/|ResponseComplete|principal_?email",
    re.IGNORECASE,
)
_WEAK_SIGN = re.compile(r"\bverb\b|user_?name|\bio\.k8s\.|\bstage\b", re.IGNORECASE)


class Provider(NamedTuple):
    """A managed service, and the reads that its log lacks unless it is told otherwise."""

    name: str
    omitted_verbs: tuple[str, ...] = ()
    remedy: str = ""


class Log(NamedTuple):
    provider: Provider
    cluster: str = ""
    """Empty if the entries do not name it."""


EKS_STREAM = "kube-apiserver-audit"
EKS = Provider("EKS")
AKS = Provider("AKS")
AKS_ADMIN = Provider("AKS", ("get", "list"), "Export the table AKSAudit (kube-audit), not AKSAuditAdmin.")
GKE = Provider(
    "GKE",
    ("get", "list", "watch"),
    "Turn on Data Access audit logs for the Kubernetes Engine API, and export the log data_access too.",
)
_TYPES = {
    "AKSAudit": AKS,
    "kube-audit": AKS,
    "AKSAuditAdmin": AKS_ADMIN,
    "kube-audit-admin": AKS_ADMIN,
    "EKS": EKS,
}


def resembles_an_event(text: str) -> bool:
    """Whether the text has two of an audit event's words. One alone also turns up in a server's own log."""
    strong = {sign.lower() for sign in _STRONG_SIGN.findall(text)}
    return len(strong) > 1 or bool(strong and _WEAK_SIGN.search(text))


class Entries:
    """Reads the entries of one log, and notes whose they are."""

    def __init__(self) -> None:
        self.verbs_by_log: dict[Log, set[str]] = {}
        self._logs_verbs: set[str] = set()
        self.verbs: set[str] = set()
        """Of the requests that came from a provider or a table."""
        self.has_rows = False
        """Whether a query chose the requests, which may have left some out."""
        self.foreign = 0
        """How many entries were plainly those of a cloud's other logs."""

    def events_in(self, value: object, source: str) -> Iterator[Event]:
        """Raises one of UNREADABLE at an entry that is a request in a form that we cannot read."""
        for event in self._within(value) if _MAY_HOLD_REQUESTS.search(source) else ():
            # GKE logs a session as an admin's activity, though its verb may be `get`.
            is_session = event.uri.partition("?")[0].endswith(("/exec", "/attach", "forward"))
            if (self.verbs_by_log or self.has_rows) and not is_session:
                verb = event.verb if event.verb in USUAL_VERBS else ""
                self.verbs.add(verb)
                self._logs_verbs.add(verb)
            yield event

    def _within(self, value: object) -> Iterator[Event]:
        if isinstance(value, dict):
            yield from self._in_object(value)
        elif isinstance(value, list):
            # A row of CloudWatch Logs Insights.
            if value and all(isinstance(each, dict) and each.keys() == {"field", "value"} for each in value):
                yield from self._in_object({each["field"]: each["value"] for each in value})
            else:
                for item in value:
                    yield from self._within(item)
        elif _is_wrapped(value):
            yield from self._within(json.loads(str(value)))

    def _in_object(self, fields: dict[str, Any]) -> Iterator[Event]:
        if "verb" in fields and isinstance(fields.get("user"), dict) and fields.keys() & _EVENT_FIELDS:
            yield decode_event(msgspec.json.encode(fields))
            return
        if isinstance(fields.get("columns"), list) and isinstance(fields.get("rows"), list):
            # A table of the Log Analytics API.
            names = [column.get("name", "") for column in fields["columns"]]
            for cells in fields["rows"]:
                yield from self._in_object(dict(zip(names, cells, strict=True)))
            return
        named = {plain_name(name): value for name, value in fields.items()}
        wrapped = [named[name] for name in WRAPPING_FIELDS if _is_wrapped(named.get(name))]
        row = flattened(fields)
        if provider := _provider(named, row):
            # A cluster's name is unique only in its project and location.
            parts = (row[each] for each in ("projectid", "clusterlocation", "cluster") if each in row)
            self.note(Log(provider, "/".join(map(str, parts)).lower()))
        if not wrapped and _is_a_request(row, named):
            self.has_rows = True
            yield event_of(row)
        elif not wrapped and (
            "servicename" in row or named.keys() & {"logname", "logstream", "logstreamname"}
        ):
            found = list(self._within(list(fields.values()))) if "servicename" not in row else []
            self.foreign += not found and ("servicename" in row or not resembles_an_event(str(fields)))
            yield from found
        else:
            yield from self._within(wrapped or list(fields.values()))

    def note(self, log: Log) -> None:
        """The entries that follow are of this log."""
        self._logs_verbs = self.verbs_by_log.setdefault(log, set())


def _provider(named: dict[str, Any], row: Row) -> Provider | None:
    if is_of_gke(row):
        return GKE
    if str(row.get("type")) in _TYPES:
        return _TYPES[row["type"]]
    if named.keys() & {"requestreceivedtime", "requestreceivedtimeutc"}:
        # With no word of its table, the log is taken to lack reads until it shows one.
        return AKS_ADMIN
    return EKS if str(named.get("logstreamname") or named.get("logstream")).startswith(EKS_STREAM) else None


_EVENT_FIELDS = frozenset({"requestURI", "objectRef"})


def _is_wrapped(value: object) -> bool:
    if not (isinstance(value, str) and value.startswith("{")):
        return False
    return '"auditID"' in value or '"requestURI"' in value or '"protoPayload"' in value


def _is_a_request(row: Row, named: dict[str, Any]) -> bool:
    if is_of_gke(row) or ("auditid" in row and ("stage" in row or "verb" in row)):
        return True
    if ("verb" not in row and "verb" not in named) or "msg" in named:
        # A program's own log may have fields called `verb` and `user` too.
        return False
    if "count" in row or ("user" in row and row.keys() & {"uri", "resource"}):
        return True
    return row.get("verb") in USUAL_VERBS and "user" in named and "error" not in named
