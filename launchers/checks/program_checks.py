"""The checks of the programs that run on this PC."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..agent.placeholders import filled
from ..agent.programs.program import LaunchError, Program, is_python, resolve
from ..agent.statement import Launch
from ..fleet_file.mistakes import closest
from ..fleet_file.model import Fleet
from ..fleet_file.source import Source
from ..fleet_file.tables import Key
from ..membership import origin, tables_of
from ..plan import LOCAL, Plan
from ..problems import Problem

_SCRIPT_SIZE = 1024 * 1024
_SHELL_WORDS = ("activate", "call", "cd", "echo", "export", "set", "source", "start")
_LAUNCH_FAULTS = {"command": "missing-program", "cwd": "missing-folder", "python": "missing-python"}


def local_programs(
    fleet: Fleet, plan: Plan, source: Source, environment: Mapping[str, str], run_dir: str
) -> tuple[dict[str, Program | None], list[Problem]]:
    """Each process's program, and for each table the first of its processes that is amiss."""
    tables = tables_of(fleet)
    programs: dict[str, Program | None] = dict.fromkeys(spec.name for spec in plan.processes)
    problems: dict[Key, Problem] = {}
    unlaunchable: set[Key] = set()
    values = {"run_dir": run_dir, "checkpoint_dir": plan.checkpoint_dir, "port": str(plan.port)}
    for spec in plan.processes:
        table = tables[spec.name]
        if spec.host != LOCAL or table in unlaunchable:
            continue
        try:
            program = resolve(filled(spec.launch, values), environment)
        except LaunchError as error:
            hint = _command_hint(spec.launch) if error.key == "command" else ""
            key = origin(fleet, table, LOCAL, error.key)
            problem = source.problem(_LAUNCH_FAULTS[error.key], key, f"{error}{hint}")
            problems.setdefault(table, problem)
            unlaunchable.add(table)
            continue
        programs[spec.name] = program
        if table not in problems and (message := missing_script(program)):
            problems[table] = source.problem("missing-script", (*table, "command"), message)
    return programs, list(dict.fromkeys(problems.values()))  # a host's keys serve many tables


def _command_hint(launch: Launch) -> str:
    program = launch.command[0]
    if re.match(r"\w+=", program):
        return " Variables are set in `env`."
    if program.lower() in _SHELL_WORDS:
        return " Commands run without a shell; `cwd`, `env` and `python` set a process up."
    if re.search(r"\s-|\s.*\.py\b|^\S*python\S*\s", program):
        return " In a list, the program and each argument are items of their own."
    return _spaces_hint(launch.command, launch.cwd)


def _spaces_hint(words: list[str], cwd: str) -> str:
    for length in range(2, min(len(words), 12) + 1):
        path = " ".join(words[:length])
        if any(os.path.isfile(os.path.join(cwd, path + suffix)) for suffix in ("", ".exe")):
            return f' A path with spaces needs double quotes around it: "{path}".'
    return ""


def missing_script(program: Program) -> str | None:
    words = from_script_on(program.argv[1:]) if is_python(program.argv[0]) else []
    if not words or os.path.exists(os.path.join(program.cwd, words[0])):
        return None
    script = os.path.normpath(os.path.join(program.cwd, words[0]))
    hint = _spaces_hint(words, program.cwd)
    if not hint:
        folder, name = os.path.split(script)
        beside = next(os.walk(folder), ("", [], []))[2]
        meant = closest(name, beside, cutoff=0.8)
        hint = f" Did you mean {meant}?" if meant else " A relative path counts from `cwd`."
    return f"The script {script} does not exist.{hint}"


def script_has(program: Program, pattern: re.Pattern[bytes]) -> bool:
    """Whether that is in the first Python file that its command names."""
    scripts = (Path(program.cwd, word) for word in program.argv if word.endswith(".py"))
    script = next(filter(os.path.isfile, scripts), None)
    if script:
        with suppress(OSError), script.open("rb") as file:
            return bool(pattern.search(file.read(_SCRIPT_SIZE).removeprefix(BOM_UTF8)))
    return False


def from_script_on(arguments: list[str]) -> list[str]:
    """Python's arguments without its own options; none if it runs a module or a string."""
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        option = arguments[index]
        if re.match(r"-$|-[bBdEiIOPqRsSuvx]*[cm]", option):
            return []
        takes_value = re.fullmatch(r"-[bBdEiIOPqRsSuvx]*[WX]|--check-hash-based-pycs", option)
        index += 2 if takes_value else 1
    return arguments[index:]
