"""What the controller and a node's process tell each other, over a socket pair of their own."""

import pickle
from collections.abc import Iterator
from typing import Any

import attrs

from raftlab.node.contract import Message
from raftlab.transport.tcp.journal import Drift, Group
from raftlab.transport.tcp.switchboard import Switchboard
from raftlab.transport.tcp.wire import CONTROL, Framer, pack_frame
from raftlab.transport.world import is_client

MAX_REPORT_BYTES = 1 << 30


@attrs.frozen
class Route:
    name: str
    address: str

    def teach(self, switchboard: Switchboard) -> None:
        if is_client(self.name):  # as in deployment, it is answered on its own connection
            switchboard.last_resorts[self.name] = self.address
        else:
            switchboard.fix_route(self.name, self.address)


@attrs.frozen
class Fuse:
    """Die before the file operation that follows so many more."""

    changes: int


# A message is an operator's command, and a group is the trouble that the disk is to have.
Order = Message | Route | Drift | Group | Fuse


def pack(value: object) -> bytes:
    # Observations have no declared types, and a survey must see the very objects that were made.
    return pack_frame(CONTROL, pickle.dumps(value))


def unpack(framer: Framer, data: bytes) -> Iterator[Any]:
    framer.feed(data)
    while frame := framer.pop(MAX_REPORT_BYTES):
        yield pickle.loads(frame[1])
