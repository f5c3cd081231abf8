"""The user's own kubectl, held to one context of their kubeconfig."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from rbacgen.errors import Location, RbacgenError
from rbacgen.sources.read.derived import entries, mapping_at
from rbacgen.support.programs import Finished, find, run_online
from rbacgen.support.text import did_you_mean, listed

PAGE_SIZE = 2000
AT_ONCE = 4
"""How many kubectls run at a time."""
_FALLBACKS = ("KUBERNETES_MASTER", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")
"""With these, kubectl could turn to a server that no context names."""

Document = dict[str, Any]


class KubectlError(RbacgenError):
    reason = ""
    """The server's word for its refusal, such as `Forbidden` or `NotFound`."""


@dataclass(frozen=True, slots=True)
class Kubectl:
    context: str
    kubeconfig: str | None

    @classmethod
    def of(cls, context: str | None, kubeconfig: str | None) -> Kubectl:
        """For the named context or the current one, which must lead to a server."""
        place = Location(f"cluster:{context}" if context else "cluster")
        done = _run(kubeconfig, "config", "view", "--minify=false", "--output=json", place=place)
        config = _document(done, "read the kubeconfig", place)
        contexts, clusters = (
            {
                str(mapping_at(each).get("name")): mapping_at(each, kind)
                for each in entries(config.get(f"{kind}s"))
            }
            for kind in ("context", "cluster")
        )
        known = (
            f"Write cluster:CONTEXT. The contexts are {listed(sorted(contexts), 20)}."
            if contexts
            else "Name a kubeconfig with --kubeconfig or KUBECONFIG, or give a dump in place of the cluster."
        )
        if not (name := context or config.get("current-context")):
            raise RbacgenError("the kubeconfig has no current context", known, place)
        if name not in contexts:
            raise RbacgenError(
                f"the kubeconfig has no context {name}", did_you_mean(name, contexts, known), place
            )
        if not clusters.get(contexts[name].get("cluster", ""), {}).get("server"):
            remedy = "Give it a cluster that has one. `kubectl config view` shows them."
            raise RbacgenError(f"the context {name} leads to no server", remedy, place)
        return cls(name, kubeconfig)

    @property
    def name(self) -> str:
        return f"cluster:{self.context}"

    def get(self, path: str, purpose: str, *, may_prompt: bool = False) -> Document:
        """The JSON object at a path. `purpose` completes "kubectl cannot ..." in messages."""
        place = Location(self.name)
        # The empty flags set aside any default that a kuberc gives them.
        flags = (f"--context={self.context}", "--request-timeout=60s", "--output=", "--selector=")
        done = _run(self.kubeconfig, "get", f"--raw={path}", *flags, place=place, may_prompt=may_prompt)
        return _document(done, purpose, place)

    def items(self, path: str) -> Iterator[Document]:
        """Every item of a collection, as of one moment."""
        purpose, query = f"list {path.rpartition('/')[2]}", {"limit": str(PAGE_SIZE)}
        while True:
            page = self.get(f"{path}?{urlencode(query)}", purpose)
            token = mapping_at(page, "metadata").get("continue")
            if "items" not in page or (token and token == query.get("continue")):
                raise _failure(purpose, "", Location(self.name))
            yield from (dict(mapping_at(each)) for each in entries(page["items"]))
            if not token:
                return
            query["continue"] = token


def _run(kubeconfig: str | None, *arguments: str, place: Location, may_prompt: bool = False) -> Finished:
    if not (program := find("kubectl")):
        remedy = (
            "Install it: https://kubernetes.io/docs/tasks/tools/. Or give a dump in place of the cluster."
        )
        raise RbacgenError("reading a cluster needs kubectl, and there is none on PATH", remedy, place)
    environment = {name: value for name, value in os.environ.items() if name not in _FALLBACKS}
    command = [program, *arguments, *([f"--kubeconfig={kubeconfig}"] if kubeconfig else [])]
    return run_online(command, environment, place, may_prompt=may_prompt)


def _document(done: Finished, purpose: str, place: Location) -> Document:
    if not done.succeeded:
        raise _failure(purpose, done.said.strip() or "Its own message is above.", place)
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(done.output), dict):
            return document
    raise _failure(purpose, "", place)


def _failure(purpose: str, said: str, place: Location) -> KubectlError:
    said = said or "The answer is not that of a Kubernetes API server. Check the context's `server`."
    error = KubectlError(f"kubectl cannot {purpose}", said[-2000:], place)
    if found := re.search(r"Error from server \((\w+)\)", said):
        error.reason = found[1]
    return error
