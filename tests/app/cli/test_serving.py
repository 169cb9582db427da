"""`rlfleet serve` and `rlfleet export`, with the real server."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec

import psutil
import pytest

from rlfleet.app.cli.main import main
from rlfleet.client import PolicyClient
from rlfleet.controller.home import Home
from rlfleet.controller.stored.served import Served
from rlfleet.launchers.ports import pick_port
from tests.app.cli.shell import (
    COMMAND,
    document,
    environment,
    posix_only,
    read_until,
    running,
)
from tests.checkout import RELEASED
from tests.stored_runs import StoredRun
from tests.waiting import alive, wait_for

SERVER = """[server]
kind = "policy"
observation_space = { type = "box", shape = [4] }
action_space = { type = "discrete", n = 2 }
algorithm = { train_batch_size = 20, num_epochs = 1 }
"""
STILL = [0] * 4
SAVED_AT_400 = RELEASED / "version_1" / "checkpoints"
needs_rllib = pytest.mark.skipif(not find_spec("torch"), reason="this Python has no RLlib")


@pytest.fixture
def fleet(tmp_path):
    (tmp_path / "fleet.toml").write_text(SERVER)
    return tmp_path / "fleet.toml"


def refusal(capsys, *words):
    assert main([*map(str, words)]) in (1, 2)
    return capsys.readouterr().err


def test_serve_refuses_before_it_touches_a_checkpoint(fleet, tmp_path, capsys):
    saved = tmp_path / "saved"
    saved.mkdir()
    (saved / "step-1.pt").touch()
    fleet.write_text(SERVER + 'demonstrations = "absent"\n[clients.game]\ncommand = "absent"')
    said = refusal(capsys, "serve", fleet, "--port", pick_port(), "--checkpoints", saved, "--fresh")
    assert "fleet.toml:6: error: server.demonstrations" in said
    assert "clients" not in said
    assert (saved / "step-1.pt").exists()


def test_serve_says_what_is_in_its_way(fleet, capsys, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fleet.write_text(f"{SERVER}port = {listener.getsockname()[1]}")
        assert re.search("is taken by .* --port", refusal(capsys, "serve", fleet))
    assert "expected a port" in refusal(capsys, "serve", fleet, "--port", 70000)
    assert "IPv4 address" in refusal(capsys, "serve", fleet, "--listen", "my-pc")
    assert "is a file" in refusal(capsys, "serve", fleet, "--checkpoints", fleet)
    fleet.write_text('[server]\ncommand = "python train.py"')
    assert 'kind = "policy"' in refusal(capsys, "serve", fleet)


def test_serve_keeps_out_of_the_folder_of_a_run_until_that_has_ended(fleet, tmp_path, capsys):
    run = StoredRun(tmp_path / "0001", fleet, "server")
    fleet.write_text(SERVER + 'demonstrations = "absent"')
    serve = ["serve", fleet, "--port", pick_port(), "--checkpoints", run.folder / "checkpoints"]
    assert f"The fleet {fleet} is saving" in refusal(capsys, *serve)
    run.end(1)
    run.close()
    assert "server.demonstrations" in refusal(capsys, *serve)


def test_export_says_what_it_lacks(fleet, tmp_path, capsys):
    out = tmp_path / "out.onnx"
    assert "ends in .onnx" in refusal(capsys, "export", fleet, fleet)
    assert "has no checkpoint" in refusal(capsys, "export", fleet, out)
    assert "no checkpoint at" in refusal(capsys, "export", fleet, out, "--checkpoint", tmp_path)
    fleet.write_text(SERVER + "[server.policies.red]\n[server.policies.blue]")
    assert "--policy one of: red, blue" in refusal(capsys, "export", fleet, out)
    assert "no policy 'green'" in refusal(capsys, "export", fleet, out, "--policy", "green")


def test_export_takes_what_was_saved_last_by_a_run_or_by_serve(fleet, capsys, monkeypatch):
    monkeypatch.setattr("rlfleet.app.cli.export._run", lambda *_: None)
    runs, alone = Home.default().runs_of(fleet), Served(Home.default(), fleet).default_checkpoints

    def save(file, at):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        os.utime(file, (at, at))
        return str(file)

    def taken(*options):
        assert (
            main(["export", str(fleet), str(fleet.with_suffix(".onnx")), "--json", *options]) == 0
        )
        return json.loads(capsys.readouterr().out)["checkpoint"]

    best = save(runs / "0001" / "checkpoints" / "best.pt", 1e9)
    save(runs / "0001" / "checkpoints" / "step-9.pt", 1e9)
    save(runs / "0002" / "checkpoints" / "step-99.pt", 1.1e9)
    newest = save(runs / "0002" / "checkpoints" / "step-100.pt", 1.1e9)
    assert (taken(), taken("--best")) == (newest, best)
    served = save(alone / "step-5.pt", 1.2e9)
    assert (taken(), taken("--checkpoint", best)) == (served, best)
    assert "no best.pt" in refusal(capsys, "export", fleet, "out.onnx", "--best")


def play(url, episodes):
    client = PolicyClient(url, patience=30)
    for _ in range(episodes):
        episode = client.start_episode()
        for _ in range(5):
            client.log_returns(episode, client.get_action(episode, STILL))
        client.end_episode(episode, STILL)
    client.close()


@pytest.mark.slow
@pytest.mark.timeout(400)
@posix_only
@needs_rllib
def test_a_server_alone_resumes_saves_is_exported_and_leaves_no_orphan(fleet, tmp_path, capsys):
    saved, out = shutil.copytree(SAVED_AT_400, tmp_path / "saved"), tmp_path / "out.onnx"
    fleet.write_text(SERVER + "model.fcnet_hiddens = [4]")
    serve = ["serve", fleet, "--port", pick_port(), "--checkpoints", saved]
    with running(*serve) as server:
        (url,) = re.findall(r'PolicyClient\("(.*)"\)', "".join(read_until(server, "Loading")))
        assert "Another `rlfleet serve`" in refusal(capsys, *serve, "--fresh")
        assert "Resuming at step 400" in "".join(read_until(server, "Serving at"))
        play(url, episodes=5)
        read_until(server, "step ")
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
    newest = max(saved.glob("step-*.pt"))
    assert newest.name == "step-000000000425.pt"

    assert document("export", fleet, out)["checkpoint"] == str(newest)
    assert out.stat().st_size > 1000

    with running(*serve) as server:
        read_until(server, "Loading PyTorch")
        tree = psutil.Process(server.pid).children(recursive=True)
        server.kill()
        wait_for(lambda: not any(alive(each.pid) for each in tree), "the server to end with it")

    kept = {file.name: file.read_bytes() for file in saved.glob("*.pt")}
    with running(*serve, "--fresh") as server:
        read_until(server, "Loading PyTorch")
        server.terminate()
        assert server.wait(60) == 0
    assert {file.name: file.read_bytes() for file in saved.glob("earlier-1/*.pt")} == kept
    assert not newest.exists()


# In the server's place, so that this runs without PyTorch and listens nowhere.
STAND_IN = """import os, signal, sys, time
signal.signal(signal.SIGINT, lambda *_: (print("saving"), {on_ctrl_c}))
names = "RLFLEET_LISTEN_HOST", "RLFLEET_SERVER_TOKEN"
print("standing in", os.getpid(), *map(os.environ.get, names))
for _ in range(1200):
    time.sleep(0.05)
