"""A run as numbered sentences, in the protocol's own words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import attrs

from raftlab.nemesis.loose import stall_of
from raftlab.nemesis.run import Run
from raftlab.nemesis.scenes import Scene, scenes_of
from raftlab.nemesis.wording import clauses, listed, opening, seconds, verb
from raftlab.transport import steps
from raftlab.transport.steps import NEMESIS, MessageId

RECURRING_SHOWN = 3


@attrs.frozen
class Line:
    number: int  # from 1
    actor: str  # "nemesis" if it is about several
    text: str
    steps: tuple[int, ...]  # indexes into `run.steps`

    def __str__(self) -> str:
        return f"{self.number:3}. {self.text}"


def tell(run: Run) -> list[Line]:
    """Every step but the drops, probes and empty batch ends is in exactly one line."""
    scenes = scenes_of(run)
    stall = stall_of(run)
    narrator = _Narrator(scenes, run.judge.protocol.beat_us)
    for group in _grouped(scenes if stall is None else scenes[: stall.position + 1]):
        narrator.tell(group)
    if stall is not None:
        narrator.add(NEMESIS, _summary(scenes[stall.position :]), scenes[stall.position + 1 :])
    return narrator.lines


def _grouped(scenes: Sequence[Scene]) -> Iterator[list[Scene]]:
    """An input shares its line with the writes that follow at once, and first starts share one."""
    group: list[Scene] = []
    for scene in scenes:
        step = scene.step
        if isinstance(step, steps.Drop | steps.Probe) or (
            isinstance(step, steps.Flush) and not scene.sent and not scene.phrases
        ):
            continue
        if group and not _continues(group[-1], scene):
            yield group
            group = []
        group.append(scene)
    if group:
        yield group


def _continues(last: Scene, scene: Scene) -> bool:
    if type(last.step) is steps.Action:
        return not isinstance(scene.step, steps.Mark)
    if last.is_plain_start() or scene.is_plain_start():
        return last.is_plain_start() and scene.is_plain_start()
    sequel = isinstance(scene.step, steps.Confirm | steps.Flush)
    return sequel and scene.step.actor == last.step.actor


class _Narrator:
    def __init__(self, scenes: Sequence[Scene], beat_us: int) -> None:
        self.lines: list[Line] = []
        self._beat_us = beat_us
        self._scenes = scenes
        self._time_us = scenes[0].step.time if scenes else 0
        self._skews_us: dict[str, int] = {}
        self._sent_in: dict[MessageId, int] = {}  # the number of the line
        self._delivered: set[MessageId] = set()
        self._arriving = {s.step.message_id() for s in scenes if isinstance(s.step, steps.Deliver)}
        self._last_scene = {s.step.actor: s.index for s in scenes if type(s.step) is not steps.Drop}

    def add(self, actor: str, text: str, scenes: Sequence[Scene]) -> None:
        indexes = tuple(scene.index for scene in scenes)
        self.lines.append(Line(len(self.lines) + 1, actor, text, indexes))

    def tell(self, group: Sequence[Scene]) -> None:
        if type(mark := group[0].step) is steps.Action:
            self._tell_action(mark.number, group)
            return
        first, actors = group[0], [scene.step.actor for scene in group]
        if first.is_plain_start():
            text = f"{listed(actors)} {verb('start', actors)}."
            self.add(actors[0] if len(actors) == 1 else NEMESIS, text, group)
            return
        sentences = [*self._clock(first.step), opening(first, self._origin(first.step))]
        sentences += filter(None, map(clauses, group[1:]))
        sentences += self._losses(group)
        self.add(actors[0], " ".join(sentences), group)
        self._sent_in.update({id: len(self.lines) for scene in group for id in scene.sent})

    def _tell_action(self, number: int, group: Sequence[Scene]) -> None:
        """An action of a search is named where it begins, with the steps that form it."""
        first = group[0].index
        later = (s.index for s in self._scenes[first + 1 :] if type(s.step) is steps.Action)
        title = f"Action {number} (steps {first + 1} to {next(later, len(self._scenes))}):"
        if len(group) > 1:
            self.tell(group[1:])
            line = self.lines.pop()
            self.add(line.actor, f"{title} {line.text}", group)
        else:
            self.add(NEMESIS, f"{title} nothing of it applies.", group)

    def _clock(self, step: steps.Step) -> Iterator[str]:
        """Small amounts of time are noise; large ones explain timeouts and expiries."""
        waited_us, self._time_us = step.time - self._time_us, step.time
        if waited_us >= 2 * self._beat_us and self._sent_in:
            yield f"{seconds(waited_us)} pass."
        if isinstance(step, steps.Mark | steps.Crash | steps.Damage):
            return
        if abs(step.skew - self._skews_us.get(step.actor, 0)) >= self._beat_us:
            self._skews_us[step.actor] = step.skew
            way = "ahead" if step.skew >= 0 else "behind"
            yield f"The clock of {step.actor} is now {seconds(abs(step.skew))} {way}."

    def _origin(self, step: steps.Step) -> str:
        if not isinstance(step, steps.Deliver):
            return ""
        id = step.message_id()
        if id in self._delivered:
            return " a second time"
        self._delivered.add(id)
        number = self._sent_in.get(id, len(self.lines))
        return f" (sent in line {number})" if number < len(self.lines) - 2 else ""

    def _losses(self, group: Sequence[Scene]) -> Iterator[str]:
        """A message can have been missed only by one who still has a part to play."""
        sent = [id for scene in group for id in scene.sent]
        arrive = {(id[2], id[1]) for id in sent if id in self._arriving}
        lost = {
            (id[2], id[1])
            for id in sent
            if id not in self._arriving and self._last_scene.get(id[1], -1) > group[-1].index
        }
        for kind, pairs in groupby(sorted(lost), key=lambda pair: pair[0]):
            names = [name for _, name in pairs]
            which = "One" if any((kind, name) in arrive for name in names) else "Its"
            yield f"{which} {kind} never reaches {listed(names, 'or')}."


def _summary(scenes: Sequence[Scene]) -> str:
    """A stall is long and dull, so it is told by what keeps happening."""
    waited = seconds(scenes[-1].step.time - scenes[0].step.time)
    events = Counter(
        f"{scene.step.actor} {re.sub(r'(?<![a-z])[0-9]+', 'N', phrase)}"
        for scene in scenes
        for phrase in scene.phrases
    )
    kinds = Counter(s.step.kind for s in scenes if isinstance(s.step, steps.Deliver))
    text = f"For {waited} and {len(scenes) - 1:,} steps all is scheduled fairly, in vain."
    for title, counts in (("events", events), ("messages", kinds)):
        if common := [each for each in counts.most_common(RECURRING_SHOWN) if each[1] > 1]:
            text += f" Commonest {title}: {'; '.join(f'{k} ({n:,} times)' for k, n in common)}."
    return text
