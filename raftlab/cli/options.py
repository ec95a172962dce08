"""The arguments and options that the commands on runs share."""

import tempfile
from pathlib import Path

import click

from raftlab.transport.errors import BadInput

run_argument = click.argument("run", type=click.Path(path_type=Path), default="store/latest")
store_option = click.option(
    "--store",
    type=click.Path(file_okay=False, path_type=Path),
    default="store",
    show_default=True,
    help="Where run folders go.",
)


def positive_number(text: str) -> float:
    """An option's type. Unlike `click.FloatRange` it refuses nan, a limit that is never reached."""
    if not (number := float(text)) > 0:
        raise ValueError(f"{text} is not a number above 0")
    return number


def demand_writable(folder: Path) -> None:
    """Call it before long work, whose result would otherwise be lost."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise BadInput(f"cannot write in {folder}: {error.strerror}") from None
