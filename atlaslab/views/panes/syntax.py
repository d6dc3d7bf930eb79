"""Lines of code as pieces of text, each with the name of its colour."""

from pygments.lexers.asm import LlvmLexer
from pygments.lexers.c_cpp import CppLexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Literal

Tokens = list[tuple[str, str]]

LONGEST_LINE = 500

_KINDS = [
    (Comment.Preproc, "macro"),
    (Comment.PreprocFile, "macro"),
    (Comment, "comment"),
    (Keyword.Type, "type"),
    (Keyword, "keyword"),
    (Literal, "literal"),
]


def highlight_source(lines: list[str], start: int, stop: int, file: str = "") -> list[Tokens]:
    """These lines of a file. C and C++ are spared the cost of reading all that comes before."""
    if file.lower().endswith((".py", ">")):  # Code with no file is called, say, <stdin>.
        whole = "".join(f"{line}\n" for line in _shortened(lines[:stop]))
        return _by_line(PythonLexer().get_tokens_unprocessed(whole))[start:-1]
    text = "".join(f"{line}\n" for line in _shortened(lines[start:stop]))
    before = next((line for line in reversed(lines[:start]) if "/*" in line or "*/" in line), "")
    # A comment may have been open where these lines begin.
    opening = "/*" if before.rfind("/*") > before.rfind("*/") else ""
    # The function rules of Pygments' first state backtrack for seconds on some real code.
    tokens = CppLexer().get_tokens_unprocessed(f"{opening}\n{text}", ("root", "function"))
    return _by_line(tokens)[1:-1]


def highlight_ir(text: str) -> list[Tokens]:
    lines = _shortened(text.splitlines())
    return _by_line(LlvmLexer().get_tokens_unprocessed("\n".join(lines)))


def _shortened(lines: list[str]) -> list[str]:
    return [line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "…" for line in lines]


def _by_line(tokens: list) -> list[Tokens]:
    lines: list[Tokens] = [[]]
    for _, token, text in tokens:
        kind = next((name for family, name in _KINDS if token in family), "")
        for number, piece in enumerate(text.split("\n")):
            if number:
                lines.append([])
            line = lines[-1]
            if line and line[-1][0] == kind:
                line[-1] = (kind, line[-1][1] + piece)
            elif piece:
                line.append((kind, piece))
    return lines
