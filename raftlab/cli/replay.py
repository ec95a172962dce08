"""`raftlab replay`: run a recorded schedule again."""

from bdb import BdbQuit
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

import attrs
import click
import msgspec

from raftlab.cli.options import run_argument
from raftlab.cli.output import EXIT_CODES, json_option, print_json, say
from raftlab.cli.verdicts import say_verdict
from raftlab.nemesis import folders
from raftlab.nemesis.inspection import state_of
from raftlab.nemesis.loose import Followed, follow
from raftlab.nemesis.replay import demand_whole, replay
from raftlab.nemesis.schedule import Schedule
from raftlab.transport.errors import BadInput
from raftlab.transport.steps import Step
from raftlab.transport.world import World

LONGEST_LINE = 300
MOST_FLIGHTS_SHOWN = 30


@click.command()
@run_argument
@click.option("--loose", is_flag=True, help="On changed code, skip steps that no longer apply.")
@click.option("--no-bug", is_flag=True, help="The same, with the planted bug switched off.")
@click.option(
    "--until", type=click.IntRange(min=1), metavar="STEP", help="Stop there, and print all state."
)
@click.option("--debug", is_flag=True, help="Enter the debugger where the replay stops.")
@json_option
def command(
    *, run: Path, loose: bool, no_bug: bool, until: int | None, debug: bool, as_json: bool
) -> int:
    """Run the real core through a recorded schedule, in the simulator, and judge it afresh."""
    whole = folders.load(run)
    followed = _play(whole if until is None else _first_steps(whole, until), loose, no_bug)
    replayed = followed.run
    state = None if until is None else state_of(replayed.world)
    if as_json:
        results = {**folders.summarise(replayed), **attrs.asdict(followed, filter=_is_figure)}
        print_json(results if state is None else {**results, "state": state})
    else:
        _say_progress(followed)
        if state:
            _say_state(state)
        say_verdict(replayed.verdict, replayed.violation, replayed.doubt)
    code = EXIT_CODES[replayed.verdict]
    if debug:
        with suppress(BdbQuit):
            _debug(
                replayed.world, [copy(step) for step in whole.steps[until or len(whole.steps) :]]
            )
    return code


def _is_figure(field: "attrs.Attribute[Any]", value: object) -> bool:
    return isinstance(value, int)


def _first_steps(schedule: Schedule, count: int) -> Schedule:
    if count > len(schedule.steps):
        raise BadInput(f"--until {count} is past the last step, which is {len(schedule.steps)}")
    return attrs.evolve(schedule, steps=schedule.steps[:count], recorded_steps=None)


def _play(schedule: Schedule, loose: bool, no_bug: bool) -> Followed:
    if loose or no_bug:
        demand_whole(schedule)  # or the loss of the failing steps would pass for a fix
    if no_bug:
        return follow(schedule, msgspec.structs.replace(schedule.plan, bug=None))
    return follow(schedule) if loose else Followed.exactly(replay(schedule))


def _say_progress(followed: Followed) -> None:
    if followed.exact:
        say(f"All {followed.offered:,} steps replayed exactly.")
        return
    why = "came after the failure or " if followed.run.violation else ""
    rest = f"; the others {why}no longer apply" if followed.followed < followed.offered else ""
    say(f"Followed {followed.followed:,} of {followed.offered:,} steps loosely{rest}.")
    if followed.healed_anew:
        say("The healed phase was made anew, with a fair scheduler.")


def _say_state(state: dict[str, Any]) -> None:
    say(f"\nAt {state['time'] / 1e6:.6f} s (long values are whole with --json):")
    for name, actor in state["actors"].items():
        say(f"\n{name}" if actor["volatile"] else f"\n{name} (down)")
        for part in ("volatile", "timers", "durable"):
            if actor[part]:
                say(f"  {part}")
                for field, value in actor[part].items():
                    for each in value if part == "durable" and field == "records" else [value]:
                        _say_value(f"    {field}: ", each)
        for request in actor["unconfirmed"]:
            _say_value("  unconfirmed: ", request)
    flights = state["in_flight"]
    say(f"\n{len(flights):,} messages in flight{', ending with' if flights else ''}")
    for flight in flights[-MOST_FLIGHTS_SHOWN:]:
        _say_value(f"  {flight['from']} to {flight['to']}: ", flight["message"])
    say()


def _say_value(title: str, value: object) -> None:
    line = title + msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    say(line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}…")


def _debug(world: World, steps: list[Step]) -> None:
    nodes = {name: actor.node for name, actor in world.actors.items()}
    say(f"At hand: world, nodes ({', '.join(nodes)}), and the {len(steps):,} steps still to come.")
    say("To go into the next one: debug world.apply(steps.pop(0))")
    breakpoint()
    return  # the debugger stops at this line, and so within this function
