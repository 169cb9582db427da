"""Reads from a run's store what alerts may tell of."""

from pathlib import Path
from typing import NamedTuple

from ..incidents.assembly import RecentIncidents
from ..stored.store import FILE_NAME, Store
from ..views import Incident
from .digest import Fact


class Reading(NamedTuple):
    facts: list[Fact]
    incidents: list[Incident]
    outcome: str | None


def read(run: Path, recent: RecentIncidents) -> Reading:
    """This blocks."""
    (run / FILE_NAME).stat()  # SQLite would make a new one
    with Store.reading(run) as store:
        outcome = store.run().outcome  # first, so that the rest is complete if it has one
        incidents = recent.of(store)
        facts = [
            Fact("hold", f"{row.name} {row.attempt}", row.name, _held(row.name, row.detail))
            for row in store.processes()
            if row.state == "failed"
        ]
        for each in store.shortages.all():
            subject, text = f"{each['host']} {each['resource']}", each["summary"]
            facts.append(
                Fact("shortage", f"{subject} {each['time']}", subject, f"{text} {each['advice']}")
            )
    return Reading(facts, incidents, outcome)


def _held(process: str, why: str) -> str:
    return f"{process} is held, and does not start again until you act: {why.rstrip('.')}."
