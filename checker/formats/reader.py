"""Tell a history's format from how it begins, and read it."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from raftlab.checker.formats.edn import read_edn
from raftlab.checker.formats.jepsen_log import read_log
from raftlab.checker.formats.json_events import read_json_array, read_json_lines
from raftlab.checker.history import in_batches
from raftlab.checker.operation import Batch

_CHUNK_CHARACTERS = 1 << 17

_JSON_LINES = re.compile(r'\s*\{\s*"')
_JSON_ARRAY = re.compile(r'\s*\[\s*\{\s*"')
_EDN = re.compile(r"[\s,]*(\(|\[?[\s,]*([{;#\]]|$))")


def read_batches(stream: BinaryIO) -> Iterator[Batch]:
    # Bytes that are not UTF-8 pass as escapes, so that the reader can name their line.
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
    try:
        chunks = iter(lambda: text.readlines(_CHUNK_CHARACTERS), [])
        head: list[str] = []
        for chunk in chunks:
            head += chunk
            if any(map(str.strip, chunk)):
                break
        beginning, whole = "".join(head), chain([head], chunks)
        if _JSON_LINES.match(beginning):
            yield from read_json_lines(whole)
        elif _JSON_ARRAY.match(beginning):
            yield from read_json_array("".join(map("".join, whole)))
        elif _EDN.match(beginning):
            yield from in_batches(read_edn(map("".join, whole)))
        else:
            yield from in_batches(read_log(chain.from_iterable(whole)))
    finally:
        if not text.closed:
            text.detach()  # The stream is the caller's to close.
