"""One audit, from the logs to the findings."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from rbacgen.audit.advice import advised
from rbacgen.audit.concern import Concern, misplaced_accounts
from rbacgen.audit.files import Progress, log_name, text_pieces
from rbacgen.audit.findings import Damage, Findings, Summary
from rbacgen.audit.records import Reader, Record
from rbacgen.audit.replay import Replay
from rbacgen.audit.stages import once_each
from rbacgen.audit.unused import shows_in_a_log
from rbacgen.audit.unused import unused as unused_in
from rbacgen.errors import RbacgenError
from rbacgen.model.objects import user_key
from rbacgen.model.origin import Origin
from rbacgen.sources import View
from rbacgen.text import counted, did_you_mean


def audit(
    logs: Iterable[str | os.PathLike[str]],
    view: View,
    *,
    users: Sequence[str] = (),
    unused: bool = False,
    progress: Progress | None = None,
) -> Findings:
    """Replay the logs, in order; `-` is stdin. `users` are names or glob patterns to check, and no others."""
    names = [os.fspath(log) for log in logs]
    readers = [Reader(text_pieces(log, progress), log_name(log)) for log in names]
    concern = Concern(view, users)
    replay = Replay(view, concern, record_use=unused)
    replay.run(once_each(_records(readers)))
    _refuse_an_empty_replay(replay, view, users)
    findings = Findings(
        missing=tuple(advised(replay.ledger.missing(), view)),
        unexplained=tuple(replay.ledger.unexplained()),
        summary=replace(replay.summary, omitted=replay.ledger.omitted),
        seconds=_seconds(replay.summary),
        other_users=tuple(sorted(replay.other_users.items(), key=lambda pair: (-pair[1], pair[0]))),
        damage=tuple(
            Damage(r.name, r.damaged.count, (*r.damaged.first,)) for r in readers if r.damaged.count
        ),
        warnings=tuple(_warnings(readers, replay, view, users, unused)),
    )
    if not unused:
        return findings
    if not any(reader.events for reader in readers):
        raise RbacgenError(
            "a plain log shows only what was refused, so it cannot show what is unused",
            "Give --unused the API server's audit log.",
        )
    idle = list(unused_in(view, concern, replay.judge.used, replay.bystanders.used))
    hidden = {each for each in idle if not shows_in_a_log(each.scoped.permission, view.catalogue)}
    return replace(
        findings,
        unused=tuple(each for each in idle if each not in hidden),
        unobservable=tuple(each for each in idle if each in hidden),
    )


def _records(readers: Sequence[Reader]) -> Iterator[Record]:
    for reader in readers:
        yield from reader
        # A log that has just been rotated is empty, so that is an error only if they all are.
        excused = reader.is_blank and (reader is not readers[-1] or not all(r.is_blank for r in readers))
        if not (reader.events or reader.messages or excused):
            damaged = reader.damaged
            raise RbacgenError(
                'the log holds no audit event and no "forbidden" message from RBAC'
                + (f", but {counted(damaged.count, 'damaged line')}" if damaged.count else ""),
                "Give the API server's audit log in JSON (--audit-log-format=json), "
                "or the log of a program that was refused. Only gzip is decompressed.",
                Origin(reader.name, damaged.first[0] if damaged.count else 0),
            )


def _refuse_an_empty_replay(replay: Replay, view: View, users: Sequence[str]) -> None:
    summary = replay.summary
    if summary.requests == summary.unauthenticated:
        raise RbacgenError(
            "no request in the log was authenticated, so none was put to RBAC",
            "Give a log that covers more time.",
        )
    if users and not summary.checked and not any(user_key(u) in view.authorizer.subjects for u in users):
        spelling = "An account is written system:serviceaccount:NAMESPACE:NAME."
        raise RbacgenError(
            f"neither the log nor the bindings know the user {' or '.join(users)}",
            did_you_mean(users[0], replay.other_users, spelling),
        )


def _warnings(
    readers: Sequence[Reader], replay: Replay, view: View, users: Sequence[str], unused: bool
) -> Iterator[str]:
    yield from (f"{reader.name} is empty" for reader in readers if reader.is_blank)
    if not users:
        yield from misplaced_accounts(view, replay.other_users)
    if not replay.summary.checked:
        effect = "every permission looks unused" if unused else "nothing could be found missing"
        yield f"no request was checked, so {effect}; is this the right log?"


def _seconds(summary: Summary) -> float | None:
    try:
        first, last = (datetime.fromisoformat(time or "") for time in (summary.first, summary.last))
        return abs((last - first).total_seconds())
    except (ValueError, TypeError):
        return None
