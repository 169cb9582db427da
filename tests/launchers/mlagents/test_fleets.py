"""The checks of an ML-Agents fleet's files, ports and run id."""

import codecs
import json
import os
import shutil
import socket
import venv

import pytest

from rlfleet.launchers.agent.training.run_id_folder import MARKER
from rlfleet.launchers.checks import port_checks
from rlfleet.launchers.mlagents.new_run_id import take_a_new_one
from rlfleet.launchers.mlagents.player_checks import fault_of
from rlfleet.launchers.ports import pick_port
from rlfleet.launchers.problems import FleetError
from tests.unity import TEMPLATE

BUILD = "config = 'config.yaml'\nplayer = 'Build/Game'\n"


def used(folder, run_id, by=None):
    (folder / "results" / run_id / "Catch").mkdir(parents=True)
    if by:
        (folder / "results" / run_id / MARKER).write_text(json.dumps({"version": 1, "fleet": by}))


@pytest.mark.parametrize(
    ("keys", "kind", "key"),
    [
        ("config = 'confg.yaml'\nplayer = 'Build/Game'", "missing-config", "config"),
        ("args = '--env Build/Gone'", "missing-player", "args"),
        ("num_envs = 2\nhost = 'vm'", "bad-value", "num_envs"),
        (BUILD + "args = '--run-id ..'", "bad-value", "args"),
        (BUILD + "args = '--results-dir ~/results'", "bad-value", "args"),
        (BUILD + "run_id = 'try-%USERNAME%'", "bad-value", "run_id"),
        (BUILD + "args = '--force'", "suspect-argument", "args"),
        (BUILD + "port = 65535\nnum_envs = 2", "bad-value", "port"),
        ("host = 'vm'\nplayer = 'Build/Gone.exe'", "missing-player", "player"),
        (BUILD + "host = 'vm'\n[copy]\nignore = ['*.demo']", "not-copied", "config"),
    ],
)
def test_a_mistake_is_told_at_the_key_that_leads_to_it(found, keys, kind, key):
    assert [(each.kind, each.key) for each in found(keys)] == [(kind, f"server.{key}")]


def test_backslashes_in_the_results_folder_are_for_windows_alone(found):
    keys = BUILD + "args = '--results-dir out\\runs'\n"
    assert [each.kind for each in found(keys)] == ([] if os.name == "nt" else ["bad-value"])
    assert found(keys + "host = 'vm'") == []


def test_what_only_another_host_has_is_left_to_it(found):
    assert found(BUILD + "host = 'vm'") == []
    assert found("host = 'vm'\nconfig = 'C:\\my.yaml'\nplayer = 'C:\\Game.exe'") == []


def test_recordings_count_from_cwd_and_not_from_the_config(found, folder):
    [problem] = found("cwd = 'Build'\nconfig = '../config.yaml'\nplayer = 'Game'")
    assert (problem.kind, problem.file) == ("demo-missing", str(folder / "config.yaml"))
    assert str(folder / "Build" / "expert.demo") in problem.message


@pytest.mark.parametrize(
    ("file", "player", "windows", "said"),
    [
        ("A/Game.exe", "A/Game", True, None),
        ("A/Game.exe", "A", True, None),
        ("A/UnityCrashHandler64.exe", "A", True, "is a folder"),
        ("A/Game.x86_64", "A/Game.x86_64", False, None),
        ("A/Game.x86_64", "A", False, "Name Game.x86_64 in it"),
        ("A/Game.exe", "A/Game.exe", False, "for another system"),
        ("A/Game.bat", "A/Game.bat", True, "only an .exe"),
        ("A/Game.exe", "A/Gaem.exe", True, "Did you mean Game.exe?"),
        ("my.apps/Game.exe", "my.apps/Game.exe", True, "Rename it"),
    ],
)
def test_a_build_is_looked_for_as_mlagents_does(tmp_path, file, player, windows, said):
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).touch(0o755)
    fault = fault_of(player, tmp_path, windows)
    assert said in fault if said else fault is None


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permission")
def test_a_build_that_lost_its_permission_is_named(tmp_path):
    (tmp_path / "Game.x86_64").touch(0o644)
    assert "chmod +x" in fault_of("Game", tmp_path)


