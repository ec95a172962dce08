"""What the operator asked of a node, checked before anything is touched."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import attrs

from raftlab.node.contract import OPERATOR
from raftlab.node.kv import KeyValue
from raftlab.node.machine import StateMachine
from raftlab.node.raft.server import Raft
from raftlab.node.raft.settings import Settings
from raftlab.node.values import pack, unpack
from raftlab.transport.errors import BadInput
from raftlab.transport.loading import load
from raftlab.transport.storage import Storage
from raftlab.transport.tcp.address import split_address
from raftlab.transport.tcp.tls import Tls


@attrs.frozen(kw_only=True)
class Plan:
    name: str
    data: Path
    listen: str
    advertise: str
    founders: Mapping[str, str] = attrs.Factory(dict)
    join: Sequence[str] = ()
    cluster_id: str = ""
    machine_type: type[StateMachine] = KeyValue
    tls: Tls | None = None
    election_us: int = Settings().election_us
    bug: str | None = None

    def __attrs_post_init__(self) -> None:
        for name in (self.name, self.cluster_id or self.name, *self.founders):
            _check_name(name)
        for address in (self.listen, *self.join, *self.founders.values()):
            split_address(address)
        if split_address(self.advertise)[0] in ("0.0.0.0", "::"):
            raise BadInput(f"others cannot dial {self.advertise}; give --advertise HOST:PORT")
        if self.founders and self.join:
            raise BadInput("--member founds a cluster and --join enters one; give one of them")
        if self.founders and self.founders.get(self.name) != self.advertise:
            raise BadInput(f"the founders must include --member {self.name}={self.advertise}")
        if len(set(self.founders.values())) < len(self.founders):
            raise BadInput("two members have the same address")

    def parts(self) -> tuple[type[Raft], type[Storage]]:
        """The classes of the node and its storage, with the planted bug if there is one."""
        if self.bug is None:
            return Raft, Storage
        from raftlab.nemesis.protocols.raft import PROTOCOL  # a sound node never loads the lab

        planted = PROTOCOL.with_bug(self.bug)
        if planted.client is not PROTOCOL.client:
            raise BadInput(f"{self.bug} is a bug of the client, so a node cannot have it")
        return cast(type[Raft], planted.server), planted.storage


def _check_name(name: str) -> None:
    if name == OPERATOR or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}", name):
        raise BadInput(
            f"{name!r} cannot be a name; use up to 63 letters, digits, dots, dashes and "
            f"underscores, and not {OPERATOR!r}"
        )


def load_machine(reference: str) -> type[StateMachine]:
    """Tries a snapshot now, since a failure at the first real one would stop every replica."""
    machine_type = load(reference)
    if not (isinstance(machine_type, type) and issubclass(machine_type, StateMachine)):
        raise BadInput(f"{reference} is not a subclass of raftlab.StateMachine")
    try:
        machine_type().restore(unpack(pack(dict(machine_type().snapshot()))))
    except Exception as error:
        raise BadInput(f"{reference} cannot snapshot and restore itself: {error!r}") from None
    return machine_type
