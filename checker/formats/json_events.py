"""JSON Lines, and one JSON array."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal

import msgspec

from raftlab.checker.history import EVENTS_PER_BATCH, to_events
from raftlab.checker.operation import BadHistory, Batch, Event
from raftlab.checker.values import TOO_DEEP

_FAULTS = (msgspec.DecodeError, UnicodeError, RecursionError)


class _UsualEvent(Event):
    """Such events share one string for each function, which saves a sixth of the memory."""

    f: Literal["read", "write", "cas", "get", "put", "append", "add"] | None = None


_DECODERS = [msgspec.json.Decoder(kind).decode for kind in (_UsualEvent, Event)]


def read_json_lines(chunks: Iterable[list[str]]) -> Iterator[Batch]:
    first = 1
    for chunk in chunks:
        yield _decode_all(range(first, first + len(chunk)), chunk)
        first += len(chunk)


def read_json_array(text: str) -> Iterator[Batch]:
    data = text.encode(errors="surrogateescape")
    try:
        elements = msgspec.json.decode(data, type=list[msgspec.Raw])
    except _FAULTS as error:
        place = re.search(r"\(byte (\d+)\)", str(error))
        offset = int(place[1]) if place else _deepest(data, error)
        raise BadHistory(_cause(error), data.count(b"\n", 0, offset) + 1) from None
    line, offset = 1, 0
    for first in range(0, len(elements), EVENTS_PER_BATCH):
        texts = [bytes(element) for element in elements[first : first + EVENTS_PER_BATCH]]
        lines = []
        for element in texts:
            start = data.find(element, offset)
            lines.append(line + data.count(b"\n", offset, start))
            line, offset = lines[-1] + element.count(b"\n"), start + len(element)
        yield _decode_all(lines, texts)


def _deepest(data: bytes, error: Exception) -> int:
    """Where to point when the decoder names no place: a run of openings, or else the end."""
    run = isinstance(error, RecursionError) and re.search(rb"(?:[\[{][^\[\]{}]*+){50}", data)
    return run.end() if run else len(data.rstrip())


def _decode_all(lines: Iterable[int], texts: Sequence[str | bytes]) -> Batch:
    for decode in _DECODERS:
        with suppress(*_FAULTS):
            return lines, list(map(decode, texts))
    pairs = [(line, text) for line, text in zip(lines, texts, strict=True) if not text.isspace()]
    return [line for line, _ in pairs], [_decode_one(*pair) for pair in pairs]


def _decode_one(line: int, text: str | bytes) -> Event:
    try:
        return to_events([msgspec.json.decode(text)], [line])[0]
    except _FAULTS as error:
        raise BadHistory(_cause(error), line) from None


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, UnicodeError):
        return "the text is not UTF-8"
    return "the JSON is cut off" if "truncated" in str(error) else str(error)
