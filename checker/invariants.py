"""Raft's safety properties (Figure 3), checked from what the nodes observe, across restarts."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import Protocol

import attrs

from raftlab.checker.violation import Auditor

PROPERTIES = {
    "one-vote-per-term": "A node votes for at most one candidate in a term.",
    "election-safety": "A term has at most one leader, ever.",
    "election-quorum": "A leader was voted for by a majority.",
    "log-matching": "Logs that share an entry are the same up to it.",
    "acknowledgement": "A leader counts only what a follower said of its log, in its term.",
    "leader-completeness": "No node that lacks a committed entry is, or could be, elected.",
    "quorum-overlap": "No change of members allows two majorities that do not meet.",
    "state-machine-safety": "Nodes commit the same entries and reach the same state.",
    "monotonicity": "A running node's term, vote, commit index and applied index never go back.",
    "durability": "A committed entry is stored by a majority, and no restart loses it there.",
    "exactly-once": "A write is executed at one index only, and before it is answered.",
}

Names = Sequence[str]


class Entry(Protocol):
    @property
    def term(self) -> int: ...


class Head(Protocol):
    @property
    def index(self) -> int: ...
    @property
    def entry(self) -> Entry: ...


@attrs.define
class Replica:
    """The auditor's own picture of a node. With log matching, terms identify entries."""

    base: int = 0
    terms: list[int] = attrs.Factory(lambda: [0])  # of the entries from `base` on
    groups: tuple[Names, ...] = ()  # of voters; a quorum is a majority of each
    term: int = 0
    vote: str | None = None  # given in this term and this life
    commit: int = 0
    applied: int = 0
    acknowledged: int = 0

    def last_index(self) -> int:
        return self.base + len(self.terms) - 1

    def term_at(self, index: int) -> int | None:
        return self.terms[index - self.base] if 0 <= index - self.base < len(self.terms) else None

    def recency(self) -> tuple[int, int]:
        return self.terms[-1], self.base + len(self.terms) - 1

    def is_quorum(self, names: Collection[str]) -> bool:
        for group in self.groups:
            if 2 * sum(map(names.__contains__, group)) <= len(group):
                return False
        return bool(self.groups)


def distinct_subsets(names: Names, groups: Sequence[Collection[str]]) -> Iterator[list[str]]:
    """Names that are in the same groups count alike, so one subset stands for all of its shape."""
    alike: dict[tuple[bool, ...], list[str]] = {}
    for name in names:
        alike.setdefault(tuple(name in group for group in groups), []).append(name)
    prefixes = ([kind[:size] for size in range(len(kind) + 1)] for kind in alike.values())
    return (sorted(name for part in parts for name in part) for parts in product(*prefixes))


