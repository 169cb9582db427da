"""Makes ML-Agents' saves safe: whole, never of a broken model, and never cut short by Ctrl+C."""

# pyright: reportMissingImports=false

from __future__ import annotations

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from mlagents.torch_utils import torch
from mlagents.trainers.policy.checkpoint_manager import ModelCheckpointManager
from mlagents.trainers.trainer.rl_trainer import RLTrainer
from mlagents.trainers.trainer_controller import TrainerController
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusMetaData, StatusType

from ..drafts import replacing
from ..held_files import move
from ..hook.patching import Method, around
from ..log import tell_the_log
from ..progress import tell_of
from . import checkpoints, ctrl_c, news

STATUS = Path("run_logs", "training_status.json")

_turn = threading.RLock()  # a trainer's thread may be saving when the main one begins to
_depth = 0
_self_play: dict[str, Any] = {}


def make_safe() -> None:
    torch.save = partial(_save_whole, torch.save)
    GlobalTrainingStatus.save_state = _save_status
    around(RLTrainer, "_checkpoint", _checkpoint)
    around(RLTrainer, "save_model", _save_model)
    around(TrainerController, "_save_models", _save_models)


def adopt(trainer: Any, learner: Any) -> None:
    """`learner` is the trainer itself, or in self-play the one inside it."""
    if learner is not trainer:
        _self_play[learner.brain_name] = trainer
    if hasattr(learner, "save_replay_buffer"):
        learner.save_replay_buffer = partial(_save_buffer, learner.save_replay_buffer, learner)


def _save_models(save: Method, controller: Any) -> None:
    with _saving(afterwards=news.SAVED):
        save(controller)
        if controller.trainers:
            _save_status(Path(controller.output_path) / STATUS)


def _save_model(save: Method, trainer: Any) -> None:
    if _is_worth_saving(trainer):
        save(trainer)


def _checkpoint(save: Method, trainer: Any) -> Any:
    with _saving():
        if not _is_worth_saving(trainer):
            return None
        # Listed twice, a step's files would be deleted along with the first of its entries.
        listed = ModelCheckpointManager.get_checkpoints(trainer.brain_name)
        listed[:] = [each for each in listed if each["steps"] != trainer.get_step]
        saved = save(trainer)
        # ML-Agents writes lessons, ELO and that list only at a clean end.
        _save_status(Path(trainer.artifact_path).parent / STATUS)
        tell_of("checkpoint", trainer.brain_name, trainer.get_step)
        return saved


def _is_worth_saving(trainer: Any) -> bool:
    policy = trainer.model_saver.modules.get("Policy")
    if policy is None or checkpoints.are_finite(policy.state_dict()):
        return True
    tell_the_log(f"{trainer.brain_name} is not saved, since its weights are no longer all numbers")
    return False


@contextmanager
def _saving(afterwards: str = news.UNSAVED) -> Iterator[None]:
    """Of several inside each other, the outermost speaks."""
    global _depth
    with ctrl_c.put_off(), _turn:
        if not _depth:
            news.model_is(news.SAVING)
        _depth += 1
        try:
            yield
        finally:
            _depth -= 1
            if not _depth:
                news.model_is(afterwards)


def _save_whole(save: Method, /, obj: Any, f: Any, *arguments: Any, **keywords: Any) -> None:
    """The names are PyTorch's, by which a plugin may call it."""
    if not isinstance(f, str):
        save(obj, f, *arguments, **keywords)
        return
    with replacing(Path(f)) as file:
        save(obj, file, *arguments, **keywords)


def _save_status(path: str | Path) -> None:
    status = GlobalTrainingStatus
    with _turn:
        if hasattr(StatusType, "ELO"):
            for behavior, trainer in list(_self_play.items()):
                status.set_parameter_state(behavior, StatusType.ELO, trainer.current_elo)
        status.saved_state[StatusType.STATS_METADATA.value] = StatusMetaData().to_dict()
        copy = {name: dict(part) for name, part in status.saved_state.copy().items()}
        with replacing(Path(path)) as file:
            file.write(json.dumps(copy, indent=4, default=float).encode())


def _save_buffer(save: Method, trainer: Any) -> None:
    """SAC's replay buffer, which ML-Agents writes in place and cannot resume from a part of."""
    with _saving():
        folder = trainer.artifact_path
        drafts = Path(folder, ".saving-buffer")
        drafts.mkdir(parents=True, exist_ok=True)
        trainer.artifact_path = str(drafts)
        try:
            save()
        finally:
            trainer.artifact_path = folder
        for draft in drafts.iterdir():
            move(draft, Path(folder, draft.name))
        with suppress(OSError):
            drafts.rmdir()
