"""The supervisor of a node that is written on the contract, and the keeper of its journals."""

import socket
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING

import attrs
import trio

from raftlab.nemesis.tcp import control
from raftlab.nemesis.tcp.node_process import NodeJob
from raftlab.nemesis.tcp.realtime import listen
from raftlab.nemesis.tcp.records import Ended, Entry
from raftlab.nemesis.tcp.shadow import Shadow
from raftlab.nemesis.tcp.supervisor import Supervisor
from raftlab.node.contract import Message, Observation
from raftlab.transport import steps
from raftlab.transport.simdisk import Failure
from raftlab.transport.tcp.journal import Batch, Drift, Group, Raised, Wrote, read_journal
from raftlab.transport.tcp.journal_disk import Change
from raftlab.transport.tcp.journal_host import journal_paths
from raftlab.transport.tcp.wire import Framer
from raftlab.transport.world import DOWN

if TYPE_CHECKING:
    from raftlab.nemesis.tcp.lab import TcpLab

FUSE_SECONDS = 0.02  # how long a power cut waits for a file operation to fall into
SETTLING_SECONDS = 0.05  # how long the survey may take to hear of a change of members


class Server(Supervisor):
    lab: "TcpLab"

    def __init__(self, name: str, lab: "TcpLab") -> None:
        super().__init__(name, lab)
        self.address: str | None = None  # where its process listens
        self._entries: list[Entry] = []  # of the lives that are over
        self._lives_read = 0
        self._shadow = Shadow(self.data, lab.plan.random(f"disk of {name}"))
        self._drift, self._trouble = Drift(), Group()
        self._listener: socket.socket | None = None
        self._orders: trio.MemorySendChannel[control.Order] | None = None
        self._framer = Framer()

    def entries(self) -> list[Entry]:
        """Once no process is left."""
        return self._entries + (self._read_inputs() if self._lives_read < self.life else [])

    def _read_inputs(self) -> list[Entry]:
        return read_journal(journal_paths(self.data, self.life)[0], Batch | Raised)

    async def run(self) -> None:
        try:
            await super().run()
        finally:
            self._hang_up()

    # A life

    async def begin_life(self) -> None:
        """Ends when the node has recovered, since a schedule has no step for half of that."""
        lab = self.lab
        # Holding the socket until the burial keeps the port from going to a stranger.
        self._listener, self.address = listen()
        self._orders, orders = trio.open_memory_channel[control.Order](inf)
        self._framer = Framer()
        clock, seed = attrs.evolve(lab.clock, drift=self._drift), lab.random.getrandbits(32)
        job = NodeJob(lab.plan, self.data, self.life, seed, clock, self._trouble, list(lab.routes))
        lab.nursery.start_soon(self._pass_on, orders, await self.spawn(job, self._listener))
        await self.answered.wait()

    async def _pass_on(
        self, orders: trio.MemoryReceiveChannel[control.Order], channel: trio.SocketStream
    ) -> None:
        with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async for order in orders:
                await channel.send_all(control.pack(order))

    def order(self, order: control.Order) -> None:
        if self._orders:
            self._orders.send_nowait(order)

    def hear(self, data: bytes) -> None:
        for batch, observed in control.unpack(self._framer, data):
            self._take_report(batch, observed)

    def _take_report(self, batch: Batch, observed: list[list[Observation]]) -> None:
        for each in batch.inputs:
            if isinstance(each, Wrote) and (each.group.failure or each.group.delay_us):
                self.lab.took_effect["disk"] += 1
                if each.group.failure:
                    self._trouble = Group(delay_us=self._trouble.delay_us)
        if batch.final:
            self.ask(self._end_halted, self.life)  # its disk's thread may never finish
        self.lab.witness(self.name, batch, observed)

    async def _end_halted(self, life: int) -> None:
        if life == self.life:
            await self.kill(counted=False)

    def _hang_up(self) -> None:
        for end in (self._listener, self._orders):
            if end:
                end.close()
        self.address = self._listener = self._orders = None

    async def after_death(self, surprise: str | None, power_loss: bool = False) -> None:
        self._hang_up()
        self.lab.judge.observe(self.name, [(DOWN,)])
        await trio.to_thread.run_sync(self._close_journal, surprise, power_loss)
        if any(isinstance(entry, Raised) for entry in self._entries[-2:]):
            self.lab.stop()

    def _close_journal(self, surprise: str | None, power_loss: bool) -> None:
        entries, self._lives_read = self._read_inputs(), self.life
        self._entries += entries
        batches = [entry for entry in entries if isinstance(entry, Batch)]
        halted = any(batch.final for batch in batches[-1:])
        if len(batches) < len(entries):
            return  # it raised, and the run ends there
        if surprise and not halted:
            self._entries.append(Raised(self.lab.now, f"its process {surprise}"))
            return
        confirmed = sum(isinstance(each, Wrote) for batch in batches for each in batch.inputs)
        changes = read_journal(journal_paths(self.data, self.life)[1], Group | Change)
        self._add_end(not halted, power_loss, *self._shadow.follow(changes, confirmed, halted))

    def _add_end(self, was_up: bool, power_loss: bool, group: Group, changes: int) -> None:
        now_us, crash = self.lab.now, None
        if was_up or power_loss:
            kept = self._shadow.cut_power() if power_loss else ()
            crash = steps.Crash(now_us, self.name, 0, changes, group.failure, power_loss, kept)
        self._entries.append(Ended(now_us, crash, group.requests, self._shadow.real_checksum()))

    # Actions

    async def command(self, message: Message) -> None:
        if not self.paused:
            self.order(message)

    async def cut_power(self) -> None:
        if self.pid is None:
            if self.life:
                self._add_end(False, True, Group(), 0)
            return
        random = self.lab.random
        if not self.paused and random.random() < 0.5:
            self.order(control.Fuse(random.choice((1, 1, 1, 2, random.randrange(3, 8)))))
            with trio.move_on_after(FUSE_SECONDS):
                await self.exited.wait()
        self.lab.took_effect["power-loss"] += 1
        await self.after_death(await self.end_process(), power_loss=True)

    async def damage(self) -> None:
        survey = self.lab.judge.survey
        await self.kill(counted=False)
        await trio.sleep(SETTLING_SECONDS)
        offset = self._shadow.damage() if survey.can_lose(self.name) else None
        if offset is not None:
            self.lab.took_effect["disk"] += 1
            self._entries.append(steps.Damage(self.lab.now, self.name, offset))
            survey.damaged.add(self.name)
        elif not any(isinstance(each, steps.Damage) for each in self._entries):
            survey.damaged.discard(self.name)

    def set_clock(self, rate: float, jump_us: int) -> None:
        now_us = self.lab.now
        self._drift = Drift(self._drift.skew_at(now_us) + jump_us, rate, now_us)
        self.order(self._drift)
        if self.pid is not None and (jump_us or rate != 1):
            self.lab.took_effect["clock"] += 1

    def set_disk(self, delay_us: int, failure: Failure | None) -> None:
        self._trouble = Group(0, delay_us, failure)
        self.order(self._trouble)
