"""The Hyper-V script runs in a real PowerShell, where a stand-in module has the cmdlets."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from rlfleet.launchers.vms.machine import VmError
from rlfleet.launchers.vms.machines import look_up

PWSH = os.environ.get("RLFLEET_TEST_PWSH") or shutil.which("pwsh")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="the real module may be found first"),
    pytest.mark.skipif(not PWSH, reason="needs PowerShell (pwsh) on PATH"),
]


@pytest.fixture(autouse=True)
def powershell(hypervisors, monkeypatch, tmp_path):
    (hypervisors.bin / "powershell").write_text(
        f'#!/bin/sh\nPATH=/usr/bin:/bin exec {shlex.quote(PWSH)} "$@"\n'
    )
    monkeypatch.setenv("PSModulePath", str(Path(__file__).parent))
    monkeypatch.setenv("STAND_IN_VMS", str(hypervisors.folder))
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):  # it writes there
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")


def test_the_cmdlets_boot_and_reset_the_one_vm(hypervisors):
    vm = hypervisors.add("hyperv", 'it\'s [a] "$(exit)" 游戏*')
    other = hypervisors.add("hyperv", "other")

    look_up(vm.planned()).boot()
    look_up(vm.planned()).reset()

    assert (vm["events"], other["events"]) == (["boot", "reset"], [])


def test_a_cmdlets_error_comes_without_powershells_trimmings(hypervisors):
    vm = hypervisors.add("hyperv", state="paused")
    vm.change(refusal="Nicht genügend Speicher")

    with pytest.raises(VmError) as error:
        look_up(vm.planned()).boot()

    assert str(error.value) == "'game' failed to start. Nicht genügend Speicher"


def test_missing_cmdlets_are_explained(hypervisors, monkeypatch):
    monkeypatch.delenv("PSModulePath")

    with pytest.raises(VmError, match="cmdlets are not installed"):
        look_up(hypervisors.add("hyperv").planned())
