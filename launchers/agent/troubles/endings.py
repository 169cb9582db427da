"""Decides whether an attempt's end was a death, and which failure explains it."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple, Sequence

from ....monitors.failures.catalogue import Catalogue, Fault
from ....monitors.failures.diagnosis import Diagnosis, diagnose
from ....monitors.failures.exit_codes import describe_exit
from ....monitors.failures.failure import Failure, Raised
from ....monitors.failures.fingerprints import digest, gist_of
from ..supervision import Trouble

_QUOTE_SIZE = 200
_REFUSAL_SIZE = 600
_MINUS_ONE = (0xFF, 0xFFFFFFFF)
_KILLED = (-9, -15)

_A_WHILE = 0.5
_AT_ONCE = 2.0
_JUST_BEFORE = 5.0
_WINDING_DOWN = 60.0  # how long an interpreter may take to exit after an uncaught exception
_TIMING_OUT = 180.0  # how long others may wait for a part that has died

_PARTING_LINES = 2  # such as "Press any key to continue"
_SHUTDOWN_LINES = 100
_LAST_LINES = 8  # in which a kind's `line` is looked for

# By exit code, as argparse, click and Python itself word it.
_REFUSALS = {
    1: re.compile(r"python[^:]*: (No module named .+|Error while finding module .+)"),
    2: re.compile(r"(?:: error|^Error): (.+)|: (can't open file .+)"),
}
_OF_A_TRAINER = re.compile(r"mlagents[\\/]trainers|ray[\\/]rllib")
# `Tuner.fit()` says this and returns, so the program ends with 0.
_TRIALS_FAILED = "Trials did not complete"


class LastWords(NamedTuple):
    """The end of one stream, and the seconds and the other stream's lines that came after it."""

    text: str
    quiet_for: float
    lines_since: int = 0
    fresh: str | None = None  # the part of the text within `reach_of_last_words`, if not all


class Sighting(NamedTuple):
    """The last time that an attempt showed a failure."""

    diagnosis: Diagnosis
    stream: str  # "out", "err" or "file"
    age: float  # in seconds
    lines_since: int  # of any stream


def trouble_of(
    code: int,
    sightings: Sequence[Sighting],
    streams: Sequence[LastWords],
    made_progress: bool,
    catalogue: Catalogue,
) -> Trouble | None:
    """None after a clean end.

    Sightings are in the order of their first appearance. Standard error is the first stream.
    """
    if code in _KILLED:
        return Trouble("exit", describe_exit(code))
    recent = [words for words in streams if words.quiet_for <= _WINDING_DOWN]
    if not made_progress and (refusal := _refusal(code, recent, catalogue)):
        return refusal
    last = _last_straw(code, sightings, streams)
    shown = _shown_by_the_exit(code, recent, made_progress, catalogue)
    if last and not (shown and shown.fault == "machine" and _says_little(last.diagnosis)):
        cause = _behind(last, sightings) or last
        if parting := _parting_words(last, sightings, streams[0]):
            trouble = _blame(code, cause.diagnosis, is_sure=False)
            return replace(trouble, summary=f'{trouble.summary}, and later said "{parting}"')
        is_sure = _is_sure(cause, last) and not _follows_bad_luck(cause, sightings)
        return _blame(code, cause.diagnosis, is_sure)
    if shown:
        return shown
    if any(_TRIALS_FAILED in line for words in recent for line in _last_lines(words)):
        trials = [each for each in sightings if each.diagnosis.toll == "part"]
        if cause := _first_real(trials) or next(iter(trials), None):
            return _blame(code, cause.diagnosis, cause.age <= _WINDING_DOWN and not made_progress)
    return _unexplained(code, streams[0]) if code else None


def reach_of_last_words(idle_for: float | None) -> float:
    """The age up to which a plain line may explain an end. Work that went on has outlived it."""
    return _TIMING_OUT if idle_for is None else min(idle_for + _JUST_BEFORE, _TIMING_OUT)


def suspect(sightings: Sequence[Sighting]) -> Diagnosis | None:
    """The failure that plainly explains a hang: a dead thread, or a script that keeps failing."""
    parts = [each for each in sightings if _may_hang(each)]
    found = _first_real(parts) or next((each for each in parts if each.diagnosis.kind), None)
    return found and found.diagnosis


def _may_hang(sighting: Sighting) -> bool:
    diagnosis = sighting.diagnosis
    if diagnosis.origin == "unity":  # a script that failed once is called again
        return sighting.age <= _TIMING_OUT
    if diagnosis.toll != "part" and diagnosis.kind != "policy-thread-dead":
        return False
    # A hang is noticed late, so age says little. Work that went on after it says more.
    return sighting.lines_since <= _SHUTDOWN_LINES or _is_lasting(diagnosis)


