"""The words of one line of LLVM IR, and a cursor over them."""

import re

_TOKEN = re.compile(r'[%@!c]?"[^"]*"|[%@!#]?[-\w$.+\\]+|\S')
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Tokens:
    """A cursor. Past the last word, `peek` gives the empty string."""

    __slots__ = ("_spans", "at", "text", "words")

    def __init__(self, text: str) -> None:
        self.text = text
        self.words: list[str] = [*_TOKEN.findall(text), "", ""]
        self.at = 0
        self._spans: list[tuple[int, int]] | None = None

    def peek(self, ahead: int = 0) -> str:
        return self.words[self.at + ahead]

    def take(self) -> str:
        word = self.words[self.at]
        if not word:
            raise self.error("more")
        self.at += 1
        return word

    def accept(self, word: str) -> bool:
        found = self.words[self.at] == word
        self.at += found
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.error(repr(word))

    def skip_brackets(self) -> None:
        """Moves past the opening bracket at the cursor and all up to its partner."""
        opener = self.take()
        closer, depth = _CLOSERS[opener], 1
        while depth:
            word = self.take()
            depth += (word == opener) - (word == closer)

    def span(self, index: int) -> tuple[int, int]:
        # Few lines need positions, and finding them doubles the cost of splitting.
        if self._spans is None:
            self._spans = [match.span() for match in _TOKEN.finditer(self.text)]
        return self._spans[index]

    def since(self, start: int) -> str:
        """The text from word `start` up to the cursor, as it was written."""
        if self.at == start + 1:
            return self.words[start]
        return self.text[self.span(start)[0] : self.span(self.at - 1)[1]]

    def error(self, wanted: str) -> ValueError:
        found = repr(self.peek()) if self.peek() else "the end"
        return ValueError(f"expected {wanted} but found {found} in: {self.text.strip()}")
