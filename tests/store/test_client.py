"""The public clients, against real nodes."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import trio

import raftlab
from raftlab.transport.tcp.tasks import background


async def test_every_operation_through_any_single_address(nodes):
    async with nodes.serving(*nodes.three()) as addresses:
        for address in addresses:  # two of them are followers
            async with raftlab.connect(address) as kv:
                assert await kv.get("k") is None
                assert await kv.cas("k", None, "a") is True
                assert await kv.cas("k", "b", "c") is False
                await kv.append("k", "b")
                assert await kv.get("k") == "ab"
                await kv.put("k", 1)
                assert await kv.add("k", 2) == 3
                assert [await kv.delete("k"), await kv.delete("k")] == [True, False]


class Changing(dict):
    def items(self):
        raise RuntimeError("dictionary changed size during iteration")


async def test_values_of_a_mebibyte_work_and_limits_are_named(nodes):
    value = bytes(range(256)) * 4096

    async def read_back(kv):
        assert await kv.get("large") == value

    async with nodes.serving(nodes.plan()) as addresses, raftlab.connect(addresses) as kv:
        await kv.put("large", value)
        async with trio.open_nursery() as nursery:
            for _ in range(20):  # more than one answer holds
                nursery.start_soon(read_back, kv)
        for key, bad, reason in [
            ("k", value * 5, "the limit is 4194304"),
            ("k" * 5000, 1, "the limit is 4096"),
            ("k", {1, 2}, "cannot be sent"),
            ("k", Changing(), "cannot be sent"),
            (1.5, 1, "a key is text"),
        ]:
            with pytest.raises(raftlab.DidNotHappen, match=reason):
                await kv.put(key, bad)
        assert await kv.get("k") is None


async def test_tasks_share_a_client_and_each_write_counts_once_across_a_restart(nodes):
    sums = []

    async def count(kv):
        for _ in range(20):
            sums.append(await kv.add("n"))

    plan = nodes.plan()
    async with raftlab.connect(plan.advertise, timeout=60) as kv, background() as nursery:
        for _ in range(50):
            nursery.start_soon(count, kv)
        for wanted in (100, 1000):
            async with nodes.serving(plan):
                while len(sums) < wanted:
                    await trio.sleep(0)
    assert sorted(sums) == list(range(1, 1001))


async def test_errors_tell_what_did_not_happen_from_what_may_have(nodes):
    plan = nodes.plan()
    async with raftlab.connect(plan.advertise, timeout=2) as kv:
        with pytest.raises(raftlab.DidNotHappen, match="Connection refused"):
            await kv.put("k", 1)  # no session was opened, so the write was never sent
        async with nodes.serving(plan), raftlab.connect(plan.advertise) as patient:
            await patient.get("k")
            await kv.put("k", 2)
        with pytest.raises(raftlab.MayHaveHappened):
            await kv.put("k", 3)
    with pytest.raises(raftlab.DidNotHappen, match="closed"):
        await kv.get("k")


async def test_a_refusal_does_not_blame_a_dead_address(nodes):
    async with (
        nodes.serving(nodes.plan()) as addresses,
        raftlab.connect([nodes.address("dead"), *addresses]) as kv,
    ):
        with pytest.raises(raftlab.DidNotHappen, match=r"not float$"):
            await kv.put(1.5, 1)


async def test_the_shortest_timeout_is_a_timeout(nodes):
    async with raftlab.connect(nodes.address("dead"), timeout=1e-9) as kv:
        with pytest.raises(raftlab.DidNotHappen, match="no leader answered"):
            await kv.get("k")


async def test_a_cancelled_call_disturbs_no_other(nodes):
    async with nodes.serving(nodes.plan()) as addresses, raftlab.connect(addresses) as kv:
        with trio.CancelScope() as early:
            early.cancel()
            await kv.add("never")
        async with background() as nursery:
            nursery.start_soon(kv.add, "n")
            for _ in range(3):
                await trio.sleep(0)
        assert await kv.add("n", 10) in (10, 11)
        assert await kv.get("never") is None


async def test_a_cancelled_block_can_still_clean_up(nodes):
    async with nodes.serving(nodes.plan()) as addresses:
        with trio.CancelScope() as outer:
            async with raftlab.connect(addresses) as kv:
                outer.cancel()
                with trio.CancelScope(shield=True):
                    await kv.put("lock", "released")
        async with raftlab.connect(addresses) as kv:
            assert await kv.get("lock") == "released"


async def test_an_error_leaves_the_block_in_no_group():
    with pytest.raises(KeyError):
        async with raftlab.connect("127.0.0.1:7001"):  # it dials only for a call
            raise KeyError


async def test_threads_share_a_blocking_client(nodes):
    def use(addresses):
        with raftlab.connect_blocking(addresses) as kv, ThreadPoolExecutor(4) as pool:
            assert sorted(pool.map(kv.add, ["n"] * 40)) == list(range(1, 41))
            kv.put("k", "a")
            kv.append("k", "b")
            assert (kv.cas("k", "ab", "c"), kv.get("k"), kv.delete("k")) == (True, "c", True)
            assert kv.execute(["add", "n", 2]) == kv.query(["get", "n"]) == 42
            with pytest.raises(raftlab.DidNotHappen, match="cannot append"):
                kv.append("n", "text")
        with pytest.raises(raftlab.DidNotHappen, match="closed"):
            kv.get("k")

    async with nodes.serving(nodes.plan()) as addresses:
        await trio.to_thread.run_sync(use, addresses)


@pytest.mark.parametrize("addresses", [[], ["nowhere"], ["host:99999"], ":7001"])
def test_bad_addresses_are_refused_at_once(addresses):
    with pytest.raises(raftlab.BadInput, match="address"), raftlab.connect_blocking(addresses):
        pass
