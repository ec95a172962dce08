"""The node contract: a node is a function of its inputs, and its effects are data.

A host sets `now`, calls one input method, and then carries out and clears `effects`. Times are
whole microseconds on the node's own clock, which may drift or jump.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVarTuple, dataclass_transform

import msgspec

Arguments = TypeVarTuple("Arguments")
Label = tuple[int | str, ...]
Observation = tuple[Any, ...]

OPERATOR = "operator"  # the sender of commands; what is sent to it goes nowhere

# Observations that hosts act on. All other kinds belong to the protocol and its checkers.
HALTED = "halted"  # (reason): the node stops for good
ROUTE = "route"  # (name, address): where a peer listens
COMPLETED = "completed"  # (id, outcome, value): a client's operation ended


@dataclass_transform(frozen_default=True)  # type checkers do not see that `frozen` is inherited
class Message(msgspec.Struct, frozen=True, tag=True, array_like=True):
    """Anything sent or stored. `class VoteReply(Message)` is handled by `on_vote_reply`."""

    handler: ClassVar[str]
    public: ClassVar[bool] = False  # whether a served node takes it from clients

    def __init_subclass__(cls) -> None:
        cls.handler = "on" + re.sub("[A-Z]", r"_\g<0>", cls.__name__).lower()

    def label(self) -> Label:
        """What tells this message from others of its kind, however the run is rearranged."""
        return ()


class AppendRecords(Message):
    records: tuple[Message, ...]


class StagePart(Message):
    number: int
    data: bytes


class ReplaceLog(Message):
    parts: int
    records: tuple[Message, ...]


class ReadPart(Message):
    number: int


DiskRequest = AppendRecords | StagePart | ReplaceLog | ReadPart


class Effects(msgspec.Struct, array_like=True):
    sends: list[tuple[str, Message]] = []
    timers: list[tuple[str, int | None]] = []  # a delay, or None to cancel
    disk: list[DiskRequest] = []  # carried out and confirmed in order
    observations: list[Observation] = []


class Node:
    """Subclass this, keep all state in attributes, and override the `on_` methods."""

    # These belong to the host; every other attribute is the node's state.
    HOST_FIELDS: ClassVar = ("now", "random", "effects")
    now: int
    random: Callable[[], float]

    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        """`cluster` names the founding servers. A client or a later member is not among them."""
        self.name = name
        self.cluster = tuple(cluster)
        self.effects = Effects()
        self._unconfirmed: list[list[tuple[Callable[..., None], tuple[Any, ...]]]] = []

    # Inputs

    def on_start(self, records: Sequence[Message], parts: Sequence[bytes]) -> None:
        """The first input: the records on disk, and the parts of the snapshot beneath them."""

    def receive(self, sender: str, message: Message) -> None:
        """A message, or an operator's command."""
        getattr(self, message.handler)(sender, message)

    def on_timer(self, name: str) -> None:
        """A timer ran out."""

    def confirm(self, results: Sequence[bytes | None]) -> None:
        """The oldest disk requests are done. Each has a result, which is None but for a read."""
        for data in results:
            for then, arguments in self._unconfirmed.pop(0):
                if data is None:
                    then(*arguments)
                else:
                    then(*arguments, data)
                    data = None

    def on_disk_failure(self, reason: str) -> None:
        """A disk request failed, so nothing is known of what the disk holds."""
        self.observe(HALTED, reason)

    def on_batch_end(self) -> None:
        """No more inputs are waiting: the moment to write and send what has piled up."""

    # Effects

    def send(self, receiver: str, message: Message) -> None:
        self.effects.sends.append((receiver, message))

    def set_timer(self, name: str, delay_us: int) -> None:
        """Start a timer, replacing any of the same name."""
        self.effects.timers.append((name, delay_us))

    def cancel_timer(self, name: str) -> None:
        self.effects.timers.append((name, None))

    def observe(self, *observation: Any) -> None:
        """Tell the checkers a kind of event and its details: `observe("voted", 3, "n2")`."""
        self.effects.observations.append(observation)

    def persist(self, *records: Message) -> None:
        """Append records to the log on disk. A crash keeps all of them or none."""
        self._request(AppendRecords(records))

    def when_durable(self, then: Callable[[*Arguments], None], *arguments: *Arguments) -> None:
        """Call one of this node's methods once every write so far is confirmed."""
        if self._unconfirmed:
            self._unconfirmed[-1].append((then, arguments))
        else:
            then(*arguments)

    def stage_part(self, number: int, data: bytes) -> None:
        """Write one part of the next snapshot. Part 0 discards any that were staged before."""
        self._request(StagePart(number, data))

    def replace_log(self, parts: int, *records: Message) -> None:
        """In one atomic step, make the disk hold just the staged parts and these records."""
        self._request(ReplaceLog(parts, records))

    def read_part(
        self, number: int, then: Callable[[*Arguments, bytes], None], *arguments: *Arguments
    ) -> None:
        """Call `then(*arguments, data)` with a part of the snapshot; empty if there is none."""
        self._request(ReadPart(number))
        self._unconfirmed[-1].append((then, arguments))

    def draw(self, limit: int) -> int:
        """A number in `range(limit)` from the node's private, seeded generator."""
        return int(self.random() * limit)

    def _request(self, request: DiskRequest) -> None:
        self.effects.disk.append(request)
        self._unconfirmed.append([])
