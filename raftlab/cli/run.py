"""`raftlab run`: a campaign."""

import secrets
import shlex
import sys
import time
from pathlib import Path
from typing import Any

import click
import msgspec

from raftlab.cli.options import demand_writable, positive_number, store_option
from raftlab.cli.output import EXIT_CODES, json_option, print_json, say
from raftlab.cli.progress import progress_bar
from raftlab.cli.shrink import shrink_and_save
from raftlab.cli.verdicts import say_verdict
from raftlab.nemesis import executors, folders
from raftlab.nemesis.campaign import Outcome, campaign
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.shrink import CAMPAIGN_SECONDS
from raftlab.report.folder import keep
from raftlab.transport.errors import BadInput

DEFAULT_RUNS = {"sim": 100, "tcp": 1}
DEFAULT_HUNT_SECONDS = {"sim": 60.0, "tcp": 120.0}  # for a planted bug


@click.command()
@click.option("--mode", type=click.Choice(["sim", "tcp"]), default="sim", help="Where nodes run.")
@click.option("--protocol", default="raft", metavar="NAME|FILE.py:NAME", show_default=True)
@click.option("--bug", metavar="NAME", help="Switch a planted bug on; see `raftlab bugs`.")
@click.option("--workload", metavar="NAME", help="register, kv or counter.")
@click.option("--nemesis", metavar="all|none|KIND,KIND", help="Faults to have in every run.")
@click.option("--require", multiple=True, metavar="PROPERTY", help="Judge an unpromised one too.")
@click.option("--option", "options", multiple=True, metavar="NAME=JSON", help="Fix a node option.")
@click.option("--nodes", type=int)
@click.option("--concurrency", type=int, help="How many operations can be open at once.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="Of faults, in each run.")
@click.option("--seed", type=click.IntRange(0, 2**62), help="The first seed; random by default.")
@click.option("--runs", type=click.IntRange(min=1), help="100 by default, or 1 on TCP.")
@click.option(
    "--budget", type=positive_number, metavar="SECONDS", help="Wall time for the campaign."
)
@click.option(
    "--jobs", type=click.IntRange(1, 1024), help="Simulate on so many cores; default all."
)
@click.option("--scheduler", metavar="ADDRESS", help="Simulate on this Dask cluster.")
@click.option("--no-shrink", is_flag=True, help="Leave a failing run as it is.")
@store_option
@json_option
def command(
    *,
    options: tuple[str, ...],
    seed: int | None,
    runs: int | None,
    budget: float | None,
    jobs: int | None,
    scheduler: str | None,
    no_shrink: bool,
    store: Path,
    as_json: bool,
    **chosen: Any,
) -> int:
    """Attack a cluster and judge what its clients saw, seed after seed, until a run fails.

    Each seed draws whatever the options leave open.
    """
    started = time.perf_counter()
    choices = Choices(**chosen, options=dict(map(_parse_option, options)))
    if runs is None and budget is None:
        runs = None if choices.bug else DEFAULT_RUNS[choices.mode]
        budget = DEFAULT_HUNT_SECONDS[choices.mode] if choices.bug else None
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    seeds = range(seed, seed + (runs or sys.maxsize // 2))
    demand_writable(store)
    with (
        _executor(choices, runs, jobs, scheduler) as (executor, jobs),
        progress_bar("runs", runs, budget, quiet=as_json) as advance,
    ):
        outcome = campaign(choices, seeds, budget, executor, jobs, lambda t: advance(t.runs))
    results = _results(outcome, seed, time.perf_counter() - started)
    run, shrunk = outcome.run, None
    if run.violation and run.shows_in_replay and run.judge.protocol.replayable and not no_shrink:
        shrunk = shrink_and_save(run, store, CAMPAIGN_SECONDS, quiet=as_json)
        results["shrunk_dir"] = str(shrunk.folder.absolute())
    folder = keep(run, store, results)  # last, so that store/latest leads to it
    if as_json:
        print_json({**results, "run_dir": str(folder.absolute())})
    else:
        _tell(outcome, results, folder)
        if shrunk:
            say()
            shrunk.say()
    return EXIT_CODES[outcome.verdict]


def _parse_option(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name, msgspec.json.decode(value)
    except msgspec.DecodeError:
        raise BadInput(f"--option {text} is not NAME=JSON, such as pre_vote=false") from None


def _executor(
    choices: Choices, runs: int | None, jobs: int | None, scheduler: str | None
) -> executors.Executors:
    if choices.mode == "tcp" and (scheduler or (jobs or 1) > 1):
        raise BadInput("--mode tcp makes one run at a time, so it takes no --jobs or --scheduler")
    if scheduler and jobs:
        raise BadInput("--scheduler uses all of its workers, so it takes no --jobs")
    if scheduler:
        return executors.on_dask(scheduler)
    jobs = 1 if choices.mode == "tcp" else jobs or executors.cores()
    return executors.on_cores(min(jobs, runs or jobs))


def _results(outcome: Outcome, first_seed: int, seconds: float) -> dict[str, Any]:
    tally = outcome.tally
    return {
        **folders.summarise(outcome.run),
        "verdict": outcome.verdict,
        "doubt": outcome.doubt(),
        "first_seed": first_seed,
        "runs": tally.runs,
        "steps": tally.steps,
        "messages": tally.messages,
        "ops": dict(tally.ops),
        "faults": outcome.faults(),
        "reached": outcome.reached(),
        "interrupted": outcome.interrupted,
        "seconds": round(seconds, 3),
    }


def _tell(outcome: Outcome, results: dict[str, Any], folder: Path) -> None:
    tally = outcome.tally
    stopped = ", then interrupted" if outcome.interrupted else ""
    say(
        f"runs     {tally.runs:,} from seed {results['first_seed']} in {results['seconds']:.1f} s"
        f"{stopped}: {tally.steps:,} steps, {tally.messages:,} messages delivered"
    )
    say(f"ops      {_counts(results['ops'])}")
    say(f"faults   {_counts(results['faults']) or 'none'}")
    if reached := {kind: count for kind, count in results["reached"].items() if count}:
        say(f"reached  {_counts(reached)}")
    if never := [kind for kind in results["reached"] if kind not in reached]:
        say(f"never    {', '.join(never)}")
    say(f"seed     {outcome.run.plan.seed}")
    say(f"folder   {folder}")
    say(f"report   {folder / folders.REPORT}")
    say()
    say_verdict(outcome.verdict, outcome.run.violation, outcome.doubt())
    if outcome.verdict == "valid":
        say("That is bounded evidence from these runs, and no proof.")
    elif not outcome.run.judge.protocol.replayable:
        history = shlex.quote(str(folder / folders.HISTORY))
        model = outcome.run.judge.history.workload.model
        say(f"\nCheck it again: raftlab check {history} --model {model}")
    elif not outcome.run.shows_in_replay:
        say(f"\nNo replay shows this. Run it again with --seed {outcome.run.plan.seed} --runs 1")
    elif outcome.verdict == "invalid":
        say(f"\nReplay it: raftlab replay {shlex.quote(str(folder))}")


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind} {count:,}" for kind, count in counts.items())
