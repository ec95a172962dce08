"""The report of a run's folder: what its first screen says, and which runs it shows."""

import shlex
from collections.abc import Mapping
from inspect import cleandoc
from os.path import normpath
from pathlib import Path
from typing import Any

import msgspec

from raftlab.checker.values import show
from raftlab.nemesis.folders import HISTORY, REPORT, RESULTS, save
from raftlab.nemesis.run import Run
from raftlab.report.history import first_sentence, tell_outcomes
from raftlab.report.page import Page, Take
from raftlab.report.record import Record, read_record
from raftlab.report.takes import take_of

CLOCKS = {"sim": "Times are simulated.", "tcp": "Times are on the run's clock, which may hurry."}


def keep(run: Run, store: Path, results: Mapping[str, Any] = {}, suffix: str = "") -> Path:
    """Write the run's folder as `folders.save` does, with its report, and return the folder."""
    return write_report(save(run, store, results, suffix)).parent


def write_report(folder: Path, from_step: int | None = None) -> Path:
    """Write report.html from what the folder holds, and return its path."""
    if folder.is_symlink():  # store/latest moves on, and the page's commands must not
        folder = folder.parent / folder.readlink()
    found = shown = read_record(folder)
    is_shrunk = found.results.steps_before is not None
    takes = [take_of(found, "Shrunk run" if is_shrunk else "Full run", from_step)]
    if not from_step and (shrunk := _shrunk_folder(found)):
        shown = read_record(shrunk)
        takes.insert(0, take_of(shown, "Shrunk run"))
    _page(found, shown, takes).write(folder / REPORT)
    return folder / REPORT


def _shrunk_folder(record: Record) -> Path | None:
    """It is looked for in the same store, which may have been moved or downloaded since."""
    if record.results.shrunk_dir is None:
        return None
    name_and_stamp = Path(record.results.shrunk_dir).parts[-2:]
    folder = Path(normpath(record.folder.joinpath("..", "..", *name_and_stamp)))
    return folder if (folder / RESULTS).is_file() else None


def _page(found: Record, shown: Record, takes: list[Take]) -> Page:
    results, plan, violation = found.results, found.results.plan, shown.results.violation
    tallies = {"Faults that took effect": results.faults, "Rare states": results.reached}
    headline, message, details = _finding(shown, has_figure=bool(takes[0].clash))
    purpose, command = _command(shown)
    parameters = msgspec.structs.asdict(plan) | results.model
    return Page(
        title=" · ".join(filter(None, (found.protocol.name, plan.mode, plan.bug))),
        verdict=results.verdict,
        headline=headline,
        promise=found.protocol.all_properties().get(violation.property, "") if violation else "",
        message=message,
        details=details,
        cause=_planted(found),
        command=shlex.join(command),
        command_purpose=purpose,
        remarks=_remarks(shown, takes[0]),
        facts=_facts(found),
        takes=takes,
        clock=f"The whole of seed {plan.seed}. {CLOCKS.get(plan.mode, '')}",
        tallies={title: counts for title, counts in tallies.items() if counts},
        parameters={name: msgspec.json.encode(v).decode() for name, v in parameters.items()},
    )


def _finding(record: Record, has_figure: bool) -> tuple[str, str, str]:
    """A headline, a sentence, and whatever more there is to say."""
    results = record.results
    if violation := results.violation:
        sentence, _, rest = violation.message.partition("\n")
        details = "" if has_figure else f"{rest}\n{violation.traceback}".strip("\n")
        if violation.property == "linearizable":
            return "The history is not linearizable", first_sentence(sentence), details
        return f"{violation.property} is broken", sentence, details
    if results.verdict == "unknown":
        return "Nothing can be concluded", f"The reason: {results.doubt or 'not recorded'}.", ""
    runs = f"in {results.runs:,} runs" if (results.runs or 1) > 1 else "in this run"
    judged = ", ".join(results.plan.properties) or "the ground rules only"
    caveat = f"That is bounded evidence, and no proof. Judged: {judged}."
    return f"No property broke {runs}", caveat, ""


def _planted(record: Record) -> str:
    name = record.results.plan.bug
    summary = cleandoc(record.protocol.bugs[name].__doc__ or "").partition("\n")[0] if name else ""
    return f"{name}: {summary}" if name else ""


def _command(record: Record) -> tuple[str, list[str]]:
    if record.protocol.replayable:
        command = ["raftlab", "replay", str(record.folder)]
        return "Replay it", command if record.results.shows_in_replay else []
    model = record.protocol.workloads[record.results.plan.workload].model
    named = ["--model", model] if isinstance(model, str) else []
    return "Check its history again", ["raftlab", "check", str(record.folder / HISTORY), *named]


def _remarks(record: Record, take: Take) -> list[str]:
    results = record.results
    if not record.protocol.replayable:
        return [f"{record.protocol.name} is an outside system, so its steps cannot be replayed."]
    if take.film is None or not take.film["frames"]:
        return [take.film["note"] if take.film else "There is no diagram: the schedule is gone."]
    if not results.shows_in_replay:
        return [f"No replay shows this. Run it again with --seed {results.plan.seed} --runs 1."]
    if results.length is not None:
        return [f"It takes {results.length} actions; none within the search's bounds takes fewer."]
    if results.violation and not (take.story and results.finished):
        return [f"For a shorter story: raftlab shrink {shlex.quote(str(record.folder))}"]
    return []


def _facts(record: Record) -> dict[str, str]:
    results, plan = record.results, record.results.plan
    facts = {"Nodes": str(plan.nodes)}
    if results.length is not None:
        facts |= {"Actions": str(results.length), "States searched": f"{results.visited:,}"}
    else:
        facts |= {"Workload": plan.workload, "Seed": str(plan.seed)}
    if plan.options and not record.protocol.replayable:
        facts["Options"] = ", ".join(f"{name}={show(v)}" for name, v in plan.options.items())
    if results.steps_before is not None:
        facts["Shrunk"] = f"from {results.steps_before:,} steps to {results.steps:,}"
    if results.runs is not None:
        facts["Campaign"] = f"{results.runs:,} run{'s' * (results.runs != 1)}"
        facts["Operations in all"] = tell_outcomes(results.ops)
        if results.messages:
            facts["Messages in all"] = f"{results.messages:,}"
    if results.seconds is not None:
        facts["Took"] = f"{results.seconds:.1f} s"
    return facts
