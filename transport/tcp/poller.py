"""Reads everything that is ready and then pumps, all in one turn of trio's loop.

A task for each socket would need a second turn to gather what they read into one batch, and turns
are most of what a lone request costs.
"""

import selectors
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from trio.lowlevel import wait_readable


class Poller:
    """Enter it before use."""

    def __init__(self, pump: Callable[[], None], ask_for_pump: Callable[[], None]) -> None:
        self._pump = pump
        self.ask_for_pump = ask_for_pump  # for inputs that arise outside `read_ready`

    def __enter__(self) -> None:
        self._selector = selectors.DefaultSelector()

    def __exit__(self, *_: object) -> None:
        self._selector.close()

    @contextmanager
    def watching(self, source: socket.socket, read: Callable[[], None]) -> Iterator[None]:
        self._selector.register(source, selectors.EVENT_READ, read)
        try:
            yield
        finally:
            self._selector.unregister(source)

    def read_ready(self) -> None:
        for key, _ in self._selector.select(0):
            key.data()

    async def run(self) -> None:
        descriptor = self._selector.fileno()  # readable whenever a source is
        while True:
            await wait_readable(descriptor)
            self.read_ready()
            self._pump()
