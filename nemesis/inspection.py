"""What a world holds at one step, as plain data."""

import sys
from collections import deque
from collections.abc import Mapping, Set
from copy import deepcopy
from enum import Enum
from typing import Any

import attrs
import msgspec

from raftlab.node.contract import Message, Node
from raftlab.transport.wal import Damaged
from raftlab.transport.world import Actor, World, is_client

DEEPEST = 12  # a user's node may hold a cycle
_SCALARS = frozenset((type(None), bool, int, float, str))


def state_of(world: World) -> dict[str, Any]:
    flights = [
        {"from": id[0], "to": id[1], "attempt": id[4], "message": plain(message)}
        for id, message in world.flights.items()
    ]
    actors = {name: _actor(world, actor) for name, actor in world.actors.items()}
    return {"time": world.now, "actors": actors, "in_flight": flights}


def _actor(world: World, actor: Actor) -> dict[str, Any]:
    return {
        "volatile": plain(actor.node and fields_of(actor.node)),
        "timers": dict(actor.timers),
        "unconfirmed": plain(actor.requests),
        "durable": None if is_client(actor.name) else _durable(world, actor),
    }


def fields_of(node: Node) -> dict[str, Any]:
    return {name: value for name, value in vars(node).items() if name not in node.HOST_FIELDS}


def recover(world: World, actor: Actor) -> tuple[list[Message], list[bytes]]:
    """What real recovery finds after a power cut that spares nothing unsynced; may be `Damaged`."""
    disk = deepcopy(actor.disk)
    disk.cut_power(lambda size: 0)
    return world.system.storage(disk, world.system.codec).recover()


def _durable(world: World, actor: Actor) -> dict[str, Any]:
    try:
        records, parts = recover(world, actor)
    except Damaged as refusal:
        return {"damaged": str(refusal)}
    return {"records": plain(records), "snapshot_bytes": sum(map(len, parts))}


def plain(value: Any, most: int = sys.maxsize, depth: int = 0) -> Any:
    """Of a collection with more than `most` items, only the last so many are kept."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Enum):
        return value.name.lower()
    if depth > DEEPEST:
        return "..."
    if isinstance(value, Mapping):
        pairs = {str(key): plain(value[key], most, depth + 1) for key in list(value)[-most:]}
        return pairs if len(value) <= most else {"...": f"{len(value) - most} more", **pairs}
    if isinstance(value, list | tuple | deque | Set):
        items = sorted(value, key=repr) if isinstance(value, Set) else list(value)
        last = [plain(each, most, depth + 1) for each in items[-most:]]
        return last if len(items) <= most else [f"... {len(items) - most} more", *last]
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    if (fields := _fields(value)) is None:
        return repr(value)
    return {type(value).__name__: {k: plain(v, most, depth + 2) for k, v in fields.items()}}


def _fields(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    return getattr(value, "__dict__", None)
