"""Find a read or a cas that has no possible writer."""

from collections.abc import Hashable

from raftlab.checker.machine import READ, WRITE, Conflict, Machine
from raftlab.checker.operation import NEVER

_NOBODY = -1


def find_unexplained(machine: Machine) -> Conflict | None:
    """For machines that only READ, WRITE and SWAP.

    An observer's *floor* is the last-called operation that showed another value and returned before
    the observer's call. A writer that returned before the floor's call cannot explain the observer.
    If only an info writer can, one is used up, and the observer takes over as the value's source.
    """
    actions, returns, calls = machine.actions, machine.returns, [*machine.calls, _NOBODY]
    sources: dict[Hashable, int] = {machine.initial: _NOBODY}  # The one that returns last.
    returns = [*returns, _NOBODY]
    spare: dict[Hashable, int] = {}
    users: dict[Hashable, list[int]] = {}
    floors = [_NOBODY] * len(actions)
    latest = runner_up = _NOBODY  # Of those that returned; the runner-up showed another value.
    latest_value = machine.initial
    for moment in machine.moments():
        if moment >= 0:
            kind, needs, gives = actions[moment]
            floors[moment] = runner_up if needs == latest_value else latest
            if kind == READ or (kind != WRITE and needs == gives):
                continue
            if returns[moment] == NEVER:
                spare[gives] = spare.get(gives, 0) + 1
            elif returns[moment] > returns[sources.get(gives, _NOBODY)]:
                sources[gives] = moment
            continue
        index = ~moment
        kind, needs, gives = actions[index]
        if kind != WRITE and (
            needs not in sources or returns[sources[needs]] < calls[floors[index]]
        ):
            used = users.setdefault(needs, [])
            used += floors[index], index
            if not spare.get(needs):
                return _conflict(machine, sources.get(needs), used)
            spare[needs] -= 1
            sources[needs] = index
        value = needs if kind == READ else gives
        if value == latest_value:
            latest = index if index > latest else latest
        elif index > latest:
            latest, latest_value, runner_up = index, value, latest
        elif index > runner_up:
            runner_up = index
    return None


def _conflict(machine: Machine, source: int | None, floors_and_observers: list[int]) -> Conflict:
    *earlier, floor, observer = floors_and_observers
    if earlier:
        return Conflict(observer, [i for i in floors_and_observers if i != _NOBODY])
    if source is None:
        return Conflict(observer, [observer], "nothing had written the value that it needs")
    did = "seen another" if machine.actions[floor][0] == READ else "replaced it"
    gone = f"the operation on line {machine.operations[floor].line} had {did} before this one began"
    if source == _NOBODY:
        return Conflict(observer, [floor, observer], f"it needs the initial value, but {gone}")
    written = f"the value that it needs was last written on line {machine.operations[source].line}"
    return Conflict(observer, [source, floor, observer], f"{written}, and {gone}")
