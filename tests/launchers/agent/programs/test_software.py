"""A program's Python and libraries are told from files alone."""

import os
import platform
import sys
import venv

import pytest

from rlfleet.launchers.agent.programs.activation import Installation
from rlfleet.launchers.agent.programs.environments import WINDOWS
from rlfleet.launchers.agent.programs.program import Program
from rlfleet.launchers.agent.programs.software import software_of


def software(path, is_python=True, **env):
    return software_of(Program([str(path)], ".", env, str(path) if is_python else None))


def install(prefix, python, *names):
    packages = prefix / ("Lib" if WINDOWS else f"lib/python{python}") / "site-packages"
    for name in names:
        (packages / name).mkdir(parents=True)


def test_this_interpreter_is_known_by_its_version():
    base = os.path.realpath(sys._base_executable)
    for interpreter in (sys.executable, base):
        assert platform.python_version().startswith(software(interpreter)["python"])
    assert software(base)["system"].startswith(platform.system())


def test_a_venv_has_its_own_libraries_after_those_of_pythonpath(tmp_path):
    pytest.importorskip("ensurepip")  # an embedded Python makes no venv
    venv.create(tmp_path / "env", symlinks=not WINDOWS)
    install(
        tmp_path / "env",
        "{}.{}".format(*sys.version_info),
        "torch-2.1.0+cu118.dist-info",
        "torchvision-0.16.0.dist-info",
        "numpy-1.23.5.dist-info",
        "mlagents-0.28.0-py3.8.egg-info",
        "mlagents_envs-0.27.0.dist-info",
    )
    (tmp_path / "mine" / "numpy-1.26.4.dist-info").mkdir(parents=True)
    trainer = os.path.join(Installation.at(str(tmp_path / "env")).folders[0], "mlagents-learn")

    found = software(trainer, is_python=False, PYTHONPATH=str(tmp_path / "mine"))

    assert found["python"] == platform.python_version()
    assert found["libraries"] == {"torch": "2.1.0+cu118", "numpy": "1.26.4", "mlagents": "0.28.0"}


def test_a_conda_environment_is_known_by_its_records(tmp_path):
    for name in ("python-dateutil-2.8.2-pyhd3eb1b0_0.json", "python-3.8.10-h49503c6_1.json"):
        (tmp_path / "conda-meta" / name).mkdir(parents=True)
    install(tmp_path, "3.8", "ray-1.13.0.dist-info")
    found = software(tmp_path / ("python.exe" if WINDOWS else "bin/python"))
    assert (found["python"], found["libraries"]) == ("3.8.10", {"ray": "1.13.0"})


def test_another_program_has_no_python(tmp_path):
    found = software(tmp_path / "game.exe", is_python=False)
    assert (found["python"], found["libraries"]) == (None, {})
