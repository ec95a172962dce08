"""A served node: its folder, its identity, TLS, joining, and a user's own machine."""

import attrs
import pytest
import trio
import trustme

import raftlab
from raftlab.nemesis.cluster import admin
from raftlab.transport.tcp.caller import Contact


class Fragile(raftlab.StateMachine):
    def __init__(self):
        self.state = {}

    def apply(self, command):
        self.state["last"] = 1 / command
        return self.state["last"]

    def snapshot(self):
        return self.state

    def restore(self, items):
        self.state.update(items)


class Graph(Fragile):
    """Keeps tuples as keys, and on request a set, which cannot be packed."""

    def apply(self, command):
        self.state.setdefault((1, 2), {((3,), 4): set() if command == "set" else "edge"})

    def query(self, command):
        return self.state


async def force_a_snapshot(service, command):
    await service.execute(command)
    for _ in range(3):
        await service.execute(bytes(3 << 20))


async def refusal(nodes, plan):
    with pytest.raises(raftlab.BadInput) as caught:
        async with nodes.serving(plan):
            pass
    return str(caught.value)


async def put_and_stop(nodes, *plans):
    async with nodes.serving(*plans) as addresses, raftlab.connect(addresses) as kv:
        await kv.put("k", "precious")


async def test_a_folder_is_served_only_as_what_it_is(nodes):
    plan = nodes.plan(cluster_id="blue")
    async with nodes.serving(plan):
        assert "already running" in await refusal(nodes, plan)
    assert "node 'n1', not 'n2'" in await refusal(nodes, nodes.plan("n2", data=plan.data))
    assert "cluster 'blue', not 'red'" in await refusal(nodes, nodes.plan(cluster_id="red"))
    assert "machine 'KeyValue'" in await refusal(nodes, nodes.plan(machine_type=Fragile))
    assert "advertised address" in await refusal(nodes, nodes.plan(advertise="localhost:7001"))
    assert "founders" in await refusal(nodes, nodes.plan("n1", ("n1", "n2")))
    (plan.data / "identity.json").write_text('{"version": 2}')
    assert "has format 2" in await refusal(nodes, plan)


async def test_a_first_start_on_a_taken_port_leaves_the_folder_free(nodes):
    async with nodes.serving(nodes.plan("n1")) as (taken,):
        assert "in use" in await refusal(nodes, nodes.plan("n2", listen=taken, advertise=taken))
    await put_and_stop(nodes, nodes.plan("n2"))


@pytest.mark.parametrize("name", ["log", "identity.json"])
async def test_a_folder_that_lost_a_file_is_refused(nodes, name):
    plan = nodes.plan()
    await put_and_stop(nodes, plan)
    (plan.data / name).unlink()
    assert f"{name} is missing" in await refusal(nodes, plan)


async def test_after_a_clean_stop_damage_to_the_last_write_is_noticed(nodes):
    plan = nodes.plan(election_us=400_000)  # so that the idle mark has no time to come
    await put_and_stop(nodes, plan)
    log = plan.data / "log"
    log.write_bytes(log.read_bytes().replace(b"precious", b"previous"))
    assert f"{log} is damaged" in await refusal(nodes, plan)


async def test_after_a_clean_stop_a_cut_off_log_is_noticed(nodes):
    plan = nodes.plan()
    await put_and_stop(nodes, plan)
    log = plan.data / "log"
    log.write_bytes(log.read_bytes().partition(b"precious")[0])
    assert f"{log} is damaged" in await refusal(nodes, plan)


async def test_a_follower_whose_acknowledged_tail_was_cut_off_fetches_it_again(nodes):
    *others, victim = nodes.three(election_us=200_000)
    log, contact = victim.data / "log", Contact([victim.advertise])

    async def catch_up(kv):
        await kv.get("k")
        leader = (await admin.survey(Contact(addresses))).best_informed()
        with trio.fail_after(30):
            while (await admin.survey(contact)).best_informed().applied < leader.commit:
                await trio.sleep(0.01)

    async with nodes.serving(*others) as addresses, raftlab.connect(addresses) as kv:
        await kv.put("k", "early")
        async with nodes.serving(victim):
            await catch_up(kv)
            before = log.read_bytes()
            await kv.put("k", "late")
            await catch_up(kv)
        log.write_bytes(before)
        async with nodes.serving(victim):
            await catch_up(kv)


