"""`raftlab cluster`: start, inspect and disturb a cluster."""

from collections import deque
from collections.abc import Awaitable, Callable
from functools import wraps
from heapq import merge
from pathlib import Path
from typing import Any

import click
import msgspec

from raftlab.cli.output import complain, json_option, print_json, say
from raftlab.cli.reaching import Command, Subcommands, contact_options, dir_option, in_trio
from raftlab.nemesis.cluster import admin
from raftlab.nemesis.cluster.layout import Layout
from raftlab.nemesis.cluster.local import DEFAULT_NODES, LocalCluster
from raftlab.nemesis.cluster.overview import Row, local_rows, remote_rows
from raftlab.serving.plan import load_machine
from raftlab.transport.errors import BadInput, choose
from raftlab.transport.tcp.caller import Contact

MAX_NODES = 15
LEADER_SECONDS = 10

nodes_argument = click.argument("nodes", metavar="NODE...", nargs=-1, required=True)


@click.group(cls=Subcommands)
def command() -> None:
    """Start, inspect and disturb a local cluster. A NODE is n1, n2, ... or `leader`.

    With --address, `status`, `remove` and `transfer` work on any cluster.
    """


async def _named(cluster: LocalCluster, nodes: tuple[str, ...]) -> list[str]:
    for node in nodes:
        choose("node", node, {**cluster.layout.current(), "leader": None})
    names = [await cluster.leader(LEADER_SECONDS) if node == "leader" else node for node in nodes]
    return list(dict.fromkeys(names))


