"""Saves the state of training so that no kill can damage it, and finds the one to resume from."""

import contextlib
import io
import json
import os
import re
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ...client.drafts import replacing
from .. import fit
from ..play import Totals, Weights
from ..settings import CannotStart, PolicySettings, Settings
from .adam import Moments

FORMAT = "rlfleet-checkpoint"
VERSION = 2  # every key that it adds to version 1 is optional, so one reader takes both

_BEST = "best.pt"
_NAME = re.compile(r"step-(\d+)\.pt")


@dataclass(frozen=True)
class PolicyState:
    """All that a policy has learned, on the CPU. Its settings are left out: those may change."""

    weights: dict[str, torch.Tensor]
    optimizer: Moments  # none before the first update
    imitation: dict[str, int]
    kl_factor: float = 1.0  # by which PPO has adapted `kl_coeff`

    def arrays(self) -> Weights:
        return {name: tensor.numpy() for name, tensor in self.weights.items()}


@dataclass(frozen=True)
class Checkpoint:
    """All that training needs to carry on."""

    totals: Totals
    policies: dict[str, PolicyState]


class Checkpoints:
    """The checkpoints of this run, and those of earlier runs, which are only ever read."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = settings.checkpoints

    def save(self, checkpoint: Checkpoint) -> Path:
        name = f"step-{checkpoint.totals.steps:012}.pt"
        self._save(name, checkpoint)
        for old in _newest_first(self._folder)[self._settings.keep_checkpoints :]:
            with contextlib.suppress(OSError):  # Windows refuses while it is open; next time, then
                old.unlink()
        return self._folder / name

    def save_best(self, checkpoint: Checkpoint) -> None:
        self._save(_BEST, checkpoint)

    def newest(self) -> tuple[Path, Checkpoint] | None:
        """The newest sound checkpoint of this run, or else of the newest run that has one."""
        for folder in (self._folder, *self._settings.earlier_checkpoints):
            for path in _newest_first(folder):
                if content := self._sound(path):
                    if misfits := fit.misfits(content["policies"], self._settings.policies):
                        raise misfit(path, misfits[0].sentence)
                    return path, _unpack(content)
        return None

    def best_beside(self, resumed: Path) -> Checkpoint | None:
        """The best so far, unless it lacks one of today's policies."""
        path = resumed.with_name(_BEST)
        content = path.exists() and self._sound(path)
        if not content or fit.misfits(content["policies"], self._settings.policies):
            return None
        complete = content["policies"].keys() >= self._settings.policies.keys()
        return _unpack(content) if complete else None

    def _save(self, name: str, checkpoint: Checkpoint) -> None:
        content = io.BytesIO()  # PyTorch's own writer hides a full disk behind a RuntimeError
        torch.save(_pack(checkpoint, self._settings), content)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._note_fit()
        _write(self._folder / name, content.getbuffer())

    def _note_fit(self) -> None:
        """Say what the checkpoints are built for, so that a start can tell without PyTorch."""
        policies = {name: fit.built_for(policy) for name, policy in self._settings.policies.items()}
        note = json.dumps({"format": fit.FORMAT, "version": fit.VERSION, "policies": policies})
        path = self._folder / fit.FILE
        if not (path.is_file() and path.read_bytes() == note.encode()):
            _write(path, note.encode())

    def _sound(self, path: Path) -> dict[str, Any] | None:
        if content := _read(path):
            return content
        print(f"The checkpoint {path} is damaged, and is passed over.", file=sys.stderr)
        if path.parent == self._folder:
            # Or it would count as one of the newest, and sound ones be pruned for it.
            with contextlib.suppress(OSError):
                path.replace(path.with_suffix(".damaged"))
        return None


def misfit(path: Path, why: str) -> CannotStart:
    return CannotStart(
        f"The weights in the checkpoint {path} do not fit the fleet file. {why} Change that back,"
        " or stop the fleet and train anew with `rlfleet start --fresh`."
    )


def weights_in(path: Path | str, policy: str, meant_for: PolicySettings | None = None) -> Weights:
    """The weights of one policy in a checkpoint. Raises `CannotStart`."""
    if not os.path.isfile(path):
        raise CannotStart(f"There is no checkpoint {path}. Correct the path.")
    if not (content := _read(Path(path))):
        raise CannotStart(f"{path} is damaged, or is no checkpoint of RL Fleet. Take another.")
    policies = _unpack(content).policies
    if policy not in policies:
        names = ", ".join(f'"{name}"' for name in policies)
        raise CannotStart(f'The checkpoint {path} has no policy "{policy}", only {names}.')
    if meant_for and (found := fit.misfits(content["policies"], {policy: meant_for})):
        raise CannotStart(
            f"The weights in {path} do not fit. {found[0].sentence} Change that back."
        )
    return policies[policy].arrays()


def _pack(checkpoint: Checkpoint, settings: Settings) -> dict[str, Any]:
    totals = checkpoint.totals
    return {
        "format": FORMAT,
        "version": VERSION,
        "steps": totals.steps,
        "returns": totals.returns,
        "policies": {
            name: {
                **fit.built_for(policy),
                **vars(checkpoint.policies[name]),
                "returns": totals.policy_returns.get(name, []),
            }
            for name, policy in settings.policies.items()
        },
    }


def _unpack(content: dict[str, Any]) -> Checkpoint:
    policies = content["policies"].items()
    returns = {name: saved.get("returns", content["returns"]) for name, saved in policies}
    return Checkpoint(
        Totals(content["steps"], content["returns"], returns),
        {
            name: PolicyState(
                saved["weights"],
                saved["optimizer"],
                saved.get("imitation", {}),
                saved.get("kl_factor", 1.0),
            )
            for name, saved in policies
        },
    )


def _newest_first(folder: Path) -> list[Path]:
    named = ((_NAME.fullmatch(path.name), path) for path in folder.glob("step-*.pt"))
    numbered = [(int(match[1]), path) for match, path in named if match]
    return [path for _, path in sorted(numbered, reverse=True)]


def _write(path: Path, content: bytes | memoryview) -> None:
    with replacing(path, "saving.tmp") as file:
        file.write(content)


def _read(path: Path) -> dict[str, Any] | None:
    """The content, or None if it is damaged."""
    try:
        file = io.BytesIO(path.read_bytes())
    except OSError as error:
        # It may be sound and only locked. To go on without it would throw training away.
        raise CannotStart(
            f"The checkpoint {path} cannot be read: {error}. Close the program that holds it, or"
            " move it away to resume from the one before."
        ) from None
    try:
        if zipfile.ZipFile(file).testzip():  # PyTorch writes checksums, but never looks at them
            return None
        file.seek(0)
        content = torch.load(file, map_location="cpu", weights_only=True)
        if content["format"] != FORMAT:
            return None
        is_newer = content["version"] > VERSION
    except MemoryError:
        raise
    except Exception:  # each layer of the format has errors of its own
        return None
    if is_newer:
        raise CannotStart(
            f"The checkpoint {path} has version {content['version']}, and this RL Fleet reads"
            f" up to {VERSION}. Update RL Fleet, or train anew with `rlfleet start --fresh`."
        )
    return content
