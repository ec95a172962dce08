"""`raftlab explore`: try every ordering of a small scenario."""

import shlex
import time
from pathlib import Path
from typing import Any

import attrs
import click

from raftlab.checker.budget import DEFAULT_MEMORY_MB
from raftlab.cli.options import demand_writable, positive_number, store_option
from raftlab.cli.output import EXIT_CODES, json_option, print_json, say
from raftlab.cli.progress import progress_bar
from raftlab.cli.verdicts import say_verdict
from raftlab.nemesis import folders, protocols
from raftlab.nemesis.determinism import refuse_leaks
from raftlab.nemesis.explore.origin import Origin, from_run, from_scenario
from raftlab.nemesis.explore.search import Finding, Limits, Search
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.run import Run
from raftlab.nemesis.scenario import Scenario
from raftlab.nemesis.story import tell
from raftlab.report.folder import keep
from raftlab.transport.errors import BadInput, choose

BOUNDS_FROM_A_RUN = Scenario(timeouts=1, crashes=1)
LINES_BEFORE_THE_SEARCH = 8
VERDICTS = {"COUNTEREXAMPLE": "invalid", "UNKNOWN": "unknown"}

_COUNT = click.IntRange(min=0)


@click.command()
@click.option("--scenario", metavar="NAME", help="The protocol's first, by default.")
@click.option("--from", "start", metavar="RUN:STEP", help="Begin after this step of a run.")
@click.option("--protocol", metavar="NAME|FILE.py:NAME", help="raft by default.")
@click.option("--bug", metavar="NAME", help="Switch a planted bug on; see `raftlab bugs`.")
@click.option("--property", "properties", multiple=True, metavar="NAME", help="Search for it only.")
@click.option("--timeouts", type=_COUNT, metavar="N", help="Allow so many, of any timer.")
@click.option("--crashes", type=_COUNT, metavar="N", help="Allow so many, of any server.")
@click.option("--duplicates", type=_COUNT, metavar="N", help="Allow so many, of any message.")
@click.option("--slow-disks", is_flag=True, default=None, help="Crash before confirmations too.")
@click.option("--max-depth", type=_COUNT, metavar="N", help="In actions.")
@click.option("--max-states", type=click.IntRange(min=1), metavar="N")
@click.option(
    "--max-memory", type=positive_number, default=DEFAULT_MEMORY_MB, show_default=True, metavar="MB"
)
@click.option("--budget", type=positive_number, metavar="SECONDS", help="Wall time.")
@store_option
@json_option
def command(
    *,
    scenario: str | None,
    start: str | None,
    protocol: str | None,
    bug: str | None,
    properties: tuple[str, ...],
    max_depth: int | None,
    max_states: int | None,
    max_memory: float,
    budget: float | None,
    store: Path,
    as_json: bool,
    **bounds: Any,
) -> int:
    """Run the real code through every ordering that a scenario allows, shortest first."""
    started = time.perf_counter()
    bounds = {name: value for name, value in bounds.items() if value is not None}
    if start is None:
        choices = Choices(protocol=protocol or "raft", bug=bug)
        known = protocols.find(choices.protocol).scenarios
        scenario = scenario or next(iter(known), "default")
        chosen = attrs.evolve(choose("scenario", scenario, known), **bounds)
        origin = from_scenario(choices, chosen, properties)
    elif scenario:
        raise BadInput("give either --scenario or --from, not both")
    else:
        origin = _recorded_origin(start, attrs.evolve(BOUNDS_FROM_A_RUN, **bounds), properties)
        _refuse_other_code(origin, protocol, bug)
    demand_writable(store)
    refuse_leaks(origin.plan)
    limits = Limits(depth=max_depth, states=max_states, seconds=budget, memory_mb=max_memory)
    search = Search(origin, limits)
    with progress_bar("states", max_states, budget, quiet=as_json) as advance:
        finding = search.run(advance)
    model = {"scenario": scenario, "from": start, **origin.scenario.parameters(), "limits": limits}
    results = _results(finding, origin, model, time.perf_counter() - started)
    folder = keep(finding.run, store, results, "explored") if finding.run else None
    if as_json:
        print_json({**results, "run_dir": folder and str(folder.absolute())})
    else:
        _tell(finding, origin, results["seconds"], folder)
    return EXIT_CODES[VERDICTS.get(finding.result, "valid")]


def _recorded_origin(start: str, bounds: Scenario, properties: tuple[str, ...]) -> Origin:
    run, _, step = start.rpartition(":")
    if not run or not step.isdecimal() or len(step) > 18:
        raise BadInput(f"--from {start} is not RUN:STEP, such as store/latest:40")
    return from_run(folders.load(Path(run)), int(step), bounds, properties)


def _refuse_other_code(origin: Origin, protocol: str | None, bug: str | None) -> None:
    plan = origin.plan
    if protocol and Choices(protocol=protocol).protocol != plan.protocol:
        raise BadInput(f"--from goes on with the run's own protocol, which is {plan.protocol}")
    if bug and bug != plan.bug:
        raise BadInput(f"--from goes on with the run's own bug, which is {plan.bug or 'none'}")


def _results(finding: Finding, origin: Origin, model: object, seconds: float) -> dict[str, Any]:
    return {
        "result": finding.result,
        "violation": finding.run and finding.run.violation,
        "doubt": finding.doubt,
        "properties": origin.plan.properties,
        "length": finding.length,
        "depth": finding.depth,
        "visited": finding.visited,
        "expanded": finding.expanded,
        "frontier": finding.frontier,
        "model": model,
        "seconds": round(seconds, 3),
    }


def _tell(finding: Finding, origin: Origin, seconds: float, folder: Path | None) -> None:
    say(f"sought   {', '.join(origin.plan.properties) or 'only the ground rules'}")
    say(
        f"states   {finding.visited:,} visited, {finding.expanded:,} expanded, "
        f"{finding.frontier:,} on the frontier, in {seconds:.1f} s"
    )
    if finding.run:
        say(f"folder   {folder}\n")
        _say_story(finding.run, len(origin.steps))
    say(f"\n{finding.result}")
    if finding.run:
        say(f"Its length in actions is {finding.length}, and none within these bounds is shorter.")
        say_verdict("invalid", finding.run.violation)
        say(f"\nReplay it: raftlab replay {shlex.quote(str(folder))}")
    elif finding.doubt:
        say(f"Stopped early: {finding.doubt}. Nothing breaks within {finding.depth} actions.")
    elif finding.frontier:
        say(f"Nothing breaks within {finding.depth} actions. Longer runs were not tried.")
    else:
        say("Nothing breaks within these bounds. That says nothing of what lies beyond them.")


def _say_story(run: Run, steps_before: int) -> None:
    lines = tell(run)
    skipped = sum(line.steps[0] < steps_before for line in lines) - LINES_BEFORE_THE_SEARCH
    if skipped > 1:
        say(f"     (Lines 1 to {skipped}, which lead up to the search, are left out.)")
        del lines[:skipped]
    for line in lines:
        say(str(line))
