"""What a world holds at one step, as plain data."""

from collections import deque
from collections.abc import Mapping, Set
from copy import deepcopy
from enum import Enum
from typing import Any

import attrs
import msgspec

from raftlab.transport.wal import Damaged
from raftlab.transport.world import Actor, World, is_client

DEEPEST = 12  # a user's node may hold a cycle


def state_of(world: World) -> dict[str, Any]:
    flights = [
        {"from": id[0], "to": id[1], "attempt": id[4], "message": _plain(message)}
        for id, message in world.flights.items()
    ]
    actors = {name: _actor(world, actor) for name, actor in world.actors.items()}
    return {"time": world.now, "actors": actors, "in_flight": flights}


def _actor(world: World, actor: Actor) -> dict[str, Any]:
    node = actor.node
    fields = node and {k: v for k, v in vars(node).items() if k not in node.HOST_FIELDS}
    return {
        "volatile": _plain(fields),
        "timers": dict(actor.timers),
        "unconfirmed": _plain(actor.requests),
        "durable": None if is_client(actor.name) else _durable(world, actor),
    }


def _durable(world: World, actor: Actor) -> dict[str, Any]:
    """What real recovery finds after a power cut that spares nothing unsynced."""
    disk = deepcopy(actor.disk)
    disk.cut_power(lambda size: 0)
    try:
        records, parts = world.system.storage(disk, world.system.codec).recover()
    except Damaged as refusal:
        return {"damaged": str(refusal)}
    return {"records": _plain(records), "snapshot_bytes": sum(map(len, parts))}


def _plain(value: Any, depth: int = 0) -> Any:
    if isinstance(value, Enum):
        return value.name.lower()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if depth > DEEPEST:
        return "..."
    if isinstance(value, Mapping):
        return {str(key): _plain(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple | deque | Set):
        items = sorted(value, key=repr) if isinstance(value, Set) else value
        return [_plain(each, depth + 1) for each in items]
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    fields = _fields(value)
    return repr(value) if fields is None else {type(value).__name__: _plain(fields, depth + 1)}


def _fields(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    return getattr(value, "__dict__", None)
