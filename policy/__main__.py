"""The policy server as a program: its arguments, its signals and its ways to end."""

import argparse
import contextlib
import gc
import os
import sys
import traceback
from typing import NoReturn

from .learning.demonstrations import load_demonstrations
from .learning.outage import Outage
from .leaving import leave, on_stop
from .serving.handle import Serving, ServingEnded
from .settings import CannotStart, Settings


def main() -> NoReturn:
    on_stop(lambda number, _: leave(128 + number))  # until it learns, there is nothing to save
    sys.excepthook = lambda _, error, __: _fail(error)
    parser = argparse.ArgumentParser(
        prog="python -m rlfleet.policy",
        description='The server that a fleet runs for kind = "policy".',
    )
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--checkpoints", help="their folder, if the settings do not name it")
    parser.add_argument("--settings", required=True, help="JSON, made from the fleet file")
    arguments = parser.parse_args()
    try:
        settings = Settings.parse(arguments.settings, arguments.checkpoints)
        with contextlib.closing(Serving(arguments.port, settings)) as serving:
            code = _learn(settings, serving)
    except CannotStart as reason:
        print(f"rlfleet policy server: error: {reason}", file=sys.stderr)
        leave(2)
    except (FloatingPointError, Outage) as reason:
        print(f"rlfleet policy server: error: {reason}", file=sys.stderr)
        leave(1)
    except ServingEnded as ending:
        print(ending, file=sys.stderr)
        leave(1)
    leave(code)


def _learn(settings: Settings, serving: Serving) -> int:
    """Returns the exit code: never 0, which would tell the fleet that training has finished."""
    demonstrations = {
        name: load_demonstrations(policy, settings.record)
        for name, policy in settings.policies.items()
    }
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # some of Ray's getters would start a cluster
    print("Loading PyTorch and RLlib.", flush=True)
    gc.disable()  # the many objects that they make are there to stay
    from .learning.training import Training

    training = Training(settings, demonstrations, serving)
    gc.freeze()
    gc.enable()
    signals: list[int] = []
    on_stop(lambda number, _: signals.append(number))
    url = training.serve()
    devices = sorted({policy.device for policy in training.policies.values() if policy.device})
    who = "the learners" if settings.num_learners > 1 else "the learner"
    learner = f"{who} on {' and '.join(devices)}" if devices else "no policy learning"
    print(f"Serving at {url}, with {learner}.", flush=True)
    saved = training.run(stopping=lambda: bool(signals))
    return 128 + signals[0] if saved else 1


def _fail(error: BaseException) -> NoReturn:
    """End with a traceback. The child ends when its pipe closes."""
    try:
        traceback.print_exception(error)
    finally:
        leave(1)


if __name__ == "__main__":
    main()
