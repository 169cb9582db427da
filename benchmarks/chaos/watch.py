"""Keeps the witnesses looking while faults are under way, and times the training."""

import http.client
import json
import threading
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from .rig import PORT, Rig, process_on
from .schedule import VMS
from .witnesses import stores
from .witnesses.learning import Checkpoints, Scores
from .witnesses.lines import Lines
from .witnesses.trees import Trees

_TICK = 0.5  # seconds
_STORES_EVERY = 10  # ticks


class Watch:
    def __init__(self, rig: Rig, run: Path) -> None:
        self.breaches: list[str] = []
        self.occasion = "the start"
        self.checkpoints = Checkpoints(run / "checkpoints")
        self.scores = Scores()
        self.lines = {host: Lines(rig.diaries[host].printed) for host in VMS}
        self.seconds = 0.0  # since every client first played
        self.seconds_training = 0.0  # in which at least one did
        self.seconds_playing = 0.0  # the mean over the clients
        self._rig = rig
        self._trees = Trees()
        self._cursors: dict[str, str] = {}  # into each host's log
        self._plays = dict.fromkeys(VMS, 0)
        self._reading = threading.Lock()
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._keep_looking, daemon=True)
        self._thread.start()

    def note(self, breaches: Iterable[str]) -> None:
        for breach in breaches:
            self.breaches.append(f"{self.occasion}: {breach}")
            print(f"BREACH at {self.breaches[-1]}", flush=True)

    def read_diaries(self) -> None:
        with self._reading:
            for host, diaries in self._rig.diaries.items():
                self.note(self.scores.take(diaries.read()))
                while diaries.overlaps:
                    attempt = diaries.overlaps.pop()
                    self.note([f"double: {attempt} on {host} began before the last tree was gone"])

    def read_log(self, host: str) -> None:
        rig, has_more = self._rig, True
        while has_more:
            page = rig.connection.logs(rig.fleet, process_on(host), cursor=self._cursors.get(host))
            self.read_diaries()
            self.note(self.lines[host].take(page["lines"]))
            self._cursors[host], has_more = page["cursor"], page["more"]

    def open_stores(self) -> None:
        for disk in self._rig.disks.values():
            self.note(stores.unreadable(disk.folder))

    def close(self) -> None:
        if not (self._thread.is_alive() or self._is_over.is_set()):
            self.note(["the watch broke down, so the witnesses did not see everything"])
        self._is_over.set()
        self._thread.join()

    def _keep_looking(self) -> None:
        before, ticks = time.monotonic(), 0
        while not self._is_over.wait(_TICK):
            now, ticks = time.monotonic(), ticks + 1
            self.read_diaries()
            self._time_the_training(now - before)
            before = now
            self.note(self._trees.look(self._rig.residents(), now))
            self.note(self.checkpoints.look())
            if (steps := servers_steps()) is not None:
                self.note(self.checkpoints.hold_against(steps))
            if ticks % _STORES_EVERY == 0:
                self.open_stores()

    def _time_the_training(self, seconds: float) -> None:
        plays = {host: diaries.plays for host, diaries in self._rig.diaries.items()}
        if all(self._plays.values()):
            playing = sum(plays[host] > self._plays[host] for host in VMS)
            self.seconds += seconds
            self.seconds_training += seconds * bool(playing)
            self.seconds_playing += seconds * playing / len(VMS)
        self._plays = plays


def servers_steps() -> int | None:
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", PORT, timeout=0.2)) as link:
            link.request("GET", "/health")
            return json.load(link.getresponse())["steps"]
    except (OSError, http.client.HTTPException):
        return None
