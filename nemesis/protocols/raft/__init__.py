"""Raft, as the lab sees it."""

from random import Random
from typing import Any, NamedTuple

import attrs

from raftlab.checker.invariants import PROPERTIES, RaftAuditor
from raftlab.nemesis.faults import FAULTS
from raftlab.nemesis.protocol import Options, Protocol
from raftlab.nemesis.protocols.raft import faults
from raftlab.nemesis.protocols.raft.bugs import BUGS
from raftlab.nemesis.protocols.raft.glance import glance
from raftlab.nemesis.protocols.raft.scenarios import SCENARIOS
from raftlab.nemesis.protocols.raft.survey import RaftSurvey
from raftlab.nemesis.script import Fault
from raftlab.node.raft.client import RaftClient
from raftlab.node.raft.server import Raft
from raftlab.node.raft.settings import Settings

BEAT_US = Settings().election_us


def _options(random: Random, nodes: int) -> dict[str, Any]:
    """Small limits bring about in a second what the defaults would once a day."""
    choice = random.choice
    return {
        "pre_vote": random.random() < 0.65,
        "check_quorum": random.random() < 0.65,
        "jitter_us": BEAT_US // choice((1, 2, 5, 8)),
        "heartbeat_us": BEAT_US // choice((3, 3, 5)),
        "append_entries": choice((1, 1, 2, 4, 1024)),
        "append_bytes": choice((600, 1 << 20, 1 << 20)),
        "appends_in_flight": choice((1, 2, 16)),
        "backlog_bytes": choice((1500, 1 << 20, 1 << 20, 1 << 20)),
        "snapshot_bytes": choice((1, 600, 2000, 8000, 1 << 23, 1 << 23)),
        "part_bytes": choice((60, 200, 1 << 18)),
        "pause_us": BEAT_US // choice((3, 5, 12)),
        "retry_us": int(BEAT_US * choice((0.25, 0.5, 1, 3))),
        "timeout_us": BEAT_US * choice((2, 5, 12)),
        "session_us": int(BEAT_US * choice((1.5, 4, 10, 1000))),
        "audit_every": choice((2, 8, 16)),
    }


def _majority_recovers(options: Options) -> bool:
    settings = Settings(**options)
    return settings.pre_vote and settings.check_quorum


class View(NamedTuple):
    term: int
    leader: str | None
    applied: int
    state: int

    def __str__(self) -> str:
        return f"term {self.term}, leader {self.leader}, {self.applied} entries applied"


PROTOCOL = Protocol(
    name="raft",
    server=Raft,
    client=RaftClient,
    promises=("linearizable", "liveness", "convergence", *PROPERTIES),
    auditor=RaftAuditor,
    properties=PROPERTIES,
    view=lambda node: View(node.term, node.leader, node.applied, node.digest()),
    majority_recovers=_majority_recovers,
    faults={
        **FAULTS,
        # A leader that stalls with answers on their way wakes to news that is no longer true.
        "pause": attrs.evolve(FAULTS["pause"], triggers=("confirming",) * 3),
        "delay": attrs.evolve(FAULTS["delay"], triggers=("confirming",)),
        "membership": Fault(
            faults.membership,
            weight=1.2,
            frequency=3,
            evidence="reconfiguring",
            triggers=("elected",) * 5,
        ),
        "transfer": Fault(
            faults.transfer, least_nodes=2, evidence="handing-over", triggers=("truncated",) * 3
        ),
    },
    sizes=(1, 2, 3, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 6, 7),
    options=_options,
    beat_us=BEAT_US,
    patience_beats=100,
    pipelines=True,
    survey=RaftSurvey,
    triggers=(
        *("term", "term", "voted", "voted", "voted", "elected", "elected", "elected", "elected"),
        *("confirming", "confirming", "appended", "committed", "acknowledged"),
        *("truncated", "snapshotting", "installed", "settled", "joint-committed"),
    ),
    bugs=BUGS,
    scenarios=SCENARIOS,
    glance=glance,
    rare=(
        *("truncated", "compacted", "installed", "restored", "deduplicated", "session-expired"),
        *("write-outlived-session", "lost-quorum", "took-over", "transfer-abandoned"),
        *("joint-committed", "leader-retired", "halted", "refused"),
    ),
    words={
        "recovered": "starts in term {0}",
        "term": "enters term {0}",
        "voted": "votes for {1} in term {0}",
        "denied": "refuses {1} its vote in term {0}",
        "elected": "becomes leader of term {0}",
        "following": "follows {0} in term {1}",
        "deposed": "stops leading term {0}",
        "lost-quorum": "has not heard from a majority",
        "appended": "adds to its log from entry {0}",
        "truncated": "erases its log from entry {0} on",
        "committed": "commits up to entry {0}",
        "deduplicated": "answers a retry from the session table",
        "session-expired": "lets session {0} expire",
        "write-outlived-session": "turns down a write whose session has expired",
        "snapshotting": "saves a snapshot up to entry {0}",
        "installed": "installs a snapshot up to entry {0.index}",
        "restored": "loads its state as of entry {0}",
        "handing-over": "hands over to {0}",
        "took-over": "is told to stand for term {0}",
        "transfer-abandoned": "gives up handing over",
        "reconfiguring": "begins a change of members at entry {0}",
        "joint-committed": "leaves the joint configuration of entry {0}",
        "leader-retired": "retires, having no vote any more",
        "halted": "halts: {0}",
        "refused": "refuses to start: {0}",
    },
)
