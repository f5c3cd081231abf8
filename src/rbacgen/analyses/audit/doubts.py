"""Signs that an audit saw less than it was meant to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rbacgen.access.privileges import BROAD_SUBJECTS
from rbacgen.analyses.audit.findings import DAMAGED
from rbacgen.analyses.audit.later_checks import WRITES
from rbacgen.analyses.audit.logs.entries import GKE
from rbacgen.analyses.audit.logs.records import Lines, Reader
from rbacgen.analyses.audit.logs.rows import bears_on_the_request
from rbacgen.analyses.audit.replay import Replay
from rbacgen.analyses.audit.usage import Usage
from rbacgen.analyses.audit.users import UserFilter
from rbacgen.analyses.audit.visibility import Visibility
from rbacgen.errors import Diagnostic, Location, Severity
from rbacgen.model.objects import ACCOUNTS, user_key
from rbacgen.support.text import counted, listed

# Logs Insights, and Log Analytics in the portal and through its API.
_ROW_LIMITS = (10_000, 30_000, 500_000)
# Log Analytics also cuts an answer at 64 to 100 MB, and `az` drops the error that says so.
_AZ_LIMIT = 64_000_000
_ADMISSION_POLICY = re.compile("(validating|mutating)admissionpolic")


def reading_doubts(reader: Reader) -> Iterator[Diagnostic]:
    place = Location(reader.name)
    if reader.is_blank:
        yield Diagnostic(f"{reader.name} is empty", code="empty-log", severity="note")
    if damaged := reader.damaged.count:
        message = f"skipped {counted(damaged, 'damaged line')} ({_lines(reader.damaged)})"
        yield Diagnostic(
            message, "", place, code=DAMAGED, severity="error" if reader.may_have_lost_requests else "note"
        )
    if reader.not_understood.count:
        yield not_understood(reader)
    if reader.unknown_columns:
        message = f"passed over the columns {listed(reader.unknown_columns, 10)}"
        remedy = (
            "Those of a request are user, verb, api_group, resource, subresource, name, namespace and url."
        )
        severity: Severity = "error" if any(map(bears_on_the_request, reader.unknown_columns)) else "note"
        yield Diagnostic(message, remedy, place, code="unknown-column", severity=severity)
    if reader.is_partial:
        remedy = "Fetch the remaining pages, wait for the query to complete, or raise its limit."
        yield Diagnostic("the export says that there is more", remedy, place, code="partial-log")
    elif reader.is_table and (rows := reader.events + reader.entries.foreign) in _ROW_LIMITS:
        message = f"it has exactly {rows:,} rows, where a cloud's queries stop"
        yield Diagnostic(message, "", place, code="partial-log")
    elif reader.printed_by_az >= _AZ_LIMIT:
        message = "it is so large that Log Analytics may have cut it, which az does not tell"
        yield Diagnostic(message, "", place, code="partial-log")


def not_understood(reader: Reader) -> Diagnostic:
    lines = reader.not_understood
    return Diagnostic(
        f"could not read {counted(lines.count, 'line')} with what looks like a request ({_lines(lines)})",
        "A request needs a user, a verb, and a resource or URI. A row of CSV needs as many cells as the "
        "header, and its quotes doubled.",
        Location(reader.name, lines.first[0]),
        code="unread-event",
    )


def _lines(lines: Lines) -> str:
    numbers = ", ".join(map(str, lines.first)) + (", ..." if lines.count > len(lines.first) else "")
    return f"{'line' if lines.count == 1 else 'lines'} {numbers}"


def provider_doubts(
    visibility: Visibility, replay: Replay, users: UserFilter, shrinks: bool
) -> Iterator[Diagnostic]:
    """A shrunk role keeps its reads, so it does not matter to that whether they were logged."""
    for name, verbs, remedy in visibility.without_reads:
        message = f"{name} left out every {listed(verbs)}, so the log cannot show which reads are needed"
        yield Diagnostic(message, remedy, code="reads-not-logged", severity="note" if shrinks else "error")
    groups = sorted(
        key.name
        for key in users.subjects - BROAD_SUBJECTS.keys()
        if key.kind == "Group" and not key.name.startswith(("system:", ACCOUNTS))
    )
    people = [user for user in replay.other_users if not user.startswith("system:")]
    if groups and people and (GKE in visibility.providers or replay.lacks_groups):
        message = (
            f"the log does not give every user's groups, so members of {listed(groups)} may be unchecked"
        )
        yield Diagnostic(message, "--user checks a user by name.", code="groups-not-logged")


def provider_notes(visibility: Visibility) -> Iterator[Diagnostic]:
    """For questions about what was not used."""
    for name in sorted({each.name for each in visibility.providers}):
        message = f"the audit policy of {name} leaves out events, health checks and some system users' reads"
        if name == GKE.name and GKE not in visibility.without_reads:
            message += ", and it logs any read only while Data Access logs are on"
        yield Diagnostic(message, code="provider-policy", severity="note")


def table_doubts(readers: Sequence[Reader]) -> Iterator[Diagnostic]:
    """For questions about what was not used. A table that names its provider gets that one's doubt."""
    unnamed = (each for each in readers if each.entries.has_rows and not each.entries.verbs_by_log)
    if tables := [each for each in unnamed if each.entries.verbs.isdisjoint(("get", "list"))]:
        yield Diagnostic(
            "the table has no get or list at all, so reads that are needed may look unused",
            "Check that the log behind it records reads. By default, GKE's and AKSAuditAdmin do not.",
            Location(tables[0].name),
            code="reads-not-logged",
        )


