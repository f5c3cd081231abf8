"""The programs that we run reach no network, and none outlives us."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rbacgen import RbacgenError
from rbacgen.errors import Location
from rbacgen.support import offline, programs
from tests.support.listener import listener

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no guard")


def python(code):
    return [sys.executable, "-S", "-c", code]


def test_an_offline_program_cannot_connect_and_we_still_can():
    with listener() as (port, _), ThreadPoolExecutor(2) as pool:
        command = python(f"import socket; socket.socket().connect(('127.0.0.1', {port}))")
        for done in [programs.run_offline(command), *pool.map(programs.run_offline, [command] * 2)]:
            assert not done.succeeded
            assert "unreachable" in done.said or "not permitted" in done.said
        assert programs.run_online(command, os.environ, Location("x")).succeeded
        socket.create_connection(("127.0.0.1", port)).close()


def test_without_a_guard_the_user_must_vouch_for_the_input(monkeypatch):
    monkeypatch.setattr(offline, "_LINUX", {})
    monkeypatch.setattr(offline, "_MACOS_SANDBOX", ("/nowhere",))
    with pytest.raises(RbacgenError, match="set RBACGEN_UNGUARDED=1"):
        programs.run_offline(python(""))
    monkeypatch.setenv("RBACGEN_UNGUARDED", "1")
    assert programs.run_offline(python("print(1)")).output == "1\n"


def test_the_time_limit_ends_a_program_and_its_children(monkeypatch):
    monkeypatch.setattr(programs, "MAX_SECONDS", 0.05)
    with pytest.raises(RbacgenError, match=r"^k\.yaml: sh did not finish within the limit"):
        programs.run_offline(["sh", "-c", "sleep 600; true"], place=Location("k.yaml"))


HOST = """
import signal, sys, threading
from rbacgen.support.programs import run_offline, temporary_folder
from rbacgen.support.signals import side_by_side
# A shell starts its background jobs with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The system may hand a signal to any thread. This one takes the number of one, and raises it in itself.
threading.Thread(target=lambda: signal.raise_signal(int(input())), daemon=True).start()
command = ["sh", "-c", 'exec > "$0"; touch "$TMPDIR/mine"; echo started; sleep 20; echo woke', sys.argv[1]]
with temporary_folder():
    side_by_side(run_offline, [command] * 3, 2)
"""


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_signal_leaves_no_child_and_no_folder(tmp_path, name):
    os.mkfifo(pipe := tmp_path / "pipe")
    command, environment = [sys.executable, "-c", HOST, pipe], os.environ | {"TMPDIR": str(tmp_path)}
    with (
        subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as host,
        pipe.open() as children,
    ):
        assert [children.readline(), children.readline()] == ["started\n"] * 2
        host.communicate(b"%d\n" % signal.Signals[name])
        # The pipe ends only once every process that holds it has gone.
        assert "woke" not in children.read()
    assert (host.returncode, list(tmp_path.iterdir())) == (-signal.Signals[name], [pipe])
