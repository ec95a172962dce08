"""What the commands that judge a run have in common."""

from pathlib import Path

import click

from raftlab.checker.violation import Violation
from raftlab.cli.output import say

run_argument = click.argument("run", type=click.Path(path_type=Path), default="store/latest")
store_option = click.option(
    "--store",
    type=click.Path(file_okay=False, path_type=Path),
    default="store",
    show_default=True,
    help="Where run folders go.",
)


def say_verdict(verdict: str, violation: Violation | None, doubt: str | None = None) -> None:
    if violation:
        say(f"invalid: {violation.property}\n{violation.message}")
        if violation.traceback:
            say(violation.traceback.rstrip())
    else:
        say(f"unknown: {doubt}" if verdict == "unknown" else verdict)
