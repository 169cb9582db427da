"""Runs ML-Agents' own `learn.main()`, and ends with code 0 only when training is complete."""

# pyright: reportMissingImports=false

from __future__ import annotations

import os
import sys
from functools import partial
from typing import Any

from mlagents.trainers import learn
from mlagents.trainers.stats import StatsReporter
from mlagents.trainers.subprocess_env_manager import SubprocessEnvManager
from mlagents.trainers.trainer_controller import TrainerController
from mlagents_envs.exception import UnityCommunicationException

from ..hook.patching import Method, around
from ..log import tell_the_log
from . import config_text, ctrl_c, curves, news, players, saving, steps
from .refusal import Refusal
from .resuming import Resumption
from .workers import BuildPipe, EditorPipe, Factory

_WORKER_EXIT_TIME = 5.0


def main() -> None:
    ports = [int(port) for port in os.environ.get("RLFLEET_PLAYER_PORTS", "").split(",") if port]
    training = Training(has_clients=bool(ports))
    config_text.accept_any_encoding()
    curves.attach()
    if ports:
        players.supply(ports)
    try:
        learn.main()
    except KeyboardInterrupt:
        training.was_interrupted = True
    except Refusal as refusal:
        _end(f"would not train: {refusal}", 1, refusal.kind)
    except SystemExit as end:
        if end.code:
            raise
    if training.is_complete:
        return
    if training.was_interrupted or ctrl_c.was_pressed:
        _end(f"was interrupted by Ctrl+C {training.place}", news.INTERRUPTED)
    _end(f"ended {training.place}" + (", since a player quit" if training.has_begun else ""), 1)


class Training:
    """One call of ML-Agents' `run_training`, or with the Editor one for each Play."""

    def __init__(self, has_clients: bool) -> None:
        self.was_interrupted = False
        self._has_clients = has_clients
        self._with_editor = False
        self._controller: Any = None
        self._workers: list[Any] = []
        self._resumption = Resumption()
        ctrl_c.watch()
        saving.make_safe()
        steps.count()
        learn.run_training = partial(self._run, learn.run_training)
        around(TrainerController, "start_learning", self._start_learning)
        create = SubprocessEnvManager.create_worker
        SubprocessEnvManager.create_worker = staticmethod(partial(self._create_worker, create))
        if hasattr(SubprocessEnvManager, "_restart_failed_workers"):
            around(SubprocessEnvManager, "_restart_failed_workers", self._restart_players)

    @property
    def has_begun(self) -> bool:
        return bool(self._controller and self._controller.trainers)

    @property
    def is_complete(self) -> bool:
        return self.has_begun and not self._controller._not_done_training()

    @property
    def place(self) -> str:
        if not self.has_begun:
            return f"at step {self._resumption.step}"
        trainer = max(self._controller.trainers.values(), key=lambda each: each.get_step)
        return f"at step {trainer.get_step} of {trainer.get_max_steps}"

    def _run(self, run: Method, seed: int, options: Any, *rest: Any) -> None:
        self._with_editor = not (options.env_settings.env_path or self._has_clients)
        while True:
            writers, self._controller = list(StatsReporter.writers), None
            self._resumption.prepare(options.checkpoint_settings)
            try:
                run(seed, options, *rest)
            except UnityCommunicationException:  # the worker went before it could say why
                if not (self._with_editor and self.has_begun):
                    raise
            if self.is_complete or ctrl_c.was_pressed or not self._with_editor:
                return
            # Another process would take long to listen again, and Unity then plays without it.
            tell_the_log("The Editor has left Play mode")
            news.waiting("getting ready for the next Play", news.LONG)  # a spawned worker is slow
            self._clear_up(writers)

    def _clear_up(self, earlier_writers: list[Any]) -> None:
        for writer in StatsReporter.writers:
            for file in getattr(writer, "summary_writers", {}).values():
                file.close()
        StatsReporter.writers[:] = earlier_writers
        self._controller.logger.handlers.clear()  # each controller adds one more
        while self._workers:  # they have the port
            process = self._workers.pop().process
            process.join(_WORKER_EXIT_TIME)
            process.kill()
            process.join()

    def _start_learning(self, start: Method, controller: Any, games: Any) -> None:
        self._controller = controller
        start(controller, games)

    def _create_worker(self, create: Method, number: int, queue: Any, make: Any, *rest: Any) -> Any:
        if not self._with_editor:
            watch = None if self._has_clients else BuildPipe
            return create(number, queue, Factory(make, watch), *rest)
        step = self._resumption.step
        invitation = "waiting for Play in the Unity Editor"
        if step:
            invitation = f"saved at step {step}, press Play to continue"
        worker = create(number, queue, Factory(make, partial(EditorPipe, invitation)), *rest)
        self._workers.append(worker)
        return worker

    def _restart_players(self, restart: Method, games: Any, failure: Any) -> None:
        if self._with_editor:  # ML-Agents would wait for the next Play with nothing saved
            raise failure.payload
        news.waiting(f"ML-Agents is restarting player {failure.worker_id}", news.LONG)
        try:
            restart(games, failure)
        finally:
            news.done_waiting()


def _end(summary: str, code: int, kind: str | None = None) -> None:
    news.ending(summary, kind)
    tell_the_log(f"The trainer {summary}")
    sys.exit(code)
