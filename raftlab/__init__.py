"""Break a real cluster, then replay the failure exactly."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # type checkers cannot follow `_HOMES`
    from raftlab.blocking import BlockingStore as BlockingStore
    from raftlab.blocking import connect_blocking as connect_blocking
    from raftlab.checker.api import check as check
    from raftlab.client import Store as Store
    from raftlab.client import connect as connect
    from raftlab.node.machine import Refusal as Refusal
    from raftlab.node.machine import StateMachine as StateMachine
    from raftlab.transport.errors import BadInput as BadInput
    from raftlab.transport.tcp.caller import CallFailed as CallFailed
    from raftlab.transport.tcp.caller import DidNotHappen as DidNotHappen
    from raftlab.transport.tcp.caller import MayHaveHappened as MayHaveHappened
    from raftlab.transport.tcp.tls import Tls as Tls

# Names load on first use, so that `raftlab check` never pays for trio.
_HOMES: dict[str, str] = {
    "connect": "raftlab.client",
    "Store": "raftlab.client",
    "connect_blocking": "raftlab.blocking",
    "BlockingStore": "raftlab.blocking",
    "CallFailed": "raftlab.transport.tcp.caller",
    "DidNotHappen": "raftlab.transport.tcp.caller",
    "MayHaveHappened": "raftlab.transport.tcp.caller",
    "Tls": "raftlab.transport.tcp.tls",
    "BadInput": "raftlab.transport.errors",
    "StateMachine": "raftlab.node.machine",
    "Refusal": "raftlab.node.machine",
    "Scenario": "raftlab.nemesis.scenario",
    "check": "raftlab.checker.api",
    "Result": "raftlab.checker.result",
    "Operation": "raftlab.checker.operation",
    "BadHistory": "raftlab.checker.operation",
    "Model": "raftlab.checker.models.custom",
    "Call": "raftlab.checker.models.custom",
    "ILLEGAL": "raftlab.checker.machine",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'raftlab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
