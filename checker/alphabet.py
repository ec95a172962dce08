"""The pieces that a key's strings are made of, and whether a string can be cut only one way."""

from collections.abc import Collection


class Alphabet:
    """`heads` can only stand at the start of a string. No piece is empty."""

    def __init__(self, appended: Collection[str], heads: Collection[str] = ()) -> None:
        self._appended, self._pieces = appended, {*appended, *heads}
        self._lengths = sorted(set(map(len, self._pieces)), reverse=True)
        self._first_letters = {piece[0] for piece in appended}

    def is_unambiguous(self) -> bool:
        """Whether the longest piece that fits is always the right one.

        A piece may start another, as ",1" does ",12", if no append could supply the rest.
        """
        return not any(
            piece[length] in self._first_letters and piece[:length] in self._pieces
            for piece in self._pieces
            for length in self._lengths
            if length < len(piece)
        )

    def may_extend(self, start: str, text: str) -> bool:
        """Whether the text is `start`, or goes on from it as an append would."""
        at = len(start)
        return text.startswith(start) and (at == len(text) or text[at] in self._first_letters)

    def longest_at(self, text: str, at: int) -> str | None:
        pieces = self._appended if at else self._pieces
        for length in self._lengths:
            if (piece := text[at : at + length]) in pieces:
                return piece
        return None
