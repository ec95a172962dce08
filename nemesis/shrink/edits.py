"""Edits that reshape a draft. Most lead nowhere; some open the way to further cuts."""

from collections.abc import Callable, Iterator, Sequence
from random import Random

from raftlab.nemesis.shrink.draft import Draft, Move, is_reaction
from raftlab.nemesis.shrink.names import keep_founders, rename
from raftlab.nemesis.shrink.options import alternatives
from raftlab.node.client import Meet
from raftlab.transport import steps
from raftlab.transport.world import is_client

GLIMPSE_MOVES = 200
LIKELY_LEADERS = 2


def fresh_starts(draft: Draft, position: int) -> Iterator[Draft]:
    """The draft from here on, after one timer and a fair scheduler have brought up a cluster.

    If the members have changed by then, those that still take part may become the founders.
    """
    plan, servers = draft.plan, sorted(draft.without(0, position).servers())
    refounds = set(servers) != set(plan.cluster()) and len(servers) in plan.find_protocol().sizes
    for edited in _fresh_starts(draft, position):
        yield edited
        if refounds:
            yield keep_founders(edited, servers)


def _fresh_starts(draft: Draft, position: int) -> Iterator[Draft]:
    """The servers that are busiest next get the timer, since one of them was the leader."""
    before, rest = draft.moves[:position], draft.moves[position:]
    acting = {move.step.actor for move in rest}
    starts = {
        move.step.actor: Move(move.changed(more=False).step, settles_without=())
        for move in before
        if type(move.step) is steps.Start
        and (move.step.actor in acting or not is_client(move.step.actor))
    }
    timer = draft.first_timer()
    if timer is None:
        yield draft.with_moves([*starts.values(), *rest])
        return
    servers = [name for name in starts if not is_client(name)]
    for server in busiest_first(servers, rest[:GLIMPSE_MOVES])[:LIKELY_LEADERS]:
        stir = Move(steps.Timer(before[-1].step.time, server, timer.name), settles_without=())
        yield draft.with_moves([*starts.values(), stir, *rest])


def busiest_first(names: Sequence[str], moves: Sequence[Move]) -> list[str]:
    return sorted(names, key=lambda name: -sum(move.step.actor == name for move in moves))


def _start_afresh(draft: Draft, random: Random) -> Draft:
    return random.choice(list(fresh_starts(draft, random.randrange(len(draft)))) or [draft])


def _stride(draft: Draft, random: Random) -> int:
    """Every order of magnitude is as likely."""
    return int(len(draft) ** random.random())


def _span(draft: Draft, random: Random) -> tuple[int, int]:
    begin = random.randrange(len(draft))
    return begin, begin + _stride(draft, random)


def _all_started(draft: Draft, moves: Sequence[Move]) -> Draft:
    first = {m.step.actor: m for m in reversed(draft.moves) if type(m.step) is steps.Start}
    return draft.with_moves([*(move.at(0) for move in first.values()), *moves])


def _cut_span(draft: Draft, random: Random) -> Draft:
    return _all_started(draft, draft.without(*_span(draft, random)).moves)


def _cut_cause(draft: Draft, random: Random) -> Draft:
    causes = [index for index, move in enumerate(draft.moves) if not is_reaction(move.step)]
    index = random.choice(causes or [0])
    return draft.without(index, index + 1)


def _hand_over(draft: Draft, random: Random) -> Draft:
    """Cut a span, and let two nodes swap parts after it: that undoes a change of leader."""
    servers = draft.servers()
    if len(servers) < 2:
        return draft
    one, other = random.sample(servers, 2)
    begin, end = _span(draft, random)
    rest = draft.moves[begin if random.random() < 0.3 else end :]
    return _all_started(draft, [*draft.moves[:begin], *rename(rest, {one: other, other: one})])


def _merge_actors(draft: Draft, random: Random) -> Draft:
    gone = random.choice(draft.actors() or [""])
    peers = [name for name in draft.actors() if is_client(name) == is_client(gone)]
    return draft.with_moves(rename(draft.moves, {gone: random.choice(peers or [gone])}))


def _reschedule(draft: Draft, random: Random) -> Draft:
    """Leave a span's messages and writes to a fair scheduler, and lose some of its causes."""
    begin, end = _span(draft, random)
    begin = 0 if random.random() < 0.3 else begin
    causes = [
        Move(step, settles_without=())
        for step, *_ in draft.moves[begin:end]
        if not is_reaction(step) and (type(step) is steps.Start or random.random() < 0.7)
    ]
    return _all_started(draft, [*draft.moves[:begin], *causes, *draft.moves[end:]])


def _let_arrive(draft: Draft, random: Random) -> Draft:
    """The harm may show sooner if what one step sent is not lost or late."""
    index, moves = random.randrange(len(draft)), list(draft.moves)
    moves[index] = Move(moves[index].step, settles_without=())
    return _all_started(draft, moves)


def _shift(draft: Draft, random: Random) -> Draft:
    """Take steps sooner or later, so that one write or one message serves for two."""
    begin = random.randrange(len(draft))
    end = begin + random.choice((1, 1, 2, 3, 5))
    rest = draft.without(begin, end).moves
    place = min(len(rest), max(0, begin + random.choice((-1, 1)) * _stride(draft, random)))
    time = rest[place - 1].step.time if place else 0
    block = (move.at(time) for move in draft.moves[begin:end])
    return draft.with_moves([*rest[:place], *block, *rest[place:]])


def _aim_client(draft: Draft, random: Random) -> Draft:
    """Tell a client which server to ask, which spares it redirects and timeouts."""
    moves = draft.moves
    places = [index for index, move in enumerate(moves) if is_client(move.step.actor) and move.sent]
    if not places:
        return draft
    index = random.choice(places)
    step = moves[index].step
    asked = [id[1] for move in moves[index:] if move.step.actor == step.actor for id in move.sent]
    servers = tuple(dict.fromkeys((random.choice(asked), *draft.plan.cluster())))
    meet = Move(steps.Command(step.time, step.actor, Meet(servers), skew=step.skew))
    return draft.with_moves([*moves[:index], meet, *moves[index:]])


def _choose_founders(draft: Draft, random: Random) -> Draft:
    """Fewer nodes, or the same in another order: a client asks n1 unless told otherwise."""
    size = random.choice(
        (draft.plan.nodes, random.choice(draft.smaller_sizes() or [draft.plan.nodes]))
    )
    return keep_founders(draft, random.sample(draft.plan.cluster(), size))


def _change_option(draft: Draft, random: Random) -> Draft:
    return draft.with_options(random.choice(alternatives(draft.plan) or [draft.plan.options]))


EDITS: Sequence[Callable[[Draft, Random], Draft]] = (
    *(_start_afresh, _cut_span, _cut_cause, _hand_over, _merge_actors, _reschedule, _let_arrive),
    *(_shift, _aim_client, _choose_founders, _change_option),
    *(_cut_cause, _choose_founders, _change_option),  # these pay best, so they come twice as often
)
