"""A progress bar on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REFRESH_SECONDS = 0.1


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
    started = shown = time.monotonic()
    # No refresh thread: campaigns fork.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False) as progress:
        task = progress.add_task(f"0 {unit}", total=1.0)

        def advance(count: int) -> None:
            nonlocal shown
            now = time.monotonic()
            share = max(count / total if total else 0, (now - started) / seconds if seconds else 0)
            due = now - shown > REFRESH_SECONDS
            progress.update(task, completed=share, description=f"{count:,} {unit}", refresh=due)
            shown = now if due else shown

        yield advance
