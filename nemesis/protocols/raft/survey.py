"""Tracks which of Raft's configurations are, or may yet be, in force."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from raftlab.nemesis.survey import Survey
from raftlab.node.contract import Message
from raftlab.node.raft.messages import Reconfigure, TimeoutNow


class Seen(NamedTuple):
    term: int
    at: int  # its index in the log
    voters: Sequence[str]
    outgoing: Sequence[str]
    learners: Sequence[str]

    def names(self) -> list[str]:
        return list(dict.fromkeys((*self.voters, *self.outgoing, *self.learners)))


class RaftSurvey(Survey):
    def __init__(self, cluster: Sequence[str]) -> None:
        super().__init__(cluster)
        self._term = 0
        self._terms: dict[str, int] = {}
        self._settled = Seen(0, 0, cluster, (), ())
        self._pending: dict[tuple[int, int], Seen] = {}
        self._everyone: list[str] | None = None  # kept, since each fault and client asks for it

    def on_elected(self, node: str, *details: object) -> None:
        (term,) = details
        if isinstance(term, int) and term >= self._term:
            self._term = term
            super().on_elected(node)

    def on_term(self, node: str, term: int, *details: object) -> None:
        self._terms[node] = term

    on_recovered = on_term

    def promotion(self, name: str) -> Message:
        """It stands at once, and wins only if its log is good enough."""
        return TimeoutNow(self._terms.get(name, 0))

    def on_configured(self, node: str, index: int, term: int, *groups: Sequence[str]) -> None:
        seen = Seen(term, index, *groups)
        if self._may_commit(seen):
            self._pending[term, index], self._everyone = seen, None

    def on_settled(self, node: str, index: int, term: int, *groups: Sequence[str]) -> None:
        """The leader of `term` has committed in it, and so has its latest configuration."""
        if (term, index) >= self._settled[:2]:
            self._settled, self._everyone = Seen(term, index, *groups), None
            self._pending = {key: s for key, s in self._pending.items() if self._may_commit(s)}

    def _may_commit(self, seen: Seen) -> bool:
        return seen.at > self._settled.at and seen.term >= self._settled.term

    def _in_force(self) -> list[Seen]:
        return [self._settled, *self._pending.values()]

    def members(self) -> list[str]:
        return self._settled.names()

    def everyone(self) -> list[str]:
        if self._everyone is None:
            names = (name for seen in self._in_force() for name in seen.names())
            self._everyone = list(dict.fromkeys(names))
        return self._everyone

    def suffices(self, names: Collection[str]) -> bool:
        # A learner may be made a voter at any moment, and be needed from then on.
        return all(
            all(name in names for name in seen.learners)
            and all(
                2 * sum(name in names for name in group) > len(group)
                for group in (seen.voters, seen.outgoing)
                if group
            )
            for seen in self._in_force()
        )

    def can_lose(self, name: str) -> bool:
        return self.suffices(set(self.everyone()) - self.damaged - {name})

    def replacement(self, lost: Sequence[str], fresh: Sequence[str]) -> Message:
        return Reconfigure(0, tuple((name, "") for name in fresh), tuple(lost))
