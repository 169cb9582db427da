"""`rlfleet serve`: a fleet's policy server alone, in the foreground and with no controller."""

import os
import re
import secrets
import socket
from dataclasses import replace
from pathlib import Path

from ...controller.home import Home
from ...controller.stored import history
from ...controller.stored.served import Served
from ...launchers import foreground
from ...launchers.agent.machine import copy_client_library
from ...launchers.agent.programs.own_installation import user_environment
from ...launchers.agent.programs.program import LaunchError, Program
from ...launchers.agent.system import locks
from ...launchers.alone import Alone
from ...launchers.fleet_file.location import locate
from ...launchers.kinds import policy_checkpoints, policy_checks
from ...launchers.network.addresses import is_loopback
from ...launchers.plan import LOCAL
from ...launchers.ports import holder_of
from ...launchers.problems import FleetError, Problem
from ...monitors.failures.exit_codes import describe_exit
from .arguments import absolute
from .output import CommandError, Output

_TOKEN = "RLFLEET_SERVER_TOKEN"
_EVERY_ADDRESS = "0.0.0.0"
_LOCK_PATIENCE = 2.0  # after a kill, the lock is held until the last server is gone
_ANEW = "To train anew, add --fresh, or name another folder with --checkpoints."


def serve(
    output: Output, fleet: str, port: int | None, listen: str, checkpoints: str | None, fresh: bool
) -> None:
    path = locate(fleet)
    served = Served(Home.default(), path)
    folder = absolute(checkpoints) if checkpoints else served.default_checkpoints
    try:
        alone = Alone.load(path, port)
        program = alone.program(served.folder, user_environment(os.environ))
    except FleetError as error:
        raise _refusal(output, error.problems) from None
    if alone.usual_host != LOCAL:
        output.note(f'The fleet has it on "{alone.usual_host}". It runs here, in our own Python.')
    given_token = None if is_loopback(listen) else _given_token(program)
    lock = _lock(folder)
    _check(output, alone, program, None if fresh else folder)

    if fresh and (aside := policy_checkpoints.set_aside(folder)):
        output.say(f"The earlier checkpoints are now in {aside}")
    is_made = not (given_token or is_loopback(listen))
    made_token = (served.token or secrets.token_urlsafe(24)) if is_made else None
    served.remember(folder, made_token)
    library, _ = copy_client_library(served.folder)
    output.say(
        f"Checkpoints are in {folder}",
        *_for_clients(listen, alone.server.port, made_token),
        f"If its Python lacks RL Fleet, copy this folder beside its script: {library / 'rlfleet'}",
        "Ctrl+C saves and stops.",
        "",
    )
    variables = {"RLFLEET_LISTEN_HOST": listen, _TOKEN: given_token or made_token}
    env = program.env | {name: value for name, value in variables.items() if value}
    argv = [*program.argv, "--checkpoints", str(folder)]
    _run(output, replace(program, argv=argv, env=env), folder, lock)


def _refusal(output: Output, problems: list[Problem]) -> CommandError:
    output.note(*problems)
    return CommandError("The server cannot start.")


def _given_token(program: Program) -> str | None:
    token = program.env.get(_TOKEN) or os.environ.get(_TOKEN)
    if token and not re.fullmatch(r"[!-~]{1,256}", token):
        raise CommandError(
            f"{_TOKEN} must be up to 256 ASCII characters, with no spaces. Change it, or unset it"
            " to have a token made."
        )
    return token


def _lock(folder: Path) -> int:
    if folder.is_file():
        raise CommandError(f"{folder} is a file. Give --checkpoints a folder.")
    if fleet_file := history.unended_fleet(folder.resolve().parent):
        raise CommandError(
            f"The fleet {fleet_file} is saving in {folder}. Stop it with `rlfleet stop`, or give"
            " --checkpoints a copy of that folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    lock = locks.acquire(folder / "serve.lock", _LOCK_PATIENCE)
    if lock is None:
        raise CommandError(
            f"Another `rlfleet serve` is saving in {folder}. Stop that one, or give this one"
            " its own --checkpoints and --port."
        )
    return lock


def _check(output: Output, alone: Alone, program: Program, resumed: Path | None) -> None:
    server, source = alone.server, alone.source
    if server.port and (holder := holder_of(server.port)):
        who = f"{holder.program or 'a program'} (pid {holder.pid})" if holder.pid else "a program"
        why = "is not open to you" if holder.reason == "forbidden" else f"is taken by {who}"
        raise CommandError(f"Port {server.port} {why}. Choose another with --port.")
    problems = [*source.warnings, *policy_checks.problems(server, source, program, None)]
    if resumed and policy_checkpoints.newest_in(resumed):
        problems += policy_checkpoints.misfits(server, resumed, _ANEW)
    if any(problem.severity == "error" for problem in problems):
        raise _refusal(output, problems)
    output.note(*problems)


def _for_clients(listen: str, port: int | None, made_token: str | None) -> list[str]:
    host = socket.gethostname() if listen == _EVERY_ADDRESS else listen
    arguments, remarks = f'"http://{host}:{port}"', []
    if not is_loopback(listen):
        arguments += f', token="{made_token}"' if made_token else f', token=os.environ["{_TOKEN}"]'
        remarks = ["Steps and token cross the network unencrypted."]
    return [
        "A client needs:",
        "  from rlfleet.client import PolicyClient",
        f"  client = PolicyClient({arguments})",
        *remarks,
    ]


def _run(output: Output, program: Program, folder: Path, lock: int) -> None:
    def err(lines: str) -> None:
        output.note(lines.replace("`rlfleet start --fresh`", "`rlfleet serve --fresh`"))

    try:
        ending = foreground.run(program, folder, lock, output.say, err)
    except LaunchError as error:
        raise CommandError(f"The server cannot start: {error}.") from None
    stopped_itself = 128 < ending.code <= 128 + 64  # with the signal's number
    if not (ending.was_asked and stopped_itself):
        raise CommandError(
            f"The server {describe_exit(ending.code)}. Its checkpoints are kept, and the same"
            " command without --fresh resumes from the newest."
        )
