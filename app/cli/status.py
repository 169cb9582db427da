"""The command that tells how a fleet is doing."""

from ...controller.connection import Connection, ControllerError
from ...controller.glance.views import Glance
from .. import glance_wording, wording
from ..spelling import typed
from .link import controller
from .output import Output
from .status_view import status_json, status_lines


def status(output: Output, fleet: str, run: int | None) -> None:
    with controller(run) as connection:
        current = connection.status(fleet)
        glance = _glance(connection, fleet)
    lines = status_lines(current)
    if glance:
        lines.insert(1, glance_wording.line(glance))
        if glance["ended"]:
            lines.insert(2, f"Run {glance['run']} ended at {wording.minute(glance['ended'])}.")
    if damaged := current.get("damaged_run"):
        lines.insert(1, f"Its latest run, {damaged}, is damaged. See: {typed('runs', fleet)}")
    elif current["run_dir"] is None:
        lines += ["", f"It has never run. Start it with: {typed('start', fleet)}"]
    output.answer(status_json(current) | {"glance": glance}, lines)


def _glance(connection: Connection, fleet: str) -> Glance | None:
    try:
        return connection.glance(fleet)
    except ControllerError:  # one that is still at work after an upgrade lacks the route
        return None
