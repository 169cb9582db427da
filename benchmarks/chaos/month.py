"""Deals one blow after another, each as soon as the fleet is over the last."""

import time
from collections import defaultdict
from collections.abc import Callable, Set
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from rlfleet.controller.home import API_FILE_VERSION
from rlfleet.launchers.agent.files import read_json

from .census import Resident
from .faults import casualties, inflicted
from .rig import Rig, process_on
from .schedule import JUMPS, LONG, PC, SPELL, VMS, Blow, Fault
from .watch import Watch, servers_steps
from .witnesses.bystanders import Bystanders
from .witnesses.footprints import Footprints
from .witnesses.incidents import Due, Incidents, due_for
from .witnesses.learning import LEARNED
from .witnesses.lines import Lines
from .witnesses.tracebacks import tracebacks

PATIENCE = 240.0  # seconds for any one recovery

_POLL = 0.1
_LEAD = 1.0  # seconds of a siege before its kill
_APART = 11.0  # seconds; RL Fleet takes troubles of one kind within 10 s for one fault
_FLEET = ("client", "client's child", "server", "server's child")
_WHOLE = {
    *((PC, role) for role in ("controller", "agent", "server", "server's child")),
    *((vm, role) for vm in VMS for role in ("agent's parent", "agent", "client", "client's child")),
}


class Recovery(NamedTuple):
    """Seconds from a kill or a freeze for good, and from the end of any other fault."""

    playing: float  # until every client plays
    whole: float  # until all runs and is shown so, and the logs have caught up


class _Struck(NamedTuple):
    lasted: float
    since: float  # from when its recovery counts
    playing: float  # when every client played


