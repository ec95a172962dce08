"""The TCP host, under a protocol that is not Raft."""

import errno
import socket
import threading
import time
from contextlib import AsyncExitStack, asynccontextmanager, closing
from typing import ClassVar

import msgspec
import pytest
import trio

from raftlab.node.contract import Message, Node
from raftlab.transport.codec import Codec, encode
from raftlab.transport.files import RealFiles
from raftlab.transport.storage import Storage
from raftlab.transport.tcp import connection, disk, stragglers, wire
from raftlab.transport.tcp.host import Halted, Host
from raftlab.transport.tcp.seam import Seam
from raftlab.transport.tcp.tasks import background


class Shout(Message):
    public: ClassVar[bool] = True
    size: int = 0


class Note(Message):
    public: ClassVar[bool] = True
    text: str


class Unhandled(Message):
    public: ClassVar[bool] = True


class Echo(Message):
    data: bytes = b""


class Relay(Message):
    to: str


CODEC = Codec([Shout, Note, Unhandled, Echo, Relay])


class Parrot(Node):
    def __init__(self, name="p1"):
        super().__init__(name, (), {})
        self.heard = []

    def on_shout(self, sender, shout):
        self.heard.append("shout")
        self.send(sender, Echo(bytes(shout.size)))

    def on_note(self, sender, note):
        self.persist(note)
        self.when_durable(self.send, sender, Echo())

    def on_relay(self, sender, relay):
        self.send(relay.to, Shout())

    def on_echo(self, sender, echo):
        self.heard.append(f"echo from {sender}")

    def on_timer(self, name):
        self.heard.append(name)


@asynccontextmanager
async def hosting(node, port=0, **options):
    host = Host(node, CODEC, cluster_id="aviary", **options)
    listeners = await trio.open_tcp_listeners(port, host="127.0.0.1")
    async with background() as nursery:
        await nursery.start(host.run, listeners)
        yield host, listeners[0].socket.getsockname()[1]


def hello(**changes):
    fields = {"version": wire.WIRE_VERSION, "cluster": "", "name": "c1", "peer": False}
    return wire.pack_control(wire.Hello(**fields | changes))


def frame(message, serial=1):
    return wire.pack_frame(serial, encode(message))


async def converse(port, data):
    """Sends bytes, and returns the first message in reply, or else the reason for the goodbye."""
    framer = wire.Framer()
    async with await trio.open_tcp_stream("127.0.0.1", port) as stream:
        await stream.send_all(data)
        async for chunk in stream:
            framer.feed(chunk)
            for serial, payload in iter(framer.pop, None):
                if serial:
                    return CODEC.decode(payload)
                if payload and (control := msgspec.msgpack.decode(payload))["type"] == "Goodbye":
                    return control["reason"]
    return None


