"""One recorded run as the page shows it: its history, its story, and a window of its steps."""

import shlex
from bisect import bisect_right
from typing import Any

from raftlab.nemesis.folders import SCHEDULE
from raftlab.nemesis.loose import missed_heal
from raftlab.nemesis.replay import Diverged, replay
from raftlab.nemesis.schedule import Schedule, read_schedule
from raftlab.nemesis.story import tell
from raftlab.report.clash import clash_bars
from raftlab.report.film import empty_film, shoot
from raftlab.report.history import history_columns
from raftlab.report.page import StoryLine, Take
from raftlab.report.record import Record, foreign
from raftlab.transport.errors import BadInput

WINDOW_STEPS = 500
STEPS_PAST_FAILURE = 20
# A window costs a replay of all before it, so a later failure is shown only on request.
FARTHEST_STEP = 100_000


def take_of(record: Record, name: str, from_step: int | None = None) -> Take:
    results, path, culprit = record.results, record.folder / SCHEDULE, record.history.culprit
    film, story = None, []
    if record.protocol.replayable and path.is_file():
        reach = from_step or (FARTHEST_STEP if results.violation else 0)
        schedule = read_schedule(path, reach + WINDOW_STEPS)
        if schedule.plan != results.plan:
            raise foreign(path)
        total = schedule.recorded_steps or 0
        name = f"{name}, {total:,} steps"
        window = _window(record, schedule, from_step)
        try:
            film = shoot(schedule, window, culprit.return_line if culprit else None)
            film |= {"total": total, "note": _window_note(record, window, total)}
            story = _story(record, schedule, film)
        except Diverged as reason:
            film = empty_film(f"There is no diagram, because the run does not replay: {reason}.")
    return Take(
        name=name,
        history=history_columns(record.history, origin_ns=0 if film else None),
        clash=clash_bars(record.history, film["clients"] if film else {}),
        film=film,
        story=story,
    )


def _window(record: Record, schedule: Schedule, from_step: int | None) -> range:
    """The steps that lead up to the failure, or else the first ones."""
    steps, culprit = schedule.steps, record.history.culprit
    if from_step:
        if from_step > len(steps):
            raise BadInput(f"--from-step {from_step} is past the last step, which is {len(steps)}")
        return range(from_step - 1, min(len(steps), from_step - 1 + WINDOW_STEPS))
    end = 0
    if culprit and culprit.return_time <= steps[-1].time * 1000:
        end = bisect_right(steps, culprit.return_time, key=lambda step: step.time * 1000)
        end += STEPS_PAST_FAILURE
    elif record.results.violation and len(steps) == schedule.recorded_steps:
        stall = missed_heal(steps)
        end = len(steps) if stall is None else stall.position + WINDOW_STEPS // 2
    end = min(len(steps), max(end, WINDOW_STEPS))
    return range(max(0, end - WINDOW_STEPS), end)


def _window_note(record: Record, window: range, total: int) -> str:
    if len(window) == total:
        return ""
    return (
        f"These are steps {window.start + 1:,} to {window.stop:,} of {total:,}. For others: "
        f"raftlab report {shlex.quote(str(record.folder))} --from-step STEP"
    )


def _story(record: Record, schedule: Schedule, film: dict[str, Any]) -> list[StoryLine]:
    """Only a failure has one, and only if it was shrunk or is short."""
    results, length = record.results, len(schedule.steps)
    is_brief = results.steps_before is not None or length <= WINDOW_STEPS // 2
    is_whole = length == schedule.recorded_steps
    if not (results.violation and results.shows_in_replay and is_brief and is_whole):
        return []
    start = film["first"] - 1
    broken = length - 1 if film["broken"] is None else start + film["broken"]
    dull = {start + row for row, frame in enumerate(film["frames"]) if not frame["notable"]}
    return [
        StoryLine(
            line.text,
            max(line.steps, default=length - 1) + 1,
            "broken" if broken in line.steps else "dull" if dull.issuperset(line.steps) else "",
        )
        for line in tell(replay(schedule))
    ]