def _last_straw(
    code: int, sightings: Sequence[Sighting], streams: Sequence[LastWords]
) -> Sighting | None:
    """The failure that the process ended with."""
    latest_first = sorted(sightings, key=lambda each: (each.lines_since, each.age))
    found = []
    for each in latest_first:
        if each.diagnosis.is_stop and each.age <= _WINDING_DOWN:
            # What came before did not end it, and what follows is the noise of stopping.
            found = [it for it in found if it.diagnosis.toll == "program"]
            found = [it for it in found if not it.diagnosis.is_after_effect]
            break
        if _ended_with(each, code, streams):
            found.append(each)
    return max(found, key=lambda each: _weight(each.diagnosis), default=None)


def _weight(diagnosis: Diagnosis) -> tuple[bool, bool]:
    # Programs also crash while they shut down.
    return diagnosis.toll == "program", diagnosis.origin != "crash"


def _ended_with(sighting: Sighting, code: int, streams: Sequence[LastWords]) -> bool:
    """Whether the process did not carry on after it.

    The code alone says little: wrappers end with 0 whatever happened inside them, and Task
    Manager ends a process with 1, as an exception does.
    """
    diagnosis, stream, age, lines_since = sighting
    if age > _WINDING_DOWN or diagnosis.toll == "noise":
        return False
    at_once = age < _AT_ONCE
    gave_up = code != 0 and _chose(code)
    if stream == "file" and not (at_once and code):  # another program may have written it
        return False
    # A wrapper may have a lot to say on standard output.
    its_own_lines = lines_since - (streams[0].lines_since if stream == "err" else 0)
    is_last = its_own_lines <= _PARTING_LINES
    if diagnosis.toll != "program":
        if diagnosis.origin == "unity":
            return False
        if diagnosis.fault == "machine" and code and not _chose(code):
            return at_once
        return at_once and gave_up and (is_last or diagnosis.toll == "part")
    if diagnosis.origin == "crash":  # Windows may take a while to write its own dump
        return (at_once or is_last) if code else (at_once and is_last)
    if is_last:
        return at_once or (_chose(code) and lines_since <= 2 * _PARTING_LINES)
    # A shutdown is noisy to its end, or noisy at first and then slow.
    errors = streams[0]
    fell_silent = age - errors.quiet_for <= _JUST_BEFORE and errors.lines_since <= _PARTING_LINES
    was_shutting_down = errors.quiet_for < _AT_ONCE or (stream == "err" and fell_silent)
    return gave_up and (at_once or (was_shutting_down and lines_since <= _SHUTDOWN_LINES))


def _behind(last: Sighting, sightings: Sequence[Sighting]) -> Sighting | None:
    """What an after-effect is the after-effect of."""
    if not last.diagnosis.is_after_effect:
        return None
    suspects = [each for each in sightings if each is not last and _may_lead_to(each, last)]
    close = [each for each in suspects if each.age - last.age <= _TIMING_OUT]
    found = _first_real(close) or _first_real(suspects)
    if found or last.diagnosis.kind:
        return found
    return next((each for each in close if each.diagnosis.kind), None)


def _may_lead_to(earlier: Sighting, last: Sighting) -> bool:
    diagnosis, before = earlier.diagnosis, earlier.age - last.age
    if diagnosis.toll == "noise" or diagnosis.is_stop:
        return False
    if diagnosis.toll == "part":
        is_close = before <= _TIMING_OUT and not _was_outlived(earlier, last)
        return is_close or _is_lasting(diagnosis) or not last.diagnosis.kind
    if diagnosis.toll == "program" or diagnosis.origin == "crash":
        return before <= _WINDING_DOWN and not _was_outlived(earlier, last)
    return before <= _JUST_BEFORE and (diagnosis.fault != "network" or not last.diagnosis.kind)


def _was_outlived(earlier: Sighting, last: Sighting) -> bool:
    """Work went on between the two. Tune's tables are no such sign: it reports at its end."""
    if last.diagnosis.raised.endswith("TuneError"):
        return False
    between = earlier.lines_since - last.lines_since - len(last.diagnosis.failure.lines)
    return between > _SHUTDOWN_LINES


def _is_lasting(diagnosis: Diagnosis) -> bool:
    """Whether a thread that training needs has died, however long the program went on."""
    is_a_thread = diagnosis.origin in ("thread", "logging") and not diagnosis.is_after_effect
    return is_a_thread and any(
        _OF_A_TRAINER.search(frame.file) for frame in diagnosis.failure.root.frames
    )


