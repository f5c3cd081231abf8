"""Run a user's exec plugin, by the protocol `client.authentication.k8s.io`."""

from __future__ import annotations

import codecs
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Thread
from typing import Any

import msgspec

from rbacgen.errors import RbacgenError
from rbacgen.sources.cluster.kubeconfig import Cluster, Context, Plugin, User
from rbacgen.sources.cluster.redact import HIDDEN, LOG_IN_AGAIN, without
from rbacgen.support import progress

PLUGIN_SECONDS = 60.0
"""How long a plugin may take where there is no terminal, and so nobody to answer it."""

_EXTENSION = "client.authentication.k8s.io/exec"
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")
_QUOTED_LENGTH = 500


class _Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None


class _Credential(msgspec.Struct, rename="camel"):
    api_version: str
    status: _Status


def run_plugin(plugin: Plugin, context: Context) -> User:
    """The context's user, with the token or the certificate that the plugin gives."""

    def failure(fault: str, remedy: str = LOG_IN_AGAIN) -> RbacgenError:
        return RbacgenError(f"the credential plugin {plugin.command} {fault}", remedy, context.user_place)

    interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not interactive:
        remedy = "Run this in a terminal, and give manifests as files and not through a pipe."
        raise failure("has `interactiveMode: Always`, and stdin is not a terminal", remedy)
    said: list[str] = []
    try:
        # A plugin may ask whether stderr is a terminal before it prompts, so it gets the real one.
        with progress.hidden(), nullcontext() if os.isatty(2) else _relay(plugin, said) as stderr:
            done = subprocess.run(
                # On Windows, only `which` finds a `.cmd`.
                [shutil.which(plugin.command) or plugin.command, *plugin.args],
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=_environment(plugin, context.cluster, interactive),
                timeout=None if any(map(os.isatty, (0, 1, 2))) else PLUGIN_SECONDS,
            )
    except subprocess.TimeoutExpired:
        raise failure(
            f"gave no answer in {PLUGIN_SECONDS:g} s, and may be waiting for you to log in"
        ) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", "an argument or a variable has a stray character")
        remedy = plugin.install_hint.strip() or "Install it, or correct its path."
        raise failure(f"cannot be run: {reason}", remedy) from None
    if done.returncode:
        last_words = " ".join(_redacted(plugin, "".join(said)).split())[-_QUOTED_LENGTH:]
        raise failure(f"failed: process returned {done.returncode}. {last_words}".rstrip(". "))
    try:
        answer = msgspec.json.decode(done.stdout, type=_Credential)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise failure("gave no usable ExecCredential") from None
    if answer.api_version != plugin.api_version:
        remedy = "Correct `apiVersion` in the kubeconfig, or update the plugin."
        raise failure(f"answered in {answer.api_version}, and not in {plugin.api_version}", remedy)
    token, certificate, key = (each or "" for each in msgspec.structs.astuple(answer.status))
    if not (token.strip() or certificate) or bool(certificate) != bool(key):
        raise failure("gave neither a token nor a certificate with its key")
    return msgspec.structs.replace(
        context.user, token=token, client_certificate_data=certificate.encode(), client_key_data=key.encode()
    )


def _environment(plugin: Plugin, cluster: Cluster, interactive: bool) -> dict[str, str]:
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        fields = msgspec.to_builtins(
            msgspec.structs.replace(cluster, certificate_authority="", extensions=())
        )
        fields["config"] = next(
            (each.extension for each in cluster.extensions if each.name == _EXTENSION), None
        )
        spec["cluster"] = {name: value for name, value in fields.items() if value}
    info = msgspec.json.encode({"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec})
    return {
        **os.environ,
        **{each.name: each.value or "" for each in plugin.env},
        "KUBERNETES_EXEC_INFO": info.decode(),
    }


@contextmanager
def _relay(plugin: Plugin, said: list[str]) -> Iterator[int]:
    """A pipe to stderr that passes a prompt on at once, and keeps secrets out of a log."""
    source, sink = os.pipe()

    def pass_on() -> None:
        with os.fdopen(source, "rb", buffering=0) as pipe:
            for text in codecs.iterdecode(iter(lambda: pipe.read(1 << 16), b""), "utf-8", "replace"):
                said[:] = [*said[-100:], text]
                print(_redacted(plugin, text), end="", file=sys.stderr, flush=True)

    thread = Thread(target=pass_on, daemon=True)
    thread.start()
    try:
        yield sink
    finally:
        os.close(sink)
        # A browser that the plugin started may keep the pipe open for good.
        thread.join(1)


def _redacted(plugin: Plugin, text: str) -> str:
    return _JWT.sub(
        HIDDEN, without((each.value for each in plugin.env if each.value and len(each.value) >= 8), text)
    )
