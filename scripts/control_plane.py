"""A throwaway Kubernetes control plane on loopback: real etcd and kube-apiserver, no nodes."""

from __future__ import annotations

import http.client
import json
import os
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from rbacgen.model.release import Release
from scripts.binaries import NEWEST, binary
from scripts.loopback import LOOPBACK, Client, free_ports

ADMIN = "admin"
RBAC_VERSION = "rbac.authorization.k8s.io/v1"
_RBAC_KINDS = ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
_START_SECONDS = 120


class ControlPlaneError(RuntimeError):
    """A program of the control plane, or kubectl, failed."""


class ControlPlane:
    """Runs from `with` to the end of the block.

    `users` are further names that can log in with a token, and have no rights of their own.
    `apiserver_flags` come last, so they override ours.
    """

    directory: Path
    """Holds keys, logs and data, and is removed at the end."""

    def __init__(
        self,
        release: str | Release = NEWEST,
        feature_gates: str = "",
        *,
        apiserver_flags: Iterable[str] = (),
        users: Iterable[str] = (),
    ) -> None:
        self.release = Release.parse(release)
        self.feature_gates = feature_gates
        self._apiserver_flags = tuple(apiserver_flags)
        self._tokens = {user: secrets.token_hex(16) for user in (ADMIN, *users)}
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._cleanup = ExitStack()
        self._port = 0

    def __enter__(self) -> Self:
        # An install takes long enough for a port that was free to be taken, so it comes first.
        binary("etcd"), binary("kube-apiserver", self.release)
        try:
            temporary = tempfile.TemporaryDirectory(prefix="rbacgen-control-plane-")
            self.directory = Path(self._cleanup.enter_context(temporary))
            self._port, client_port, peer_port = free_ports(3)
            etcd_url = f"http://{LOOPBACK}:{client_port}"
            self._start_etcd(etcd_url, f"http://{LOOPBACK}:{peer_port}")
            self._start_apiserver(etcd_url)
            self._client = Client(self._port, self.certificate)
            self._cleanup.callback(self._client.close)
            self._wait_until_ready()
            self._write_kubeconfigs()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def url(self) -> str:
        return f"https://{LOOPBACK}:{self._port}"

    @property
    def certificate(self) -> Path:
        """The server's self-signed certificate, with its authority."""
        return self.directory / "certificates" / "apiserver.crt"

    @property
    def kubeconfig(self) -> Path:
        """Logs in as a member of `system:masters`."""
        return self.kubeconfig_for(ADMIN)

    def kubeconfig_for(self, user: str) -> Path:
        if user not in self._tokens:
            raise ControlPlaneError(f"{user} has no token: name it in ControlPlane(users=...)")
        return self.directory / f"kubeconfig-{list(self._tokens).index(user)}"

    @property
    def controller_manager_log(self) -> Path:
        return self._log("kube-controller-manager")

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        as_user: str | None = None,
        as_groups: Iterable[str] = (),
        content_type: str | None = None,
    ) -> tuple[int, Any]:
        """The status and the decoded JSON of the answer, or its text if it is not JSON.

        A PATCH is a merge patch unless `content_type` says otherwise.
        """
        headers = [("Authorization", f"Bearer {self._tokens[ADMIN]}")]
        headers += [("Impersonate-User", as_user)] if as_user is not None else []
        headers += [("Impersonate-Group", group) for group in as_groups]
        payload = b"" if body is None else json.dumps(body).encode()
        usual_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers += [("Content-Type", content_type or usual_type), ("Content-Length", str(len(payload)))]
        status, answer_type, text = self._client.request(method, path, headers, payload)
        return status, json.loads(text) if answer_type == "application/json" and text else text

    def get(self, path: str) -> Any:
        """The answer to a GET that must succeed."""
        status, answer = self.request("GET", path)
        if status != http.HTTPStatus.OK:
            raise ControlPlaneError(f"GET {path} gave {status}: {answer}")
        return answer

    def rbac_objects(self) -> list[dict[str, Any]]:
        """Every role and binding, each with the kind and version that a list's items leave out."""
        return [
            {"apiVersion": RBAC_VERSION, "kind": kind, **item}
            for kind in _RBAC_KINDS
            for item in self.get(f"/apis/{RBAC_VERSION}/{kind.lower()}s")["items"]
        ]

    def kubectl(
        self,
        *args: str | Path,
        input: str | None = None,  # noqa: A002
        check: bool = True,
    ) -> subprocess.CompletedProcess[str]:
        """Run the real kubectl of this release against this server, as the administrator."""
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.directory / 'kubectl-cache'}"]
        run = subprocess.run(
            [binary("kubectl", self.release), *options, *args],
            input=input or "",
            capture_output=True,
            encoding="utf-8",
            env=self._environment(),
        )
        if check and run.returncode:
            raise ControlPlaneError(f"kubectl {' '.join(map(str, args))} failed:\n{run.stderr}")
        return run

    def start_controller_manager(self, *flags: str) -> None:
        """Start kube-controller-manager, and return once it begins to start its controllers."""
        name = "kube-controller-manager"
        if name in self._processes:
            raise ControlPlaneError(f"{name} is already running")
        self._start(
            name,
            f"--kubeconfig={self.kubeconfig}",
            f"--bind-address={LOOPBACK}",
            "--secure-port=0",
            "--leader-elect=false",
            f"--service-account-private-key-file={self._signing_key}",
            f"--root-ca-file={self.certificate}",
            # By default it creates a folder under /usr/libexec.
            f"--flex-volume-plugin-dir={self.directory / 'volume-plugins'}",
            *([f"--feature-gates={self.feature_gates}"] if self.feature_gates else []),
            *flags,
        )
        deadline = time.monotonic() + _START_SECONDS
        while b"Waiting for caches to sync" not in self.controller_manager_log.read_bytes():
            self._pause(name, deadline)

    @property
    def _signing_key(self) -> Path:
        return self.directory / "service-accounts.key"

    def _log(self, name: str) -> Path:
        return self.directory / f"{name}.log"

    def _environment(self) -> dict[str, str]:
        # No proxy, ETCD_* setting, kuberc or in-cluster address of the user may redirect a program.
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(self.directory),
            "KUBECONFIG": str(self.kubeconfig),
        }

    def _start(self, name: str, *flags: str) -> None:
        command = [str(binary(name, self.release)), *flags]
        with self._log(name).open("wb") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self._environment()
            )
        # The data is thrown away, so a graceful stop would only cost seconds.
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        self._processes[name] = process

    def _start_etcd(self, client_url: str, peer_url: str) -> None:
        self._start(
            "etcd",
            f"--data-dir={self.directory / 'etcd'}",
            f"--listen-client-urls={client_url}",
            f"--advertise-client-urls={client_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
        )

    def _start_apiserver(self, etcd_url: str) -> None:
        self._signing_key.write_bytes(_private_key())
        token_file = self.directory / "tokens.csv"
        token_file.write_text(
            "".join(
                f"{token},{user},{uid}{',system:masters' if user == ADMIN else ''}\n"
                for uid, (user, token) in enumerate(self._tokens.items(), 1)
            ),
            encoding="utf-8",
        )
        flags = [
            f"--etcd-servers={etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self._port}",
            f"--cert-dir={self.certificate.parent}",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--enable-bootstrap-token-auth",
            "--allow-privileged=true",
            f"--token-auth-file={token_file}",
            "--service-cluster-ip-range=127.1.0.0/24",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            f"--service-account-issuer={self.url}",
        ]
        if self.feature_gates:
            flags += [f"--feature-gates={self.feature_gates}", "--runtime-config=api/all=true"]
        if self.release < Release(1, 20):
            # These would also serve without authentication, on a fixed port.
            flags.append("--insecure-port=0")
        self._start("kube-apiserver", *flags, *self._apiserver_flags)

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        paths = ("/healthz/poststarthook/rbac/bootstrap-roles", "/readyz", "/api/v1/namespaces/default")
        while True:
            # Until the server is up, its certificate is missing or half written and its port is closed.
            with suppress(OSError, http.client.HTTPException):
                if all(self.request("GET", path)[0] == http.HTTPStatus.OK for path in paths):
                    return
            self._pause("kube-apiserver", deadline)

    def _pause(self, awaited: str, deadline: float) -> None:
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise self._failure(name, f"exited with status {process.returncode}")
        if time.monotonic() > deadline:
            raise self._failure(awaited, f"was not ready after {_START_SECONDS} s")
        time.sleep(0.1)

    def _failure(self, name: str, what: str) -> ControlPlaneError:
        tail = self._log(name).read_text(encoding="utf-8", errors="replace").splitlines()[-20:]
        return ControlPlaneError("\n".join([f"{name} {what}. Its log ends:", *tail]))

    def _write_kubeconfigs(self) -> None:
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        for user, token in self._tokens.items():
            config = {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "test", "cluster": cluster}],
                "users": [{"name": user, "user": {"token": token}}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
                "current-context": "test",
            }
            self.kubeconfig_for(user).touch(mode=0o600)
            self.kubeconfig_for(user).write_text(json.dumps(config, indent=2), encoding="utf-8")


def _private_key() -> bytes:
    return subprocess.run(["openssl", "genrsa", "2048"], capture_output=True, check=True).stdout
