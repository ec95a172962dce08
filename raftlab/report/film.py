"""A window of a schedule, replayed into one frame a step for the space-time diagram."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any

from raftlab.nemesis.replay import retake
from raftlab.nemesis.run import stage
from raftlab.nemesis.scenes import Scene, scene_of
from raftlab.nemesis.schedule import Schedule
from raftlab.nemesis.watchdog import watchdog
from raftlab.nemesis.wording import opening, with_fields
from raftlab.report.states import States
from raftlab.transport import steps
from raftlab.transport.steps import NEMESIS, Link, MessageId, Step
from raftlab.transport.world import is_client

Frame = dict[str, Any]

ROW_CHARACTERS = 90  # a longer sentence leaves its message's fields to the line below the diagram
DROPS = {
    "lost": "is lost",
    "cut-at-send": "is stopped by the partition",
    "cut-at-delivery": "is stopped by the partition",
    "receiver-absent": "finds nobody there",
}


def empty_film(note: str) -> dict[str, Any]:
    return {"frames": [], "clients": {}, "note": note}


def shoot(schedule: Schedule, window: range, culprit_line: int | None) -> dict[str, Any]:
    """`culprit_line` is where the history holds an impossible answer. Raises `Diverged`."""
    judge, world = stage(schedule.plan)
    states, frames, broken = States(judge.protocol, world), [], None
    sent_at: dict[MessageId, int] = {}
    clients: dict[str, str] = {}  # of each process
    cut: Sequence[Link] = ()
    with watchdog(world):
        for index, step in enumerate(schedule.steps[: window.start]):
            retake(world, schedule, index, copy(step))
            cut = cut if (new_cut := _cut_by(step)) is None else new_cut
        before = {name: states.of(name) for name in world.actors if not is_client(name)}
        for index in window:
            step, was_sound = copy(schedule.steps[index]), judge.violation is None
            scene = scene_of(judge, index, step, partial(retake, world, schedule, index))
            frames.append(frame := _frame(scene, sent_at))
            sent_at.update(dict.fromkeys(scene.sent, index - window.start))
            if step.actor in world.actors and not is_client(step.actor):
                frame["state"] = states.of(step.actor)
            clients |= {str(event["process"]): step.actor for event in scene.events}
            answered = any(event["index"] + 1 == culprit_line for event in scene.events)
            if answered or (was_sound and judge.violation):
                broken = index - window.start
    shown = schedule.steps[window.start : window.stop]
    arrived = {step.message_id() for step in shown if isinstance(step, steps.Transit)}
    for id, row in sent_at.items():
        if id not in arrived:
            frames[row]["unreceived"].append(id[1])
    names = {*before, *(step.actor for step in shown), *(id[0] for id in arrived)} - {NEMESIS}
    actors = sorted(names | {*schedule.plan.cluster()}, key=lambda n: (is_client(n), len(n), n))
    return {
        "first": window.start + 1,
        "actors": actors,
        "servers": [name for name in actors if not is_client(name)],
        "clients": clients,
        "before": before,
        "cut": cut,
        "frames": frames,
        "broken": broken,
    }


def _frame(scene: Scene, sent_at: dict[MessageId, int]) -> Frame:
    step, text = scene.step, _sentence(scene)
    frame: Frame = {
        "kind": type(step).__name__.lower(),
        "actor": step.actor,
        "time_us": step.time,
        "text": text,
        "detail": text + _sends(scene),
        "notable": bool(scene.phrases or scene.events)
        or isinstance(step, steps.Crash | steps.Damage | steps.Note | steps.Heal),
        "cut": _cut_by(step),
        "unreceived": [],
    }
    if len(text) > ROW_CHARACTERS and scene.message is not None:
        frame["text"] = text.replace(with_fields(scene.message), type(scene.message).__name__)
    if isinstance(step, steps.Transit):
        frame |= {"sender": step.sender, "sent_at": sent_at.get(step.message_id(), -1)}
    return frame


def _sentence(scene: Scene) -> str:
    match scene.step:
        case steps.Drop() as drop:
            return f"{drop.kind} from {drop.sender} to {drop.actor} {DROPS[drop.reason]}."
        case steps.Probe():
            return "The judge looks at whether the nodes agree."
        case steps.Action() as action:
            return f"Action {action.number}"
    return opening(scene, "")


def _sends(scene: Scene) -> str:
    sends = ", ".join(f"{kind} to {receiver}" for _, receiver, kind, *_ in scene.sent)
    return sends and f" It sends {sends}."


def _cut_by(step: Step) -> Sequence[Link] | None:
    """The links that are cut from this step on, if it changes them."""
    if isinstance(step, steps.Heal) or (isinstance(step, steps.Note) and step.fault == "partition"):
        return step.cut
    return None
