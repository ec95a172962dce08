"""Gets past the point where no cut works, by trying edits at random and cutting again."""

from random import Random

from raftlab.nemesis.shrink.cuts import cut_leaves
from raftlab.nemesis.shrink.draft import Draft
from raftlab.nemesis.shrink.edits import EDITS
from raftlab.nemesis.shrink.rehearsal import STRICTLY, Fill, Manner
from raftlab.nemesis.shrink.retelling import retell
from raftlab.nemesis.shrink.trials import Trials

PATIENCE = 200  # steps of work without a gain, for each pair of the draft's moves
RETELLING_SHARE = 0.3
LONG_SHOT_SHARE = 0.2  # of the results that look no better, and are cut all the same


def search(trials: Trials, draft: Draft) -> None:
    random, seen, gained_at = Random(0), {draft.shape()}, trials.work
    while draft.moves and trials.work - gained_at < PATIENCE * len(draft) ** 2:
        result = trials.attempt(*_propose(draft, random))
        if result is None:
            continue
        shape = result.shape()
        if shape == draft.shape():
            draft = result  # a change that is neutral now may help a later one
        elif shape not in seen and (_promises(result, draft) or random.random() < LONG_SHOT_SHARE):
            result = cut_leaves(trials, result)
            seen |= {shape, result.shape()}
            if len(result) < len(draft):
                gained_at = trials.work
            if len(result) <= len(draft):
                draft = result


def _propose(draft: Draft, random: Random) -> tuple[Draft, Manner]:
    if random.random() < RETELLING_SHARE:
        return retell(draft, random), STRICTLY
    for edit in random.choices(EDITS, k=random.choice((1, 1, 2, 2, 3))):
        draft = edit(draft, random) if draft.moves else draft
    fill, reach = random.choice(list(Fill)), random.choice((5, 15, len(draft)))
    return draft, Manner(fill, reach, borrows=random.random() < 0.5)


def _promises(result: Draft, draft: Draft) -> bool:
    return (
        len(result) < len(draft)
        or len(result.causes()) < len(draft.causes())
        or result.plan.nodes < draft.plan.nodes
    )
