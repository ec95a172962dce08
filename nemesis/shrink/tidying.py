"""Changes that leave a draft as long as it was, and make it easier to read."""

from collections.abc import Iterator

import attrs
from msgspec.structs import replace

from raftlab.nemesis.shrink.cuts import simplify
from raftlab.nemesis.shrink.draft import Draft, Move
from raftlab.nemesis.shrink.names import number_clients
from raftlab.nemesis.shrink.trials import Trials
from raftlab.transport import steps
from raftlab.transport.world import is_client


def tidy(trials: Trials, draft: Draft) -> Draft:
    draft = simplify(trials, draft)
    for change in (number_clients, _start_together, _hurry):
        draft = trials.no_longer(draft, change(draft))
    for index in range(len(draft)):
        for edited in _confirm_at_once(draft, index):
            draft = trials.no_longer(draft, edited)
    return draft


def _start_together(draft: Draft) -> Draft:
    firsts = {move.step.actor: move for move in reversed(draft.moves)}
    starts = {name: move for name, move in firsts.items() if type(move.step) is steps.Start}
    rest = [move for move in draft.moves if move is not starts.get(move.step.actor)]
    names = sorted(starts, key=lambda name: (is_client(name), len(name), name))
    return draft.with_moves([*(starts[name].at(0) for name in names), *rest])


def _hurry(draft: Draft) -> Draft:
    """With true clocks and no waiting, time passes only while a timer runs out."""
    plan = replace(draft.plan, faults=tuple(f for f in draft.plan.faults if f != "clock"))
    moves = [move.at(0).changed(skew=0) for move in draft.moves]
    return attrs.evolve(draft, plan=plan, moves=moves)


def _confirm_at_once(draft: Draft, index: int) -> Iterator[Draft]:
    """A write and its confirmation then share a line of the story."""
    moves: list[Move] = list(draft.moves)
    if index >= len(moves) or type(moves[index].step) is not steps.Confirm:
        return
    confirm = moves.pop(index)
    last = max(i for i in range(index) if moves[i].step.actor == confirm.step.actor)
    if last + 1 < index:
        moves.insert(last + 1, confirm.at(moves[last].step.time))
        yield draft.with_moves(moves)
