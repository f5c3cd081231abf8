"""Read a request out of named fields: a row of a table, or an event that a cloud put into its own schema.

Names are compared without case or punctuation, and nested fields by their joined names. So
`objectRef.resource` in a CSV header, `{"ObjectRef": {"resource": ...}}` and `resource` are one column.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from http import HTTPMethod, HTTPStatus
from typing import Any
from urllib.parse import quote

import msgspec

from rbacgen.access.authorizer import Identity
from rbacgen.analyses.audit.logs.events import (
    Annotations,
    Authentication,
    Event,
    Impersonated,
    ObjectRef,
    Status,
    UserInfo,
    request_at,
)
from rbacgen.analyses.audit.logs.forbidden import Denial, refusals_in
from rbacgen.model.matching import Request
from rbacgen.model.objects import Key, user_name

Row = dict[str, Any]

_SPELLINGS = {
    "user": "username userusername principal principalemail authenticationinfoprincipalemail",
    "groups": "usergroups",
    "asuser": "impersonateduser impersonateduserusername authorityselector "
    "authenticationinfoauthorityselector",
    "asgroups": "impersonatedgroups impersonatedusergroups",
    "constraint": "impersonationconstraint authenticationmetadataimpersonationconstraint",
    "verb": "",
    "uri": "url path requesturi nonresourceurl",
    "group": "apigroup objectrefapigroup",
    "resource": "objectrefresource",
    "subresource": "objectrefsubresource",
    "name": "objectrefname",
    "namespace": "ns objectrefnamespace",
    "code": "statuscode responsecode responsestatuscode",
    "message": "statusmessage responsestatusmessage",
    "decision": "annotationsauthorizationk8siodecision labelsauthorizationk8siodecision",
    "reason": "annotationsauthorizationk8sioreason labelsauthorizationk8sioreason",
    "count": "n requests requestcount",
    "first": "firstseen requestreceivedtimestamp requestreceivedtime requestreceivedtimeutc",
    "last": "lastseen",
    "time": "timestamp timegenerated timegeneratedutc",
    "auditid": "operationid",
    "stage": "",
    "requestobject": "request",
    "type": "category",
    "cluster": "clustername resourceid resourcelabelsclustername",
    # GKE's own.
    "projectid": "resourcelabelsprojectid",
    "clusterlocation": "resourcelabelslocation",
    "method": "methodname",
    "resourcename": "",
    "servicename": "",
    "authorizationinfo": "",
    "operationfirst": "",
    "operationlast": "",
}
_COLUMNS = {each: column for column, others in _SPELLINGS.items() for each in (column, *others.split())}
_NESTING = {"", "user", "impersonateduser", "objectref", "responsestatus", "annotations"}
_NESTING |= {"authenticationmetadata", "labels", "operation", "authenticationinfo", "status", "resource"}
_NESTING |= {"resourcelabels"}
_PAYLOAD = re.compile("^protopayload(?:auditlog)?")
_LISTED_GROUP = re.compile(r"(user|impersonateduser)groups\d+")
_BOUND = re.compile(r'^RBAC: allowed by .* to (Group|User|ServiceAccount) ("(?:[^"\\]|\\.)*")$')
_COUNT = re.compile(r"(\d+|\d{1,3}(?:[,.' \u00a0\u202f]\d{3})+)(?:[.,]00?)?")
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?[eE]\+?\d\d?")
_DECISIONS = {"allow": "allow", "allowed": "allow", "forbid": "forbid", "forbidden": "forbid"}
# GKE gives the status as gRPC does. The others say nothing about RBAC.
_GRPC = {0: HTTPStatus.OK, 3: HTTPStatus.UNPROCESSABLE_ENTITY, 7: HTTPStatus.FORBIDDEN}
_GRPC |= {16: HTTPStatus.UNAUTHORIZED}


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A field's name without case, punctuation or GKE's envelope."""
    return _PAYLOAD.sub("", re.sub("[^a-z0-9]", "", name.lower()))


def columns(names: Iterable[str]) -> set[str]:
    return {_COLUMNS[name] for name in map(plain_name, names) if name in _COLUMNS}


def unknown_columns(names: Collection[str]) -> list[str]:
    """Of a table that somebody's query made. A cloud's own has many columns of no interest."""
    if columns(names) & {"auditid", "servicename"}:
        return []
    known = (*_COLUMNS, *_NESTING, "tablename")  # `az` adds the last.
    return [
        each for each in names if plain_name(each) not in known and not _LISTED_GROUP.match(plain_name(each))
    ]


