"""Handing leadership to a chosen follower (thesis §3.10)."""

from collections.abc import Mapping, Sequence
from typing import Any

from raftlab.node.raft.messages import Answer, Refused, TimeoutNow, Transfer
from raftlab.node.raft.progress import Progress
from raftlab.node.raft.snapshots import Snapshots


class Transfers(Snapshots):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.transferring = False  # writes wait, so that the successor can catch up
        self.successor: str | None = None  # until it has been told to stand

    def on_transfer(self, client: str, transfer: Transfer) -> None:
        if not self._admits(client, transfer.id):
            return
        successor, voters = transfer.successor, self.configuration.voters
        if successor not in voters:
            reason = f"{successor!r} is not a voter; choose from: {', '.join(voters)}"
            self.send(client, Refused(transfer.id, reason))
            return
        self.send(client, Answer(transfer.id))
        if successor != self.name:
            self.transferring, self.successor = True, successor
            self.set_timer("transfer", self.settings.election_us)
            self._follower_advanced(successor, self.followers[successor])

    def _is_busy(self) -> bool:
        return self.transferring or super()._is_busy()

    def _follower_advanced(self, follower: str, progress: Progress) -> None:
        if follower == self.successor and progress.match == self.log.last_index:
            self.successor = None
            self.observe("handing-over", follower)
            self.send(follower, TimeoutNow(self.term))

    def on_timeout_now(self, leader: str, order: TimeoutNow) -> None:
        if self._follows(leader, order.term) and self._may_stand():
            self.observe("took-over", self.term + 1)
            self._campaign()

    def on_transfer_timer(self) -> None:
        self.observe("transfer-abandoned", self.term)
        self._end_transfer()

    def _stop_leading(self) -> None:
        super()._stop_leading()
        self.cancel_timer("transfer")
        self._end_transfer()

    def _end_transfer(self) -> None:
        self.transferring, self.successor = False, None