def _show(rows: list[Row], as_json: bool) -> None:
    if as_json:
        print_json({"nodes": rows})
        return
    table = [[field.upper() for field in Row.__struct_fields__]]
    for row in rows:
        table.append(["-" if cell is None else str(cell) for cell in msgspec.structs.astuple(row)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        say("  ".join(map(str.ljust, cells, widths)).rstrip())


async def _rows(folder: Path | None, contact: Contact | None) -> list[Row]:
    if folder:
        return await local_rows(Layout.load(folder))
    assert contact
    return await remote_rows(contact)


def _action(act: Callable[..., Awaitable[str]]) -> Command:
    """Prints the sentence that `act` returns or, with --json, the status afterwards."""

    @json_option
    @in_trio
    @wraps(act)
    async def run(as_json: bool, **options: Any) -> None:
        done = await act(**options)
        if as_json:
            _show(await _rows(options["folder"], options.get("contact")), as_json)
        else:
            say(done)

    return run


@command.command()
@click.option(
    "--nodes",
    type=click.IntRange(1, MAX_NODES),
    help=f"How many, for a new cluster.  [default: {DEFAULT_NODES}]",
)
@click.option("--direct", is_flag=True, help="Leave out the proxy that `partition` needs.")
@click.option("--machine", metavar="FILE.py:NAME", help="Replicate this, not keys and values.")
@dir_option
@json_option
@in_trio
async def up(
    nodes: int | None, direct: bool, machine: str | None, folder: Path, as_json: bool
) -> None:
    """Start or resume a cluster, and wait for a leader."""
    if machine:
        load_machine(machine)
    cluster = LocalCluster.found(folder, nodes, machine, direct=direct)
    for failure in await cluster.up():
        complain(failure)
    _show(await local_rows(cluster.layout), as_json)


@command.command()
@contact_options
@json_option
@in_trio
async def status(contact: Contact, folder: Path | None, as_json: bool) -> None:
    """Show each node's role, term, commit index and lag."""
    _show(await _rows(folder, contact), as_json)


@command.command()
@click.argument("nodes", metavar="[NODE]...", nargs=-1)
@click.option(
    "--lines", type=click.IntRange(1, 10**9), default=100, help="The last so many of each."
)
@dir_option
@json_option
@in_trio
async def logs(nodes: tuple[str, ...], lines: int, folder: Path, as_json: bool) -> None:
    """Print the nodes' logs, merged by time."""
    cluster = LocalCluster(folder)
    tails = []
    for name in await _named(cluster, nodes) or cluster.layout.members:
        with cluster.log_of(name).open(errors="replace") as file:
            tails.append([(line.rstrip(), name) for line in deque(file, lines)])
    if as_json:
        print_json({"lines": [{"node": name, "text": line} for line, name in merge(*tails)]})
        return
    for line, name in merge(*tails):
        say(f"{name} | {line}")


@command.command()
@nodes_argument
@dir_option
@_action
async def kill(nodes: tuple[str, ...], folder: Path) -> str:
    """End nodes with SIGKILL."""
    cluster = LocalCluster(folder)
    names = await _named(cluster, nodes)
    await cluster.kill(*names)
    return f"Killed {', '.join(names)}."


@command.command()
@nodes_argument
@dir_option
@_action
async def restart(nodes: tuple[str, ...], folder: Path) -> str:
    """Start nodes again from their data."""
    cluster = LocalCluster(folder)
    names = await _named(cluster, nodes)
    await cluster.restart(*names)
    return f"Restarted {', '.join(names)}."


@command.command()
@nodes_argument
@dir_option
@_action
async def pause(nodes: tuple[str, ...], folder: Path) -> str:
    """Freeze nodes with SIGSTOP."""
    cluster = LocalCluster(folder)
    names = await _named(cluster, nodes)
    await cluster.pause(*names)
    return f"Paused {', '.join(names)}."


@command.command()
@nodes_argument
@dir_option
@_action
async def resume(nodes: tuple[str, ...], folder: Path) -> str:
    """Let paused nodes run again."""
    cluster = LocalCluster(folder)
    paused = [name for name, each in cluster.layout.current().items() if each.state() == "paused"]
    if "leader" in nodes and paused:
        raise BadInput(f"a paused node does not lead; name it instead: {', '.join(paused)}")
    names = await _named(cluster, nodes)
    cluster.resume(*names)
    return f"Resumed {', '.join(names)}."


@command.command()
@click.argument("groups", metavar="GROUP...", nargs=-1, required=True)
@dir_option
@_action
async def partition(groups: tuple[str, ...], folder: Path) -> str:
    """Cut groups, such as n1,n2, off from each other and from the rest."""
    cluster = LocalCluster(folder)
    sides = [await _named(cluster, tuple(group.split(","))) for group in groups]
    named = [name for side in sides for name in side]
    rest = [name for name in cluster.layout.current() if name not in named]
    shown = [*sides, rest] if rest else sides
    if len(shown) < 2 or len(set(named)) < len(named):
        raise BadInput("a partition needs two sides or more, and each node on one side only")
    await cluster.partition(sides)
    return f"Partitioned into {' | '.join(map(','.join, shown))}."


@command.command()
@dir_option
@_action
async def heal(folder: Path) -> str:
    """Restore every link."""
    await LocalCluster(folder).partition([])
    return "Healed."


@command.command()
@dir_option
@json_option
@in_trio
async def add(folder: Path, as_json: bool) -> None:
    """Start one more node, and wait until it has a vote."""
    cluster = LocalCluster(folder)
    name = await cluster.add()
    if not as_json:
        say(f"Added {name}.")
    _show(await local_rows(cluster.layout), as_json)


@command.command()
@click.argument("node")
@contact_options
@_action
async def remove(node: str, contact: Contact, folder: Path | None) -> str:
    """Take a node out of the cluster for good."""
    if folder:
        cluster = LocalCluster(folder)
        [node] = await _named(cluster, (node,))
        await cluster.remove(node, contact.timeout_seconds)
    else:
        await admin.remove_member(contact, node)
    return f"Removed {node}."


@command.command()
@click.argument("node")
@contact_options
@_action
async def transfer(node: str, contact: Contact, folder: Path | None) -> str:
    """Make a node the leader."""
    if folder:
        [node] = await _named(LocalCluster(folder), (node,))
    await admin.transfer_leadership(contact, node)
    return f"{node} leads."


@command.command()
@dir_option
@_action
async def down(folder: Path) -> str:
    """Stop every process, and keep the data."""
    await LocalCluster(folder).down()
    return f"Stopped. The data stays in {folder}."
