"""Who belongs to the cluster, and what counts as a majority of it."""

from collections.abc import Callable, Collection

from raftlab.node.contract import Message


class Configuration(Message):
    voters: tuple[str, ...] = ()
    outgoing: tuple[str, ...] = ()  # the former voters, whose majority a joint change also needs
    learners: tuple[str, ...] = ()  # they get the log, and become voters once they have it
    addresses: tuple[tuple[str, str], ...] = ()
    retired: tuple[str, ...] = ()  # never admitted again, since they may have forgotten a vote

    def groups(self) -> tuple[tuple[str, ...], ...]:
        return self.voters, self.outgoing, self.learners

    def members(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.voters + self.outgoing + self.learners))

    def has_vote(self, name: str) -> bool:
        return name in self.voters or name in self.outgoing

    def locate(self, name: str) -> str:
        """What a client calls this member: its address, or its name where there are none."""
        return dict(self.addresses).get(name, name)

    def agreed(self, reached: Callable[[str], int]) -> int:
        """The highest number that a majority has reached, on both sides of a joint change."""
        agreed = sorted(map(reached, self.voters))[(len(self.voters) - 1) // 2]
        if self.outgoing:
            return min(agreed, sorted(map(reached, self.outgoing))[(len(self.outgoing) - 1) // 2])
        return agreed

    def is_quorum(self, names: Collection[str]) -> bool:
        return bool(self.voters and self.agreed(names.__contains__))
