"""The registry of protocols."""

from functools import cache
from importlib import import_module

from raftlab.nemesis.protocol import Protocol
from raftlab.transport import loading
from raftlab.transport.errors import BadInput, choose

# Each module holds a record named PROTOCOL.
BUILT_IN = {
    "raft": "raftlab.nemesis.protocols.raft",
}


def is_file(reference: str) -> bool:
    return ":" in reference or reference.endswith(".py")


@cache
def find(reference: str, bug: str | None = None) -> Protocol:
    """A built-in protocol by its name, or a user's as FILE.py:NAME."""
    if is_file(reference):
        found = loading.load(reference)
    else:
        found = import_module(
            choose("protocol", reference, BUILT_IN | {"FILE.py:NAME": ""})
        ).PROTOCOL
    if not isinstance(found, Protocol):
        raise BadInput(f"{reference} is a {type(found).__name__}, not a raftlab.Protocol")
    return found.with_bug(bug)
