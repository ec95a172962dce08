"""EDN as Jepsen writes it. Keywords and symbols become strings, and tags are dropped."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from raftlab.checker.operation import BadHistory
from raftlab.checker.values import MAX_NESTING, TOO_DEEP, Unordered, freeze

_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"', re.DOTALL)
_TOKEN = re.compile(
    rf"""
    [^\s,;"\\#()\[\]{{}}] [^\s,;"()\[\]{{}}]*  # a keyword, a number or a symbol
    | [\n()\[\]{{}}]
    | \#?{_STRING.pattern}                     # a string or a regular expression
    | ".*                                      # a string that goes on in the next chunk
    | ;[^\n]*
    | \#[{{_] | \#[^\s,;"()\[\]{{}}]*          # a set, a discard or a tag
    | \\.?\w*                                  # a character
    """,
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "#{": "}"}
_QUOTED = ('#"', "#'")  # Not EDN, but Clojure prints regular expressions and vars so.
_CONSTANTS = {"nil": None, "true": True, "false": False}
_SYMBOLIC = {"##Inf": float("inf"), "##-Inf": float("-inf"), "##NaN": float("nan")}
_CHARACTERS = {"newline": "\n", "space": " ", "tab": "\t", "return": "\r"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", '"': '"', "\\": "\\"}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_NUMBER = re.compile(r"[+-]?\d")
_MAX_DEPTH = MAX_NESTING + 2  # The history and the event are not part of a value.
_REMEMBERED_ATOMS = 10_000


def read_edn(chunks: Iterable[str], *, unwrap: bool = True) -> Iterator[tuple[int, Any]]:
    """Each top-level form with its line. With `unwrap`, a list or a vector yields its elements."""
    parser = _Parser(unwrap)
    unfinished = ""
    try:
        for chunk in chunks:
            tokens = _TOKEN.findall(unfinished + chunk)
            cut_off = tokens and tokens[-1][0] == '"' and not _STRING.fullmatch(tokens[-1])
            unfinished = tokens.pop() if cut_off else ""
            yield from parser.feed(tokens)
    except ValueError as error:
        raise BadHistory(str(error), parser.line) from None
    if unfinished:
        raise BadHistory("a string is cut off", parser.line)
    if parser.stack:
        opener, line, _ = parser.stack[-1]
        raise BadHistory(f"the EDN is cut off: {opener} is never closed", line)


class _Parser:
    def __init__(self, unwrap: bool) -> None:
        self.line = 1
        # For each open collection: its opener, its line, and the items of the one around it.
        self.stack: list[tuple[str, int, list[Any] | None]] = []
        self._unwrap = unwrap
        self._items: list[Any] | None = None  # None where forms are yielded rather than collected.
        self._discards: list[int] = []
        self._atoms: dict[str, Any] = {}

    def feed(self, tokens: list[str]) -> Iterator[tuple[int, Any]]:
        atoms, stack, discards, items = self._atoms, self.stack, self._discards, self._items
        for token in tokens:
            line = self.line
            if token in atoms:
                value = atoms[token]
            elif token == "\n":
                self.line += 1
                continue
            elif token in _CLOSERS:
                items = self._open(token, items)
                continue
            elif token in ")]}":
                if not stack or _CLOSERS[stack[-1][0]] != token or len(stack) in discards:
                    raise ValueError(f"unexpected {token}")
                inner = items
                opener, line, items = stack.pop()
                if inner is None:
                    continue
                value = _collection(opener, inner)
            elif token[0] in ";#" and token not in _SYMBOLIC and token[:2] not in _QUOTED:
                if token == "#_":
                    discards.append(len(stack))
                continue
            else:
                value = self._new_atom(token)
            if discards and discards[-1] == len(stack):
                discards.pop()
            elif items is None:
                yield line, value
            else:
                items.append(value)
        self._items = items

    def _open(self, opener: str, items: list[Any] | None) -> list[Any] | None:
        if len(self.stack) >= _MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        is_history = self._unwrap and not self.stack and not self._discards and opener in "(["
        self.stack.append((opener, self.line, items))
        return None if is_history else []

    def _new_atom(self, token: str) -> Any:
        if token[-1] == '"' and token[0] != "\\":
            self.line += token.count("\n")
            return _string(token[1:-1]) if token[0] == '"' else token[2:-1]
        value = _atom(token)
        if len(self._atoms) < _REMEMBERED_ATOMS:
            self._atoms[token] = value
        return value


def _collection(opener: str, items: list[Any]) -> Any:
    if opener != "{":
        return Unordered(items) if opener == "#{" else items
    if len(items) % 2:
        raise ValueError("a map has a key with no value")
    keys = [key if type(key) is str else freeze(key) for key in items[::2]]
    return dict(zip(keys, items[1::2], strict=True))


def _atom(token: str) -> Any:
    if token[0] == ":":
        return token[1:]
    if _NUMBER.match(token):
        return _number(token)
    if token[0] == "\\":
        name = token[1:]
        return name if len(name) == 1 else _CHARACTERS.get(name) or _string(token)
    return _CONSTANTS.get(token, _SYMBOLIC.get(token, token))


def _number(token: str) -> int | float:
    numerator, slash, denominator = token.partition("/")
    try:
        if slash:
            return int(numerator) / int(denominator)
        if "x" in token:  # Clojure prints the addresses of objects in hexadecimal.
            return int(token, 16)
        digits = token.rstrip("NM")
        return int(digits) if digits.lstrip("+-").isdigit() else float(digits)
    except (ValueError, ArithmeticError):
        raise ValueError(f"{token[:40]} is not a number") from None


def _string(body: str) -> str:
    if "\\" not in body:
        return body
    text = _ESCAPE.sub(_unescape, body)
    # Java spells a character beyond 16 bits as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    if code not in _ESCAPES:
        raise ValueError(f"unknown escape \\{code}")
    return _ESCAPES[code]
