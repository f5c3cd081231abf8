"""Keeps a program from every network, this machine's own addresses included, whatever its input says."""

from __future__ import annotations

import ctypes
import errno
import os
import platform
import shutil
import struct
import sys

from rbacgen.errors import RbacgenError

UNGUARDED = "RBACGEN_UNGUARDED"
_MACOS_SANDBOX = ("/usr/bin/sandbox-exec", "-p", "(version 1) (allow default) (deny network*)")
_LINUX = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
"""For each machine, its AUDIT_ARCH and its number for socket(2)."""
_IO_URING_SETUP = 425
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2


def cut_off(command: list[str]) -> list[str]:
    """The command to start from this thread, which on Linux can itself open no socket afterwards."""
    if sys.platform == "darwin" and shutil.which(_MACOS_SANDBOX[0]):
        return [*_MACOS_SANDBOX, *command]
    if (sys.platform == "linux" and _forbid_sockets()) or os.environ.get(UNGUARDED) == "1":
        return command
    raise RbacgenError(
        f"this system cannot keep {command[0]} from the network, so its input could make it fetch something",
        f"If you trust the input, set {UNGUARDED}=1.",
    )


def _forbid_sockets() -> bool:
    """A seccomp filter needs no privilege, and holds for the calling thread and all that it starts."""
    if platform.machine() not in _LINUX:
        return False
    architecture, socket = _LINUX[platform.machine()]
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    steps = [  # The operation, how many steps to skip if it holds and if not, and its operand.
        (load, 0, 0, 4),
        (if_equal, 0, 5, architecture),
        (load, 0, 0, 0),
        (if_at_least, 3, 0, 0x40000000),  # The x32 calls have other numbers.
        (if_equal, 2, 0, socket),
        (if_equal, 1, 0, _IO_URING_SETUP),  # It can make a socket too.
        (answer, 0, 0, 0x7FFF0000),
        (answer, 0, 0, 0x00050000 | errno.ENETUNREACH),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    return not (
        prctl(_PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0))
        or prctl(_PR_SET_SECCOMP, word(_SECCOMP_MODE_FILTER), program, word(0), word(0))
    )
