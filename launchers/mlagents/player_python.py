"""Checks that players which are Python scripts get an interpreter with ML-Agents' protocol."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from ..agent.programs.program import Program, is_python
from ..checks.program_checks import script_has
from ..fleet_file.model import Fleet
from ..fleet_file.source import Source
from ..kinds import interpreter
from ..membership import members, origin
from ..plan import LOCAL, SERVER
from ..problems import Problem

_IMPORT = re.compile(rb"^(from|import) mlagents_envs\b", re.MULTILINE)


def player_python_problems(
    fleet: Fleet, source: Source, programs: Mapping[str, Program | None]
) -> Iterator[Problem]:
    """`programs` are those on this PC. The trainer's own Python has its own checks."""
    trainer = programs.get(SERVER)
    for name, group in fleet.clients.items():
        player = next(filter(None, (programs.get(each) for each, *_ in members(name, group))), None)
        if not player or (trainer and player.argv[0] == trainer.argv[0]):
            continue
        if is_python(player.argv[0]) and script_has(player, _IMPORT) and _lacks_it(player):
            message = (
                f"{player.argv[0]} has no mlagents_envs, which the players' script imports. The"
                " `python` of [server] is the trainer's alone: name an environment with ML-Agents"
                " for this group too, or once for all on this PC, under [hosts.local]."
            )
            key = origin(fleet, ("clients", name), LOCAL, "python")
            yield source.problem("unfit-python", key, message, "warning")


def _lacks_it(player: Program) -> bool:
    with suppress(interpreter.NoAnswer, TimeoutError):
        return bool(interpreter.ask(player, ["mlagents_envs"]).missing)
    return False
