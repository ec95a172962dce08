"""Disks that are slow, fill up, fail to sync, or rot."""

from typing import TYPE_CHECKING

from raftlab.nemesis.script import Script

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack


def disk(attack: "Attack", target: str) -> Script:
    lab, trouble = attack.lab, attack.random.choice(("slow", "slow", "full", "sync", "damage"))
    if trouble == "damage" and attack.survey.can_lose(target):
        attack.note("disk", f"a byte on the disk of {target} is damaged")
        lab.damage(target)
        yield from attack.restart(target, attack.beats(0.01, 1))
        attack.note("disk", f"{target} is asked to start", ends=True)
        return
    if trouble == "full":
        attack.note("disk", f"the disk of {target} is full")
        lab.set_disk(target, failure="full")
    elif trouble == "sync":
        attack.note("disk", f"the next sync of {target} fails")
        lab.set_disk(target, failure="sync")
    else:
        delay_us = attack.beats(0.05, 2)
        attack.note("disk", f"the disk of {target} takes {delay_us / 1000:.0f} ms to write")
        lab.set_disk(target, delay_us)
    yield attack.span()
    lab.set_disk(target)
    attack.note("disk", f"the disk of {target} works again", ends=True)
