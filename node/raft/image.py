"""A snapshot's contents, cut into parts and put together again one bounded slice at a time.

A part is a packed list of rows, then the machine's items as packed pairs. The rows are the head,
then each session followed by its answers.
"""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import msgspec

from raftlab.node.machine import BrokenMachine, StateMachine
from raftlab.node.raft.messages import SnapshotHead
from raftlab.node.raft.sessions import Session
from raftlab.node.values import dict_of, pack, unpack, unpack_all


@contextmanager
def _blaming_machine(doing: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise BrokenMachine(f"the machine's state cannot be {doing}: {error!r:.1000}") from error


class Cutter:
    """A frozen view of the state, which later commands leave alone."""

    def __init__(
        self, head: SnapshotHead, sessions: Mapping[int, Session], machine: StateMachine
    ) -> None:
        self.head = head
        with _blaming_machine("saved"):
            state = machine.snapshot() if machine.frozen_values else deepcopy(machine.snapshot())
            self.keys, self.values = list(state), list(state.values())
        self.rows = [("head", msgspec.msgpack.encode(head)), *_session_rows(sessions)]
        self.rows.reverse()
        self.position = self.parts = self.size = 0

    def is_done(self) -> bool:
        return not self.rows and self.position == len(self.keys)

    def cut(self, room: int) -> bytes:
        rows, pairs = [], []
        while self.rows and room > 0:
            rows.append(pack(self.rows.pop()))
            room -= len(rows[-1])
        keys, values, position = self.keys, self.values, self.position
        with _blaming_machine("saved"):
            while position < len(keys) and room > 0:
                pair = pack((keys[position], values[position]))
                pairs.append(pair)
                room -= len(pair)
                position += 1
        part = pack(rows) + b"".join(pairs)
        self.position, self.parts, self.size = position, self.parts + 1, self.size + len(part)
        return part


def _session_rows(sessions: Mapping[int, Session]) -> Iterator[tuple[Any, ...]]:
    for id, session in sessions.items():
        yield ("session", id, session.lifetime_us, session.used_at_us, session.floor)
        for sequence, results in session.answers.items():
            yield ("answer", id, sequence, results)


class Assembler:
    """Builds a new machine beside the running one, which serves on until the last part."""

    head: SnapshotHead

    def __init__(self, machine: StateMachine) -> None:
        self.machine = machine
        self.sessions: OrderedDict[int, Session] = OrderedDict()
        self.parts = self.size = 0

    def add(self, part: bytes) -> None:
        values = unpack_all(part)
        for row in next(values):
            match unpack(row):
                case ["head", head]:
                    self.head = msgspec.msgpack.decode(head, type=SnapshotHead)
                case ["session", id, lifetime_us, used_at_us, floor]:
                    self.sessions[id] = Session(lifetime_us, used_at_us, floor)
                case ["answer", id, sequence, results]:
                    self.sessions[id].answers[sequence] = tuple(results)
        with _blaming_machine("restored"):
            if items := dict_of(values):
                self.machine.restore(items)
        self.parts, self.size = self.parts + 1, self.size + len(part)
