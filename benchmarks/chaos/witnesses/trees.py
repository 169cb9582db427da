"""No orphan and no double."""

from collections import Counter
from collections.abc import Iterator

from ..census import Resident

GRACE = 15.0  # seconds for a kill to take effect, or for a second daemon to find the lock taken

_MASTERS = {
    "client's child": "client",
    "server's child": "server",
    "client": "agent",
    "server": "agent",
}


class Trees:
    def __init__(self) -> None:
        self._since: dict[str, float] = {}
        self._told: set[str] = set()

    def look(self, residents: list[Resident], now: float) -> Iterator[str]:
        wrongs = dict(_wrongs(residents))
        self._since = {wrong: self._since.get(wrong, now) for wrong in wrongs}
        self._told &= wrongs.keys()
        for wrong, grace in wrongs.items():
            # Never at first sight: a census takes time, so it may list a process and its successor.
            if now - self._since[wrong] > grace and wrong not in self._told:
                self._told.add(wrong)
                yield wrong


def _wrongs(residents: list[Resident]) -> Iterator[tuple[str, float]]:
    for (host, role), count in Counter(each.post for each in residents).items():
        if count > 1:
            yield f"double: {host} runs the {role} {count} times", 0 if role in _MASTERS else GRACE
    for each in residents:
        if master := _MASTERS.get(each.role):
            elders = [it for it in residents if it.host == each.host and it.born <= each.born]
            if not any(elder.role == master for elder in elders):
                yield f"orphan: {each} has outlived its {master}", GRACE
