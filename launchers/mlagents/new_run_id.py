"""Gives a fleet whose run id is in use a new one, in its file."""

import itertools
import os
import re
from pathlib import Path

from ..fleet_file.draft import Draft
from ..fleet_file.saving import ChangedMeanwhile, Stored
from ..problems import FleetError
from .run_id import folder_for, training_in
from .training import Training


def take_a_new_one(fleet_file: Path) -> str:
    """Write the next free run id into the file, whose comments stay. Raises FleetError."""
    training, source = training_in(fleet_file)

    def refusal(key: str, message: str) -> FleetError:
        return FleetError([source.problem("bad-value", ("server", key), message)])

    if not training:
        raise refusal("kind", "This is no longer an ML-Agents fleet. Press Start again.")
    new = _next_free(training)
    if "run_id" in training.typed:
        raise refusal("args", f'The run id is among these. Change it there, such as to "{new}".')
    try:
        stored = Stored.read(fleet_file)
        draft = Draft(fleet_file, stored.text)
        draft.put(("server", "run_id"), new)
        stored.replace(draft.text())
    except (OSError, ChangedMeanwhile) as error:
        why = str(getattr(error, "strerror", None) or error).rstrip(".")
        advice = f'Write `run_id = "{new}"` under [server] yourself.'
        raise refusal("run_id", f"The file could not be edited ({why}). {advice}") from None
    return new


def _next_free(training: Training) -> str:
    stem, number = re.findall(r"(?s)^(.*?)(?:-([0-9]{1,4}))?$", training.run_id)[0]
    names = (f"{stem}-{count}" for count in itertools.count(int(number or 1) + 1))
    return next(name for name in names if not os.path.lexists(folder_for(training, name) or ""))
