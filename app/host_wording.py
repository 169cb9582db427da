"""How hosts are put into words, the same in the window and in the terminal."""

from ..controller.views import HostView, Status
from .wording import UNKNOWN, count, local_time

LOCAL = "local"
NEVER_SEEN = "not connected yet"


def remote(status: Status) -> list[HostView]:
    return [host for host in status["hosts"] if host["name"] != LOCAL]


def state(host: HostView) -> str:
    if host["removed"]:
        return "removed"
    return NEVER_SEEN if host["state"] == "offline" and not host["last_seen"] else host["state"]


def system(host: HostView) -> str:
    """Such as "Windows 10, Python 3.8.10"."""
    python = host["python"] and f"Python {host['python']}"
    return ", ".join(filter(None, [host["system"], python])) or UNKNOWN


def last_seen(host: HostView) -> str:
    if host["state"] == "online":
        return "now"
    if not host["last_seen"]:
        return UNKNOWN if host["removed"] else "never"
    return local_time(host["last_seen"])


def remarks(host: HostView) -> list[str]:
    return [text for text in [host["detail"], *host["warnings"]] if text]


def on_host(host: str, text: str) -> str:
    return text if text.startswith(f"{host} ") else f"{host}: {text}"


def names(hosts: list[str], most: int = 5) -> str:
    """Such as "vm1", "vm1 and vm2" or "vm1, vm2, vm3, vm4 and 46 more"."""
    if len(hosts) > most:
        hosts = [*hosts[: most - 1], f"{len(hosts) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(hosts[:-1]), hosts[-1]]))


def left_running(status: Status) -> str:
    """What a Stop could not reach; empty if it reached everything."""
    lost = [view["host"] for view in status["processes"] if view["state"] == "unreachable"]
    if not lost:
        return ""
    return (
        f"{count(len(lost), 'process', 'processes')} on {names(list(dict.fromkeys(lost)))}"
        " could not be reached, and will be stopped as soon as the host is back."
    )
