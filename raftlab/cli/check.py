"""`raftlab check`: decide whether histories are linearizable."""

import gc
import shlex
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from raftlab.checker.api import check
from raftlab.checker.budget import DEFAULT_MEMORY_MB
from raftlab.checker.models.registry import MODELS
from raftlab.checker.operation import BadHistory, Operation
from raftlab.checker.result import Result
from raftlab.cli.output import BAD_INPUT, EXIT_CODES, complain, inert, json_option, print_json, say

_WORST_FIRST = [BAD_INPUT, EXIT_CODES["invalid"], EXIT_CODES["unknown"], EXIT_CODES["valid"]]


def _decode_initial(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    try:
        return ... if text is None else msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise click.BadParameter(f"{error}; give JSON, such as 0 or '\"text\"'") from None


def _positive(context: click.Context, option: click.Parameter, number: float | None) -> Any:
    if number is not None and not number > 0:
        raise click.BadParameter("it must be more than 0")
    return number


@click.command("check")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--model", type=click.Choice(list(MODELS)), help="Inferred if left out.")
@click.option("--initial", metavar="JSON", callback=_decode_initial, help="The state at the start.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    callback=_positive,
    help="Give up on a file after this long.",
)
@click.option(
    "--max-memory",
    "max_memory_mb",
    metavar="MB",
    type=float,
    callback=_positive,
    default=DEFAULT_MEMORY_MB,
    show_default=True,
    help="Give up on a file when the search needs more.",
)
@click.option(
    "--report",
    metavar="FILE",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write an HTML report there.",
)
@json_option
def command(files: tuple[str, ...], report: Path | None, as_json: bool, **options: Any) -> int:
    """Decide whether histories are linearizable.

    A FILE holds JSON Lines, a JSON array, Jepsen's EDN or Jepsen's log lines; - is standard input.
    """
    if report:
        _refuse_bad_report(report, files)
    # A history is millions of objects with no cycles, which the collector would scan in vain.
    gc.disable()
    try:
        codes = [_check_file(file, report, as_json, options) for file in files]
    finally:
        gc.enable()
    return min(codes, key=_WORST_FIRST.index)


def _refuse_bad_report(report: Path, files: tuple[str, ...]) -> None:
    if len(files) > 1:
        raise click.UsageError("--report makes the page of one history, so give one FILE")
    if not report.parent.is_dir():
        raise click.UsageError(f"--report: there is no folder {report.parent}")
    if report.resolve() == Path(files[0]).resolve():
        raise click.UsageError("--report would overwrite the history itself")


def _check_file(file: str, report: Path | None, as_json: bool, options: dict[str, Any]) -> int:
    name = click.format_filename(file)
    try:
        result = check(sys.stdin.buffer if file == "-" else file, **options)
    except (BadHistory, OSError) as error:
        message = str(error) if isinstance(error, BadHistory) else f"{name}: {error.strerror}"
        complain(message)
        if as_json:
            print_json({"file": name, "verdict": None, "error": inert(message)})
        return BAD_INPUT
    if as_json:
        print_json(_summary(name, result))
    else:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in result.counts.items())
        facts = f" ({result.model}; {counts})" if result.model else ""
        say(f"{inert(name)}: {result.verdict}{facts}\n{result.message}")
    if report:
        _write_report(result, name, options["initial"], report)
    return EXIT_CODES[result.verdict]


def _write_report(result: Result, name: str, initial: Any, report: Path) -> None:
    from raftlab.report.history import history_page  # slow to import, and seldom needed

    again = ["raftlab", "check", name, *(["--model", result.model] if result.model else [])]
    if initial is not ...:
        again += ["--initial", msgspec.json.encode(initial).decode()]
    history_page(result, name, shlex.join(again)).write(report)


def _summary(name: str, result: Result) -> dict[str, Any]:
    return {
        "file": name,
        "verdict": result.verdict,
        "model": result.model,
        "ops": len(result.operations),
        "outcomes": result.counts,
        "parse_seconds": result.parse_seconds,
        "check_seconds": result.check_seconds,
        "message": result.message,
        "core": [op.line for op in result.core],
        "excerpt": [_row(op) for op in result.excerpt],
        "order": [op.line for op in result.order],
    }


def _row(op: Operation) -> dict[str, Any]:
    return {"line": op.line, "return_line": op.return_line, "type": op.outcome, "text": str(op)}
