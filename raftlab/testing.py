"""What the pytest plugin's `simulation` fixture does."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

from raftlab import campaigns
from raftlab.cli.output import inert
from raftlab.nemesis import protocols
from raftlab.nemesis.determinism import outline, simulate_again
from raftlab.nemesis.experiment.words import Experiment
from raftlab.nemesis.protocol import Protocol
from raftlab.nemesis.run import Run, demand_valid, simulate
from raftlab.transport.errors import BadInput

STORY_LINES = 60


class Simulation:
    """One test's way into the lab. The test runs again for each seed."""

    def __init__(self, store: Path) -> None:
        self.seed = 0
        self._store = store
        self._experiments: list[Experiment] = []
        self._attacked: Run | None = None  # the latest, under this seed
        self._examined: set[tuple[str, str | None]] = set()
        self._seeds = self._succeeded = 0

    def experiment(self, protocol: str | Protocol = "raft", **settings: Any) -> Experiment:
        """An `Experiment` under this seed. The test fails if a property breaks in it."""
        self._experiments.append(Experiment(protocol, seed=self.seed, **settings))
        return self._experiments[-1]

    def attack(self, protocol: str | Protocol = "raft", **chosen: Unpack[campaigns.Chosen]) -> Run:
        """This seed's run of a campaign. The test fails unless it is valid."""
        __tracebackhide__ = True
        plan = campaigns.choices_for(protocol, chosen).draw(self.seed)
        run = simulate(plan)
        if run.verdict != "valid" or (plan.protocol, plan.bug) not in self._examined:
            self._examined.add((plan.protocol, plan.bug))
            run = simulate_again(plan, outline(run))
        self._attacked = run
        self._succeeded += run.judge.history.outcomes["ok"]
        demand_valid(run)
        return run

    # For the plugin

    def try_seed(self, seed: int, test: Callable[[], object]) -> None:
        __tracebackhide__ = True
        self.seed, self._experiments, self._attacked = seed, [], None
        self._seeds += 1
        test()
        for experiment in self._experiments:
            demand_valid(experiment.finish())

    def demand_evidence(self) -> None:
        __tracebackhide__ = True
        if self._examined and not self._succeeded:
            raise AssertionError(f"unknown: no operation succeeded in {self._seeds} seeds")

    def account(self) -> str:
        """Of the seed that has just failed."""
        lines = [f"Seed {self.seed} failed, after {self._seeds - 1} that passed."]
        runs = [experiment.finish() for experiment in self._experiments]
        runs += filter(None, [self._attacked])
        # If no property broke, an assertion of the test's did, most likely about its last run.
        for run in [run for run in runs if run.violation][:1] or runs[-1:]:
            try:
                lines += self._tell(run) if run.shows_in_replay else ()
            except BadInput as error:  # the test's own failure must not be hidden by this one
                lines.append(f"There is no story: {error}")
        return "\n".join(map(inert, lines))

    def _tell(self, run: Run) -> list[str]:
        short = campaigns.shrunk(run)
        story = campaigns.story(short).splitlines()
        if len(story) > STORY_LINES:
            story[:-STORY_LINES] = ["     ..."]
        if short.violation:
            shrunk = f"Shrunk from {len(run.steps)} steps to {len(short.steps)}:"
            story = [shrunk, *story, *short.violation.message.splitlines()]
        if protocols.is_unnamed(run.plan.protocol):
            return story
        folder = campaigns.save(short, self._store)
        return [*story, f"Replay it: raftlab replay {shlex.quote(str(folder))}"]