async def until(condition):
    with trio.fail_after(30):
        while not condition():
            await trio.sleep(0.005)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "past the limit of 4096"),
        (wire.pack_frame(0, b"\xc1junk"), "no hello"),
        (hello(version=99), "wire version 99"),
        (hello(cluster="zoo"), "not 'zoo'"),
        (hello(peer=True), "of cluster 'aviary'"),
        (hello(peer=True, cluster="aviary", application="Other"), "not Other"),
        (hello(name="operator"), "is taken"),
        (hello() + wire.HEADER.pack(wire.MAX_FRAME_BYTES + 1, 1), "past the limit of 16777216"),
        (hello() + wire.pack_frame(1, b"\xc1"), "not a message"),
        (hello() + frame(["Shout", "many"]), "not a message"),
        (hello() + frame(Relay("p2")), "no Relay from a client"),
        (hello() + frame(Unhandled()), "no Unhandled from a client"),
        (hello(peer=True, cluster="aviary") + frame(Unhandled()), "no Unhandled from a member"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_bad_input_is_refused_with_a_reason_and_the_node_serves_on(data, reason):
    async with hosting(Parrot()) as (_, port):
        assert reason in await converse(port, data)
        assert await converse(port, hello() + frame(Shout(3))) == Echo(bytes(3))


async def test_a_peer_is_dialled_again_after_it_restarts_and_answers_without_a_route():
    async with hosting(Parrot("p2")) as (_, port):
        pass
    first = Parrot()
    async with hosting(first, routes={"p2": f"localhost:{port}"}) as (host, _):
        for _ in range(2):
            async with hosting(Parrot("p2"), port):
                first.heard.clear()
                await until(lambda: host.command(Relay("p2")) or first.heard)
                assert first.heard[0] == "echo from p2"


async def test_another_node_at_a_peers_address_is_sent_nothing():
    stranger = Parrot("p3")
    async with (
        hosting(stranger) as (_, port),
        hosting(Parrot(), routes={"p2": f"127.0.0.1:{port}"}) as (host, _),
    ):
        host.command(Relay("p2"))
        await until(lambda: host.switchboard.troubles)
    assert "'p3' answers" in host.switchboard.troubles["p2"]
    assert stranger.heard == []


async def test_what_a_stalled_client_does_not_read_is_dropped(monkeypatch):
    monkeypatch.setattr(connection, "MAX_QUEUED_BYTES", 1 << 20)
    node, received = Parrot(), 0
    async with hosting(node) as (_, port), await trio.open_tcp_stream("127.0.0.1", port) as stream:
        await stream.send_all(hello() + frame(Shout(1 << 20)) * 64)
        await until(lambda: len(node.heard) == 64)
        with trio.move_on_after(0.3):
            async for chunk in stream:
                received += len(chunk)
    assert 0 < received < 3 << 20


async def test_stalled_clients_share_one_limit_and_the_others_are_served(monkeypatch):
    monkeypatch.setattr(stragglers, "MAX_HELD_BYTES", 40 << 20)
    node = Parrot()
    async with hosting(node) as (host, port), AsyncExitStack() as stack:
        for number in range(1, 5):
            stream = await stack.enter_async_context(await trio.open_tcp_stream("127.0.0.1", port))
            await stream.send_all(hello(name=f"stalled{number}") + frame(Shout(1 << 20)) * 30)
            await until(lambda number=number: len(node.heard) == 30 * number)
        assert await converse(port, hello() + frame(Shout(3))) == Echo(bytes(3))
        queues = [each.held_bytes() for each in host.switchboard._callers.values()]
    assert 0 < sum(queues) <= 40 << 20


async def test_half_sent_requests_count_too_and_the_oldest_goes_first(monkeypatch):
    monkeypatch.setattr(stragglers, "MAX_HELD_BYTES", 3 << 20)
    large = wire.pack_frame(1, bytes(2 << 20))[:-1]
    node = Parrot()
    async with hosting(node) as (host, port), AsyncExitStack() as stack:
        for number in range(1, 3):
            stream = await stack.enter_async_context(await trio.open_tcp_stream("127.0.0.1", port))
            await stream.send_all(hello(name=f"stalled{number}") + frame(Shout()) + large)
            await until(lambda number=number: len(node.heard) == number)
        with trio.fail_after(connection.PATIENCE_PINGS / 2):
            await until(lambda: list(host.switchboard._callers) == ["stalled2"])


async def test_a_silent_connection_is_closed(monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.01)
    async with hosting(Parrot()) as (_, port):
        with trio.fail_after(30):
            assert await converse(port, hello() + frame(Shout())[:-1]) is None


async def test_after_a_stall_waiting_messages_come_before_timers():
    class Sleeper(Parrot):
        def on_relay(self, sender, relay):
            self.set_timer("timeout", 1000)

    def stall(client):
        time.sleep(0.01)
        client.sendall(frame(Shout()))
        time.sleep(0.01)

    node = Sleeper()
    async with hosting(node) as (host, port):
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(hello() + frame(Shout()))
            await until(lambda: node.heard)
            host.command(Relay(""))
            host._pump()
            stall(client)
            await until(lambda: len(node.heard) == 3)
    assert node.heard == ["shout", "shout", "timeout"]


async def test_the_recorder_is_flushed_before_effects_leave(tmp_path):
    events = []

    class Journal:
        def record(self, kind, details, now_us, effects):
            events.append((kind, details, now_us, len(effects.sends)))

        def flush(self):
            events.append("flush")

    class Watched(Storage):
        def run(self, requests):
            events.append("write")
            return super().run(requests)

    with closing(RealFiles(tmp_path)) as files:
        seam = Seam(clock=lambda: 7, recorder=Journal())
        async with hosting(Parrot(), storage=Watched(files, CODEC), seam=seam) as (_, port):
            assert await converse(port, hello(life=4) + frame(Note("a"), serial=9)) == Echo()
    end = ("batch-end", (), 7, 0)
    assert events == [
        *[("start", ([], []), 7, 0), end, "flush"],
        *[("message", ("c1", 4, 9, Note("a")), 7, 0), end, "flush", "write"],
        *[("disk", ([None],), 7, 1), end, "flush"],
    ]


async def test_a_failed_sync_halts_the_node_and_acknowledges_nothing(tmp_path):
    def fail(name):
        raise OSError(errno.ENOSPC, "No space left on device")

    replies = []
    with closing(RealFiles(tmp_path)) as files, pytest.raises(Halted, match="No space left"):
        async with hosting(Parrot(), storage=Storage(files, CODEC)) as (_, port):
            files.sync = fail
            replies.append(await converse(port, hello() + frame(Note("a"))))
            await trio.sleep(30)
    assert Echo() not in replies


async def test_a_disk_that_never_answers_halts_the_node(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "PATIENCE_SECONDS", 0.05)
    thaw = threading.Event()
    with closing(RealFiles(tmp_path)) as files, pytest.raises(Halted, match="not answered"):
        async with hosting(Parrot(), storage=Storage(files, CODEC)) as (host, _):
            files.sync = lambda name: thaw.wait(30) or thaw.set()
            host.command(Note("a"))
            await trio.sleep(30)
    assert not thaw.is_set()  # the host did not wait for the sync
    thaw.set()
