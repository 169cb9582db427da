"""A command becomes the right program, in the right environment."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from rlfleet.launchers.agent.programs import conda_scripts
from rlfleet.launchers.agent.programs.own_installation import own_python, user_environment
from rlfleet.launchers.agent.programs.program import LaunchError, resolve
from rlfleet.launchers.agent.statement import Launch

WINDOWS = sys.platform == "win32"
BIN = "Scripts" if WINDOWS else "bin"
EXE = ".exe" if WINDOWS else ""
OUR_CONDA = [p for p in Path(os.__file__).resolve().parents if (p / "conda-meta").is_dir()]
TELL = "import json, os, sys; print(json.dumps({'prefix': sys.prefix, 'env': dict(os.environ)}))"

on_windows = pytest.mark.skipif(not WINDOWS, reason="Windows only")
on_posix = pytest.mark.skipif(WINDOWS, reason="POSIX only")

ALWAYS_SET = {
    "PYTHONUNBUFFERED": "1",
    "PYTHONIOENCODING": "utf-8",
    **({"FOR_DISABLE_CONSOLE_CTRL_HANDLER": "1"} if WINDOWS else {}),
}


def bare(*path, **more):
    """An environment with only what the system needs, and these folders on PATH."""
    kept = {k: os.environ[k] for k in ("SYSTEMROOT", "COMSPEC", "PATHEXT") if k in os.environ}
    return {**kept, "PATH": os.pathsep.join(map(str, path)), **more}


def launch(folder, *command, **settings):
    return Launch([str(word) for word in command], str(folder), **settings)


def output_of(program):
    return subprocess.run(
        program.argv,
        cwd=program.cwd,
        env=program.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    ).stdout


def program_at(path):
    """A file that passes for a program, for tests that only look it up."""
    path = Path(str(path) + EXE)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("#!/bin/sh\n")
    path.chmod(0o755)
    return str(path)


def conda_at(prefix, script=None):
    """The layout of a conda environment; returns its interpreter."""
    (prefix / "conda-meta").mkdir(parents=True)
    (prefix / "Library" / "bin").mkdir(parents=True)
    if script:
        scripts = prefix / "etc" / "conda" / "activate.d"
        scripts.mkdir(parents=True)
        (scripts / ("pkg.bat" if WINDOWS else "pkg.sh")).write_text(script + "\n")
    return program_at(prefix / "python" if WINDOWS else prefix / "bin" / "python")


@pytest.fixture(scope="module")
def real_venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("envs") / "my vénv"
    venv.create(str(folder), symlinks=not WINDOWS)
    return folder


@pytest.fixture
def ours(tmp_path, monkeypatch):
    """A venv that RL Fleet believes itself to be installed in."""
    prefix = tmp_path / "ours"
    program_at(prefix / BIN / "python")
    (prefix / "pyvenv.cfg").write_text("")
    monkeypatch.setattr(sys, "prefix", str(prefix))
    return prefix


def test_our_venv_and_our_qt_are_taken_out_and_the_users_variables_stay(ours, tmp_path):
    site = ours / "lib" / "site-packages"
    theirs = {
        "PATH": str(tmp_path / "tools"),
        "PYTHONPATH": str(tmp_path / "code"),
        "QT_SCALE_FACTOR": "2",
        "QML_IMPORT_PATH": str(tmp_path / "qml"),
        "RLFLEET_HOME": str(tmp_path),
        "NOTES": str(site),
    }
    mixed = {
        **theirs,
        "PATH": os.pathsep.join([str(site / "PySide6"), str(ours / BIN), theirs["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(site), theirs["PYTHONPATH"]]),
        "PYTHONHOME": str(ours),
        "VIRTUAL_ENV": str(ours),
        "QT_PLUGIN_PATH": str(site / "PySide6" / "plugins"),
        "__PYVENV_LAUNCHER__": str(ours / BIN / "python"),
        "RLFLEET_HEARTBEAT_FILE": "beat",
        "RLFLEET_SERVER_URL": "http://127.0.0.1:1",
    }
    assert user_environment(mixed) == theirs
    assert user_environment(theirs) == theirs


def test_the_users_own_venv_stays_active(ours, real_venv):
    active = bare(real_venv / BIN, VIRTUAL_ENV=str(real_venv))
    assert user_environment(active) == active


def test_our_conda_environment_is_deactivated(tmp_path, monkeypatch):
    prefix = tmp_path / "ours"
    python = conda_at(prefix)
    monkeypatch.setattr(sys, "prefix", str(prefix))
    theirs = bare(tmp_path / "condabin", CONDA_EXE="conda")
    active = resolve(launch(tmp_path, python), theirs).env
    active["SSL_CERT_FILE"] = str(prefix / "Library" / "ssl" / "cacert.pem")
    assert active["CONDA_PREFIX"] == str(prefix)
    assert user_environment(active) == {
        **theirs,
        **ALWAYS_SET,
    }


def test_a_shared_python_that_we_are_installed_in_stays_on_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert user_environment(bare(tmp_path / BIN)) == bare(tmp_path / BIN)


@on_windows
def test_names_of_variables_ignore_case(ours, tmp_path):
    env = user_environment({"Path": f"{str(ours / BIN).upper()}\\;C:\\x", "Virtual_Env": str(ours)})
    assert env == {"PATH": "C:\\x"}
    tool = program_at(tmp_path / "tool")
    assert resolve(launch(tmp_path, tool, env={"path": "%Path%;C:\\y"}), env).env["PATH"] == (
        "C:\\x;C:\\y"
    )


def test_our_interpreter_is_the_one_with_a_console(tmp_path, monkeypatch):
    console = program_at(tmp_path / "python")
    monkeypatch.setattr(sys, "executable", program_at(tmp_path / "pythonw"))
    assert own_python() == console


def test_the_python_placeholder_is_our_interpreter(tmp_path):
    program = resolve(
        launch(tmp_path, "{python}", "--with={python}", env={"P": "{python}"}), bare()
    )
    assert program.argv == [sys.executable, f"--with={sys.executable}"]
    assert program.env["P"] == program.interpreter == sys.executable
    assert "VIRTUAL_ENV" not in program.env


def test_python_output_is_unbuffered_utf8(tmp_path):
    code = "import os; print('\\u00e9\\u2713', end=''); os._exit(0)"
    program = resolve(launch(tmp_path, "{python}", "-c", code), bare(PYTHONIOENCODING="ascii"))
    assert output_of(program).decode() == "é✓"


def test_a_bare_python_is_the_users_and_never_ours(ours, tmp_path):
    with pytest.raises(LaunchError, match="no Python of yours"):
        resolve(launch(tmp_path, "python"), bare(ours / BIN))
    theirs = program_at(tmp_path / "theirs" / "python3")
    assert resolve(launch(tmp_path, "python"), bare(ours / BIN, tmp_path / "theirs")).argv == [
        theirs
    ]


@on_windows
def test_the_py_launcher_stands_in_for_python(tmp_path):
    py = program_at(tmp_path / "windows" / "py")
    assert resolve(launch(tmp_path, "python"), bare(tmp_path / "windows")).interpreter == py


def test_the_store_stub_is_named_and_passed_over(tmp_path):
    apps, real = tmp_path / "WindowsApps", tmp_path / "real"
    alias, python = program_at(apps / "python"), program_at(real / "python")
    with pytest.raises(LaunchError, match="Microsoft Store"):
        resolve(launch(tmp_path, "python"), bare(apps))
    assert resolve(launch(tmp_path, "python"), bare(apps, real)).argv == [python]
    (apps / "PythonSoftwareFoundation.Python.3.11_qbz5n2kfra8p0").mkdir()
    assert resolve(launch(tmp_path, "python"), bare(apps, real)).argv == [alias]


@pytest.mark.parametrize("named", ["folder", "interpreter"])
def test_a_venv_is_activated_in_the_place_of_another(real_venv, tmp_path, named):
    python = real_venv if named == "folder" else real_venv / BIN / ("python" + EXE)
    other = tmp_path / "other"
    env = bare(other / BIN, tmp_path, VIRTUAL_ENV=str(other), PYTHONHOME=str(other))
    (tmp_path / "tell.py").write_text(TELL)
    program = resolve(launch(tmp_path, "tell.py", python=str(python)), env)
    told = json.loads(output_of(program))
    assert told["prefix"] == told["env"]["VIRTUAL_ENV"] == str(real_venv)
    path = program.env["PATH"].split(os.pathsep)
    assert (path[0], path[-1]) == (str(real_venv / BIN), str(tmp_path))
    assert str(other / BIN) not in path


def test_a_venv_whose_python_is_gone_is_named(tmp_path):
    program_at(tmp_path / "v" / BIN / "python")
    (tmp_path / "v" / "pyvenv.cfg").write_text(f"home = {tmp_path / 'uninstalled'}\n")
    with pytest.raises(LaunchError, match="uninstalled, which is gone") as caught:
        resolve(launch(tmp_path, "python", python="v"), bare())
    assert caught.value.key == "python"


def test_a_bare_python_is_the_chosen_interpreter_whatever_that_is_called(tmp_path):
    program_at(tmp_path / "usr" / "python")
    chosen = program_at(tmp_path / "usr" / "python3.8")
    program = resolve(launch(tmp_path, "python", python="python3.8"), bare(tmp_path / "usr"))
    assert program.argv == [chosen]


def test_a_conda_environment_is_found_by_name_and_activated(tmp_path):
    prefix = tmp_path / "my hôme & co" / "miniconda3" / "envs" / "rl"
    script = (
        'set "DATA=%CONDA_PREFIX%-data"\nset OLD='
        if WINDOWS
        else 'export DATA="$CONDA_PREFIX-data"; unset OLD'
    )
    python = conda_at(prefix, script)
    (prefix / "conda-meta" / "state").write_text('{"env_vars": {"SEED": "7", "LEVEL": "1"}}')
    tool = program_at(prefix / ("Library/bin" if WINDOWS else "bin") / "tool")
    home = str(prefix.parents[2])
    env = bare(HOME=home, USERPROFILE=home, OLD="1", LINES_OF_TEXT="a\nb=c")

    program = resolve(launch(tmp_path, "tool", python="rl", env={"LEVEL": "2"}), env)

    assert (program.argv, program.interpreter) == ([tool], python)
    assert {k: v for k, v in program.env.items() if env.get(k) != v and k != "PATH"} == {
        "CONDA_PREFIX": str(prefix),
        "CONDA_DEFAULT_ENV": "rl",
        "CONDA_SHLVL": "1",
        "DATA": f"{prefix}-data",
        "SEED": "7",
        "LEVEL": "2",
        **ALWAYS_SET,
    }
    assert "OLD" not in program.env
    with pytest.raises(LaunchError, match=r'called "lr".*environments are: .*rl'):
        resolve(launch(tmp_path, "python", python="lr"), env)


def test_activation_scripts_run_once_for_many_attempts(tmp_path):
    runs = tmp_path / "runs.txt"
    python = conda_at(tmp_path / "env", f'echo ran>> "{runs}"')
    for index in range(3):
        program = resolve(launch(tmp_path, python, env={"INDEX": str(index)}), bare())
        assert program.env["CONDA_PREFIX"] == str(tmp_path / "env")
    assert runs.read_text().split() == ["ran"]


def test_an_activation_script_that_exits_is_reported(tmp_path):
    conda_at(tmp_path / "env", "exit 3")
    with pytest.raises(LaunchError, match="ended the shell"):
        resolve(launch(tmp_path, "python", python="env"), bare())


def test_an_activation_script_that_hangs_is_given_up_on(tmp_path, monkeypatch):
    monkeypatch.setattr(conda_scripts, "SCRIPT_TIMEOUT", 0.3)
    conda_at(tmp_path / "env", ":again\ngoto again" if WINDOWS else "/bin/sleep 30")
    with pytest.raises(LaunchError, match=r"did not end within 0\.3 s"):
        resolve(launch(tmp_path, "python", python="env"), bare())


@pytest.mark.skipif(not OUR_CONDA, reason="these tests do not run on a Python of conda's")
def test_a_real_conda_python_that_a_command_names_is_activated(tmp_path):
    prefix = OUR_CONDA[0]
    python = prefix / ("python.exe" if WINDOWS else "bin/python")
    code = "import ssl, sqlite3; " + TELL
    env = json.loads(output_of(resolve(launch(tmp_path, python, "-c", code), bare())))["env"]
    assert env["CONDA_PREFIX"] == str(prefix)
    assert str(prefix / ("Library/bin" if WINDOWS else "bin")) in env["PATH"].split(os.pathsep)


def test_a_program_is_looked_up_on_the_childs_path_and_in_its_folder(tmp_path):
    on_path, beside = program_at(tmp_path / "tools" / "game"), program_at(tmp_path / "bot")
    settings = {"PATH": "tools" + os.pathsep + ("%PATH%" if WINDOWS else "$PATH")}
    program = resolve(launch(tmp_path, "game", "-x", env=settings), bare("inherited"))
    assert (program.argv, program.interpreter) == ([on_path, "-x"], None)
    assert program.env["PATH"] == f"tools{os.pathsep}inherited"
    assert resolve(launch(tmp_path, "bot"), bare()).argv == [beside]
    assert resolve(launch(tmp_path / "tools", "../bot"), bare()).argv == [beside]


@on_windows
def test_a_batch_file_is_found_without_its_ending_and_other_scripts_are_refused(tmp_path):
    for name in ("play.bat", "play", "set up.ps1"):
        (tmp_path / name).write_text("echo hi\n")
    assert resolve(launch(tmp_path, "play"), bare()).argv == [str(tmp_path / "play.bat")]
    with pytest.raises(LaunchError, match="not a program that Windows can start"):
        resolve(launch(tmp_path, "set up.ps1"), bare())


@on_posix
@pytest.mark.parametrize(
    ("name", "content", "mode", "said"),
    [
        ("run.sh", b"#!/bin/sh\n", 0o644, "chmod"),
        ("run.sh", b"#!/bin/sh\r\n", 0o755, "Windows line endings"),
        ("run.sh", b"#!/gone/python -u\n", 0o755, "/gone/python, which does not exist"),
        ("run.sh", b"echo hi\n", 0o755, "does not say what runs it"),
        ("run.bat", b"echo hi\n", 0o755, "only on Windows"),
    ],
)
def test_a_file_that_cannot_be_executed_is_explained(tmp_path, name, content, mode, said):
    (tmp_path / name).write_bytes(content)
    (tmp_path / name).chmod(mode)
    with pytest.raises(LaunchError, match=said):
        resolve(launch(tmp_path, f"./{name}"), bare())


@pytest.mark.parametrize(
    ("folder", "command", "python", "key", "said"),
    [
        (".", "absent", None, "command", "nor on PATH"),
        (".", "empty/absent", None, "command", "does not exist"),
        (".", "empty", None, "command", "is a folder"),
        ("absent", "{python}", None, "cwd", "does not exist"),
        (".", "python", "./absent", "python", "no interpreter, venv or conda"),
        (".", "python", "./empty", "python", "no Python in"),
    ],
)
def test_what_is_missing_is_named(tmp_path, folder, command, python, key, said):
    (tmp_path / "empty").mkdir()
    with pytest.raises(LaunchError, match=said) as caught:
        resolve(launch(tmp_path / folder, command, python=python), bare())
    assert caught.value.key == key


def test_a_relative_path_with_backslashes_is_found_on_every_system(tmp_path):
    game = program_at(tmp_path / "bin" / "game")
    (tmp_path / "bin" / "bot.py").write_text("import sys; print(sys.argv[1])")
    assert resolve(launch(tmp_path, r".\bin\game"), bare()).argv == [game]
    program = resolve(launch(tmp_path, "{python}", r"bin\bot.py", r"bin\other.py"), os.environ)
    assert output_of(program).strip() == rb"bin\other.py"


def test_the_token_and_the_address_of_another_fleets_server_are_not_inherited():
    outer = {"RLFLEET_SERVER_TOKEN": "secret", "RLFLEET_LISTEN_HOST": "0.0.0.0", "MINE": "1"}
    assert user_environment(outer) == {"MINE": "1"}


@pytest.mark.parametrize(
    "cwd", ["/opt/absent"] if WINDOWS else ["C:\\bot", "d:/bot", "\\\\pc\\bot"]
)
def test_a_folder_of_another_system_is_called_that(cwd):
    theirs = "Linux" if WINDOWS else "Windows"
    with pytest.raises(LaunchError) as caught:
        resolve(launch(cwd, "{python}"), bare())
    assert f"folder {cwd} is a {theirs} path" in str(caught.value)


@pytest.mark.skipif(not WINDOWS, reason="only Windows has these folders")
@pytest.mark.parametrize("msys2", ["ucrt64", "clang64", "mingw64", "clangarm64"])
def test_a_conda_environment_brings_the_folder_of_its_msys2(tmp_path, msys2):
    conda_at(tmp_path / "env")
    tool = program_at(tmp_path / "env" / "Library" / msys2 / "bin" / "tool")
    assert resolve(launch(tmp_path, "tool", python="env"), bare()).argv == [tool]
