"""Where a campaign's jobs run: on this machine's cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager

from raftlab.transport.errors import BadInput

CONNECT_SECONDS = 10

# Gives the executor, or None to work in this process, and how many jobs it runs at once.
Executors = AbstractContextManager[tuple[Executor | None, int]]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def on_cores(jobs: int) -> Iterator[tuple[Executor | None, int]]:
    if jobs == 1:
        yield None, 1
        return
    # Forked, so that workers start at once and already hold a user's protocol.
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _serve_parent) as executor:
        yield executor, jobs


def _serve_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def on_dask(address: str) -> Iterator[tuple[Executor | None, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise BadInput(
            '--scheduler needs Dask: install raftlab with its extra, ".[dask]"'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise BadInput(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        jobs = sum(client.nthreads().values())  # type: ignore[no-untyped-call]
        if not jobs:
            raise BadInput(f"the Dask scheduler at {address} has no workers")
        yield client.get_executor(pure=False), jobs  # type: ignore[no-untyped-call]
