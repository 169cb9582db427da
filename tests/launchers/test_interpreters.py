"""Finding the user's Pythons."""

import os
import platform
import shutil
import sys
import uuid
import venv
from pathlib import Path

import pytest

from rlfleet.launchers import interpreters
from rlfleet.launchers.agent.programs.program import resolve
from rlfleet.launchers.agent.statement import Launch

WINDOWS = sys.platform == "win32"
BASE = Path(sys._base_executable)


@pytest.fixture
def pc(tmp_path):
    (tmp_path / "project" / "fleet").mkdir(parents=True)
    return tmp_path.resolve()


def find(pc, **variables):
    environ = dict.fromkeys(["HOME", "USERPROFILE", "APPDATA"], str(pc)) | {"PATH": "", **variables}
    found = interpreters.find(pc / "project" / "fleet", environ, pc / "home")
    return [each for each in found if Path(each.python).is_relative_to(pc) or variables]


def install(prefix, version, *packages):
    folder = "Lib" if WINDOWS else "lib/python" + ".".join(version.split(".")[:2])
    for package in packages:
        (prefix / folder / "site-packages" / f"{package}.dist-info").mkdir(parents=True)


def conda(prefix, version):
    (prefix / "conda-meta").mkdir(parents=True)
    for record in ("python-dateutil-2.9.0-py_0", f"python-{version}-h1_0"):
        (prefix / "conda-meta" / f"{record}.json").write_text("{}")
    program = prefix / ("python.exe" if WINDOWS else "bin/python")
    program.parent.mkdir(exist_ok=True)
    program.touch()


def test_environments_are_listed_nearest_first_with_what_they_have(pc):
    ours = platform.python_version()
    for folder in ("project/fleet/.venv", "project/env", ".virtualenvs/old"):
        venv.create(pc / folder, symlinks=not WINDOWS)
    install(pc / "project/env", ours, "ray-2.38.0", "torch-2.2.1+cpu", "torchvision-0.17.1")
    conda(pc / "miniconda3", "3.12.4")
    (pc / "miniconda3/condabin").mkdir()
    conda(pc / "miniconda3/envs/unity", "3.10.12")
    install(pc / "miniconda3/envs/unity", "3.10.12", "mlagents-1.1.0", "mlagents_envs-1.1.0")

    found = find(pc)

    assert [(each.origin, each.version, each.packages) for each in found] == [
        ("venv in the fleet's folder", ours, {}),
        ("venv in project", ours, {"ray": "2.38.0", "torch": "2.2.1+cpu"}),
        ("conda environment base", "3.12.4", {}),
        ("conda environment unity", "3.10.12", {"mlagents": "1.1.0"}),
        ("venv old", ours, {}),
    ]
    launch = Launch(["python"], str(pc), {}, python=found[1].python)
    assert Path(resolve(launch, os.environ).interpreter).is_relative_to(pc / "project/env")


def test_what_the_user_installed_beside_an_environment_counts_as_it_does_for_python(pc):
    conda(pc / "project/env", "3.10.12")
    own = "Python/Python310" if WINDOWS else ".local/lib/python3.10"
    (pc / own / "site-packages/mlagents-1.1.0.dist-info").mkdir(parents=True)
    [found] = find(pc)
    assert found.packages == {"mlagents": "1.1.0"}


def test_what_no_longer_works_is_left_out(pc):
    for name in ("orphan", "empty"):
        venv.create(pc / "project" / name, symlinks=not WINDOWS)
    (pc / "project/orphan/pyvenv.cfg").write_text(f"home = {pc / 'gone'}\n")
    shutil.rmtree(pc / "project/empty" / ("Scripts" if WINDOWS else "bin"))
    assert find(pc) == []


def test_a_python_on_path_is_listed_once_and_our_own_venv_never(pc):
    path = os.pathsep.join(map(str, [Path(sys.executable).parent, BASE.parent, BASE.parent]))
    own_venv = sys.prefix if sys.prefix != sys.base_prefix else ""
    found = find(pc, PATH=path, VIRTUAL_ENV=own_venv)
    names = BASE, sys.base_prefix  # a conda environment goes by its folder
    [base] = [each for each in found if any(os.path.samefile(each.python, it) for it in names)]
    assert base.version.split(".")[:2] == list(platform.python_version_tuple()[:2])
    assert own_venv not in [each.python for each in found]


@pytest.mark.skipif(not WINDOWS, reason="needs Windows")
def test_what_the_py_launcher_knows_is_listed(pc):
    import winreg

    (pc / "Python39").mkdir()
    for name in ("python.exe", "python3.dll", "python39.dll"):
        (pc / "Python39" / name).touch()
    company = rf"Software\Python\{uuid.uuid4()}"
    keys = [rf"{company}\3.9\InstallPath", rf"{company}\3.9", company]
    winreg.SetValue(winreg.HKEY_CURRENT_USER, keys[0], winreg.REG_SZ, str(pc / "Python39"))
    try:
        [found] = find(pc)
    finally:
        for key in keys:
            winreg.DeleteKey(winreg.HKEY_CURRENT_USER, key)
    assert (found.origin, found.version) == ("py launcher", "3.9")
    assert Path(found.python) == pc / "Python39" / "python.exe"
