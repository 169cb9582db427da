"""Logs where serving is stuck, since the fleet can look only into the process that it launched."""

import sys
import threading
import time
import traceback

from ...client.log import tell_the_log

_INTERVAL = 1.0
_LOOKS = 5  # counted rather than timed, so that a PC's sleep is no stall
_FRAMES = 8


class StallWatch:
    """Made on the thread to watch, which sets `has_moved` in each turn of its loop."""

    def __init__(self) -> None:
        self.has_moved = True
        self._thread = threading.get_ident()
        self._looks = 0

    def run(self) -> None:
        while True:
            time.sleep(_INTERVAL)
            self.look()

    def look(self) -> None:
        self._looks = 0 if self.has_moved else self._looks + 1
        self.has_moved = False
        if self._looks == _LOOKS:
            stack = traceback.format_stack(sys._current_frames()[self._thread], _FRAMES)
            tell_the_log(
                f"no client has been answered for {_LOOKS * _INTERVAL:.0f} s. The process that"
                f" answers them stands at the last of these lines:\n{''.join(stack).rstrip()}"
            )