def _first_real(sightings: Sequence[Sighting]) -> Sighting | None:
    real = [each for each in sightings if not each.diagnosis.is_after_effect]
    return min(real, key=lambda each: each.diagnosis.toll == "handled", default=None)


def _is_sure(cause: Sighting, last: Sighting) -> bool:
    """Sure enough to hold the process for."""
    if cause is last:
        is_known_and_last = bool(cause.diagnosis.kind) and not cause.lines_since
        return cause.diagnosis.toll == "program" or is_known_and_last
    is_close = cause.age - last.age <= _TIMING_OUT and not _was_outlived(cause, last)
    return is_close and cause.diagnosis.toll != "handled"


def _follows_bad_luck(cause: Sighting, sightings: Sequence[Sighting]) -> bool:
    """Code that has caught a network's or a machine's fault often trips over what is missing."""
    return any(
        each.diagnosis.fault in ("network", "machine")
        and not each.diagnosis.is_after_effect
        and 0 <= each.age - cause.age <= _JUST_BEFORE
        and each.lines_since > cause.lines_since
        for each in sightings
    )


def _parting_words(last: Sighting, sightings: Sequence[Sighting], errors: LastWords) -> str | None:
    """What a program said well after a traceback, which it may then only have printed."""
    latest = min(each.age for each in sightings)
    if last.diagnosis.origin != "plain" or latest - errors.quiet_for < _A_WHILE:
        return None
    line = _last_lines(errors)[-1:]
    # Not a worker's line or a logger's, which come while an interpreter shuts down.
    return line[0][:_QUOTE_SIZE] if line and line[0][0].isalpha() else None


def _says_little(diagnosis: Diagnosis) -> bool:
    return diagnosis.origin == "crash" or diagnosis.is_after_effect


def _blame(code: int, diagnosis: Diagnosis, is_sure: bool) -> Trouble:
    summary = f"{describe_exit(code)}: {diagnosis.summary}"
    fault = _unless_unsure(diagnosis.fault, is_sure)
    return Trouble("exit", summary, fault, diagnosis.fingerprint, diagnosis.kind, diagnosis.advice)


def _unless_unsure(fault: Fault, is_sure: bool) -> Fault:
    return "unknown" if fault == "code" and not is_sure else fault


def _refusal(code: int, streams: Sequence[LastWords], catalogue: Catalogue) -> Trouble | None:
    """A program's own last word on why it will not start."""
    for words in streams:
        last_line = words.text.rstrip().rpartition("\n")[2][: 2 * _REFUSAL_SIZE]
        found = code in _REFUSALS and _REFUSALS[code].search(last_line)
        if not found or (found[0].startswith("Error") and "Usage: " not in words.text):
            continue
        reason = (found[1] or found[2])[:_REFUSAL_SIZE]
        error = Raised("OSError", reason, [])
        cause = diagnose(Failure("plain", [error], error, error, []), catalogue)
        fault = cause.fault if cause.kind else "code"
        summary = f"{describe_exit(code)}: {reason}"
        fingerprint = digest(re.sub(r"\d+", "", reason))
        return Trouble("exit", summary, fault, fingerprint, cause.kind, cause.advice)
    return None


def _shown_by_the_exit(
    code: int, streams: Sequence[LastWords], made_progress: bool, catalogue: Catalogue
) -> Trouble | None:
    """A kind that is known by the exit code or by a plain line."""
    fresh = (it if it.fresh is None else it._replace(text=it.fresh) for it in reversed(streams))
    lines = [line for words in fresh for line in _last_lines(words)]
    found = code and catalogue.match_end(code, lines)
    if not found:
        return None
    kind, line = found
    said = f', after it said "{line[:_QUOTE_SIZE]}"' if line else ""
    fault = _unless_unsure(kind.fault, kind.is_users_own or not made_progress)
    fingerprint = digest((kind.id, code, gist_of(line)))
    return Trouble("exit", describe_exit(code) + said, fault, fingerprint, kind.id, kind.advice)


def _unexplained(code: int, errors: LastWords) -> Trouble:
    lines = _last_lines(errors)
    if lines and errors.quiet_for < _AT_ONCE and _chose(code):
        said = lines[-1][:_QUOTE_SIZE]
        return Trouble("exit", f'{describe_exit(code)}, just after it said "{said}"')
    return Trouble("exit", describe_exit(code))


def _last_lines(words: LastWords) -> list[str]:
    lines = words.text.rstrip().rsplit("\n", _LAST_LINES)[-_LAST_LINES:]
    return [line.strip() for line in lines if line.strip()]


def _chose(code: int) -> bool:
    """As opposed to a signal or a crash."""
    return 0 <= code < 128 or code in _MINUS_ONE
