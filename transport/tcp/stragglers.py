"""One limit on the bytes that all clients together keep waiting in a node."""

import logging

from raftlab.transport.tcp.connection import Connection

MAX_HELD_BYTES = 128 << 20  # of answers that they have not read, and requests half sent

log = logging.getLogger("raftlab.network")


class Stragglers:
    def __init__(self) -> None:
        self._names: dict[Connection, str] = {}
        self._behind: dict[Connection, None] = {}  # the one that fell behind first comes first

    def watch(self, connection: Connection, name: str) -> None:
        self._names[connection] = name

    def forget(self, connection: Connection) -> None:
        self._names.pop(connection, None)
        self._behind.pop(connection, None)

    def look_at(self, connection: Connection) -> None:
        """After it has read or written. A client that is hung up on dials again, and retries."""
        if not connection.held_bytes():
            self._behind.pop(connection, None)
        elif connection in self._names:
            self._behind[connection] = None
            while (total := sum(map(Connection.held_bytes, self._behind))) > MAX_HELD_BYTES:
                # Not the largest, which may be a healthy client's frame that is nearly whole.
                share = total // len(self._behind)
                slowest = next(each for each in self._behind if each.held_bytes() >= share)
                log.warning("hung up on %r, which is too far behind", self._names[slowest])
                self.forget(slowest)
                slowest.scope.cancel()
