"""Deals one blow after another, each as soon as the fleet is over the last."""

import time
from collections import defaultdict
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import NamedTuple

from .census import FLEET, Resident
from .faults import casualties, inflicted
from .rig import Rig
from .schedule import LONG, PC, SPELL, VMS, Blow, Fault
from .waits import PATIENCE, Waits
from .watch import Watch, servers_steps
from .witnesses.bystanders import Bystanders
from .witnesses.footprints import Footprints
from .witnesses.incidents import Due, Incidents, due_for
from .witnesses.learning import LEARNED
from .witnesses.tracebacks import tracebacks

_LEAD = 1.0  # seconds of a siege before its kill
_APART = 11.0  # seconds; RL Fleet takes troubles of one kind within 10 s for one fault


class Recovery(NamedTuple):
    """Seconds from a kill or a freeze for good, and from the end of a partition or other fault."""

    playing: float  # until every client plays
    whole: float  # until all runs and is shown so, and the logs have caught up


class Month:
    def __init__(self, rig: Rig) -> None:
        status, _ = rig.connection.start(rig.fleet)
        assert status["run_dir"]
        self.watch = Watch(rig, Path(status["run_dir"]))
        self.incidents = Incidents()
        self.footprints = Footprints()
        self.recoveries: dict[str, list[Recovery]] = defaultdict(list)  # by kind of fault
        self.dealt: list[Fault] = []
        self._rig = rig
        self._waits = Waits(rig, self.watch)
        self._bystanders = Bystanders()
        self._last_trouble: dict[str, float] = {}  # by trigger
        self._waits.until_all_play()
        self._waits.until_whole()
        self._waits.until_the_window_follows()
        self._judge_incidents([])

    def deal(self, blow: Blow) -> Recovery:
        (main, side), rig, watch = blow, self._rig, self.watch
        self._keep_apart(due_for(main))
        before = rig.residents()
        watch.note(self._bystanders.look(before))
        self.dealt += blow.faults
        watch.occasion = f"fault {len(self.dealt)} ({', '.join(map(str, blow.faults))})"
        doomed = set().union(*(casualties(fault, before) for fault in blow.faults))
        for host, lines in watch.lines.items():
            lines.may_lose = any(part.host == host and part.costs_lines for part in main.parts)

        with inflicted(side, rig, before) if side else nullcontext():
            lasted, recovery = self._see_through(main, before, doomed)
        if any(fault.role == "window" for fault in blow.faults):
            self._waits.until_the_window_follows()
        self._waits.until_the_clocks_have_jumped()
        self.recoveries[main.kind].append(recovery)

        dues = due_for(main, lasted)
        self._last_trouble |= {due.trigger: time.monotonic() for due in dues}
        self._judge_incidents(dues)
        after = rig.residents()
        watch.note(self._bystanders.look(after, doomed))
        watch.open_stores()
        self.footprints.read(after, time.monotonic())
        return recovery

    def end(self) -> None:
        """The fleet runs and has learned; then it stops, and leaves nothing behind."""
        rig, watch, waits = self._rig, self.watch, self._waits
        watch.occasion = "the end"
        waits.until(lambda: watch.scores.latest >= LEARNED, f"a mean score of {LEARNED}")
        waits.until_all_play()
        waits.until_whole()
        watch.note(self._bystanders.look(rig.residents()))
        steps = waits.until(servers_steps, "the server's count of steps") or 0
        watch.close()
        rig.close_window()
        rig.connection.stop(rig.fleet)
        watch.note(f"orphan: {it} outlived Stop" for it in rig.residents() if it.role in FLEET)
        watch.note(watch.checkpoints.look())
        if watch.checkpoints.newest < steps:
            watch.note([f"checkpoints: Stop did not save step {steps}"])
        for host in VMS:
            watch.read_log(host)
            watch.note(watch.lines[host].close())
        self._judge_incidents([])
        rig.connection.quit()
        watch.note(f"orphan: {it} outlived Quit" for it in rig.residents() if it.host == PC)
        watch.open_stores()
        watch.note(self.footprints.growths())
        watch.note(tracebacks(rig.own_logs()))

    def _keep_apart(self, dues: list[Due]) -> None:
        latest = max((self._last_trouble.get(due.trigger, 0) for due in dues), default=0)
        time.sleep(max(0, latest + _APART - time.monotonic()))

    def _see_through(
        self, fault: Fault, residents: list[Resident], doomed: set[Resident]
    ) -> tuple[float, Recovery]:
        """Also returns for how long it was really kept up."""
        rig, waits, siege = self._rig, self._waits, fault.siege
        with ExitStack() as besieged:
            if siege:
                besieged.enter_context(inflicted(siege, rig, residents))
                time.sleep(_LEAD)
            began = time.monotonic()
            with inflicted(fault, rig, residents):
                time.sleep(fault.seconds or 0)
            since = ended = time.monotonic()
            if siege and siege.deed == "partition":
                waits.until_a_controller_serves(doomed)  # only that can find a host silent
                time.sleep(LONG)
                besieged.close()
                since = time.monotonic()
            waits.until_all_play(doomed)  # from which a full disk must keep nobody
            playing = time.monotonic() - since
            if siege and siege.deed == "full disk":
                time.sleep(SPELL)
        waits.until_whole(doomed)
        return ended - began, Recovery(playing, time.monotonic() - since)

    def _judge_incidents(self, dues: list[Due]) -> None:
        rig = self._rig

        def have_ended() -> bool:
            news = self.incidents.news(rig.connection.incidents(rig.fleet))
            is_awaited = len(news) < sum(due.is_certain for due in dues)
            return not is_awaited and all(each["downtime"] is not None for each in news)

        self._waits.until(have_ended, "its incident to be told and ended", PATIENCE / 8)
        self.watch.note(self.incidents.take(rig.connection.incidents(rig.fleet), dues))
