"""The proxy between two plain sockets."""

from contextlib import asynccontextmanager
from random import Random

import trio

from raftlab.transport.network import Network
from raftlab.transport.tcp.proxy import Proxy, dial
from raftlab.transport.tcp.tasks import background
from raftlab.transport.tcp.wire import CONTROL, PING, Framer, Hello, pack_control, pack_frame


async def listen():
    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    return listener, f"127.0.0.1:{listener.socket.getsockname()[1]}"


@asynccontextmanager
async def link(proxy):
    """The ends of n1, in its third life, and of n2."""
    (front, front_address), (back, back_address) = await listen(), await listen()
    with trio.fail_after(30):
        async with back, background() as nursery:
            nursery.start_soon(proxy.serve, front, "n2", lambda: back_address)
            async with await dial(front_address) as n1, await back.accept() as n2:
                for stream, name, life in ((n1, "n1", 3), (n2, "n2", 1)):
                    await stream.send_all(pack_control(Hello(1, "", name, True, life)))
                for stream in (n1, n2):
                    await stream.receive_some()
                yield n1, n2


async def say_and_end(stream, *serials):
    await stream.send_all(b"".join(pack_frame(serial, b"x") for serial in serials) + PING)
    await stream.send_eof()


async def serials_until_end(stream):
    framer = Framer()
    async for data in stream:
        framer.feed(data)
    return [serial for serial, _ in iter(framer.pop, None) if serial != CONTROL]


async def test_a_cut_is_directed():
    network, drops = Network(Random(0)), []
    network.partition([("n1", "n2")])
    async with link(Proxy(network, on_drop=lambda *drop: drops.append(drop))) as (n1, n2):
        await say_and_end(n1, 7)
        await say_and_end(n2, 8, 9)
        assert await serials_until_end(n2) == []
        assert await serials_until_end(n1) == [8, 9]
    assert drops == [(("n1", "n2"), 3, 7, "cut-at-send")]
    assert network.took_effect == {"partition": 1}


async def test_a_held_message_meets_a_later_cut():
    network, drops, now_us = Network(Random(0)), [], 0
    network.held_until["n1", "n2"] = 1000
    async with link(Proxy(network, lambda: now_us, lambda *drop: drops.append(drop))) as (n1, n2):
        await say_and_end(n1, 1)
        assert await n2.receive_some() == PING  # it overtook the message
        network.partition([("n1", "n2")])
        now_us = 1000
        assert await serials_until_end(n2) == []
    assert [drop[-1] for drop in drops] == ["cut-at-delivery"]


async def test_late_copies_arrive_before_the_end_of_file():
    network = Network(Random(0))
    network.duplication, network.lateness, network.late_us = 1.0, 0.5, 50_000
    async with link(Proxy(network)) as (n1, n2):
        await say_and_end(n1, *range(1, 51))
        arrived = await serials_until_end(n2)
    assert arrived != sorted(arrived) == sorted(2 * list(range(1, 51)))


async def test_it_hangs_up_for_a_node_that_is_down():
    front, address = await listen()
    async with background() as nursery:
        nursery.start_soon(Proxy(Network(Random(0))).serve, front, "n2", lambda: None)
        async with await dial(address) as stream:
            assert await stream.receive_some() == b""
