"""What the command line and the window say of alerts."""

from ..controller.alerts.views import AddressView
from . import wording

EXAMPLES = "ntfys://ntfy.sh/TOPIC or discord://ID/TOKEN"


def state(address: AddressView) -> str:
    words = "failing" if address["failure"] else "working" if address["last_sent"] else "untried"
    if address["waiting"]:
        words += f", {wording.count(address['waiting'], 'alert')} waiting"
    return words


def last_sent(address: AddressView) -> str:
    return wording.minute(address["last_sent"]) if address["last_sent"] else "never"


def failures(addresses: list[AddressView]) -> list[str]:
    return [f"Address {it['number']}: {it['failure']}" for it in addresses if it["failure"]]
