"""Users' commands, results and state as bytes.

Unlike messages these have no declared types. msgpack refuses what it could not give back, such as
a set or a date, where a typed encoder would quietly convert it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgpack

MAX_COMMAND_BYTES = 4 << 20  # also the limit of a result

pack: Callable[[Any], bytes] = msgpack.Packer().pack
unpack: Callable[[bytes], Any] = partial(msgpack.unpackb, strict_map_key=False)


def unpack_all(data: bytes) -> Iterator[Any]:
    """The values that were packed one after another, less a cut-off last one."""
    unpacker = msgpack.Unpacker(strict_map_key=False, max_buffer_size=0)
    unpacker.feed(data)
    return iter(unpacker)
