"""Finds the words of a command that are passed on as typed, though they look like more."""

import re
from collections.abc import Iterator

from ..agent.placeholders import MEANINGS
from ..fleet_file.mistakes import closest
from ..fleet_file.model import Fleet
from ..fleet_file.scripts import CHECKPOINT, CHECKPOINT_ELSEWHERE, CommandServer
from ..fleet_file.source import Source
from ..fleet_file.tables import Key
from ..problems import Problem


def argument_problems(fleet: Fleet, source: Source) -> Iterator[Problem]:
    commands: dict[Key, list[str]] = {("clients", n): g.command for n, g in fleet.clients.items()}
    for name, group in fleet.clients.items():
        if group.companion:
            commands["clients", name, "companion"] = group.companion.command
    if isinstance(fleet.server, CommandServer):
        commands["server",] = fleet.server.command
    for table, command in commands.items():
        for index, word in enumerate(command):
            if message := _slip_in(word):
                yield source.problem(
                    "suspect-argument", (*table, "command", index), message, "warning"
                )


def _slip_in(word: str) -> str | None:
    if re.match("[\u2012-\u2015\u2212]+[A-Za-z]", word):
        return f"{word[:60]} begins with a typographic dash. If it is an option, type - or --."
    if CHECKPOINT in word:
        return f"{CHECKPOINT_ELSEWHERE} Here it stays as typed."
    for name in re.findall(r"(?<!\$)\{ ?[\w-]{3,20} ?\}", word)[:10]:
        meant = closest(name.strip("{ }"), MEANINGS, cutoff=0.75)
        if meant and name != f"{{{meant}}}":
            return f"{name} is not a placeholder, so it stays as typed. Did you mean {{{meant}}}?"
    return None
