"""Scripts: generators that act on a lab and yield what they wait for, alike in both modes."""

from collections.abc import Callable, Generator, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs

from raftlab.transport.lab import Lab

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack


@attrs.define
class Signal:
    """Wait for a signal. The yield gives its value, or None after the timeout."""

    name: Hashable
    timeout_us: int


Script = Generator[int | Signal, Any, Any]  # an int is a delay in microseconds


@attrs.frozen
class Fault:
    """A kind of fault. The nemesis starts its episodes, each aimed at one node."""

    episode: Callable[["Attack", str], Script]
    least_nodes: int = 1
    weight: float = 1.0  # how readily a run switches it on
    frequency: float = 1.0  # of its episodes, against those of other kinds
    triggers: tuple[str, ...] = ()  # those that suit it best, drawn against four general choices
    evidence: str | None = None  # the observation that shows it took effect, if the lab cannot


class Scripts:
    """A group of scripts that end together."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._waiting: dict[Hashable, dict[int, Script]] = {}
        self._waits = 0
        self._cancelled = False

    def spawn(self, script: Script) -> None:
        self._lab.after(0, partial(self._resume, script, None))

    def cancel(self) -> None:
        self._cancelled = True
        self._waiting.clear()

    def signal(self, name: Hashable, value: object) -> None:
        """Safe in the middle of a step: the scripts go on only after it."""
        if name in self._waiting:
            for script in self._waiting.pop(name).values():
                self._lab.after(0, partial(self._resume, script, value))

    def _resume(self, script: Script, value: object) -> None:
        if self._cancelled:
            return
        try:
            wait = script.send(value)
        except StopIteration:
            return
        if isinstance(wait, Signal):
            self._waits = number = self._waits + 1
            self._waiting.setdefault(wait.name, {})[number] = script
            self._lab.after(wait.timeout_us, partial(self._time_out, wait.name, number))
        else:
            self._lab.after(wait, partial(self._resume, script, None))

    def _time_out(self, name: Hashable, number: int) -> None:
        if script := self._waiting.get(name, {}).pop(number, None):
            self._resume(script, None)
