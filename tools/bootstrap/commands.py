"""The commands of launch.py: each makes sure of the set-up, then hands over to a program."""

import os
import signal
import sys
from pathlib import Path

from . import invocation, system
from .console import SetupError, say
from .environment import Environment
from .install import set_up
from .pythons import become

CHECKOUT = Path(__file__).resolve().parents[2]

USAGE = """\
python launch.py                        open the window
python launch.py demo                   train CartPole and watch it learn
python launch.py test [--all] [ARG...]  run the everyday tests, or all; ARGs go to pytest
python launch.py setup [--dev]          only set up; --dev adds the test and lint tools
python launch.py ARG...                 run `rlfleet ARG...`

Each first installs whatever is missing into the checkout's .venv folder."""


def main(arguments: list[str]) -> None:
    # Being ended is as orderly as Ctrl+C: pip stops too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(arguments, Environment(CHECKOUT))
    except KeyboardInterrupt:
        say("\nSet-up was interrupted. Run the same command again to carry on.")
        sys.exit(130)
    except SetupError as error:
        sys.exit(f"\n{error}")
    except OSError as error:
        sys.exit(
            f"\nSet-up failed: {error}\nIt needs to write in {CHECKOUT}, and 3 GB of free space. "
            "If it has both, delete the .venv folder there and try again."
        )


def _run(arguments: list[str], environment: Environment) -> None:
    match arguments:
        case ["-h" | "--help"]:
            print(USAGE, end="\n\n", flush=True)
            if environment.is_ready(dev=False):
                _become_rlfleet(environment, ["--help"])
        case ["setup"] | ["setup", "--dev"]:
            _prepare(environment, dev="--dev" in arguments, window=True)
        case ["setup", option, *_] if option.startswith("-"):  # a trainer's name is for rlfleet
            say(USAGE)
            sys.exit(2)
        case ["test", *options]:
            _prepare(environment, dev=True, window=True)
            system.require_qt(environment.python)
            os.chdir(environment.checkout)
            become([str(environment.python), "-m", "pytest", *_pytest_options(options)])
        case _:
            _prepare(environment, dev=False, window=arguments[:1] in ([], ["demo"]))
            _become_rlfleet(environment, arguments)


def _become_rlfleet(environment: Environment, arguments: list[str]) -> None:
    os.environ["RLFLEET_COMMAND"] = invocation.spelling()
    become([str(environment.program("rlfleet")), *arguments])


def _prepare(environment: Environment, *, dev: bool, window: bool) -> None:
    ready = environment.is_ready(dev=dev)
    if not ready:
        set_up(environment, dev=dev)
    if window or not ready:
        system.provide_qt_libraries()


def _pytest_options(options: list[str]) -> list[str]:
    """Ours come first, so that the person's `-m` or `-n` wins."""
    selection = [] if "--all" in options else ["-m", "not slow"]
    # Tests of a whole fleet mostly wait, so even two cores serve several; more would starve them.
    workers = ["-n", "3", "--dist", "worksteal"]
    return [*selection, *workers, *(option for option in options if option != "--all")]
