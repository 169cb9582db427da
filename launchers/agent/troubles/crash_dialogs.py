"""Finds the processes that a crash dialog of their own keeps from dying, on Windows."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING, Callable, Collection, Mapping

from ..supervision import Trouble
from ..system import screen
from ..system.screen import Window
from ..threads import off_loop
from ..trees.system import census

if TYPE_CHECKING:
    from ..attempt import Attempt
    from ..process import Process

_SUMMARY_SIZE = 300
_BOX = "#32770"  # the class of the system's dialogs
_FORM = r"WindowsForms10\..*"

# The window's class, its whole title, and words in its text. "Error" alone may be any game's.
_DIALOGS = (
    (_BOX, r"Microsoft Visual C\+\+ (Runtime|Debug) Library", ""),  # abort() and assert()
    (_BOX, "Unhandled exception in script", ""),  # PyInstaller
    (_BOX, "Fatal error detected", "Failed to execute script"),  # an older one
    (_BOX, "Fatal error in GC", ""),  # Unity's garbage collector
    (_BOX, "Oops!", "The game crashed"),  # an older Unity
    (_BOX, "The .+ has crashed and will close", ""),  # Unreal
    (_FORM, r"Microsoft \.NET( Framework)?", ""),
    (_FORM, ".*", "unhandled exception has occurred in"),  # under the program's own title
)
# These may run beside a game all along, but show a window only once it has crashed.
_HANDLERS = re.compile(r"(UnityCrashHandler(32|64)|CrashReportClient|WerFault)\.exe", re.IGNORECASE)


def is_of_a_crash(window: Window, program: str, read: Callable[[Window], str]) -> bool:
    return bool(window.title and _HANDLERS.fullmatch(program)) or any(
        re.fullmatch(window_class, window.window_class)
        and re.fullmatch(title, window.title, re.IGNORECASE)
        and (not words or words.lower() in read(window).lower())
        for window_class, title, words in _DIALOGS
    )


class CrashDialogs:
    """Each attempt is told of a dialog once, however long auto-restart leaves it open."""

    def __init__(self) -> None:
        self._told: dict[Window, tuple[Process, Attempt | None, Trouble]] = {}

    async def look(self, pids: Mapping[Process, Collection[int]]) -> None:
        if sys.platform != "win32" or not pids:
            return
        owners = {pid: (each, each.attempt) for each, its_pids in pids.items() for pid in its_pids}
        shown = await off_loop(_shown_by, owners)
        for window, (process, attempt, trouble) in list(self._told.items()):
            if window in shown and process.attempt is attempt:
                continue
            del self._told[window]  # an adopted game takes its dialog into the next attempt
            hang = process.supervision.hang
            if hang and hang.summary.startswith(trouble.summary):
                process.supervision.ready()  # somebody has clicked it away
        for window, text in shown.items():
            process, attempt = owners[window.pid or 0]
            if window not in self._told and process.attempt is attempt:
                trouble = _trouble(window.title, text)
                self._told[window] = process, attempt, trouble
                for line in text.splitlines():
                    process.note(f"Its crash dialog says: {line}")
                process.hung(trouble)


def _trouble(title: str, text: str) -> Trouble:
    words = " ".join(text.split())
    words = words if len(words) <= _SUMMARY_SIZE else words[:_SUMMARY_SIZE] + "..."
    return Trouble("probe", f'was held by the crash dialog "{title}"' + (words and f": {words}"))


if sys.platform == "win32":

    def _shown_by(pids: Collection[int]) -> dict[Window, str]:
        """Their crash dialogs, each with its text."""
        windows = [window for window in screen.visible() if window.pid in pids]
        programs = {entry.pid: entry.name for entry in census.entries()} if windows else {}
        return {
            window: screen.text_of(window)
            for window in windows
            if is_of_a_crash(window, programs.get(window.pid or 0, ""), screen.text_of)
        }