def bears_on_the_request(unknown_column: str) -> bool:
    """Without such a column, a row reads as another request."""
    return bool(re.search("namespace|subres|apigroup", plain_name(unknown_column)))


def flattened(fields: Mapping[str, Any], prefix: str = "") -> Row:
    """The fields that we know, by their columns. An empty one is left out."""
    row: Row = {}
    for key, value in fields.items():
        name = prefix + plain_name(key)
        if name in _NESTING and isinstance(value, str) and value.startswith("{"):
            value = json.loads(value)
        if name in _NESTING and isinstance(value, dict):
            row |= flattened(value, name)
        elif value is None or value == "":
            continue
        elif name in _COLUMNS:
            row[_COLUMNS[name]] = value
        elif listed := _LISTED_GROUP.fullmatch(name):
            column = _COLUMNS[f"{listed[1]}groups"]
            row[column] = [*_groups(row.get(column)), value]
    return row


def is_of_gke(row: Row) -> bool:
    """Cloud Logging keeps the entries of every Google service in one schema, and only some are requests."""
    method = str(row.get("method", ""))
    if method.startswith("io.k8s."):
        return True
    if "servicename" in row:
        return bool(row["servicename"] == "k8s.io")
    # A custom resource's method starts with its group, backwards.
    return "resourcename" in row and "." in method and not method.startswith("google.")


def event_of(row: Row) -> Event:
    """Raises ValueError unless the row says who asked for what."""
    if is_of_gke(row):
        row = _from_gke(row)
    code = _number(row["code"]) if "code" in row else 0
    if "verb" not in row or ("user" not in row and code != HTTPStatus.UNAUTHORIZED):
        raise ValueError("no verb or no user")
    decision = _DECISIONS.get(_text(row, "decision").strip().lower())
    if "decision" in row and decision is None:
        raise ValueError("an unknown decision")
    if decision is None and code == HTTPStatus.FORBIDDEN and "message" not in row:
        decision = "forbid"
    if decision == "forbid":
        code = HTTPStatus.FORBIDDEN
    as_user, body = _text(row, "asuser") or _acted_as(row, decision), row.get("requestobject")
    count = _number(row.get("count", 1))
    if count < 1:
        raise ValueError("no request")
    return Event(
        verb=_text(row, "verb").lower(),
        user=UserInfo(_text(row, "user"), _groups(row.get("groups"))),
        audit_id=_text(row, "auditid"),
        stage=_text(row, "stage"),
        uri=_text(row, "uri"),
        impersonated_user=Impersonated(as_user, _groups(row.get("asgroups"))) if as_user else None,
        authentication_metadata=Authentication(_text(row, "constraint")),
        object_ref=_object_ref(row),
        response_status=Status(int(code), _text(row, "message") or None),
        annotations=Annotations(decision, _authorizers_reason(row)),
        request_object=msgspec.Raw(body.encode() if isinstance(body, str) else msgspec.json.encode(body)),
        time=_time(row.get("first") or row.get("time")),
        last_time=_time(row.get("last")),
        count=count,
    )


def _authorizers_reason(row: Row) -> str | None:
    """One word, such as `NotFound` or `null`, is the reason of the status or the lack of any."""
    reason = _text(row, "reason")
    return reason if reason and not reason.isalpha() else None


def _acted_as(row: Row, decision: str | None) -> str:
    """AKS's tables have no column for an impersonated user, but RBAC's verdict names whom it judged."""
    user = _text(row, "user")
    judged = user
    if (bound := _BOUND.match(_text(row, "reason"))) and bound[1] != "Group":
        name, _, namespace = (judged := _whole(json.loads(bound[2]))).partition("/")
        judged = user_name(Key(bound[1], namespace, name)) if bound[1] == "ServiceAccount" else judged
    elif decision == "forbid":
        judged = next((e.user for e in refusals_in(_text(row, "message")) if isinstance(e, Denial)), user)
    return "" if judged == user else judged


