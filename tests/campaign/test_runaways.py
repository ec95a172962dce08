"""A protocol that loops or floods ends as a finding."""

import pytest

from raftlab.nemesis import watchdog

SOURCE = """
import attrs
from raftlab.nemesis.protocols import find
from raftlab.node.raft.server import Raft

class Loops(Raft):
    def on_heartbeat(self, leader, heartbeat):
        while True:
            pass

class Floods(Raft):
    def on_heartbeat(self, sender, heartbeat):
        for peer in self.cluster * 3:
            self.send(peer, heartbeat)

class Spins(Raft):
    def on_heartbeat_timer(self):
        self.set_timer("heartbeat", 0)

RUNAWAYS = attrs.evolve(find("raft"), bugs={"loops": Loops, "floods": Floods, "spins": Spins})
"""


@pytest.mark.parametrize("bug", ["loops", "floods", "spins"])
def test_it_is_a_finding_and_no_hang(cli, tmp_path, monkeypatch, bug):
    monkeypatch.setattr(watchdog, "PATIENCE_SECONDS", 0.5)
    (tmp_path / "runaways.py").write_text(SOURCE)
    options = ("--nodes", 3, "--nemesis", "none", "--runs", 1, "--seed", 1, "--no-shrink", "--json")
    code, run, _ = cli("run", "--protocol", "runaways.py:RUNAWAYS", "--bug", bug, *options)
    assert (code, run["violation"]["property"]) == (1, "bounded-work")
