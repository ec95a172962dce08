"""Simulates seeds in fresh processes, where sets are in another order and the clocks race."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from itertools import count

import msgspec

from raftlab.nemesis.plan import Plan
from raftlab.nemesis.run import Run, simulate
from raftlab.transport.errors import BadInput

HASH_SEEDS = ("101", "202")  # one other order of a small set is too often the same order
LEAP_SECONDS = 100_003  # at each look at a clock
_IS_TWIN = "RAFTLAB_TWIN"

Digests = list[list[int]]  # of each run's steps


def digests_of(run: Run) -> list[int]:
    return [step.digest for step in run.steps]


def digests_elsewhere(plans: Sequence[Plan]) -> list[Digests]:
    if _IS_TWIN in os.environ:
        raise BadInput('loading it starts a campaign; put that under `if __name__ == "__main__":`')
    with ThreadPoolExecutor() as threads:
        return list(threads.map(partial(_ask_twin, plans), HASH_SEEDS))


def _ask_twin(plans: Sequence[Plan], hash_seed: str) -> Digests:
    settings = {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": os.pathsep.join(sys.path), _IS_TWIN: "1"}
    twin = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        input=msgspec.json.encode(plans),
        env=os.environ | settings,
        capture_output=True,
    )
    if twin.returncode:
        reason = twin.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BadInput(f"another process could not run the protocol: {reason}")
    return msgspec.json.decode(twin.stdout, type=Digests)


def serve() -> None:
    # Before the protocol is loaded, for it may say `from time import time`.
    for name in ("time", "monotonic", "perf_counter"):
        setattr(time, name, _leaping(getattr(time, name), LEAP_SECONDS))
        setattr(time, f"{name}_ns", _leaping(getattr(time, f"{name}_ns"), LEAP_SECONDS * 10**9))
    plans = msgspec.json.decode(sys.stdin.buffer.read(), type=list[Plan])
    try:
        with redirect_stdout(sys.stderr):
            digests = [digests_of(simulate(plan)) for plan in plans]
    except BadInput as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(msgspec.json.encode(digests))


def _leaping(clock: Callable[[], float], leap: int) -> Callable[[], float]:
    leaps = count(leap, leap)
    return lambda: clock() + next(leaps)
