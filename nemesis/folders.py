"""Run folders: `store/NAME/TIMESTAMP/`, with a `store/latest` link."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from raftlab.nemesis.run import Run
from raftlab.nemesis.schedule import Schedule, read_schedule
from raftlab.transport.errors import BadInput

FORMAT_VERSION = 1
RESULTS, HISTORY, SCHEDULE = "results.json", "history.jsonl", "schedule.jsonl"
REPORT = "report.html"


def summarise(run: Run) -> dict[str, Any]:
    return {
        "verdict": run.verdict,
        "violation": run.violation,
        "seed": run.plan.seed,
        "steps": len(run.steps),
        "trace_hash": run.trace_hash(),
        "history_hash": run.history_hash(),
    }


def save(run: Run, store: Path, results: Mapping[str, Any] = {}, suffix: str = "") -> Path:
    """Write the run's folder. `results` adds to the run's own summary, or overrides it."""
    plan = run.plan
    name = "-".join(filter(None, (run.judge.protocol.name, plan.mode, plan.bug, suffix)))
    stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
    folder = store / re.sub(r"[^\w-]", "_", name) / stamp
    folder.mkdir(parents=True)
    Schedule(plan, run.steps).write(folder / SCHEDULE)
    (folder / HISTORY).write_bytes(msgspec.json.Encoder().encode_lines(run.judge.history.events))
    for node, text in (_observed_logs(run) | run.logs).items():
        (folder / f"{node}.log").write_text(text, encoding="utf-8", errors="backslashreplace")
    summary = {"format": FORMAT_VERSION, **summarise(run), "plan": plan, **results}
    if run.violation and not run.shows_in_replay:
        summary["shows_in_replay"] = False
    (folder / RESULTS).write_bytes(msgspec.json.format(msgspec.json.encode(summary)) + b"\n")
    link = store / f"latest.{os.getpid()}"
    link.symlink_to(folder.relative_to(store))
    link.replace(store / "latest")
    return folder


def _observed_logs(run: Run) -> dict[str, str]:
    lines = defaultdict(list)
    for index, node, observation in run.judge.log or ():
        if phrase := run.judge.protocol.phrase(observation):
            lines[node].append(f"{run.steps[index].time / 1e6:10.6f} step {index + 1}: {phrase}\n")
    return {node: "".join(text) for node, text in lines.items()}


def load(run: Path) -> Schedule:
    """The schedule of a run, given its folder or the file itself."""
    path = run if run.is_file() else run / SCHEDULE
    if not path.is_file():
        problem = f"has no {SCHEDULE}" if run.is_dir() else "does not exist"
        raise BadInput(f"{run} {problem}; give a run's folder, such as store/latest")
    return read_schedule(path)
