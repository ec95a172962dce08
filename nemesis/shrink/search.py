"""Gets past the point where no cut works, by trying edits at random and cutting again."""

from random import Random

from raftlab.nemesis.shrink.cuts import cut_coarsely, cut_leaves
from raftlab.nemesis.shrink.draft import Draft
from raftlab.nemesis.shrink.edits import EDITS
from raftlab.nemesis.shrink.hunting import hunt
from raftlab.nemesis.shrink.rehearsal import STRICTLY, Fill, Manner
from raftlab.nemesis.shrink.retelling import retell
from raftlab.nemesis.shrink.trials import Trials

PATIENCE = 200  # steps of work without a gain, for each pair of the draft's moves
PAGE_MOVES = 80  # while a draft is longer, other runs are worth a try
HUNTING_SHARE = 0.5  # of the work
RETELLING_SHARE = 0.3
LONG_SHOT_SHARE = 0.2  # of the results that look no better, and are cut all the same


def search(trials: Trials, draft: Draft) -> None:
    seen, gained_at, hunting_work = {draft.shape()}, trials.work, 0
    began = trials.work
    while draft.moves and trials.work - gained_at < PATIENCE * len(draft) ** 2:
        before = trials.work
        if len(draft) > PAGE_MOVES and hunting_work < HUNTING_SHARE * (before - began):
            found = hunt(trials, draft)
            result = found and cut_coarsely(trials, found)
            hunting_work += trials.work - before
        else:
            result = _edit_and_cut(trials, draft, seen)
        if result is not None and len(result) <= len(draft):
            gained_at = trials.work if len(result) < len(draft) else gained_at
            draft = result  # a change that is neutral now may help a later one


def _edit_and_cut(trials: Trials, draft: Draft, seen: set[int]) -> Draft | None:
    result = trials.attempt(*_propose(draft, trials.random))
    if result is None or (shape := result.shape()) == draft.shape():
        return result
    if shape in seen or not (_promises(result, draft) or trials.random.random() < LONG_SHOT_SHARE):
        return None
    result = cut_leaves(trials, result)
    seen |= {shape, result.shape()}
    return result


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
