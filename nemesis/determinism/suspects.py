"""Once a run is known to differ, finds a line of the user's that asks the outside world."""

import random
import sys
from types import FrameType
from typing import Any

from raftlab.nemesis.plan import Plan
from raftlab.nemesis.run import simulate
from raftlab.transport.blame import is_standard, is_users

_CLOCK = "reads the wall clock; use self.now"
_CHANCE = "draws from a generator that the seed does not fix; use self.draw or self.random"
_GLOBAL_GENERATOR = random.random.__self__  # type: ignore[attr-defined]


def find_suspect(plan: Plan) -> str | None:
    found: list[str] = []

    def watch(frame: FrameType, event: str, function: Any) -> None:
        offence = event == "c_call" and not found and _offence(function)
        if offence and (line := _users_line(frame)):
            found.append(f"{line} {offence}")

    previous = sys.getprofile()
    sys.setprofile(watch)
    try:
        simulate(plan, recorded=False)
    finally:
        sys.setprofile(previous)
    return found[0] if found else None


def _offence(function: Any) -> str | None:
    if function.__module__ == "time" or function.__qualname__.endswith((".now", ".utcnow")):
        return _CLOCK
    if function.__self__ is _GLOBAL_GENERATOR or function.__name__ == "urandom":
        return _CHANCE
    return None


def _users_line(frame: FrameType) -> str | None:
    while is_standard(frame.f_code.co_filename) and frame.f_back:
        if frame.f_globals.get("__name__") == "logging":
            return None  # it stamps its records, which does no harm
        frame = frame.f_back
    file = frame.f_code.co_filename
    return f"{file}, line {frame.f_lineno}," if is_users(file) else None
