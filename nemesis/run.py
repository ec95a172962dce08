"""One finished run, and how the simulator makes one."""

from collections import Counter
from hashlib import sha256
from zlib import crc32

import attrs
import msgspec

from raftlab.checker.violation import Violation
from raftlab.nemesis.attack import Attack
from raftlab.nemesis.judge import Judge, Verdict
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.protocols import BUILT_IN
from raftlab.nemesis.watchdog import watchdog
from raftlab.transport import blame
from raftlab.transport.errors import BadInput
from raftlab.transport.simulator import Pace, Simulator
from raftlab.transport.steps import Step
from raftlab.transport.world import World


@attrs.define
class Run:
    judge: Judge
    world: World
    verdict: Verdict
    faults: Counter[str] = attrs.Factory(Counter)  # how often each kind took effect
    doubt: str = "the history was too hard for the checker's budget"  # if the verdict is unknown
    logs: dict[str, str] = attrs.Factory(dict)  # what real processes printed
    shows_in_replay: bool = True  # if not, only its seed brings the violation back

    @property
    def plan(self) -> Plan:
        return self.judge.plan

    @property
    def violation(self) -> Violation | None:
        return self.judge.violation

    @property
    def steps(self) -> list[Step]:
        return self.world.trace

    def trace_hash(self) -> str:
        return _hash(self.steps)

    def history_hash(self) -> str:
        return _hash(self.judge.history.events)


def demand_valid(run: Run) -> None:
    """For tests."""
    __tracebackhide__ = True
    if broken := run.violation:
        raise AssertionError(f"{broken.property}: {broken.message}\n{broken.traceback}".strip())
    if run.verdict != "valid":
        raise AssertionError(f"unknown: {run.doubt}")


def _hash(value: object) -> str:
    return sha256(msgspec.json.encode(value)).hexdigest()[:16]


def hash_of_lines(lines: bytes) -> str:
    """The hash of the list that was written as these lines of JSON."""
    return _hash([msgspec.Raw(line) for line in lines.splitlines()])


def stage(plan: Plan, recorded: bool = True) -> tuple[Judge, World]:
    """An empty world and its judge. Digests and logs take time, and only a kept run needs them."""
    judge = Judge(plan)
    if not judge.protocol.replayable:
        model = judge.history.workload.model
        raise BadInput(
            f"{judge.protocol.name} is an outside system, so its runs can be checked again but not "
            f"replayed or simulated; try: raftlab check RUN/history.jsonl --model {model}"
        )
    return judge, judge.make_world(crc32(msgspec.json.encode(plan)) if recorded else None)


def simulator_for(plan: Plan, world: World) -> Simulator:
    random, beat_us = plan.random("simulator"), plan.find_protocol().beat_us
    pace = Pace(
        latency_us=beat_us // random.choice((40, 100, 400, 1000)),
        disk_us=beat_us // random.choice((40, 100, 400, 2000)),
        batching=random.choice((0.0, 0.0, 0.05, 0.3)),
        batch_us=beat_us // 100,
    )
    return Simulator(world, random, pace)


def simulate(plan: Plan, recorded: bool = True) -> Run:
    judge, world = stage(plan, recorded)
    simulator = simulator_for(plan, world)
    try:
        Attack(judge, simulator).begin()
        with watchdog(world):
            simulator.run()
        return Run(judge, world, judge.conclude(), simulator.took_effect)
    except blame.FAILURES as error:
        if plan.protocol in BUILT_IN or isinstance(error, BadInput):
            raise
        judge.blame("the workload, a fault or the model", error)
        return Run(judge, world, "invalid", simulator.took_effect, shows_in_replay=False)
