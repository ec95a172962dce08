"""The process that all nodes are forked from, and that ends them if the controller dies.

It has the protocol loaded, so a start takes milliseconds. It reaps a child only when asked, so a
pid that the controller holds never comes to mean another process.
"""

import gc
import os
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

MAX_SOCKETS = 2

Job = Callable[..., object]  # run in the child, with the sockets that were passed down


def signal_group(pid: int, number: int) -> None:
    """Each child leads a group, so that its own children share its fate."""
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses for a group of zombies
        os.killpg(pid, number)


class Forker:
    """Each request is the name of a method and its arguments, and gets the result."""

    def __init__(self, descriptor: int, scratch: Path) -> None:
        self._connection, self._scratch = Connection(descriptor), scratch
        self._socket = socket.socket(fileno=os.dup(descriptor))
        self._children: set[int] = set()

    def serve(self) -> None:
        try:
            with suppress(EOFError, ConnectionError):
                while True:
                    method, *arguments = self._connection.recv()
                    self._connection.send(getattr(self, method)(*arguments))
        finally:
            self.end_all()

    def prepare(self, warm_up: Callable[[], object]) -> Path:
        warm_up()
        gc.freeze()  # or each child's collector would touch, and so copy, every page
        return self._scratch

    def spawn(self, job: Job, output: Path) -> int:
        _, descriptors, _, _ = socket.recv_fds(self._socket, 1, MAX_SOCKETS)
        sockets = [socket.socket(fileno=descriptor) for descriptor in descriptors]
        pid = os.fork()
        with suppress(OSError):  # both try, so that neither goes on before it is done
            os.setpgid(pid, pid)
        if not pid:
            self._be_child(job, output, sockets)
        self._children.add(pid)
        for each in sockets:
            each.close()
        return pid

    def _be_child(self, job: Job, output: Path, sockets: list[socket.socket]) -> None:
        try:
            self._connection.close()
            self._socket.close()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            with output.open("ab") as file:
                os.dup2(file.fileno(), 1)
                os.dup2(file.fileno(), 2)
            job(*sockets)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def end(self, pid: int) -> int:
        """Kill a child and wait for it. Returns its exit code, or minus the signal."""
        signal_group(pid, signal.SIGKILL)
        self._children.remove(pid)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def end_all(self) -> None:
        for pid in list(self._children):
            self.end(pid)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="raftlab-") as folder:
        Forker(int(sys.argv[1]), Path(folder)).serve()
