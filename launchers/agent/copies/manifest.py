"""What a copy of the fleet's folder holds, as the controller tells it to an agent.

`copy-manifest` with `run` and `offset` is answered with a page of the manifest, and the `size` and
`digest` of the whole; offset 0 has the folder looked at anew. `copy-pieces` with `run` and `pieces`
(each a file's digest, an offset and a length) is answered with their bytes in a row and their
`lengths`, which fall short where a file has changed since.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Iterable, Iterator

from ..fields import build

ASK_MANIFEST = "copy-manifest"
ASK_PIECES = "copy-pieces"
ANSWER_BYTES = 256 * 1024  # little enough not to hold up pings and tunnels on the same link
ANSWER_PIECES = 500
MANIFEST_BYTES = 32 * 1024 * 1024

_DRIVE = re.compile(r"[A-Za-z]:")
_NOT_ON_WINDOWS = re.compile(
    r'[<>:"|?*\x00-\x1f]|[. ]$|^(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|$)',
    re.IGNORECASE,
)


class MirrorError(Exception):
    """Why the copy could not be brought up to date, fit to show."""


@dataclass(frozen=True)
class Item:
    """A file, or a folder with nothing in it to copy."""

    name: str  # relative, with forward slashes
    size: int = 0
    digest: str = ""  # SHA-256
    executable: bool | None = False  # None if the PC has no such bit
    is_folder: bool = False


def encode(items: Iterable[Item]) -> bytes:
    return json.dumps([vars(item) for item in items], separators=(",", ":")).encode()


def decode(manifest: bytes, *, windows: bool) -> list[Item]:
    """Raises MirrorError unless every item has a place of its own inside the copy."""
    try:
        items = [build(Item, fields) for fields in json.loads(manifest)]
    except (ValueError, TypeError, RecursionError):
        items = None
    if items is None or not all(map(_is_sound, items)):
        raise MirrorError("The PC's list of files cannot be read. Make a new kit for this host.")
    places: dict[str, tuple[str, bool]] = {}
    for item in items:
        if fault := fault_of(item.name, windows=windows):
            raise _refusal(f"{item.name!r:.300} {fault}")
        for name in (*parents(item.name), item.name):
            is_folder = item.is_folder or name != item.name
            place = name.lower() if windows else name
            if place in places and not (is_folder and places[place] == (name, True)):
                raise _refusal(f"{name!r:.300} and {places[place][0]!r:.300} are one name here")
            places[place] = (name, is_folder)
    return items


def fault_of(name: str, *, windows: bool) -> str | None:
    parts = name.split("/")
    if (
        {"", ".", ".."} & set(parts)
        or _DRIVE.match(name)
        or re.search(r"[\\\0\ud800-\udfff]", name)
    ):
        return "is not a plain path inside the folder"
    if windows and any(map(_NOT_ON_WINDOWS.search, parts)):
        return "is not a name that Windows allows"
    return None


def parents(name: str) -> Iterator[str]:
    """The folders that lead to it, the outermost first."""
    return (name[: slash.start()] for slash in re.finditer("/", name))


def _is_sound(item: Item) -> bool:
    kinds = (type(item.name), type(item.size), type(item.digest))
    return kinds == (str, int, str) and item.size >= 0


def _refusal(reason: str) -> MirrorError:
    return MirrorError(f"{reason}. Rename it on the PC, or add it to `ignore` under [copy].")
