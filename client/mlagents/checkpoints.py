"""Finds the checkpoint of a behaviour that training can carry on from."""

# pyright: reportMissingImports=false

from __future__ import annotations

import io
import re
import shutil
import time
from pathlib import Path
from typing import Any, NamedTuple

from mlagents.torch_utils import torch

from ..drafts import replacing
from ..held_files import move
from ..log import tell_the_log

LATEST = "checkpoint.pt"  # the only one that ML-Agents resumes from

# Other parts, such as the value head of a further reward signal, may come and go.
_LAYER = re.compile(r"network_body\..*weight")


class Checkpoint(NamedTuple):
    step: int
    shapes: dict[str, tuple[int, ...]]  # of the policy's weights

    def misfit(self, weights: dict[str, Any]) -> str | None:
        """What keeps it from filling a policy that has these, if anything."""
        saved, wanted = self.shapes, _shapes_of(weights)
        for name in {**wanted, **saved}:
            then, now = saved.get(name), wanted.get(name)
            if then is None or now is None:
                if _LAYER.match(name):
                    return f"{name} is {'new' if then is None else 'gone'}"
            elif then != now:
                return f"{name} was saved as {list(then)}, and is now {list(now)}"
        return None


def restore_all(folder: Path) -> dict[str, Checkpoint]:
    """By behaviour, those of a run id's folder that have a good one."""
    found = {each.name: restore(each) for each in sorted(folder.iterdir()) if each.is_dir()}
    return {behavior: checkpoint for behavior, checkpoint in found.items() if checkpoint}


def restore(folder: Path) -> Checkpoint | None:
    """Leave a good `checkpoint.pt` in a behaviour's folder, or none. Nothing is deleted."""
    latest = folder / LATEST
    found = _read(latest) if latest.exists() else None
    # One of step 0 is what a failed resume writes. Any other may be the user's choice.
    if found and found.step:
        return found
    for spare in _numbered(folder):
        if (good := _read(spare)) and good.step:
            _put_aside(latest)
            with spare.open("rb") as source, replacing(latest) as copy:
                shutil.copyfileobj(source, copy)
            tell_the_log(f"{latest} was restored from {spare.name}")
            return good
    if not found:
        _put_aside(latest)
    return None


def are_finite(weights: dict[str, Any]) -> bool:
    return all(torch.isfinite(tensor).all() for tensor in weights.values())


def _shapes_of(weights: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in weights.items()}


def _numbered(folder: Path) -> list[Path]:
    """The highest step first."""
    pattern = re.compile(re.escape(folder.name) + r"-(\d+)\.pt")
    steps = {path: pattern.fullmatch(path.name) for path in folder.iterdir()}
    found = [(int(match[1]), path) for path, match in steps.items() if match]
    return [path for _, path in sorted(found, reverse=True)]


def _read(path: Path) -> Checkpoint | None:
    """A file that is locked, or too big for the moment, is not damaged: that raises."""
    content = io.BytesIO(path.read_bytes())
    try:
        state = torch.load(content, map_location="cpu")
        (step,) = state["global_step"].values()
        if state["Policy"] and are_finite(state["Policy"]):
            return Checkpoint(int(step.item()), _shapes_of(state["Policy"]))
        flaw = "its weights are not all numbers"
    except MemoryError:
        raise
    except KeyError:
        flaw = "it holds no policy"
    except Exception as error:  # whatever PyTorch's reader trips over
        if "allocate memory" in str(error) or "not enough memory" in str(error):
            raise
        flaw = f"it is cut short or damaged ({type(error).__name__})"
    tell_the_log(f"Passing over {path}: {flaw}")
    return None


def _put_aside(path: Path) -> None:
    if path.exists():
        move(path, path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}"))
