"""Remembers whether this machine holds its kit's name, or is a twin of the one that does."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from ..files import read_json, write_json
from .enrolment import Enrolment, fingerprint

VERSION = 1


class Claim:
    """A twin says that it is one in every call, so that twins never take turns. A holder that has
    been given another kit says which it gave up, so that its twin can have the name."""

    def __init__(self, agent_folder: Path, enrolment: Enrolment) -> None:
        self._path = agent_folder / "claim.json"
        self._kit = fingerprint(enrolment.token.encode())
        self._last = read_json(self._path, VERSION) or {}
        self._has_a_kit = not enrolment.controller_folder

    def introduction(self) -> dict[str, Any]:
        kit, was_twin = self._last.get("kit"), bool(self._last.get("twin"))
        if kit == self._kit:
            return {"twin": was_twin}
        return {"given_up": None if was_twin else kit}

    def settle(self, is_twin: bool) -> None:
        claim = {"kit": self._kit, "twin": is_twin}
        if self._has_a_kit and claim != self._last:
            with suppress(OSError):
                write_json(self._path, VERSION, claim, sync=True)
