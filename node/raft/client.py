"""The Raft client: it batches operations, finds the leader, and retries without repeating."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from raftlab.node.client import UNANSWERED, Client, Invoke, Meet, Outcome, Unreachable
from raftlab.node.raft.messages import (
    Answer,
    Busy,
    OpenSession,
    Read,
    Redirect,
    Refused,
    Request,
    SessionExpired,
    SessionOpened,
    Write,
)
from raftlab.node.raft.sessions import WINDOW
from raftlab.node.raft.settings import Settings
from raftlab.node.raft.writes import COMMAND_OVERHEAD_BYTES
from raftlab.node.values import MAX_COMMAND_BYTES, pack, unpack

BATCH_BYTES = 256 << 10
BYTES_IN_FLIGHT = 8 << 20


@attrs.define
class Call:
    """Operations that travel in one request."""

    deadline_us: int
    operations: list[int] = attrs.Factory(list)
    commands: list[bytes] = attrs.Factory(list)
    size: int = 0
    request: Request | None = None  # once sent it never changes, so a retry is a plain copy
    asked: str | None = None  # the server whose answer is awaited
    overdue: bool = False  # it will have waited a whole period at the next retry


class RaftClient(Client):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.settings = Settings(**options)
        self.target, self.turn = self.servers[0], 0
        self.unsent_reads: deque[Call] = deque()
        self.unsent_writes: deque[Call] = deque()
        self.sent: dict[int, Call] = {}
        self.last_id = self.last_sequence = 0
        self.session = self.session_used_us = 0
        self.misses = 0  # servers tried since the last answer
        self.silences = 0  # retry periods since then
        self.heard = self.ticking = self.pausing = False

    # Sending

    def on_invoke(self, sender: str, invoke: Invoke) -> None:
        try:
            command = pack(invoke.command)
        except Exception as error:  # a caller's own classes may raise anything
            self.complete(invoke.id, "fail", f"the command cannot be sent: {error}")
            return
        if len(command) > MAX_COMMAND_BYTES:
            reason = f"the command takes {len(command)} bytes; the limit is {MAX_COMMAND_BYTES}"
            self.complete(invoke.id, "fail", reason)
            return
        size = len(command) + COMMAND_OVERHEAD_BYTES
        queue = self.unsent_reads if invoke.read_only else self.unsent_writes
        deadline_us = self.now + self.settings.timeout_us
        # Operations share a deadline, so only those of the same moment share a call.
        if not queue or queue[-1].size + size > BATCH_BYTES or queue[-1].deadline_us != deadline_us:
            queue.append(Call(deadline_us))
        call = queue[-1]
        call.operations.append(invoke.id)
        call.commands.append(command)
        call.size += size

    def on_batch_end(self) -> None:
        while self.unsent_reads and self._has_room():
            call = self.unsent_reads.popleft()
            self._launch(call, Read(self.last_id + 1, tuple(call.commands)))
        if self.unsent_writes:
            self._launch_writes()
        if not self.sent:
            if self.ticking:
                self.ticking = False
                self.cancel_timer("retry")
        elif not self.ticking:
            self._start_retry_timer()

    def _has_room(self) -> bool:
        return len(self.sent) < WINDOW and sum(c.size for c in self.sent.values()) < BYTES_IN_FLIGHT

    def _launch_writes(self) -> None:
        requests = [call.request for call in self.sent.values()]
        # A write that meets an expired session is left in doubt, so an idle one is not used again.
        if not self.session or self.now - self.session_used_us > self.settings.session_us // 2:
            if not any(type(request) is OpenSession for request in requests):
                opening = OpenSession(self.last_id + 1, self.settings.session_us)
                self._launch(Call(self.unsent_writes[-1].deadline_us), opening)
            return
        unanswered = [request.sequence for request in requests if type(request) is Write]
        floor = min(unanswered, default=self.last_sequence + 1)
        while self.unsent_writes and self.last_sequence + 1 < floor + WINDOW and self._has_room():
            call = self.unsent_writes.popleft()
            self.last_sequence += 1
            self.observe("submitted", self.session, self.last_sequence, call.operations)
            commands = tuple(call.commands)
            self._launch(
                call, Write(self.last_id + 1, self.session, self.last_sequence, floor, commands)
            )

    def _launch(self, call: Call, request: Request) -> None:
        self.last_id, call.request = request.id, request
        self.sent[request.id] = call
        if not self.pausing:
            self._ask(call)

    def _ask(self, call: Call) -> None:
        assert call.request
        call.asked, call.overdue = self.target, False
        self.send(self.target, call.request)

    # Answers

    def _answered(self, id: int) -> Call | None:
        call = self.sent.pop(id, None)
        if call is not None:
            self.heard, self.misses, self.silences = True, 0, 0
        return call

    def on_session_opened(self, server: str, opened: SessionOpened) -> None:
        if self._answered(opened.id):
            self.session, self.session_used_us = opened.session, self.now

    def on_answer(self, server: str, answer: Answer) -> None:
        call = self._answered(answer.id)
        if call is None:
            return
        wrote = type(call.request) is Write
        if type(call.request) is Write and call.request.session == self.session:
            self.session_used_us = self.now
        for operation, result in zip(call.operations, answer.results, strict=False):
            try:
                self.complete(operation, *unpack(result))
            except (ValueError, TypeError) as error:  # such as a map whose keys are maps
                self.complete(operation, "info", f"the result cannot be unpacked: {error}")
        if (done := len(answer.results)) < len(call.operations):
            rest = Call(call.deadline_us, call.operations[done:], call.commands[done:], call.size)
            (self.unsent_writes if wrote else self.unsent_reads).appendleft(rest)

    def on_refused(self, server: str, refused: Refused) -> None:
        if call := self._answered(refused.id):
            self._end(call, "fail", refused.reason)

    def on_session_expired(self, server: str, expired: SessionExpired) -> None:
        if call := self._answered(expired.id):
            if type(call.request) is Write and call.request.session == self.session:
                self.session = 0
            self._end(call, "info", "the session expired before the write was answered")

    def _end(self, call: Call, outcome: Outcome, reason: str) -> None:
        for operation in call.operations:
            self.complete(operation, outcome, reason)

    # Finding the leader

    def on_redirect(self, server: str, redirect: Redirect) -> None:
        call = self.sent.get(redirect.id)
        if call is None or call.asked != server:
            return
        self.servers = tuple(dict.fromkeys(self.servers + redirect.servers))
        call.asked = None
        if server == self.target:
            self._try(redirect.leader or self._next_server())
        elif not self.pausing:
            self._ask(call)

    def on_busy(self, server: str, busy: Busy) -> None:
        call = self.sent.get(busy.id)
        if call is not None and call.asked == server:
            call.asked, self.heard = None, True
            self._pause()

    def on_unreachable(self, sender: str, unreachable: Unreachable) -> None:
        if unreachable.server == self.target:
            for call in self.sent.values():
                call.asked = None
            self._try(self._next_server())

    def on_meet(self, sender: str, meet: Meet) -> None:
        super().on_meet(sender, meet)
        self.target, self.turn = self.servers[0], 0

    def _next_server(self) -> str:
        # In turn, and not after the target: redirects to a dead leader must not starve a server.
        self.turn = (self.turn + 1) % len(self.servers)
        if self.servers[self.turn] == self.target:
            self.turn = (self.turn + 1) % len(self.servers)
        return self.servers[self.turn]

    def _try(self, server: str) -> None:
        self.target = server
        self.misses += 1
        if self.misses > 2:
            self._pause()  # there may be no leader for a while
        else:
            self._ask_again()

    def _pause(self) -> None:
        if not self.pausing:
            self.pausing = True
            self.set_timer("pause", self.settings.pause_us)

    def _ask_again(self) -> None:
        for call in self.sent.values():
            if call.asked != self.target:
                self._ask(call)

    def on_timer(self, name: str) -> None:
        if name == "pause":
            self.pausing = False
        else:
            self.ticking = False
            self._give_up_late_calls()
            self._retry_overdue_calls()
        self._ask_again()

    def _start_retry_timer(self) -> None:
        self.ticking, self.heard = True, False
        for call in self.sent.values():
            call.overdue = True
        unsent = [queue[0] for queue in (self.unsent_reads, self.unsent_writes) if queue]
        deadline_us = min(call.deadline_us for call in (*self.sent.values(), *unsent))
        # Backing off keeps a cluster that is merely slow from drowning in copies.
        period_us = self.settings.retry_us << min(self.silences // len(self.servers), 2)
        self.set_timer("retry", max(0, min(period_us, deadline_us - self.now)))

    def _retry_overdue_calls(self) -> None:
        overdue = [call for call in self.sent.values() if call.overdue]
        for call in overdue:
            call.asked = None
        if overdue and not self.heard:
            self.silences += 1
            self.target = self._next_server()

    def _give_up_late_calls(self) -> None:
        reason = f"{UNANSWERED} within {self.settings.timeout_us / 1e6:g} s"
        for id, call in list(self.sent.items()):
            if call.deadline_us <= self.now:
                del self.sent[id]
                self._end(call, "info" if type(call.request) is Write else "fail", reason)
                if call.asked == self.target and not self.heard:
                    self.target = self._next_server()
        for queue in (self.unsent_reads, self.unsent_writes):
            while queue and queue[0].deadline_us <= self.now:
                self._end(queue.popleft(), "fail", reason)
