"""The end of a run: heal a majority, then everything, and give the nodes time to recover."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from raftlab.nemesis.recovery import Goal
from raftlab.nemesis.script import Script
from raftlab.transport.steps import NEMESIS, Deadline, Heal, Link, Probe
from raftlab.transport.world import is_client

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack

GOAL_BEATS = 75
PROBES_PER_BEAT = 3


def heal(attack: "Attack", target: str | None = None) -> Script:
    """The target is left out of the first majority, if the others suffice."""
    lab = attack.lab
    lab.network.calm()
    for name in _servers(attack):
        lab.set_clock(name, 1.0)
        lab.set_disk(name)
    if "partition" in attack.plan.faults and attack.protocol.majority_recovers(attack.plan.options):
        healed = attack.survey.draw_majority(attack.random, target)
        if len(healed) < len(attack.survey.everyone()):
            yield from recover(attack, healed, _broken_links(attack, healed))
    yield from recover(attack)


def _servers(attack: "Attack") -> list[str]:
    names = dict.fromkeys((*attack.names, *attack.survey.everyone()))
    return [name for name in names if not is_client(name)]


def _broken_links(attack: "Attack", healed: Sequence[str]) -> list[Link]:
    """A link to a broken node works one way at most.

    So it may disturb the healed, but cannot lead some of them while the others hear nothing.
    """
    cut: list[Link] = []
    for a, b in combinations(_servers(attack), 2):
        if a not in healed or b not in healed:
            cut += attack.random.choice(([(a, b), (b, a)], [(a, b), (b, a)], [(a, b)], [(b, a)]))
    return cut


def recover(attack: "Attack", healed: Sequence[str] = (), cut: Sequence[Link] = ()) -> Script:
    """Tend these nodes, or all members, until they have met each goal or missed its deadline."""
    lab, recovery = attack.lab, attack.judge.recovery
    lab.network.partition(cut)
    lab.mark(Heal(lab.now, NEMESIS, tuple(healed), tuple(cut)))
    spares: dict[str, str] = {}
    while goal := recovery.goal:
        deadline = lab.now + GOAL_BEATS * attack.beat_us
        if goal is Goal.SERVE:
            attack.clients.scripts.spawn(attack.clients.finish())
        while recovery.goal is goal and lab.now < deadline:
            _revive(attack, healed or attack.survey.everyone())
            if not healed:
                _replace_and_dismiss(attack, spares)
            yield attack.beat_us // PROBES_PER_BEAT
            if recovery.goal is goal and goal is not Goal.SERVE:
                lab.mark(Probe(lab.now, NEMESIS))
        if recovery.goal is goal:
            lab.mark(Deadline(lab.now, NEMESIS))
        attack.clients.end()


def _revive(attack: "Attack", names: Sequence[str]) -> None:
    for name in names:
        if name not in attack.survey.damaged:
            attack.lab.resume(name)
            attack.lab.start(name)


def _replace_and_dismiss(attack: "Attack", spares: dict[str, str]) -> None:
    survey, everyone = attack.survey, attack.survey.everyone()
    for name in _servers(attack):
        if name not in everyone:
            attack.lab.kill(name, counted=False)
    lost = [name for name in survey.members() if name in survey.damaged]
    for name in lost:
        if name not in spares:
            spares[name] = attack.fresh_name("n")
    if lost and survey.leader:
        attack.lab.command(survey.leader, survey.replacement(lost, [spares[name] for name in lost]))
