"""`raftlab serve`: one node, for deployment."""

import logging
from pathlib import Path
from typing import Any

import click

from raftlab.cli.reaching import in_trio, tls_options
from raftlab.node.kv import KeyValue
from raftlab.node.raft.settings import Settings
from raftlab.serving.collector import bound_pauses
from raftlab.serving.plan import Plan, load_machine
from raftlab.serving.server import serve_until_signalled
from raftlab.transport.errors import BadInput

DEFAULT_ADDRESS = "127.0.0.1:7001"


def _by_name(context: click.Context, option: click.Parameter, pairs: list[str]) -> dict[str, str]:
    addresses: dict[str, str] = {}
    for pair in pairs:
        name, equals, address = pair.partition("=")
        if not equals or name in addresses:
            raise BadInput(f"{option.opts[0]} takes NAME=HOST:PORT, once a name; got {pair!r}")
        addresses[name] = address
    return addresses


@click.command()
@click.option("--name", default="n1", show_default=True, help="This node's name, for good.")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for its log.",
)
@click.option(
    "--listen",
    metavar="HOST:PORT",
    help=f"Where to bind; off loopback it needs TLS.  [default: as --member, or {DEFAULT_ADDRESS}]",
)
@click.option(
    "--advertise", metavar="HOST:PORT", help="What others dial.  [default: as --member or --listen]"
)
@click.option(
    "--member",
    "founders",
    metavar="NAME=HOST:PORT",
    multiple=True,
    callback=_by_name,
    help="Each founder of a new cluster, this node included.",
)
@click.option("--join", metavar="HOST:PORT", multiple=True, help="A node of a running cluster.")
@click.option("--cluster-id", default="", help="[default: from the founders, or as joined]")
@click.option("--machine", metavar="FILE.py:NAME", help="Replicate this, not keys and values.")
@click.option("--bug", metavar="NAME", help="Plant one of `raftlab bugs`, to test a tester.")
@tls_options
@click.option(
    "--election-ms",
    type=click.IntRange(20, 60_000),
    default=Settings().election_us // 1000,
    show_default=True,
    help="The silence after which a leader is presumed gone.",
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    show_default=True,
)
@in_trio
async def command(
    listen: str | None,
    advertise: str | None,
    machine: str | None,
    election_ms: int,
    log_level: str,
    **options: Any,
) -> None:
    """Run one node until SIGTERM. Without --member or --join it is a cluster by itself."""
    as_founder = options["founders"].get(options["name"])
    plan = Plan(
        listen=listen or as_founder or DEFAULT_ADDRESS,
        advertise=advertise or as_founder or listen or DEFAULT_ADDRESS,
        machine_type=load_machine(machine) if machine else KeyValue,
        election_us=election_ms * 1000,
        **options,
    )
    logging.basicConfig(
        level=log_level.upper(), format="%(asctime)s %(levelname)s %(name)s: %(message)s"
    )
    bound_pauses()
    await serve_until_signalled(plan)
