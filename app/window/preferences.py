"""What the window remembers between two openings."""

import contextlib
import json
import os
import threading
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from ...client.held_files import despite_sharing

T = TypeVar("T")
Appearance = Literal["system", "light", "dark"]

PLOTS_VERSION = 1  # of what each recent fleet holds of its plots

_VERSION = 2  # 1 had the fleet and the appearance alone
_FILE_NAME = "window.json"
_MOST_RECENT = 10


@dataclass(frozen=True)
class Recent:
    path: str
    name: str
    plots: dict[str, Any] = field(default_factory=dict)  # as they describe themselves


@dataclass(frozen=True)
class Preferences:
    """Conveniences only: a file that cannot be read or written never keeps the window shut."""

    fleet: str | None = None  # the one to come back to
    appearance: Appearance = "system"
    recent: tuple[Recent, ...] = ()  # the latest first
    notifications: bool = True
    geometry: str = ""  # the window's, and then the docks', as Qt saves them
    layout: str = ""

    def of(self, fleet: str) -> Recent:
        known = (each for each in self.recent if each.path == fleet)
        return next(known, Recent(fleet, Path(fleet).parent.name))

    def opening(self, fleet: str) -> "Preferences":
        recent = (self.of(fleet), *self.without(fleet).recent)
        return replace(self, fleet=fleet, recent=recent[:_MOST_RECENT])

    def noting(self, fleet: str, **changes: Any) -> "Preferences":
        recent = (replace(each, **changes) if each.path == fleet else each for each in self.recent)
        return replace(self, recent=tuple(recent))

    def without(self, fleet: str) -> "Preferences":
        recent = tuple(each for each in self.recent if each.path != fleet)
        return replace(self, fleet=None if self.fleet == fleet else self.fleet, recent=recent)


class NewerPreferences(Exception):
    """A newer RL Fleet wrote the file, so it is neither used nor overwritten."""


def load(home: Path) -> Preferences:
    file = home / _FILE_NAME
    try:
        stored = json.loads(file.read_bytes())
        newer = stored["version"] > _VERSION
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return Preferences()
    appearance = stored.get("appearance")
    recent = {
        each["path"]: Recent(each["path"], _get(each, "name", ""), _get(each, "plots", {}))
        for each in _get(stored, "recent", [])
        if isinstance(each, dict) and _get(each, "path", "")
    }
    if newer or any(_get(each.plots, "version", 0) > PLOTS_VERSION for each in recent.values()):
        raise NewerPreferences(
            f"{file} is from a newer RL Fleet, so this window will not remember its fleet. "
            "Update RL Fleet, or delete that file."
        )
    loaded = Preferences(
        _get(stored, "fleet", "") or None,
        appearance if appearance in get_args(Appearance) else "system",
        tuple(recent.values())[:_MOST_RECENT],
        _get(stored, "notifications", True),
        _get(stored, "geometry", ""),
        _get(stored, "layout", ""),
    )
    return loaded.opening(loaded.fleet) if loaded.fleet else loaded


def save(home: Path, preferences: Preferences) -> None:
    draft = home / f"{_FILE_NAME}.{os.getpid()}.{threading.get_ident()}"
    with contextlib.suppress(OSError, NewerPreferences):
        load(home)
        home.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps({"version": _VERSION, **asdict(preferences)}), "utf-8")
        despite_sharing(lambda: os.replace(draft, home / _FILE_NAME))


def _get(stored: dict[str, Any], key: str, default: T) -> T:
    value = stored.get(key)
    return value if isinstance(value, type(default)) else default
