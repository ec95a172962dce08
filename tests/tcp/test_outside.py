"""Outside systems: a user's adapter, and etcd."""

import json
import os
import shutil
from pathlib import Path
from random import Random

import pytest
import trio

from raftlab.cli import main
from raftlab.nemesis.outside.relay import Owners, Relay
from raftlab.nemesis.tcp import realtime
from raftlab.nemesis.tcp.realtime import as_listener, listen
from raftlab.transport.network import Network
from raftlab.transport.tcp.proxy import dial
from raftlab.transport.tcp.tasks import background

SOLO = Path(__file__).with_name("solo.py")
needs_etcd = pytest.mark.skipif(not shutil.which("etcd"), reason="etcd is not installed")


@pytest.fixture
def raftlab(capsys, monkeypatch, tmp_path):
    """Runs a command, and gives its exit code and its result or else its complaint."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as exit:
            main([*arguments, "--json"])
        out, err = capsys.readouterr()
        return exit.value.code, json.loads(out) if out else err

    return call


def test_a_program_that_forgets_survives_pauses_but_not_kills(raftlab):
    code, results = raftlab("run", f"--protocol={SOLO}:SOLO", "--nemesis=pause", "--time-limit=1")
    assert code == 0 and results["faults"]["pause"] and results["ops"]["ok"]
    code, results = raftlab("run", f"--protocol={SOLO}:SOLO", "--nemesis=kill", "--runs=50")
    assert code == 1 and results["violation"]["property"] == "linearizable"
    assert raftlab("check", "store/latest/history.jsonl", "--model=register")[0] == 1
    code, complaint = raftlab("replay", "store/latest")
    assert code == 254 and "checked again but not replayed" in complaint


def test_an_exception_in_the_adapter_is_a_finding(raftlab):
    code, results = raftlab("run", f"--protocol={SOLO}:CLUMSY")
    assert code == 1 and "solo.py" in results["violation"]["traceback"]


def test_a_read_that_gives_no_plain_data_is_a_finding(raftlab):
    code, results = raftlab("run", f"--protocol={SOLO}:OPAQUE")
    assert code == 1 and "type object is unsupported" in results["violation"]["message"]


def test_a_system_that_never_answers_is_given_up_with_the_last_error(raftlab, monkeypatch):
    monkeypatch.setattr(realtime, "BOOT_SECONDS", 2)
    code, complaint = raftlab("run", f"--protocol={SOLO}:MISDIALLED")
    assert code == 254 and "the last read failed at n1: OSError" in complaint


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([f"--protocol={SOLO}:STILLBORN"], "bad flag"),
        ([f"--protocol={SOLO}:UNSPLIT"], "must return a list"),
        (["--protocol=etcd"], "needs the program etcd"),
        (["--protocol=etcd", "--option=serialisable=true"], "choose from: serializable"),
        (["--protocol=etcd", "--option=serializable=1"], "must be a bool"),
        (["--protocol=etcd", "--nemesis=disk"], "choose from: partition, kill, pause"),
    ],
)
def test_bad_input_gets_one_line(raftlab, monkeypatch, tmp_path, options, words):
    monkeypatch.setenv("PATH", str(tmp_path))
    code, complaint = raftlab("run", *options)
    assert code == 254 and words in complaint and complaint.count("\n") == 1


async def test_the_relay_knows_who_dialled_and_stalls_one_direction():
    (front, front_address), (back, back_address) = listen(), listen()
    network = Network(Random(0))
    network.partition([("n1", "n2")])
    relay = Relay(network, "n2", back_address, Owners(lambda: {"n1": os.getpid()}))
    async with as_listener(back) as listener, background() as nursery:
        nursery.start_soon(trio.serve_listeners, relay.carry, [as_listener(front)])
        async with await dial(front_address) as n1, await listener.accept() as n2:
            await n1.send_all(b"stalled")
            await n2.send_all(b"free")
            assert await n1.receive_some() == b"free"
            with trio.fail_after(60):
                while not network.took_effect["partition"]:
                    await trio.sleep(0.01)
            assert not n2.socket.is_readable()
            network.partition(())
            assert await n2.receive_some() == b"stalled"


@needs_etcd
def test_etcd_is_linearizable_under_partitions_kills_and_pauses(raftlab):
    code, results = raftlab("run", "--protocol=etcd", "--time-limit=3", "--seed=1")
    assert (code, results["violation"]) == (0, None)
    assert results["ops"]["ok"] and results["faults"]["kill"]


@needs_etcd
def test_serializable_reads_of_etcd_are_stale(raftlab):
    options = ["--option=serializable=true", "--nemesis=partition", "--concurrency=10"]
    code, results = raftlab("run", "--protocol=etcd", *options, "--time-limit=3", "--runs=30")
    assert code == 1 and results["violation"]["property"] == "linearizable"
