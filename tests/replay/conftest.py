from functools import cache

import pytest

import raftlab
from raftlab.nemesis import folders

# A register that one node keeps. It writes its values to disk, but never reads them back.
REGISTER = """\
import raftlab

class Saved(raftlab.Message):
    key: str
    value: int

class Cell(raftlab.Node):
    def on_start(self, records, parts):
        self.values = {}  # RECOVERY

    def on_request(self, client, request):
        name, key, *value = request.command
        if name == "put":
            self.values[key] = value[0]
            self.persist(Saved(key, value[0]))
        response = raftlab.Response(request.id, "ok", self.values.get(key))
        self.when_durable(self.send, client, response)

CELL = raftlab.Protocol(
    name="cell", server=Cell, sizes=[1], workloads={"register": raftlab.Register(["put"])}
)
"""


@cache
def _failure(bug, protocol="raft"):
    run = raftlab.campaign(protocol, bug=bug, runs=2000).run
    assert run.violation
    return run


@cache
def _shrunk(bug, protocol="raft"):
    return raftlab.shrunk(_failure(bug, protocol), 600)


@pytest.fixture
def failure():
    """Hunts for a failing run of a planted bug."""
    return _failure


@pytest.fixture
def shrunk():
    return _shrunk


@pytest.fixture
def saved(tmp_path):
    return lambda run: folders.save(run, tmp_path / "store")


@pytest.fixture
def forgetful(tmp_path):
    """A user's protocol with a real bug: its file, and a function that mends it."""
    file = tmp_path / "cell.py"
    file.write_text(REGISTER)
    mended = REGISTER.replace("{}  # RECOVERY", "{each.key: each.value for each in records}")
    return file, lambda: file.write_text(mended)
