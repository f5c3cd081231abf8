"""A mock API server on loopback, and a guard that keeps these tests away from any other address."""

import datetime
import ipaddress
import json
import os
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LOOPBACK = "127.0.0.1"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
COLLECTIONS = {
    "/api/v1/serviceaccounts": "ServiceAccount",
    **{
        f"{RBAC}/{kind.lower()}s": kind
        for kind in ("ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding")
    },
}


@pytest.fixture(autouse=True)
def own_addresses(monkeypatch, tmp_path):
    """The only addresses that a test may connect to. No default kubeconfig, pod setting or proxy is left."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)  # Loading the system's authorities is slow.
    for name in list(os.environ):
        if name.startswith("KUBERNETES_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    allowed = set()
    look_up = socket.getaddrinfo

    def guarded(host, port, *args, **kwargs):
        if (host, port) not in allowed:
            pytest.fail(f"{host}:{port} is not this test's server")
        return look_up(host, port, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    return allowed


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that the client would have waited."""
    seconds = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=seconds.append))
    return seconds


class Asked(NamedTuple):
    path: str
    query: dict
    headers: object


class Handler(BaseHTTPRequestHandler):
    """Any method but GET gets a 501."""

    def do_GET(self):
        url = urlsplit(self.path)
        asked = Asked(url.path, dict(parse_qsl(url.query)), self.headers)
        self.server.asked.append(asked)
        script = self.server.scripts.get(url.path.rpartition("/")[2])
        answer = (script.pop(0) if script else None) or self.server.usual_answer(asked)
        if answer == "stall":
            self.server.finished.wait()
        elif answer != "hang up":
            self.reply(*answer)

    def reply(self, status, body, headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(data))} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class MockCluster(ThreadingHTTPServer):
    token = "s3cret-token"

    def __init__(self, folder, certificate=None):
        super().__init__((LOOPBACK, 0), Handler)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if certificate:
            self.tls.load_cert_chain(certificate)
            self.socket = self.tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://{LOOPBACK}:{self.server_port}"
        self.folder = folder
        self.objects = []
        self.documents = {"/version": {"major": "1", "minor": "33", "gitVersion": "v1.33.4"}}
        self.scripts = {}
        """By a path's last word, the next answers: (status, body, headers), "stall", "hang up" or None."""
        self.asked = []
        self.finished = threading.Event()

    def usual_answer(self, asked):
        if asked.path in self.documents:
            return 200, self.documents[asked.path]
        if asked.path not in COLLECTIONS:
            return 404, {"kind": "Status", "message": "not found"}
        items = [
            {name: value for name, value in each.items() if name not in ("kind", "apiVersion")}
            for each in self.objects
            if each["kind"] == COLLECTIONS[asked.path]
        ]
        start = int(asked.query.get("continue", "+/0")[2:])
        end = start + int(asked.query["limit"])
        return 200, {"items": items[start:end], "metadata": {"continue": f"+/{end}" * (end < len(items))}}

    def config(self, user=None, name="mock", **cluster):
        return {
            "clusters": [{"name": name, "cluster": {"server": self.url} | cluster}],
            "users": [{"name": name, "user": {"token": self.token} if user is None else user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }

    def kubeconfig(self, user=None, name="mock", **cluster):
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(self.config(user, name, **cluster)))
        return str(path)


@pytest.fixture
def start_cluster(tmp_path, own_addresses):
    started = []

    def start(certificate=None):
        mock = MockCluster(tmp_path, certificate)
        own_addresses.add(mock.server_address)
        threading.Thread(target=mock.serve_forever, args=(0.005,), daemon=True).start()
        started.append(mock)
        return mock

    yield start
    for mock in started:
        mock.finished.set()
        mock.shutdown()
        mock.server_close()


@pytest.fixture
def cluster(start_cluster):
    return start_cluster()


@pytest.fixture
def certificate(tmp_path):
    """Makes a file with a key and its certificate for loopback, signed by itself or by an earlier one."""
    made = {}

    def make(name, issuer=None):
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        made[name] = subject, key
        signer, signing_key = made[issuer or name]
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        signed = (
            x509.CertificateBuilder(signer, subject, key.public_key(), 1, now - day, now + day)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), True)
            .add_extension(
                x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))]), False
            )
            .sign(signing_key, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        path = tmp_path / f"{name}.pem"
        path.write_bytes(signed.public_bytes(pem) + private)
        return path

    return make
