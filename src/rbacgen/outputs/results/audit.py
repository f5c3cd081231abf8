"""The findings of an audit, for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rbacgen.analyses.audit.findings import Example, Findings, Missing, Unused
from rbacgen.errors import where
from rbacgen.model.grouping import gather, in_words
from rbacgen.support.text import counted, printable

_OTHER_USERS_SHOWN = 5
_WIDTH = 110
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))


def as_text(findings: Findings) -> str:
    by_user = groupby(findings.missing, lambda each: each.user)
    sections = [
        *(_missing(user, list(lacking)) for user, lacking in by_user),
        _unexplained(findings),
        _unused(findings),
        _wildcards(findings),
        _by_role("Not seen in use, but a log cannot show these:", findings.unobservable),
        _doubts(findings),
        _summary(findings),
    ]
    blocks = ("\n".join(map(printable, section)) for section in sections)
    return "\n\n".join(filter(None, blocks)) + "\n"


def coverage(findings: Findings) -> str:
    """A sentence on how long the log covers, or nothing if it has no times."""
    if findings.seconds is None:
        return ""
    first, last = findings.summary.first, findings.summary.last
    return f"The log covers {_duration(findings.seconds)}, from {first} to {last}."


def _missing(user: str, lacking: Sequence[Missing]) -> Iterator[str]:
    yield f"{user} lacks:"
    additions: dict[str, list[str]] = {}
    cause = None
    for each in lacking:
        yield f"  {each.need.request}  ({counted(each.count, 'request')})"
        # One escalation refusal can list dozens of permissions.
        if cause == (each.example, each.need.why):
            yield "    first: as above"
        else:
            cause = each.example, each.need.why
            yield f"    first: {_example(each.example)}"
            if each.need.why:
                yield from _wrapped(f"why: {each.need.why}", "    ")
        if each.widened:
            yield "    It asked for too many names or namespaces to list."
        for binding in each.dangling:
            at = f" ({binding.origin})" if binding.origin.file else ""
            yield f"    {binding.key}{at} refers to {binding.role}, which no source defines."
        if each.gate:
            yield f"    The policy grants it with {each.gate}."
        if each.suggestion:
            text, into, place = each.suggestion
            heading = f"  Add to {into}, at {place}:" if place and place.file else f"  Add to {into}:"
            additions.setdefault(heading, []).append(text)
        elif not each.gate:
            yield "    No rule can grant just this, so none is suggested."
    for heading, lines in additions.items():
        yield heading
        yield from (f"    {line}" for line in dict.fromkeys(lines))


def _unexplained(findings: Findings) -> Iterator[str]:
    if findings.unexplained:
        yield "Unexplained:"
    for each in findings.unexplained:
        yield f"  {each.user or 'an unknown user'}  ({counted(each.count, 'request')})"
        yield from _wrapped(each.message, "    ")
        yield f"    first: {_example(each.example)}"


def _unused(findings: Findings) -> Iterator[str]:
    if findings.unused:
        during = "a log without times" if findings.seconds is None else _duration(findings.seconds)
        yield from _by_role(f"Unused in {during}:", findings.unused)
        yield "  What happens rarely, or what the audit policy leaves out, also looks unused."


def _wildcards(findings: Findings) -> Iterator[str]:
    if findings.wildcards:
        yield "Wildcards that are wider than their use:"
    for holder, of_role in groupby(findings.wildcards, lambda each: each.granted.holder):
        yield f"  {holder}"
        for (_, scoped, origin), used, known in of_role:
            share = (
                f"{len(used):,} of its {known:,} known permissions"
                if known > len(used)
                else counted(len(used), "permission")
            )
            at = f"  ({origin})" if origin.file else ""
            yield f"    {in_words(scoped.permission.as_rule())}{at}: used for {share}"
            yield from (f"      {in_words(rule)}" for rule in gather(used))
    if findings.wildcards:
        yield "  --shrink ROLE prints a role that allows only these."


def _doubts(findings: Findings) -> Iterator[str]:
    if findings.doubts:
        yield "Doubts:"
    for doubt in findings.doubts:
        yield from (f"  {line}" for line in str(doubt).split("\n"))


def _by_role(heading: str, permissions: Sequence[Unused]) -> Iterator[str]:
    if permissions:
        yield heading
    for holder, of_role in groupby(permissions, lambda each: each.holder):
        yield f"  {holder}"
        for origin, of_rule in groupby(of_role, lambda each: str(each.origin)):
            for rule in gather(each.scoped.permission for each in of_rule):
                yield f"    {in_words(rule)}  ({origin})" if origin else f"    {in_words(rule)}"


def _summary(findings: Findings) -> Iterator[str]:
    summary = findings.summary
    checked = f"Checked {summary.checked:,} of {counted(summary.requests, 'request')}."
    yield f"{checked} {coverage(findings)}".rstrip()
    if summary.other_users:
        yield (
            f"Not checked: {counted(summary.other_users, 'request')} by other users, "
            f"{summary.other_users_refused:,} refused. --user chooses whom to check."
        )
        yield from (f"  {user}  ({count:,})" for user, count in findings.other_users[:_OTHER_USERS_SHOWN])
        if len(findings.other_users) > _OTHER_USERS_SHOWN:
            yield "  and more, which --format json lists"
    facts = (
        (summary.unauthenticated, "Not checked: {} that failed to authenticate."),
        (summary.other_authorizers, "Another authorizer allowed {} that RBAC would not."),
        (summary.refused_but_allowed, "The cluster refused {} that the source allows: see `rbacgen drift`."),
        (summary.omitted, "Too much is lacking to list, so {} went unlisted. Narrow it with --user."),
    )
    yield from (wording.format(counted(count, "request")) for count, wording in facts if count)
    yield _verdict(findings)


def _verdict(findings: Findings) -> str:
    parts = []
    if findings.missing:
        parts.append(counted(len(findings.missing), "missing permission"))
    if findings.unexplained:
        parts.append(counted(len(findings.unexplained), "unexplained refusal"))
    if not parts and not findings.summary.checked:
        parts.append("No request concerns the source")
    elif findings.doubts:
        parts.append(("" if parts else "Inconclusive: ") + counted(len(findings.doubts), "doubt"))
    elif not parts:
        parts.append("Nothing is missing")
    if findings.unused is not None and (findings.unused or not findings.wildcards):
        parts.append(counted(len(findings.unused), "unused permission"))
    if findings.wildcards:
        used = counted(len({each for wildcard in findings.wildcards for each in wildcard.used}), "permission")
        parts.append(f"{counted(len(findings.wildcards), 'wildcard')} used for only {used}")
    return "; ".join(parts) + "."


def _example(example: Example) -> str:
    # A message says nothing that the finding does not, and is far longer.
    return f"{where(example)}, {example.time}: {example.text}" if example.time else where(example)


def _wrapped(text: str, indent: str) -> Iterable[str]:
    return textwrap.wrap(
        text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def _duration(seconds: float) -> str:
    """The two largest units: `3 hours 20 minutes`."""
    left = round(seconds)
    parts: list[str] = []
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(counted(count, unit) if count else "")
    return " ".join(filter(None, parts[:2])) or "less than a second"
