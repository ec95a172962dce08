"""Runs seed after seed until one fails. The result is the same for any number of jobs."""

import gc
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing, contextmanager

import attrs

from raftlab.nemesis.determinism import Outline, outline, simulate_again
from raftlab.nemesis.judge import Verdict
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.run import Run, simulate

SHARE_SECONDS = 0.25  # a job's share of seeds takes about this long, so that little is wasted
MOST_SAMPLED = 8  # runs that are examined for leaks of determinism, beside the one to keep


@attrs.define
class Tally:
    """Totals over runs of consecutive seeds."""

    runs: int = 0
    steps: int = 0
    messages: int = 0
    ops: Counter[str] = attrs.Factory(lambda: Counter(ok=0, fail=0, info=0))
    faults: Counter[str] = attrs.Factory(Counter)
    seen: Counter[str] = attrs.Factory(Counter)
    seconds: float = 0.0  # spent in the runs, over all jobs
    # The run to keep: the failing one, or else the first unknown one, or else the last.
    seed: int = 0
    verdict: Verdict = "valid"
    outline: Outline = (0, 0, "")

    @classmethod
    def of(cls, run: Run, seconds: float) -> "Tally":
        judge = run.judge
        counts = (judge.history.outcomes, run.faults, Counter(judge.seen))
        kept = (run.plan.seed, run.verdict, outline(run))
        return cls(1, len(run.steps), run.world.delivered, *counts, seconds, *kept)

    def add(self, later: "Tally") -> None:
        self.runs += later.runs
        self.steps += later.steps
        self.messages += later.messages
        self.seconds += later.seconds
        self.ops.update(later.ops)
        self.faults.update(later.faults)
        self.seen.update(later.seen)
        if self.verdict == "valid" or later.verdict == "invalid":
            self.seed, self.verdict, self.outline = later.seed, later.verdict, later.outline


@attrs.frozen
class Outcome:
    choices: Choices
    tally: Tally
    run: Run  # the one to keep
    interrupted: bool

    def faults(self) -> dict[str, int]:
        return {k: self.tally.faults[k] for k in self.choices.faults(self.run.judge.protocol)}

    def reached(self) -> dict[str, int]:
        return {kind: self.tally.seen[kind] for kind in self.run.judge.protocol.rare}

    def doubt(self) -> str | None:
        """Why nothing can be concluded, if that is so."""
        if self.run.verdict != "valid":
            return self.run.doubt if self.run.verdict == "unknown" else None
        if not self.tally.ops["ok"]:
            return "no operation succeeded"
        if self.faults() and not any(self.faults().values()):
            return "no fault took effect"
        return None

    @property
    def verdict(self) -> Verdict:
        return "unknown" if self.doubt() else self.run.verdict


def campaign(
    choices: Choices,
    seeds: range,
    budget_seconds: float | None = None,
    executor: Executor | None = None,
    jobs: int = 1,
    on_progress: Callable[[Tally], None] = lambda tally: None,
) -> Outcome:
    """Ctrl-C ends it like the budget does, once there is a run to show."""
    deadline = time.monotonic() + (budget_seconds or float("inf"))
    total, interrupted = Tally(), False
    real: dict[int, Run] = {}
    if choices.mode == "tcp":
        shares = _on_processes(choices, seeds, total, real)
    else:
        shares = _in_jobs(choices, seeds, executor, jobs) if executor else _in_turn(choices, seeds)
    try:
        with closing(shares):
            for share in shares:
                total.add(share)
                on_progress(total)
                if total.verdict == "invalid" or time.monotonic() >= deadline:
                    break
    except KeyboardInterrupt:
        if not total.runs:
            raise
        interrupted = True
    if real:
        return Outcome(choices, total, real[total.seed], interrupted)
    sample = [choices.draw(seed) for seed in seeds[: min(total.runs // 30, MOST_SAMPLED)]]
    kept = simulate_again(choices.draw(total.seed), total.outline, sample)
    return Outcome(choices, total, kept, interrupted)


def _in_turn(choices: Choices, seeds: range) -> Generator[Tally, None, None]:
    for seed in seeds:
        started = time.perf_counter()
        with _collecting_once():
            tally = Tally.of(simulate(choices.draw(seed), recorded=False), 0.0)
        tally.seconds = time.perf_counter() - started
        yield tally


@contextmanager
def _collecting_once() -> Iterator[None]:
    """Nearly all that a run makes lives until its end, so looking for garbage earlier is waste."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _on_processes(
    choices: Choices, seeds: range, total: Tally, real: dict[int, Run]
) -> Generator[Tally, None, None]:
    """No seed brings a real run back, so `real` holds those that the total may come to name."""
    from raftlab.nemesis.tcp.run import open_runner  # it loads trio

    with open_runner(choices) as carry_out:
        for seed in seeds:
            started = time.perf_counter()
            real[seed] = carry_out(choices.draw(seed))
            yield Tally.of(real[seed], time.perf_counter() - started)
            for other in real.keys() - {total.seed}:
                del real[other]


def _run_share(choices: Choices, seeds: range) -> Tally:
    total = Tally()
    for tally in _in_turn(choices, seeds):
        total.add(tally)
        if total.verdict == "invalid":
            break
    return total


def _in_jobs(
    choices: Choices, seeds: range, executor: Executor, jobs: int
) -> Generator[Tally, None, None]:
    pending: deque[Future[Tally]] = deque()
    size = 1
    try:
        while seeds or pending:
            while seeds and len(pending) < 3 * jobs:
                pending.append(executor.submit(_run_share, choices, seeds[:size]))
                seeds = seeds[size:]
            share = pending.popleft().result()
            size = max(1, min(2 * size, int(SHARE_SECONDS * share.runs / share.seconds)))
            yield share
    finally:
        for future in pending:
            future.cancel()
