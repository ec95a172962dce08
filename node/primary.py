"""Asynchronous primary-backup: the primary answers first, and ships its log afterwards.

Nobody is elected. An operator promotes a backup under a higher generation, its log replaces all
others, and messages of older generations are rejected. A deposed primary that is still running
hands its successor the writes that were left behind. One that crashed has forgotten to.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import msgspec

from raftlab.node.calls import Referral, Request, Response
from raftlab.node.contract import Label, Message, Node
from raftlab.node.kv import KeyValue
from raftlab.node.machine import Refusal

HEARTBEAT_US = 100_000

WriteId = tuple[str, int]  # the client, and its number for the operation


class Entry(msgspec.Struct, frozen=True, array_like=True):
    id: WriteId
    command: Any


class Promote(Message):
    public: ClassVar[bool] = True
    generation: int


class Reign(Message, order=True):
    """Stored, and sent to a primary whose own is over. The name settles a tie."""

    generation: int
    primary: str


class Ship(Message):
    """The primary's log from position `first` on; stored too. With no entries, a heartbeat."""

    generation: int
    first: int
    entries: tuple[Entry, ...]

    def label(self) -> Label:
        return (self.generation, self.first, len(self.entries))


class Behind(Message):
    generation: int
    length: int


class HandBack(Message):
    entries: tuple[Entry, ...]


class PrimaryBackup(Node):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        if options:
            raise ValueError("primary-backup has no options")
        self.reign = Reign(1, self.cluster[0])
        self.in_step = True  # whether the log is a prefix of the current primary's
        self.accepted: list[Entry] = []  # by this node, since it last started
        self.left_behind: list[Entry] = []  # those of them that the log has lost
        self._clear_log()

    def _clear_log(self) -> None:
        self.log: list[Entry] = []
        self.machine = KeyValue()
        self.responses: dict[WriteId, Response] = {}

    def is_primary(self) -> bool:
        return self.reign.primary == self.name

    def on_start(self, records: Sequence[Message], parts: Sequence[bytes]) -> None:
        for record in records:
            if isinstance(record, Reign):
                self.reign, self.in_step = record, record.primary == self.name
            elif isinstance(record, Ship):
                self._extend_log(record)
        if self.is_primary():
            self._take_office(self.reign)

    # The primary

    def on_promote(self, operator: str, promote: Promote) -> None:
        reign = Reign(promote.generation, self.name)
        if reign > self.reign:
            self._enter(reign)
            self.on_hand_back(self.name, HandBack(tuple(self.left_behind)))
            self.left_behind = []
            self.when_durable(self._take_office, reign)

    def _take_office(self, reign: Reign) -> None:
        if reign == self.reign:
            self.observe("elected", reign.generation)
            self.on_timer("heartbeat")

    def on_timer(self, name: str) -> None:
        self._broadcast(Ship(self.reign.generation, len(self.log), ()))
        self.set_timer("heartbeat", HEARTBEAT_US)

    def on_request(self, client: str, request: Request) -> None:
        if not self.is_primary():
            self.send(client, Referral(request.id, self.reign.primary))
        elif request.command[0] == "get":
            self._tell(client, self._run(request.id, request.command))
        else:
            entry = Entry((client, request.id), request.command)
            self.accepted.append(entry)
            self._append(entry)
            self.when_durable(self._acknowledge, entry, self.responses[entry.id])

    def _acknowledge(self, entry: Entry, response: Response) -> None:
        self.observe("acknowledged", *entry.id, entry.command)
        self.send(entry.id[0], response)

    def on_hand_back(self, deposed: str, hand_back: HandBack) -> None:
        if self.is_primary():
            for entry in hand_back.entries:
                self._append(entry)

    def _append(self, entry: Entry) -> None:
        if entry.id not in self.responses:
            ship = Ship(self.reign.generation, len(self.log), (entry,))
            self._extend_log(ship)
            self.persist(ship)
            self._broadcast(ship)

    def on_behind(self, backup: str, behind: Behind) -> None:
        if Reign(behind.generation, self.name) == self.reign:
            missing = tuple(self.log[behind.length :])
            self._tell(backup, Ship(behind.generation, behind.length, missing))

    def _broadcast(self, ship: Ship) -> None:
        for backup in self.cluster:
            if backup != self.name:
                self._tell(backup, ship)

    # A backup

    def on_ship(self, primary: str, ship: Ship) -> None:
        reign = Reign(ship.generation, primary)
        if reign < self.reign:
            self.observe("rejected", primary, ship.generation)
            self._tell(primary, self.reign)
            return
        self.on_reign(primary, reign)
        length = len(self.log) if self.in_step else 0
        if ship.first > length:
            self._tell(primary, Behind(ship.generation, length))
            return
        news = Ship(ship.generation, length, ship.entries[length - ship.first :])
        if news.entries or not self.in_step:
            self._extend_log(news)
            self.persist(news)
            self.observe("copied", len(self.log), primary)
        self.left_behind = [each for each in self.left_behind if each.id not in self.responses]
        if self.left_behind:
            self.observe("handed-back", len(self.left_behind), primary)
            self._tell(primary, HandBack(tuple(self.left_behind)))

    def on_reign(self, sender: str, reign: Reign) -> None:
        if reign > self.reign:
            if self.is_primary():
                self.observe("deposed", reign.primary, reign.generation)
            self._enter(reign)

    # Both

    def _enter(self, reign: Reign) -> None:
        self.reign, self.in_step = reign, reign.primary == self.name
        self.persist(reign)
        self.cancel_timer("heartbeat")

    def _extend_log(self, ship: Ship) -> None:
        if not self.in_step:
            self._clear_log()
            self.in_step, self.left_behind = True, list(self.accepted)
        for entry in ship.entries:
            self.log.append(entry)
            self.responses[entry.id] = self._run(entry.id[1], entry.command)

    def _run(self, id: int, command: Any) -> Response:
        try:
            return Response(id, "ok", self.machine.apply(command))
        except Refusal as refusal:
            return Response(id, "fail", str(refusal))

    def _tell(self, receiver: str, message: Message) -> None:
        """Nobody hears of an entry or a reign that a crash could still take back."""
        self.when_durable(self.send, receiver, message)
