"""Reads the clients' diaries, which reach us by a way that RL Fleet has no part in."""

from collections.abc import Iterator
from pathlib import Path


class Diaries:
    """Those of one host: one for each attempt of its client."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.flood_order = folder / "flood"  # the client removes it once it has obeyed
        self.printed: dict[str, int] = {}  # the last line's number, by attempt
        self.latest = ""  # the attempt that played last
        self.pid = 0  # of the attempt that began last, as its host counts
        self.plays = 0  # rises for as long as the server answers
        self.date = 0  # by its host's wall clock, when it last played
        self.overlaps: list[str] = []  # attempts that found a predecessor's process alive
        self._offsets: dict[str, int] = {}

    def read(self) -> list[int]:
        """Take in what is new, and return the scores of its episodes."""
        scores = []
        for attempt, deed, number in self._news():
            if deed == "began":
                self.pid = number
            elif deed == "dated":
                self.date = number
            elif deed == "scored":
                scores.append(number)
            elif deed == "overlapped":
                self.overlaps.append(attempt)
            else:
                self.printed[attempt], self.latest = number, attempt
                self.plays += deed == "played"
        return scores

    def _news(self) -> Iterator[tuple[str, str, int]]:
        for path in self.folder.glob("*.diary"):
            offset = self._offsets.get(path.stem, 0)
            if path.stat().st_size > offset:
                with path.open("rb") as file:
                    file.seek(offset)
                    lines = [line for line in file.readlines() if line.endswith(b"\n")]
                self._offsets[path.stem] = offset + sum(map(len, lines))
                for deed, number in map(bytes.split, lines):
                    yield path.stem, deed.decode(), int(number)
