"""Asks for a run's curves. Each call blocks."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ....controller.connection import Connection, ControllerError, OlderControllerError
from ....controller.stored.curves import Catalogue, PointsPage, StoredCurves, SumsPage
from ....controller.views import NO_SUCH_RUN
from ....launchers.agent.files import NewerFormatError

T = TypeVar("T")


class RunRoutes:
    """An older controller, still at work after an upgrade, lacks them. Then the store is read."""

    def __init__(self, connection: Connection, fleet: Path, run: int | None) -> None:
        self._connection = connection
        self._fleet = fleet
        self._run = run  # None for the latest

    def catalogue(self, cursor: str | None) -> Catalogue | None:
        try:
            connection = self._connection.of_run(self._run)
            return connection.read("curves", self._fleet, cursor=cursor)["curves"]
        except OlderControllerError:
            return self._from_the_store(self._run, lambda it: it.catalogue(cursor))

    def points(self, run: int, after: dict[int, int], until: int) -> PointsPage:
        try:
            return self._connection.call("points", self._fleet, run=run, after=after, until=until)
        except OlderControllerError:
            page = self._from_the_store(run, lambda it: it.points(after, until))
            assert page
            return page

    def sums(self, run: int, series: list[int], seconds: float, after: int, until: int) -> SumsPage:
        query = {"series": series, "seconds": seconds, "after": after, "until": until}
        try:
            return self._connection.call("sums", self._fleet, run=run, **query)
        except OlderControllerError:
            page = self._from_the_store(run, lambda it: it.sums(series, seconds, after, until))
            assert page
            return page

    def _from_the_store(self, run: int | None, read: Callable[[StoredCurves], T]) -> T | None:
        """None before the first run."""
        from ....controller.stored import history  # late, since they bring pydantic
        from ....controller.stored.store import FILE_NAME, Store

        runs = self._connection.home.runs_of(self._fleet)
        try:
            folder = history.numbered(runs, run) if run else history.latest_run(runs)
            if not folder:
                return None
            if not (folder / FILE_NAME).is_file():
                raise ControllerError(f"{NO_SUCH_RUN} {run}.")
            with Store.reading(folder) as store:
                return read(store.curves)
        except (OSError, sqlite3.Error, NewerFormatError, history.DamagedRunError) as error:
            raise ControllerError(f"The run cannot be read: {error}") from None
