"""Judges from a failure's exceptions which kind it is, whose fault, and what it cost."""

from __future__ import annotations

from typing import Any, Literal, Mapping, NamedTuple, Sequence

from .catalogue import Catalogue, Fault, Kind, Match
from .failure import Failure, Raised
from .places import is_library
from .signs import Evidence, Sign, lines_before

Toll = Literal[
    "program",  # it ended the program, to judge by its looks
    "part",  # it ended a thread, a worker or a script's call, and the program may live on
    "handled",  # it was caught and printed
    "noise",  # it says nothing of why anything ended
]


def _signs(*entries: Mapping[str, Any]) -> list[Sign]:
    return [Sign(entry) for entry in entries]


# ValueError, RuntimeError and AssertionError are left out: bad luck raises them too.
_MISTAKES = frozenset(
    {
        "AttributeError",
        "FileNotFoundError",
        "ImportError",
        "IndentationError",
        "IndexError",
        "IsADirectoryError",
        "KeyError",
        "ModuleNotFoundError",
        "NameError",
        "NotADirectoryError",
        "NotImplementedError",
        "RecursionError",
        "SyntaxError",
        "TabError",
        "TypeError",
        "UnboundLocalError",
        "ZeroDivisionError",
    }
)
# An ImportError says this of a broken installation and of a lack of memory alike, and
# gives the reason only in words, which Windows translates.
_NO_MISTAKES = _signs({"message": ["DLL load failed", "failed to map segment"]})
_BROKEN_DLL = _signs({"message": ["could not be found", "not a valid Win32", "routine failed"]})
_OF_THE_NETWORK = _signs(
    {"winerror": [53, 59, 64, 67, 121, 1231, 1232]},  # a share is out of reach
    {"type": ["ConnectionError", "ConnectionRefusedError", "ConnectionResetError"]},
    {"type": ["ConnectionAbortedError", "BrokenPipeError", "IncompleteRead", "gaierror"]},
    {"type": ["TimeoutError", "socket.timeout", "ReadTimeout", "RemoteDisconnected"]},
    # The network or the host is down or unreachable.
    {"errno": [100, 101, 112, 113], "winerror": [10050, 10051, 10060, 10064, 10065]},
)
# These say only that something else has failed, so they have no kind.
_BAD_NEWS = _signs(
    {"type": ["TuneError", "TrainingFailedError", "RayTaskError", "CalledProcessError"]},
    {"type": ["BrokenProcessPool", "ProcessExitedException", "ChildFailedError"]},
    {"type": ["queue.Empty", "_queue.Empty", "UnityCommunicatorStoppedException"]},
    {"type": ["RayActorError", "ActorDiedError"]},
    {"type": "UnityEnvironmentException", "message": "shut down with return code"},
    {"type": "IndexError", "file": ["rllib/*/env_runner_group.py", "rllib/*/worker_set.py"]},
    {"type": "RuntimeError", "message": ["DataLoader worker*exited", "after*shutdown"]},
)
_INTERRUPTS = ("KeyboardInterrupt", "SystemExit")
# ML-Agents catches Ctrl+C and says this, and its workers then find their pipes closed.
_OF_A_STOP = _signs(
    {"type": ["BrokenPipeError", "EOFError"], "near": "Learning was interrupted"},
)
# Python's fault handler also prints what Windows' own libraries throw and then catch.
_FALSE_ALARMS = _signs(
    {"origin": "crash", "message": ["code 0x8001", "code 0x40", "code 0x800706"]}
)


class Judgement(NamedTuple):
    kind: Kind | None
    advice: str | None
    telling: Raised | None  # the exception that shows the kind
    fault: Fault
    toll: Toll
    is_after_effect: bool
    is_stop: bool


def judge(failure: Failure, catalogue: Catalogue) -> Judgement:
    everything = [Evidence(exception, failure) for exception in failure.exceptions]
    interrupt = next(
        (n for n, each in enumerate(failure.exceptions) if each.type in _INTERRUPTS), None
    )
    evidence = _that_matters(everything[:interrupt], failure)
    telling, match = _telling(evidence, catalogue)
    is_stop = any(each.type == "KeyboardInterrupt" for each in failure.exceptions)
    if is_stop and (not match or match.is_after_effect):
        evidence, telling, match = [], None, None

    kind, advice = (match.kind, match.advice) if match else (None, None)
    is_after_effect = match.is_after_effect if match else _is_bad_news(evidence)
    toll = _toll_of(failure, evidence, is_stop)
    fault = _fault_of(evidence, match, catalogue)
    if not kind and fault == "code" and is_after_effect:
        fault = "unknown"
    return Judgement(kind, advice, telling, fault, toll, is_after_effect, is_stop)


