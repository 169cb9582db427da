"""The kind of server that is the user's own script on RLlib's `PolicyServerInput`, or on Tune."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..agent.placeholders import used_in
from ..agent.programs.program import Program
from ..agent.programs.software import software_of
from ..checks.program_checks import script_has
from ..fleet_file.scripts import CommandServer
from ..fleet_file.source import Source
from ..problems import Problem
from . import interpreter
from .command import CommandKind

_FIRST_BROKEN = (2, 39)
_FIRST_WITHOUT = (2, 50)
_IMPORT = re.compile(rb"^from ray\.rllib\.env\S* import [^#\n]*PolicyServerInput", re.MULTILINE)
_REMEDY = (
    'In an environment of Python 3.9 to 3.11, run `pip install "ray[rllib]==2.38.0" torch'
    ' "pyarrow<21"` (Python 3.8 takes Ray 2.10.0), and name it in `python`, for the clients too.'
)


class RllibKind(CommandKind):
    """`GET /` would list the server's folder, and a bare connection passes even if it is frozen."""

    default_health = "head"
    danger = (
        "RLlib's server asks for no password and unpickles what it is sent, so anybody who reaches"
        " its port can run code on its host."
    )

    def check(
        self,
        server: CommandServer,
        source: Source,
        program: Program | None,
        agent_python: str | None,
    ) -> Iterator[Problem]:
        if program and program.interpreter:
            yield from _check_ray(server, source, program, program.interpreter)
        if not self.resumes(server):
            message = (
                "A restart loses the training, so a stall is only reported. Name what the script"
                ' saves and how it is told to load that, as in `checkpoints = "saved/checkpoint_*"`'
                ' and `resume_args = "--restore {checkpoint}"`. If it resumes by itself, set'
                " `resumes = true`."
            )
            yield source.problem("no-resume", ("server", "kind"), message, "warning")


def _check_ray(
    server: CommandServer, source: Source, program: Program, python: str
) -> Iterator[Problem]:
    key = ("server", "python" if server.python else "command")
    version = software_of(program)["libraries"].get("ray")
    if version is None:  # only the interpreter knows what is behind a shim or a .pth file
        try:
            answer = interpreter.ask(replace(program, argv=[python]), ["ray"])
        except (TimeoutError, interpreter.NoAnswer):
            return
        if answer.missing:
            yield source.problem("unfit-python", key, f"{python} has no Ray. {_REMEDY}")
        version = answer.versions.get("ray", "")
    release = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if release < _FIRST_BROKEN:
        return
    fate = "is broken" if release < _FIRST_WITHOUT else "no longer exists"
    fact = f"{python} has Ray {version}, in which PolicyServerInput {fate}"
    if script_has(program, _IMPORT):
        yield source.problem("unfit-python", key, f"{fact}. {_REMEDY}")
    elif _has_a_port(server):  # otherwise it is a script on Tune alone, which any Ray will run
        message = f"{fact}, should the script use it. {_REMEDY}"
        yield source.problem("unfit-python", key, message, "warning")


def _has_a_port(server: CommandServer) -> bool:
    told = {name for text in (*server.command, *server.env.values()) for name in used_in(text)}
    return bool(server.port or told & {"port", "server_url"})
