"""Waits for each stage of the fleet's recovery. To wait in vain is a breach."""

import time
from collections.abc import Callable, Set
from contextlib import suppress

import psutil

from rlfleet.controller.home import API_FILE_VERSION
from rlfleet.launchers.agent.files import read_json

from .census import FLEET, Resident
from .rig import Rig
from .schedule import JUMPS, PC, VMS
from .watch import Watch

PATIENCE = 240.0  # seconds for any one stage

_POLL = 0.1
_CLOCK_LEEWAY = min(map(abs, JUMPS)) / 2
_WHOLE = {
    *((PC, role) for role in ("controller", "agent", "server", "server's child")),
    *((vm, role) for vm in VMS for role in ("agent's parent", "agent", "client", "client's child")),
}


class Waits:
    """`doomed` are the processes that a fault has cost, which must be gone and replaced."""

    def __init__(self, rig: Rig, watch: Watch) -> None:
        self._rig = rig
        self._watch = watch

    def until(
        self, condition: Callable[[], int | None], what: str, patience: float = PATIENCE
    ) -> int | None:
        deadline = time.monotonic() + patience
        while not (found := condition()):
            if time.monotonic() > deadline:
                self._watch.note([f"recovery: waited {patience:.0f} s in vain for {what}"])
                break
            time.sleep(_POLL)
        return found

    def until_all_play(self, doomed: Set[Resident] = frozenset()) -> None:
        rig, diaries = self._rig, self._rig.diaries
        players = {each for each in doomed if each.role in FLEET}
        self.until(lambda: not players & {*rig.residents()}, "the struck processes to end")
        self._watch.read_diaries()
        plays = {host: diaries[host].plays for host in VMS}

        def all_play() -> bool:
            self._watch.read_diaries()
            # One step may have been answered before the fault.
            return all(diaries[host].plays > plays[host] + 1 for host in VMS)

        self.until(all_play, "every client to play")

    def until_whole(self, doomed: Set[Resident] = frozenset()) -> None:
        rig = self._rig

        def all_run() -> bool:
            residents = rig.residents()
            return not doomed & {*residents} and {each.post for each in residents} >= _WHOLE

        def is_shown_so() -> bool:
            status = rig.connection.status(rig.fleet)
            states = {each["state"] for each in (*status["processes"], *status["hosts"])}
            return states == {"running", "online"} and status["health"]["state"] == "healthy"

        self.until(all_run, "every process to be there")
        self.until_a_controller_serves(doomed)
        self.until(is_shown_so, "the status to show every process running")
        for host in VMS:
            self._until_stored(host)

    def until_a_controller_serves(self, doomed: Set[Resident]) -> None:
        """It is not asked, since asking would bring it back."""

        def serves() -> bool:
            entry = read_json(self._rig.connection.home.api_file, API_FILE_VERSION)
            return entry is not None and entry["pid"] not in {each.pid for each in doomed}

        self.until(serves, "a controller to take calls")

    def until_the_window_follows(self) -> None:
        """Its calls to the controller are short, so it takes many looks to catch one."""

        def is_calling() -> bool:
            with suppress(psutil.Error):
                window = psutil.Process(self._rig.window.pid)
                for _ in range(20):
                    if window.net_connections("tcp4"):
                        return True
                    time.sleep(_POLL / 20)
            return False

        self.until(is_calling, "the window to attach")

    def until_the_clocks_have_jumped(self) -> None:
        """As the clients read them, or a jump would prove nothing."""
        diaries, clocks = self._rig.diaries, self._rig.clocks

        def have_jumped() -> bool:
            self._watch.read_diaries()
            errors = (diaries[host].date - time.time() - clocks[host].offset for host in VMS)
            return all(abs(error) < _CLOCK_LEEWAY for error in errors)

        self.until(have_jumped, "each client to read its host's clock as it was set")

    def _until_stored(self, host: str) -> None:
        watch, diaries = self._watch, self._rig.diaries[host]
        self.until(lambda: not diaries.flood_order.exists(), "the flood to end")
        watch.read_diaries()
        attempt = diaries.latest
        number = diaries.printed.get(attempt, 0)

        def is_stored() -> bool:
            watch.read_log(host)
            return watch.lines[host].has(attempt, number)

        self.until(is_stored, f"the lines of {host} to be stored")
