"""Finds what other hosts get of a fleet's folder."""

import os
import stat
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from .agent.copies.digests import Digests
from .agent.copies.mirror_disk import is_link
from .ignoring import Patterns, holds_our_secrets, is_environment
from .plan import Copy

FILE_LIMIT = 50_000  # with the folders

_LEAVE_IT_OUT = "add it to `ignore` under [copy]"


class CopyError(Exception):
    """Why the folder cannot be copied, fit to show."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A file, or a folder with nothing in it to copy."""

    source: str  # with links resolved
    status: os.stat_result
    digest: str = ""  # SHA-256, if it was asked for

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    @property
    def size(self) -> int:
        return 0 if self.is_folder else self.status.st_size

    @property
    def executable(self) -> bool | None:
        """None on Windows, which has no such bit."""
        return None if os.name == "nt" else bool(self.status.st_mode & stat.S_IXUSR)

    def read(self, offset: int, length: int) -> bytes:
        """Nothing if the file is gone, or if something else has taken its name."""
        try:
            now = os.stat(self.source)
            is_same = stat.S_ISREG(now.st_mode) and os.path.samestat(now, self.status)
            if not is_same or offset + length > self.size:
                return b""
            with open(self.source, "rb") as file:
                file.seek(offset)
                return file.read(length)
        except (FileNotFoundError, NotADirectoryError):
            return b""
        except OSError as error:
            raise _unreadable(self.source, error) from None


def scan(copy: Copy, digests: bool = True) -> Mapping[str, Entry]:
    """What is copied, by relative path with forward slashes. Blocks, and raises CopyError."""
    entries: dict[str, Entry] = {}
    for name, entry in _Walk(copy).entries():
        entries[name] = entry
        if len(entries) > FILE_LIMIT:
            raise _too_many(copy, entries)
    if sum(entry.size for entry in entries.values()) > copy.limit:
        raise _too_large(copy, entries)
    filled = {name.rpartition("/")[0] for name in entries}
    entries = {name: entries[name] for name in sorted(entries) if name not in filled}
    return _with_digests(entries, _digests_in(copy.folder)) if digests else entries


class _Walk:
    def __init__(self, copy: Copy) -> None:
        self._root = Path(os.path.realpath(copy.folder))
        try:
            self._patterns = Patterns(copy.ignore)
        except ValueError as error:
            raise CopyError(f"{error} Correct it in `ignore` under [copy].") from None

    def entries(self) -> Iterator[tuple[str, Entry]]:
        """Every file and folder that is copied, the outer ones first."""
        if not os.path.isdir(self._root):
            raise CopyError(
                f"The fleet's folder, {_shown(self._root)}, is gone. Put it back, or start the "
                "fleet from where it is now."
            )
        # Each folder with those that led to it, by which a loop of links is known.
        waiting = deque[tuple[str, tuple[Path, ...]]]([("", (self._root,))])
        while waiting:
            prefix, trail = waiting.popleft()
            for last in _names_in(trail[-1]):
                name = prefix + last
                if entry := self._entry(name, trail[-1] / last, trail):
                    yield name, entry
                    if entry.is_folder:
                        waiting.append((f"{name}/", (*trail, Path(entry.source))))

    def _entry(self, name: str, path: Path, trail: tuple[Path, ...]) -> Entry | None:
        if self._is_left_out(name, path):
            return None
        try:
            status = path.lstat()
            if is_link(status):
                if not (target := self._follow(name, path, trail)):
                    return None
                path, status = target, target.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise _unreadable(path, error) from None
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
            return None  # a pipe, a socket or a device
        if _shown(name) != name:
            raise CopyError(
                f"The name of {_shown(path)} is not UTF-8. Rename it, or {_LEAVE_IT_OUT}."
            )
        return Entry(str(path), status)

    def _is_left_out(self, name: str, path: Path) -> bool:
        is_folder = os.path.isdir(path)
        ignored = self._patterns.verdict(name, is_folder)
        if ignored is None:
            ignored = is_folder and is_environment(path)
        return ignored or holds_our_secrets(path, is_folder)

    def _follow(self, name: str, link: Path, trail: tuple[Path, ...]) -> Path | None:
        """What to copy in a link's place. A link alone makes nothing travel that would not have."""
        target = Path(os.path.realpath(link))
        if not os.path.exists(target) or any(folder.is_relative_to(target) for folder in trail):
            return None
        is_folder = os.path.isdir(target)
        around = [folder for folder in target.parents if not self._root.is_relative_to(folder)]
        if holds_our_secrets(target, is_folder) or any(holds_our_secrets(f, True) for f in around):
            return None
        if self._patterns.spell_out(name):
            return target
        # The trail leaves the fleet's folder only through links that the user spelled out.
        for depth, folder in enumerate(trail):
            if target.is_relative_to(folder):
                steps = name.split("/")[:depth]
                for step in target.relative_to(folder).parts:
                    folder /= step
                    steps.append(step)
                    if self._is_left_out("/".join(steps), folder):
                        return None
                return target
        raise CopyError(
            f"{_shown(link)} is a link to {_shown(target)}, outside the fleet's folder. Under "
            f'[copy], add "!/{_shown(name)}" to `ignore` to copy what it leads to, or '
            f'"/{_shown(name)}" to leave it out.'
        )


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise _unreadable(folder, error) from None


@lru_cache(maxsize=16)
def _digests_in(folder: str) -> Digests:
    return Digests()


def _with_digests(entries: dict[str, Entry], digests: Digests) -> dict[str, Entry]:
    found = {}
    for name, entry in entries.items():
        try:
            digest = "" if entry.is_folder else digests.of(entry.source, entry.status)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise _unreadable(entry.source, error) from None
        found[name] = replace(entry, digest=digest)
    digests.keep_only({entry.source for entry in found.values()})
    return found


def _too_large(copy: Copy, entries: dict[str, Entry]) -> CopyError:
    sizes = Counter[str]()
    for name, entry in entries.items():
        sizes[_part(name)] += entry.size
    largest = ", ".join(f"{part} ({_amount(size)})" for part, size in sizes.most_common(3) if size)
    return CopyError(
        f"The fleet's folder, {_shown(copy.folder)}, holds {_amount(sizes.total())} to copy to "
        f"other hosts, and the limit is {_amount(copy.limit)}. Largest: {largest}. Under [copy], "
        "add what they do not need to `ignore`, or raise `limit_mb`; or give the group a `cwd` on "
        "the host."
    )


def _too_many(copy: Copy, entries: dict[str, Entry]) -> CopyError:
    counts = Counter(_part(name) for name in entries if "/" in name)
    most = ", ".join(f"{part} ({count:,} or more)" for part, count in counts.most_common(3))
    return CopyError(
        f"The fleet's folder, {_shown(copy.folder)}, holds over {FILE_LIMIT:,} files to copy to "
        f"other hosts. {f'Fullest: {most}. ' if most else ''}Under [copy], add what they do not "
        "need to `ignore`; or give the group a `cwd` on the host."
    )


def _unreadable(path: Path | str, error: OSError) -> CopyError:
    return CopyError(
        f"{_shown(path)} cannot be read, to copy it to other hosts: {error.strerror}. Close any "
        f"program that has locked it and check its permissions, or {_LEAVE_IT_OUT}."
    )


def _part(name: str) -> str:
    return "".join(name.partition("/")[:2])


def _amount(size: int) -> str:
    return f"{size / 2**20:,.1f} MB" if size >= 2**20 else f"{size / 2**10:,.1f} kB"


def _shown(path: Path | str) -> str:
    return str(path).encode(errors="backslashreplace").decode()
