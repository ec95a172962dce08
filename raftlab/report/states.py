"""A server's state as the page shows it: what is in memory, and what a restart would find."""

from collections.abc import Mapping
from typing import Any

from raftlab.nemesis.glance import Glance
from raftlab.nemesis.inspection import fields_of, plain, recover
from raftlab.nemesis.protocol import Protocol
from raftlab.node.contract import Node
from raftlab.transport.world import Actor, World

MOST_ITEMS = 4  # of each collection; `raftlab replay --until` prints them all
MOST_RECORDS = 6
MOST_CHARACTERS = 60  # of each text, and of each fact on a card


class States:
    def __init__(self, protocol: Protocol, world: World) -> None:
        self._protocol, self._world = protocol, world
        self._disks: dict[str, tuple[object, dict[str, Any]]] = {}

    def of(self, name: str) -> dict[str, Any]:
        actor = self._world.actors[name]
        synced = {file: bytes(each.durable) for file, each in actor.disk.durable_files.items()}
        if name not in self._disks or self._disks[name][0] != synced:  # recovery is slow
            self._disks[name] = synced, self._on_disk(actor)
        state = {"memory": None, **self._disks[name][1]}
        if actor.node:
            hosted = {"(timers)": list(actor.timers), "(unconfirmed writes)": actor.requests}
            state["memory"] = self._view(actor.node, fields_of(actor.node) | hosted)
        return state

    def _on_disk(self, actor: Actor) -> dict[str, Any]:
        """Its records, and a glance at a spare node that was started from them."""
        world = self._world
        try:
            records, parts = recover(world, actor)
            node = world.system.server(actor.name, world.cluster, world.options)
            node.now, node.random = world.now, float
            node.on_start(records, parts)
        except Exception as error:  # a damaged log, or the very bug that is being reported
            return {"disk": None, "disk_problem": f"A restart would fail: {error}"}
        fields: dict[str, object] = {"snapshot bytes": sum(map(len, parts))}
        fields["records"] = len(records)
        for age, record in enumerate(reversed(records[-MOST_RECORDS:])):
            fields[f"{age} before it" if age else "newest record"] = record
        return {"disk": self._view(node, fields)}

    def _view(self, node: Node, fields: Mapping[str, object]) -> dict[str, Any]:
        try:
            glance = self._protocol.glance(node)
        except Exception as error:  # a slip in a user's `glance` must not cost them the verdict
            glance = Glance(facts={"glance raised": repr(error)})
        return {
            "role": glance.role,
            "leads": glance.leads,
            "term": glance.term,
            "log": glance.log,
            "facts": _briefly(glance.facts),
            "volatile": _briefly(glance.volatile),
            "fields": {name: _spell(plain(value, MOST_ITEMS)) for name, value in fields.items()},
        }


def _briefly(facts: Mapping[str, object]) -> dict[str, str]:
    return {str(name): _cut(_spell(plain(value, MOST_ITEMS))) for name, value in facts.items()}


def _cut(text: str) -> str:
    """Texts mostly grow at their end, so that is kept."""
    return text if len(text) <= MOST_CHARACTERS else f"…{text[-MOST_CHARACTERS:]}"


def _spell(value: Any) -> str:
    """Plain data on one line. `{"Entry": {"term": 1}}` stands for an object: `Entry(term=1)`."""
    if type(value) is list:
        return f"[{', '.join(map(_spell, value))}]"
    if type(value) is not dict:
        return "none" if value is None else _cut(str(value))
    if len(value) == 1:
        [(name, fields)] = value.items()
        if name[:1].isupper() and type(fields) is dict:
            return f"{name}({', '.join([f'{k}={_spell(v)}' for k, v in fields.items()])})"
    return f"{{{', '.join([f'{k}: {_spell(v)}' for k, v in value.items()])}}}"
