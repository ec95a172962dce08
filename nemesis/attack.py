"""The controller of one run: clients and faults until the time limit, and then healing."""

from functools import partial

from raftlab.nemesis.clients import Clients
from raftlab.nemesis.healing import heal
from raftlab.nemesis.judge import Judge
from raftlab.nemesis.script import Fault, Script, Scripts, Signal
from raftlab.node.contract import HALTED
from raftlab.transport.lab import Lab
from raftlab.transport.steps import NEMESIS, Link, Note


class Attack:
    """Also what a fault's episode has at hand."""

    def __init__(self, judge: Judge, lab: Lab) -> None:
        self.judge, self.lab = judge, lab
        self.plan, self.protocol, self.survey = judge.plan, judge.protocol, judge.survey
        self.beat_us = self.protocol.beat_us
        self.random = self.plan.random("faults")
        self.names = [*self.plan.cluster(), *(judge.world.actors if judge.world else ())]
        self.clients = Clients(self)
        self.faults = Scripts(lab)
        self._longest_beats = self.random.choice((2, 4, 6, 9))
        self._least_gap_us = 1
        if self.plan.mode == "tcp":  # real nodes need longer for a fault to have consequences
            self._longest_beats = self.random.choice((6, 9))
            self._least_gap_us = self.beats(2.5, 4)
        # What one fault sets in motion is a good moment for another.
        caused = [self.protocol.faults[kind].evidence for kind in self.plan.faults]
        self._triggers = [*self.protocol.triggers, *filter(None, caused * 6)]
        judge.on_violation = lab.stop

    def begin(self) -> None:
        """Start the run. It is over when the lab is told to stop."""
        Scripts(self.lab).spawn(self._run())

    def begin_healing(self, script: Script) -> None:
        """Start in mid-run, with `healing.heal` or a part of it."""
        Scripts(self.lab).spawn(self._until_done(script))

    def _until_done(self, script: Script) -> Script:
        yield from script
        self.lab.stop()

    def _run(self) -> Script:
        for name in self.plan.cluster():
            self.lab.start(name)
        self.clients.begin()
        self._begin_faults()
        # The end is aimed too: recovery is hardest from the middle of something.
        trigger = self._draw_trigger() if self.plan.faults else None
        window_us = min(self.plan.time_limit_us // 4, 5 * self.beat_us) if trigger else 0
        yield self.plan.time_limit_us - window_us
        self.faults.spawn(self._end_faults(trigger, window_us))

    def _end_faults(self, trigger: str | None, window_us: int) -> Script:
        target = yield from self._await(trigger, window_us)
        self.faults.cancel()
        self.clients.end()
        self.begin_healing(heal(self, target))

    def _begin_faults(self) -> None:
        for kind in dict.fromkeys(self._triggers):
            self.judge.subscribe(kind, partial(self._on_trigger, kind))
        self.judge.subscribe(HALTED, self._on_halted)
        shared = self._draw_trigger()  # so that faults of several kinds can strike together
        for kind in self.plan.faults:
            fault = self.protocol.faults[kind]
            if fault.evidence:
                self.judge.subscribe(fault.evidence, partial(self._count, kind))
            trigger = self.random.choice(
                (shared, shared, self._draw_trigger(), None, *fault.triggers)
            )
            self.faults.spawn(self._strike(fault, trigger))

    def _draw_trigger(self) -> str | None:
        return self.random.choice(self._triggers) if self._triggers else None

    def _strike(self, fault: Fault, trigger: str | None) -> Script:
        """Episodes may overlap, so that one can strike at what another has just caused."""
        random = self.random
        # The more kinds there are, the rarer each, or the cluster would never get anything done.
        gap_us = self.beats(1.5, 6) * (2 + len(self.plan.faults)) // 4
        gap_us = int(min(gap_us, self.plan.time_limit_us / 3) / fault.frequency)
        yield int(gap_us * random.random())
        while True:
            target = yield from self._await(trigger, int(gap_us * fault.frequency))
            self.faults.spawn(fault.episode(self, target or self.pick()))
            rest_us = 1 + int(gap_us * random.random() * (0.7 if trigger else 2))
            yield max(rest_us, self._least_gap_us)

    def _await(self, trigger: str | None, timeout_us: int) -> Script:
        """Returns the node that made such an observation, if one did in time."""
        target = (yield Signal(trigger, timeout_us)) if trigger else None
        if target is not None and self.random.random() < 0.4:
            yield self.beats(0.001, 0.05)  # into the writes and messages that follow it
        return target

    def _on_trigger(self, kind: str, node: str, *details: object) -> None:
        self.faults.signal(kind, node)

    def _on_halted(self, node: str, reason: str) -> None:
        self.faults.spawn(self.restart(node, self.span()))

    def _count(self, kind: str, *details: object) -> None:
        self.lab.took_effect[kind] += 1

    # For episodes

    def beats(self, least: float, most: float) -> int:
        """A duration between so many beats, with every order of magnitude as likely."""
        return int(self.beat_us * least * (most / least) ** self.random.random())

    def span(self) -> int:
        """How long an episode lasts."""
        return int(self.beat_us * self._longest_beats * self.random.uniform(0.1, 1))

    def pick(self) -> str:
        """A node; as often as not, the leader."""
        if self.survey.leader and self.random.random() < 0.5:
            return self.survey.leader
        return self.random.choice(self.survey.everyone())

    def others(self, name: str) -> list[str]:
        """The other nodes, shuffled."""
        others = [other for other in self.survey.everyone() if other != name]
        self.random.shuffle(others)
        return others

    def some(self, target: str) -> list[str]:
        """The target alone, with a majority, or with all."""
        names = [target, *self.others(target)]
        return names[: self.random.choice((1, 1, 1, 1, len(names) // 2 + 1, len(names)))]

    def fresh_name(self, prefix: str) -> str:
        used = [
            int(name[1:]) for name in (*self.names, *self.survey.everyone()) if name[0] == prefix
        ]
        self.names.append(f"{prefix}{max(used, default=0) + 1}")
        return self.names[-1]

    def restart(self, name: str, delay_us: int) -> Script:
        yield delay_us
        self.lab.start(name)

    def note(self, fault: str, text: str, ends: bool = False, cut: tuple[Link, ...] = ()) -> None:
        self.lab.mark(Note(self.lab.now, NEMESIS, fault, text, ends, cut))
