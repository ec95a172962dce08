"""Mistakes in votes, terms and handing over."""

from raftlab.node.raft.messages import Ballot, PreVote
from raftlab.node.raft.server import Raft
from raftlab.node.raft.state import CANDIDATE


class DuplicateVoteCounted(Raft):
    """One voter's repeated grant counts twice."""

    def _count_vote(self, voter: str) -> None:
        # Counting a voter twice is the same as counting another one, who never voted.
        silent = [name for name in self.configuration.voters if name not in self.votes]
        super()._count_vote(silent[0] if voter in self.votes and silent else voter)


class StepdownForgetsVote(Raft):
    """A candidate stepping down within a term clears its vote and votes again."""

    def _step_down(self) -> None:
        if self.role is CANDIDATE:
            self.voted_for = None
        super()._step_down()


class TermNotPersisted(Raft):
    """Terms restart at zero, so an outdated log wins and overwrites commits."""

    def _ballot(self) -> Ballot:
        return Ballot(0, None)


class SelfVoteNotPersisted(Raft):
    """A restarted candidate or leader votes again in the same term."""

    def _ballot(self) -> Ballot:
        return Ballot(self.term, None if self.voted_for == self.name else self.voted_for)


class PartialPartitionChurn(Raft):
    """Pre-vote is skipped though it is configured, so a node cut off from the leader deposes it."""

    def _stand(self) -> None:
        self._campaign()


class PrevoteIgnoresHigherTerm(Raft):
    """Rejections never pass on the term, so longer-log and higher-term nodes block each other."""

    def on_pre_vote(self, voter: str, vote: PreVote) -> None:
        if vote.granted:
            super().on_pre_vote(voter, vote)


class TransferFlagStuck(Raft):
    """A re-elected leader still thinks that a transfer is running, and refuses writes."""

    def _stop_leading(self) -> None:
        transferring = self.transferring
        super()._stop_leading()
        self.transferring = transferring
