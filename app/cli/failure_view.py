"""Lays out a diagnosed failure as labelled lines."""

import shutil
import sys
import textwrap
from collections.abc import Iterable

from ...monitors.failures.views import FailureView, FrameView
from .. import wording
from ..spelling import respelled
from .output import printable

Fact = tuple[str, str | None]  # a label and its text; left out if there is none

_MESSAGE_LINES = 6
_LINE_LENGTH = 400
_WIDEST = 110
_RESTART = {True: "can help", False: "will not help", None: None}


def facts_of(failure: FailureView) -> list[Fact]:
    """What went wrong and where, as far as the heading has not said it."""
    error = error_of(failure)
    wrapper = failure["raised"] if failure["raised"] != failure["root"] else None
    own, root = failure["user_frame"], failure["root_frame"]
    return [
        ("Error", error if error != heading_of(failure) else None),
        ("Seen as", wrapper),
        ("Code", code_at(own)),
        ("Raised", place_of(root) if root and root != own else None),
    ]


def remedies_of(failure: FailureView) -> list[Fact]:
    return [("Restart", restart_of(failure)), ("Advice", respelled(failure["advice"] or ""))]


def heading_of(failure: FailureView) -> str:
    if failure["kind"]:
        return f"{failure['title'] or failure['root']} [{failure['kind']}]"
    error = error_of(failure)
    return error if "\n" not in error and len(error) <= _WIDEST else brief(failure["root"])


def restart_of(failure: FailureView) -> str | None:
    return _RESTART[failure["restart_helps"]]


def error_of(failure: FailureView) -> str:
    message = failure["root_message"].strip()
    lines = (f"{failure['root']}: {message}" if message else failure["root"]).split("\n")
    shown = [brief(line) for line in lines if line.strip()]
    return "\n".join([*shown[:_MESSAGE_LINES], "..."] if len(shown) > _MESSAGE_LINES else shown)


def code_at(frame: FrameView | None) -> str | None:
    if frame is None:
        return None
    return f"{place_of(frame)}\n  {brief(frame['source'].strip())}".rstrip()


def place_of(frame: FrameView) -> str:
    return brief(wording.place(frame))


def brief(text: str) -> str:
    """On one line, and not too long to read."""
    text = text.replace("\n", " ").expandtabs(2).rstrip()
    return text if len(text) <= _LINE_LENGTH else f"{text[:_LINE_LENGTH]}..."


def labelled(facts: Iterable[Fact]) -> list[str]:
    """Further lines are indented, so that a log's text cannot pass for a fact of ours."""
    lines = []
    for label, text in facts:
        lead = f"  {label + ':':<9}"
        for line in printable(text).split("\n") if text else ():
            for part in _wrapped(line, len(lead)):
                lines.append(lead + part)
                lead = " " * len(lead)
    return lines


def _wrapped(line: str, margin: int) -> list[str]:
    """Only for a terminal: in a file or a pipe, a sentence should be found on one line."""
    if not (sys.stdout and sys.stdout.isatty()):
        return [line]
    width = max(min(shutil.get_terminal_size().columns - 1, _WIDEST) - margin, 20)
    return textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
