"""Break a real cluster, then replay the failure exactly."""

from importlib import import_module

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
