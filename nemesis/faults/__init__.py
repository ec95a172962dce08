"""The registry of faults that suit any protocol. A protocol's record may add its own."""

from raftlab.nemesis.faults import disks, messages, partitions, processes
from raftlab.nemesis.script import Fault

FAULTS = {
    "partition": Fault(partitions.partition, least_nodes=2, weight=2.0),
    "loss": Fault(messages.loss),
    "duplicate": Fault(messages.duplicate),
    "delay": Fault(messages.delay, weight=1.3),
    "kill": Fault(processes.kill),
    "power-loss": Fault(processes.power_loss, weight=1.3),
    "pause": Fault(processes.pause),
    "clock": Fault(processes.clock),
    "disk": Fault(disks.disk),
}
