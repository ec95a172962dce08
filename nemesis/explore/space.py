"""The graph that a search walks: whole states, each a few small numbers, and the moves between.

Few parts of a state are new, so the code under test runs once for each pair of a part and an
input. Every later time, the move is a handful of look-ups.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from raftlab.nemesis.explore.actions import Action, FinishWrite, Receive, Restart, Tell, TimeOut
from raftlab.nemesis.explore.actors import Actors
from raftlab.nemesis.explore.origin import Origin
from raftlab.nemesis.explore.prelude import invocation, last_id
from raftlab.nemesis.explore.quotas import Left, Quotas, spend
from raftlab.nemesis.explore.shelf import Memo
from raftlab.nemesis.explore.verdicts import BROKEN, News, Verdicts
from raftlab.nemesis.judge import Judge
from raftlab.node.client import Invoke
from raftlab.transport.errors import choose
from raftlab.transport.world import World, is_client

# The auditor, the history, each actor, the messages in flight, and the quotas.
State = tuple[int, int, tuple[int, ...], tuple[int, ...], Left]


class Move(NamedTuple):
    place: int  # of its actor in the state
    action: int
    counter: int | None = None  # the quota that pays for it
    consumes: bool = False  # the action is a message's arrival, which takes it out of flight


def is_broken(state: State) -> bool:
    return state[0] == BROKEN or state[1] == BROKEN


class Space:
    def __init__(self, origin: Origin) -> None:
        judge, world = origin.enact()
        self._scenario = scenario = origin.scenario
        self._places = {name: place for place, name in enumerate(world.actors)}
        servers = [name for name in self._places if not is_client(name)]
        self.quotas = Quotas(scenario, self._places, servers)
        news = News(origin.plan)
        self._actors = Actors(origin, self._places, world.now, news)
        self._verdicts = Verdicts(origin.plan, world.now, news)
        self.operations = _operations(origin, judge)
        self._commands = [
            self._move(Tell(name, message), counter)
            for (name, message), counter in zip(
                scenario.commands, self.quotas.commands, strict=True
            )
        ]
        self._invocations = Memo(self._next_invocations)
        self._own_moves = Memo(self._moves_of_actor)
        self._arrivals = Memo(self._moves_of_flight)
        self._outcomes = Memo(self._actors.outcome)
        self._audits = Memo(self._verdicts.audit_after)
        self._histories = Memo(self._verdicts.history_after)
        self._spent = Memo(spend)
        self.root = self.state_of(judge, world, self.quotas.full)
        if judge.conclude() == "invalid":
            self.root = (BROKEN, *self.root[1:])

    def state_of(self, judge: Judge, world: World, left: Left) -> State:
        return (
            self._verdicts.audits.number(judge.auditor),
            self._verdicts.histories.number(judge.history),
            tuple(self._actors.number(world.actors[name]) for name in self._places),
            self._actors.flights(world),
            left,
        )

    def action_of(self, move: Move) -> Action:
        action = self._actors.actions.thaw(move.action)
        return replace(action, keep=not move.consumes) if isinstance(action, Receive) else action

    def successors(self, state: State) -> Iterator[tuple[Move, State]]:
        audit, history, actors, flights, left = state
        for move in self._moves(history, actors, flights):
            place, action, counter, consumes = move
            if counter is not None and not left[counter]:
                continue
            outcome = self._outcomes[actors[place], action]
            if outcome is None:
                continue
            local, sent, for_auditor, for_history = outcome
            next_actors, next_flights = list(actors), [*flights, *sent]
            next_actors[place] = local
            if consumes:
                next_flights.remove(action)
            next_flights.sort()
            successor = (
                audit if for_auditor is None else self._audits[audit, for_auditor],
                history if for_history is None else self._histories[history, for_history],
                tuple(next_actors),
                tuple(next_flights),
                left if counter is None else self._spent[left, counter],
            )
            yield move, successor

    def _moves(self, history: int, actors: tuple[int, ...], flights: tuple[int, ...]) -> list[Move]:
        moves = self._invocations[history] + self._commands
        for flight in dict.fromkeys(flights):
            moves += self._arrivals[flight]
        for local in actors:
            moves += self._own_moves[local]
        return moves

    def _next_invocations(self, number: int) -> list[Move]:
        history, moves = self._verdicts.histories.thaw(number), []
        for client, invokes in self.operations.items():
            waiting = [invoke for invoke in invokes if invoke.id not in history.positions]
            if waiting and not any(history.is_open(invoke.id) for invoke in invokes):
                moves.append(self._move(Tell(client, waiting[0])))
        return moves

    def _moves_of_flight(self, flight: int) -> list[Move]:
        place = self._places[self._actors.actions.thaw(flight).actor]
        arrival, copy = Move(place, flight, None, True), Move(place, flight, self.quotas.duplicates)
        return [arrival, copy] if self._scenario.duplicates else [arrival]

    def _moves_of_actor(self, number: int) -> list[Move]:
        name, node, requests, timers, *_ = self._actors.locals.thaw(number)
        moves = [self._move(FinishWrite(name))] if requests else []
        for timer in timers:
            counter = self.quotas.for_timeout(name, timer)
            if counter is not None and self._scenario.call("may_time_out", node, timer):
                moves.append(self._move(TimeOut(name, timer), counter))
        if not is_client(name) and (counter := self.quotas.for_crash(name)) is not None:
            moves += [self._move(Restart(name, n), counter) for n in range(len(requests) + 1)]
        return moves

    def _move(self, action: Action, counter: int | None = None) -> Move:
        place = choose("node in the scenario", action.actor, self._places)
        return Move(place, self._actors.actions.number(action), counter)


def _operations(origin: Origin, judge: Judge) -> dict[str, list[Invoke]]:
    """Ids are fixed beforehand, so they do not depend on the order of events."""
    id, invokes = last_id(judge), {}
    for client, operations in origin.scenario.operations.items():
        invokes[client] = [invocation(judge, each, n) for n, each in enumerate(operations, id + 1)]
        id += len(operations)
    return invokes
