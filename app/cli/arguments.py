"""Reads the command line.

This uses argparse because importing a richer parser would take a third of the time that
`rlfleet status` may.
"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from ...launchers.fleet_file.location import locate
from ..spelling import program
from .commands import policy, preparing, reading, settings, steering
from .output import CommandError, UsageError

COMMANDS = {
    **preparing.COMMANDS,
    **steering.COMMANDS,
    **reading.COMMANDS,
    **policy.COMMANDS,
    **settings.COMMANDS,
}

_GROUPS = {
    "host": "`rlfleet host kit NAME DIR`, `rlfleet host list` or `rlfleet host remove NAME`",
    "alerts": "`rlfleet alerts add ADDRESS`, `rlfleet alerts list`, `rlfleet alerts remove NUMBER`"
    " or `rlfleet alerts test`",
}

_OVERVIEW = """\
usage: {program} [FLEET [--start]]
       {program} COMMAND ...

Launch a reinforcement-learning fleet, keep it alive, and see why it broke.
Without a command, this opens the window. FLEET is a fleet file or its folder.

commands:
{commands}

options:
  -h, --help       show this help; after a command, that command's
  --start          with FLEET alone: open it and start it, from its checkpoints
  --version        show the version
  --json           after a command: print one JSON document and nothing else

Exit status: 0 done, 1 failed or problems found, 2 wrong usage.
New here? Try `{program} demo`."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}. See `{self.prog} --help`.")


def wants_json(words: Sequence[str]) -> bool:
    """Known before parsing, so that wrong usage too is answered in JSON."""
    return "--json" in words


def parse(words: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The handler that `words` ask for, and its arguments."""
    rest = [word for word in words if word != "--json"]
    if rest and rest[0] in _GROUPS:
        rest = _with_command_of(rest[0], rest[1:])
    first = rest[0] if rest else None
    if first == "help" and len(rest) > 1:
        return parse([*rest[1:3], "--help"])
    if first in ("-h", "--help", "help"):
        return "about.show_help", {}
    if first == "--version":
        return "about.show_version", {}
    if first in COMMANDS:
        return _parse_command(first, [*rest[1:], *(["--json"] if wants_json(words) else [])])
    return "opening.window", _parse_window(words)


def absolute(path: str) -> Path:
    """A path as it was typed. Windows' shells leave a `~` to the program."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def overview() -> str:
    lines = [f"  {name:<17}{command.help}" for name, command in COMMANDS.items()]
    return _OVERVIEW.format(program=program(), commands="\n".join(lines))


def _parse_window(words: Sequence[str]) -> dict[str, Any]:
    rest = [word for word in words if word not in ("--json", "--start")]
    start = "--start" in words
    if rest and rest[0] in COMMANDS:
        raise UsageError("rlfleet: --start goes with a fleet alone, as in `rlfleet FLEET --start`.")
    if rest:
        _require_fleet(rest[0], alone=len(rest) == 1)
    elif start:
        raise UsageError("rlfleet: --start needs a fleet, as in `rlfleet FLEET --start`.")
    if wants_json(words):
        raise UsageError("rlfleet: --json needs a command. See `rlfleet --help`.")
    return {"fleet": rest[0] if rest else None, "start": start}


def _with_command_of(group: str, words: list[str]) -> list[str]:
    """What follows a word such as `host`, with the two words of the command made one."""
    if words and words[0] in ("-h", "--help"):
        return words
    if words and f"{group} {words[0]}" in COMMANDS:
        return [f"{group} {words[0]}", *words[1:]]
    is_missing = not words or "://" in words[0]  # an address is never repeated
    wrong = "a command is missing" if is_missing else f"there is no command {words[0]!r}"
    raise UsageError(f"rlfleet {group}: {wrong}. Use {_GROUPS[group]}.")


def _parse_command(name: str, words: list[str]) -> tuple[str, dict[str, Any]]:
    command = COMMANDS[name]
    description = f"{command.help[0].upper()}{command.help[1:]}."
    parser = _Parser(f"{program()} {name}", description=description, allow_abbrev=False)
    for names, details in command.arguments.items():
        parser.add_argument(*names.split(), **details)
    if command.json:
        parser.add_argument("--json", action="store_true", help="print one JSON document")
    options = vars(parser.parse_intermixed_args(words))
    if options.pop("json", False) and options.get("follow"):
        parser.error("--follow has no end, so it cannot make one JSON document")
    return command.handler, options


def _require_fleet(word: str, alone: bool) -> None:
    """Whatever is no command must be a fleet to open; anything else is explained."""
    file = locate(word)
    if os.path.isfile(file):
        if alone:
            return
        raise UsageError(f"rlfleet: the command comes first, as in `rlfleet status {word}`.")
    import difflib

    close = difflib.get_close_matches(word.lower(), [*COMMANDS, "--help", "--version"], n=1)
    named_like_a_path = os.path.basename(word) != word or word.lower().endswith(".toml")
    if alone and (named_like_a_path or (os.path.isdir(word) and not close)):
        raise CommandError(f"There is no fleet file at {file}. `rlfleet new` writes one.")
    what = "option" if word.startswith("-") else "command"
    hint = f"Did you mean `rlfleet {close[0]}`?" if close else "See `rlfleet --help`."
    raise UsageError(f"rlfleet: there is no {what} {word!r}. {hint}")
