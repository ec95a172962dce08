"""Processes that outlive the command that started them, and are found again by later ones."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil
import trio

STOP_SECONDS = 10


class Daemon(msgspec.Struct, frozen=True):
    pid: int
    birth_seconds: float  # since boot; tells this process from a later one with its pid

    @classmethod
    def start(cls, arguments: Sequence[str], log: Path) -> "Daemon":
        """Run Python with these arguments, in a session of its own."""
        pid = os.posix_spawn(
            sys.executable,
            [sys.executable, "-P", *arguments],  # -P: no file of the user's may shadow a module
            os.environ,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_OPEN, 1, log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
                (os.POSIX_SPAWN_DUP2, 1, 2),
            ],
            setsid=True,
        )
        return cls(pid, _birth_seconds(psutil.Process(pid)))

    def state(self) -> str:
        """One of running, paused and down."""
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.pid)
            if abs(_birth_seconds(process) - self.birth_seconds) > 1.5:
                return "down"
            status = process.status()
            # Until its last thread is gone, a dead process still holds its locks and ports.
            if status != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                return "paused" if status == psutil.STATUS_STOPPED else "running"
            with suppress(ChildProcessError):
                os.waitpid(self.pid, os.WNOHANG)
        return "down"

    def signal(self, number: int) -> None:
        if self.state() != "down":
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def _birth_seconds(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()


async def await_change(daemon: Daemon, state: str) -> None:
    """A signal takes effect only when its process next gets a turn."""
    with trio.move_on_after(STOP_SECONDS):
        while daemon.state() == state:
            await trio.sleep(0.005)


async def stop(daemons: Sequence[Daemon], how: signal.Signals) -> None:
    """Returns once they are gone. Those that ignore the signal are killed."""
    for number in (how, signal.SIGKILL):
        for daemon in daemons:
            daemon.signal(number)
            daemon.signal(signal.SIGCONT)
        with trio.move_on_after(STOP_SECONDS):
            while any(daemon.state() != "down" for daemon in daemons):
                await trio.sleep(0.005)
            return
    raise TimeoutError(f"a process among {[daemon.pid for daemon in daemons]} outlived SIGKILL")
