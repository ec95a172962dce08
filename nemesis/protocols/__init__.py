"""The registry of protocols."""

import sys
from functools import cache
from importlib import import_module

from raftlab.nemesis.protocol import Protocol
from raftlab.transport import loading
from raftlab.transport.errors import BadInput, choose

# Each module holds a record named PROTOCOL.
BUILT_IN = {
    "raft": "raftlab.nemesis.protocols.raft",
    "quorum": "raftlab.nemesis.protocols.quorum",
    "primary": "raftlab.nemesis.protocols.primary",
}
OUTSIDE = {"etcd": "raftlab.nemesis.protocols.etcd"}

# Records that were handed over as objects. Loading their files again would make other classes.
_GIVEN: dict[str, Protocol] = {}
_UNNAMED = "unnamed-"


def is_unnamed(reference: str) -> bool:
    return reference.startswith(_UNNAMED)


def reference_to(protocol: str | Protocol) -> str:
    """What a plan calls the record: FILE.py:NAME if some module has it as a global."""
    if isinstance(protocol, str):
        return protocol
    if not isinstance(protocol, Protocol):
        raise BadInput(f"{protocol!r:.100} is not a raftlab.Protocol")
    for reference, given in _GIVEN.items():
        if given is protocol:
            return reference
    reference = _home_of(protocol) or f"{_UNNAMED}{len(_GIVEN) + 1}"
    _GIVEN[reference] = protocol
    find.cache_clear()  # the name may have stood for another record
    return reference


def _home_of(protocol: Protocol) -> str | None:
    built_in = {module: name for name, module in BUILT_IN.items()}
    # Other modules may have imported it, and a script among them would run again if loaded.
    likely = (*built_in, protocol.server.__module__)
    for title in sorted(sys.modules, key=lambda title: (title not in likely, title == "__main__")):
        names = getattr(sys.modules[title], "__dict__", {})
        for name, value in names.items():
            if value is protocol and str(file := names.get("__file__")).endswith(".py"):
                return built_in.get(title) or loading.absolute(f"{file}:{name}")
    return None


def is_file(reference: str) -> bool:
    return ":" in reference or reference.endswith(".py")


@cache
def find(reference: str, bug: str | None = None) -> Protocol:
    """A built-in protocol by its name, or a user's as FILE.py:NAME."""
    found: object
    if reference in _GIVEN:
        found = _GIVEN[reference]
    elif is_file(reference):
        found = loading.load(reference)
    else:
        found = import_module(
            choose("protocol", reference, BUILT_IN | OUTSIDE | {"FILE.py:NAME": ""})
        ).PROTOCOL
    if not isinstance(found, Protocol):
        raise BadInput(f"{reference} is a {type(found).__name__}, not a raftlab.Protocol")
    if bug is not None and bug not in found.bugs:
        for other in BUILT_IN:
            if bug in find(other).bugs:
                raise BadInput(
                    f"{bug} is a bug of {other}, not of {found.name}: add --protocol {other}"
                )
    return found.with_bug(bug)
