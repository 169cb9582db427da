"""Finds Windows paths in double quotes, where TOML reads each backslash as an escape."""

import re

from ..problems import Severity
from .statements import Token
from .tables import Key

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[ \t]*\n|.|\Z)", re.DOTALL)
_MEANINGS = {
    "b": "a backspace",
    "f": "a form feed",
    "n": "a line break",
    "r": "a carriage return",
    "t": "a tab",
}
_DRIVE = re.compile(r"\b[A-Za-z]:\\[a-z](?![\s\\])")
_SIGN_OF_PATH = re.compile(
    r"(^|[\s=;])(\.\.?|~|%\w+%|\{\w+_dir\})\\|\\\\|/|\\[^\s\\]+\.[A-Za-z]\w{0,5}(\s|\\\"|$)"
)
_CODE_FLAG = re.compile(r"(^|[\s\"'])-(c|e|-eval|[Cc]ommand)([\s\"']|$)")


def misread_path(key: Key, token: Token, previous: Token | None) -> tuple[Severity, str] | None:
    """What to say if a backslash in this string was probably meant as itself."""
    if not token.text.startswith('"') or "\\" not in token.text:
        return None
    body = _body(token)
    if token.kind == "unclosed":
        if not body.endswith("\\"):
            return None
        return "error", _advice('\\" does not end the text', body)

    for escape in _ESCAPE.finditer(body):
        letter = escape[1]
        if letter not in ('"', "\\", *_MEANINGS) and len(letter) < 5 and not letter.endswith("\n"):
            return "error", _advice(f"{escape[0]} is not one", body)
    for escape in _ESCAPE.finditer(body):
        if escape[1] in _MEANINGS:
            severity = _suspicion(key, body, escape, previous)
            if severity:
                return severity, _advice(f"{escape[0]} is {_MEANINGS[escape[1]]}", body)
            break
    return None


def _suspicion(
    key: Key, body: str, escape: re.Match[str], previous: Token | None
) -> Severity | None:
    """A valid escape is a mistake in a path, is meant in program text, and else may be either."""
    if escape[1] in "bf" or _DRIVE.search(body):
        return "error"
    is_command_line = key[-1] == "command"
    is_argument = key[-2:-1] == ("command",) and key[-1] != 0
    if is_command_line and _CODE_FLAG.search(body, 0, escape.start()):
        return None
    if is_argument and previous and _CODE_FLAG.fullmatch(previous.text):
        return None
    if not is_argument and key[-2:-1] != ("env",):
        return "error"
    if not body[escape.end() : escape.end() + 1].isalnum():
        return None
    return "error" if _SIGN_OF_PATH.search(body) else "warning"


def _body(token: Token) -> str:
    if token.kind == "unclosed":
        return token.text[1:].rpartition('"')[0]
    quotes = 3 if token.text.startswith('"""') else 1
    return token.text[quotes:-quotes]


def _advice(effect: str, body: str) -> str:
    # Backslashes that were doubled already become single again, but for those of \\server.
    meant = re.sub(r"(?<!^)\\\\", r"\\", body).replace('\\"', '"')
    if "'" in meant or "\n" in meant or len(meant) > 200:
        remedy = "write each backslash twice (\\\\), or use forward slashes."
    else:
        remedy = f"use single quotes: '{meant}'"
    return f"In double quotes a backslash begins an escape, and {effect}. For a path, {remedy}"