def test_a_taken_port_counts_where_the_trainer_would_use_it(found, monkeypatch):
    first = pick_port(2)
    monkeypatch.setattr(port_checks, "_EDITORS_PORT", first + 1)
    with socket.create_server(("127.0.0.1", first + 1)):
        [problem] = found("")
        assert problem.kind == "port-in-use"
        assert "the Editor calls no other port" in problem.message
        players = "[clients.a]\ncommand = '{python} -c 0 --mlagents-port {port}'\ncount = 2"
        assert found(players) == []
        assert [each.key for each in found(f"port = {first}\n{players}")] == ["server.port"]
        assert found(BUILD + f"port = {first}") == []
        [problem] = found(BUILD + f"args = '--base-port {first} --num-envs 2'")
        assert (problem.kind, problem.key) == ("port-in-use", "server.args")


def test_players_that_get_a_python_without_mlagents_are_warned_of(found, folder):
    venv.create(folder / "bare", symlinks=os.name != "nt")
    (folder / "packages" / "mlagents_envs").mkdir(parents=True)
    (folder / "own.py").write_text("import socket\n")
    shutil.copy(TEMPLATE / "player.py", folder)

    def of(script, keys=""):
        command = f"command = 'python {script} --mlagents-port {{port}}'"
        return found(f"[clients.a]\n{command}\ncount = 2\npython = 'bare'\n{keys}")

    [problem] = of("player.py")
    assert (problem.severity, problem.key) == ("warning", "clients.a.python")
    assert "has no mlagents_envs" in problem.message
    assert of("player.py", "env = { PYTHONPATH = 'packages' }") == of("own.py") == []


def test_only_a_run_id_that_others_have_used_is_a_conflict(found, folder):
    used(folder, "ours", by="ours")
    used(folder, "theirs", by="theirs")
    used(folder, "stock")
    (folder / "results" / "empty").mkdir()
    for keys in ("run_id = 'ours'", "run_id = 'empty'", "args = '--run-id stock --resume'"):
        assert found(BUILD + keys) == []
    for keys in ("run_id = 'theirs'", "args = '--run-id stock --env-args --resume'"):
        [problem] = found(BUILD + keys)
        assert (problem.severity, problem.kind) == ("error", "run-id-conflict")
        assert all(way in problem.message for way in ("--resume", "`run_id`", "--fresh"))


def test_a_new_run_id_is_free_and_changes_nothing_else(folder):
    for run_id in ("try-2", "try-3"):
        used(folder, run_id)
    text = '# Émile\r\n[server]\r\nkind = "mlagents"\r\nrun_id = "try-2"  # why\r\n\r\n# end\r\n'
    (folder / "fleet.toml").write_bytes(codecs.BOM_UTF8 + text.encode())
    assert take_a_new_one(folder / "fleet.toml") == "try-4"
    edited = text.replace("try-2", "try-4")
    assert (folder / "fleet.toml").read_bytes() == codecs.BOM_UTF8 + edited.encode()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_new_run_id_keeps_the_files_encoding_and_its_neighbours(folder, encoding):
    text, path = '# Émile\r\n[server]\nkind = "mlagents"\nrun_id = "a"\n', folder / "fleet.toml"
    path.write_bytes(text.encode(encoding))
    (folder / "fleet.toml.new").write_text("the user's")
    take_a_new_one(path)
    assert path.read_bytes() == text.replace('"a"', '"a-2"').encode(encoding)
    assert (folder / "fleet.toml.new").read_text() == "the user's"


def test_a_read_only_file_is_given_no_new_run_id(written):
    path = written("run_id = 'a'")
    path.chmod(0o444)
    with pytest.raises(FleetError, match=r'read-only.*Write `run_id = "a-2"`'):
        take_a_new_one(path)
    assert "'a'" in path.read_text()


def test_a_new_run_id_is_added_to_a_table_that_has_none(written):
    path = written("config = 'C:\\my.yaml'\n\n# Players\n[clients.a]\ncommand = 'x'")
    assert take_a_new_one(path) == "My-game-2"
    assert take_a_new_one(path) == "My-game-3"
    assert "# Players\n[clients.a]" in path.read_text()


def test_a_run_id_in_args_is_left_to_the_user(written):
    with pytest.raises(FleetError, match='Change it there, such as to "a-2"'):
        take_a_new_one(written("args = '--run-id a'"))