def circumstances_of(failure: Failure, catalogue: Catalogue) -> object:
    """All that a judgement depends on, besides the exceptions."""
    before = lines_before(failure)
    return (
        (failure.origin, failure.is_uncaught, bool(failure.worker), _is_rays(failure)),
        tuple(sign.is_near(before) for sign in (*catalogue.signs_of_context, *_OF_A_STOP)),
    )


def _that_matters(evidence: list[Evidence], failure: Failure) -> list[Evidence]:
    """Without what is never a cause, and with the wrappers last."""
    if failure.origin == "ignored" or any(_shows(each, _FALSE_ALARMS) for each in evidence):
        return []
    if failure.origin == "logging":  # what was being handled then may be real
        evidence = [each for each in evidence if each.exception is not failure.raised]
    return sorted(evidence, key=lambda each: each.exception.wraps)


def _telling(
    evidence: Sequence[Evidence], catalogue: Catalogue
) -> tuple[Raised | None, Match | None]:
    """The earliest exception that has a kind, unless it only followed from one that has none."""
    matches = [(each, catalogue.match(each)) for each in evidence]
    for each, match in matches:
        if match and match.kind.is_users_own:
            return each.exception, match
    follows_an_error = False
    for each, match in matches:
        if match:
            return (
                (None, None)
                if match.is_after_effect and follows_an_error
                else (each.exception, match)
            )
        if _shows(each, _BAD_NEWS) or _shows(each, _OF_THE_NETWORK):
            continue
        # Libraries try things and fall back. An error in the user's code is the real one.
        if each.exception.frames and not is_library(each.frame):
            break
        follows_an_error = True
    return None, None


def _is_bad_news(evidence: Sequence[Evidence]) -> bool:
    return bool(evidence) and all(
        _shows(each, _BAD_NEWS) for each in evidence if not each.exception.wraps
    )


def _toll_of(failure: Failure, evidence: Sequence[Evidence], is_stop: bool) -> Toll:
    if not evidence or _shows(evidence[0], _OF_A_STOP):
        return "noise"
    if is_stop:
        return "handled"
    if failure.origin == "crash":  # Ray's workers print dumps and work on
        return "handled" if failure.worker else "program"
    if failure.origin in ("thread", "unity", "logging") or _is_a_childs(failure):
        return "part"
    if failure.is_uncaught and not failure.worker:
        return "program"
    return "part" if _is_rays(failure) else "handled"


def _is_a_childs(failure: Failure) -> bool:
    """A child of `multiprocessing` that dies while it starts looks like a program."""
    return any(frame.function == "spawn_main" for frame in failure.raised.frames[:2])


def _is_rays(failure: Failure) -> bool:
    """Ray names the task that an error ended, as in `ray::PPO.train()`."""
    texts = [line.text for line in failure.lines[:1]]
    return any("ray::" in text for text in [*texts, *(each.message for each in failure.exceptions)])


def _fault_of(evidence: Sequence[Evidence], match: Match | None, catalogue: Catalogue) -> Fault:
    if match and (match.kind.fault != "code" or match.kind.is_users_own):
        return match.kind.fault
    # Only the code's fault gets a process held, so any sign of bad luck speaks against it.
    for each in evidence:
        if _shows(each, _OF_THE_NETWORK):
            other = catalogue.match(each)
            if not other or not other.is_after_effect:
                return "network"
    if any(_shows(each, _NO_MISTAKES) and not _shows(each, _BROKEN_DLL) for each in evidence):
        return "unknown"
    if match:
        return "code"
    told = [each for each in evidence if not each.exception.wraps]
    return "code" if told and all(map(_is_mistake, told)) else "unknown"


def _is_mistake(evidence: Evidence) -> bool:
    return evidence.exception.type in _MISTAKES and not _shows(evidence, _NO_MISTAKES)


def _shows(evidence: Evidence, signs: Sequence[Sign]) -> bool:
    return any(sign.shown_by(evidence) for sign in signs)
