"""Messages that are lost, duplicated or late, those of clients included."""

from typing import TYPE_CHECKING

from raftlab.nemesis.script import Script

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack


def _single_out(attack: "Attack", fault: str, shares: tuple[float, ...]) -> tuple[float, str]:
    """The share of messages to strike, and those messages in words.

    Striking a few kinds hard, while the rest flow, reaches states that even noise hardly ever does.
    """
    network, random = attack.lab.network, attack.random
    kinds = [kind for kind in sorted(network.kinds) if random.random() < 0.3]
    if not kinds or random.random() < 0.35:
        network.spared[fault], share = frozenset(), random.choice(shares)
        return share, f"{share:.0%} of messages"
    network.spared[fault], share = (
        frozenset(network.kinds.difference(kinds)),
        random.choice((0.5, 0.8, 1)),
    )
    return share, f"{share:.0%} of {', '.join(kinds)} messages"


def loss(attack: "Attack", target: str) -> Script:
    network = attack.lab.network
    network.loss, messages = _single_out(attack, "loss", (0.05, 0.2, 0.4))
    attack.note("loss", f"{messages} are lost")
    yield attack.span()
    network.loss = 0.0
    attack.note("loss", "no more messages are lost", ends=True)


def duplicate(attack: "Attack", target: str) -> Script:
    network = attack.lab.network
    network.duplication, messages = _single_out(attack, "duplicate", (0.1, 0.4, 0.8))
    # At the longest, a copy turns up several leaders later.
    network.late_us = attack.beats(*attack.random.choice(((0.05, 6), (0.05, 6), (6, 20))))
    attack.note("duplicate", f"{messages} arrive twice")
    yield 2 * attack.span()
    network.duplication = 0.0
    attack.note("duplicate", "no more messages arrive twice", ends=True)


def delay(attack: "Attack", target: str) -> Script:
    yield from attack.random.choice((_scatter, _hold))(attack, target)


def _scatter(attack: "Attack", target: str) -> Script:
    network = attack.lab.network
    network.lateness, messages = _single_out(attack, "delay", (0.1, 0.4, 0.8))
    network.late_us = attack.beats(0.2, 8)
    late = f"up to {network.late_us / 1000:.0f} ms late"
    attack.note("delay", f"{messages} are {late}")
    yield 2 * attack.span()
    network.lateness = 0.0
    attack.note("delay", "no more messages are late", ends=True)


def _hold(attack: "Attack", target: str) -> Script:
    """As TCP does across a brief outage: nothing is lost, and all arrives at once."""
    others = attack.others(target)[: attack.random.choice((1, None, None))]
    inward = [(other, target) for other in others]
    outward = [(target, other) for other in others]
    ways = [("to", inward), ("from", outward)]
    attack.random.shuffle(ways)
    span_us = attack.span()
    until_us = attack.lab.now + span_us
    for way, links in ways[: attack.random.choice((1, 2, 2))]:
        attack.lab.network.held_until.update(dict.fromkeys(links, until_us))
        attack.note("delay", f"messages {way} {target} are held back")
        yield span_us // 20
    yield max(0, until_us - attack.lab.now)
    attack.note("delay", f"the held messages of {target} are let go", ends=True)
