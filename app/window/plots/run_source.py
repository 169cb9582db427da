"""Follows a run's curves, and fetches and keeps only those that are looked at."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from ....controller.connection import ControllerError
from ....controller.stored.curves import Catalogue, PointsPage, SumsPage
from ....controller.views import NO_SUCH_RUN
from ..follower import Follower
from ..session import Session
from ..workers import Courier, spawn
from .choices import EACH_CLIENT
from .client_rewards import ClientRewards, rewarded
from .curve import Curve
from .marks import Marks
from .run_routes import RunRoutes
from .source import Batch, Source

_REST = 0.3
_RETRY_MS = 2000


class RunSource(Source):
    """The catalogue says what there is, and up to which place. Pages then bring the points."""

    deleted = Signal(int)

    def __init__(self, session: Session, run: int | None, parent: QObject) -> None:
        """Without `run`, it goes on to each new run."""
        super().__init__(f"Run {run}" if run else "This run", parent)
        self._asked_for = run
        self._routes = RunRoutes(session.connection, session.fleet, run)
        self._tags: list[str] = []
        self._is_watched = False
        self._is_pulling = False
        self._courier = Courier(self)
        self._retry = QTimer(self, singleShot=True, interval=_RETRY_MS)
        self._retry.timeout.connect(self._pull)
        self._follower = Follower(session, session.recorded, self._ask, self._on_catalogue, _REST)
        self._follower.failed.connect(self._on_failure)

    def forget(self) -> None:
        super().forget()
        self._cursor: str | None = None
        self._is_whole = False  # the catalogue, up to `_until`
        self._has_ended = False
        self._until = 0
        self._duration = 0.0
        self._places: dict[str, int] = {}  # up to which each loaded curve is

    def want(self, tags: Iterable[str]) -> None:
        self._tags = list(tags)
        self._provide()
        if self._behind() or self._lacks_sums():
            self.progress = self.progress or 0.0
        self._pull()

    def watch(self, on: bool) -> None:
        was_watched, self._is_watched = self._is_watched, on
        if on and not was_watched:
            self._follower.refresh()
            self._pull()

    def reader(self, tags: Iterable[str]) -> Callable[[], Iterator[tuple[Batch, float]]]:
        tags = list(tags)
        clients = [client.series["name"] for client in self.clients if EACH_CLIENT in tags]
        ids = {name: self.series[name]["id"] for name in [*self._names(tags), *clients]}
        routes, run, until, started = self._routes, self.run or 0, self._until, self.started or 0.0

        def read() -> Iterator[tuple[Batch, float]]:
            for number, (name, id) in enumerate(ids.items()):
                after, end = 0, until
                while after < end:
                    page = routes.points(run, {id: after}, until)
                    [its], end = page["series"], page["until"]
                    after, times = its["after"], [each - started for each in its["times"]]
                    share = (number + after / until) / len(ids)
                    yield Batch(name, its["steps"], its["values"], times), share

        return read

    def close(self) -> None:
        self._courier.close()
        self._retry.stop()
        self._follower.close()
        self._follower.deleteLater()

    def _ask(self) -> list[Catalogue | None]:
        """On a thread. The list is empty if there was no need to ask."""
        is_settled = self._asked_for and self._has_ended and self._is_whole
        return [self._routes.catalogue(self._cursor)] if self._is_watched and not is_settled else []

    def _on_catalogue(self, answers: list[Catalogue | None]) -> None:
        if not answers:
            return
        before = self._news()
        [page], self.problem = answers, ""
        if (page["run"] if page else None) != self.run:
            self.forget()
            self.progress = 0.0
        if page:
            self._take(page)
        self._is_whole = not (page and page["more"])
        if not self._is_whole:
            self._follower.refresh()
        self._provide()
        self._pull()
        if before != self._news() or (page and (page["series"] or page["marks"])):
            self.changed.emit()

    def _take(self, page: Catalogue) -> None:
        curves, started = self.curves, page["started"]
        if self.run is None:
            self.run, self.started, self.marks = page["run"], started, Marks(started)
            self.label = f"Run {self.run}"
        self._cursor, self._until, self._has_ended = page["cursor"], page["last"], page["ended"]
        self._duration = page["provisional_time"] - started
        if page["provisional"] != curves.provisional:
            curves.provisional, curves.provisional_time = page["provisional"], self._duration
        if bool(page["behaviors"]) != bool(curves.behaviors):
            curves.loaded.clear()  # they tell a resume in another way
        curves.behaviors = page["behaviors"]
        for each in page["series"]:
            if each["process"] or each["name"] not in self.series:
                self.series[each["name"]] = each
                curves.names.add(each["name"])
                curves.loaded.pop(each["name"], None)  # the clients' mean, which stood in
        if page["series"]:
            self.clients = rewarded(list(self.series.values()))
        self.marks.extend(page["marks"])

    def _provide(self) -> None:
        """Make room for what is wanted, and drop the rest."""
        loaded, names = self.curves.loaded, self._names(self._tags)
        self._places = {name: self._places[name] if name in loaded else 0 for name in names}
        is_mlagents = bool(self.curves.behaviors)
        self.curves.loaded = {n: loaded[n] if n in loaded else Curve(is_mlagents) for n in names}
        if EACH_CLIENT not in self._tags or not self.clients:
            self.client_rewards = None
        elif self.client_rewards is None or not self.client_rewards.admit(self.clients):
            self.client_rewards = ClientRewards(self._duration)
            self.client_rewards.admit(self.clients)

    def _behind(self) -> list[str]:
        return [name for name, place in self._places.items() if place < self._until]

    def _lacks_sums(self) -> bool:
        return self.client_rewards is not None and self.client_rewards.after < self._until

    def _pull(self) -> None:
        if self._is_pulling or not self._is_whole or not self._is_watched:
            return
        run, rewards = self.run or 0, self.client_rewards
        if behind := self._behind():
            asked = {self.series[name]["id"]: (name, self.curves.loaded[name]) for name in behind}
            after = {id: self._places[name] for id, (name, _) in asked.items()}
            fetch = partial(self._routes.points, run, after, self._until)
            self._fetch(fetch, partial(self._take_points, asked))
        elif rewards is not None and self._lacks_sums():
            ids = [client.series["id"] for client in rewards.clients]
            fetch = partial(
                self._routes.sums, run, ids, rewards.seconds, rewards.after, self._until
            )
            self._fetch(fetch, partial(self._take_sums, rewards, rewards.seconds))
        else:
            self.progress = None

    def _fetch(self, fetch: Callable[[], Any], take: Callable[[Any], bool]) -> None:
        def work() -> None:
            try:
                self._courier.post(self._on_page, take, fetch())
            except ControllerError as error:
                self._courier.post(self._on_lost_page, str(error))

        self._is_pulling = True
        spawn("curves", work)

    def _on_page(self, take: Callable[[Any], bool], page: PointsPage | SumsPage) -> None:
        before, self._is_pulling, self.problem = self._news(), False, ""
        has_any = take(page)
        places = [*self._places.values()]
        places += [self.client_rewards.after] if self.client_rewards is not None else []
        reached = (
            [each["after"] for each in page["series"]] if "series" in page else [page["after"]]
        )
        if self.progress is not None or any(place < page["until"] for place in reached):
            self.progress = sum(places) / max(len(places) * self._until, 1)
        if page["until"] < self._until and min(reached, default=0) >= page["until"]:
            self._follower.refresh()  # there is more by now, or the run was replaced
        else:
            self._pull()
        if has_any or before != self._news():
            self.changed.emit()

    def _take_points(self, asked: dict[int, tuple[str, Curve]], page: PointsPage) -> bool:
        for each in page["series"]:
            name, curve = asked[each["id"]]
            if self.curves.loaded.get(name) is curve:
                times = np.array(each["times"]) - (self.started or 0.0)
                curve.extend(each["steps"], each["values"], times)
                self._places[name] = each["after"]
        return any(each["steps"] for each in page["series"])

    def _take_sums(self, rewards: ClientRewards, seconds: float, page: SumsPage) -> bool:
        rewards.add(page["sums"], seconds)
        rewards.after = page["after"]
        return bool(page["sums"])

    def _on_lost_page(self, reason: str) -> None:
        self._is_pulling = False
        self._retry.start()
        self._on_failure(reason)

    def _on_failure(self, reason: str) -> None:
        if reason != self.problem:
            self.problem, self.progress = reason, None
            self.changed.emit()
        if self._asked_for and reason.startswith(NO_SUCH_RUN):
            self.deleted.emit(self._asked_for)

    def _news(self) -> object:
        """What calls for a redraw when it changes, besides points."""
        curves = self.curves
        return self.run, self.progress, self.problem, curves.behaviors, curves.provisional