"""


@contextmanager
def standing_in(fleet, *options, on_ctrl_c="os._exit(130)", **variables):
    """`serve`, what it printed first, and the pid, address and token of its server."""
    fleet.with_name("sitecustomize.py").write_text(STAND_IN.format(on_ctrl_c=on_ctrl_c))
    fleet.write_text(f"{SERVER}port = {pick_port()}\nenv.PYTHONPATH = '.'")
    with subprocess.Popen(
        [*COMMAND, "serve", str(fleet), *options],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=environment(**variables),
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # a console of its own
    ) as process:
        try:
            *said, last = read_until(process, "standing in")
            pid, address, token = last.split()[2:]
            yield process, "".join(said), (int(pid), address, token)
        finally:
            process.kill()
    wait_for(lambda: not alive(int(pid)), "the server to end with it")


def press_ctrl_c(process):
    if sys.platform == "win32":
        from rlfleet.launchers.agent.trees.windows import _press_ctrl_c

        _press_ctrl_c(str(process.pid))
    else:
        process.send_signal(signal.SIGINT)


def test_on_the_network_it_makes_a_token_that_lasts_and_is_on_no_command_line(fleet):
    with standing_in(fleet, "--listen", "0.0.0.0") as (process, said, (pid, address, token)):
        assert (address, f'token="{token}"' in said, len(token) > 20) == ("0.0.0.0", True, True)
        assert token not in " ".join(psutil.Process(pid).cmdline())
        press_ctrl_c(process)
        read_until(process, "saving")
        assert process.wait(60) == 0
    with standing_in(fleet, "--listen", "0.0.0.0") as (_, _, (_, _, again)):
        assert again == token


def test_a_client_needs_only_the_folder_that_it_names(fleet, tmp_path):
    with standing_in(fleet) as (_, said, _):
        (library,) = re.findall("beside its script: (.*)", said)
    script = shutil.copytree(library, tmp_path / "game" / "rlfleet").with_name("play.py")
    script.write_text("\n".join(re.findall("^  (.*)", said, re.MULTILINE)) + "\nclient.close()")
    subprocess.run([sys.executable, "-S", "-E", script], check=True, timeout=60)


@pytest.mark.slow
def test_a_given_token_is_not_shown_and_a_second_ctrl_c_ends_a_stuck_server(fleet):
    options = {"on_ctrl_c": "None", "RLFLEET_SERVER_TOKEN": "my-secret"}
    with standing_in(fleet, "--listen", "0.0.0.0", **options) as (process, said, (_, _, token)):
        assert (token, token in said) == ("my-secret", False)
        wait_for(lambda: press_ctrl_c(process) or process.poll(), "it to give up", timeout=30)
        assert process.returncode == 1
