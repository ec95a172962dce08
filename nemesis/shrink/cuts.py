"""Passes that take away: the largest cuts first, since a short draft is quick to try."""

from collections.abc import Callable, Hashable, Iterator
from itertools import combinations, islice

from raftlab.nemesis.shrink.draft import Draft, Move
from raftlab.nemesis.shrink.edits import busiest_first, fresh_starts
from raftlab.nemesis.shrink.hunting import hunt
from raftlab.nemesis.shrink.names import keep_founders
from raftlab.nemesis.shrink.options import alternatives
from raftlab.nemesis.shrink.rehearsal import STRICTLY, Fill, Manner
from raftlab.nemesis.shrink.retelling import retell
from raftlab.nemesis.shrink.trials import Trials
from raftlab.node.client import Invoke
from raftlab.transport import steps
from raftlab.transport.world import is_client

PARTS = 32  # a coarse pass cuts no less than this fraction of a draft
SHORTEST_TAIL = 50
LONG_MOVES = 600  # beyond this, a trial for each step or option costs more than it brings
HUGE_MOVES = 4000
# As much work as so many trials of the long draft.
RETELLING_EFFORT, HUNTING_EFFORT = 10, 60
MOST_CLUSTERS_TRIED = 25  # of each size
WORTHWHILE_SHARE = 0.85  # coarse passes repeat while they leave less than this
FILLING = Manner(Fill.ON_DEMAND, reach=100, borrows=True)
PLAIN_VALUES = {
    **dict.fromkeys(("more", "keep", "power_loss"), False),
    **dict.fromkeys(("left", "skew", "changes", "seed"), 0),
    "kept": (),
    "failure": None,
}