async def test_a_member_that_lost_its_folder_comes_back_only_under_a_new_name(nodes, tmp_path):
    async with nodes.serving(nodes.plan()) as addresses, raftlab.connect(addresses) as kv:
        await kv.put("k", "v")
        contact = Contact(addresses, 60)
        async with nodes.serving(nodes.plan("n2", join=addresses)):
            await admin.add_member(contact, "n2", nodes.address("n2"))
            twin = nodes.plan("n2", join=addresses, data=tmp_path / "empty")
            assert "member before" in await refusal(nodes, twin)
            other = nodes.plan("n3", join=addresses, machine_type=Fragile)
            assert "runs the machine KeyValue" in await refusal(nodes, other)
            await admin.remove_member(contact, "n1")
            assert await kv.get("k") == "v"
            with pytest.raises(raftlab.DidNotHappen, match="last voter"):
                await admin.remove_member(contact, "n2")


async def test_a_command_that_raises_does_not_wedge_the_cluster(nodes):
    plans = nodes.three(machine_type=Fragile)
    async with nodes.serving(*plans) as addresses, raftlab.connect(addresses) as service:
        with pytest.raises(raftlab.MayHaveHappened, match="ZeroDivisionError"):
            await service.execute(0)
        assert await service.execute(4) == 0.25
    async with nodes.serving(*plans), raftlab.connect(addresses) as service:
        assert await service.execute(2) == 0.5


async def test_tuples_as_keys_outlive_a_snapshot(nodes):
    plan = nodes.plan(machine_type=Graph)
    async with nodes.serving(plan) as addresses, raftlab.connect(addresses) as service:
        await force_a_snapshot(service, "edge")
    async with nodes.serving(plan), raftlab.connect(addresses) as service:
        assert await service.query(None) == {(1, 2): {((3,), 4): "edge"}}
        assert (await admin.survey(Contact(addresses))).best_informed().snapshot_index


async def test_a_state_that_cannot_be_saved_stops_the_node_with_the_reason(nodes):
    async with raftlab.connect(nodes.address("n1")) as service:
        with pytest.raises(raftlab.BadInput, match=r"n1 stopped: .* cannot be saved: .*'set'"):
            async with nodes.serving(nodes.plan(machine_type=Graph)):
                await force_a_snapshot(service, "set")


async def test_a_bug_is_planted_only_on_request(nodes):
    plan = nodes.plan(bug="corrupt-log-still-votes")
    await put_and_stop(nodes, plan)
    assert plan.parts()[1].log_type.__name__ == "CorruptLogStillVotes"
    assert attrs.evolve(plan, bug="commit-prior-term").parts()[0].__name__ == "CommitPriorTerm"
    assert "bug of the client" in await refusal(nodes, nodes.plan(bug="retry-without-dedup"))
    assert "choose from: lost-vote" in await refusal(nodes, nodes.plan(bug="moth"))


async def test_a_client_of_another_cluster_is_told_so(nodes):
    async with nodes.serving(nodes.plan(cluster_id="blue")) as addresses:
        found = await admin.survey(Contact(addresses, cluster_id="red"))
    assert "of cluster 'blue', not 'red'" in found.silences[addresses[0]]


async def test_any_address_but_loopback_needs_tls(nodes):
    assert "needs mutual TLS" in await refusal(nodes, nodes.plan(listen="0.0.0.0:7001"))


def issue(folder, signer, trusted, name):
    leaf = signer.issue_cert("127.0.0.1", name)
    ca, pem = folder / f"{name}.ca", folder / f"{name}.pem"
    trusted.cert_pem.write_to_path(ca)
    leaf.private_key_and_cert_chain_pem.write_to_path(pem)
    return raftlab.Tls(ca, pem, pem)


async def test_mutual_tls_admits_only_the_authoritys_certificates(nodes, tmp_path, caplog):
    ca, names = trustme.CA(), ("n1", "n2")
    plans = [nodes.plan(name, names, tls=issue(tmp_path, ca, ca, name)) for name in names]
    friend = issue(tmp_path, ca, ca, "friend")
    async with nodes.serving(*plans) as addresses:
        async with raftlab.connect(addresses, tls=friend) as kv:
            await kv.put("large", bytes(1 << 20))
            assert await kv.get("large") == bytes(1 << 20)
        for stranger in (None, issue(tmp_path, trustme.CA(), ca, "stranger")):
            found = await admin.survey(Contact(addresses, tls=stranger))
            assert (found.statuses, len(found.silences)) == ({}, 2)
    # A client's certificate does not make its holder a member.
    async with nodes.serving(plans[0], nodes.plan("n2", names, tls=friend)):
        with trio.fail_after(30):
            while "certificate of member 'n2' does not hold that name" not in caplog.text:
                await trio.sleep(0.01)
