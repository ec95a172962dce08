"""The states of the auditor and of the history, and what the news of an action does to them.

The ordinary judge decides. It is handed a copy of the state, and asked only once for each case.
"""

from collections.abc import Sequence
from functools import partial

from raftlab.checker.budget import Exhausted
from raftlab.checker.violation import Auditor, handler_name
from raftlab.nemesis.explore.keys import key_of
from raftlab.nemesis.explore.shelf import Shelf
from raftlab.nemesis.history import History
from raftlab.nemesis.judge import Judge
from raftlab.nemesis.plan import Plan
from raftlab.node.client import Invoke
from raftlab.node.contract import COMPLETED, Observation
from raftlab.transport import steps
from raftlab.transport.world import FLOODED, RAISED, REFUSED

BROKEN = -1  # in place of a state's number: a property that is searched for does not hold

Item = steps.Command | tuple[str, Observation]


class News:
    """Observes a world, and sorts what happens in it into one bundle for each of the two."""

    def __init__(self, plan: Plan) -> None:
        self._auditor_type = plan.find_protocol().auditor
        self._items: Shelf[Item] = Shelf()  # frozen at once, before the node can change them
        self._bundles: Shelf[tuple[int, ...]] = Shelf(key=tuple)
        self._for_auditor: list[int] = []
        self._for_history: list[int] = []

    def before(self, step: steps.Step) -> None:
        if isinstance(step, steps.Command) and type(step.message) is Invoke:
            self._for_history.append(self._items.number(step))

    def observe(self, actor: str, observations: Sequence[Observation]) -> None:
        for observation in observations:
            kind = observation[0]
            if kind == COMPLETED:
                self._for_history.append(self._items.number((actor, observation)))
            if kind in (RAISED, REFUSED, FLOODED) or hasattr(
                self._auditor_type, handler_name(kind)
            ):
                self._for_auditor.append(self._items.number((actor, observation)))

    def take(self) -> tuple[int | None, int | None]:
        return self._bundle(self._for_auditor), self._bundle(self._for_history)

    def tell(self, judge: Judge, bundle: int) -> None:
        for item in map(self._items.thaw, self._bundles.thaw(bundle)):
            if isinstance(item, steps.Command):
                judge.before(item)
            else:
                judge.observe(item[0], [item[1]])

    def _bundle(self, items: list[int]) -> int | None:
        number = self._bundles.number(tuple(items)) if items else None
        items.clear()
        return number


class Verdicts:
    def __init__(self, plan: Plan, time_us: int, news: News) -> None:
        self._plan, self._time_us, self._news = plan, time_us, news
        # An auditor's dicts fill in the order of events, which would tell every path apart.
        self.audits: Shelf[Auditor] = Shelf(partial(key_of, ordered_dicts=False))
        self.histories: Shelf[History] = Shelf()

    def audit_after(self, case: tuple[int, int]) -> int:
        judge = Judge(self._plan)
        judge.auditor = self.audits.thaw(case[0])
        judge.make_world()
        self._news.tell(judge, case[1])
        return BROKEN if judge.violation else self.audits.number(judge.auditor)

    def history_after(self, case: tuple[int, int]) -> int:
        """Open operations may yet do anything, so a history that is wrong now stays wrong."""
        judge = Judge(self._plan)
        judge.history, judge.clock = self.histories.thaw(case[0]), lambda: self._time_us
        self._news.tell(judge, case[1])
        number = self.histories.number(judge.history)
        verdict = judge.conclude()
        if verdict == "unknown":
            raise Exhausted("a history was too hard for the checker's budget")
        return BROKEN if verdict == "invalid" else number
