"""Compares every recording with the game that has connected. ML-Agents looks only at the first."""

# pyright: reportMissingImports=false

from __future__ import annotations

from contextlib import suppress
from typing import Any

from mlagents.trainers.demo_loader import get_demo_files, load_demonstration

from ..log import tell_the_log
from .refusal import Refusal
from .specs import in_words

_MOST_NAMED = 3  # in the refusal; the log names all


def check(behavior: str, settings: Any, game: Any) -> None:
    """`settings` are the behaviour's in the config, and `game` is its spec."""
    users = [settings.behavioral_cloning, *settings.reward_signals.values()]
    paths = {user.demo_path for user in users if hasattr(user, "demo_path")}
    files = sorted({file for path in paths for file in get_demo_files(path)})
    specs = {}
    for file in files:
        # One with no record has no spec. ML-Agents passes over it, or says so itself.
        with suppress(RuntimeError):
            specs[file] = in_words(load_demonstration(file)[0])
    wanted = in_words(game)
    misfits = [f"{file} has {spec}" for file, spec in specs.items() if spec != wanted]
    if not misfits:
        return
    named, others = misfits[:_MOST_NAMED], misfits[_MOST_NAMED:]
    for misfit in others:
        tell_the_log(misfit)
    rest = f"; the log names {len(others)} more" if others else ""
    raise Refusal(
        "demo-mismatch", f"the game's {behavior} has {wanted}, but {'; '.join(named)}{rest}"
    )
