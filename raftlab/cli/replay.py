"""`raftlab replay`: run a recorded schedule again."""

from pathlib import Path

import click

from raftlab.cli.output import EXIT_CODES, json_option, print_json, say
from raftlab.cli.verdicts import run_argument, say_verdict
from raftlab.nemesis import folders
from raftlab.nemesis.replay import replay


@click.command()
@run_argument
@json_option
def command(run: Path, as_json: bool) -> int:
    """Run the real core through a recorded schedule, in the simulator, and judge it afresh."""
    replayed = replay(folders.load(run))
    if as_json:
        print_json({**folders.summarise(replayed), "exact": True})
    else:
        say(f"All {len(replayed.steps):,} steps replayed exactly.")
        say_verdict(replayed.verdict, replayed.violation, replayed.doubt)
    return EXIT_CODES[replayed.verdict]
