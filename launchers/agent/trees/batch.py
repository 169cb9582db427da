"""Runs a batch file through `cmd` so that its arguments stay text."""

from __future__ import annotations

import ntpath
import re

from ..programs.program import LaunchError
from ..programs.startable import BATCH

_PLAIN = re.compile(r"[\w#$*+\-./:?@\\]+")


def is_batch(program: str) -> bool:
    return program.lower().endswith(BATCH)


def through_cmd(argv: list[str], env: dict[str, str]) -> tuple[str, dict[str, str]]:
    """The command line, and the environment that it needs.

    Quotes disarm all of cmd's special characters but `%`. An argument with one travels in a
    variable, since cmd does not expand what an expansion gave.
    """
    env = dict(env)
    words = []
    for index, argument in enumerate(argv):
        if "\n" in argument or "\r" in argument:
            raise LaunchError("a batch file cannot be given an argument with a line break in it")
        word = argument if index and _PLAIN.fullmatch(argument) else _quoted(argument)
        if "%" in word:
            env[f"RLFLEET_ARGUMENT_{index}"] = word
            word = f"%RLFLEET_ARGUMENT_{index}%"
        words.append(word)
    cmd = ntpath.join(env.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    # Without the `exit`, a closing `pause` would hide the exit code of what came before it.
    # The caret puts off the variable's expansion until `call`, when the batch file has run.
    return f'"{cmd}" /d /e:on /v:off /s /c "{" ".join(words)} & call exit %^errorlevel%"', env


def _quoted(argument: str) -> str:
    """Also right for a program that the batch file hands its arguments to."""
    escaped = re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", argument)
    return f'"{escaped}"'
