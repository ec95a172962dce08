"""What every command shares: exit codes, `--json`, and printing that keeps users' text inert."""

import sys
from contextlib import redirect_stdout

import click
import msgspec

EXIT_CODES = {"valid": 0, "invalid": 1, "unknown": 2}
INTERRUPTED = 130
BAD_INPUT = 254
INTERNAL_ERROR = 255

_JSON_STREAM = "raftlab.json_stream"


def _reserve_stdout(context: click.Context, _: click.Parameter, as_json: bool) -> bool:
    """What a user's own code prints would spoil the JSON, so it goes to standard error."""
    if as_json:
        context.meta[_JSON_STREAM] = sys.stdout
        context.find_root().with_resource(redirect_stdout(sys.stderr))
    return as_json


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_reserve_stdout, help="Print JSON, for programs."
)


def inert(text: str) -> str:
    """Spell out control characters, so that a key or a value cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(text: str = "") -> None:
    click.echo("\n".join(map(inert, text.split("\n"))))


def complain(text: str) -> None:
    click.echo(f"raftlab: {inert(text)}", err=True)


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value), click.get_current_context().meta[_JSON_STREAM])
