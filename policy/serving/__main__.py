"""The learner's child. Its main thread answers clients, and others speak with the learner."""

import contextlib
import faulthandler
import gc
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from io import FileIO
from typing import Any, NoReturn

from ..leaving import ignore_stops
from ..play import Totals, Weights
from ..settings import CannotStart, Settings
from . import link
from .access import Access
from .actors import Actors
from .batches import Batches
from .connections import MAX_CONNECTIONS, Connections
from .experience import Experience
from .link import Message
from .long_bodies import LongBodies
from .port import Port
from .recorder import Recorder
from .routes import Routes
from .stalls import StallWatch

_SWITCH_INTERVAL = 0.0005  # for so long a step may wait for another thread, at each system call
_OTHER_FILES = 256


class Child:
    """Any exception on any of its threads ends it: half a server must not live on."""

    def __init__(self, from_learner: FileIO, to_learner: FileIO) -> None:
        self._from_learner, self._to_learner = from_learner, to_learner
        self._writing = threading.Lock()
        self._outbox = link.Outbox()
        self._wants_batch = threading.Semaphore(0)
        self._weights: dict[str, Weights] = {}  # that the actors have yet to load
        self._earlier = Totals()
        self._may_start = threading.Event()
        self._note = {"state": "waiting", "updates": 0}, time.monotonic()
        self._recorder: Recorder | None = None
        self._experience: Experience | None = None

    def run(self) -> NoReturn:
        threading.excepthook = lambda failure: self._fail(failure.exc_value)
        try:
            self._to_learner.write(link.GREETING)
            self._serve()
        except BaseException as error:
            self._fail(error)

    def _serve(self) -> NoReturn:
        told = self._read().fields
        settings = Settings.parse(told["settings"], told["checkpoints"])
        access = Access.given_in(os.environ)
        port = Port(access.host, told["port"])
        self._write(Message("held", {"port": port.number}))
        _spawn("from learner", self._listen)
        _spawn("to learner", lambda: self._outbox.deliver(self._write))
        # This may import PyTorch, as the learner does meanwhile.
        actors = Actors(settings, self._weights)

        self._may_start.wait()
        actors.load()
        self._recorder = Recorder(settings)
        experience = Experience(settings, actors.decide, self._recorder.note, self._earlier)
        self._experience = experience
        _spawn("batches", lambda: self._hand_over(experience.batches))
        port.open()
        routes = Routes(settings, access, experience, self._learner_health)
        connections = Connections(port.socket, access, routes, LongBodies(settings))
        gc.freeze()  # or each full collection would walk the libraries' objects, while clients wait
        self._write(Message("started", {"url": port.url}))
        watch = StallWatch()
        _spawn("stalls", watch.run)
        while True:
            watch.has_moved = True
            connections.turn()
            experience.forget_abandoned()

    def _listen(self) -> None:
        while True:
            kind, fields, arrays = self._read()
            if kind == "weights":
                self._weights[fields["policy"]] = dict(arrays)
            elif kind == "start":
                self._earlier = Totals(**fields)
                self._may_start.set()
            elif kind == "batch":
                self._wants_batch.release()
            elif kind == "totals":
                totals = self._experience.totals() if self._experience else self._earlier
                self._outbox.put(Message("totals", {**fields, "totals": vars(totals)}))
            elif kind == "note":
                self._take_note(dict(fields))

    def _take_note(self, note: dict[str, Any]) -> None:
        if self._experience and self._note[0]["state"] == "pretraining" != note["state"]:
            self._experience.discard_play()  # which was that of weights that no longer exist
        self._note = note, time.monotonic()

    def _learner_health(self) -> dict[str, Any]:
        note, when = self._note
        return {**note, "silent_seconds": round(time.monotonic() - when, 1)}

    def _hand_over(self, batches: Batches) -> None:
        while self._wants_batch.acquire():
            arrays = vars(batches.take()).copy()
            self._write(Message("batch", {"policy": arrays.pop("policy")}, arrays))
            del arrays  # rather than keep it while the next one fills

    def _read(self) -> Message:
        try:
            return link.read(self._from_learner)
        except (EOFError, OSError):
            self._leave(0)

    def _write(self, message: Message) -> None:
        # If the learner has gone, `_read` finds that too.
        with self._writing, contextlib.suppress(OSError):
            link.write(self._to_learner, message)

    def _fail(self, error: Any) -> NoReturn:
        try:
            if isinstance(error, CannotStart):
                self._write(Message("cannot start", {"text": str(error)}))
            else:
                text = "".join(traceback.format_exception(error)).rstrip()
                self._write(Message("failed", {"text": text}))
        finally:
            self._leave(1)

    def _leave(self, code: int) -> NoReturn:
        # Python's own shutdown can abort while another thread is inside PyTorch.
        try:
            if self._recorder:
                self._recorder.close()
            sys.stdout.flush()
        finally:
            os._exit(code)


def main() -> NoReturn:
    ignore_stops()
    pipes = _take_pipes()
    if sys.platform != "win32":  # where it would also show exceptions that a library handles
        faulthandler.enable(1)
    _allow_open_files(MAX_CONNECTIONS + _OTHER_FILES)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    Child(*pipes).run()


def _take_pipes() -> tuple[FileIO, FileIO]:
    """Out of the standard streams, so that what a module prints goes to the log instead."""
    pipes = FileIO(os.dup(0), "r"), FileIO(os.dup(1), "w")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2 if sys.stderr else nothing, 1)
    os.close(nothing)
    sys.stdout = sys.stderr or sys.stdout
    return pipes


def _allow_open_files(count: int) -> None:
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < count:  # a negative one is no limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 <= most < count else count, most))


def _spawn(name: str, work: Callable[[], None]) -> None:
    threading.Thread(target=work, name=name, daemon=True).start()


if __name__ == "__main__":
    main()
