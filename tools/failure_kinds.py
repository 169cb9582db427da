"""Writes the table of kinds in docs/failures/kinds.md: `python -m tools.failure_kinds`."""

import re
from pathlib import Path

from rlfleet.launchers.catalogue import built_in
from rlfleet.monitors.failures.catalogue import Catalogue

PAGE = Path(__file__).parents[1] / "docs" / "failures" / "kinds.md"

_HELPS = {True: "yes", False: "no", None: "depends"}


def refreshed(page: str) -> str:
    rows = [("Kind", "What happened", "Restart helps", "Fault"), ("---",) * 4]
    for kind in Catalogue(built_in()).kinds.values():
        rows.append((f"`{kind.id}`", kind.title, _HELPS[kind.restart_helps], kind.fault))
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return re.sub(r"(?s)(?<=<!-- generated: kinds -->\n).*(?=<!-- end -->)", lambda _: table, page)


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
