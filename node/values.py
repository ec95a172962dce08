"""Users' commands, results and state as bytes.

Unlike messages these have no declared types. msgpack refuses what it could not give back, such as
a set or a date, where a typed encoder would quietly convert it.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgpack

MAX_COMMAND_BYTES = 4 << 20  # also the limit of a result
# Far enough below Python's recursion limit that comparing or copying a value never meets it, which
# could happen on one replica and not on another.
MAX_COMMAND_DEPTH = 200

_CONTAINERS = frozenset((list, dict, tuple))
_idle_packers: list[Any] = []


def pack(value: Any) -> bytes:
    # Reusing a packer saves most of the cost, but clients in two threads must not share its buffer.
    try:
        packer = _idle_packers.pop()
    except IndexError:
        packer = msgpack.Packer()
    data: bytes = packer.pack(value)
    _idle_packers.append(packer)
    return data


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, strict_map_key=False, object_pairs_hook=dict_of)


def unpack_all(data: bytes) -> Iterator[Any]:
    """The values that were packed one after another, less a cut-off last one."""
    unpacker = msgpack.Unpacker(strict_map_key=False, object_pairs_hook=dict_of, max_buffer_size=0)
    unpacker.feed(data)
    return iter(unpacker)


def dict_of(pairs: Iterable[Any]) -> dict[Any, Any]:
    """A tuple is packed as a list, but as a key it must come back as a tuple."""
    return {_as_tuple(key) if type(key) is list else key: value for key, value in pairs}


def _as_tuple(items: list[Any]) -> tuple[Any, ...]:
    return tuple(_as_tuple(item) if type(item) is list else item for item in items)


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_COMMAND_DEPTH + 1):
        containers = [each for each in level if type(each) in _CONTAINERS]
        if not containers:
            return False
        level = []
        for each in containers:
            level += each
            if type(each) is dict:
                level += each.values()
    return True
