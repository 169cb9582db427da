"""The checks find what would fail at launch."""

import contextlib
import os
import socket
import subprocess
import sys

import psutil
import pytest

from rlfleet.launchers.agent.programs.own_installation import user_environment
from rlfleet.launchers.agent.programs.program import resolve
from rlfleet.launchers.checks.fleet_checks import check
from rlfleet.launchers.fleet_file.reading import load
from rlfleet.launchers.planning import make_plan
from rlfleet.launchers.ports import pick_port

ENVIRONMENT = user_environment(os.environ)
LISTENER = """\
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("listening")
sys.stdin.read()
"""


@pytest.fixture
def checked(tmp_path):
    def checked(text):
        (tmp_path / "train.py").touch()
        (tmp_path / "fleet.toml").write_text(text, encoding="utf-8")
        return check(tmp_path, ENVIRONMENT)

    return checked


@pytest.fixture
def names_holders():
    with socket.create_server(("127.0.0.1", 0)), contextlib.suppress(OSError, RuntimeError):
        if any(connection.pid == os.getpid() for connection in psutil.net_connections("tcp")):
            return
    pytest.skip("this system does not tell who holds a port")


def on_port(port):
    return f"[server]\ncommand = '{{python}} train.py {{port}}'\nport = {port}\n"


def test_a_sound_fleet_passes_and_each_interpreter_is_told(checked, tmp_path):
    game = tmp_path / "game.exe"
    game.write_text("#!/bin/sh\n")
    game.chmod(0o755)
    findings = checked(on_port(pick_port()) + "[clients.c]\ncommand = 'game.exe'\ncwd = '.'")
    assert (findings.ok, findings.problems) == (True, [])
    assert findings.interpreters == {"server": sys.executable, "c-1@local": None}


@pytest.mark.parametrize(
    "command", ["-m absent", "-uc absent", "-X utf8 -W error -u train.py absent.py", "-V"]
)
def test_pythons_own_options_are_not_taken_for_a_script(checked, command):
    assert checked(f"[server]\ncommand = '{{python}} {command}'").problems == []


@pytest.mark.parametrize(
    ("lines", "kind", "said"),
    [
        ("command = 'no-such-game'", "missing-program", "nor on PATH"),
        ("command = ['python train.py']", "missing-program", "items of their own"),
        ("command = 'SEED=1 python train.py'", "missing-program", "`env`"),
        ("command = './my game/a.exe -x'", "missing-program", '"./my game/a.exe"'),
        ("command = '{python} -u trian.py'", "missing-script", "Did you mean train.py?"),
        ("command = '{python} my game/a.exe'", "missing-script", "double quotes"),
        ("cwd = 'absent'\ncommand = '{python}'", "missing-folder", "absent does not exist"),
        ("cwd = '{run_dir}/a'\ncommand = '{python}'", "missing-folder", "{run_dir}"),
        ("python = 'no-such-env'\ncommand = 'python'", "missing-python", "no-such-env"),
        ("hosts = ['vm1']\ncommand = 'only-on-the-vm'", "unknown-host", '"vm1" is not enrolled'),
        ("command = '{python} train.py {port}'", "placeholder", "no [server]"),
        ("cuont = 1\ncommand = '{python}'", "unknown-key", "`count`"),
    ],
)
def test_what_would_fail_is_one_error_for_its_group(checked, tmp_path, lines, kind, said):
    (tmp_path / "my game").mkdir()
    (tmp_path / "my game" / "a.exe").touch()
    findings = checked(f"[clients.c]\ncount = 3\n{lines}")
    [problem] = findings.problems
    assert (findings.ok, problem.kind, problem.line) == (False, kind, 3)
    assert said in problem.message


def test_each_clients_own_folder_is_checked(checked, tmp_path):
    (tmp_path / "copy1").mkdir()
    [problem] = checked(
        "[clients.c]\ncount = 2\ncommand = '{python}'\ncwd = 'copy{index}'"
    ).problems
    assert "copy2" in problem.message


@pytest.mark.parametrize(
    ("argument", "said"),
    [("{server-url}", "{server_url}?"), ("\u2013seed", "dash"), ("data\\train", "backslash")],
)
def test_a_suspect_argument_is_only_a_warning(checked, argument, said):
    findings = checked(f'[server]\ncommand = ["{{python}}", "train.py", "{argument}", "{{lr}}"]')
    [problem] = findings.problems
    assert (findings.ok, problem.severity, problem.line) == (True, "warning", 2)
    assert said in problem.message


@pytest.mark.parametrize("name", ["model.py", "expert.demo", "config.yaml"])
def test_other_kinds_of_file_are_refused(tmp_path, name):
    (tmp_path / name).write_text("x = 1")
    findings = check(tmp_path / name, ENVIRONMENT)
    assert (findings.fleet, findings.ok) == (None, False)
    assert "only fleet files" in findings.problems[0].message


@pytest.mark.parametrize("listens", [True, False])
def test_a_taken_port_is_an_error(checked, listens):
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        if listens:
            holder.listen()
        [problem] = checked(on_port(holder.getsockname()[1])).problems
    assert (problem.severity, problem.kind, problem.line) == ("error", "port-in-use", 3)


def test_the_holder_of_a_port_is_named(checked, names_holders):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        [problem] = checked(on_port(holder.getsockname()[1])).problems
    assert f"{psutil.Process().name()} (pid {os.getpid()})" in problem.message


def test_a_port_with_only_closed_connections_is_free(checked):
    port = pick_port()
    with socket.socket() as listener:  # without SO_REUSEADDR, so Linux refuses the next bind
        listener.bind(("127.0.0.1", port))
        listener.listen()
        with socket.create_connection(("127.0.0.1", port)) as client:
            listener.accept()[0].close()
            assert client.recv(1) == b""
    assert checked(on_port(port)).problems == []


def test_a_fleets_own_server_is_a_warning_and_anothers_an_error(checked, tmp_path, names_holders):
    port = pick_port()
    path = tmp_path / "first" / "fleet.toml"
    path.parent.mkdir()
    path.write_text(on_port(port))
    (path.parent / "train.py").write_text(LISTENER)
    program = resolve(make_plan(load(path), path, tmp_path, []).server.launch, ENVIRONMENT)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(program.argv, cwd=program.cwd, env=program.env, **pipes) as server:
        assert server.stdout.readline()
        own, other = check(path, ENVIRONMENT), checked(on_port(port))
    assert (own.ok, [problem.kind for problem in own.problems]) == (True, ["port-in-use"])
    assert not other.ok
    assert f"of the running fleet {path}" in other.problems[0].message
