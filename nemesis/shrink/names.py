"""Renames nodes and clients throughout a draft, and makes its cluster smaller."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from raftlab.nemesis.follower import is_invocation
from raftlab.nemesis.shrink.draft import Draft, Move
from raftlab.nemesis.shrink.options import refit
from raftlab.node.client import Meet
from raftlab.transport import steps
from raftlab.transport.steps import Step
from raftlab.transport.world import is_client

Names = Mapping[str, str | None]  # None removes an actor


def keep_founders(draft: Draft, kept: Collection[str]) -> Draft:
    """The draft on a cluster of only these founders, numbered from n1 again."""
    names: dict[str, str | None] = dict.fromkeys(draft.plan.cluster())
    names.update(dict.fromkeys(f"n{number + 1}" for number in range(len(kept))))
    names.update({name: f"n{number}" for number, name in enumerate(kept, 1)})
    plan = replace(draft.plan, nodes=len(kept), options=refit(draft.plan, len(kept)))
    return Draft(plan, rename(draft.moves, names), _renamed_heal(draft.heal, names))


def number_clients(draft: Draft) -> Draft:
    clients = filter(is_client, draft.actors())
    names = {name: f"c{number}" for number, name in enumerate(clients, 1)}
    return draft.with_moves(rename(draft.moves, names))


def rename(moves: Sequence[Move], names: Names) -> list[Move]:
    gone = {name for name, new in names.items() if new is None}
    return [
        move._replace(
            step=_renamed_step(move.step, names),
            sent=[
                (names.get(sender) or sender, names.get(receiver) or receiver, kind, label, attempt)
                for sender, receiver, kind, label, attempt in move.sent
                if receiver not in gone
            ],
        )
        for move in moves
        if not _needs(move.step, gone)
    ]


def _needs(step: Step, gone: set[str]) -> bool:
    if isinstance(step, steps.Command) and isinstance(step.message, Meet):
        return step.actor in gone or gone.issuperset(step.message.servers)
    return step.actor in gone or (isinstance(step, steps.Transit) and step.sender in gone)


def _renamed_step(step: Step, names: Names) -> Step:
    if isinstance(step, steps.Mark):
        return step  # it stays the nemesis's
    step = replace(step, actor=names.get(step.actor, step.actor))
    if isinstance(step, steps.Transit):
        step.sender = names.get(step.sender) or step.sender
    elif isinstance(step, steps.Command) and not is_invocation(step):
        kind = type(step.message)
        with suppress(msgspec.ValidationError):  # it cannot do without a name that is gone
            step.message = msgspec.convert(_renamed(msgspec.to_builtins(step.message), names), kind)
    return step


def _renamed_heal(heal: steps.Heal | None, names: Names) -> steps.Heal | None:
    if heal is None:
        return None
    cut = tuple(tuple(link) for link in _renamed(heal.cut, names) if len(link) == 2)
    return replace(heal, nodes=tuple(_renamed(heal.nodes, names)), cut=cut)


def _renamed(value: Any, names: Names) -> Any:
    if isinstance(value, list | tuple):
        kept = [each for each in value if not isinstance(each, str) or names.get(each, True)]
        return [_renamed(each, names) for each in kept]
    return names.get(value, value) if isinstance(value, str) else value
