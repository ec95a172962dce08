"""Messages that are lost, duplicated or late, those of clients included."""

from typing import TYPE_CHECKING

from raftlab.nemesis.script import Script

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack


def loss(attack: "Attack", target: str) -> Script:
    network = attack.lab.network
    network.loss = attack.random.choice((0.02, 0.1, 0.2, 0.4))
    attack.note("loss", f"{network.loss:.0%} of messages are lost")
    yield attack.span()
    network.loss = 0.0
    attack.note("loss", "no more messages are lost", ends=True)


def duplicate(attack: "Attack", target: str) -> Script:
    network = attack.lab.network
    network.duplication = attack.random.choice((0.05, 0.3, 0.8))
    network.late_us = attack.beats(0.02, 6)
    attack.note("duplicate", f"{network.duplication:.0%} of messages arrive twice")
    yield 2 * attack.span()
    network.duplication = 0.0
    attack.note("duplicate", "no more messages arrive twice", ends=True)


def delay(attack: "Attack", target: str) -> Script:
    yield from attack.random.choice((_scatter, _scatter, _hold))(attack, target)


def _scatter(attack: "Attack", target: str) -> Script:
    network = attack.lab.network
    network.lateness = attack.random.choice((0.05, 0.3, 0.8))
    network.late_us = attack.beats(0.05, 8)
    late = f"up to {network.late_us / 1000:.0f} ms late"
    attack.note("delay", f"{network.lateness:.0%} of messages are {late}")
    yield 2 * attack.span()
    network.lateness = 0.0
    attack.note("delay", "no more messages are late", ends=True)


def _hold(attack: "Attack", target: str) -> Script:
    """As TCP does across a brief outage: nothing is lost, and all arrives at once."""
    others = attack.others(target)[: attack.random.choice((1, None, None))]
    inward = [(other, target) for other in others]
    outward = [(target, other) for other in others]
    way, links = attack.random.choice(
        (("to", inward), ("from", outward), ("to and from", inward + outward))
    )
    span_us = attack.span()
    attack.lab.network.held_until.update(dict.fromkeys(links, attack.lab.now + span_us))
    attack.note("delay", f"messages {way} {target} are held back")
    yield span_us
    attack.note("delay", f"messages {way} {target} are let go", ends=True)
