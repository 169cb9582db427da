"""Real ML-Agents agrees with the verdicts on recordings, and trains on what is repaired."""

import json
import shutil
import subprocess
from contextlib import suppress

import pytest

from rlfleet.launchers.checks.recording_checks import problems
from rlfleet.monitors.recordings.demo_file import BRAIN_OFFSET, RecordingError, delimited
from rlfleet.monitors.recordings.reading import opened
from rlfleet.monitors.recordings.repairing import repair
from rlfleet.monitors.recordings.schema import Step
from tests import unity
from tests.checkout import CHECKOUT
from tests.monitors.recordings import samples
from tests.trainers import mlagents_python

pytestmark = pytest.mark.slow

# Prints the paths that fail as behavioural cloning uses them, in any order of a folder's files.
JUDGE = """
import itertools, json, os, sys
import numpy as np
from mlagents.trainers import demo_loader
from mlagents.trainers.trajectory import ObsUtil
try:
    from mlagents.trainers.torch_entities import agent_action, utils
except ImportError:
    from mlagents.trainers.torch import agent_action, utils

def use(path):
    spec, buffer = demo_loader.demo_to_buffer(path, 1)
    assert buffer.num_experiences
    for seen in ObsUtil.from_buffer(buffer, len(spec.observation_specs)):
        assert np.isfinite(np.array(list(seen))).all()
    actions = agent_action.AgentAction.from_buffer(buffer)
    if spec.action_spec.continuous_size:
        assert np.isfinite(actions.continuous_tensor.numpy()).all()
    if spec.action_spec.discrete_size:
        branches = spec.action_spec.discrete_branches
        utils.ModelUtils.actions_to_onehot(actions.discrete_tensor, branches)
    return spec.action_spec

def fails(path, files_at=demo_loader.get_demo_files):
    specs = set()
    for order in itertools.permutations(files_at(path)):
        demo_loader.get_demo_files = lambda _: order
        try:
            specs.add(use(path))
        except Exception:
            return True
    return len(specs) > 1

print(json.dumps([path for path in sys.argv[1:] if fails(path)]))
"""


def test_errors_are_just_what_ml_agents_fails_on(tmp_path):
    cases = samples.SOUND | {
        name: files for name, (files, *_) in (samples.WARNED | samples.FATAL).items()
    }
    paths = [samples.write(tmp_path / name, *files) for name, files in cases.items()]
    paths += samples.DEMOS.glob("*/*.demo")
    for number, path in enumerate(list(paths)):
        with suppress(RecordingError):
            if repair(path, new := tmp_path / f"{number}.demo").is_needed:
                assert problems(new) == []
                paths.append(new)
    said = subprocess.check_output([mlagents_python(), "-c", JUDGE, *paths], text=True)
    refused = [str(path) for path in paths if any(p.severity == "error" for p in problems(path))]
    assert refused == json.loads(said.splitlines()[-1])


COMPARISON = """
from types import SimpleNamespace as Settings
from rlfleet.client.mlagents import recordings

game = recordings.load_demonstration("demos")[0]
cloning = Settings(demo_path="demos")
recordings.check("Catch", Settings(behavioral_cloning=cloning, reward_signals={}), game)
"""


def test_an_empty_file_that_ml_agents_passes_over_does_not_turn_the_game_away(tmp_path):
    (tmp_path / "rlfleet").symlink_to(CHECKOUT)
    (tmp_path / "demos").mkdir()
    (tmp_path / "demos" / "empty.demo").touch()
    shutil.copy(unity.TEMPLATE / "expert.demo", tmp_path / "demos")
    assert [each.severity for each in problems(tmp_path / "demos")] == ["warning"]
    assert subprocess.call([mlagents_python(), "-c", COMPARISON], cwd=tmp_path) == 0


@pytest.mark.timeout(300)
def test_ml_agents_trains_on_a_repaired_recording(tmp_path):
    unity.furnish(tmp_path, demo="repaired.demo", max_steps=600)
    with opened(tmp_path / "expert.demo") as file:
        steps, brain = [Step.FromString(record.raw) for record in file.records()], file.raw_brain
    steps[20].action.discrete[0] = 99
    unclosed = delimited(b"\x08\x01").ljust(BRAIN_OFFSET, b"\0") + delimited(brain)
    content = unclosed + b"".join(delimited(step.SerializeToString()) for step in steps)
    done = repair(samples.write(tmp_path, content[:-5]), tmp_path / "repaired.demo")
    assert (done.dropped_episodes, done.had_wrong_header, bool(done.damage)) == (1, True, True)

    learn = [mlagents_python(), "-m", "mlagents.trainers.learn", "config.yaml"]
    subprocess.run([*learn, "--env=game.x86_64", "--run-id=test"], cwd=tmp_path, check=True)
    results = tmp_path / "results" / "test"
    (events,) = (results / unity.BEHAVIOR).glob("events.out.*")
    assert b"Losses/Pretraining Loss" in events.read_bytes()
    assert (results / f"{unity.BEHAVIOR}.onnx").exists()