def apply_notes(replay: Replay, usage: Usage) -> Iterator[Diagnostic]:
    made = {each._replace(name="").permission.target for _, each in usage.by_role() if each.verb == "create"}
    if targets := sorted(replay.perhaps_applied - made):
        yield Diagnostic(
            f"the log does not say whether patching {listed(targets)} made any, which takes `create` too",
            "Keep `create` on them if the program uses server-side apply.",
            code="apply-not-logged",
            severity="note",
        )


def parameter_doubts(usage: Usage, shrinks: bool) -> Iterator[Diagnostic]:
    written = (each for _, each in usage.by_role() if each.verb in WRITES and not each.subresource)
    if policies := sorted({each.resource for each in written if _ADMISSION_POLICY.match(each.resource)}):
        yield Diagnostic(
            f"writing {listed(policies)} takes `get` on their parameters, which a log does not show as used",
            "Keep `get` on each kind that a paramKind names.",
            code="parameters-not-logged",
            severity="error" if shrinks else "note",
        )


def user_doubts(
    replay: Replay, users: UserFilter, chosen_namespace: str | None, effect: str
) -> Iterator[Diagnostic]:
    """`effect` is what it means that nothing was checked."""
    checked = replay.summary.checked
    for account in sorted(map(user_key, () if users.patterns or chosen_namespace else replay.other_users)):
        # Manifests that name no namespace, as a chart's often do, put their accounts in the default one.
        namesake = account._replace(namespace="default")
        if namesake in users.subjects:
            message = (
                f"the log has {account}, which was not checked, and the source has {namesake}; "
                f"if they are one, pass --default-namespace {account.namespace}"
            )
            yield Diagnostic(message, code="misplaced-account")
    yield from () if users.patterns else _refused_other_users(replay, users, checked)
    for user, request in sorted(replay.unmet_impersonation.items()):
        yield Diagnostic(
            f"{user} acted as another user, and the source does not grant it `{request}`",
            "Grant that, unless another authorizer does. The log does not say which one allowed it.",
            code="impersonation-not-granted",
        )
    if not checked:
        message = f"no request was checked, so {effect}; is this the right log?"
        yield Diagnostic(message, code="nothing-checked")


def _refused_other_users(replay: Replay, users: UserFilter, checked: int) -> Iterator[Diagnostic]:
    """A program's own log is about that program, so a refusal in it is not somebody else's business."""
    for user, in_own_log in sorted(replay.refused_other_users.items()):
        key = user_key(user)
        accounts = sorted(k.name for k in users.subjects if key.namespace and k.namespace == key.namespace)
        is_default = key.name == "default" and bool(accounts)
        if is_default or (in_own_log and not checked):
            remedy = f"--user {user} lists what it lacks."
            if is_default:
                hint = f"A pod with no serviceAccountName runs as default; the source has {listed(accounts)}."
                remedy = f"{hint}\n{remedy}"
            message = f"{user} was refused, and the source does not mention it"
            yield Diagnostic(message, remedy, code="stranger-refused")
