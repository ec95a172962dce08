"""What `serve`, `cluster` and `kv` share: the options that say how a cluster is reached."""

from collections.abc import Awaitable, Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
import trio

from raftlab.cli.output import EXIT_CODES, complain
from raftlab.nemesis.cluster.layout import Layout
from raftlab.transport.errors import BadInput, choose
from raftlab.transport.tcp.caller import Contact, DidNotHappen, MayHaveHappened
from raftlab.transport.tcp.tls import Tls

Command = Callable[..., Any]

dir_option = click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="store/cluster",
    show_default=True,
    help="The folder of a local cluster.",
)


def in_trio(command: Callable[..., Awaitable[int | None]]) -> Command:
    """Runs an async command, and turns a failed call into a line and an exit code."""

    @wraps(command)
    def run(**options: Any) -> int:
        try:
            return trio.run(lambda: command(**options)) or 0
        except DidNotHappen as error:
            raise BadInput(f"did not happen: {error}") from None
        except MayHaveHappened as error:
            complain(f"may have happened: {error}")
            return EXIT_CODES["unknown"]
        except BaseExceptionGroup as group:
            if group.subgroup(KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise

    return run


def tls_options(command: Command) -> Command:
    """Passes `tls`."""

    @click.option("--tls-ca", metavar="FILE", help="The certificate of the cluster's authority.")
    @click.option("--tls-cert", metavar="FILE", help="One's own certificate, signed by it.")
    @click.option("--tls-key", metavar="FILE", help="That certificate's private key.")
    @wraps(command)
    def with_tls(tls_ca: str, tls_cert: str, tls_key: str, **options: Any) -> Any:
        files = (tls_ca, tls_cert, tls_key)
        if any(files) and not all(files):
            raise BadInput("mutual TLS needs all of --tls-ca, --tls-cert and --tls-key")
        return command(tls=Tls(*files) if tls_ca else None, **options)

    return with_tls


def contact_options(command: Command) -> Command:
    """Passes `contact`, and `folder`, which is None for a cluster given by address."""

    @dir_option
    @click.option(
        "--address",
        "addresses",
        metavar="HOST:PORT",
        multiple=True,
        help="A node of any cluster, in place of --dir. May be repeated.",
    )
    @click.option("--timeout", metavar="SECONDS", default=10.0, show_default=True)
    @tls_options
    @wraps(command)
    def with_contact(
        folder: Path, addresses: tuple[str, ...], timeout: float, tls: Tls | None, **options: Any
    ) -> Any:
        if not addresses:
            return command(contact=Layout.load(folder).contact(timeout), folder=folder, **options)
        source = click.get_current_context().get_parameter_source("folder")
        if source is not click.core.ParameterSource.DEFAULT:
            raise BadInput("give --dir or --address, not both")
        return command(contact=Contact(addresses, timeout, tls), folder=None, **options)

    return with_contact


class Subcommands(click.Group):
    """Lists the choices when a name is wrong, and keeps them in the order of their definition."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return choose(f"{ctx.info_name} command", cmd_name, self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            place = f"{ctx.command_path} COMMAND {error.option_name}"
            raise BadInput(f"options come after the command, as in `{place}`") from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)
