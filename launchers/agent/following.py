"""Reads the files that a process's `follow` names into its log, for the length of one attempt."""

from __future__ import annotations

import asyncio
import concurrent.futures
import glob
import os
import re
import stat
import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import BinaryIO, Callable, List, NamedTuple, Tuple
from urllib.parse import quote

from .followed_file import FollowedFile
from .programs.environments import WINDOWS, users_folder
from .system.sharing import open_shared
from .threads import in_background

MAX_FILES = 1000

_PAUSE = 0.25
_SHORT_PAUSE = 0.005  # while there is more to read
_PATIENCE = 2.0  # for a slow drive, which must not hold up a start or a restart
_LOOK_SIZE = 512 * 1024
_LEAST_SHARE = 8 * 1024
_VARIABLE = re.compile(r"%([^%/\\=]+)%|\$\{(\w+)\}|\$(\w+)")

News = List[Tuple[str, bytes]]  # streams and their lines


class Following:
    """Make it just before the launch, off the event loop: what the files hold by then is old.

    `on_lines` gets the stream `file:<quoted name>`, or `fleet` for a note on what is not followed.
    """

    def __init__(
        self,
        patterns: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        on_lines: Callable[[str, bytes], None],
    ) -> None:
        self._files = _Files({pattern: resolved(pattern, cwd, env) for pattern in patterns})
        self._on_lines = on_lines
        self._look: concurrent.futures.Future[News] | None = None
        if patterns:
            self._look = in_background(self._files.pass_over)
            concurrent.futures.wait([self._look], _PATIENCE)

    async def run(self) -> None:
        """Until it is cancelled, which loses nothing."""
        while self._files.patterns:
            began = time.monotonic()
            await self._pass_on(self._files.read)
            rest = min(_PATIENCE, max(_PAUSE, 5 * (time.monotonic() - began)))
            await asyncio.sleep(_SHORT_PAUSE if self._files.is_behind else rest)

    async def finish(self) -> None:
        """Read what is left, half-written lines too. `run` must have been cancelled."""
        if not self._files.patterns:
            return
        try:
            await asyncio.wait_for(self._read_the_rest(), 2 * _PATIENCE)
        except asyncio.TimeoutError:
            self._on_lines(*_note("The last lines of followed files were too slow to be read"))

    async def _read_the_rest(self) -> None:
        await self._pass_on(list)  # what a look that is under way finds
        await self._pass_on(self._files.read)
        while self._files.is_behind:
            await self._pass_on(self._files.read)
        await self._pass_on(self._files.close)

    async def _pass_on(self, look: Callable[[], News]) -> None:
        self._look = self._look or in_background(look)
        news = await asyncio.wrap_future(self._look)
        self._look = None
        for stream, lines in news:
            if lines:
                self._on_lines(stream, lines)


class _Match(NamedTuple):
    path: str
    status: os.stat_result

    @property
    def identity(self) -> Hashable:
        """What stays when a file is renamed. Some network drives have no such thing."""
        return (self.status.st_dev, self.status.st_ino) if self.status.st_ino else self.path


