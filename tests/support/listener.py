"""A server on 127.0.0.1 that counts who connects."""

import socketserver
import threading
from contextlib import contextmanager


@contextmanager
def listener():
    """Its port, and a list that gains an entry for each connection."""
    connections = []
    with socketserver.TCPServer(("127.0.0.1", 0), lambda *each: connections.append(each[1])) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1], connections
        finally:
            server.shutdown()
