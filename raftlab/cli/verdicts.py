"""How a verdict is printed."""

from raftlab.checker.violation import Violation
from raftlab.cli.output import say


def say_verdict(verdict: str, violation: Violation | None, doubt: str | None = None) -> None:
    if violation:
        say(f"invalid: {violation.property}\n{violation.message}")
        if violation.traceback:
            say(violation.traceback.rstrip())
    else:
        say(f"unknown: {doubt}" if verdict == "unknown" else verdict)
