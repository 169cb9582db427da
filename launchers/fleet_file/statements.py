"""Cuts TOML into statements, even broken TOML, and finds the key that each value belongs to.

tomllib stays the judge of what is valid. It tells neither where a key stands nor what follows
the first mistake, and this outline does.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass

from .tables import Key

MAX_DEPTH = 32

# `(?!)` never matches. Without it, Python before 3.11.5 (Debian 12's) lets a possessive group keep
# what its last, failed round has read.
_TOKEN = re.compile(
    r"""
      (?P<newline>\n)
    | (?P<blank>(?:[^\S\n]|[\u200b\ufeff])+ | \#[^\n]*)
    | (?P<basic>"{3}(?:\\[\s\S]|"{1,2}(?!")|[^"\\]|(?!))*+"{3,5} | "(?!"")(?:\\.|[^"\\\n])*+")
    | (?P<literal>'{3}(?:'{1,2}(?!')|[^'])*+'{3,5} | '(?!'')[^'\n]*+')
    | (?P<unclosed>["'][^\n]*)
    | (?P<mark>[][{},=])
    | (?P<bare>[^][{},=\s"'\#\u200b\ufeff]+)
    """,
    re.VERBOSE,
)
_HEADER_AHEAD = re.compile(
    r"[ \t]*+\[+[ \t]*+(?!(true|false|inf|nan)\b)[A-Za-z_][^]\n,]*+\]+[ \t]*+(#.*)?$", re.MULTILINE
)
_PAIR_AHEAD = re.compile(r"[ \t]*+[\w.-]++[ \t]*+=")


@dataclass(frozen=True, slots=True)
class Token:
    kind: str
    text: str
    line: int
    start: int  # its place in the text

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class Statement:
    """A table's header, or a key with its value, or whatever stands in the place of one."""

    tokens: list[Token]  # without blanks, comments and line breaks
    text: str
    unclosed: str = ""  # the brackets that are still open at its end

    @property
    def line(self) -> int:
        return self.tokens[0].line

    @property
    def is_header(self) -> bool:
        return self.tokens[0].text == "["

    def sides(self) -> tuple[list[Token], list[Token] | None]:
        """The tokens of the key and of the value; None if there is no `=`."""
        for index, token in enumerate(self.tokens):
            if token.text == "=":
                return self.tokens[:index], self.tokens[index + 1 :]
        return self.tokens, None


def statements(text: str) -> Iterator[Statement]:
    tokens: list[Token] = []
    pieces: list[str] = []
    brackets: list[str] = []
    line = 1
    text += "\n"
    for match in _TOKEN.finditer(text):
        kind, piece = match.lastgroup or "", match[0]
        if kind == "newline" and not _goes_on(tokens, brackets, text, match.end()):
            if tokens:
                yield Statement(tokens, "".join(pieces), "".join(brackets))
            tokens, pieces, brackets = [], [], []
        elif kind in ("newline", "blank"):
            # Text pasted from a web page has no-break spaces, which look like any others.
            pieces.append(piece if kind == "newline" else " ")
        else:
            tokens.append(Token(kind, piece, line, match.start()))
            pieces.append(piece)
            if piece in ("[", "{"):
                brackets.append(piece)
            elif piece in ("]", "}") and brackets:
                brackets.pop()
        line += piece.count("\n")


def _goes_on(tokens: list[Token], brackets: list[str], text: str, position: int) -> bool:
    """Whether the statement has another line. A forgotten `]` must not swallow the rest."""
    if not brackets or tokens[0].text == "[" or position == len(text):
        return False
    if _HEADER_AHEAD.match(text, position):
        return False
    expects_pair = brackets[-1] == "{" and tokens[-1].text in ("{", ",")
    return expects_pair or not _PAIR_AHEAD.match(text, position)


def key_of(tokens: list[Token]) -> Key | None:
    """The key that the tokens spell, if they spell one."""
    spelling = " ".join(token.text for token in tokens)
    if re.fullmatch(r"[A-Za-z0-9_-]+", spelling):
        return (spelling,)
    if spelling.count(".") > MAX_DEPTH or any(token.kind == "mark" for token in tokens):
        return None
    try:
        value = tomllib.loads(f"{spelling} = 0")
    except ValueError:
        return None
    key: list[str] = []
    while isinstance(value, dict):
        [(part, value)] = value.items()
        key.append(part)
    return tuple(key)


def values(key: Key, tokens: list[Token]) -> Iterator[tuple[Key, Token]]:
    """Each token that begins a value or is one, with its key, through lists and inline tables."""
    around: list[tuple[str, Key, int]] = []  # the bracket, its key, the commas so far
    name: list[Token] | None = None  # while the key of an inline table's entry is being read
    for token in tokens:
        if token.text in ("]", "}"):
            key, name = around.pop()[1] if around else key, None
        elif token.text == "," and around:
            bracket, outer, commas = around.pop()
            around.append((bracket, outer, commas + 1))
            key, name = ((*outer, commas + 1), None) if bracket == "[" else (outer, [])
        elif name is not None and token.text == "=":
            key, name = key + (key_of(name) or ()), None
        elif name is not None:
            name.append(token)
        else:
            yield key, token
            if token.text in ("[", "{"):
                if len(around) == MAX_DEPTH:
                    return
                around.append((token.text, key, 0))
                key, name = ((*key, 0), None) if token.text == "[" else (key, [])
