"""Describes a host to people: whether it is there, what it is, and what is amiss with it."""

from ...launchers.agent.kit.folders import LOGON_SCRIPT, PROGRAM
from ...launchers.plan import LOCAL
from ..controller import Controller
from ..views import HostView, utc

_NEVER_CALLED = (
    f'its agent has never called. In its kit, double-click "{LOGON_SCRIPT}" (on Linux, run'
    f" `python3 {PROGRAM}`). If it runs already, status.txt there says why it does not connect."
)


def host_view(controller: Controller, name: str, was_enrolled: bool) -> HostView:
    host, caller = controller.host(name), controller.roster.caller(name)
    removed = was_enrolled and controller.roster.lacks(name)
    shortages = [f"It {lack.words}. {lack.advice}" for lack in host.lacks]
    return {
        "name": name,
        "state": "online" if host.is_online else "offline",
        "agent_pid": host.agent_pid if host.is_online else None,
        "detail": ""
        if host.is_online or name == LOCAL
        else _why_offline(controller, name, removed),
        "warnings": [*filter(None, [host.twin_warning]), *host.own_warnings, *shortages],
        "awaits_kit": controller.roster.awaits_kit(name),
        "removed": removed,
        "address": caller and caller.address,
        "machine": caller and caller.machine,
        "system": caller and caller.system,
        "python": caller and caller.python,
        "last_seen": utc(caller.seen) if caller and not host.is_online else None,
    }


def _why_offline(controller: Controller, name: str, removed: bool) -> str:
    if name not in controller.roster.entries:
        return "it is no longer enrolled" if removed else "it is not enrolled"
    if known := controller.port_trouble or controller.vms.detail(name):
        return known
    return "its agent is silent" if controller.roster.caller(name) else _NEVER_CALLED
