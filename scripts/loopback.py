"""Ports on loopback, and an HTTPS client that can reach nothing else."""

from __future__ import annotations

import http.client
import socket
import ssl
from contextlib import ExitStack, suppress
from pathlib import Path

LOOPBACK = "127.0.0.1"
_REQUEST_SECONDS = 60

Headers = list[tuple[str, str]]


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Client:
    """Keeps one connection open, to a server that has this certificate."""

    def __init__(self, port: int, certificate: Path) -> None:
        self._port = port
        self._certificate = certificate
        self._connection: http.client.HTTPSConnection | None = None

    def request(self, method: str, path: str, headers: Headers, payload: bytes) -> tuple[int, str, str]:
        """The status, the content type and the text of the answer."""
        try:
            response = self._send(method, path, headers, payload)
            return response.status, response.headers.get_content_type(), response.read().decode()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _send(self, method: str, path: str, headers: Headers, payload: bytes) -> http.client.HTTPResponse:
        if self._connection is not None:
            # The server closes a connection that has been idle for a while.
            with suppress(ConnectionError, ssl.SSLEOFError):
                return _exchange(self._connection, method, path, headers, payload)
            self.close()
        context = ssl.create_default_context(cafile=self._certificate)
        # Python 3.13 demands key identifiers that the certificates of older servers lack.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._connection = http.client.HTTPSConnection(
            LOOPBACK, self._port, context=context, timeout=_REQUEST_SECONDS
        )
        return _exchange(self._connection, method, path, headers, payload)


def _exchange(
    connection: http.client.HTTPConnection,
    method: str,
    path: str,
    headers: Headers,
    payload: bytes,
) -> http.client.HTTPResponse:
    connection.putrequest(method, path)
    for name, value in headers:
        connection.putheader(name, value.encode())
    connection.endheaders(payload)
    return connection.getresponse()
