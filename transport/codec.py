"""Messages and records as MessagePack, checked against their declared types when read."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from operator import or_
from typing import Any
from zlib import crc32

import msgspec

from raftlab.node import contract
from raftlab.node.contract import Effects, Message, Node
from raftlab.transport.errors import BadInput

encode: Callable[[Any], bytes] = msgspec.msgpack.Encoder().encode


def digest(effects: Effects) -> int:
    return crc32(encode(effects))


class _Tagged(msgspec.Struct, array_like=True):
    kind: str


def kind_of(payload: bytes) -> str:
    """The kind of an encoded message, whatever its protocol; empty if it is no message."""
    try:
        return msgspec.msgpack.decode(payload, type=_Tagged).kind
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return ""


class Codec:
    def __init__(self, kinds: Iterable[type[Message]]) -> None:
        self.kinds: dict[str, type[Message]] = {}
        for kind in kinds:
            if self.kinds.setdefault(kind.__name__, kind) is not kind:
                raise BadInput(f"two messages of one protocol are named {kind.__name__}")
        self.any_message: Any = reduce(or_, self.kinds.values())
        self.decode: Callable[[bytes], Message] = msgspec.msgpack.Decoder(self.any_message).decode
        several = msgspec.msgpack.Decoder(list[self.any_message])  # type: ignore[name-defined]
        self.decode_all: Callable[[bytes], Sequence[Message]] = several.decode


@cache
def codec_for(*nodes: type[Node]) -> Codec:
    """Knows every message defined or imported in the modules of these classes and their bases."""
    modules = dict.fromkeys(base.__module__ for node in nodes for base in node.__mro__)
    return Codec(
        value
        for module in modules
        for value in vars(sys.modules[module]).values()
        if isinstance(value, type) and issubclass(value, Message)
        if value.__module__ != contract.__name__
    )
