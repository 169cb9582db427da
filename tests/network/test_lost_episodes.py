"""What real ML-Agents learns from is whole, however often players die and lessons reset them."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest

from tests import unity
from tests.checkout import CHECKOUT
from tests.trainers import mlagents_python
from tests.waiting import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

PORTS = (5005, 5006)
ROWS = 8  # steps of an episode, in each of which the ball falls by one

TRAINER = """
import json, sys
sys.path.insert(0, sys.argv.pop(1))
from mlagents.trainers import agent_processor, learn
from rlfleet.client.mlagents import players

AgentManager, processors, episodes = agent_processor.AgentManager, set(), []
add, put = AgentManager.add_experiences, agent_processor.AgentManagerQueue.put

def note(queue, item):
    if hasattr(item, "steps"):
        episodes.append([round(step.obs[0][1] * 8) for step in item.steps])
    put(queue, item)

agent_processor.AgentManagerQueue.put = note
AgentManager.add_experiences = lambda self, *rest: (processors.add(self), add(self, *rest))
players.supply([5005, 5006])
learn.main()
kept = sum(len(each._last_step_result) for each in processors)
with open("seen.json", "w") as file:
    json.dump({"episodes": episodes, "kept": kept}, file)
"""

LESSONS = [
    {
        "name": f"lesson {number}",
        "value": number,
        "completion_criteria": {
            "measure": "progress",
            "behavior": unity.BEHAVIOR,
            "threshold": number / 5,
            "require_reset": True,
        },
    }
    for number in range(1, 5)
]


def is_waiting(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 30) as line:
        line.sendall(b"rlfleet 1\n")
        return line.recv(99) == b"waiting\n"
    return False


def test_no_episode_is_begun_by_one_player_and_carried_on_by_another(tmp_path):
    unity.furnish(tmp_path, demo=None, max_steps=1000, checkpoint_interval=10_000)
    config = json.loads((tmp_path / "config.yaml").read_text())
    config["environment_parameters"] = {"level": {"curriculum": LESSONS}}
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    (tmp_path / "path").mkdir()
    os.symlink(CHECKOUT, tmp_path / "path" / "rlfleet")

    command = [mlagents_python(), "-c", TRAINER, "path", "config.yaml"]
    with ExitStack() as started:
        trainer = started.enter_context(subprocess.Popen(command, cwd=tmp_path))
        started.callback(trainer.kill)
        players = {}

        def has_finished():
            for port in PORTS:
                if (port not in players or players[port].poll() is not None) and is_waiting(port):
                    player = unity.playing(tmp_path, "--mlagents-port", port, "--crash-after", 37)
                    players[port] = started.enter_context(player)
            return trainer.poll() is not None

        wait_for(has_finished, "the training to finish", 240)

    assert trainer.returncode == 0
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert len(seen["episodes"]) >= 1000 // ROWS
    assert {tuple(each) for each in seen["episodes"]} == {tuple(range(ROWS, 0, -1))}
    assert seen["kept"] <= len(PORTS) * 8
