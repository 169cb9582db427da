"""Carries each behaviour on from its checkpoint, and starts afresh those that have none."""

# pyright: reportMissingImports=false

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from mlagents.trainers import learn
from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
from mlagents.trainers.trainer import TrainerFactory
from mlagents.trainers.trainer_controller import TrainerController
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusType

from ..hook.patching import Method, around
from ..log import tell_the_log
from ..progress import tell_of
from . import checkpoints, news, recordings, saving
from .checkpoints import Checkpoint
from .refusal import Refusal


class Resumption:
    """ML-Agents is always told to resume, since it otherwise refuses the folder or wipes it."""

    def __init__(self) -> None:
        self._found: dict[str, Checkpoint] = {}
        self._initial: str | None = None  # the folder of `--initialize-from`
        self._load_status = GlobalTrainingStatus.load_state
        GlobalTrainingStatus.load_state = self._load_whole_status
        around(TrainerFactory, "generate", self._generate)
        around(TrainerController, "_create_trainer_and_manager", self._set_up)

    @property
    def step(self) -> int:
        """Of the behaviour that has come furthest."""
        return max((each.step for each in self._found.values()), default=0)

    def prepare(self, settings: Any) -> None:
        """`settings` are ML-Agents' checkpoint settings, from its arguments and its config."""
        folder = Path(settings.write_path)
        folder.mkdir(parents=True, exist_ok=True)
        self._found = checkpoints.restore_all(folder)
        if settings.force:
            tell_the_log(
                "--force is ignored. `rlfleet start --fresh` trains anew, and loses nothing"
            )
        settings.resume, settings.force = True, False
        if self._found and not os.path.isdir(settings.maybe_init_path or ""):
            settings.initialize_from = None  # it has done its part, and may be gone
        self._initial = settings.maybe_init_path
        for behavior, checkpoint in self._found.items():
            tell_the_log(f"Resuming {behavior} from step {checkpoint.step}")
            tell_of("resume", behavior, checkpoint.step)
        if not self._found:
            tell_the_log(f"Starting from step 0: there is no checkpoint in {folder}")

    def _load_whole_status(self, path: str) -> None:
        """Lessons and ELO belong to a checkpoint, and without one they begin again too."""
        GlobalTrainingStatus.saved_state.clear()
        if not self._found:
            return
        try:
            json.loads(Path(path).read_bytes())[StatusType.STATS_METADATA.value]
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            tell_the_log(f"{path} is missing or damaged, so lessons and ELO begin again")
        else:
            self._load_status(path)
            self._forget_strangers(Path(path).parents[1])

    def _forget_strangers(self, folder: Path) -> None:
        """A copied or renamed folder lists another's files, and ML-Agents would prune those."""
        for behavior in GlobalTrainingStatus.saved_state.copy():
            own = os.path.realpath(folder / behavior)
            listed = GlobalTrainingStatus.get_parameter_state(behavior, StatusType.CHECKPOINTS)
            for each in list(listed or ()):
                if os.path.dirname(os.path.realpath(each["file_path"])) != own:
                    listed.remove(each)

    def _generate(self, generate: Method, factory: Any, behavior: str) -> Any:
        factory.load_model = resumes = behavior in self._found
        # Older releases have the factory do this, and newer ones leave it out of a resume.
        if self._initial and not resumes and hasattr(learn, "setup_init_path"):
            learn.setup_init_path({behavior: factory.trainer_config[behavior]}, self._initial)
        trainer = generate(factory, behavior)
        learner = _learner(trainer)
        if resumes:  # or it would go back to the initial model, and save that over its own
            learner.model_saver.initialize_path = None
            learner.model_saver.register = self._checked(learner.model_saver, behavior)
        saving.adopt(trainer, learner)
        return trainer

    def _checked(self, saver: Any, behavior: str) -> Method:
        """Newer releases fill a network of another size with noise, and train on."""
        register, saved = saver.register, self._found[behavior]

        def register_if_it_fits(part: Any) -> None:
            policy = part.get_modules().get("Policy")
            if policy and (misfit := saved.misfit(policy.state_dict())):
                raise Refusal(
                    "checkpoint-mismatch",
                    f"the checkpoint in {saver.model_path} does not fit {behavior}: {misfit}",
                )
            register(part)

        return register_if_it_fits

    def _set_up(self, set_up: Method, controller: Any, players: Any, behavior_id: str) -> None:
        behavior = BehaviorIdentifiers.from_name_behavior_id(behavior_id).brain_name
        is_new = behavior not in controller.trainers
        news.waiting(f"setting up {behavior}", news.LONG)  # recordings are slow to load
        try:
            if is_new:
                settings = controller.trainer_factory.trainer_config[behavior]
                recordings.check(behavior, settings, players.training_behaviors[behavior_id])
            set_up(controller, players, behavior_id)
        except BaseException:
            if is_new:  # half made, it would be saved as an empty checkpoint over the good one
                controller.trainers.pop(behavior, None)
            raise
        news.model_is(news.UNSAVED)
        news.done_waiting()


def _learner(trainer: Any) -> Any:
    """Self-play wraps the trainer that has the model."""
    return getattr(trainer, "trainer", trainer)
