"""What an operator may do to a Raft cluster at the worst moment."""

from typing import TYPE_CHECKING

from raftlab.nemesis.script import Script
from raftlab.node.raft.messages import Transfer

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack

MOST_MEMBERS = 7


def membership(attack: "Attack", target: str) -> Script:
    random, survey = attack.random, attack.survey
    growth = random.choice((0.2, 0.5, 0.8))
    for _ in range(random.choice((1, 1, 2, 4))):
        everyone = survey.everyone()
        # Removing a sound node could leave the damaged ones a majority, for good.
        removable = [name for name in everyone if name in survey.damaged] or everyone
        grows = len(everyone) < 3 or (len(everyone) < MOST_MEMBERS and random.random() < growth)
        fresh = [attack.fresh_name("n")] if grows else []
        lost = [random.choice(removable)] if not grows or random.random() < 0.2 else []
        leader = survey.leader or target
        change = " and ".join([*(f"add {n}" for n in fresh), *(f"remove {n}" for n in lost)])
        attack.note("membership", f"{leader} is told to {change}")
        attack.lab.command(leader, survey.replacement(lost, fresh))
        for name in fresh:
            attack.lab.start(name)
        yield attack.beats(0.001, 1)
    attack.note("membership", "no more changes are asked for", ends=True)


def transfer(attack: "Attack", target: str) -> Script:
    leader = attack.survey.leader or target
    if others := attack.others(leader):
        attack.note("transfer", f"{leader} is told to hand over to {others[0]}")
        attack.lab.command(leader, Transfer(0, others[0]))
        yield attack.beat_us
        attack.note("transfer", "the time to hand over is up", ends=True)
