"""YAML and JSON text as plain data that remembers its lines, read as kubectl reads it."""

from __future__ import annotations

from collections.abc import Iterator

from rbacgen.sources.read.block_style import BlockReader
from rbacgen.sources.read.splitting import split
from rbacgen.sources.read.yaml_events import BARE_LETTERS, Builder, Document, LimitError, LineMapping

__all__ = ["BARE_LETTERS", "Document", "LimitError", "LineMapping", "documents"]


def documents(text: str, file: str, first_line: int = 1) -> Iterator[Document]:
    builder = Builder(file)
    blocks = BlockReader(builder)
    for line, part in split(text, file, first_line):
        data = blocks.read(part, line)
        document = builder.document(part, line) if data is None else Document(data, [])
        if document.data is not None or document.notes:
            yield document
