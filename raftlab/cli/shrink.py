"""`raftlab shrink`: cut a failing run down to a short story."""

import time
from pathlib import Path

import attrs
import click

from raftlab.cli.options import demand_writable, positive_number, run_argument
from raftlab.cli.output import EXIT_CODES, json_option, print_json, say
from raftlab.cli.progress import progress_bar
from raftlab.cli.verdicts import say_verdict
from raftlab.nemesis import folders
from raftlab.nemesis.regression import regression_test
from raftlab.nemesis.replay import replay
from raftlab.nemesis.run import Run
from raftlab.nemesis.shrink import shrink_run
from raftlab.nemesis.story import tell
from raftlab.report.folder import keep
from raftlab.transport.errors import BadInput

DEFAULT_SECONDS = 45.0
MOST_LINES_SHOWN = 120
ENDING_LINES = 15  # of a story that is longer


@attrs.frozen
class Shrunk:
    run: Run
    steps_before: int
    finished: bool
    folder: Path

    def say(self) -> None:
        how = (
            "locally minimal"
            if self.finished
            else "`raftlab shrink` with more --budget may cut more"
        )
        say(f"Shrunk from {self.steps_before:,} steps to {len(self.run.steps):,} ({how}):\n")
        lines = tell(self.run)
        if len(lines) > MOST_LINES_SHOWN:
            say(f"     The last {ENDING_LINES} lines of {len(lines):,}:")
            lines = lines[-ENDING_LINES:]
        say("\n".join(map(str, lines)))
        say()
        say_verdict(self.run.verdict, self.run.violation)
        if self.run.violation and self.run.violation.property == "linearizable":
            say(f"These lines are those of the shrunk run's {folders.HISTORY}, not of the story.")
        say(f"\nshrunk   {self.folder}")


def shrink_and_save(run: Run, store: Path, budget_seconds: float, quiet: bool) -> Shrunk:
    with progress_bar("shorter runs tried", None, budget_seconds, quiet) as advance:
        short, finished = shrink_run(run, budget_seconds, advance)
    results = {"steps_before": len(run.steps), "finished": finished}
    return Shrunk(short, len(run.steps), finished, keep(short, store, results, "shrunk"))


@click.command()
@run_argument
@click.option(
    "--budget",
    type=positive_number,
    default=DEFAULT_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="Wall time.",
)
@click.option(
    "--pytest",
    "test_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a regression test to this new file.",
)
@click.option(
    "--store",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the shrunk run's folder goes; by default, the store that holds RUN.",
)
@json_option
def command(
    run: Path, budget: float, test_file: Path | None, store: Path | None, as_json: bool
) -> int:
    """Remove faults, operations, clients, nodes and steps while the same property still fails."""
    started = time.perf_counter()
    if test_file and test_file.exists():
        raise BadInput(f"{test_file} exists already; remove it, or name another file")
    original = replay(folders.load(run))
    demand_writable(store := store or _store_of(run))
    if test_file:
        demand_writable(test_file.parent)
    shrunk = shrink_and_save(original, store, budget, as_json)
    if test_file:
        test_file.write_text(regression_test(shrunk.run, test_file), encoding="utf-8")
    if as_json:
        print_json(
            {
                **folders.summarise(shrunk.run),
                "steps_before": shrunk.steps_before,
                "finished": shrunk.finished,
                "run_dir": str(shrunk.folder.absolute()),
                "seconds": round(time.perf_counter() - started, 3),
            }
        )
    else:
        shrunk.say()
        if test_file:
            say(f"test     {test_file}")
    return EXIT_CODES[shrunk.run.verdict]


def _store_of(run: Path) -> Path:
    """A run that was copied out of its store has none, and gets the usual one."""
    stores = (folder for folder in run.resolve().parents[:3] if (folder / "latest").is_symlink())
    return next(stores, Path("store"))
