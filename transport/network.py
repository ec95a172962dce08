"""What befalls each message. The simulator and the TCP proxies ask the same network."""

from collections import Counter
from collections.abc import Iterable
from random import Random

from raftlab.transport.steps import DropReason, Link


class Network:
    def __init__(self, random: Random, latency_us: int = 0) -> None:
        self.random = random.random
        self.latency_us = latency_us  # each message takes from half of this to one and a half
        self.took_effect: Counter[str] = Counter()
        self.kinds: set[str] = set()  # of the messages so far
        self._last_arrival: dict[Link, int] = {}
        self.calm()

    def calm(self) -> None:
        self.loss = self.duplication = self.lateness = 0.0  # each a share of the messages
        self.late_us = 0  # the most by which a late message or a duplicate is late
        self.spared: dict[str, frozenset[str]] = {}  # the kinds that each of these leaves alone
        self.held_until: dict[Link, int] = {}
        self.partition(())

    def partition(self, links: Iterable[Link]) -> None:
        """Cut exactly these directed links."""
        self.cut = frozenset(links)
        self._partition_counted = False

    def blocks(self, link: Link) -> bool:
        if link not in self.cut:
            return False
        if not self._partition_counted:
            self._partition_counted = True
            self.took_effect["partition"] += 1
        return True

    def route(self, link: Link, now: int, kind: str = "") -> DropReason | tuple[int, ...]:
        """Why the message is dropped, or when each of its copies arrives."""
        self.kinds.add(kind)
        if self.cut and self.blocks(link):
            return "cut-at-send"
        if self.loss and self._strikes("loss", self.loss, kind):
            return "lost"
        arrival = now + int(self.latency_us * (0.5 + self.random()))
        if self.held_until and self.held_until.get(link, 0) > now:
            self.took_effect["delay"] += 1
            arrival += self.held_until[link] - now
        if self.lateness and self._strikes("delay", self.lateness, kind):
            arrival += self._extra_us()
        elif arrival < (previous := self._last_arrival.get(link, 0)):
            arrival = previous  # only lateness and duplicates reorder a link
        else:
            self._last_arrival[link] = arrival
        if self.duplication and self._strikes("duplicate", self.duplication, kind):
            return arrival, arrival + self._extra_us()
        return (arrival,)

    def _strikes(self, fault: str, share: float, kind: str) -> bool:
        if self.random() >= share or kind in self.spared.get(fault, ()):
            return False
        self.took_effect[fault] += 1
        return True

    def _extra_us(self) -> int:
        share = self.random()
        return int(self.late_us * share * share)  # mostly short, at times very long
