"""Takes steps that were recorded in another run, but never one that could blame sound code."""

from raftlab.checker.operation import BadHistory
from raftlab.nemesis import healing
from raftlab.nemesis.attack import Attack
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.run import Run, simulator_for, stage
from raftlab.node.client import Invoke
from raftlab.node.contract import COMPLETED, Effects
from raftlab.transport import steps
from raftlab.transport.errors import BadInput
from raftlab.transport.steps import Step
from raftlab.transport.world import NotEnabled


class Follower:
    def __init__(self, plan: Plan, recorded: bool = True) -> None:
        self.plan = plan
        self.judge, self.world = stage(plan, recorded)
        self.effects = Effects()  # of the last step taken
        self._delay_us = 0  # how far this run is behind the recorded one
        self._clocks_are_true = "clock" not in plan.faults
        self._due_us: dict[tuple[str, str], int] = {}
        self._busy_clients: set[str] = set()
        if not self.judge.protocol.pipelines:
            self.judge.subscribe(COMPLETED, lambda client, *_: self._busy_clients.discard(client))

    def offer(self, step: Step) -> bool:
        """Take the step if it applies, and say whether it did. The step is used up either way."""
        world = self.world
        time = max(world.now, step.time + self._delay_us)
        held_us = 0
        if type(step) is steps.Timer and self._clocks_are_true:
            held_us = max(0, self._due_us.get((step.actor, step.name), 0) - time)
        elif type(step) in _GUARDED and not self._admits(step):
            return False
        step.time = time + held_us
        try:
            self.effects = effects = world.apply(step)
        except NotEnabled:
            return False
        self._delay_us += held_us
        for name, delay_us in effects.timers:
            self._due_us[step.actor, name] = step.time + (delay_us or 0)
        return True

    def _admits(self, step: Step) -> bool:
        if isinstance(step, steps.Command):
            return self.judge.protocol.pipelines or self._claims_client(step)
        if isinstance(step, steps.Damage):
            return self.judge.survey.can_lose(step.actor)
        return False  # a deadline means something only after fair scheduling

    def _claims_client(self, step: steps.Command) -> bool:
        """A client that takes one operation at a time may not have finished its last one here."""
        if not is_invocation(step):
            return True
        if step.actor in self._busy_clients or not self.world.is_up(step.actor):
            return False
        self._busy_clients.add(step.actor)
        return True

    def heal(self, recorded: steps.Heal) -> bool:
        """Go on fairly to the end of the run, unless recovery cannot be asked of this cluster."""
        judge, survey = self.judge, self.judge.survey
        if judge.violation or not survey.suffices(set(survey.everyone()) - survey.damaged):
            return False
        simulator = simulator_for(self.plan, self.world)
        attack = Attack(judge, simulator)
        present = {*self.world.actors, *recorded.nodes}
        cut = [link for link in recorded.cut if present.issuperset(link)]
        part = (recorded.nodes, cut) if self._may_heal_only(set(recorded.nodes)) else ()
        attack.begin_healing(healing.recover(attack, *part))
        simulator.run()
        return True

    def _may_heal_only(self, names: set[str]) -> bool:
        survey = self.judge.survey
        return (
            self.judge.protocol.majority_recovers(self.plan.options)
            and names <= set(survey.everyone()) - survey.damaged
            and survey.suffices(names)
        )

    def conclude(self) -> Run:
        try:
            return Run(self.judge, self.world, self.judge.conclude())
        except BadHistory as error:
            raise BadInput(f"the schedule's operations do not fit its workload: {error}") from None


def is_invocation(step: steps.Command) -> bool:
    """Whether it starts a client's operation. In a file, a command is a list led by its kind."""
    message = step.message
    return type(message) is Invoke or (type(message) is list and message[:1] == [Invoke.__name__])


_GUARDED = frozenset((steps.Command, steps.Damage, steps.Deadline))
