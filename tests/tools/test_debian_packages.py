"""What the system lacks is installed where the rights allow, and otherwise asked for exactly."""

import os
import shutil
import sys

import pytest

from rlfleet.app.cli import display
from tools.bootstrap import system
from tools.bootstrap.console import SetupError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Debian's tools")

LINE = "sudo apt-get update && sudo apt-get install libabsent1\n"


@pytest.fixture
def debian(tmp_path, monkeypatch):
    """Puts stand-ins for the system's tools on PATH, and returns the file where apt-get logs."""
    for name in ("bash", "env", "true"):
        os.symlink(shutil.which(name), tmp_path / name)
    monkeypatch.setenv("PATH", str(tmp_path))
    libraries = {"libc.so.6": "libc6", "libabsent.so.1": "libabsent1"}
    monkeypatch.setattr(system, "QT_LIBRARIES", libraries)

    def arrange(user, sudo="exit 1", apt="exit 0"):
        log = tmp_path / "apt.log"
        log.touch()
        scripts = {
            "id": f"echo {user}",
            "sudo": sudo,
            "dpkg-query": "exit 1",
            "apt-get": f'echo "$@" >>"{log}"; {apt}',
        }
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        return log

    return arrange


@pytest.mark.parametrize("rights", [{"user": 0}, {"user": 1000, "sudo": 'shift; exec "$@"'}])
def test_missing_libraries_are_installed_by_root_or_by_a_sudo_without_password(
    debian, rights, capfd
):
    log = debian(**rights)

    system.provide_qt_libraries()

    assert log.read_text().endswith("install -y --no-install-recommends libabsent1\n")
    assert LINE not in capfd.readouterr().err


def test_without_the_rights_the_line_to_run_is_printed_and_the_launch_goes_on(debian, capfd):
    log = debian(user=1000)

    system.provide_qt_libraries()

    assert log.read_text() == ""
    assert LINE in capfd.readouterr().err


def test_an_apt_get_that_fails_does_not_stop_the_launch(debian, capfd):
    debian(user=0, apt="exit 100")

    system.provide_qt_libraries()

    assert LINE in capfd.readouterr().err


def test_a_python_without_ensurepip_asks_for_all_that_is_missing_at_once(
    debian, capfd, monkeypatch
):
    debian(user=1000)
    monkeypatch.setitem(sys.modules, "ensurepip", None)

    with pytest.raises(SetupError):
        system.provide_venv_module()

    packages = f"python3.{sys.version_info.minor}-venv libabsent1"
    assert f"apt-get install {packages}\n" in capfd.readouterr().err


def test_the_tests_are_refused_only_if_what_is_missing_keeps_qt_from_loading(debian, tmp_path):
    system.require_qt(sys.executable)

    fails = tmp_path / "python"
    fails.write_text("#!/bin/sh\nexit 1\n")
    fails.chmod(0o755)
    with pytest.raises(SetupError, match="cannot load Qt"):
        system.require_qt(fails)


def test_the_command_line_asks_for_the_packages_that_set_up_installs():
    assert sorted(display.DEBIAN_PACKAGES.split()) == sorted(system.QT_LIBRARIES.values())
