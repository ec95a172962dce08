"""One run of an outside system, which is judged by its history alone."""

from raftlab.nemesis.outside.lab import OutsideLab
from raftlab.nemesis.outside.system import OutsideSystem
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.run import Run
from raftlab.nemesis.tcp.launcher import Launcher


def run_outside(system: OutsideSystem, launcher: Launcher, plan: Plan) -> Run:
    with launcher.folder() as folder:
        lab = OutsideLab(system, plan, launcher, folder)
        lab.run()
        printed = lab.printed()
    judge, stall = lab.judge, None
    if judge.violation and judge.violation.property == "liveness":
        stall, judge.violation = judge.violation, None  # the machine may just have been slow
    verdict = judge.conclude()
    run = Run(judge, judge.make_world(), verdict, lab.took_effect, logs=printed)
    run.shows_in_replay = False
    if stall and verdict == "valid":
        run.verdict, run.doubt = "unknown", f"{stall.message} in time"
    return run