class Month:
    def __init__(self, rig: Rig) -> None:
        status, _ = rig.connection.start(rig.fleet)
        assert status["run_dir"]
        self.watch = Watch(rig, Path(status["run_dir"]))
        self.lines = {host: Lines(rig.diaries[host].printed) for host in VMS}
        self.incidents = Incidents()
        self.footprints = Footprints()
        self.recoveries: dict[str, list[Recovery]] = defaultdict(list)  # by kind of fault
        self.dealt: list[Fault] = []
        self._rig = rig
        self._bystanders = Bystanders()
        self._cursors: dict[str, str] = {}
        self._last_trouble: dict[str, float] = {}  # by trigger
        self._until_all_play()
        self._until_whole()
        self._wait(self._window_follows, "the window to attach")
        self._judge_incidents([])

    def deal(self, blow: Blow) -> Recovery:
        main, side = blow
        self._keep_apart(due_for(main))
        before = self._rig.residents()
        self.watch.note(self._bystanders.look(before))
        self.dealt += blow.faults
        self.watch.occasion = f"fault {len(self.dealt)} ({', '.join(map(str, blow.faults))})"
        doomed = set().union(*(casualties(fault, before) for fault in blow.faults))
        for host, lines in self.lines.items():
            lines.may_lose = any(part.host == host and part.costs_lines for part in main.parts)

        with inflicted(side, self._rig, before) if side else nullcontext():
            lasted, since, playing = self._strike(main, before, doomed)
            recovery = Recovery(playing - since, self._until_whole(doomed) - since)
        if any(fault.role == "window" for fault in blow.faults):
            self._wait(self._window_follows, "the window to attach")
        self._wait(self._clocks_have_jumped, "each client to read its host's clock as it was set")
        self.recoveries[main.kind].append(recovery)

        dues = due_for(main, lasted)
        self._last_trouble |= {due.trigger: time.monotonic() for due in dues}
        self._judge_incidents(dues)
        after = self._rig.residents()
        self.watch.note(self._bystanders.look(after, doomed))
        self.watch.open_stores()
        self.footprints.read(after, time.monotonic())
        return recovery

    def end(self) -> None:
        """The fleet runs and has learned; then it stops, and leaves nothing behind."""
        rig, watch = self._rig, self.watch
        watch.occasion = "the end"
        self._wait(lambda: watch.scores.latest >= LEARNED, f"a mean score of {LEARNED}")
        self._until_all_play()
        self._until_whole()
        watch.note(self._bystanders.look(rig.residents()))
        steps = self._wait(servers_steps, "the server's count of steps") or 0
        watch.close()
        rig.close_window()
        rig.connection.stop(rig.fleet)
        watch.note(f"orphan: {it} outlived Stop" for it in rig.residents() if it.role in _FLEET)
        watch.note(watch.checkpoints.look())
        if watch.checkpoints.newest < steps:
            watch.note([f"checkpoints: Stop did not save step {steps}"])
        for host in VMS:
            self._read_log(host)
            watch.note(self.lines[host].close())
        self._judge_incidents([])
        rig.connection.quit()
        watch.note(f"orphan: {it} outlived Quit" for it in rig.residents() if it.host == PC)
        watch.open_stores()
        watch.note(self.footprints.growths())
        watch.note(tracebacks(rig.own_logs()))

    def _keep_apart(self, dues: list[Due]) -> None:
        latest = max((self._last_trouble.get(due.trigger, 0) for due in dues), default=0)
        time.sleep(max(0, latest + _APART - time.monotonic()))

    def _strike(self, fault: Fault, before: list[Resident], doomed: set[Resident]) -> _Struck:
        siege = fault.siege
        if not siege:
            return _Struck(
                self._keep_up(fault, before), time.monotonic(), self._until_all_play(doomed)
            )
        with inflicted(siege, self._rig, before):
            time.sleep(_LEAD)
            lasted, killed = self._keep_up(fault, before), time.monotonic()
            if siege.deed == "full disk":  # which must keep nobody from playing
                playing = self._until_all_play(doomed)
                time.sleep(SPELL)
                return _Struck(lasted, killed, playing)
            self._until_a_controller_serves(doomed)  # only that can find a host silent
            time.sleep(LONG)
        return _Struck(lasted, time.monotonic(), self._until_all_play(doomed))

    def _keep_up(self, fault: Fault, residents: list[Resident]) -> float:
        """Returns for how long that was."""
        began = time.monotonic()
        with inflicted(fault, self._rig, residents):
            time.sleep(fault.seconds or 0)
        return time.monotonic() - began

    def _until_all_play(self, doomed: Set[Resident] = frozenset()) -> float:
        rig, diaries = self._rig, self._rig.diaries
        players = {each for each in doomed if each.role in _FLEET}
        self._wait(lambda: not players & {*rig.residents()}, "the struck processes to end")
        self.watch.read_diaries()
        plays = {host: diaries[host].plays for host in VMS}

        def all_play() -> bool:
            self.watch.read_diaries()
            # One step may have been answered before the fault.
            return all(diaries[host].plays > plays[host] + 1 for host in VMS)

        self._wait(all_play, "every client to play")
        return time.monotonic()

    def _until_whole(self, doomed: Set[Resident] = frozenset()) -> float:
        """The controller is not asked before it is back, since asking would bring it back."""

        def all_run() -> bool:
            residents = self._rig.residents()
            return not doomed & {*residents} and {each.post for each in residents} >= _WHOLE

        self._wait(all_run, "every process to be there")
        self._until_a_controller_serves(doomed)
        self._wait(self._is_shown_running, "the status to show every process running")
        for host in VMS:
            self._catch_up(host)
        return time.monotonic()

    def _until_a_controller_serves(self, doomed: Set[Resident]) -> None:
        def serves() -> bool:
            entry = read_json(self._rig.connection.home.api_file, API_FILE_VERSION)
            return entry is not None and entry["pid"] not in {each.pid for each in doomed}

        self._wait(serves, "a controller to take calls")

    def _clocks_have_jumped(self) -> bool:
        """Or a jump would prove nothing."""
        rig = self._rig
        self.watch.read_diaries()
        offsets = {host: rig.diaries[host].date - time.time() for host in VMS}
        return all(
            abs(offsets[host] - rig.clocks[host].offset) < min(map(abs, JUMPS)) / 2 for host in VMS
        )

    def _catch_up(self, host: str) -> None:
        diaries = self._rig.diaries[host]
        self._wait(lambda: not (diaries.folder / "flood").exists(), "the flood to end")
        self.watch.read_diaries()
        attempt = diaries.latest
        number = diaries.printed.get(attempt, 0)

        def is_stored() -> bool:
            self._read_log(host)
            return self.lines[host].has(attempt, number)

        self._wait(is_stored, f"the lines of {host} to be stored")

    def _read_log(self, host: str) -> None:
        rig, has_more = self._rig, True
        while has_more:
            page = rig.connection.logs(rig.fleet, process_on(host), cursor=self._cursors.get(host))
            self.watch.read_diaries()
            self.watch.note(self.lines[host].take(page["lines"]))
            self._cursors[host], has_more = page["cursor"], page["more"]

    def _is_shown_running(self) -> bool:
        status = self._rig.connection.status(self._rig.fleet)
        states = {each["state"] for each in (*status["processes"], *status["hosts"])}
        return states == {"running", "online"} and status["health"]["state"] == "healthy"

    def _window_follows(self) -> bool:
        """Its calls to the controller are short, so it takes many looks to catch one."""
        with suppress(psutil.Error):
            window = psutil.Process(self._rig.window.pid)
            for _ in range(20):
                if window.net_connections("tcp4"):
                    return True
                time.sleep(_POLL / 20)
        return False

    def _judge_incidents(self, dues: list[Due]) -> None:
        rig = self._rig

        def have_ended() -> bool:
            news = self.incidents.news(rig.connection.incidents(rig.fleet))
            is_awaited = len(news) < sum(due.is_certain for due in dues)
            return not is_awaited and all(each["downtime"] is not None for each in news)

        self._wait(have_ended, "its incident to be told and ended", PATIENCE / 8)
        self.watch.note(self.incidents.take(rig.connection.incidents(rig.fleet), dues))

    def _wait(
        self, condition: Callable[[], int | None], what: str, patience: float = PATIENCE
    ) -> int | None:
        deadline = time.monotonic() + patience
        while not (found := condition()):
            if time.monotonic() > deadline:
                self.watch.note([f"recovery: waited {patience:.0f} s in vain for {what}"])
                break
            time.sleep(_POLL)
        return found
