"""Makes troubles of what an attempt's output and its hook show, while it lives and at its end."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Protocol

from ....monitors.failures.catalogue import Catalogue
from ....monitors.failures.diagnosis import Diagnosis
from ..hook import Death
from ..output import OutputReader
from ..record import Record
from ..supervision import Trouble
from ..watch import Watch
from .casualties import Casualties, working_thread
from .endings import LastWords, reach_of_last_words, suspect, trouble_of
from .trials import Trials

if TYPE_CHECKING:
    from ..attempt import Attempt

_PRINTING_TIME = 1.0  # for a traceback that the hook has told of to show in the output too
_TELLING_TIME = 0.2  # and the other way round, since both may be waiting to be read


class Owner(Protocol):
    """Who is told of what goes wrong while an attempt lives."""

    def hung(self, trouble: Trouble) -> None: ...

    def warn(self, trouble: Trouble) -> None:
        """An incident that the process may yet get over."""
        ...


class Inquest:
    def __init__(
        self, attempt: Attempt, number: int, record: Record, catalogue: Catalogue, owner: Owner
    ) -> None:
        self._attempt = attempt
        self._record = record
        self._owner = owner
        self._note = partial(record.note, number)
        on_failure = partial(record.event, "failure", number)
        self.failures = Watch(catalogue, on_failure, self._note, self._lose_thread)
        self.casualties = Casualties(attempt.silence, owner.hung, owner.warn)
        self._trials = Trials()
        self._hang: Trouble | None = None
        self._lines_since_error = 0

    def see(self, stream: str, lines: bytes, time_of_day: float) -> None:
        self._trials.see(lines)
        count = self.failures.feed(stream, lines, time_of_day)
        if stream == "err":
            self._lines_since_error = 0
        elif stream == "out":
            self._lines_since_error += count

    def hear_of_death(self, death: Death) -> None:
        asyncio.get_running_loop().call_later(_PRINTING_TIME, self._look_into, death)

    def hear_of_lost_server(self, seconds: float, error: str, kind: str) -> None:
        if self._attempt.is_at_work:
            summary = f"could not connect to the server ({error}), and kept trying"
            known = self.failures.catalogue.kinds.get(kind)
            advice = known and known.advice
            self._owner.warn(
                Trouble("probe", summary, "network", None, kind, advice, lasted=seconds)
            )

    def judge_threads(self) -> None:
        if self.casualties.has_a_dead_main_thread:
            self.casualties.judge_main(time.monotonic(), self._attempt.pids())
        self.casualties.judge_progress()

    def explained(self, hang: Trouble) -> Trouble:
        """With the failure that plainly led to it, if there is one."""
        if hang.fingerprint:
            self._hang = hang
            self.failures.vouch_for(hang.fingerprint)
            return hang
        cause = suspect(self.failures.sightings())
        if not cause:
            return hang
        self.failures.vouch_for(cause.fingerprint)
        return replace(
            hang,
            summary=f"{hang.summary}, after {cause.summary}",
            fingerprint=cause.fingerprint,
            kind=cause.kind,
            advice=" ".join(filter(None, [cause.advice, hang.advice])) or None,
        )

    async def cause_of_end(self, code: int, out: OutputReader, err: OutputReader) -> Trouble | None:
        """Of an end that nobody asked for. None if it was a clean one."""
        attempt, watch, now = self._attempt, self.failures, asyncio.get_running_loop().time()
        beat = attempt.silence.last_beat
        since = now - reach_of_last_words(None if beat is None else time.monotonic() - beat)
        streams = [
            LastWords(err.tail, now - err.heard_at, self._lines_since_error, err.tail_since(since)),
            # A wrapper may have merged the two.
            LastWords(out.tail, now - out.heard_at, fresh=out.tail_since(since)),
        ]
        made_progress = attempt.made_progress
        trouble = trouble_of(code, watch.sightings(), streams, made_progress, watch.catalogue)
        recognise = partial(watch.recognise, time_of_day=self._record.now())
        trouble = await self._trials.reconsider(
            trouble, code, attempt.results, recognise, made_progress
        )
        trouble = attempt.hook.trainer.reconsider(trouble, watch.catalogue)
        watch.vouch_for(trouble and trouble.fingerprint)
        return trouble

    def name_after_effects(self) -> None:
        """A zombie's log ends in broken pipes, which are what its reader sees first."""
        if not self._hang:
            return
        seen = [each.diagnosis for each in self.failures.sightings()]
        others = [each for each in seen if each.fingerprint != self._hang.fingerprint]
        if effects := sorted({each.raised for each in others if each.is_after_effect}):
            self._note(f"Only after-effects: {', '.join(effects)}. First it {self._hang.summary}")

    def _look_into(self, death: Death) -> None:
        if not self._attempt.is_at_work:
            return
        heading = "" if death.is_main else f"Exception in thread {death.thread}:\n"
        diagnosis = self.failures.recognise(heading + death.traceback, self._record.now())
        if diagnosis and death.is_main:
            self.casualties.main_died(diagnosis, time.monotonic() - _PRINTING_TIME, death.pid)

    def _lose_thread(self, diagnosis: Diagnosis) -> None:
        asyncio.get_running_loop().call_later(_TELLING_TIME, self._weigh, diagnosis)

    def _weigh(self, diagnosis: Diagnosis) -> None:
        attempt = self._attempt
        if attempt.is_at_work and (working_thread(diagnosis) or not attempt.hook.denies_a_death):
            self.casualties.thread_died(diagnosis, time.monotonic())
