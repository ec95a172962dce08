"""Tiny protocols, each with one trait that a search must cope with."""

import raftlab
from raftlab.checker.violation import Auditor
from raftlab.nemesis.protocol import Protocol
from raftlab.node.client import Client
from raftlab.node.contract import Message, Node


class Ask(Message):
    id: int
    command: list


class Told(Message):
    id: int
    value: int | None


class Saved(Message):
    value: int


class Caller(Client):
    def on_invoke(self, sender, invoke):
        self.send(self.servers[0], Ask(invoke.id, invoke.command))

    def on_told(self, sender, told):
        self.complete(told.id, "ok", told.value)


class Cell(Node):
    """One register on one disk."""

    def on_start(self, records, parts):
        self.value = records[-1].value if records else None

    def on_ask(self, client, ask):
        if ask.command[0] == "put":
            self.value = ask.command[2]
            self.persist(Saved(self.value))
        self.answer(client, Told(ask.id, self.value))

    def answer(self, client, told):
        self.when_durable(self.send, client, told)


class Hasty(Cell):
    """Answers before its write is durable."""

    def answer(self, client, told):
        self.send(client, told)


class Closing(Cell):
    """Waits for its disk with a closure."""

    def answer(self, client, told):
        self.when_durable(lambda: self.send(client, told))


class Raising(Cell):
    """Cannot read back what it wrote."""

    def on_start(self, records, parts):
        self.value = 1 // 0 if records else None


class Scribbling(Cell):
    """Writes again whenever a write is done."""

    def answer(self, client, told):
        self.persist(Saved(0))
        self.when_durable(self.answer, client, told)


class Global(Cell):
    """Counts in a place where no search looks."""

    asked = 0

    def on_ask(self, client, ask):
        Global.asked += 1
        assert Global.asked != 1
        super().on_ask(client, ask)


class Gambler(Cell):
    """Lets its draws into its state and its observations."""

    def on_ask(self, client, ask):
        self.observe("drew", self.draw(1_000_000))
        super().on_ask(client, ask)


class DrawsDiffer(Auditor):
    last = None

    def on_drew(self, node, number):
        if number == self.last:
            self.report("fresh-draws", f"{node} drew {number} twice")
        self.last = number


PUT_THEN_GET = {"c1": [["put", "k0", 1], "read"]}
CELL = Protocol(
    name="cell",
    server=Cell,
    client=Caller,
    sizes=(1,),
    auditor=DrawsDiffer,
    properties={"fresh-draws": "No two draws in a row are equal."},
    bugs={bug.__name__: bug for bug in (Hasty, Closing, Raising, Scribbling, Global, Gambler)},
    scenarios={"crash": raftlab.Scenario(operations=PUT_THEN_GET, crashes=1)},
)
