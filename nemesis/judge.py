"""Watches a run, hands each observation to those who care, and finds the first violation."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from raftlab.checker.api import check
from raftlab.checker.violation import Violation, handler_name
from raftlab.nemesis.history import History
from raftlab.nemesis.plan import Plan
from raftlab.nemesis.protocol import GROUND_RULES
from raftlab.nemesis.recovery import Recovery
from raftlab.node.client import Invoke, Outcome
from raftlab.node.contract import Node, Observation
from raftlab.transport import blame, steps
from raftlab.transport.world import World

Verdict = Literal["valid", "invalid", "unknown"]
Handler = Callable[..., None]

CHECK_STEPS = 2_000_000  # not seconds: a verdict must not depend on the machine
CHECK_STEPS_PER_EVENT = 200


class Judge:
    """With no `world`, as beside real processes, it keeps the history and the survey only."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.protocol = plan, plan.find_protocol()
        self.history = History(self.protocol.workloads[plan.workload])
        self.survey = self.protocol.survey(plan.cluster())
        self.auditor = self.protocol.auditor(plan.cluster())
        self.recovery = Recovery(False, self.protocol.beat_us)
        self.world: World | None = None
        self.clock: Callable[[], int] = int
        self.violation: Violation | None = None
        self.on_violation: Callable[[], None] = lambda: None
        self.seen: defaultdict[str, int] = defaultdict(int)  # twice as quick as a Counter
        self.log: list[tuple[int, str, Observation]] | None = None  # by the index of the step
        self._watchers: list[object] = [self, self.survey]
        self._handlers: dict[str, list[Handler]] = {}

    def make_world(self, digest: int | None = None) -> World:
        plan = self.plan
        self.world = world = World(self.protocol.system, plan.cluster(), plan.options, self, digest)
        self.clock = lambda: world.now
        self.recovery = Recovery("convergence" in plan.properties, self.protocol.beat_us)
        self._watchers.append(self.auditor)
        if digest is not None:
            self.log = []
        return world

    def subscribe(self, kind: str, handler: Handler) -> None:
        """Have `handler(actor, *details)` called for each such observation."""
        self._handlers_of(kind).append(handler)

    def _handlers_of(self, kind: str) -> list[Handler]:
        if kind not in self._handlers:
            name = handler_name(kind)
            self._handlers[kind] = [getattr(w, name) for w in self._watchers if hasattr(w, name)]
        return self._handlers[kind]

    def observe(self, actor: str, observations: Sequence[Observation]) -> None:
        seen, known = self.seen, self._handlers
        for observation in observations:
            kind = observation[0]
            seen[kind] += 1
            for handler in known[kind] if kind in known else self._handlers_of(kind):
                try:
                    handler(actor, *observation[1:])
                except blame.FAILURES as error:
                    self.blame(f"the check of {kind!r} at {actor}", error)
        if self.log is not None and self.world:
            self.log += [(len(self.world.trace) - 1, actor, each) for each in observations]
        if self.auditor.violations:
            self._collect()

    def before(self, step: steps.Step) -> None:
        if type(step) is steps.Command:
            if type(invoke := step.message) is Invoke:
                self.history.invoke(step.time, step.actor, invoke)
                if not invoke.read_only:
                    self.recovery.write_began(invoke.id)
        elif type(step) is steps.Probe:
            try:
                self._probe(step.time)
            except blame.FAILURES as error:
                self.blame("the view, or the auditor's on_converged,", error)
        elif type(step) is steps.Note:
            self.history.note(step)
        elif type(step) is steps.Damage:
            self.survey.damaged.add(step.actor)
        elif type(step) is steps.Heal:
            self.history.heal(step)
            self.recovery.begin(step.nodes)
        elif type(step) is steps.Deadline and (missed := self.recovery.miss_deadline()):
            self.report(missed)

    def _probe(self, time_us: int) -> None:
        view, recovery = self.protocol.view, self.recovery
        if view is None or self.world is None or recovery.goal is None:
            return
        nodes = self._healed_nodes(self.world)
        recovery.probe(time_us, {name: node and view(node) for name, node in nodes.items()})
        if recovery.goal is None and not recovery.nodes:
            self.auditor.on_converged(steps.NEMESIS, nodes)
            self._collect()

    def _healed_nodes(self, world: World) -> Mapping[str, Node | None]:
        healed = self.recovery.nodes
        members = [name for name in self.survey.members() if name in healed or not healed]
        return {name: world.actors[name].node if name in world.actors else None for name in members}

    def on_completed(self, client: str, id: int, outcome: Outcome, result: Any = None) -> None:
        self.history.complete(self.clock(), id, outcome, result)
        if outcome == "ok":
            self.recovery.succeeded(id)

    def on_raised(self, node: str, summary: str, traceback: str) -> None:
        broken = "bounded-work" if summary.startswith("Stuck:") else "no-crash"
        place = f"seed {self.plan.seed}, step {len(self.world.trace) if self.world else 'unknown'}"
        self.report(Violation(broken, f"{node} raised {summary} ({place})", traceback))

    def blame(self, culprit: str, error: BaseException) -> None:
        """For the protocol's code that runs outside its nodes."""
        self.on_raised(culprit, blame.summary(error), blame.users_traceback(error))

    def on_flooded(self, node: str, limit: int) -> None:
        self.report(Violation("bounded-work", f"over {limit} steps and messages within one second"))

    def on_refused(self, node: str, reason: str, damaged: bool) -> None:
        if not damaged:
            message = f"{node} would not start, though none of its synced data was harmed: {reason}"
            self.report(Violation("recovery", message))

    def _collect(self) -> None:
        for violation in self.auditor.violations:
            self.report(violation)
        self.auditor.violations.clear()

    def report(self, violation: Violation) -> None:
        required = violation.property in self.plan.properties or violation.property in GROUND_RULES
        if required and self.violation is None:
            self.violation = violation
            self.on_violation()

    def conclude(self) -> Verdict:
        """End the history, and judge it if nothing else has broken."""
        history = self.history
        history.close(self.clock())
        model = history.workload.model
        if self.violation is None and model and "linearizable" in self.plan.properties:
            if not history.positions:
                return "valid"
            order = self.auditor.commit_order()
            hint = order and [history.positions[id] for id in order if id in history.positions]
            budget = CHECK_STEPS + CHECK_STEPS_PER_EVENT * len(history.events)
            result = check(history.events, model, max_steps=budget, hint=hint)
            if result.verdict != "invalid":
                return result.verdict
            self.violation = Violation("linearizable", result.message)
        return "invalid" if self.violation else "valid"
