"""Partitions of every shape."""

from collections.abc import Iterable, Sequence
from itertools import permutations, product
from typing import TYPE_CHECKING

from raftlab.nemesis.script import Script
from raftlab.transport.steps import Link

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack

Shape = tuple[str, list[Link]]


def between(these: Iterable[str], those: Iterable[str]) -> list[Link]:
    return [link for a, b in product(these, those) for link in ((a, b), (b, a))]


def _apart(these: Sequence[str], those: Sequence[str], but: str = "") -> Shape:
    return f"{', '.join(sorted(these))} cut off from {', '.join(sorted(those))}{but}", between(
        these, those
    )


# Each takes the nodes, of which the first is the target.


def _isolate(nodes: Sequence[str]) -> Shape:
    return _apart(nodes[:1], nodes[1:])


def _halves(nodes: Sequence[str]) -> Shape:
    return _apart(nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :])


def _bridge(nodes: Sequence[str]) -> Shape:
    half = len(nodes) // 2
    return _apart(nodes[:half], nodes[half:-1], f", with {nodes[-1]} as a bridge")


def _ring(nodes: Sequence[str]) -> Shape:
    """Every node sees a majority, and no two see the same one."""
    size = len(nodes)
    far = [
        (a, b)
        for a, b in permutations(range(size), 2)
        if min((a - b) % size, (b - a) % size) > (size + 2) // 4
    ]
    return f"a ring of {', '.join(nodes)}", [(nodes[a], nodes[b]) for a, b in far]


def _mute(nodes: Sequence[str]) -> Shape:
    return f"nobody hears {nodes[0]}", [(nodes[0], other) for other in nodes[1:]]


def _deaf(nodes: Sequence[str]) -> Shape:
    return f"{nodes[0]} hears nobody", [(other, nodes[0]) for other in nodes[1:]]


def _one_link(nodes: Sequence[str]) -> Shape:
    return _apart(nodes[:1], nodes[1:2])


_SHAPES = (_isolate, _isolate, _isolate, _halves, _halves, _bridge, _ring, _mute, _deaf, _one_link)


def partition(attack: "Attack", target: str) -> Script:
    network, nodes = attack.lab.network, [target, *attack.others(target)]
    text, links = attack.random.choice(_SHAPES)(nodes)
    if not links:
        text, links = _isolate(nodes)
    if not links:
        return
    stranded = [client for client in attack.clients.names if attack.random.random() < 0.4]
    if stranded and attack.random.random() < 0.4:
        text += f"; {', '.join(stranded)} can reach only {target}"
        links += between(stranded, nodes[1:])
    if attack.random.random() < 0.1:
        text += ", link by link"
        attack.random.shuffle(links)
        stages = [links[:count] for count in range(1, len(links) + 1)]
    else:
        stages = [links]
    attack.note("partition", text, cut=tuple(links))
    for stage in stages:
        network.partition(stage)
        own_cut = network.cut
        yield attack.span() if stage is stages[-1] else 2 * attack.beat_us // len(stages)
        if network.cut is not own_cut:
            return  # a later partition has taken over
    network.partition(())
    attack.note("partition", "the network is whole again", ends=True)
