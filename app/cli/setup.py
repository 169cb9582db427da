"""`rlfleet setup`: builds the interpreter that a trainer needs. It needs no controller."""

import os
from dataclasses import replace

from ...controller.home import Home
from ...launchers.agent.programs.own_installation import own_python, user_environment
from ...launchers.agent.programs.program import Program
from ...launchers.setup import mlagents
from ...launchers.setup.policy import PolicyPython
from ...launchers.setup.workshop import SetupError
from ..spelling import typed
from .arguments import absolute
from .output import CommandError, Output, UsageError

_INTERRUPTED = "Interrupted. Run this again to finish; what was downloaded is kept."


def setup(output: Output, trainer: str, folder: str | None, using: str | None) -> None:
    if trainer == "mlagents":
        _mlagents(output, folder, using)
    elif folder or using:
        raise UsageError(
            "rlfleet setup policy: --dir and --using are for mlagents. Leave them out."
        )
    else:
        _policy(output)


def in_policy_python(output: Output, program: Program) -> Program:
    """In the Windows build, with the policy server's interpreter, which is set up if need be."""
    if not (own := PolicyPython.needed(os.environ)):
        return program
    _provide(output, own, prove=False)
    return replace(program, argv=[str(own.python), *program.argv[1:]])


def _policy(output: Output) -> None:
    if own := PolicyPython.needed(os.environ):
        python, is_new = str(own.python), _provide(output, own, prove=True)
        fact = f"The policy server's Python {'is ready' if is_new else 'is there already'}:"
    else:
        python, is_new = own_python(), False
        fact = "There is nothing to set up. The policy server runs in RL Fleet's own Python:"
    output.answer({"python": python, "installed": is_new}, [fact, f"  {python}"])


def _provide(output: Output, own: PolicyPython, *, prove: bool) -> bool:
    def step(text: str) -> None:
        output.note(f"The policy server's Python: {text}")

    try:
        return own.provide(user_environment(os.environ), step, output.note, prove=prove)
    except SetupError as error:
        raise CommandError(str(error)) from None
    except KeyboardInterrupt:
        output.note(_INTERRUPTED)
        raise


def _mlagents(output: Output, folder: str | None, using: str | None) -> None:
    place = absolute(folder) if folder else mlagents.default_folder(Home.default().root)
    try:
        built = mlagents.build(place, using, user_environment(os.environ), output.note)
    except SetupError as error:
        raise CommandError(str(error)) from None
    except KeyboardInterrupt:
        output.note(_INTERRUPTED)
        raise

    versions = built.versions
    device = f"CUDA {versions['cuda']}" if versions["cuda"] else "the CPU"
    lines = [
        f"ML-Agents {versions['mlagents']} {'is ready' if built.tool else 'is there already'},"
        f" on Python {versions['python']} with PyTorch {versions['torch']} for {device}:",
        f"  {built.python}",
        f"To use it, give a fleet's [server] the line  python = '{place}'"
        if folder
        else "A fleet that names no `python` uses it, unless your own Python has ML-Agents.",
        f"For a fleet that trains without Unity:  {typed('new mlagents', 'catch')}",
    ]
    if not versions["cuda"]:
        lines.append("For a GPU, see docs/ml-agents/setup.md. Most games train no faster on one.")
    output.answer({"python": str(built.python), "versions": versions, "tool": built.tool}, lines)
