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
        self._last_arrival: dict[Link, int] = {}
        self.calm()

    def calm(self) -> None:
        self.loss = self.duplication = self.lateness = 0.0  # each a share of the messages
        self.late_us = 0  # the most by which a late message or a duplicate is late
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

    def route(self, link: Link, now: int) -> DropReason | tuple[int, ...]:
        """Why the message is dropped, or when each of its copies arrives."""
        random = self.random
        if self.cut and self.blocks(link):
            return "cut-at-send"
        if self.loss and random() < self.loss:
            self.took_effect["loss"] += 1
            return "lost"
        arrival = now + int(self.latency_us * (0.5 + random()))
        if self.held_until and self.held_until.get(link, 0) > now:
            self.took_effect["delay"] += 1
            arrival += self.held_until[link] - now
        elif self.lateness and random() < self.lateness:
            self.took_effect["delay"] += 1
            arrival += self._extra_us()
        elif arrival < self._last_arrival.get(link, 0):
            arrival = self._last_arrival[link]  # only faults reorder a link
        else:
            self._last_arrival[link] = arrival
        if self.duplication and random() < self.duplication:
            self.took_effect["duplicate"] += 1
            return arrival, arrival + self._extra_us()
        return (arrival,)

    def _extra_us(self) -> int:
        share = self.random()
        return int(self.late_us * share * share * share)  # mostly short, at times very long
