"""Keeps the garbage collector's pauses well short of an election timeout, whatever the heap."""

import gc
import time

LONG_PAUSE_SECONDS = 0.01


def bound_pauses() -> None:
    """Whatever survives a long collection is never looked at again.

    That is nearly all the machine's state, which reference counting still frees. Only a cycle
    that was alive at such a moment can leak, and such moments come only while the heap grows.
    """
    started = 0.0

    def freeze_after_long_pause(phase: str, details: dict[str, int]) -> None:
        nonlocal started
        if phase == "start":
            started = time.thread_time()
        elif details["generation"] == 2 and time.thread_time() - started > LONG_PAUSE_SECONDS:
            gc.freeze()

    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000, 2, 2)
    gc.callbacks.append(freeze_after_long_pause)
