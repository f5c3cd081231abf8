"""`audit`: from the logs to the findings."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from rbacgen.access.authorizer import Identity
from rbacgen.access.grants import BoundSubject
from rbacgen.analyses.audit import doubts
from rbacgen.analyses.audit.advice import advised
from rbacgen.analyses.audit.findings import Damage, Findings, Summary
from rbacgen.analyses.audit.logs.files import Progress, log_name, text_pieces
from rbacgen.analyses.audit.logs.records import Reader, Record
from rbacgen.analyses.audit.logs.stages import once_each
from rbacgen.analyses.audit.replacement import replacement
from rbacgen.analyses.audit.replay import Replay
from rbacgen.analyses.audit.shrink import Shrinker, holders_of, role_to_shrink
from rbacgen.analyses.audit.unused import unused as unused_in
from rbacgen.analyses.audit.usage import Usage
from rbacgen.analyses.audit.users import UserFilter
from rbacgen.analyses.audit.visibility import Visibility
from rbacgen.errors import Location, RbacgenError
from rbacgen.model.objects import Key, Role, user_key
from rbacgen.sources.views import View
from rbacgen.support.text import counted, did_you_mean, listed


def audit(
    logs: Iterable[str | os.PathLike[str]],
    view: View,
    *,
    users: Sequence[str] = (),
    unused: bool = False,
    shrink: str | None = None,
    keep_scope: bool = False,
    by_name: bool = False,
    progress: Progress | None = None,
) -> Findings:
    """Replay the logs, in order; `-` is stdin. `users` are names or glob patterns to check, and no others.

    `shrink` names a role, whose replacement is then in `Findings.shrunk`. `keep_scope` leaves its bindings
    as wide as they are, and `by_name` limits its rules to the objects that were seen.
    """
    paths = [os.fspath(log) for log in logs]
    readers = [Reader(text_pieces(path, progress), log_name(path)) for path in paths]
    role = role_to_shrink(view, shrink) if shrink is not None else None
    holders = holders_of(view, role, users) if role else []
    chosen = UserFilter(view, users, also=(each.subject for each in holders))
    own, others = Usage(view.authorizer), Usage(view.authorizer)
    through_role = Usage(view.authorizer, holders, by_name=by_name)
    usages = [usage for usage, wanted in ((own, unused), (through_role, role)) if wanted]
    replay = Replay(view, chosen, usages, others if unused and users else None)
    replay.run(once_each(_records(readers)))
    _refuse_an_empty_replay(replay, view, users)
    if usages and not any(reader.events for reader in readers):
        raise RbacgenError(
            "a plain log shows only what was refused, so it cannot show what is unused",
            f"Give {'--shrink' if role else '--unused'} the API server's audit log.",
        )
    visibility = Visibility(
        view.catalogue if view.release else view.catalogue.with_newer(),
        [each for reader in readers for each in reader.entries.verbs_by_log.items()],
    )
    effect = "every permission looks unused" if unused else "nothing could be found missing"
    findings = Findings(
        missing=tuple(advised(replay.tally.missing(), view)),
        unexplained=tuple(replay.tally.unexplained()),
        summary=replace(replay.summary, omitted=replay.tally.omitted),
        seconds=_seconds(replay.summary),
        other_users=tuple(sorted(replay.other_users.items(), key=lambda pair: (-pair[1], pair[0]))),
        damage=tuple(
            Damage(r.name, r.damaged.count, (*r.damaged.first,)) for r in readers if r.damaged.count
        ),
        diagnostics=view.options.judged(
            *view.diagnostics,
            *view.unknown_roles(lambda bound: chosen.covers(Identity.of(bound.subject))),
            *(doubt for reader in readers for doubt in doubts.reading_doubts(reader)),
            *doubts.provider_doubts(visibility, replay, chosen, bool(role)),
            *(doubts.provider_notes(visibility) if usages else ()),
            *(doubts.table_doubts(readers) if usages else ()),
            *(doubts.apply_notes(replay, own) if unused else ()),
            *(doubts.parameter_doubts(usages[-1], bool(role)) if usages else ()),
            *doubts.user_doubts(replay, chosen, view.options.chosen_namespace, effect),
        ),
    )
    if unused:
        idle, wildcards = unused_in(view, chosen, own, others)
        findings = replace(
            findings,
            unused=tuple(each for each in idle if visibility.shows(each.scoped.permission)),
            unobservable=tuple(each for each in idle if not visibility.shows(each.scoped.permission)),
            wildcards=tuple(wildcards),
        )
    if role:
        shrinker = Shrinker(
            view, through_role, visibility, replay.perhaps_applied, keep_scope=keep_scope, by_name=by_name
        )
        findings = _with_shrunk(findings, view, role, holders, through_role, shrinker)
    return findings


def _with_shrunk(
    findings: Findings,
    view: View,
    role: Role,
    holders: Sequence[BoundSubject],
    usage: Usage,
    shrinker: Shrinker,
) -> Findings:
    bindings: dict[Key, list[BoundSubject]] = defaultdict(list)
    for each in holders:
        bindings[each.subject].append(each)
    idle = [subject for subject, bound in sorted(bindings.items()) if not any(map(usage.through, bound))]
    if len(idle) == len(bindings):
        hints = [str(each) for each in findings.diagnostics if each.code != "nothing-checked"]
        raise RbacgenError(
            f"the log has no request through {role.key}, by {listed(idle)}",
            "\n".join(["Give a log of more time. If it is the right one, nobody needs the role.", *hints]),
        )
    rules = {subject: shrinker.rules_for(subject, bound) for subject, bound in bindings.items()}
    shrunk = replacement(view, role, holders, rules, idle)
    return replace(findings, shrunk=shrunk).noting(*view.options.judged(*shrinker.doubts))


def _records(readers: Sequence[Reader]) -> Iterator[Record]:
    for reader in readers:
        yield from reader
        # A log that has just been rotated is empty, so that is an error only if they all are.
        excused = reader.is_blank and (reader is not readers[-1] or not all(r.is_blank for r in readers))
        if reader.events or reader.messages or excused:
            continue
        if reader.not_understood.count:
            raise RbacgenError.of([doubts.not_understood(reader)])
        damaged = reader.damaged
        raise RbacgenError(
            'the log holds no audit event and no "forbidden" message from RBAC'
            + (f", but {counted(damaged.count, 'damaged line')}" if damaged.count else ""),
            "Give the API server's audit log in JSON (--audit-log-format=json), a cloud's export of it, "
            "a table with the columns user, verb and resource, or the log of a program that was refused. "
            "Only gzip is decompressed.",
            Location(reader.name, damaged.first[0] if damaged.count else 0),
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


def _seconds(summary: Summary) -> float | None:
    try:
        first, last = (datetime.fromisoformat(time or "") for time in (summary.first, summary.last))
        return abs((last - first).total_seconds())
    except (ValueError, TypeError):
        return None