def _from_gke(row: Row) -> Row:
    """`io.k8s.core.v1.pods.get` on `core/v1/namespaces/a/pods/b`, or `io.k8s.get` on `readyz`."""
    method, path = _text(row, "method"), _text(row, "resourcename").strip("/")
    target, _, verb = method.rpartition(".")
    if target == "io.k8s":
        if verb.upper() not in HTTPMethod.__members__ or "resourcename" not in row:
            raise ValueError("no URL")
    else:
        group, version, *parts = path.split("/")
        if not (target and parts):
            raise ValueError("no resource")
        inner = parts[0] == "namespaces" and len(parts) > 2 and parts[2] not in ("status", "finalize")
        scope, parts = (parts[:2], parts[2:]) if inner else ([], parts)
        # The name of what was made is filled in afterwards, and is no part of the path.
        if verb == "create" and len(parts) == 2:
            scope, parts = [] if parts[0] == "namespaces" else scope, parts[:1]
        root = "api" if group == "core" else f"apis/{group}"
        path = "/".join([root, version, *scope, *parts[:3]])
    grpc = _number(row.get("code", 0))
    changed: Row = {"verb": verb, "uri": quote(f"/{path}", safe="/:@"), "code": int(_GRPC.get(grpc, 0))}
    if grpc == 0 and row.get("message") == "Created":
        changed["code"] = int(HTTPStatus.CREATED)
    elif grpc == 0 and verb == "patch":
        # gRPC's one code for success does not tell whether an apply made the object.
        changed["code"] = 0
    if "decision" not in row and (checks := row.get("authorizationinfo")):
        checks = json.loads(checks) if isinstance(checks, str) else checks
        if all(check.get("granted") for check in checks):
            changed["decision"] = "allow"
    if _is_true(row.get("operationfirst")) and not _is_true(row.get("operationlast")):
        changed["stage"] = "ResponseStarted"
    # GKE leaves the groups out, but RBAC names the one that it let in.
    if (bound := _BOUND.match(_text(row, "reason"))) and bound[1] == "Group":
        changed["asgroups" if "asuser" in row else "groups"] = _with_group(row, json.loads(bound[2]))
    return row | changed


def _with_group(row: Row, group: str) -> list[str]:
    implied = Identity.authenticated(_text(row, "asuser") or _text(row, "user")).groups
    return list(dict.fromkeys((*implied, group)))


def _object_ref(row: Row) -> ObjectRef | None:
    if "resource" not in row:
        return None
    resource, _, subresource = _text(row, "resource").partition("/")
    resource, _, group = resource.partition(".")
    # The URL, if it is of that resource, gives what the table has no column for.
    in_url = request_at(_text(row, "verb").lower(), _text(row, "uri"))
    in_url = in_url if in_url.resource == resource else Request("")
    group = _text(row, "group") or group or in_url.group
    return ObjectRef(
        resource,
        "" if group == "core" else group,
        _text(row, "subresource") or subresource or in_url.subresource,
        _text(row, "name") or _text(row, "resourcename") or in_url.name,
        _text(row, "namespace") or in_url.namespace,
    )


def _text(row: Row, column: str) -> str:
    value = row.get(column, "")
    if isinstance(value, dict | list):
        raise ValueError(f"{column} is no text")
    return _whole(value)


def _whole(value: object) -> str:
    """JSON can spell half a character, which nothing could print."""
    return str(value).encode(errors="replace").decode()


def _groups(value: object) -> tuple[str, ...]:
    """A list, as such or in JSON, or else names with commas or semicolons between them."""
    if isinstance(value, str):
        is_json = re.match(r'\[\s*"', value)
        value = json.loads(value) if is_json else re.findall(r"[^\s,;][^,;]*", value.strip("[]"))
    if not isinstance(value, list | None):
        raise ValueError("the groups are no list")
    return tuple(_whole(each).strip() for each in value or ())


def _number(value: object) -> int:
    """A whole number, however a spreadsheet grouped its digits."""
    text = str(value).strip()
    if _EXPONENT.fullmatch(text):
        return round(float(text.replace(",", ".")))
    if not (found := _COUNT.fullmatch(text)):
        raise ValueError("no whole number")
    return int(re.sub(r"\D", "", found[1]))


def _is_true(value: object) -> bool:
    return str(value).lower() == "true"


def _time(value: object) -> str | None:
    """As the API server writes it, so that times sort as text. None for a local form such as 1/2/2026."""
    text = str(value).removesuffix(" UTC")
    try:
        if re.fullmatch(r"\d{13}", text):
            time = datetime.fromtimestamp(int(text) / 1000, UTC)
        else:
            time = datetime.fromisoformat(text)
        time = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    except (ValueError, OverflowError):
        return None
    return f"{time.isoformat(timespec='microseconds')}Z"
