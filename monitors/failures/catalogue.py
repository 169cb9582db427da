"""The kinds of failure that are known, and which of them an exception or an exit shows."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Literal, Mapping, NamedTuple, Sequence

from .signs import Evidence, Sign

Fault = Literal["code", "machine", "network", "unknown"]


class Kind:
    def __init__(self, entry: Mapping[str, Any]) -> None:
        helps = entry.get("restart_helps")
        self.id: str = entry["id"]
        self.title: str = entry.get("title", self.id)
        self.advice: str | None = entry.get("advice")
        self.restart_helps = helps if isinstance(helps, bool) else None
        self.fault: Fault = entry.get("fault", "code" if helps is False else "unknown")
        self.is_catch_all: bool = entry.get("catch_all", False)
        self.is_users_own: bool = entry.get("users_own", False)
        self.signs = [Sign(sign) for sign in entry.get("signs", [])]
        self.after_effects = [Sign(sign) for sign in entry.get("after_effects", [])]
        self.unless = [Sign(sign) for sign in entry.get("unless", [])]


class Match(NamedTuple):
    kind: Kind
    is_after_effect: bool
    advice: str | None  # the kind's, and what the sign adds to it


class Catalogue:
    """An entry changes an earlier one of its id, key by key. Among kinds, the later one wins."""

    def __init__(self, entries: Sequence[Mapping[str, Any]]) -> None:
        merged: dict[str, dict[str, Any]] = {}
        for entry in entries:
            earlier = merged.pop(entry["id"], {})
            if "restart_helps" in entry and earlier.get("fault") in ("code", "unknown"):
                del earlier["fault"]  # so that it follows the new answer
            merged[entry["id"]] = {**earlier, **entry}
        self.kinds = {name: Kind(entry) for name, entry in merged.items()}
        latest_first = list(self.kinds.values())[::-1]
        self._signs = [
            (sign, Match(kind, is_after_effect, _advice(kind, sign)))
            for kind in sorted(latest_first, key=lambda kind: kind.is_catch_all)
            for is_after_effect, signs in ((True, kind.after_effects), (False, kind.signs))
            for sign in signs
        ]
        self.signs_of_context = [
            sign
            for kind in latest_first
            for sign in (*kind.signs, *kind.after_effects, *kind.unless)
            if sign.near
        ]
        self._signs_for = lru_cache(maxsize=256)(self._signs_that_fit)

    def match(self, evidence: Evidence) -> Match | None:
        for sign, match in self._signs_for(evidence.exception.type):
            if sign.fits_the_rest(evidence) and not any(
                look_alike.shown_by(evidence) for look_alike in match.kind.unless
            ):
                return match
        return None

    def match_end(self, code: int, lines: Sequence[str]) -> tuple[Kind, str] | None:
        """The kind that an exit code and the last lines show, with the line that does, if any."""
        lines = ["", *reversed(lines)]
        for sign, (kind, *_) in self._signs:
            line = next((line for line in lines if sign.shown_by_end(code, line)), None)
            if line is not None and not any(
                look_alike.shown_by_end(code, each) for look_alike in kind.unless for each in lines
            ):
                return kind, line
        return None

    def _signs_that_fit(self, type_name: str) -> list[tuple[Sign, Match]]:
        return [(sign, match) for sign, match in self._signs if sign.fits_type(type_name)]


def _advice(kind: Kind, sign: Sign) -> str | None:
    return " ".join(filter(None, [kind.advice, sign.remark])) or None
