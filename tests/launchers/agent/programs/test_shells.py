"""What `cmd` and Windows PowerShell are handed."""

import os

import pytest

from rlfleet.launchers.agent.programs.program import resolve
from rlfleet.launchers.agent.programs.shells import by_drive_letter, for_windows_powershell
from rlfleet.launchers.agent.statement import Launch

SHARES = {"Y:": r"\\nas\work\games", "Z:": r"\\VBoxSvr\share"}
OWN_MODULES = r"C:\Program Files\WindowsPowerShell\Modules;D:\mine"
on_windows = pytest.mark.skipif(os.name != "nt", reason="it needs Windows Python")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (r"\\vboxsvr\SHARE\Bot\run.cmd", r"Z:\Bot\run.cmd"),
        (r"\\VBoxSvr\share", "Z:\\"),
        (r"\\nas\work\games\one", r"Y:\one"),
        (r"\\nas\work\games-2", r"\\nas\work\games-2"),
        (r"C:\fleet", r"C:\fleet"),
    ],
)
def test_a_share_is_named_by_the_drive_that_leads_to_it(path, expected):
    assert by_drive_letter(path, SHARES) == expected


@on_windows
def test_a_share_that_no_drive_leads_to_keeps_its_name():
    assert by_drive_letter(r"\\unmapped\share\bot") == r"\\unmapped\share\bot"


def test_windows_powershell_gets_no_modules_of_powershell_7(tmp_path):
    (tmp_path / "pwsh.exe").touch()
    theirs = rf"C:\Users\me\Documents\PowerShell\Modules;{tmp_path / 'Modules'}"
    env = for_windows_powershell({"PSMODULEPATH": f"{theirs};{OWN_MODULES}", "OTHER": "1"})
    assert env == {"PSMODULEPATH": OWN_MODULES, "OTHER": "1"}


@on_windows
@pytest.mark.parametrize(("program", "keeps_them"), [("powershell", False), ("pwsh", True)])
def test_only_windows_powershell_is_started_without_them(tmp_path, program, keeps_them):
    (tmp_path / f"{program}.exe").touch()
    inherited = rf"C:\Program Files\PowerShell\Modules;{OWN_MODULES}"
    launch = Launch(command=[program], cwd=str(tmp_path))
    env = resolve(launch, {"PSModulePath": inherited}).env
    assert env["PSMODULEPATH"] == (inherited if keeps_them else OWN_MODULES)
