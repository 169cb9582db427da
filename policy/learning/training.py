"""The learning loop: resume, pretrain, then update, report and save until told to stop."""

import contextlib
import math
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

import torch

from ...client import heartbeat
from ...client.progress import tell_of
from ..network.trying import try_policy
from ..play import Batch, Totals
from ..serving.experience import RETURN_WINDOW
from ..serving.handle import LearnerState, Serving, ServingEnded
from ..settings import Settings
from .checkpoints import Checkpoint, Checkpoints, PolicyState, misfit
from .cluster import Cluster
from .config import notice
from .curves import Curves
from .demonstrations import Demonstrations
from .fragments import without_outsized
from .ppo import Diverged, Policy

# Windows delivers Ctrl+C only between waits, so none may be long.
_WAIT = 0.25
_MOST_DIVERGED = 5  # updates of one policy in a row, for which no client is to blame


class _Stopped(BaseException):
    """Leaves an update between two gradient steps."""


class Training:
    """Carries on from the newest checkpoint, if there is one."""

    def __init__(
        self,
        settings: Settings,
        demonstrations: dict[str, Demonstrations | None],
        serving: Serving,
    ) -> None:
        self._settings = settings
        self._serving = serving
        self._stopping: Callable[[], bool] = lambda: False
        for policy in settings.policies.values():
            try_policy(policy)
        self._cluster = None
        if settings.ray_address and any(policy.train for policy in settings.policies.values()):
            self._cluster = Cluster(settings, self._heed_stop)
        if settings.seed is not None:
            torch.manual_seed(settings.seed)
        self.policies = {
            name: Policy(policy, settings, demonstrations.get(name), self._cluster)
            for name, policy in settings.policies.items()
        }
        notices = [notice(each, bool(settings.ray_address)) for each in settings.policies.values()]
        for text in dict.fromkeys(filter(None, notices)):
            print(text)
        self._curves = Curves(several=len(self.policies) > 1)
        self._diverged: Counter[str] = Counter()
        self._checkpoints = Checkpoints(settings)
        self._totals = Totals()
        self._best_reward = -math.inf
        self._unsaved_best: Checkpoint | None = None
        self._unsaved = False
        self._resume()
        # At once, or the start after a short `--fresh` run would go back to the run before it.
        self._save()

    def serve(self) -> str:
        """Have the clients answered from now on, and return the URL."""
        weights = {name: state.arrays() for name, state in self._states().items()}
        return self._serving.start(weights, self._totals)

    def run(self, stopping: Callable[[], bool]) -> bool:
        """Learn until `stopping()`, then save, and return whether that succeeded.

        Only this loop beats. It does so while it waits for slow clients and after each gradient
        step, so silence means that the learner is stuck, however well actions are served.
        """
        self._stopping = stopping
        try:
            self._pretrain()
            while True:
                self._progress("waiting")
                if batch := self._serving.next_batch(_WAIT):
                    self._update(batch)
                elif not any(policy.train for policy in self._settings.policies.values()):
                    self._watch()
                self._save_when_due()
        except _Stopped:
            with contextlib.suppress(ServingEnded):  # whoever stops us may have ended it first
                self._totals = self._serving.totals()
            if saved := self._save():
                print(f"Stopped, with a checkpoint in {self._settings.checkpoints}")
            return saved
        except Exception:
            if self._unsaved:
                self._save()  # the policies' states are sound, whatever has happened since
            raise

    def _resume(self) -> None:
        if not (found := self._checkpoints.newest()):
            print("Starting with new weights: there is no checkpoint to resume from.")
            return
        path, checkpoint = found
        for name, policy in self.policies.items():
            if name not in checkpoint.policies:
                print(f'The policy "{name}" starts with new weights: the checkpoint lacks it.')
                continue
            try:
                policy.restore(checkpoint.policies[name])
            except ValueError as error:
                raise misfit(path, f'The network of "{name}" has changed: {error}') from None
        for name in checkpoint.policies.keys() - self.policies.keys():
            print(f'The policy "{name}" is left behind in {path}: the fleet file lacks it.')
        totals = checkpoint.totals
        returns = {name: totals.policy_returns.get(name, []) for name in self.policies}
        self._totals = Totals(totals.steps, totals.returns, returns)
        print(f"Resuming at step {totals.steps:,} from {path}")
        tell_of("resume", path, totals.steps)
        if best := self._checkpoints.best_beside(path):
            self._consider(best)

    def _pretrain(self) -> None:
        """Clients are answered meanwhile, but serving discards what they play until its end."""
        waiting = {name: each for name, each in self.policies.items() if each.lacks_pretraining}
        for name in [name for name, policy in waiting.items() if policy.has_been_updated]:
            del waiting[name]
            print(
                f'The policy "{name}" is not pretrained, since PPO has already trained it. To'
                " pretrain, start with --fresh."
            )
        if not waiting:
            return
        self._progress("pretraining")
        for name, policy in waiting.items():
            policy.pretrain(lambda: self._progress("pretraining"), partial(self._pretrained, name))
            self._serving.publish(name, policy.state.arrays())
        self._save()

    def _pretrained(self, name: str, bc_loss: float) -> None:
        self._curves.pretrained(name, self._totals.steps, bc_loss)
        self._unsaved = True
        self._save_when_due()

    def _update(self, batch: Batch) -> None:
        name, policy = batch.policy, self.policies[batch.policy]
        played = self._states()
        steps, progress = self._serving.totals().steps, partial(self._progress, "updating")
        try:
            losses = policy.learn(batch, steps, progress)
        except Diverged as diverged:
            if milder := without_outsized(batch, self._settings.policies[name]):
                self._roll_back(name, diverged, " It is tried again without the outsized steps.")
                self._update(milder)
                return
            self._diverged[name] += policy.diverges_by_itself(batch, steps, progress)
            self._roll_back(name, diverged)
            return
        # Before the new weights play, so that these returns are those of the old ones.
        self._totals = self._serving.totals()
        self._serving.publish(name, policy.state.arrays())
        self._consider(Checkpoint(self._totals, played))
        self._curves.updated(name, self._totals, losses)
        self._diverged[name] = 0
        self._unsaved = True

    def _roll_back(self, name: str, diverged: Diverged, sequel: str = "") -> None:
        self._curves.rolled_back(self._serving.totals())
        if self._diverged[name] == _MOST_DIVERGED:
            raise diverged
        whose = f' of "{name}"' if len(self.policies) > 1 else ""
        sequel = sequel or " If this repeats, scale the clients' numbers down, or lower `lr`."
        print(
            f"An update{whose} is rolled back: {diverged.what} overflowed.{sequel}", file=sys.stderr
        )

    def _watch(self) -> None:
        """Where no policy learns, no update would draw the curves."""
        totals = self._serving.totals()
        if totals.steps > self._totals.steps:
            self._totals, self._unsaved = totals, True
            self._curves.played(totals)

    def _progress(self, state: LearnerState) -> None:
        self._heed_stop()
        if self._cluster:
            self._cluster.check()
        heartbeat()
        self._serving.note(state)

    def _heed_stop(self) -> None:
        if self._stopping():
            raise _Stopped

    def _states(self) -> dict[str, PolicyState]:
        return {name: policy.state for name, policy in self.policies.items()}

    def _consider(self, candidate: Checkpoint) -> None:
        returns = candidate.totals.returns
        if len(returns) >= RETURN_WINDOW and statistics.fmean(returns) > self._best_reward:
            self._best_reward, self._unsaved_best = statistics.fmean(returns), candidate

    def _save_when_due(self) -> None:
        if self._unsaved and time.monotonic() >= self._next_save:
            self._save()

    def _save(self) -> bool:
        self._next_save = time.monotonic() + self._settings.checkpoint_interval
        try:
            # First, so that a run which can be resumed from has also inherited the best.
            if self._unsaved_best:
                self._checkpoints.save_best(self._unsaved_best)
                self._unsaved_best = None
            path = self._checkpoints.save(Checkpoint(self._totals, self._states()))
        except OSError as error:
            # To stop now would lose the very training that could not be saved.
            print(
                f"No checkpoint could be saved in {self._settings.checkpoints}: {error}."
                " The older ones are kept. Check that the disk has room.",
                file=sys.stderr,
            )
            return False
        self._unsaved = False
        tell_of("checkpoint", path, self._totals.steps)
        return True
