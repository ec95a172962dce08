"""Small protocols of a user's own, loaded as toys.py:NAME."""

import sys
import time

import attrs

import raftlab
from raftlab import Response
from raftlab.nemesis import watchdog

ON_TCP = sys.argv[0].endswith("forker.py")
if ON_TCP:
    watchdog.PATIENCE_SECONDS = 0.4


class Pass(raftlab.Message):
    client: str
    id: int
    value: int | None


class Relay(raftlab.Node):
    """n1 holds the data, and the last node answers: one that the client may never have dialled."""

    def on_start(self, records, parts):
        self.values = {}

    def on_request(self, client, request):
        if self.name != "n1":
            self.send(client, raftlab.Referral(request.id, "n1"))
            return
        name, key, *value = request.command
        if name == "put":
            self.values[key] = value[0]
        self.send(self.cluster[-1], Pass(client, request.id, self.values.get(key)))

    def on_pass(self, sender, passed):
        self.send(passed.client, Response(passed.id, "ok", passed.value))


class Leaky(Relay):
    def on_pass(self, sender, passed):
        self.observe("passed", time.time_ns())
        super().on_pass(sender, passed)


class Raising(Relay):
    def on_pass(self, sender, passed):
        raise KeyError("no such luck")


class Exiting(Relay):
    def on_pass(self, sender, passed):
        raise SystemExit(0)


class Looping(Relay):
    def on_pass(self, sender, passed):
        while True:
            pass


class Mute(Relay):
    def on_pass(self, sender, passed):
        pass


class Late(Relay):
    """It has the effects that it should, but on TCP only when all deadlines have passed."""

    def on_pass(self, sender, passed):
        if ON_TCP:
            time.sleep(60)
        super().on_pass(sender, passed)


class Hasty(raftlab.SimpleClient):
    timeout_us = 40_000


RELAY = raftlab.Protocol(
    name="relay",
    server=Relay,
    promises=("linearizable", "liveness"),
    workloads={"register": raftlab.Register(["put"])},
    faults={kind: raftlab.FAULTS[kind] for kind in ("partition", "pause")},
    sizes=(3,),
)
LEAKY = attrs.evolve(RELAY, server=Leaky)
RAISING = attrs.evolve(RELAY, server=Raising)
EXITING = attrs.evolve(RELAY, server=Exiting)
LOOPING = attrs.evolve(RELAY, server=Looping)
MUTE = attrs.evolve(RELAY, server=Mute, client=Hasty, beat_us=10_000)
LATE = attrs.evolve(MUTE, server=Late)
