"""What is wrong with a fleet, as people are told before it starts."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Problem:
    """One finding. An error keeps the fleet from starting; a warning does not."""

    severity: Severity
    kind: str
    file: str
    message: str
    line: int | None = None
    key: str | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(part for part in (place, self.severity, self.key, self.message) if part)


class FleetError(Exception):
    """The fleet cannot be used as it is."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems
