"""Real nodes on loopback: as tasks of the test (`nodes`), or as processes (`cli`)."""

import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
import trio

from raftlab.nemesis.cluster.layout import LAYOUT, free_address
from raftlab.nemesis.cluster.local import LocalCluster
from raftlab.serving.plan import Plan
from raftlab.serving.server import serve
from raftlab.transport.tcp.tasks import background


class Nodes:
    def __init__(self, folder):
        self.folder = folder
        self.addresses = {}

    def address(self, name):
        if name not in self.addresses:
            self.addresses[name] = free_address(self.addresses.values())
        return self.addresses[name]

    def plan(self, name="n1", founders=(), **options):
        address = self.address(name)
        defaults = {"data": self.folder / name, "listen": address, "advertise": address}
        defaults["election_us"] = 60_000
        members = {founder: self.address(founder) for founder in founders}
        return Plan(name=name, founders=members, **defaults | options)

    @asynccontextmanager
    async def serving(self, *plans):
        """Yields the addresses once all listen, and stops the nodes cleanly at the end."""
        stop = trio.Event()

        async def run(plan, task_status):
            await serve(plan, lambda: (task_status.started(), stop.wait())[1])

        async with background() as nursery:
            for plan in plans:
                await nursery.start(run, plan)
            yield [plan.advertise for plan in plans]
            stop.set()
            while nursery.child_tasks:
                await trio.sleep(0.005)

    def three(self, **options):
        names = ("n1", "n2", "n3")
        return [self.plan(name, names, **options) for name in names]


@pytest.fixture
def nodes(tmp_path):
    return Nodes(tmp_path)


@pytest.fixture
def cli(tmp_path):
    """Runs a command in a scratch folder, checks its exit code, and returns what it printed."""

    def run(*arguments, code=0, stdin=None):
        command = [sys.executable, "-m", "raftlab", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, input=stdin, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == code, done.stderr
        if code == 254:
            assert done.stderr.count("\n") == 1
            return done.stderr
        return done.stdout

    yield run
    for layout in tmp_path.rglob(LAYOUT):
        trio.run(LocalCluster(layout.parent).down)
