"""A run as numbered sentences, in the protocol's own words."""

from collections import defaultdict
from copy import copy

import attrs

from raftlab.nemesis.run import Run, stage
from raftlab.transport import steps


@attrs.frozen
class Line:
    number: int  # from 1
    actor: str
    text: str
    steps: tuple[int, ...]  # indexes into `run.steps`

    def __str__(self) -> str:
        return f"{self.number:3}. {self.text}"


def tell(run: Run) -> list[Line]:
    judge, world = stage(run.plan)
    for step in run.steps:
        world.apply(copy(step))
    phrases = defaultdict(list)
    for index, _, observation in judge.log or ():
        if phrase := judge.protocol.phrase(observation):
            phrases[index].append(phrase)
    lines: list[Line] = []
    for index, step in enumerate(run.steps):
        if isinstance(step, steps.Deliver):
            phrases[index].insert(0, f"gets {step.kind} from {step.sender}")
        if phrases[index]:
            text = f"{step.actor} {', '.join(phrases[index])}."
            lines.append(Line(len(lines) + 1, step.actor, text, (index,)))
    return lines
