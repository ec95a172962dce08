"""A node's life: listen, settle its identity, serve, and stop cleanly."""

import logging
import signal
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing
from ipaddress import ip_address

import trio

from raftlab.node.contract import Observation
from raftlab.node.machine import BrokenMachine
from raftlab.node.raft.messages import Transfer
from raftlab.node.raft.server import Raft
from raftlab.node.raft.settings import Settings
from raftlab.node.raft.state import LEADER
from raftlab.serving.enrolment import find_identity, join
from raftlab.serving.identity import Identity, write_identity
from raftlab.serving.plan import Plan
from raftlab.transport.codec import codec_for
from raftlab.transport.errors import BadInput
from raftlab.transport.files import RealFiles
from raftlab.transport.tcp.address import split_address
from raftlab.transport.tcp.host import Halted, Host
from raftlab.transport.tcp.tasks import background, first_in

# The observations that an operator cares for, with their details in order.
_NEWS = {
    "term": "term {0} began",
    "elected": "elected leader in term {0}",
    "deposed": "no longer the leader of term {0}",
    "lost-quorum": "heard from no majority in term {0}",
    "configured": "voters {2}, outgoing {3}, learners {4}",
    "compacted": "stored a snapshot at index {0}",
    "restored": "loaded a snapshot at index {0}",
    "fell-short": "the log ends at {0}, though {1} was acknowledged; fetching the rest again",
    "transfer-abandoned": "gave up handing over term {0}",
}
log = logging.getLogger("raftlab.server")


async def serve_until_signalled(plan: Plan) -> None:
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        await serve(plan, lambda: anext(signals))


async def serve(plan: Plan, wait_for_stop: Callable[[], Awaitable[object]]) -> None:
    """Raises `BadInput` if the node cannot start, or if its disk or its machine fails."""
    try:
        await _serve(plan, wait_for_stop)
    except Exception as error:
        cause = first_in(error)
        if not isinstance(cause, Halted | BrokenMachine | MemoryError):
            raise
        raise BadInput(f"{plan.name} stopped: {str(cause) or 'out of memory'}") from None


async def _serve(plan: Plan, wait_for_stop: Callable[[], Awaitable[object]]) -> None:
    node_type, storage_type = plan.parts()
    await _refuse_exposure(plan)
    async with AsyncExitStack() as stack:
        files = stack.enter_context(closing(RealFiles(plan.data)))
        storage = storage_type(files, codec_for(Raft))
        # Not yet listening, or founders that start together would wait for each other's answers.
        identity, is_new = await find_identity(plan, files)
        listeners = [await stack.enter_async_context(each) for each in await _listen(plan.listen)]
        if is_new:  # only now, or a port that is taken would tie the folder to its address
            write_identity(files, storage, identity)
        node = _make_node(node_type, plan, identity)
        host = Host(
            node,
            storage.codec,
            cluster_id=identity.cluster_id,
            application=identity.machine,
            storage=storage,
            tls=plan.tls,
            observe=_log_news,
        )
        async with background() as nursery:
            await nursery.start(host.run, listeners)
            log.info("%s of cluster %s serves on %s", plan.name, identity.cluster_id, plan.listen)
            if plan.bug:
                log.warning("this node has the planted bug %s, and may lose data", plan.bug)
            if plan.join and not node.configuration.has_vote(plan.name):
                nursery.start_soon(join, plan, identity)
            await wait_for_stop()
            await _hand_over(host, node)
        host.mark_clean_stop()
        log.info("stopped cleanly")


async def _refuse_exposure(plan: Plan) -> None:
    try:
        found = await trio.socket.getaddrinfo(*split_address(plan.listen))
    except (OSError, UnicodeError) as error:
        raise BadInput(f"cannot listen on {plan.listen}: {error}") from None
    if not plan.tls and not all(ip_address(each[4][0]).is_loopback for each in found):
        raise BadInput(
            f"{plan.listen} is not a loopback address, so it needs mutual TLS; "
            "give --tls-ca, --tls-cert and --tls-key"
        )


async def _listen(address: str) -> list[trio.SocketListener]:
    host, port = split_address(address)
    try:
        return await trio.open_tcp_listeners(port, host=host)
    except OSError as error:
        raise BadInput(f"cannot listen on {address}: {error.strerror}") from None


def _make_node(node_type: type[Raft], plan: Plan, identity: Identity) -> Raft:
    served: type[Raft] = type("Served", (node_type,), {"machine_type": plan.machine_type})
    usual = Settings()
    options = {
        "addresses": identity.founders,
        "election_us": plan.election_us,
        "jitter_us": usual.jitter_us * plan.election_us // usual.election_us,
        "heartbeat_us": usual.heartbeat_us * plan.election_us // usual.election_us,
    }
    return served(plan.name, sorted(identity.founders), options)


def _log_news(observation: Observation) -> None:
    if news := _NEWS.get(observation[0]):
        log.info("%s", news.format(*observation[1:]))


async def _hand_over(host: Host, node: Raft) -> None:
    """A leader that names its heir spares the clients an election timeout."""
    heirs = [name for name in node.followers if name in node.configuration.voters]
    if heirs:
        host.command(Transfer(0, max(heirs, key=lambda name: node.followers[name].match)))
        with trio.move_on_after(node.settings.election_us / 1e6):
            while node.role is LEADER or node.leader is None:
                await trio.sleep(0.005)
