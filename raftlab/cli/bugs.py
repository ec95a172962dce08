"""`raftlab bugs`: the planted bugs."""

import click

from raftlab.cli.output import inert, json_option, print_json
from raftlab.nemesis import protocols


@click.command()
@click.option("--protocol", metavar="NAME|FILE.py:NAME", help="Only this protocol's.")
@json_option
def command(protocol: str | None, as_json: bool) -> int:
    """List the mistakes that `raftlab run --bug NAME` can switch on."""
    records = map(protocols.find, [protocol] if protocol else protocols.BUILT_IN)
    bugs = [
        {"name": name, "protocol": record.name, "summary": (bug.__doc__ or "").split("\n")[0]}
        for record in records
        for name, bug in record.bugs.items()
    ]
    if as_json:
        print_json({"bugs": bugs})
        return 0
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(Column("bug", no_wrap=True), "protocol", "what is wrong", box=None)
    for bug in bugs:
        table.add_row(*map(inert, bug.values()))
    Console(markup=False, highlight=False, emoji=False).print(table)
    return 0
