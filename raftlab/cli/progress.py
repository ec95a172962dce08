"""A progress bar on standard error."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

REFRESH_SECONDS = 0.25


@contextmanager
def progress_bar(
    unit: str, total: int | None, seconds: float | None, quiet: bool
) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the count so far. The nearer limit fills the bar."""
    if quiet:
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    progress = Progress(*columns, console=Console(stderr=True), auto_refresh=False)
    task = progress.add_task(f"0 {unit}", total=1.0)
    started, done = time.monotonic(), 0

    def advance(count: int) -> None:
        nonlocal done
        done = count

    def draw() -> None:
        spent = (time.monotonic() - started) / seconds if seconds else 0
        share = max(done / total if total else 0, spent)
        progress.update(task, completed=share, description=f"{done:,} {unit}", refresh=True)

    with progress:
        with _repeating(draw) if progress.console.is_terminal else nullcontext():
            yield advance
        draw()


@contextmanager
def _repeating(action: Callable[[], None]) -> Iterator[None]:
    """By a signal, since campaigns fork, and a thread's locks would be copied while held."""

    def tick(*_: object) -> None:
        if sys.getprofile() is None:  # or our reading of the clock is taken for a protocol's
            with suppress(RuntimeError):  # the interrupted code was itself in mid-print
                action()
        signal.setitimer(signal.ITIMER_REAL, REFRESH_SECONDS)

    previous = signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, REFRESH_SECONDS)
    try:
        yield
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
