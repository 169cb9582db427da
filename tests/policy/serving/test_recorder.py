"""Recording logged actions, and reading them back."""

import errno
import io
import json
import threading
from pathlib import Path

import pytest

from rlfleet.client import demonstrations
from rlfleet.client.demonstrations import read_demonstrations
from rlfleet.client.spaces import pack_mask
from rlfleet.policy.play import Step, Turn
from rlfleet.policy.serving import recorder
from rlfleet.policy.serving.recorder import Recorder
from tests.policy.servers import settings
from tests.waiting import wait_for

TWO = {"type": "discrete", "n": 2}
ZERO, ONE = (number.to_bytes(4, "little") for number in (0, 1))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "new" / "recordings"


def recording(folder, **keys):
    keys = {"observation_space": TWO, "action_space": TWO, **keys}
    return settings(folder.parent, record=str(folder), **keys)


def logged(number, **more):
    return Step("e", number, {"": Turn("default_policy", ZERO, action=ONE)}, **more)


def record(told, steps):
    taker = Recorder(told)
    for step in steps:
        taker.note(step)
    taker.close()


def lines(folder, policy="default_policy"):
    (path,) = folder.glob(f"{policy}-*.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()]


def read(told, name="default_policy"):
    policy = told.policies[name]
    spaces = policy.observation_space, policy.action_space
    return list(read_demonstrations(told.record, *spaces, name, told.record))


def test_values_and_masks_of_every_space_read_back_as_they_were_sent(folder):
    seen = {
        "image": {"type": "box", "shape": [84, 84], "dtype": "uint8"},
        "depth": {"type": "box", "shape": [20, 20]},
        "rest": {"type": "tuple", "spaces": [TWO, {"type": "box", "shape": [1, 2]}]},
    }
    done = {
        "aim": {"type": "box", "shape": [1], "low": 0, "high": 0.1},
        "keys": {"type": "multi_binary", "n": 2},
        "moves": {"type": "tuple", "spaces": [{"type": "multi_discrete", "nvec": [3, 2]}, TWO]},
    }
    told = recording(
        folder,
        observation_space={"type": "dict", "spaces": seen},
        action_space={"type": "dict", "spaces": done},
    )
    policy = told.policies["default_policy"]
    observation = policy.observation_space.pack(
        {"image": bytes(range(84)) * 84, "depth": [[1 / 3] * 20] * 20, "rest": [1, [[0.1, -2]]]}, ""
    )
    action = policy.action_space.pack({"aim": [0.1], "keys": [0, 1], "moves": [[2, 0], 1]}, "")
    allowed = {"keys": [0, 1], "moves": [[0, 1, 1, 1, 0], [0, 1]]}
    mask = pack_mask(policy.action_space, allowed, "")
    record(told, [Step("e", 0, {"": Turn(policy.name, observation, 0, mask, action)})])

    assert [step[:3] for step in read(told)] == [(observation, action, mask)]
    header, step = lines(folder)
    assert header["observation_space"] == {"type": "dict", "spaces": seen}
    assert isinstance(step["observation"]["image"], str)
    assert step["observation"]["rest"] == [1, [[0.1, -2]]]


def test_a_logged_action_is_followed_by_what_came_of_it_and_no_other_step_is_kept(folder):
    def asked(number, reward, **more):
        return Step("e", number, {"": Turn("default_policy", ONE, reward)}, **more)

    steps = [asked(0, 0), logged(1, training=False), asked(2, 0.5), asked(3, 7), logged(4)]
    record(recording(folder), [*steps, asked(5, 2, end="truncated")])
    assert lines(folder)[1:] == [
        {"episode": "e", "step": 1, "reward": 0, "observation": 0, "action": 1},
        {"episode": "e", "step": 2, "reward": 0.5, "observation": 1, "action": None},
        {"episode": "e", "step": 4, "reward": 0, "observation": 0, "action": 1},
        {"episode": "e", "step": 5, "reward": 2, "observation": 1, "action": None}
        | {"end": "truncated"},
    ]


def test_each_policy_has_its_own_file_and_each_agent_its_own_end(folder):
    told = recording(folder, policies={"red": {"agents": ["r*"]}, "blue": {}, "idle": {}})
    red, blue = Turn("red", ZERO, action=ONE), Turn("blue", ZERO, action=ZERO)
    steps = [
        Step("e", 0, {"r1": red, "r2": red, "blue": blue, "idle": Turn("idle", ZERO)}),
        Step("e", 1, {"r1": Turn("red", None, 3)}),
        Step("e", 2, {"r1": Turn("red", ONE, 4)}, end="terminated"),
    ]
    record(told, steps)
    assert len(list(folder.iterdir())) == 2
    assert [(s["agent"], s["reward"], s.get("end")) for s in lines(folder, "red")[3:]] == [
        ("r1", 3, None),
        ("r1", 4, "terminated"),
        ("r2", 0, "terminated"),
    ]
    assert len({step.play for step in read(told, "red")}) == 2
    assert [step.action for step in read(told, "blue")] == [ZERO]


def test_each_launch_adds_a_file_that_reads_before_it_is_closed(folder):
    told = recording(folder)
    record(told, [])
    assert not folder.exists()
    record(told, [logged(0)])
    taker = Recorder(told)
    taker.note(logged(0))
    wait_for(lambda: len(read(told)) == 2, "the second launch's step")
    taker.close()
    assert len(list(folder.iterdir())) == 2


def test_recording_stops_once_at_the_size_that_can_still_be_read(folder, monkeypatch, capsys):
    monkeypatch.setattr(demonstrations, "SIZE_LIMIT", 2000)
    told = recording(folder)
    record(told, map(logged, range(10)))
    record(told, map(logged, range(100)))
    assert 10 < len(read(told)) < 30
    assert capsys.readouterr().err.count("Nothing more is recorded") == 1


def on_disk(monkeypatch, write):
    """A stand-in for a full or a hanging disk, which a test cannot have."""

    class Disk(io.FileIO):
        def write(self, data):
            return write(super().write, data, self.tell())

    def opened(path, mode="r", *more, real=Path.open, **keys):
        return (
            io.BufferedWriter(Disk(path, "x")) if mode == "xb" else real(path, mode, *more, **keys)
        )

    monkeypatch.setattr(Path, "open", opened)


def test_a_full_disk_is_said_once_and_leaves_a_file_that_reads(folder, monkeypatch, capsys):
    def write(really, data, size):
        if size >= 500:
            raise OSError(errno.ENOSPC, "No space left on device")
        return really(data[: 500 - size])

    on_disk(monkeypatch, write)
    told = recording(folder)
    record(told, map(logged, range(1000)))
    assert capsys.readouterr().err.count("No space left") == 1
    assert 0 < len(read(told)) < 10


def test_a_disk_that_hangs_holds_up_no_step_and_fills_no_memory(folder, monkeypatch, capsys):
    answers = threading.Event()
    on_disk(monkeypatch, lambda really, data, _: answers.wait() and really(data))
    monkeypatch.setattr(recorder, "_BACKLOG_LIMIT", 20_000)
    told = recording(folder)
    taker = Recorder(told)
    for number in range(1000):
        taker.note(logged(number))
    answers.set()
    taker.close()
    assert 0 < len(read(told)) < 200
    assert capsys.readouterr().err.count("has gaps") == 1


def test_abandoned_episodes_are_forgotten(folder, monkeypatch):
    monkeypatch.setattr(recorder, "_AWAITED_LIMIT", 2)
    begun = [logged(0)._replace(episode=name) for name in "abc"]
    record(recording(folder), begun + [Step(name, 1, {}, "terminated") for name in "abc"])
    assert [step["episode"] for step in lines(folder) if "end" in step] == ["b", "c"]
