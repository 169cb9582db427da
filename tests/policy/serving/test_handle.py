"""The real serving process, with the test as its learner."""

import contextlib
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest

from rlfleet.client import PolicyClient
from rlfleet.policy.play import Totals
from rlfleet.policy.serving import handle
from rlfleet.policy.serving.connections import MAX_CONNECTIONS
from rlfleet.policy.serving.handle import Serving, ServingEnded
from rlfleet.policy.settings import CannotStart
from tests.policy.servers import settings
from tests.policy.serving.loops import HEALTH, answer_on, posting
from tests.waiting import alive, wait_for

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")

POLICY = "default_policy"
LEARNER = """
import sys
from rlfleet.policy.serving.handle import Serving
from rlfleet.policy.settings import Settings
serving = Serving(0, Settings.parse(sys.argv[1]))
print("held", flush=True)
sys.stdin.read()
"""


def always(action):
    """The weights of a network without hidden layers."""
    bias = np.float32([99, 0] if action == 0 else [0, 99])
    return {"pi.net.mlp.0.weight": np.zeros((2, 4), np.float32), "pi.net.mlp.0.bias": bias}


@pytest.fixture
def told(tmp_path):
    return settings(tmp_path, algorithm={"train_batch_size": 4, "minibatch_size": 2})


@contextlib.contextmanager
def started(told, weights=None):
    with contextlib.closing(Serving(0, told)) as serving:
        url = serving.start({POLICY: weights or always(0)}, Totals(100, [5.0]))
        with contextlib.closing(PolicyClient(url, patience=0)) as client:
            yield serving, client


def play(client, steps, first=0):
    episode = client.start_episode()
    actions = [client.get_action(episode, [first + number] * 4) for number in range(steps)]
    client.log_returns(episode, 2)
    client.end_episode(episode, [first + steps] * 4)
    return actions


def health(serving):
    with socket.create_connection(("127.0.0.1", serving.port), 30) as connection:
        connection.sendall(HEALTH)
        return answer_on(connection)[1]


def test_batches_weights_and_health_pass_whatever_is_printed_or_lies_in_the_working_folder(
    told, tmp_path, monkeypatch, capfd
):
    (tmp_path / "random.py").write_text("raise SystemExit")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(
        "import gc, os\n"
        "os.write(1, b'at the start')\n"
        "gc.freeze = lambda: (os.write(1, b'by a library '), print('by a module', flush=True))"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    with started(told) as (serving, client):
        assert serving.next_batch(0) is None
        assert play(client, 4) == [0] * 4
        batch = serving.next_batch(30)
        assert (batch.policy, batch.lengths.tolist()) == (POLICY, [4])
        assert batch.observations.view(np.float32)[:, 0].tolist() == [0, 1, 2, 3, 4]
        assert (batch.rewards.tolist(), batch.terminated.tolist()) == ([0, 0, 0, 2], [True])

        serving.note("updating")
        weights = always(1)
        serving.publish(POLICY, weights)
        weights["pi.net.mlp.0.bias"][:] = np.nan  # as the next update would
        assert serving.totals() == Totals(104, [5, 2], {POLICY: [2]})
        assert play(client, 4, first=10) + play(client, 4, first=20) == [1] * 8
        assert serving.next_batch(30).observations.view(np.float32)[0, 0] == 20

        found = health(serving)
        assert (found["steps"], found["skipped_steps"]) == (112, 4)
        assert (found["learner"]["state"], found["learner"]["updates"]) == ("updating", 1)
        wait_for(lambda: health(serving)["learner"]["silent_seconds"] > 0, "silence to show")

        serving.note("pretraining")
        serving.totals()
        play(client, 10)
        serving.publish(POLICY, always(0))
        serving.note("waiting")
        assert serving.totals() == Totals(122, [5], {POLICY: []})
        assert (serving.next_batch(0), health(serving)["learner"]["updates"]) == (None, 1)
        play(client, 4, first=30)
        assert serving.next_batch(30).observations.view(np.float32)[0, 0] == 30
    assert "by a library by a module" in capfd.readouterr().err
    assert not alive(serving._child.pid)


def test_it_refuses_connections_until_it_starts_and_a_taken_port_at_once(told):
    with contextlib.closing(Serving(0, told)) as serving:
        with pytest.raises(ConnectionRefusedError):
            health(serving)
        serving.start({POLICY: always(0)}, Totals())
        with pytest.raises(CannotStart, match=f"port {serving.port}"):
            Serving(serving.port, told)


def test_an_error_in_it_ends_it_and_reaches_the_learner_with_its_traceback(told):
    misshapen = always(0) | {"pi.net.mlp.0.weight": np.zeros((2, 5), np.float32)}
    with started(told, misshapen) as (serving, client):
        with pytest.raises(ConnectionError):
            play(client, 1)
        with pytest.raises(ServingEnded, match=r"(?s)Traceback.*in sample.*ValueError"):
            serving.next_batch(30)
        with pytest.raises(ServingEnded):
            serving.note("waiting")


@posix
def test_it_ignores_ctrl_c_and_if_frozen_or_killed_leaves_the_learner_free(told, monkeypatch):
    with started(told) as (serving, client):
        serving._child.send_signal(signal.SIGINT)
        serving._child.send_signal(signal.SIGTERM)
        play(client, 3)
        assert serving.totals().steps == 103

        serving._child.send_signal(signal.SIGSTOP)
        monkeypatch.setattr(handle, "_TOTALS_TIMEOUT", 0.01)
        for _ in range(3):
            serving.publish(POLICY, {"more than a pipe holds": np.zeros(1_000_000)})
        assert (serving.totals().steps, serving.next_batch(0)) == (103, None)

        serving._child.kill()
        with pytest.raises(ServingEnded, match="signal 9"):
            serving.next_batch(30)


def test_it_ends_when_the_learner_is_killed(told):
    command = [sys.executable, "-c", LEARNER, told.text]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as launched:
        assert launched.stdout.readline().strip() == b"held"
        family = [psutil.Process(launched.pid), *psutil.Process(launched.pid).children(True)]
        children = [each for each in family if "rlfleet.policy.serving" in each.cmdline()]
        assert children
        for learner in [each for each in family if each not in children]:
            with contextlib.suppress(psutil.NoSuchProcess):  # a venv's redirector takes it along
                learner.kill()
    wait_for(lambda: not any(alive(child.pid) for child in children), "the child to end")


@pytest.mark.slow
def test_it_answers_on_all_the_connections_that_it_promises(told):
    with started(told) as (serving, _), contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            import resource

            before = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(before[0], 4096), before[1]))
            stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, before)
        clients = [
            stack.enter_context(socket.create_connection(("127.0.0.1", serving.port), 30))
            for _ in range(MAX_CONNECTIONS)
        ]
        for step in range(2):
            for episode, client in enumerate(clients):
                request = {"episode": str(episode), "step": step, "observation": [0] * 4}
                client.sendall(posting(request))
            assert {answer_on(client)[0] for client in clients} == {200}
        assert serving.totals().steps == 100 + MAX_CONNECTIONS
