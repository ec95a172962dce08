"""Break a real cluster, then replay the failure exactly."""

from importlib import import_module
from typing import TYPE_CHECKING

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
    "Node": "raftlab.node.contract",
    "Message": "raftlab.node.contract",
    "Client": "raftlab.node.client",
    "Invoke": "raftlab.node.client",
    "SimpleClient": "raftlab.node.calls",
    "Request": "raftlab.node.calls",
    "Response": "raftlab.node.calls",
    "Referral": "raftlab.node.calls",
    "Protocol": "raftlab.nemesis.protocol",
    "OutsideSystem": "raftlab.nemesis.outside.system",
    "Site": "raftlab.nemesis.outside.system",
    "Auditor": "raftlab.checker.violation",
    "Violation": "raftlab.checker.violation",
    "Workload": "raftlab.nemesis.workloads",
    "Register": "raftlab.nemesis.workloads",
    "Fault": "raftlab.nemesis.script",
    "Script": "raftlab.nemesis.script",
    "Attack": "raftlab.nemesis.attack",
    "FAULTS": "raftlab.nemesis.faults",
    "Survey": "raftlab.nemesis.survey",
    "Experiment": "raftlab.nemesis.experiment.words",
    "Stalled": "raftlab.nemesis.experiment.words",
    "Run": "raftlab.nemesis.run",
    "Plan": "raftlab.nemesis.plan",
    "Schedule": "raftlab.nemesis.schedule",
    "follow": "raftlab.nemesis.loose",
    "Start": "raftlab.transport.steps",
    "Deliver": "raftlab.transport.steps",
    "Timer": "raftlab.transport.steps",
    "Command": "raftlab.transport.steps",
    "Confirm": "raftlab.transport.steps",
    "Flush": "raftlab.transport.steps",
    "Crash": "raftlab.transport.steps",
    "Damage": "raftlab.transport.steps",
    "Heal": "raftlab.transport.steps",
    "Probe": "raftlab.transport.steps",
    "Deadline": "raftlab.transport.steps",
    "campaign": "raftlab.campaigns",
    "shrunk": "raftlab.campaigns",
    "story": "raftlab.campaigns",
    "save": "raftlab.campaigns",
    "Simulation": "raftlab.testing",
}

if TYPE_CHECKING:
    from raftlab.blocking import BlockingStore as BlockingStore
    from raftlab.blocking import connect_blocking as connect_blocking
    from raftlab.campaigns import campaign as campaign
    from raftlab.campaigns import save as save
    from raftlab.campaigns import shrunk as shrunk
    from raftlab.campaigns import story as story
    from raftlab.checker.api import check as check
    from raftlab.checker.machine import ILLEGAL as ILLEGAL
    from raftlab.checker.models.custom import Call as Call
    from raftlab.checker.models.custom import Model as Model
    from raftlab.checker.operation import BadHistory as BadHistory
    from raftlab.checker.operation import Operation as Operation
    from raftlab.checker.result import Result as Result
    from raftlab.checker.violation import Auditor as Auditor
    from raftlab.checker.violation import Violation as Violation
    from raftlab.client import Store as Store
    from raftlab.client import connect as connect
    from raftlab.nemesis.attack import Attack as Attack
    from raftlab.nemesis.experiment.words import Experiment as Experiment
    from raftlab.nemesis.experiment.words import Stalled as Stalled
    from raftlab.nemesis.faults import FAULTS as FAULTS
    from raftlab.nemesis.loose import follow as follow
    from raftlab.nemesis.outside.system import OutsideSystem as OutsideSystem
    from raftlab.nemesis.outside.system import Site as Site
    from raftlab.nemesis.plan import Plan as Plan
    from raftlab.nemesis.protocol import Protocol as Protocol
    from raftlab.nemesis.run import Run as Run
    from raftlab.nemesis.scenario import Scenario as Scenario
    from raftlab.nemesis.schedule import Schedule as Schedule
    from raftlab.nemesis.script import Fault as Fault
    from raftlab.nemesis.script import Script as Script
    from raftlab.nemesis.survey import Survey as Survey
    from raftlab.nemesis.workloads import Register as Register
    from raftlab.nemesis.workloads import Workload as Workload
    from raftlab.node.calls import Referral as Referral
    from raftlab.node.calls import Request as Request
    from raftlab.node.calls import Response as Response
    from raftlab.node.calls import SimpleClient as SimpleClient
    from raftlab.node.client import Client as Client
    from raftlab.node.client import Invoke as Invoke
    from raftlab.node.contract import Message as Message
    from raftlab.node.contract import Node as Node
    from raftlab.node.machine import Refusal as Refusal
    from raftlab.node.machine import StateMachine as StateMachine
    from raftlab.testing import Simulation as Simulation
    from raftlab.transport.errors import BadInput as BadInput
    from raftlab.transport.steps import Command as Command
    from raftlab.transport.steps import Confirm as Confirm
    from raftlab.transport.steps import Crash as Crash
    from raftlab.transport.steps import Damage as Damage
    from raftlab.transport.steps import Deadline as Deadline
    from raftlab.transport.steps import Deliver as Deliver
    from raftlab.transport.steps import Flush as Flush
    from raftlab.transport.steps import Heal as Heal
    from raftlab.transport.steps import Probe as Probe
    from raftlab.transport.steps import Start as Start
    from raftlab.transport.steps import Timer as Timer
    from raftlab.transport.tcp.caller import CallFailed as CallFailed
    from raftlab.transport.tcp.caller import DidNotHappen as DidNotHappen
    from raftlab.transport.tcp.caller import MayHaveHappened as MayHaveHappened
    from raftlab.transport.tcp.tls import Tls as Tls
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'raftlab' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted(_HOMES)
