"""The steps that a schedule is made of. Each names an actor and one thing that happens to it."""

from typing import Any, Literal

import msgspec

from raftlab.node.contract import Label
from raftlab.transport.simdisk import Failure

NEMESIS = "nemesis"  # the actor of marks

Link = tuple[str, str]  # from, to
# Sender, receiver, kind, label and attempt: it stays the same when other steps are removed.
MessageId = tuple[str, str, str, Label, int]
DropReason = Literal["lost", "cut-at-send", "cut-at-delivery", "receiver-absent"]


class _Options(msgspec.Struct, kw_only=True, gc=False):
    skew: int = 0  # how far the actor's clock is from `time`
    more: bool = False  # the batch of inputs goes on; otherwise this input ends it
    digest: int = 0  # of this step, its effects, and all steps before it


class Step(
    _Options, tag=str.lower, tag_field="step", omit_defaults=True, forbid_unknown_fields=True
):
    time: int  # microseconds since the run began
    actor: str

    def excerpt(self) -> str:
        """How its line in the schedule begins, for complaints."""
        return msgspec.json.encode(self).decode()[:200]


class Start(Step):
    seed: int = 0  # 0 stands for the actor's name: nodes that drew alike would tie for ever


class Transit(Step):
    sender: str
    kind: str
    label: Label
    attempt: int
    keep: bool = False  # a duplicate stays in flight

    def message_id(self) -> MessageId:
        return (self.sender, self.actor, self.kind, self.label, self.attempt)


class Deliver(Transit):
    pass


class Drop(Transit):
    reason: DropReason = "lost"


class Timer(Step):
    name: str


class Command(Step):
    message: Any  # a Message; in a file, the list of its kind and fields


class Confirm(Step):
    """The disk carries out the waiting requests, as one group."""

    left: int = 0  # how many of the newest wait on
    failure: Failure | None = None


class Flush(Step):
    """Ends a batch of inputs."""


class Crash(Step):
    left: int = 0  # as in Confirm, for the group that the disk was working on
    changes: int = 0  # how many file operations of that group were done
    failure: Failure | None = None
    power_loss: bool = False
    kept: tuple[int, ...] = ()  # then the `Fate` of each unsynced change; the rest are lost


class Damage(Step):
    """Flips a byte of a stopped node's log."""

    offset: int


class Mark(Step):
    """Touches no node."""


class Note(Mark):
    """A fault begins or ends. It tells the reader why; the other steps say what came of it."""

    fault: str
    text: str
    ends: bool = False
    cut: tuple[Link, ...] = ()


class Heal(Mark):
    """From here on these nodes, or all if none is named, must recover."""

    nodes: tuple[str, ...] = ()
    cut: tuple[Link, ...] = ()


class Probe(Mark):
    """The judge looks at whether they agree."""


class Deadline(Mark):
    """The time for the current goal of recovery is up."""


class Action(Mark):
    """The steps from here to the next such mark are one action of a search.

    Every node's generator starts afresh, so that its draws do not depend on the path so far.
    """

    number: int


AnyStep = (
    Start | Deliver | Drop | Timer | Command | Confirm | Flush | Crash | Damage
    | Note | Heal | Probe | Deadline | Action
)  # fmt: skip
