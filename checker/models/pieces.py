"""Recast appends as swaps, by cutting the strings that were seen into the pieces that built them.

If the gets show what each append followed, a string can go by its last append, and the key is as
good as a register. An append that no get shows is like a write that nothing reads.
"""

from typing import Any

from raftlab.checker.alphabet import Alphabet
from raftlab.checker.machine import EXTEND, READ, SWAP, UNSEEN, WRITE, Action, Machine
from raftlab.checker.models.register import Register
from raftlab.checker.operation import NEVER

_UNBUILDABLE = None
_LEAST_SHARE_DISTINCT = 0.75


class _Chain(Register):
    def tries_shortcut_first(self) -> bool:
        return True


def as_register(entry: Machine) -> tuple[Machine, bool] | None:
    """The register, and whether the cut was forced. Either way its orders are legal for `entry`.

    The cut is forced if strings can be cut only one way, no piece is appended twice or also put,
    and every string that matters was really seen.
    """
    appends: dict[str, list[int]] = {}
    heads: set[Any] = {entry.initial}
    seen: dict[Any, int] = {}  # Each string, with the return of an operation that saw it.
    certain = True
    for index, (kind, needs, gives) in enumerate(entry.actions):
        if kind == READ:
            seen.setdefault(needs, entry.returns[index])
        elif kind == EXTEND:
            appends.setdefault(gives, []).append(index)
        else:
            heads.add(gives)
            if kind == SWAP and entry.returns[index] != NEVER:
                seen.setdefault(needs, entry.returns[index])
            elif kind == SWAP:
                certain = False
    heads.discard("")
    count = sum(map(len, appends.values()))
    if "" in appends or len(appends) < _LEAST_SHARE_DISTINCT * count:
        return None
    cutter = _Cutter(entry, heads, appends)
    distinct = count == len(appends) and heads.isdisjoint(appends)
    forced = certain and distinct and cutter.alphabet.is_unambiguous()
    endings, follows = cutter.cut_all(seen), cutter.follows
    actions: list[Action] = []
    for index, (kind, needs, gives) in enumerate(entry.actions):
        if kind != EXTEND:
            actions.append((kind, endings.get(needs, _UNBUILDABLE), gives))
        elif index in follows:
            actions.append((SWAP, follows[index], index))
        else:
            actions.append((WRITE, None, UNSEEN))
    chain = _Chain([], entry.initial)
    chain.share_operations(entry, actions)
    return chain, forced


class _Cutter:
    """A string's *ending* is the index of its last append, or the string itself if it was put."""

    def __init__(self, entry: Machine, heads: set[str], appends: dict[str, list[int]]) -> None:
        self.follows: dict[int, Any] = {}
        self._calls, self._heads, self._appends = entry.calls, heads, appends
        self.alphabet = Alphabet(appends, heads)

    def cut_all(self, seen: dict[Any, int]) -> dict[str, Any]:
        endings: dict[str, Any] = {"": ""}
        starts = [""]  # In sorted order a string comes after its prefixes, which are already cut.
        for text in sorted([text for text in seen if type(text) is str]):
            while starts[-1] and not self.alphabet.may_extend(starts[-1], text):
                starts.pop()
            ending = self._cut(text, len(starts[-1]), endings[starts[-1]], seen[text])
            if ending is not _UNBUILDABLE:
                endings[text] = ending
                starts.append(text)
        return endings

    def _cut(self, text: str, at: int, ending: Any, seen_by: int) -> Any:
        appends, follows = self._appends, self.follows
        while at < len(text):
            piece = self.alphabet.longest_at(text, at)
            if piece is None:
                return _UNBUILDABLE
            if at == 0 and piece in self._heads:
                ending = piece
            else:
                twins = appends[piece]
                index = twins[0] if len(twins) == 1 else self._likeliest(twins, ending, seen_by)
                if follows.setdefault(index, ending) != ending:
                    return _UNBUILDABLE
                ending = index
            at += len(piece)
        return ending

    def _likeliest(self, twins: list[int], after: Any, seen_by: int) -> int:
        """Of several appends of one piece, the last that was called in time and is still free."""
        free = [
            i for i in twins if self._calls[i] < seen_by and self.follows.get(i, after) == after
        ]
        return free[-1] if free else twins[0]
