"""Sums one failure up for people: its judgement, its place, its summary and its fingerprint."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from .catalogue import Catalogue, Fault
from .failure import Failure, Frame, Origin, Raised
from .fingerprints import fingerprint
from .judging import Toll, circumstances_of, judge
from .places import file_name, users_deepest_frame
from .views import FailureView, FrameView

_MAX_SUMMARY = 300
_MAX_MESSAGE = 2000
_MAX_REMEMBERED = 100
_MAX_REMEMBERED_SIZE = 50_000  # in characters
_ENTRY_POINTS = ("<module>", "_run_module_as_main", None)

# By catalogue: what was last said of failures that may come again.
_remembered: WeakKeyDictionary[Catalogue, dict[object, Diagnosis]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Diagnosis:
    raised: str
    root: str
    root_message: str
    root_frame: Frame | None
    user_frame: Frame | None
    kind: str | None
    title: str | None
    restart_helps: bool | None
    advice: str | None
    summary: str
    fingerprint: str
    origin: Origin
    fault: Fault
    toll: Toll
    is_after_effect: bool  # of some other failure, if there is one
    is_stop: bool  # somebody asked the program to stop
    failure: Failure = field(repr=False)

    @property
    def first_line(self) -> int:
        return self.failure.lines[0].number

    @property
    def last_line(self) -> int:
        return self.failure.lines[-1].number

    def view(self) -> FailureView:
        return {
            "raised": self.raised,
            "root": self.root,
            "root_message": self.root_message,
            "root_frame": _view_of(self.root_frame),
            "user_frame": _view_of(self.user_frame),
            "kind": self.kind,
            "title": self.title,
            "restart_helps": self.restart_helps,
            "advice": self.advice,
            "summary": self.summary,
            "fingerprint": self.fingerprint,
            "origin": self.origin,
        }


def diagnose(failure: Failure, catalogue: Catalogue) -> Diagnosis:
    # A game's script may throw on every frame, so a repeat is looked up.
    remembered = _remembered.setdefault(catalogue, {})
    looks = _looks_of(failure, catalogue)
    if known := remembered.get(looks):
        return replace(known, failure=failure)
    diagnosis = _diagnose(failure, catalogue)
    if sum(len(line.text) for line in failure.lines) <= _MAX_REMEMBERED_SIZE:
        if len(remembered) >= _MAX_REMEMBERED:
            remembered.clear()
        remembered[looks] = diagnosis
    return diagnosis


def _looks_of(failure: Failure, catalogue: Catalogue) -> object:
    """All that a diagnosis depends on."""
    return (
        circumstances_of(failure, catalogue),
        *(
            (
                (each.type, each.message, each.wraps, each is failure.root, each is failure.raised),
                *((frame.file, frame.line, frame.function, frame.source) for frame in each.frames),
            )
            for each in failure.exceptions
        ),
    )


def _diagnose(failure: Failure, catalogue: Catalogue) -> Diagnosis:
    judgement = judge(failure, catalogue)
    kind, fault = judgement.kind, judgement.fault
    root, shown = failure.root, judgement.telling or failure.root
    user_frame = users_deepest_frame([shown, root, *failure.exceptions])
    return Diagnosis(
        raised=failure.raised.type,
        root=root.type,
        root_message=_cut(root.message, _MAX_MESSAGE),
        root_frame=root.frames[-1] if root.frames else None,
        user_frame=user_frame,
        kind=kind.id if kind else None,
        title=kind.title if kind else None,
        restart_helps=kind.restart_helps if kind else False if fault == "code" else None,
        advice=judgement.advice,
        summary=_summary_of(shown, user_frame),
        fingerprint=fingerprint(failure),
        origin=failure.origin,
        fault=fault,
        toll=judgement.toll,
        is_after_effect=judgement.is_after_effect,
        is_stop=judgement.is_stop,
        failure=failure,
    )


def _summary_of(exception: Raised, frame: Frame | None) -> str:
    summary = _cut(str(exception), _MAX_SUMMARY)
    if frame is None and not exception.message and exception.frames:
        frame = exception.frames[-1]  # a bare type says too little
    if frame is None:
        return summary
    place = [
        file_name(frame),
        f"line {frame.line}" if frame.line else "",
        f"in {frame.function}" if frame.function not in _ENTRY_POINTS else "",
    ]
    return f"{summary} ({_cut(', '.join(filter(None, place)), _MAX_SUMMARY)})"


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."


def _view_of(frame: Frame | None) -> FrameView | None:
    return frame and {
        "file": _cut(frame.file, _MAX_MESSAGE),
        "line": frame.line,
        "function": frame.function and _cut(frame.function, _MAX_SUMMARY),
        "source": _cut(frame.source, _MAX_SUMMARY),
    }
