"""Writes a failing run as a pytest test. All of the run's text goes in as literals or comments."""

import os
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import msgspec

from raftlab.nemesis import protocols
from raftlab.nemesis.loose import stall_of
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.run import Run
from raftlab.nemesis.story import tell
from raftlab.transport import steps
from raftlab.transport.steps import Step

WIDTH = 100
UNUSED_PLAN_FIELDS = ("mode", "concurrency", "clients", "time_limit_us")  # steps say all that
TEMPLATE = '''\
"""A shrunk failure. The test fails while the bug is there, and passes once it is fixed.

Steps that no longer apply are skipped, and each message is one that the code itself sent.
"""

{imports}

PLAN = Plan(
{plan}
)

STEPS = [
{steps}
]


def test_{name}() -> None:
    run = follow(Schedule(PLAN, STEPS)).run
{failure}
    assert run.violation is None, run.violation.message
    assert run.verdict == "valid"
'''


def regression_test(run: Run, file: Path) -> str:
    """The source of a test that is to be saved as `file`."""
    assert run.violation
    kept = _kept_steps(run)
    names = {"Plan", "Schedule", *(type(step).__name__ for step in kept.values())}
    imports = f"from raftlab import {', '.join(sorted(names))}, follow"
    if protocols.is_file(run.plan.protocol):
        imports = f"from pathlib import Path\n\n{imports}"
    return TEMPLATE.format(
        imports=imports,
        plan="\n".join(f"    {line}" for line in _plan_lines(run.plan, file)),
        steps="\n".join(_step_lines(run, kept)),
        name=re.sub(r"[^0-9a-zA-Z]", "_", run.violation.property),
        failure="\n".join(_comment(f"It failed with: {run.violation.message}")),
    )


def _kept_steps(run: Run) -> dict[int, Step]:
    """A stall's healed phase is made anew on each run, so its first and last marks stand for it."""
    stall = stall_of(run)
    return {
        index: step
        for index, step in enumerate(run.steps)
        if not isinstance(step, steps.Drop | steps.Note | steps.Action)
        and (stall is None or index <= stall.position or type(step) is steps.Deadline)
    }


def _plan_lines(plan: Plan, file: Path) -> Iterator[str]:
    for name, value in msgspec.structs.asdict(plan).items():
        if name == "protocol" and protocols.is_file(value):
            relative = os.path.relpath(value, file.resolve().parent)
            yield f"protocol=str(Path(__file__).parent / {_literal(relative)}),"
        elif name == "options" and value:
            yield "options={"
            yield from (f"    {_literal(k)}: {_literal(v)}," for k, v in value.items())
            yield "},"
        elif name in ("faults", "properties") and value:
            yield from (f"{name}=(", *(f"    {_literal(each)}," for each in value), "),")
        elif name not in UNUSED_PLAN_FIELDS and value is not None:
            yield f"{name}={_literal(value)},"


def _step_lines(run: Run, kept: dict[int, Step]) -> Iterator[str]:
    openings = {line.steps[0]: line for line in tell(run) if line.steps}
    for index in range(len(run.steps)):
        if index in openings:
            yield from _comment(str(openings[index]).strip())
        if index in kept:
            yield f"    {_call(kept[index])},"


def _call(step: Step) -> str:
    arguments = []
    for field in msgspec.structs.fields(step):
        value = getattr(step, field.name)
        if field.required:
            plain = msgspec.to_builtins(value) if field.name == "message" else value
            arguments.append(_literal(plain))
        elif value != field.default and field.name != "digest":
            arguments.append(f"{field.name}={_literal(value)}")
    return f"{type(step).__name__}({', '.join(arguments)})"


def _literal(value: object) -> str:
    if isinstance(value, str) and value.isascii() and value.isprintable():
        return msgspec.json.encode(value).decode()  # in double quotes, as formatters like it
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    return ascii(value)


def _comment(text: str) -> list[str]:
    harmless = "".join(c if c.isprintable() else " " for c in text)
    return textwrap.wrap(harmless, WIDTH, initial_indent="    # ", subsequent_indent="    # ")
