"""Cuts a failing run down, while the same property still breaks.

Cuts come first (`cuts`), then a seeded search among edits that reshape the run (`search`), then
tidying. Every candidate is a real run of the real code (`rehearsal`), judged as any other.
"""

from collections.abc import Callable

from raftlab.nemesis.replay import replay
from raftlab.nemesis.run import Run
from raftlab.nemesis.schedule import Schedule
from raftlab.nemesis.shrink.cuts import cut_coarsely, cut_finely
from raftlab.nemesis.shrink.draft import draft_of
from raftlab.nemesis.shrink.rehearsal import STRICTLY, rehearse
from raftlab.nemesis.shrink.search import search
from raftlab.nemesis.shrink.tidying import tidy
from raftlab.nemesis.shrink.trials import Trials
from raftlab.transport.errors import BadInput

CAMPAIGN_SECONDS = 3.0  # the budget for a failure that a campaign or a test has just found
SEARCH_SHARE = 0.85  # of the budget; the rest is kept for the last single cuts and for tidying


def shrink(schedule: Schedule, budget_seconds: float) -> Run:
    """A run that replays exactly, breaks the same property, and is no longer."""
    return shrink_run(replay(schedule), budget_seconds)[0]


def shrink_run(
    run: Run, budget_seconds: float, on_trial: Callable[[int], object] = lambda trials: None
) -> tuple[Run, bool]:
    """Also says whether the budget sufficed, and so whether the result is the same every time."""
    if run.violation is None:
        raise BadInput("this run breaks no property, so there is nothing to shrink")
    trials = Trials(run.violation.property, budget_seconds, on_trial)
    trials.best = draft_of(run)
    with trials.until(SEARCH_SHARE):
        search(trials, cut_coarsely(trials, trials.best))
    with trials.until(1):
        cut_finely(trials, tidy(trials, cut_finely(trials, trials.best)))
    short = rehearse(trials.best, STRICTLY, recorded=True).follower.conclude()
    improved = trials.is_same(short.violation) and len(short.steps) <= len(run.steps)
    return short if improved else run, not trials.ran_out
