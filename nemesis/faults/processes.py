"""Processes that die, freeze, or keep bad time."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from raftlab.nemesis.script import Script

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack


def kill(attack: "Attack", target: str) -> Script:
    yield from _outage(attack, target, "kill", "killed", attack.lab.kill)


def power_loss(attack: "Attack", target: str) -> Script:
    yield from _outage(attack, target, "power-loss", "without power", attack.lab.cut_power)


def _outage(
    attack: "Attack", target: str, fault: str, state: str, stop: Callable[[str], None]
) -> Script:
    victims = attack.some(target)
    attack.note(fault, f"{', '.join(victims)} {state}")
    for name in victims:
        stop(name)
    # A node that is back at once still meets the messages that were sent to its last life.
    yield attack.beats(0.0005, 0.05) if attack.random.random() < 0.5 else attack.span()
    for name in victims:
        attack.lab.start(name)
    attack.note(fault, f"{', '.join(victims)} started again", ends=True)


def pause(attack: "Attack", target: str) -> Script:
    victims = attack.some(target)
    attack.note("pause", f"{', '.join(victims)} paused")
    for name in victims:
        attack.lab.pause(name)
    yield attack.span()
    for name in victims:
        attack.lab.resume(name)
    attack.note("pause", f"{', '.join(victims)} resumed", ends=True)


def clock(attack: "Attack", target: str) -> Script:
    random, victims = attack.random, attack.some(target)
    if random.random() < 0.3:
        victims = attack.others(target) or victims  # they all lose patience with it at once
    rate = random.choice((0.3, 0.7, 1.0, 1.0, 1.5, 4.0))
    jump_us = attack.beats(0.5, 20) * random.choice((-1, 1, 1, 1, 0 if rate != 1 else 1))
    change = f"jump by {jump_us / 1000:+.0f} ms and run at {rate:g} times the speed"
    attack.note("clock", f"the clocks of {', '.join(victims)} {change}")
    for name in victims:
        attack.lab.set_clock(name, rate, jump_us)
    yield attack.span()
    for name in victims:
        attack.lab.set_clock(name, 1.0)
    attack.note("clock", f"the clocks of {', '.join(victims)} keep time again", ends=True)
