"""Tells episode rewards and BC loss as ML-Agents records them, long before its next summary."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from contextlib import suppress
from importlib import import_module
from typing import Any

from ..hook import role
from ..hook.patching import Method, around
from ..log import tell_the_log
from ..progress import send

_CURVES = {"Environment/Cumulative Reward": "reward", "Losses/Pretraining Loss": "bc_loss"}
_INTERVAL = 0.5  # between two points of a curve


def attach() -> None:
    """Call it before training. It never raises, and does nothing while the hook is off."""
    if not role.folder:
        return
    try:
        trainer = import_module("mlagents.trainers.trainer.rl_trainer").RLTrainer
        reporter = import_module("mlagents.trainers.stats").StatsReporter
        teller = _Teller()
        around(trainer, "_increment_step", teller.increment_step)
        around(reporter, "add_stat", teller.add_stat)
        around(reporter, "write_stats", teller.write_stats)
        threading.Thread(target=teller.run, name="rlfleet-curves", daemon=True).start()
    except Exception as error:
        tell_the_log(f"the curves will show summaries only ({error}).")


class _Mean:
    step, count, total = 0, 0, 0.0


class _Teller:
    """The trainers' threads only add up. Its own sends, so that no slow agent holds them up."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._steps: dict[str, int | None] = {}  # by behaviour; None once it has had its last
        self._beginnings: dict[str, int] = {}
        self._means: dict[str, dict[str, _Mean]] = defaultdict(lambda: defaultdict(_Mean))

    def increment_step(
        self, original: Method, trainer: Any, /, *arguments: Any, **keys: Any
    ) -> Any:
        with suppress(Exception), self._lock:
            if (behavior := trainer.stats_reporter.category) not in self._steps:
                self._beginnings[behavior] = self._steps[behavior] = int(trainer.get_step)
        result = original(trainer, *arguments, **keys)
        with suppress(Exception):
            step = int(trainer.get_step)
            is_over = trainer.is_training and step >= trainer.get_max_steps
            self._steps[trainer.stats_reporter.category] = None if is_over else step
        return result

    def add_stat(
        self, original: Method, reporter: Any, /, key: str, value: Any, *rest: Any, **keys: Any
    ) -> Any:
        with suppress(Exception):
            if key in _CURVES:
                self._add(reporter.category, _CURVES[key], float(value))
        return original(reporter, key, value, *rest, **keys)

    def write_stats(self, original: Method, reporter: Any, /, *arguments: Any, **keys: Any) -> Any:
        """What is still unsent is in this summary."""
        with suppress(Exception), self._lock:
            self._means.pop(reporter.category, None)
        return original(reporter, *arguments, **keys)

    def run(self) -> None:
        while True:
            time.sleep(_INTERVAL)
            with suppress(Exception):  # a thread that dies would count against the trainer
                for step, behavior, values in sorted(self._news(), key=lambda news: news[0]):
                    send({"behavior": behavior, "step": step, "values": values})

    def _add(self, behavior: str, name: str, value: float) -> None:
        if (step := self._steps.get(behavior)) is None:
            return
        with self._lock:
            mean = self._means[behavior][name]
            if name == "reward" or value:  # a loss of 0 says that cloning has ended
                mean.step, mean.count, mean.total = step, mean.count + 1, mean.total + value
            elif not mean.count:
                mean.step = step

    def _news(self) -> list[tuple[int, str, dict[str, float]]]:
        """A behaviour's first has no values, and says from which step it carries on."""
        with self._lock:
            news = [(step, behavior, {}) for behavior, step in self._beginnings.items()]
            news += [
                (mean.step, behavior, {name: mean.total / max(mean.count, 1)})
                for behavior, means in self._means.items()
                for name, mean in means.items()
            ]
            self._beginnings.clear()
            self._means.clear()
        return news
