"""The kubectl commands that would mend a drift, in the order in which to run them."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rbacgen.analyses.drift.comparison import Drift
from rbacgen.analyses.drift.objects import Pair, difference_of, is_frozen
from rbacgen.analyses.drift.other_bindings import OtherBinding
from rbacgen.analyses.drift.roles import rules_patch
from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import AUTOUPDATE, Account, Key, Object

Words = Sequence[str]

_RECONCILE = ("auth", "reconcile", "--remove-extra-permissions", "--remove-extra-subjects", "-f", "-")


def remedies(drift: Drift, render: Words, kubectl: Words = ("kubectl",)) -> list[str]:
    """Shell commands. `render` prints the declared objects, and `kubectl` reaches the cluster."""

    def command(words: Words) -> str:
        return _joined([*kubectl, *words])

    absent = [
        pair.declared for pair in drift.pairs if pair.live is None and isinstance(pair.declared, Account)
    ]
    inhabited = {item.namespace for item in drift.live} | {each.name for each in drift.live.namespaces}
    labelled = {each.key.name for each in drift.repairs if each.key.kind == "Namespace"}
    commands = [
        f"{command(['get', 'namespace', namespace])} || {command(['create', 'namespace', namespace])}"
        for namespace in sorted(({account.namespace for account in absent} | labelled) - inhabited)
    ]
    commands += [command(["create", "serviceaccount", each.name, "-n", each.namespace]) for each in absent]
    commands += [command(words) for pair in drift.pairs for words in _unfreezing(pair)]
    if any(map(_needs_reconciling, drift.pairs)):
        commands += (f"{_joined(words)} | {command(_RECONCILE)}" for words in _printing(drift, render))
    # These come last because one may freeze its object.
    commands += [command(words) for pair in drift.pairs for words in _patching(pair)]
    for key, fields, is_missing in drift.repairs:
        if is_missing:
            commands.append(f"{_joined(_echo(fields))} | {command(['apply', '-f', '-'])}")
        else:
            commands.append(command(_patch(key, "merge", fields) if fields else ["edit", *_naming(key)]))
    commands += [command(words) for other in drift.others for words in _withdrawing(other)]
    commands += [command(["delete", *_naming(key)]) for key in drift.surviving]
    return list(dict.fromkeys(commands))


def _printing(drift: Drift, render: Words) -> list[Words]:
    """What is ignored must not be applied with the rest, so then each object is spelt out."""
    if not drift.spares_declared:
        return [render]
    return [_echo(to_manifest(pair.written)) for pair in drift.pairs if _needs_reconciling(pair)]


def _echo(manifest: object) -> Words:
    return ["printf", "%s", json.dumps(manifest, separators=(",", ":"))]


def _needs_reconciling(pair: Pair) -> bool:
    wanted, found = pair.declared, pair.live
    if isinstance(wanted, Account) or found is None:
        return not isinstance(wanted, Account)
    same_metadata = replace(found, labels=wanted.labels, annotations=wanted.annotations)
    return bool(difference_of([pair._replace(live=same_metadata)]))


def _unfreezing(pair: Pair) -> Iterator[Words]:
    """Where the mark is declared, reconciling puts it back."""
    if is_frozen(pair.stored) and (not is_frozen(pair.declared) or _needs_reconciling(pair)):
        value = dict(pair.declared.annotations).get(AUTOUPDATE, "false")
        change = [f"{AUTOUPDATE}-"] if value == "false" else ["--overwrite", f"{AUTOUPDATE}={value}"]
        yield ["annotate", *_naming(pair.declared.key), *change]


def _patching(pair: Pair) -> Iterator[Words]:
    """Reconciling never changes a label or annotation that is there, and never touches an account."""
    wanted, found, stored, _ = pair
    if found is None and isinstance(wanted, Account):
        found = Account(wanted.kind, wanted.name, wanted.namespace)
    if found is None:
        return
    patch: dict[str, Any] = {}
    for field in ("labels", "annotations"):
        if lacking := {k: v for k, v in getattr(wanted, field) if (k, v) not in getattr(found, field)}:
            patch.setdefault("metadata", {})[field] = lacking
    if isinstance(wanted, Account) and isinstance(found, Account):
        patch |= _account_fields(wanted, found, stored)
    if patch:
        yield _patch(wanted.key, "merge", patch)


def _account_fields(wanted: Account, found: Account, stored: Object | None) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if wanted.automount_token != found.automount_token:
        fields["automountServiceAccountToken"] = wanted.automount_token
    for field, name in (("image_pull_secrets", "imagePullSecrets"), ("secrets", "secrets")):
        if set(getattr(wanted, field)) != set(getattr(found, field)):
            # A patch replaces the whole list, so what others added is written back.
            names = dict.fromkeys((*getattr(stored, field, ()), *getattr(wanted, field)))
            fields[name] = [{"name": each} for each in names]
    return fields


def _withdrawing(other: OtherBinding) -> Iterator[Words]:
    """The binding goes only if nobody else is in it."""
    binding = other.binding
    if other.builtin_role:
        yield _patch(other.builtin_role.key, "merge", rules_patch(other.builtin_role).fields)
    unwanted = [(i, s) for i, s in enumerate(binding.subjects) if s.key(binding.namespace) in other.subjects]
    if len(unwanted) == len(binding.subjects):
        yield ["delete", *_naming(binding.key)]
    elif unwanted:
        steps = []
        for index, subject in reversed(unwanted):
            # If the list has changed in the meantime, the test fails the patch.
            steps.append({"op": "test", "path": f"/subjects/{index}/name", "value": subject.name})
            steps.append({"op": "remove", "path": f"/subjects/{index}"})
        yield _patch(binding.key, "json", steps)


def _patch(key: Key, style: str, patch: object) -> Words:
    return ["patch", *_naming(key), f"--type={style}", "-p", json.dumps(patch, separators=(",", ":"))]


def _naming(key: Key) -> Words:
    """As one word, so that a name cannot pass for a flag."""
    return [f"{key.kind.lower()}/{key.name}", *(("-n", key.namespace) if key.namespace else ())]


def _joined(words: Words) -> str:
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    # Plain quotes would let a control character through to the terminal.
    escaped = (
        chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:03o}"
        for byte in word.encode(errors="surrogateescape")
    )
    return f"$'{''.join(escaped)}'"
