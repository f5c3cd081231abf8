"""The text of a log file or of stdin, a piece at a time."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from rbacgen.errors import Location, RbacgenError
from rbacgen.support.disk import STDIN_NAME, explained, stdin
from rbacgen.support.progress import working

STDIN = "-"
_PIECE_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"

Progress = Callable[[int], object]
"""Is told the size of each piece that has been read, before decompression."""


def log_name(log: str) -> str:
    return STDIN_NAME if log == STDIN else log


def text_pieces(log: str, progress: Progress | None = None) -> Iterator[str]:
    """Raises EOFError after the last piece of a compressed log that was cut off."""
    name = log_name(log)
    try:
        with (
            nullcontext(stdin()) if log == STDIN else Path(log).open("rb") as file,
            working(f"Reading {name}", 0 if log == STDIN else Path(log).stat().st_size) as advance,
        ):
            plain = io.BufferedReader(_Watched(file, [advance, *filter(None, [progress])]), _PIECE_BYTES)
            stream = gzip.GzipFile(fileobj=plain) if plain.peek().startswith(_GZIP_MAGIC) else plain
            # A log that was truncated under its writer starts with a hole of NULs, which is not UTF-32.
            start = stream.peek(4)[:4].replace(bytes(4), b"")
            # Not a TextIOWrapper, which drops what it has decoded when the stream is cut off.
            decoder = codecs.getincrementaldecoder(json.detect_encoding(start))("replace")
            lines = io.IncrementalNewlineDecoder(decoder, translate=True)
            while data := stream.read1(_PIECE_BYTES):
                yield lines.decode(data)
            yield lines.decode(b"", final=True)
    except (gzip.BadGzipFile, zlib.error) as error:
        remedy = "Fetch it again, or pipe in what `zcat` can recover."
        raise RbacgenError(f"the compressed log is corrupt: {error}", remedy, Location(name)) from None
    except OSError:
        with explained("read", name, "Name the log files themselves, or - for stdin."):
            raise


class _Watched(io.RawIOBase):
    def __init__(self, file: BinaryIO, watchers: list[Progress]) -> None:
        self._file = file
        self._watchers = watchers

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        for tell in self._watchers:
            tell(len(data))
        return len(data)
