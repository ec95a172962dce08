"""Campaigns and their stories, from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from raftlab.nemesis import campaign as campaigns
from raftlab.nemesis import executors, protocols
from raftlab.nemesis.campaign import Outcome
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.protocol import Protocol
from raftlab.nemesis.run import Run
from raftlab.nemesis.schedule import Schedule
from raftlab.nemesis.shrink import CAMPAIGN_SECONDS, shrink
from raftlab.nemesis.story import tell
from raftlab.report.folder import keep
from raftlab.transport.errors import BadInput


class Chosen(TypedDict, total=False):
    """As the options of `raftlab run`. Each seed draws what is left out."""

    bug: str | None
    workload: str
    nemesis: str
    require: Sequence[str]
    nodes: int
    concurrency: int
    time_limit: float
    options: Mapping[str, Any]


def choices_for(protocol: str | Protocol, chosen: Chosen) -> Choices:
    given: dict[str, Any] = {**chosen, "require": tuple(chosen.get("require", ()))}
    return Choices(protocol=protocols.reference_to(protocol), **given)


def campaign(
    protocol: str | Protocol = "raft",
    *,
    runs: int = 100,
    seed: int = 0,
    budget_seconds: float | None = None,
    jobs: int = 1,
    **chosen: Unpack[Chosen],
) -> Outcome:
    """Attack the protocol in the simulator, from this seed on, until a run fails."""
    if runs < 1 or jobs < 1:
        raise BadInput("runs and jobs must be 1 or more")
    choices, seeds = choices_for(protocol, chosen), range(seed, seed + runs)
    with executors.on_cores(jobs) as (executor, jobs):
        return campaigns.campaign(choices, seeds, budget_seconds, executor, jobs)


def shrunk(run: Run, budget_seconds: float = CAMPAIGN_SECONDS) -> Run:
    """The run cut down while the same property breaks; itself, if its steps show no violation."""
    if run.violation is None or not run.shows_in_replay:
        return run
    return shrink(Schedule(run.plan, run.steps), budget_seconds)


def story(run: Run) -> str:
    """The run as numbered sentences, in the protocol's own words."""
    return "\n".join(map(str, tell(run)))


def save(run: Run, store: str | Path = "store") -> Path:
    """Write a run's folder, as `raftlab run` does, and return it."""
    return keep(run, Path(store))
