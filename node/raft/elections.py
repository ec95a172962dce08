"""Terms and elections (§5.2, §5.4.1), with pre-vote (thesis §9.6).

Only timers are consulted, never the clock, so that a search can try every order of timeouts.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from raftlab.node.contract import Message
from raftlab.node.raft.messages import Outdated, PreVote, RequestPreVote, RequestVote, Vote
from raftlab.node.raft.state import CANDIDATE, FOLLOWER, LEADER, PRE_CANDIDATE, State


class Elections(State):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.votes: set[str] = set()
        self.blocks_election = False

    def on_start(self, records: Sequence[Message], parts: Sequence[bytes]) -> None:
        super().on_start(records, parts)
        self._restart_election_timer()

    # Standing for election

    def on_election_timer(self) -> None:
        if self.leader is not None and self.settings.pre_vote:
            # Every follower gives the leader up at this point, and only then waits its random
            # share, so the first to stand finds the others willing.
            self.leader = None
            self.set_timer("election", self.draw(self.settings.jitter_us))
        elif self._may_stand():
            self._stand()
        else:
            self.leader = None
            self._restart_election_timer()

    def _may_stand(self) -> bool:
        # During a change of members, a node that has no vote by its own log may hold the only
        # log that can win. It finds that out by having to refuse a candidate.
        return self.configuration.has_vote(self.name) or self.blocks_election

    def _stand(self) -> None:
        if not self.settings.pre_vote:
            self._campaign()
            return
        self.role, self.votes, self.blocks_election = PRE_CANDIDATE, set(), False
        self._restart_election_timer()
        self._canvass(RequestPreVote, self.term + 1)
        self._count_vote(self.name)

    def _campaign(self) -> None:
        self._enter_term(self.term + 1)
        self.role, self.voted_for, self.blocks_election = CANDIDATE, self.name, False
        self._save(self._ballot())
        self._restart_election_timer()
        self.when_durable(self._announce_candidacy, self.term)

    def _announce_candidacy(self, term: int) -> None:
        if self.role is CANDIDATE and self.term == term:
            self.observe("voted", term, self.name)
            self._canvass(RequestVote, term)
            self._count_vote(self.name)

    def _canvass(self, kind: type[RequestVote], term: int) -> None:
        request = kind(term, self.log.last_index, self.log.entries[-1].term)
        for member in self.configuration.members():
            if member != self.name and self.configuration.has_vote(member):
                self.send(member, request)

    def on_pre_vote(self, voter: str, vote: PreVote) -> None:
        if not vote.granted:
            self._notice_term(vote.term)
        elif self.role is PRE_CANDIDATE and vote.term == self.term + 1:
            self._count_vote(voter)

    def on_vote(self, voter: str, vote: Vote) -> None:
        self._notice_term(vote.term)
        if vote.granted and self.role is CANDIDATE and vote.term == self.term:
            self._count_vote(voter)

    def _count_vote(self, voter: str) -> None:
        self.votes.add(voter)
        if not self._has_won():
            return
        if self.role is PRE_CANDIDATE:
            self._campaign()
        else:
            self._become_leader()

    def _has_won(self) -> bool:
        return self.configuration.is_quorum(self.votes)

    def _become_leader(self) -> None:
        self.role, self.leader, self.votes = LEADER, self.name, set()
        self.cancel_timer("election")
        self.observe("elected", self.term)

    # Voting

    def on_request_pre_vote(self, candidate: str, request: RequestPreVote) -> None:
        granted = self.leader is None and self._approves_log(request) and request.term > self.term
        self.send(candidate, PreVote(request.term if granted else self.term, granted))

    def on_request_vote(self, candidate: str, request: RequestVote) -> None:
        self._notice_term(request.term)
        free = request.term == self.term and self.voted_for in (None, candidate)
        if self._approves_log(request) and free:
            self.voted_for = candidate
            self._save(self._ballot())
            self._restart_election_timer()
            self.when_durable(self._grant_vote, candidate, self.term)
        else:
            self.observe("denied", request.term, candidate)
            self.send(candidate, Vote(self.term, False))

    def _grant_vote(self, candidate: str, term: int) -> None:
        self.observe("voted", term, candidate)
        self.send(candidate, Vote(term, True))

    def _approves_log(self, request: RequestVote) -> bool:
        own = (self.log.entries[-1].term, self.log.last_index)
        if (request.last_term, request.last_index) >= own:
            return True
        self.blocks_election = not self.configuration.has_vote(self.name)
        return False

    # Following

    def _follows(self, leader: str, term: int) -> bool:
        """Take note of a message from a leader, and say whether its term still runs."""
        if term != self.term or self.leader != leader:
            if term < self.term:
                self.send(leader, Outdated(self.term))
                return False
            self._notice_term(term)
            self._step_down()
            self.leader, self.blocks_election = leader, False
            self.observe("following", leader, term, self.voted_for)
        self._restart_election_timer()
        return True

    def on_outdated(self, sender: str, outdated: Outdated) -> None:
        self._notice_term(outdated.term)

    def _notice_term(self, term: int) -> None:
        if term > self.term:
            self._step_down()
            self._enter_term(term)
            self._save(self._ballot())

    def _enter_term(self, term: int) -> None:
        self.term, self.voted_for, self.leader, self.votes = term, None, None, set()
        self.observe("term", term)

    def _step_down(self) -> None:
        if self.role is LEADER:
            self._stop_leading()
        self.role, self.leader, self.votes = FOLLOWER, None, set()

    def _stop_leading(self) -> None:
        self.leader = None
        self.observe("deposed", self.term)
        self._restart_election_timer()

    def _restart_election_timer(self) -> None:
        settings = self.settings
        if self.leader is not None and settings.pre_vote:
            self.set_timer("election", settings.election_us)
        else:
            self.set_timer("election", settings.election_us + self.draw(settings.jitter_us))
