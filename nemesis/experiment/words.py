"""The words that an experiment is written in, which are the same for every protocol."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from itertools import product
from statistics import mode
from typing import Any, Self

import attrs
from msgspec.structs import replace

from raftlab.nemesis import protocols
from raftlab.nemesis.attack import Attack
from raftlab.nemesis.experiment.probes import Probes
from raftlab.nemesis.experiment.stepper import Kind, Pattern, Stepper
from raftlab.nemesis.faults.partitions import between
from raftlab.nemesis.healing import recover
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.protocol import Protocol
from raftlab.nemesis.run import Run, demand_valid, simulator_for, stage
from raftlab.nemesis.schedule import unrecordable
from raftlab.nemesis.watchdog import watchdog
from raftlab.node.client import Invoke, Meet, Outcome
from raftlab.node.contract import COMPLETED, Message
from raftlab.transport import steps
from raftlab.transport.errors import BadInput, choose
from raftlab.transport.steps import NEMESIS, Link, MessageId
from raftlab.transport.world import is_client

STEP_BUDGET = 100_000
WAIT_BEATS = 100


class Stalled(AssertionError):
    """What the script waited for did not happen within its budget."""


@attrs.define
class Reply:
    """What a client has heard of its operation. Until it has, `outcome` is None."""

    client: str
    outcome: Outcome | None = None
    value: Any = None


class Experiment:
    """A simulated cluster that moves only when told to, with the protocol's checkers watching.

    The seed decides the nodes' random draws, and the order of whatever the script leaves open.
    """

    def __init__(
        self,
        protocol: str | Protocol = "raft",
        *,
        nodes: int | None = None,
        seed: int = 0,
        options: Mapping[str, Any] = {},
        bug: str | None = None,
        require: Sequence[str] = (),
        workload: str | None = None,
    ) -> None:
        reference = protocols.reference_to(protocol)
        record = protocols.find(reference)
        choices = Choices(
            protocol=reference,
            bug=bug,
            workload=workload or next(iter(record.workloads)),
            nemesis="none",
            require=tuple(require),
            nodes=mode(record.sizes) if nodes is None else nodes,
            options=dict(options),
        )
        self._plan = plan = replace(choices.draw(seed), options=dict(options), keys=1)
        self._judge, self._world = stage(plan)
        self._beat_us = record.beat_us
        self._stepper = Stepper(self._world, plan.random("experiment"), record.beat_us)
        self._replies: dict[int, Reply] = {}
        self._run: Run | None = None
        self._judge.subscribe(COMPLETED, self._on_completed)
        self.probe = Probes(self._judge, self._world)
        self.nodes = plan.cluster()
        self.restart(*self.nodes)

    # Clients

    def write(self, key: str, value: Any, *, via: str | None = None, wait: bool = True) -> Reply:
        return self.perform(["put", key, value], via=via, wait=wait)

    def read(self, key: str, *, via: str | None = None, wait: bool = True) -> Reply:
        command = self._judge.history.workload.read(key)
        return self.perform(command, via=via, wait=wait, read_only=True)

    def perform(
        self,
        command: Sequence[Any],
        *,
        via: str | None = None,
        wait: bool = True,
        read_only: bool = False,
    ) -> Reply:
        """A client asks `via`, or else the leader. Waiting ends on the step that answers it."""
        if problem := unrecordable(command := list(command)):
            raise BadInput(problem)
        survey = self._judge.survey
        if via is not None:
            self._known(via)
        servers = [via] if via else [*filter(None, [survey.leader]), *survey.members()]
        id = max(self._judge.history.positions, default=0) + 1
        self._replies[id] = reply = Reply(self._idle_client())
        self.command(reply.client, Meet(tuple(dict.fromkeys(servers))))
        self.command(reply.client, Invoke(id, deepcopy(command), read_only))
        if wait:
            self.run_until(lambda: reply.outcome)
        return reply

    def _idle_client(self) -> str:
        busy = {reply.client for reply in self._replies.values() if reply.outcome is None}
        clients = list(filter(is_client, self._world.actors))
        for client in clients:
            if client not in busy and self._world.is_up(client):
                return client
        self.restart(client := f"c{len(clients) + 1}")
        return client

    def _on_completed(self, client: str, id: int, outcome: Outcome, value: Any = None) -> None:
        if reply := self._replies.get(id):
            reply.outcome, reply.value = outcome, deepcopy(value)

    # Time

    def run_until_idle(self, budget: int = STEP_BUDGET) -> None:
        """Deliver messages and finish writes until only held ones are left. No timer fires."""
        self._advance(lambda: False, None, budget)

    def tick(self, beats: float = 1, budget: int = STEP_BUDGET) -> None:
        """Let so many of the protocol's beats pass, with timers firing as they fall due."""
        self._advance(lambda: False, beats, budget)

    def run_until(
        self, condition: Callable[[], object], beats: float = WAIT_BEATS, budget: int = STEP_BUDGET
    ) -> None:
        """Stop on the very step that makes it true. Time passes only when nothing else can."""
        if not self._advance(condition, beats, budget):
            raise self._stalled(f"the condition did not come true within {beats:g} beats")

    def _advance(self, condition: Callable[[], object], beats: float | None, budget: int) -> bool:
        stepper = self._driver()
        until_us = None if beats is None else stepper.now + int(beats * self._beat_us)
        for _ in range(budget + 1):
            if condition():
                return True
            if not stepper.work() and (until_us is None or not stepper.wait(until_us)):
                return False
        raise self._stalled(f"the cluster was still busy after {budget} steps")

    def _stalled(self, problem: str) -> Stalled:
        if broken := self._judge.violation:
            problem += f"; {broken.property} had broken: {broken.message}\n{broken.traceback}"
        return Stalled(problem.rstrip())

    def fire(self, name: str, timer: str) -> None:
        """Make one of a node's timers run out now."""
        choose(f"timer of {name}", timer, self._world.actors[self._running(name)].timers)
        self._driver().apply(steps.Timer, name, timer)

    # Messages and disks

    def hold(
        self, kind: Kind | None = None, *, sender: str | None = None, receiver: str | None = None
    ) -> None:
        """Such messages, sent already or later, stay in flight until `deliver` or `release`."""
        self._driver().holds.append(self._pattern(kind, sender, receiver))

    def hold_disk(self, name: str) -> None:
        """The node's writes stay unfinished until `release`."""
        self._driver().held_disks.add(self._known(name))

    def release(self) -> None:
        """End all holds. What was held moves when the cluster next runs."""
        stepper = self._driver()
        stepper.holds, stepper.held_disks = [], set()

    def deliver(
        self,
        kind: Kind | None = None,
        *,
        sender: str | None = None,
        receiver: str | None = None,
        skip: int = 0,
        duplicate: bool = False,
    ) -> None:
        """The oldest such message arrives now, held or not; or one that overtakes `skip` others.

        With `duplicate`, a copy of it stays in flight.
        """
        flights = self._flights(kind, sender, receiver)
        if skip >= len(flights):
            raise self._stalled(f"only {len(flights)} such messages are in flight")
        self._driver().deliver(flights[skip], keep=duplicate)

    def drop(
        self, kind: Kind | None = None, *, sender: str | None = None, receiver: str | None = None
    ) -> None:
        """All such messages in flight are lost."""
        for id in self._flights(kind, sender, receiver):
            self._driver().drop(id)

    def _flights(self, kind: Kind | None, *ends: str | None) -> list[MessageId]:
        pattern = self._pattern(kind, *ends)
        if found := list(filter(pattern.matches, self._world.flights)):
            return found
        raise self._stalled(f"no {pattern} is in flight")

    def _pattern(self, kind: Kind | None, *ends: str | None) -> Pattern:
        return Pattern.within(self._world, kind, *(end and self._known(end) for end in ends))

    # Partitions

    def partition(
        self, these: Iterable[str] | str, those: Iterable[str] | str, *, directed: bool = False
    ) -> None:
        """Cut the links between two groups, beside any cut before. Clients still reach all.

        If `directed`, only what `these` send to `those` is lost.
        """
        these, those = self._group(these), self._group(those)
        links = product(these, those) if directed else between(these, those)
        verb = "cannot reach" if directed else "cut off from"
        self._cut(f"{', '.join(these)} {verb} {', '.join(those)}", {*self._driver().cut, *links})

    def isolate(self, name: str) -> None:
        self.partition(name, (n for n in self._world.actors if n != name and not is_client(n)))

    def heal(self) -> None:
        """Mend all links. Holds stay, and crashed nodes stay down."""
        self._cut("the network is whole again", set())

    def _cut(self, text: str, links: set[Link]) -> None:
        stepper = self._driver()
        stepper.cut = links
        stepper.apply(steps.Note, NEMESIS, "partition", text, not links, tuple(sorted(links)))

    def _group(self, names: Iterable[str] | str) -> list[str]:
        return list(map(self._known, [names] if isinstance(names, str) else names))

    # Nodes

    def crash(self, *names: str) -> None:
        """They lose their memory and unfinished writes. What they have sent stays in flight."""
        for name in names:
            self._driver().apply(steps.Crash, self._running(name), power_loss=True)

    def restart(self, *names: str) -> None:
        """They start from what their disks hold; after a crash, if they are running.

        A new name starts a node with an empty disk.
        """
        for name in names:
            if not (name[:1] in ("n", "c") and name[1:].isdecimal()):
                raise BadInput(f"{name!r} is no name for a node; they are n1, n2, ...")
            if self._world.is_up(name):
                self.crash(name)
            self._driver().apply(steps.Start, name, self._stepper.random.getrandbits(32))

    def promote(self, name: str) -> None:
        """Tell the node to lead. A protocol that has no leader ignores this."""
        if command := self._judge.survey.promotion(self._running(name)):
            self.command(name, command)

    def command(self, name: str, message: Message) -> None:
        """Hand a node a message from the operator."""
        self._driver().apply(steps.Command, self._running(name), message)

    def _known(self, name: str) -> str:
        return choose("node", name, self._world.actors).name

    def _running(self, name: str) -> str:
        if not self._world.is_up(self._known(name)):
            raise self._stalled(f"{name} is not running")
        return name

    # The end

    def converge(self) -> None:
        """End every fault, and recover as a campaign's run does, against the same deadlines.

        That judges convergence, and includes a read and a write of the key `k0`.
        """
        self.release()
        if self._stepper.cut:
            self.heal()
        self.run_until_idle()
        if self._judge.violation is None:
            simulator = simulator_for(self._plan, self._world)
            attack = Attack(self._judge, simulator)
            attack.begin_healing(recover(attack))
            with watchdog(self._world):
                simulator.run()
            self._world.fate = None
            self._stepper.take_back()

    def finish(self) -> Run:
        """End the experiment, and judge its history too. The run can be saved and replayed."""
        self._run = self._run or Run(self._judge, self._world, self._judge.conclude())
        return self._run

    def _driver(self) -> Stepper:
        if self._run:
            raise BadInput("the experiment is finished")
        return self._stepper

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Fails if a property broke, so that a test cannot forget to ask."""
        if error is None:
            demand_valid(self.finish())