def cut_coarsely(trials: Trials, draft: Draft) -> Draft:
    if draft.heal or trials.broken == "linearizable":
        draft = _cut_end(trials, draft)
    hunt_above = HUGE_MOVES  # cuts stay closer to what happened, so they get the first round
    while True:
        before = len(draft)
        draft = _cut_by_retelling(trials, _cut_beginning(trials, draft))
        if len(draft) > hunt_above:
            draft = _cut_by_hunting(trials, draft)
        for group_of in (_client, _timer, _kind):
            draft = _cut_groups(trials, draft, group_of, STRICTLY)
        draft = simplify(trials, _cut_founders(trials, draft))
        if len(draft) <= LONG_MOVES:
            draft = _cut_by_options(trials, draft)
        for size in _sizes(len(draft) // 2, len(draft) // PARTS, 2):
            draft = _cut_each(trials, draft, size)
        draft = _cut_groups(trials, draft, _operation, FILLING)
        if len(draft) >= WORTHWHILE_SHARE * before:
            return cut_leaves(trials, draft)
        hunt_above = LONG_MOVES


def cut_finely(trials: Trials, draft: Draft) -> Draft:
    """Afterwards no single step can go."""
    while (shorter := _cut_each(trials, draft, 1)) is not draft:
        draft = shorter
    return draft


def cut_leaves(trials: Trials, draft: Draft) -> Draft:
    """A quick pass over the steps that cause no later one, in strides that grow on success."""
    end, size = len(draft), 1
    while 0 < end <= LONG_MOVES:
        begin, shorter = max(0, end - size), draft
        if size > 1 or not _has_sequel(draft, begin):
            shorter = trials.shorter(draft, draft.without(begin, end))
        if shorter is not draft:
            draft, end, size = shorter, min(begin, len(shorter)), size * 2
        elif size > 1:
            size = 1
        else:
            end -= 1
    return draft


def simplify(trials: Trials, draft: Draft) -> Draft:
    """Plain steps are easier to read, and make others needless, such as the end of a batch."""
    for field, plain in PLAIN_VALUES.items():
        for size in _sizes(len(draft), len(draft) // PARTS, 4):
            for begin in range(0, len(draft), size):
                moves = list(draft.moves)
                for index, move in enumerate(moves[begin : begin + size], begin):
                    if getattr(move.step, field, plain) != plain:
                        moves[index] = move.changed(**{field: plain})
                if moves != draft.moves:
                    draft = trials.no_longer(draft, draft.with_moves(moves))
    return draft


def _sizes(largest: int, least: int, factor: int) -> Iterator[int]:
    while largest >= max(1, least):
        yield largest
        largest = largest // factor or int(largest > 1)


def _has_sequel(draft: Draft, index: int) -> bool:
    move = draft.moves[index]
    return any(
        (type(step) is steps.Deliver and step.message_id() in move.sent)
        or (type(move.step) is steps.Start and step.actor == move.step.actor)
        for step, *_ in draft.moves[index + 1 :]
    )


def _cut_each(trials: Trials, draft: Draft, size: int) -> Draft:
    """From the end, so that effects go before their causes."""
    end = len(draft)
    while end > 0:
        begin = max(0, end - size)
        draft = trials.shorter(draft, draft.without(begin, end))
        end = min(begin, len(draft))
    return draft


def _cut_end(trials: Trials, draft: Draft) -> Draft:
    """A history or a stall is judged when the run is over, maybe long after it went wrong."""
    passing = 0
    while len(draft) - passing > min(SHORTEST_TAIL, 1 + len(draft) // PARTS):
        middle = (passing + len(draft)) // 2
        shorter = trials.shorter(draft, draft.without(middle, len(draft)))
        passing = middle if shorter is draft else passing
        draft = shorter
    return draft


def _cut_beginning(trials: Trials, draft: Draft) -> Draft:
    tail = SHORTEST_TAIL
    while tail < 0.5 * len(draft):
        for edited in fresh_starts(draft, len(draft) - tail):
            for fill in (Fill.ON_DEMAND, Fill.AT_ONCE):
                shorter = trials.shorter(draft, edited, Manner(fill, reach=tail // 4))
                if shorter is not draft:
                    return shorter
        tail = tail * 3 // 2
    return draft


def _cut_by_retelling(trials: Trials, draft: Draft) -> Draft:
    began = trials.work
    while len(draft) > LONG_MOVES and trials.work - began < RETELLING_EFFORT * len(draft):
        trials.work += len(draft) // 20  # for looking through its causes
        draft = trials.shorter(draft, retell(draft, trials.random))
    return draft


def _cut_by_hunting(trials: Trials, draft: Draft) -> Draft:
    began = trials.work
    while len(draft) > LONG_MOVES and trials.work - began < HUNTING_EFFORT * len(draft):
        found = hunt(trials, draft)
        draft = found if found is not None and len(found) < len(draft) else draft
    return draft


def _operation(move: Move) -> Hashable:
    message = getattr(move.step, "message", None)
    return isinstance(message, Invoke) and (message.id,)


def _client(move: Move) -> Hashable:
    return is_client(move.step.actor) and move.step.actor


def _timer(move: Move) -> Hashable:
    return isinstance(move.step, steps.Timer) and (move.step.name, move.step.actor)


def _kind(move: Move) -> Hashable:
    return move.step.kind if isinstance(move.step, steps.Deliver) else type(move.step)


def _cut_groups(
    trials: Trials, draft: Draft, group_of: Callable[[Move], Hashable], manner: Manner
) -> Draft:
    groups = list(dict.fromkeys(filter(None, map(group_of, draft.moves))))
    for size in _sizes(len(groups), len(groups) // PARTS, 4):
        for begin in range(0, len(groups), size):
            gone = set(groups[begin : begin + size])
            kept = [move for move in draft.moves if group_of(move) not in gone]
            if len(kept) < len(draft):
                draft = trials.shorter(draft, draft.with_moves(kept), manner)
    return draft


def _cut_by_options(trials: Trials, draft: Draft) -> Draft:
    """Without a feature, or with another limit, many steps may no longer apply."""
    for options in alternatives(draft.plan):
        shorter = trials.shorter(draft, draft.with_options(options), FILLING)
        if shorter is not draft:
            return _cut_by_options(trials, shorter)
    return draft


def _cut_founders(trials: Trials, draft: Draft) -> Draft:
    founders = busiest_first(draft.plan.cluster(), draft.moves)
    for size in draft.smaller_sizes():
        for kept in islice(combinations(founders, size), MOST_CLUSTERS_TRIED):
            smaller = keep_founders(draft, sorted(kept))
            for manner in (STRICTLY, FILLING):
                if (result := trials.attempt(smaller, manner)) is not None:
                    return result
    return draft
