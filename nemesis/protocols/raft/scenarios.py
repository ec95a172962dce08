"""Small corners of Raft that a search can cover completely."""

from raftlab.nemesis.explore.prelude import Prelude
from raftlab.nemesis.scenario import Scenario
from raftlab.node.client import Meet
from raftlab.node.contract import Message
from raftlab.node.raft.messages import Reconfigure, RequestVote, Vote
from raftlab.node.raft.server import Raft

PLAIN = {"pre_vote": False, "check_quorum": False, "audit_every": 1}


def in_term_zero(node: Raft, timer: str) -> bool:
    return node.term == 0


def only_votes(sender: str, receiver: str, message: Message) -> bool:
    return isinstance(message, RequestVote | Vote)


def n1_and_n2_are_apart(sender: str, receiver: str, message: Message) -> bool:
    return {sender, receiver} != {"n1", "n2"}


def elect_n1(script: Prelude) -> None:
    script.time_out("n1", "election")
    script.deliver()


def elect_n1_and_start_n4(script: Prelude) -> None:
    elect_n1(script)
    script.start("n4")


def write_through_n1(script: Prelude) -> None:
    elect_n1(script)
    script.invoke("c1", ["put", "k0", 1])
    script.deliver()


def write_twice_then_turn_to_n2(script: Prelude) -> None:
    write_through_n1(script)
    script.invoke("c2", ["put", "k0", 2])
    script.deliver()
    script.command("c2", Meet(("n2",)))


def leave_n3_behind(script: Prelude) -> None:
    elect_n1(script)
    script.invoke("c1", ["put", "k0", 1])
    script.deliver("c1", "n1", "n2")
    script.lose_all()


SCENARIOS = {
    "election": Scenario(
        nodes=3,
        options=PLAIN,
        timeouts={"n1 election": 1, "n2 election": 1},
        may_time_out=in_term_zero,
        crashes={"n3": 1},
        may_deliver=only_votes,
        properties=("one-vote-per-term", "election-safety"),
    ),
    "replication": Scenario(
        nodes=3,
        options={**PLAIN, "append_entries": 1},
        prelude=write_through_n1,
        operations={"c1": [["put", "k0", 2]]},
        timeouts={"n1 election": 1, "n2 election": 1},
        crashes={"n3": 1},
        duplicates=1,
        may_deliver=n1_and_n2_are_apart,
    ),
    "reads": Scenario(
        nodes=3,
        options=PLAIN,
        prelude=write_twice_then_turn_to_n2,
        operations={"c1": ["read"], "c2": ["read", ["put", "k0", 3]]},
        timeouts={"n2 election": 1},
        may_deliver=n1_and_n2_are_apart,
    ),
    "snapshot": Scenario(
        nodes=3,
        options={**PLAIN, "snapshot_bytes": 1, "part_bytes": 60},
        prelude=leave_n3_behind,
        operations={"c1": [["put", "k0", 2]]},
        timeouts={"n1 heartbeat": 1},
        crashes={"n3": 1},
    ),
    "membership": Scenario(
        nodes=3,
        options={**PLAIN, "snapshot_bytes": 1},
        prelude=elect_n1_and_start_n4,
        commands=[
            ("n1", Reconfigure(0, add=(("n4", ""),))),
            ("n1", Reconfigure(0, remove=("n2", "n3"))),
            ("n1", Reconfigure(0, remove=("n3",))),
        ],
        timeouts={"n2 election": 1},
        crashes={"n3": 1},
        may_deliver=n1_and_n2_are_apart,
    ),
}
