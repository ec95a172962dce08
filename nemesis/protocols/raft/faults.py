"""What an operator may do to a Raft cluster at the worst moment."""

from typing import TYPE_CHECKING

from raftlab.nemesis.script import Script
from raftlab.node.raft.messages import Transfer

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack

MOST_MEMBERS = 7


def membership(attack: "Attack", target: str) -> Script:
    """Asks for a few changes in a row, without waiting to see what came of each."""
    random, survey = attack.random, attack.survey
    growth, haste = random.choice((0.0, 0.0, 0.5, 1.0)), random.choice((0.002, 0.002, 0.1, 1.0))
    fewest = random.choice((1, 2, 3, 3))
    dismissed: list[str] = []
    if survey.former_leader and random.random() < 0.8:
        _ask_for_change(attack, survey.former_leader, growth, fewest, [])
    for _ in range(random.choice((1, 1, 2, 3, 5))):
        dismissed += _ask_for_change(attack, survey.leader or target, growth, fewest, dismissed)
        yield attack.beats(haste / 2, haste)
    attack.note("membership", "no more changes are asked for", ends=True)


def _ask_for_change(
    attack: "Attack", leader: str, growth: float, fewest: int, gone: list[str]
) -> list[str]:
    """Returns those whose removal it asked for."""
    random, survey = attack.random, attack.survey
    staying = [name for name in survey.everyone() if name not in gone]
    grows = random.random() < growth and len(staying) < MOST_MEMBERS
    grows = grows or len(staying) <= fewest
    # Removing a sound node could leave the damaged ones a majority, for good.
    removable = [name for name in survey.everyone() if name in survey.damaged] or staying
    fresh = [attack.fresh_name("n")] if grows else []
    lost = [random.choice(removable)] if removable and (not grows or random.random() < 0.2) else []
    change = " and ".join(
        [*(f"add {name}" for name in fresh), *(f"remove {name}" for name in lost)]
    )
    attack.note("membership", f"{leader} is told to {change}")
    attack.lab.command(leader, survey.replacement(lost, fresh))
    for name in fresh:
        attack.faults.spawn(_start_if_admitted(attack, name))
    return lost


def _start_if_admitted(attack: "Attack", name: str) -> Script:
    yield attack.beats(0.05, 0.5)
    if name in attack.survey.everyone():
        attack.lab.start(name)


def transfer(attack: "Attack", target: str) -> Script:
    leader = attack.survey.leader or target
    if others := attack.others(leader):
        # A node that leads for the second time may act on what it knew the first time.
        former = attack.survey.former_leader
        heir = former if former in others and attack.random.random() < 0.6 else others[0]
        attack.note("transfer", f"{leader} is told to hand over to {heir}")
        attack.lab.command(leader, Transfer(0, heir))
        yield attack.beat_us
        attack.note("transfer", "the time to hand over is up", ends=True)
