"""What journalling costs: puts to three Raft processes, with the journals on and off in turn.

.venv/bin/python scripts/bench_journal.py [--seconds 2] [--rounds 5]
"""

import argparse
import multiprocessing
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import psutil
import trio
from benching import describe_machine, print_table, scratch_folder
from store_bench.rig import KEYS, VALUE, key_of

from raftlab.nemesis.protocols.raft import PROTOCOL
from raftlab.nemesis.tcp.realtime import as_listener, listen
from raftlab.node.client import Invoke
from raftlab.node.contract import COMPLETED, Observation
from raftlab.serving.collector import bound_pauses
from raftlab.transport.files import RealFiles
from raftlab.transport.storage import Storage
from raftlab.transport.tcp.host import Host
from raftlab.transport.tcp.journal import Batch, Clock, Journalist
from raftlab.transport.tcp.journal_host import ServerJournals
from raftlab.transport.tcp.seam import Seam
from raftlab.transport.tcp.tasks import background

SYSTEM, NAMES = PROTOCOL.system, ("n1", "n2", "n3")
WARM_UP_PUTS = 200


def serve(data: Path, listener: socket.socket, routes: dict[str, str], journalled: bool) -> None:
    bound_pauses()
    if journalled:
        journals = ServerJournals(SYSTEM, data, Clock(), 1, int(data.name[1:]), lambda *_: None)
        storage, seam = journals.storage, journals.journalist.seam
    else:
        storage, seam = Storage(RealFiles(data), SYSTEM.codec), Seam()
    node = SYSTEM.server(data.name, NAMES, {})
    host = Host(node, SYSTEM.codec, storage=storage, routes=routes, seam=seam)
    trio.run(host.run, [as_listener(listener)])


@contextmanager
def cluster(journalled: bool) -> Iterator[dict[str, str]]:
    listeners = {name: listen() for name in NAMES}
    routes = {name: address for name, (_, address) in listeners.items()}
    processes = []
    with scratch_folder() as folder:
        try:
            for name, (listener, _) in listeners.items():
                arguments = (Path(folder, name), listener, routes, journalled)
                processes.append(
                    multiprocessing.get_context("fork").Process(target=serve, args=arguments)
                )
                with listener:
                    processes[-1].start()
            yield routes
        finally:
            for process in processes:
                process.kill()
                process.join()


def processor_seconds() -> float:
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children()))


async def drive(
    routes: dict[str, str], journalled: bool, outstanding: int, seconds: float
) -> tuple[float, float]:
    """Puts a second, and microseconds of processor time a put over all four processes."""
    ids, done = count(1), 0

    def put() -> None:
        id = next(ids)
        host.command(Invoke(id, ["put", key_of(id % KEYS), VALUE]))

    def observe(observation: Observation) -> None:
        nonlocal done
        if observation[0] == COMPLETED:
            done += observation[2] == "ok"
            put()

    batches: list[Batch] = []  # the controller keeps the clients' journal in memory
    journalist = Journalist(Clock(), 1, 0, lambda batch, _: batches.append(batch))
    seam = journalist.seam if journalled else Seam()
    client = SYSTEM.client("c1", NAMES, {})
    host = Host(client, SYSTEM.codec, routes=routes, observe=observe, seam=seam)
    async with background() as nursery:
        await nursery.start(host.run)
        for _ in range(outstanding):
            put()
        with trio.fail_after(60):
            while done < WARM_UP_PUTS + outstanding:
                await trio.sleep(0.05)
        done, began, spent = 0, time.perf_counter(), processor_seconds()
        await trio.sleep(seconds)
        return done / (time.perf_counter() - began), 1e6 * (processor_seconds() - spent) / done


def compare(outstanding: int, seconds: float, rounds: int) -> list[str]:
    results: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    for journalled in (False, True) * rounds:
        with cluster(journalled) as routes:
            results[journalled].append(trio.run(drive, routes, journalled, outstanding, seconds))
    (off, off_us), (on, on_us) = (map(median, zip(*each, strict=True)) for each in results.values())
    speeds = [f"{off:,.0f}", f"{on:,.0f}", f"{1 - on / off:.0%}"]
    return [str(outstanding), *speeds, f"{off_us:.1f}", f"{on_us:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--outstanding", type=int, nargs="+", default=[1, 8, 64, 512])
    chosen = parser.parse_args()
    print(f"{describe_machine()}; medians of {chosen.rounds} rounds of {chosen.seconds:g} s\n")
    bound_pauses()
    print_table(
        ["outstanding", "puts/s off", "puts/s on", "cost", "CPU µs/put off", "CPU µs/put on"],
        [compare(each, chosen.seconds, chosen.rounds) for each in chosen.outstanding],
    )


if __name__ == "__main__":
    main()
