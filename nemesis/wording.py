"""Puts one step, and what came of it, into English."""

from collections.abc import Sequence
from typing import Any

import msgspec

from raftlab.nemesis.history import Event
from raftlab.nemesis.scenes import Scene
from raftlab.node.client import Invoke, Meet
from raftlab.node.contract import Message
from raftlab.transport import steps

LONGEST_VALUE = 40
DISK_FAILURES = {"full": "disk is full", "sync": "disk fails to sync"}


def opening(scene: Scene, origin: str) -> str:
    """The sentence that begins a line. `origin` tells of a late or repeated delivery."""
    step, actor = scene.step, scene.step.actor
    match step:
        case steps.Mark():
            return _mark(step)
        case steps.Damage():
            return f"A byte in the synced log of {actor} goes bad."
        case steps.Timer():
            return _and_then(f"The {step.name} timer of {actor} runs out", scene)
        case steps.Confirm(failure=None):
            return _and_then(f"The disk of {actor} finishes its work", scene)
        case steps.Confirm():
            return _and_then(f"At {actor} the {DISK_FAILURES[step.failure or '']}", scene)
        case steps.Deliver():
            deed = f"gets {with_fields(scene.message)} from {step.sender}{origin}"
        case steps.Command():
            deed = _command(scene)
        case steps.Crash():
            deed = _crash(step, scene.unconfirmed)
        case steps.Start():
            deed = "starts" if scene.newcomer else "is brought back"
        case _:
            deed = "ends a batch of inputs"
    return f"{actor} {listed([deed, *_deeds(scene)])}."


def clauses(scene: Scene) -> str:
    """The sentence for a disk's answer, or the end of a batch, right after an input."""
    step, deeds = scene.step, _deeds(scene)
    if not isinstance(step, steps.Confirm):
        return f"Then it {listed(deeds)}." if deeds else ""
    if step.failure:
        return _and_then(f"Its {DISK_FAILURES[step.failure]}", scene)
    return f"Once its disk is done, it {listed(deeds)}." if deeds else "Its disk confirms."


def _and_then(cause: str, scene: Scene) -> str:
    deeds = _deeds(scene)
    return f"{cause}; it {listed(deeds)}." if deeds else f"{cause}."


def _deeds(scene: Scene) -> list[str]:
    ended = (event for event in scene.events if event["type"] != "invoke")
    return [*scene.phrases, *map(_completion, ended)]


def _command(scene: Scene) -> str:
    if isinstance(scene.message, Invoke) and scene.events:
        return f"calls {_call(scene.events[0])}"
    if isinstance(scene.message, Meet):
        return f"is pointed at {', then '.join(scene.message.servers)}"
    return f"is given the command {with_fields(scene.message)}"


def _call(event: Event) -> str:
    arguments = (event["key"], event["value"])
    return f"{event['f']}({', '.join(_value(each) for each in arguments if each is not None)})"


def _completion(event: Event) -> str:
    reason = f" ({event['error']})" if "error" in event else ""
    if event["type"] == "fail":
        return f"learns that {_call(event)} did not happen{reason}"
    if event["type"] == "info":
        return f"gives {_call(event)} up without knowing whether it happened{reason}"
    if event["f"] in ("read", "get"):
        return f"reads {_value(event['value'])} from {_value(event['key'])}"
    return f"learns that {_call(event)} succeeded"


def _crash(step: steps.Crash, unconfirmed: int) -> str:
    how = "loses power" if step.power_loss else "is killed"
    if step.changes and unconfirmed:
        how += " in the middle of a write"
    elif unconfirmed:
        how += " before its last write reaches the disk"
    return how + (" (some unsynced bytes survive)" if any(step.kept) else "")


def _mark(step: steps.Mark) -> str:
    if isinstance(step, steps.Note):
        return f"Nemesis: {step.text}."
    if not isinstance(step, steps.Heal):
        return "The time to recover is up."
    if not step.nodes:
        return "All faults end, and every member runs."
    healed = f"{listed(step.nodes)} {verb('run', step.nodes)} well from here on"
    return f"{healed}, and that is a majority. Links still cut: {_links(step.cut)}."


def _links(links: Sequence[steps.Link]) -> str:
    arrows = (
        f"{sender}{'↔' if (receiver, sender) in links else '→'}{receiver}"
        for sender, receiver in links
        if sender < receiver or (receiver, sender) not in links
    )
    return ", ".join(arrows) or "none"


def with_fields(message: Any) -> str:
    """Its kind and its plain fields; of a collection that is not plain, only the size."""
    assert isinstance(message, Message)
    fields = []
    for name, value in msgspec.structs.asdict(message).items():
        if _is_plain(value):
            fields.append(f"{name}={_value(value)}")
        elif isinstance(value, tuple | list | dict):
            fields.append(f"{name}=[{len(value)} {'item' if len(value) == 1 else 'items'}]")
    return type(message).__name__ + (f"({', '.join(fields)})" if fields else "")


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | str)


def _value(value: object) -> str:
    text = msgspec.json.encode(value, enc_hook=repr).decode()
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def verb(stem: str, subjects: Sequence[str]) -> str:
    return f"{stem}s" if len(subjects) == 1 else stem


def seconds(duration_us: int) -> str:
    return f"{duration_us / 1e6:.3g} s" if duration_us < 1e9 else f"{duration_us / 1e6:,.0f} s"
