"""The checks find what would fail on another host, as far as this PC can know it."""

import os
import socket

import pytest

from rlfleet.launchers.checks.fleet_checks import check

SERVER = "[server]\ncommand = '{python} play.py {port}'\n"
GROUP = "[clients.c]\ncount = 2\nhosts = ['vm1', 'vm2']\n"
PLAYERS = GROUP + "command = 'python play.py'\n"


@pytest.fixture
def problems(tmp_path):
    for name in ("play.py", "bots/bot.py", "bin/game.exe", "old/bot.py", "old.exe"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def problems(text, copy="ignore = ['old*']"):
        (tmp_path / "fleet.toml").write_text(f"{text}\n[copy]\n{copy}", encoding="utf-8")
        return check(tmp_path, os.environ, {"vm1": None, "vm2": None}).problems

    return problems


@pytest.mark.parametrize(
    "lines",
    [
        r"command = 'python -u bots\bot.py'",
        "command = 'bot.py'\ncwd = 'bots'",
        "command = '{python} ../play.py'\ncwd = 'bots'",
        r"command = 'bin\game'",
        "command = 'on-its-path'\npython = 'its-conda-environment'",
        r"command = 'C:\Python38\python.exe C:\bot\absent.py'",
        "command = 'python absent.py'\ncwd = 'C:/bot'",
        "command = 'python -m absent {server_url}'",
    ],
)
def test_what_is_copied_or_only_the_host_can_judge_passes(problems, lines):
    assert problems(SERVER + GROUP + lines) == []


@pytest.mark.parametrize(
    ("lines", "kind", "said"),
    [
        ("command = 'python paly.py'", "missing-script", "Did you mean play.py?"),
        (r"command = 'C:\py\python.exe absent.py'", "missing-script", "has no absent.py"),
        ("command = 'old/bot.py'", "missing-script", "left out"),
        ("command = 'python ../play.py'", "outside-copy", "outside the fleet's folder"),
        (r"command = 'bin\absent.exe'", "missing-program", "has no bin/absent.exe"),
        ("command = 'old.exe'", "missing-program", '"!old.exe"'),
        ("cwd = 'old'\ncommand = 'bot.py'", "missing-folder", "left out"),
        ("cwd = 'bot{index}'\ncommand = 'bot.py'", "missing-folder", "has no bot1"),
    ],
)
def test_what_the_copy_would_lack_is_one_error_for_its_group(problems, lines, kind, said):
    [problem] = problems(GROUP + lines)
    assert (problem.severity, problem.kind, problem.line) == ("error", kind, 4)
    assert said in problem.message


def test_a_file_that_is_taken_back_in_passes(problems):
    assert problems(GROUP + "command = 'old.exe'", "ignore = ['old*', '!old.exe']") == []


def test_a_folder_past_the_limit_is_an_error_only_if_it_is_copied(problems, tmp_path):
    (tmp_path / "film.bin").write_bytes(bytes(2**20 + 1))
    [problem] = problems(PLAYERS, "limit_mb = 1")
    assert (problem.severity, problem.kind) == ("error", "cannot-copy")
    assert "film.bin" in problem.message
    assert problems(PLAYERS + "cwd = 'C:/bot'", "limit_mb = 1") == []


@pytest.mark.parametrize(
    ("text", "key", "said"),
    [
        (PLAYERS.replace("vm2", "VM2"), "clients.c.hosts", 'Did you mean "vm2"?'),
        (PLAYERS.replace("vm2", "localhost"), "clients.c.hosts", 'Did you mean "local"?'),
        (SERVER + "host = 'big box'", "server.host", '`rlfleet host kit "big box" DIR`'),
    ],
)
def test_a_host_that_is_not_enrolled_is_an_error(problems, text, key, said):
    [problem] = problems(text)
    assert (problem.severity, problem.kind, problem.key) == ("error", "unknown-host", key)
    assert said in problem.message


def test_a_group_that_is_turned_off_needs_no_hosts(problems):
    assert problems(SERVER + "[clients.c]\ncommand = 'x'\nhosts = ['gone']\ncount = 0") == []


@pytest.mark.parametrize(
    ("text", "kind", "said"),
    [
        (PLAYERS + "[hosts.vm-1]", "unused-host", 'Did you mean "vm1"?'),
        (PLAYERS + "python = 'envs/rl'", "missing-python", "[hosts.NAME]"),
        (SERVER + GROUP + "command = 'x http://localhost:80'", "loopback-address", "{server_url}"),
        (GROUP + "command = 'x --at=127.0.0.1:80'", "loopback-address", "that host itself"),
        (
            SERVER.replace("{port}", "{port} --host {server_host}") + PLAYERS,
            "loopback-address",
            "tunnel = true",
        ),
        (
            PLAYERS + "[hosts.vm1]\nvm = { provider = 'vmware', name = 'x.vmx' }",
            "cannot-boot",
            "vm1",
        ),
    ],
)
def test_what_will_probably_not_work_is_a_warning(problems, text, kind, said):
    [problem] = problems(text)
    assert (problem.severity, problem.kind) == ("warning", kind)
    assert said in problem.message


def test_with_a_tunnel_loopback_is_no_mistake(problems):
    server = SERVER.replace("{port}", "{port} 127.0.0.1") + "tunnel = true\n"
    assert problems(server + GROUP + "command = 'x http://localhost:{port}'") == []


def test_the_port_of_a_remote_server_is_not_looked_for_on_this_pc(problems):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        assert problems(f"{SERVER}host = 'vm1'\nport = {holder.getsockname()[1]}") == []


def test_clients_on_this_pc_are_checked_though_their_server_is_elsewhere(problems):
    fleet = f"{SERVER}host = 'vm1'\n[clients.c]\n"
    assert problems(fleet + "command = '{python} -V'\ncwd = '{run_dir}'") == []
    [problem] = problems(fleet + "command = '{python} absent.py {server_url}'")
    assert problem.kind == "missing-script"
    [problem] = problems(fleet + "command = '{python}'\n[hosts.local]\ncwd = 'absent'")
    assert (problem.kind, problem.key) == ("missing-folder", "hosts.local.cwd")
