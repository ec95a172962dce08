"""The supervisor of one node of an outside system."""

import os
import shutil
import signal
import socket
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from raftlab.checker.violation import Violation
from raftlab.nemesis.tcp.supervisor import Supervisor
from raftlab.transport.errors import BadInput

if TYPE_CHECKING:
    from raftlab.nemesis.outside.lab import OutsideLab


class Program(Supervisor):
    lab: "OutsideLab"

    async def begin_life(self) -> None:
        self.data.mkdir(mode=0o700, exist_ok=True)
        given = self.lab.system.start(self.lab.sites[self.name])
        if isinstance(given, str) or not given:
            raise BadInput(f"`start` must return a list of a program and its arguments: {given!r}")
        arguments = [str(each) for each in given]
        if not shutil.which(arguments[0]):
            raise BadInput(f"{self.lab.system.name} needs the program {arguments[0]}: install it")
        await self.spawn(partial(_become, arguments))

    async def after_death(self, surprise: str | None) -> None:
        if surprise:
            last_words = "".join(self.printed().strip().splitlines()[-1:]) or "(none)"
            message = f"{self.name} {surprise}; its last words: {last_words}"
            if not self.lab.booted:
                raise BadInput(f"{self.lab.system.name} does not start: {message}")
            self.lab.judge.report(Violation("no-crash", message))


def _become(arguments: Sequence[str], channel: socket.socket) -> None:
    channel.set_inheritable(True)  # its end of file tells the controller of the exit
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and that is inherited
        signal.signal(number, signal.SIG_DFL)
    os.execvp(arguments[0], list(arguments))
