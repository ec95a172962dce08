"""Asking a running cluster how it is, and changing its members or its leader."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import attrs
import trio

from raftlab.node.raft.admin import RaftAdmin
from raftlab.node.raft.messages import AskStatus, Reconfigure, Request, Status, Transfer
from raftlab.node.raft.state import LEADER
from raftlab.transport.tcp.caller import Contact, DidNotHappen, MayHaveHappened, open_caller
from raftlab.transport.tcp.wire import Hello

STATUS_SECONDS = 1.0
POLL_SECONDS = 0.05


@attrs.define
class Survey:
    """What each address said, or why it said nothing."""

    statuses: dict[str, Status] = attrs.Factory(dict)
    silences: dict[str, str] = attrs.Factory(dict)
    hello: Hello | None = None  # of some node that answered

    def leader(self) -> Status | None:
        leaders = [status for status in self.statuses.values() if status.role == LEADER]
        return max(leaders, key=lambda status: status.term, default=None)

    def best_informed(self) -> Status:
        if not self.statuses:
            raise DidNotHappen("; ".join(self.silences.values()))
        return self.leader() or max(self.statuses.values(), key=lambda status: status.commit)


async def survey(contact: Contact, *, discover: bool = False) -> Survey:
    """Ask every address at once and, to `discover`, every member that the answers name."""
    found, asked = Survey(), set()

    def ask_once(addresses: Sequence[str]) -> None:
        for address in addresses:
            if address not in asked:
                asked.add(address)
                nursery.start_soon(ask, address)

    async def ask(address: str) -> None:
        one = attrs.evolve(contact, addresses=[address], timeout_seconds=STATUS_SECONDS)
        async with open_caller(RaftAdmin, one) as caller:
            try:
                found.statuses[address] = status = await caller.call(AskStatus(0))
            except DidNotHappen:
                why = caller.host.switchboard.troubles.get(address, "no answer")
                found.silences[address] = f"cannot reach {address}: {why}"
                return
            found.hello = caller.host.switchboard.last_reached
        if discover:
            ask_once([address for _, address in status.configuration.addresses])

    async with trio.open_nursery() as nursery:
        ask_once(contact.addresses)
    return found


async def add_member(contact: Contact, name: str, address: str) -> None:
    """Returns once it has caught up and has a vote."""
    await _insist(
        contact,
        Reconfigure(0, add=((name, address),)),
        lambda status: name in status.configuration.voters and _is_settled(status),
        f"{name} has no vote yet",
    )


async def remove_member(contact: Contact, name: str) -> None:
    await _insist(
        contact,
        Reconfigure(0, remove=(name,)),
        lambda status: name not in status.configuration.members() and _is_settled(status),
        f"{name} is not gone yet",
    )


async def transfer_leadership(contact: Contact, name: str) -> None:
    await _insist(
        contact, Transfer(0, name), lambda status: status.name == name, f"{name} does not lead"
    )


def _is_settled(status: Status) -> bool:
    # Some other learner, which may never catch up, keeps `changing` true.
    configuration = status.configuration
    return not status.changing or bool(configuration.learners and not configuration.outgoing)


async def _insist(
    contact: Contact, request: Request, is_done: Callable[[Status], bool], otherwise: str
) -> None:
    """An answer only says that a leader began, and a later leader may know nothing of it."""
    # The client outwaits this function, so that a call fails only when it is refused.
    patient = attrs.evolve(contact, timeout_seconds=2 * contact.timeout_seconds)
    async with open_caller(RaftAdmin, patient) as caller:
        with trio.move_on_after(contact.timeout_seconds):
            while True:
                await caller.call(request)
                await trio.sleep(POLL_SECONDS)
                with suppress(DidNotHappen):
                    status = await caller.call(AskStatus(0))
                    if status.role == LEADER and is_done(status):
                        return
        troubles = caller.describe_troubles()
    raise MayHaveHappened(f"{otherwise} after {contact.timeout_seconds:g} s{troubles}")
