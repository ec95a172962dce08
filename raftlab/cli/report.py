"""`raftlab report`: write a run's report again, and open it."""

import webbrowser
from pathlib import Path

import click

from raftlab.cli.options import run_argument
from raftlab.cli.output import json_option, print_json, say
from raftlab.report.folder import write_report


@click.command()
@run_argument
@click.option(
    "--from-step",
    type=click.IntRange(1, 10**12),
    metavar="STEP",
    help="Where the diagram of a long run begins.",
)
@click.option("--no-open", is_flag=True, help="Only write it.")
@json_option
def command(run: Path, from_step: int | None, no_open: bool, as_json: bool) -> int:
    """Write report.html in a run's folder, and open it in the browser."""
    path = write_report(run, from_step)
    if as_json:
        print_json({"report": str(path.absolute())})
    else:
        say(str(path))
    if not no_open:
        webbrowser.open(path.resolve().as_uri())
    return 0
