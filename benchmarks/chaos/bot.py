"""The fleet's client: it plays CartPole, prints numbered lines, and keeps a diary of all that.

    bot.py DIARIES [child]

It runs on the VMs, so on Python 3.8. Its child stands for a game that has detached itself.
"""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from cartpole import CartPole  # pyright: ignore  # it is the template's, beside the copy of this

from rlfleet.client import PolicyClient, heartbeat

OWN_PORT, CHILDS_PORT = 9001, 9002
FRAME = 0.01  # seconds
LINE_INTERVAL = 0.1
FLOOD_BLOCKS, BLOCK_LINES = 50, 1000


class Bot:
    def __init__(self, diaries: Path) -> None:
        self._name = os.urandom(4).hex()
        self._diary = (diaries / f"{self._name}.diary").open("a", buffering=1)
        self._diary.write(f"began {os.getpid()}\n")
        self._flood_order = diaries / "flood"
        self._printed = 0
        self._printed_at = 0.0

    def claim(self, port: int) -> socket.socket:
        """A port is free only once its holder is gone, so even a moment's overlap shows."""
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
        except OSError:
            self._diary.write(f"overlapped {port}\n")
        return claim

    def play(self) -> None:
        client, game = PolicyClient(), CartPole()
        while True:
            observation, episode = game.reset(), client.start_episode()
            score, terminated, truncated = 0.0, False, False
            while not (terminated or truncated):
                action = client.get_action(episode, observation)
                self._tell_of_a_step()
                observation, reward, terminated, truncated = game.step(action)
                client.log_returns(episode, reward)
                score += reward
                time.sleep(FRAME)
            client.end_episode(episode, observation, truncated=not terminated)
            self._diary.write(f"scored {score:.0f}\n")

    def _tell_of_a_step(self) -> None:
        if time.monotonic() - self._printed_at < LINE_INTERVAL:
            return
        self._printed_at = time.monotonic()
        self._print(1, "played")
        self._diary.write(f"dated {time.time():.0f}\n")
        if self._flood_order.exists():
            for _ in range(FLOOD_BLOCKS):
                self._print(BLOCK_LINES, "flooded", " and so on" * 6)
                heartbeat()
            self._flood_order.unlink()

    def _print(self, count: int, deed: str, padding: str = "") -> None:
        """The diary comes second, so whatever it names has surely been printed."""
        numbers = range(self._printed + 1, self._printed + count + 1)
        sys.stdout.write("".join(f"{self._name} {number}{padding}\n" for number in numbers))
        sys.stdout.flush()
        self._printed += count
        self._diary.write(f"{deed} {self._printed}\n")


def main() -> None:
    if sys.argv[-1] == "child":
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            claim.bind(("127.0.0.1", CHILDS_PORT))
            time.sleep(24 * 3600)
        return
    heartbeat()
    bot = Bot(Path(sys.argv[1]))
    with bot.claim(OWN_PORT):
        bot.claim(CHILDS_PORT).close()
        subprocess.Popen(
            [sys.executable, *sys.argv, "child"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=subprocess.DETACHED_PROCESS if sys.platform == "win32" else 0,
        )
        bot.play()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
