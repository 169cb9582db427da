"""The calls behind the window's orders, and how their outcome gets back. All of it blocks."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ....controller.connection import Connection, ControllerError
from ....controller.views import Status
from ....launchers.problems import FleetError, Problem
from ..forms import effects
from ..overview import ProcessOrder
from ..workers import Courier
from .notices import Notice, notice_of_edits

T = TypeVar("T")
Outcome = tuple[Status, list[Problem]]
OnRefusal = Callable[[str, list[Problem]], object]


def deliver(
    courier: Courier, call: Callable[[], T], on_answer: Callable[[T], object], on_refusal: OnRefusal
) -> None:
    try:
        courier.post(on_answer, call())
    except (ControllerError, FleetError) as error:
        courier.post(on_refusal, str(error), error.problems)
    except Exception as error:
        courier.post(on_refusal, repr(error), [])
        raise


def steer(connection: Connection, fleet: Path, order: ProcessOrder, process: str) -> Status:
    calls = {
        "restart": connection.restart,
        "stop": connection.stop_process,
        "start": connection.start_process,
    }
    return calls[order](fleet, process)


def start_with_new_run_id(connection: Connection, fleet: Path, toggle: bool | None) -> Outcome:
    from ....launchers.mlagents import new_run_id  # late, since it brings pydantic

    new_run_id.take_a_new_one(fleet)
    return connection.start(fleet, auto_restart=toggle)


def apply(connection: Connection, fleet: Path, tell: Callable[[Notice], object]) -> Outcome:
    applied = connection.apply(fleet)
    problems = [Problem(**each) for each in applied["problems"]]
    if not applied["ok"]:
        raise FleetError(problems)
    tell(notice_of_edits(effects.done(applied), problems))
    return connection.status(fleet), []
