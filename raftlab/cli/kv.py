"""`raftlab kv`: a cluster's keys, from the shell."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
import msgspec

from raftlab.cli.output import json_option, print_json, say
from raftlab.cli.reaching import Subcommands, contact_options, in_trio
from raftlab.nemesis.cluster.layout import Layout
from raftlab.node.raft.client import RaftClient
from raftlab.node.values import MAX_COMMAND_BYTES
from raftlab.transport.errors import BadInput
from raftlab.transport.tcp.caller import Contact, open_caller

ANSWER_IS_NO = 1

typed_option = click.option("--typed", is_flag=True, help="Read values as JSON, and not as text.")


@click.group(cls=Subcommands)
def command() -> None:
    """Read and write a cluster's keys. A VALUE of - is read from standard input.

    Exit codes: 0 done, 1 no such key or no match, 2 may have happened, 254 did not happen.
    """


def _operation(
    *, read_only: bool = False, no: object = ...
) -> Callable[[Callable[..., Any]], click.Command]:
    """Makes a subcommand of a function that builds a command. The result `no` exits with 1."""

    def register(build: Callable[..., Any]) -> click.Command:
        @command.command(build.__name__)
        @json_option
        @contact_options
        @in_trio
        @wraps(build)
        async def run(
            contact: Contact, folder: Path | None, as_json: bool, **arguments: Any
        ) -> int:
            if folder:
                Layout.load(folder).require_running()
            async with open_caller(RaftClient, contact) as caller:
                result = await caller.call(build(**arguments), read_only)
            _show(result, as_json)
            return ANSWER_IS_NO if result is no else 0

        return run

    return register


def _show(result: Any, as_json: bool) -> None:
    try:
        if as_json:
            print_json({"value": result})
        elif isinstance(result, bytes):
            say(result.decode(errors="backslashreplace"))
        elif result is not None:
            say(result if isinstance(result, str) else msgspec.json.encode(result).decode())
    except TypeError as error:
        raise BadInput(f"the result has no form in JSON: {error}") from None


def _value(text: str, typed: bool) -> Any:
    data = sys.stdin.buffer.read(MAX_COMMAND_BYTES + 1) if text == "-" else os.fsencode(text)
    if len(data) > MAX_COMMAND_BYTES:
        raise BadInput(f"the value is past the limit of {MAX_COMMAND_BYTES} bytes")
    try:
        return msgspec.json.decode(data) if typed else data.decode()
    except UnicodeError:
        return data
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{text[:80]!r} is not a JSON value: {error}") from None


@_operation(read_only=True, no=None)
@click.argument("key")
def get(key: str) -> Any:
    """Print a key's value."""
    return "get", key


@_operation()
@click.argument("key")
@click.argument("value")
@typed_option
def put(key: str, value: str, typed: bool) -> Any:
    """Set a key's value."""
    return "put", key, _value(value, typed)


@_operation(no=False)
@click.argument("key")
def delete(key: str) -> Any:
    """Remove a key."""
    return "delete", key


@_operation(no=False)
@click.argument("key")
@click.argument("expected")
@click.argument("value")
@typed_option
def cas(key: str, expected: str, value: str, typed: bool) -> Any:
    """Set a key's value if it is as expected. With --typed, null expects no value."""
    return "cas", key, _value(expected, typed), _value(value, typed)


@_operation()
@click.argument("key")
@click.argument("value")
def append(key: str, value: str) -> Any:
    """Add text to the end of a key's value."""
    return "append", key, _value(value, typed=False)


@_operation()
@click.argument("key")
@click.argument("amount", default="1")
def add(key: str, amount: str) -> Any:
    """Add to a key's number, and print the sum. Write -- before a negative amount."""
    return "add", key, _value(amount, typed=True)


@_operation()
@click.argument("json")
def execute(json: str) -> Any:
    """Run a command on your own machine."""
    return _value(json, typed=True)


@_operation(read_only=True)
@click.argument("json")
def query(json: str) -> Any:
    """Ask your own machine a question."""
    return _value(json, typed=True)
