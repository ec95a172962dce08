"""One run on real processes, from its plan to its verdict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from raftlab.checker.violation import Violation
from raftlab.nemesis import determinism, protocols
from raftlab.nemesis.attack import Attack
from raftlab.nemesis.healing import recover
from raftlab.nemesis.judge import Judge
from raftlab.nemesis.outside.run import run_outside
from raftlab.nemesis.outside.system import OutsideSystem
from raftlab.nemesis.plan import Choices, Plan
from raftlab.nemesis.replay import Diverged, replay
from raftlab.nemesis.run import Run, simulator_for, stage
from raftlab.nemesis.schedule import Schedule
from raftlab.nemesis.script import Script
from raftlab.nemesis.tcp.lab import TcpLab
from raftlab.nemesis.tcp.launcher import Launcher, open_launcher
from raftlab.nemesis.tcp.merge import Mismatch, merge
from raftlab.nemesis.tcp.node_process import warm_up
from raftlab.nemesis.watchdog import watchdog
from raftlab.transport.steps import Heal
from raftlab.transport.world import World

HURRIED_BEAT_US = 100_000  # any shorter, and a loaded machine finds fewer bugs a second

USUAL_LEAKS = (
    "the wall clock, global random, the order of a set, state that is shared outside a node, "
    "a message changed after it was sent, or a field that is not of its declared type"
)


@contextmanager
def open_runner(choices: Choices) -> Iterator[Callable[[Plan], Run]]:
    """Gives a function that carries out the plans that these choices draw, one at a time."""
    protocol = protocols.find(choices.protocol, choices.bug)
    # Real nodes mostly wait for timers, so all clocks run fast unless the user names a duration.
    speed = 1.0 if choices.time_limit else max(1.0, protocol.beat_us / HURRIED_BEAT_US)
    with open_launcher(partial(warm_up, choices.protocol, choices.bug)) as launcher:
        if isinstance(protocol, OutsideSystem):
            yield partial(run_outside, protocol, launcher)
        else:
            yield partial(_run, launcher, speed)


def _run(launcher: Launcher, speed: float, plan: Plan) -> Run:
    with launcher.folder() as folder:
        lab = TcpLab(plan, launcher, folder, speed)
        lab.run()
        journals, printed = lab.journals(), lab.printed()
    judge, world = stage(plan)
    try:
        merge(judge, world, journals, lab.judge.history.events)
        if judge.violation:
            run = Run(judge, world, judge.conclude())
        else:
            run = _judge_recovery(judge, world, lab.judge)
    except (Mismatch, Diverged) as mismatch:
        judge.violation = Violation(determinism.PROPERTY, f"{mismatch}; look for {USUAL_LEAKS}")
        run = Run(judge, world, judge.conclude(), shows_in_replay=False)
    run.faults, run.logs = lab.took_effect, printed
    return run


def _judge_recovery(judge: Judge, world: World, live: Judge) -> Run:
    """Real time proves no stall, so the simulator goes on from where the processes stopped."""
    real = replay(Schedule(judge.plan, list(world.trace)))
    if real.verdict == "invalid":
        return real
    survey = judge.survey
    if survey.damaged and not survey.suffices(set(survey.everyone()) - survey.damaged):
        real.verdict = "unknown"
        real.doubt = "a change of members overtook damage to a disk, and left too few good copies"
        return real
    simulator = simulator_for(judge.plan, world)
    attack = Attack(judge, simulator)
    attack.begin_healing(_go_on_healing(attack, world))
    with watchdog(world):
        simulator.run()
    if judge.violation:
        return Run(judge, world, judge.conclude())
    if live.violation:
        real.verdict = "unknown"
        real.doubt = f"{live.violation.message} in time on TCP, but does so in the simulator"
    return real


def _go_on_healing(attack: Attack, world: World) -> Script:
    last = next((step for step in reversed(world.trace) if isinstance(step, Heal)), None)
    # The controller chose that majority from what it had heard, which may have been out of date.
    if last and last.nodes and attack.survey.suffices(last.nodes):
        yield from recover(attack, last.nodes, last.cut)
    yield from recover(attack)
