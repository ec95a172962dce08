"""The controller's end of the forker."""

import os
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import trio

from raftlab.nemesis.tcp import forker

OPEN_FILES = 65_536  # each link of each client takes three sockets in the controller


class Launcher:
    def __init__(self, ear: socket.socket, connection: Connection) -> None:
        self._socket, self._connection = ear, connection
        self._turn = threading.Lock()
        self._scratch = Path()

    def _ask(self, request: tuple[Any, ...], sockets: Sequence[socket.socket] = ()) -> Any:
        with self._turn:
            try:
                self._connection.send(request)
                if sockets:
                    socket.send_fds(self._socket, [b"."], [each.fileno() for each in sockets])
                return self._connection.recv()
            except (EOFError, ConnectionError):
                raise ChildProcessError("the process that starts the nodes has died") from None

    def prepare(self, warm_up: Callable[[], object]) -> None:
        self._scratch = self._ask(("prepare", warm_up))

    async def spawn(self, job: forker.Job, output: Path, sockets: Sequence[socket.socket]) -> int:
        return int(await trio.to_thread.run_sync(self._ask, ("spawn", job, output), sockets))

    async def end(self, pid: int) -> int:
        return int(await trio.to_thread.run_sync(self._ask, ("end", pid)))

    def end_all(self) -> None:
        self._ask(("end_all",))

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """For one run. If the controller dies meanwhile, the forker removes it."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        yield folder
        shutil.rmtree(folder)


@contextmanager
def open_launcher(warm_up: Callable[[], object] = int) -> Iterator[Launcher]:
    """`warm_up` is called in the forker, to load what its children will need."""
    _allow_open_files()
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            # -P: no file of the user's may shadow a module. -u: a kill loses nothing printed.
            [sys.executable, "-P", "-u", "-m", forker.__name__, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # what ends the controller's group must not end it too
        )
    with process, ours, Connection(os.dup(ours.fileno())) as connection:
        launcher = Launcher(ours, connection)
        launcher.prepare(warm_up)
        yield launcher


def _allow_open_files() -> None:
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(OPEN_FILES, most)
    if 0 <= allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