class _Files:
    """The files that some patterns match. Its methods block, and are called one at a time."""

    def __init__(self, patterns: dict[str, str]) -> None:
        self.patterns = patterns  # as they were written, and as `glob` takes them
        self.is_behind = False
        self._known: dict[Hashable, FollowedFile] = {}
        self._unmatched = dict.fromkeys(patterns, "there was no such file")
        self._unread: dict[str, str] = {}
        self._crowded: set[str] = set()

    def pass_over(self) -> News:
        news: News = []
        for identity, match in self._matches(news).items():
            followed = self._known[identity] = FollowedFile(match.path)
            followed.pass_over(match.status)
            with suppress(OSError), _opened(match) as file:
                followed.mark(file)
        return news

    def read(self) -> News:
        news: News = []
        matches = self._matches(news)
        self.is_behind = False
        for identity, followed in list(self._known.items()):
            if identity in matches:
                continue
            if not followed.is_gone:
                news.append((_stream(followed), self._last_of(identity, followed)))
            elif len(self._known) > len(matches) + MAX_FILES:  # till then, a drive may come back
                del self._known[identity]
        if self.is_behind:
            return news

        changed: list[tuple[FollowedFile, _Match]] = []
        for identity, match in matches.items():
            if identity not in self._known:
                self._known[identity] = FollowedFile(match.path)
            followed = self._known[identity]
            followed.path, followed.is_gone = match.path, False
            if followed.may_have_news(match.status):
                changed.append((followed, match))
        for followed, match in sorted(changed, key=lambda pair: pair[1].status.st_mtime_ns):
            try:
                with _opened(match) as file:
                    lines = followed.read(file, max(_LEAST_SHARE, _LOOK_SIZE // len(changed)))
            except OSError as error:  # locked, perhaps only for a moment
                if len(self._unread) < MAX_FILES:
                    self._unread[match.path] = error.strerror or str(error)
                continue
            self._unread.pop(match.path, None)
            self.is_behind |= followed.is_behind
            news.append((_stream(followed), lines))
        return news

    def close(self) -> News:
        news = [(_stream(followed), followed.flush()) for followed in self._known.values()]
        faults = {**self._unmatched, **self._unread}
        return news + [_note(f"{name} could not be followed: {faults[name]}") for name in faults]

    def _matches(self, news: News) -> dict[Hashable, _Match]:
        matches: dict[Hashable, _Match] = {}
        for written, pattern in self.patterns.items():
            if written in self._crowded:
                continue
            paths = list(islice(glob.iglob(pattern), MAX_FILES + 1))
            if len(paths) > MAX_FILES:
                self._crowded.add(written)
                self._unmatched.pop(written, None)
                why = f"it matches more than {MAX_FILES:,} files. Narrow it, or delete old ones"
                news.append(_note(f"{written} is not followed: {why}"))
                continue
            for match in _existing(paths):
                if stat.S_ISREG(match.status.st_mode):
                    matches.setdefault(match.identity, match)
                    self._unmatched.pop(written, None)
                elif written in self._unmatched:
                    self._unmatched[written] = "it is a folder, a pipe or a device, not a file"
        return matches

    def _last_of(self, identity: Hashable, followed: FollowedFile) -> bytes:
        """What was written to a file just before it was renamed, as rotation does."""
        lines = b""
        siblings = glob.iglob(glob.escape(os.path.splitext(followed.path)[0]) + "*")
        for match in _existing(list(islice(siblings, MAX_FILES))):
            if match.identity == identity and stat.S_ISREG(match.status.st_mode):
                with suppress(OSError), _opened(match) as file:
                    if followed.is_continued_by(file):
                        lines += followed.read(file, _LOOK_SIZE)
                        if followed.is_behind:
                            self.is_behind = True
                            return lines
        followed.is_gone = True
        return lines + followed.flush()


def resolved(
    pattern: str, cwd: str, env: Mapping[str, str], escape: Callable[[str], str] = glob.escape
) -> str:
    """A pattern for `glob`, in which only the `*` and `?` that the user wrote are special.

    With `str` for `escape`, it is a plain path.
    """

    def value(variable: re.Match[str]) -> str:
        name = variable[variable.lastindex or 0]
        found = env.get(name.upper() if WINDOWS else name)
        return variable[0] if found is None else escape(found)

    pattern = pattern.replace("\\", os.sep).replace("[", escape("["))
    home = ""
    if pattern[:2] in ("~/", "~\\"):
        home, pattern = escape(users_folder(env)), pattern[1:]
    return os.path.join(escape(cwd), home + _VARIABLE.sub(value, pattern))


def _existing(paths: list[str]) -> Iterator[_Match]:
    for path in paths:
        with suppress(OSError):
            yield _Match(path, os.stat(path))


@contextmanager
def _opened(match: _Match) -> Iterator[BinaryIO]:
    with open_shared(match.path) as file:
        if _Match(match.path, os.stat(match.path)).identity != match.identity:
            raise OSError("it was being replaced")
        yield file


def _stream(followed: FollowedFile) -> str:
    return "file:" + quote(os.path.basename(followed.path), errors="replace")


def _note(text: str) -> tuple[str, bytes]:
    return "fleet", text.encode(errors="replace").replace(b"\n", b" ") + b"\n"
