"""The real learner inside the test's process, with serving's own parts but no child or socket."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import tree

from rlfleet.policy.learning.demonstrations import load_demonstrations
from rlfleet.policy.network.actor import make_actor
from rlfleet.policy.play import Step, Turn
from rlfleet.policy.serving.experience import Experience
from tests.policy.servers import settings

BATCH = 20
STILL = [0.0] * 4
ONLY = "default_policy"


class ServingHere:
    """Stands in for the handle of the serving process."""

    def __init__(self, settings):
        self._settings = settings
        self.actors = {
            name: make_actor(each, settings.seed) for name, each in settings.policies.items()
        }
        self.published = []
        self.idle = False

    def start(self, weights, totals):
        for name, its_weights in weights.items():
            self.actors[name].load(its_weights)
        self.experience = Experience(
            self._settings,
            lambda name, questions: self.actors[name].decide(questions),
            lambda step: None,
            totals,
        )

    def next_batch(self, timeout):
        batch = self.experience.batches.take(0)
        self.idle = batch is None
        return batch

    def totals(self):
        return self.experience.totals()

    def publish(self, name, weights):
        self.actors[name].load(weights)
        self.published.append(name)

    def note(self, state):
        pass


class Run:
    def __init__(self, run_dir, earlier_runs=(), algorithm=(), **keys):
        from rlfleet.policy.learning.training import Training

        algorithm = {"train_batch_size": BATCH, "num_epochs": 2, **dict(algorithm)}
        keys = {"demonstrations": None, "seed": 0, **keys}
        self.settings = settings(run_dir, earlier_runs, algorithm=algorithm, **keys)
        self.serving = ServingHere(self.settings)
        shown = {
            name: load_demonstrations(each, None) for name, each in self.settings.policies.items()
        }
        # RLlib inspects the whole stack for each connector, which under pytest takes seconds.
        with ThreadPoolExecutor() as short_stack:
            made = short_stack.submit(Training, self.settings, shown, self.serving)
        self.training = made.result()
        self.training.serve()
        self.reports = []
        self._episodes = map(str, itertools.count())

    @property
    def steps(self):
        return self.serving.totals().steps

    @property
    def losses(self):
        return self.reports[-1]

    def state(self, name=ONLY):
        return self.training.policies[name].state

    def episode(
        self, observations, reward, chosen=None, mask=None, name=ONLY, end="terminated", last=None
    ):
        """Play one, with `reward` for its last action alone, and return that action."""
        policy, episode = self.settings.policies[name], next(self._episodes)
        packed = [policy.observation_space.pack(each, "observation") for each in observations]
        chosen = None if chosen is None else policy.action_space.pack(chosen, "action")
        take = self.serving.experience.take_steps
        for number, observation in enumerate(packed):
            (answer,) = take(
                [Step(episode, number, {"": Turn(name, observation, 0, mask, chosen)})]
            )
        action = policy.action_space.unpack(answer[""])
        last = policy.observation_space.pack(last, "observation") if last else packed[-1]
        take([Step(episode, len(packed), {"": Turn(name, last, reward(action))}, end)])
        return action

    def play(self, observation=STILL, reward=lambda action: 1, chosen=lambda: None, **keys):
        """A batch of one-step episodes. Returns their actions."""
        size = self.settings.policies[keys.get("name", ONLY)].algorithm["train_batch_size"]
        return [self.episode([observation], reward, chosen(), **keys) for _ in range(size)]

    def learn(self):
        """Learn from the batches that wait, then stop, which saves."""
        self.serving.idle = False
        with mock.patch(
            "rlfleet.policy.learning.curves.report", lambda **values: self.reports.append(values)
        ):
            self.training.run(stopping=lambda: self.serving.idle)

    def update(self, *arguments, **keys):
        actions = self.play(*arguments, **keys)
        self.learn()
        return actions

    def outputs(self, observation=STILL, name=ONLY):
        """The distribution's inputs and the value, under the weights that would be saved."""
        import torch

        from rlfleet.policy.network.modules import module_spec

        module = module_spec(self.settings.policies[name]).build()
        module.load_state_dict(self.state(name).weights)
        given = {"obs": torch.tensor([observation], dtype=torch.float32)}
        with torch.no_grad():
            inputs = module.forward_train(given)["action_dist_inputs"]
            return np.array(inputs[0].tolist()), module.compute_values(given).item()


def trained(run_dir, updates, **keys):
    run = Run(run_dir, **keys)
    for _ in range(updates):
        run.update()
    return run


def numbers_in(state):
    """All of a policy's state or weights, to compare."""
    parts = tree.flatten(state if isinstance(state, dict) else vars(state))
    return np.concatenate([np.ravel(np.asarray(part)) for part in parts]).tolist()


def demonstrations(folder, steps):
    path = folder / "shown.jsonl"
    lines = [{"format": "rlfleet-demonstrations", "version": 1}]
    lines += [{"observation": observation, "action": action} for observation, action in steps]
    path.write_text("\n".join(map(json.dumps, lines)))
    return str(path)
