"""Small ML-Agents fleets for tests, around the template's stand-in player, with faults added.

    fleet = unity.write(fleets, unity.BUILD, server="num_envs = 2", max_steps=600)
    fleet.tell("crash")

The behaviour is "Catch", with 8 agents: one exchange is 8 of the trainer's steps. The mean reward
starts near -0.7. The run id is "test".

A file in the fleet's folder makes one player misbehave, once: `crash` ends it with code 3, `quit`
says goodbye as leaving Play mode does, and `pause` holds it, as a breakpoint does, until the file
`paused` that it becomes is removed. `faults` are arguments that every launch of a player gets:
`--crash-after N`, `--quit-after N` and `--pause-after N`, in exchanges; `--delay SECONDS` for each
exchange; `--teams 2` for self-play.
"""

import json
import shlex
import shutil
import subprocess
from contextlib import contextmanager

from tests.checkout import TEMPLATES
from tests.trainers import mlagents_python

TEMPLATE = TEMPLATES / "mlagents"
BEHAVIOR, RUN_ID = "Catch", "test"
BUILD, EDITOR, CLIENTS = "build", "editor", "clients"

_GAME = """
import argparse, contextlib, itertools, os, time
from functools import partial

import player

HERE = os.path.dirname(os.path.abspath(__file__))
parser = argparse.ArgumentParser(allow_abbrev=False)
for fault in ("crash", "quit", "pause"):
    parser.add_argument(f"--{fault}-after", type=int)
parser.add_argument("--delay", type=float, default=0)
parser.add_argument("--teams", type=int, default=1)
options, _ = parser.parse_known_args()
exchanges = itertools.count(-2)  # two are the greeting

def is_due(fault, count):
    with contextlib.suppress(OSError):
        os.rename(f"{HERE}/{fault}", f"{HERE}/{fault}-{os.getpid()}")
        return True
    return count == getattr(options, f"{fault}_after")

class Trainer(player.Trainer):
    def exchange(self, output):
        count = next(exchanges)
        if count > 0:
            self.misbehave(count)
        return super().exchange(output)

    def misbehave(self, count):
        time.sleep(options.delay)
        if is_due("crash", count):
            print("Crash!!!", flush=True)
            os._exit(3)
        if is_due("quit", count):
            self.call(player.UnityMessageProto(header={"status": 400}), timeout=2)
            raise EOFError
        if is_due("pause", count):
            open(f"{HERE}/paused", "w").close()
            while os.path.exists(f"{HERE}/paused"):
                time.sleep(0.05)

player.Trainer, player.play = Trainer, partial(player.play, teams=options.teams)
with contextlib.suppress(KeyboardInterrupt):
    player.main()
"""


def config(demo="expert.demo", **settings):
    """A trainer config that is quick. `settings` replace the behaviour's; no `demo`, no BC."""
    behavior = {
        "trainer_type": "ppo",
        "max_steps": 1_000_000,
        "summary_freq": 200,
        "checkpoint_interval": 400,
        "time_horizon": 16,
        "threaded": False,
        "hyperparameters": {"batch_size": 128, "buffer_size": 256, "learning_rate": 0.01},
        "network_settings": {"hidden_units": 32, "num_layers": 1},
    }
    if demo:
        behavior["behavioral_cloning"] = {"demo_path": demo, "strength": 1.0, "batch_size": 64}
    return json.dumps({"behaviors": {BEHAVIOR: {**behavior, **settings}}}, indent=2)  # is YAML


def furnish(folder, faults="", **settings):
    """Write config.yaml, expert.demo, the player game.py, and game.x86_64 as its build."""
    for name in ("player.py", "expert.demo"):
        shutil.copy(TEMPLATE / name, folder)
    (folder / "config.yaml").write_text(config(**settings))
    (folder / "game.py").write_text(_GAME)
    python = shlex.quote(str(mlagents_python()))
    build = folder / "game.x86_64"
    build.write_text(f'#!/bin/sh\nexec {python} "$(dirname "$0")/game.py" {faults} "$@"\n')
    build.chmod(0o755)


def fleet_file(mode, server="", clients="", faults=""):
    """`server` and `clients` are further lines of those tables."""
    python = f"python = '{mlagents_python()}'"
    lines = ["[server]", 'kind = "mlagents"', python, 'config = "config.yaml"']
    lines += [f'run_id = "{RUN_ID}"', 'player = "game.x86_64"' if mode == BUILD else "", server]
    if mode == CLIENTS:
        command = f'command = "python game.py --mlagents-port {{port}} {faults}"'
        lines += ["[clients.player]", command, python, clients]
    return "\n".join(lines) + "\n"


def write(fleets, mode, server="", clients="", faults="", **settings):
    """A Fleet of the `fleets` fixture. `settings` are those of `config`."""
    fleet = fleets.write(fleet_file(mode, server, clients, faults))
    furnish(fleet.folder, faults, **settings)
    return fleet


@contextmanager
def playing(folder, *arguments):
    """A player that no fleet launched. With no port given, it is the Editor in Play mode."""
    command = [mlagents_python(), "game.py", *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder) as player:
        try:
            yield player
        finally:
            player.kill()
