"""Turns a node that never returns from an input into a finding."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

from raftlab.transport.world import World

PATIENCE_SECONDS = 1.5  # of processor time, so a loaded machine or a debugger does not set it off


class Stuck(Exception):
    pass


def watchdog(world: World) -> AbstractContextManager[None]:
    return watching(lambda: len(world.trace))


@contextmanager
def watching(count_progress: Callable[[], int]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread gets signals
        return
    progress = -1

    def look(number: int, frame: FrameType | None) -> None:
        nonlocal progress
        if progress == count_progress():
            raise Stuck("one input kept it busy for seconds")
        progress = count_progress()

    previous = signal.signal(signal.SIGVTALRM, look)
    signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE_SECONDS, PATIENCE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
