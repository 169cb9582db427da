"""Process control that only Windows has: batch files, consoles, venv redirectors."""

import ctypes
import json
import os
import subprocess
import sys

import pytest

from tests.waiting import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="it needs Windows Python")

ON_WINE = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")


def not_on_wine(reason):
    return pytest.mark.skipif(ON_WINE, reason=reason)


def batch_around(folder, source):
    folder = folder / "my bot (été) & co"
    folder.mkdir()
    (folder / "bot.py").write_text(source)
    (folder / "run.cmd").write_text(f'@echo off\n"{sys.executable}" bot.py %*\npause\n')
    return folder


def test_a_batch_file_that_ends_in_pause_ends_with_its_programs_code(host, tmp_path):
    folder = batch_around(tmp_path, "raise SystemExit(7)")
    game = host.launch(folder, ["run.cmd"], repeats=False)
    assert wait_for(game.troubles, "the death")[0]["summary"] == "ended with code 7"


@pytest.mark.parametrize(
    "arguments",
    [
        ["a b", "", "x&echo pwned>pwned", "^|<>()", "!a!", "C:\\a b\\"],
        pytest.param(["50%", "%PATH%"], marks=not_on_wine("its cmd expands an expansion again")),
    ],
)
def test_the_arguments_of_a_batch_file_stay_text(host, tmp_path, arguments):
    folder = batch_around(tmp_path, "import json, sys; print(json.dumps(sys.argv[1:]))")
    game = host.launch(folder, ["run.cmd", *arguments], repeats=False)
    assert json.loads(game.wait_for_lines(1)[0]) == arguments
    game.wait_until(state="finished")
    assert not (folder / "pwned").exists()


def test_ctrl_c_reaches_the_program_inside_a_batch_file(host, tmp_path):
    source = (
        "import time\ntry:\n print('up')\n while True: time.sleep(0.05)\n"
        "except KeyboardInterrupt:\n print('saved')"
    )
    game = host.launch(batch_around(tmp_path, source), ["run.cmd"], stop_timeout=60)
    game.wait_for_lines(1)
    game.stop()
    assert "saved" in game.lines()
    assert not any("so it is killed" in note for note in game.lines("fleet"))


def test_no_console_pops_up_and_windows_are_not_told_to_hide(host, tmp_path):
    source = """
        import ctypes, struct
        kernel32, user32 = ctypes.windll.kernel32, ctypes.windll.user32
        print(bool(user32.IsWindowVisible(kernel32.GetConsoleWindow())))
        info = ctypes.create_string_buffer(104)
        kernel32.GetStartupInfoW(info)
        STARTF_USESHOWWINDOW = 1
        print(bool(struct.unpack_from("I", info, 60)[0] & STARTF_USESHOWWINDOW))
    """
    game = host.launch_python(tmp_path, source, repeats=False)
    console_shows, told_how_to_show = game.wait_for_lines(2)
    assert (console_shows, told_how_to_show) == ("False", "False")


@not_on_wine("there a child does not inherit the error mode")
def test_no_crash_dialog_can_hold_a_dead_process_open(host, tmp_path):
    source = "import ctypes; print(ctypes.windll.kernel32.GetErrorMode())"
    (mode,) = host.launch_python(tmp_path, source, repeats=False).wait_for_lines(1)
    assert int(mode) & 2  # SEM_NOGPFAULTERRORBOX


def test_a_game_with_no_console_is_seen_and_asked_to_close_its_window(host, tmp_path):
    (tmp_path / "game.py").write_text(
        "import os, sys, tkinter\n"
        "os.chdir(sys.prefix)\n"  # under Wine, Tcl looks for its library on the current drive
        "window = tkinter.Tk()\n"
        "window.update()\n"
        "print('visible', window.winfo_viewable())\n"
        "window.mainloop()\n"
        "print('closed')\n"
    )
    pythonw = os.path.join(os.path.dirname(sys.executable), "pythonw.exe")
    game = host.launch(tmp_path, [pythonw, "game.py"], stop_timeout=60)
    assert game.wait_for_lines(1) == ["visible 1"]
    game.stop()
    assert game.lines()[-1] == "closed"


def test_the_pid_in_a_venv_is_the_programs_and_not_the_redirectors(host, tmp_path):
    venv = tmp_path / "my venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", str(venv)], check=True)
    source = "import os, sys, time; print(os.getpid()); print(sys.prefix); time.sleep(600)"
    python = str(venv / "Scripts" / "python.exe")
    game = host.launch(tmp_path, [python, "-c", source], stop_timeout=0.1)
    pid, prefix = game.wait_for_lines(2)
    assert int(pid) == game.wait_until(state="running")["pid"]
    assert prefix == str(venv)
