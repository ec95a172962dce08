"""Running commands on the machine, each exactly once, by way of client sessions (thesis §6.3)."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import attrs

from raftlab.node.kv import KeyValue
from raftlab.node.machine import BrokenMachine, Refusal, StateMachine
from raftlab.node.raft.messages import (
    Answer,
    Entry,
    OpenSession,
    Refused,
    Reply,
    SessionExpired,
    SessionOpened,
    Write,
)
from raftlab.node.raft.replication import Replication
from raftlab.node.values import MAX_COMMAND_BYTES, MAX_COMMAND_DEPTH, is_too_deep, pack, unpack

# Not settings: replicas that differed in these would diverge.
MAX_SESSIONS = 16_384
MAX_LIFETIME_US = 3_600_000_000
WINDOW = 64  # how far a write's sequence number may run ahead of its floor

_DONE = pack(("ok", None))
_MALFORMED = pack(
    ("fail", f"a command is one packed value, at most {MAX_COMMAND_DEPTH} levels deep")
)
_TOO_LARGE = pack(("info", f"the command ran, but its result is over {MAX_COMMAND_BYTES} bytes"))


@attrs.define
class Session:
    lifetime_us: int
    used_at_us: int
    floor: int = 0
    answers: dict[int, tuple[bytes, ...]] = attrs.Factory(dict)


def _run_command(function: Callable[[Any], Any], command: bytes) -> bytes:
    """The packed outcome and value. An error is a result too, the same on every replica."""
    try:
        unpacked = unpack(command)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return _MALFORMED
    if len(command) > MAX_COMMAND_DEPTH and is_too_deep(unpacked):  # a level takes a byte
        return _MALFORMED
    try:
        value = function(unpacked)
        result = _DONE if value is None else pack(("ok", value))
    except Refusal as refusal:
        return pack(("fail", ascii(str(refusal))[1:-1][:1000]))
    except MemoryError as error:  # the other replicas may have had room, so this is no result
        raise BrokenMachine("the state machine ran out of memory") from error
    except KeyboardInterrupt:  # it comes from outside, and to this replica only
        raise
    except BaseException as error:
        return pack(("info", f"the state machine raised {ascii(error)[:1000]}"))
    return result if len(result) <= MAX_COMMAND_BYTES + 16 else _TOO_LARGE


def run_commands(function: Callable[[Any], Any], commands: Sequence[bytes]) -> tuple[bytes, ...]:
    """Stops once the answer is large; the client asks for the rest in a new request."""
    results = []
    room = MAX_COMMAND_BYTES
    for command in commands:
        result = _run_command(function, command)
        results.append(result)
        room -= len(result)
        if room < 0:
            break
    return tuple(results)


class Sessions(Replication):
    machine_type: ClassVar[type[StateMachine]] = KeyValue

    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.machine = self.machine_type()
        self.sessions: OrderedDict[int, Session] = OrderedDict()  # the least recently used first

    def _execute(self, index: int, entry: Entry) -> Reply | None:
        self._expire_sessions(entry.time_us)
        request = entry.payload
        if type(request) is Write:
            return self._execute_write(request, index, entry.time_us)
        if type(request) is OpenSession:
            self.sessions[index] = Session(min(request.lifetime_us, MAX_LIFETIME_US), entry.time_us)
            return SessionOpened(request.id, index)
        return None

    def _expire_sessions(self, time_us: int) -> None:
        sessions = self.sessions
        while sessions:
            oldest = sessions[next(iter(sessions))]
            if time_us - oldest.used_at_us <= oldest.lifetime_us and len(sessions) <= MAX_SESSIONS:
                return
            self.observe("session-expired", sessions.popitem(last=False)[0])

    def _session_of(self, write: Write) -> Session | None:
        return self.sessions.get(write.session)

    def _execute_write(self, write: Write, index: int, time_us: int) -> Reply | None:
        session = self._session_of(write)
        if session is None:
            self.observe("write-outlived-session", write.session, write.sequence)
            return SessionExpired(write.id)
        session.used_at_us = time_us
        self.sessions.move_to_end(write.session)
        if write.floor > session.floor:
            session.floor = write.floor
            session.answers = {n: kept for n, kept in session.answers.items() if n >= write.floor}
        if write.sequence < session.floor:
            return None  # a late copy, of which the client has its answer or has given up
        if write.sequence >= session.floor + WINDOW:
            return Refused(write.id, f"more than {WINDOW} writes of one session are unanswered")
        results = session.answers.get(write.sequence)
        if results is None:
            results = run_commands(self.machine.apply, write.commands)
            session.answers[write.sequence] = results
            self.observe("executed", write.session, write.sequence, index)
        else:
            self.observe("deduplicated", write.session, write.sequence)
        return Answer(write.id, results)
