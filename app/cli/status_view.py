"""A fleet's status, as lines and as JSON."""

from typing import Any

from ...controller.views import ProcessView, Status
from .. import host_wording, wording
from .host_view import host_remarks, host_table
from .layout import remark, table

_HEADINGS = ("PROCESS", "HOST", "STATE", "PID", "HEARTBEAT", "RESTARTS", "CPU", "MEMORY")
_FIGURES = _HEADINGS[3:]


def status_json(status: Status) -> dict[str, Any]:
    # These only serve to follow the controller, which a script cannot do.
    return {key: value for key, value in status.items() if key not in ("revision", "writes")}


def status_lines(status: Status) -> list[str]:
    toggle = "on" if status["auto_restart"] else "off"
    lines = [f"{status['fleet']}: {wording.state(status['state'])}, auto-restart {toggle}"]
    health = status["health"]
    if status["active"] and health["state"] != "unprobed":
        detail = f" ({health['detail']})" if health["detail"] else ""
        lines.append(f"Server: {wording.health(health)}{detail}")
    lines += latest_lines(status)
    if status["processes"]:
        lines += ["", *table(_HEADINGS, map(_row, status["processes"]), _FIGURES)]
    if hosts := host_wording.remote(status):
        lines += ["", *host_table(hosts)]
    # Under the tables, since a sentence in a column would wrap and break them up.
    remarks = [*host_remarks(status["hosts"]), *details(status["processes"])]
    return [*lines, "", *remarks] if remarks else lines


def latest_lines(status: Status) -> list[str]:
    latest = sorted(status["latest"].items(), key=lambda item: item[0] != "reward")
    provisional = status.get("provisional", {})
    return [
        f"{wording.metric(name)}: {wording.figures(point, provisional.get(name))}"
        for name, point in latest
    ]


def details(processes: list[ProcessView]) -> list[str]:
    """What ails a VM ails all of its processes, and is said once."""
    alike: dict[tuple[str, str], list[str]] = {}
    for view in processes:
        if view["detail"]:
            group = view["name"] if view["host"] == host_wording.LOCAL else view["host"]
            alike.setdefault((group, view["detail"]), []).append(view["name"])
    return [remark(", ".join(names), detail) for (_, detail), names in alike.items()]


def _row(view: ProcessView) -> list[str]:
    return [
        view["name"],
        view["host"],
        wording.state(view["state"]),
        str(view["pid"] or wording.UNKNOWN),
        wording.age(view["heartbeat_age"]),
        str(view["restarts"]),
        wording.percent(view["cpu_percent"]),
        wording.size(view["memory_bytes"]),
    ]