class RaftAuditor(Auditor):
    def __init__(self, cluster: Sequence[str]) -> None:
        super().__init__(cluster)
        self.replicas: dict[str, Replica] = {}
        self.votes: dict[int, dict[str, set[str]]] = {}  # by term and voter
        self.leaders: dict[int, str] = {}
        self.entries: dict[tuple[int, int], tuple[int, Entry]] = {}  # with the term before each
        self.acknowledged: dict[tuple[int, str], int] = {}  # the most, by term and node
        self.committed = [0]  # the term of each committed entry
        self.committed_in: dict[int, int] = {}  # the highest index that each term committed
        self.states: dict[int, int] = {}
        self.executed: dict[tuple[int, int], int] = {}
        # Each operation's session and sequence number; several if it was sent as several writes.
        self.writes: dict[int, list[tuple[int, int]]] = {}

    # Elections

    def on_term(self, node: str, term: int) -> None:
        replica = self.replicas[node]
        if term < replica.term:
            self.report("monotonicity", f"{node} went back from term {replica.term} to {term}")
        replica.term, replica.vote = term, None

    def on_following(self, node: str, leader: str, term: int, voted_for: str | None) -> None:
        vote = self.replicas[node].vote
        if vote not in (None, voted_for):
            self.report("monotonicity", f"{node} took back its vote for {vote} in term {term}")

    def on_voted(self, node: str, term: int, candidate: str) -> None:
        chosen = self.votes.setdefault(term, {}).setdefault(node, set())
        if chosen and candidate not in chosen:
            both = f"{min(chosen)} and {candidate}"
            self.report("one-vote-per-term", f"{node} voted for both {both} in term {term}")
        chosen.add(candidate)
        if term == self.replicas[node].term:
            self.replicas[node].vote = candidate

    def on_elected(self, node: str, term: int) -> None:
        replica = self.replicas[node]
        if self.leaders.setdefault(term, node) != node:
            both = f"{self.leaders[term]} and {node}"
            self.report("election-safety", f"{both} were both elected in term {term}")
        voters = sorted(name for name, chosen in self.votes.get(term, {}).items() if node in chosen)
        if not replica.is_quorum(voters):
            who = ", ".join(voters) or "nobody"
            self.report("election-quorum", f"{node} took term {term} with only the votes of {who}")
        owed = max((index for past, index in self.committed_in.items() if past < term), default=0)
        if self._lacks(replica, owed):
            message = f"{node} was elected in term {term} without the committed entry {owed}"
            self.report("leader-completeness", message)

    def on_configured(
        self, node: str, index: int, term: int, voters: Names, outgoing: Names, learners: Names
    ) -> None:
        replica = self.replicas[node]
        replica.groups = tuple(group for group in (voters, outgoing) if group)
        if term == replica.term and self.leaders.get(term) == node and index > replica.commit:
            self._check_overlap(node, index, term)

    def _check_overlap(self, leader: str, index: int, term: int) -> None:
        """A leader's new quorums must meet those of everyone who could still be elected."""
        replicas = self.replicas
        own = replicas[leader]
        voters = {voter for group in own.groups for voter in group}
        willing = {name for name in voters if name not in replicas or replicas[name].term <= term}
        for name, rival in replicas.items():
            if rival.groups == own.groups or index < rival.base or rival.term_at(index) == term:
                continue
            backers = self._backers(rival)
            if not rival.is_quorum(backers):
                continue
            free = willing - {name}
            choices = distinct_subsets(backers, [free, *own.groups, *rival.groups])
            for some in filter(rival.is_quorum, choices):
                if own.is_quorum(rest := free.difference(some)):
                    commit = f"{leader} could commit entry {index} on {', '.join(sorted(rest))}"
                    elect = f"{name}, which lacks it, could be elected by {', '.join(some)}"
                    self.report("quorum-overlap", f"{commit}, while {elect}")
                    return

    def _backers(self, rival: Replica) -> list[str]:
        """The voters whose logs would let them vote for this node."""
        replicas, recency = self.replicas, rival.recency()
        voters = sorted({voter for group in rival.groups for voter in group})
        return [v for v in voters if v not in replicas or replicas[v].recency() <= recency]

    def _lacks(self, replica: Replica, index: int) -> bool:
        return index >= replica.base and replica.term_at(index) != self.committed[index]

    # Logs

    def on_appended(self, node: str, first: int, entries: Sequence[Entry]) -> None:
        terms = self.replicas[node].terms
        for index, entry in enumerate(entries, first):
            link = (terms[-1], entry)
            if self.entries.setdefault((index, entry.term), link) != link:
                message = f"{node} and another log differ at or just before entry {index}"
                self.report("log-matching", f"{message}, yet both have it from term {entry.term}")
            terms.append(entry.term)

    def on_truncated(self, node: str, first: int) -> None:
        replica = self.replicas[node]
        # An outdated leader may overwrite what it cannot know to be committed.
        known = (index for term, index in self.committed_in.items() if term <= replica.term)
        if first <= max(known, default=0) and not self._lacks(replica, first):
            self.report("durability", f"{node} erased the committed entry {first} from its log")
        del replica.terms[max(1, first - replica.base) :]
        replica.acknowledged = min(replica.acknowledged, first - 1)

    def on_acknowledged(self, node: str, index: int) -> None:
        replica = self.replicas[node]
        if index > replica.last_index():
            self.report("durability", f"{node} acknowledged entry {index}, which it does not have")
        elif index > replica.acknowledged:
            replica.acknowledged = index
        if index > self.acknowledged.get((replica.term, node), 0):
            self.acknowledged[replica.term, node] = index
            self._check_agreement(node, replica, index)

    def _check_agreement(self, node: str, replica: Replica, index: int) -> None:
        name = self.leaders.get(replica.term, node)
        leader = self.replicas[name]
        terms = {leader.term_at(index), replica.term_at(index)} - {None}
        if leader.term == replica.term and len(terms) > 1:
            message = f"{node} acknowledged entry {index}, but its leader {name} has another one"
            self.report("acknowledgement", message)

    def on_counting(self, leader: str, round: int, counted: Sequence[tuple[str, int, int]]) -> None:
        """With each follower's last entry and last round of heartbeats, as the leader has them."""
        term = self.replicas[leader].term
        for name, index, answered in counted:
            if index > self.acknowledged.get((term, name), 0):
                message = f"{leader} counts on {name} for entry {index}, which {name} has not"
                self.report("acknowledgement", f"{message} acknowledged in term {term}")
            if answered > round:
                message = f"{leader} counts an answer of {name} to heartbeat {answered}"
                self.report("acknowledgement", f"{message}, but has sent {round} in term {term}")

    def on_fell_short(self, node: str, last_index: int, expected: int) -> None:
        message = (
            f"the log of {node} ends at {last_index}, yet its leader counts on it for {expected}"
        )
        self.report("durability", message)

    def on_installed(self, node: str, head: Head, kept: Sequence[Entry]) -> None:
        replica = self.replicas[node]
        if replica.term_at(head.index) != head.entry.term:
            replica.acknowledged = min(replica.acknowledged, replica.commit)
        elif replica.acknowledged > head.index + len(kept):
            message = f"{node} dropped entry {replica.acknowledged}, which it had acknowledged"
            self.report("durability", f"{message}, for a snapshot that ends at {head.index}")
        self._begin_log(node, replica, head, kept)

    def on_recovered(self, node: str, term: int, head: Head, entries: Sequence[Entry]) -> None:
        before = self.replicas.get(node, Replica())
        index = before.acknowledged
        replica = self.replicas[node] = Replica(term=term, acknowledged=index)
        self._begin_log(node, replica, head, entries)
        terms = {before.term_at(index), replica.term_at(index)} - {None}
        if replica.last_index() < index or len(terms) > 1:
            message = f"{node} restarted without entry {index}, which it had acknowledged"
            self.report("durability", message)

    def _begin_log(self, node: str, replica: Replica, head: Head, entries: Sequence[Entry]) -> None:
        replica.base, replica.terms = head.index, [head.entry.term]
        if head.index >= len(self.committed) or self._lacks(replica, head.index):
            message = f"{node} has a snapshot up to an entry {head.index} that was never committed"
            self.report("state-machine-safety", message)
        self.on_appended(node, head.index + 1, entries)
        if head.index < replica.commit:
            self.report("monotonicity", f"{node} went back to a snapshot at entry {head.index}")
        replica.commit = replica.applied = head.index

    # Commitment

    def on_committed(self, node: str, index: int) -> None:
        replica, known = self.replicas[node], len(self.committed) - 1
        if index < replica.commit:
            self.report("monotonicity", f"{node} took back the commit of entry {replica.commit}")
        replica.commit = index
        if index > replica.last_index():
            self.report("state-machine-safety", f"{node} committed entry {index} without having it")
        elif self._lacks(replica, min(index, known)):
            message = f"{node} committed another entry {min(index, known)} than an earlier node did"
            self.report("state-machine-safety", message)
        elif index > known >= replica.base:
            self.committed += replica.terms[known + 1 - replica.base : index + 1 - replica.base]
            self.committed_in[replica.term] = index
            self._check_copies(node, index)
            self._check_rivals(node, index)

    def _check_copies(self, committer: str, index: int) -> None:
        holders = [
            name
            for name, replica in self.replicas.items()
            if replica.acknowledged >= index and not self._lacks(replica, index)
        ]
        if not self.replicas[committer].is_quorum(holders):
            who = ", ".join(holders) or "nobody"
            self.report("durability", f"{committer} committed entry {index}, stored only by {who}")

    def _check_rivals(self, committer: str, index: int) -> None:
        """An entry is safe only if nobody who lacks it has a log that a quorum would vote for."""
        for name, rival in self.replicas.items():
            if self._lacks(rival, index) and rival.is_quorum(backers := self._backers(rival)):
                message = f"{committer} committed entry {index}, but {name} lacks it and could"
                who = ", ".join(backers)
                self.report("leader-completeness", f"{message} be elected by {who} and erase it")

    def on_applied(self, node: str, index: int) -> None:
        replica = self.replicas[node]
        if index < replica.applied:
            self.report("monotonicity", f"{node} applied entry {index} after {replica.applied}")
        if index > replica.commit:
            self.report("state-machine-safety", f"{node} applied the uncommitted entry {index}")
        replica.applied = index

    def on_state(self, node: str, index: int, digest: int) -> None:
        if self.states.setdefault(index, digest) != digest:
            message = f"after entry {index}, the state of {node} differs from an earlier replica's"
            self.report("state-machine-safety", message)

    # Clients

    def on_submitted(self, client: str, session: int, sequence: int, ids: Sequence[int]) -> None:
        for id in ids:
            self.writes.setdefault(id, []).append((session, sequence))

    def on_completed(self, client: str, id: int, outcome: str, result: object = None) -> None:
        if outcome == "ok" and id in self.writes and self._ran_at(id) is None:
            self.report(
                "exactly-once", f"{client} was told that a write happened, but it never ran"
            )

    def on_executed(self, node: str, session: int, sequence: int, index: int) -> None:
        first = self.executed.setdefault((session, sequence), index)
        if first != index:
            write = f"write {sequence} of session {session}"
            self.report("exactly-once", f"{write} ran at entry {first}, and on {node} at {index}")

    def commit_order(self) -> Sequence[int]:
        ran = {id: index for id in self.writes if (index := self._ran_at(id)) is not None}
        return sorted(ran, key=ran.__getitem__)

    def _ran_at(self, id: int) -> int | None:
        return min((self.executed[w] for w in self.writes[id] if w in self.executed), default=None)
