"""The command line. Each command lives in the module of its name, loaded only when it is called."""

import sys
from importlib import import_module

import click

from raftlab.cli.output import BAD_INPUT, INTERNAL_ERROR, INTERRUPTED, complain, inert
from raftlab.transport.errors import BadInput, choose

COMMANDS = {
    "run": "Attack a cluster and judge what its clients saw.",
    "replay": "Run a recorded schedule again in the simulator.",
    "shrink": "Cut a failing run down to a short story.",
    "explore": "Search every ordering of a small scenario.",
    "check": "Decide whether histories are linearizable.",
    "report": "Write a run's report again, and open it.",
    "bugs": "List the planted bugs.",
    "cluster": "Start, inspect and disturb a local cluster.",
    "kv": "Read and write a cluster's keys.",
    "serve": "Run one node.",
}


class _LazyGroup(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        choose("command", cmd_name, COMMANDS)
        command: click.Command = import_module(f"raftlab.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="raftlab")
def _raftlab() -> None:
    """Break a real cluster, then replay the failure exactly.

    Exit codes: 0 valid, 1 invalid, 2 unknown, 254 bad usage or input, 255 internal error.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with the code that it returns."""
    try:
        code = _raftlab.main(arguments, prog_name="raftlab", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        code = BAD_INPUT
    except click.ClickException as error:
        complain(_with_choices(error))
        code = BAD_INPUT
    except (BadInput, OSError) as error:
        complain(str(error))
        code = BAD_INPUT
    except click.Abort:
        code = INTERRUPTED
    except (Exception, SystemExit) as error:
        code = _show_failure(error)
    sys.exit(code)


def _show_failure(error: BaseException) -> int:
    from raftlab.transport import blame

    theirs = blame.raised_by_user(error)
    if theirs:
        complain("your code raised an exception:")
    elif isinstance(error, SystemExit):  # click's own, as on a closed pipe
        raise error
    for line in blame.users_traceback(error).splitlines():
        click.echo(inert(line), err=True)
    return BAD_INPUT if theirs else INTERNAL_ERROR


def _with_choices(error: click.ClickException) -> str:
    if isinstance(error, click.NoSuchOption) and error.ctx:
        options = [p for p in error.ctx.command.params if isinstance(p, click.Option)]
        names = ", ".join(option.opts[0] for option in options if not option.hidden)
        return f"unknown option {error.option_name}; choose from: {names}"
    return " ".join(error.format_message().split())
