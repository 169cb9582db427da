"""How figures and states are put into words, the same in the window and in the terminal."""

from datetime import datetime

from ..controller.views import HealthView, Point
from ..monitors.failures.views import FrameView

UNKNOWN = "-"

_HEALTH = {
    "unprobed": "not probed",
    "down": "down",
    "starting": "starting",
    "healthy": "healthy",
    "stalled": "stalled",
    "missing": "not answering",
    "hung": "hung",
}
_STATES = {"backoff": "backing off"}
_METRICS = {"reward": "Reward", "bc_loss": "BC loss"}


def age(seconds: float | None) -> str:
    """Such as "0.4 s", "42 s", "3 min 5 s", "2 h 10 min" or "6 d 1 h"."""
    if seconds is None:
        return UNKNOWN
    if seconds < 9.95:
        return f"{max(seconds, 0):.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def local_time(utc: str, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromisoformat(utc).astimezone().strftime(form)


def minute(utc: str | None) -> str:
    return local_time(utc, "%Y-%m-%d %H:%M") if utc else UNKNOWN


def place(frame: FrameView) -> str:
    """Such as "C:\\bot\\client.py, line 12, in step". A C# frame may have only the last."""
    line = f"line {frame['line']}" if frame["line"] else None
    function = f"in {frame['function']}" if frame["function"] else None
    return ", ".join(filter(None, [frame["file"], line, function]))


def size(amount: int | None) -> str:
    """Bytes, such as "512 B", "9.5 MiB" or "340 MiB"."""
    if amount is None:
        return UNKNOWN
    scaled, units = float(amount), ["B", "KiB", "MiB", "GiB", "TiB"]
    while scaled >= 999.5 and len(units) > 1:
        scaled /= 1024
        del units[0]
    decimals = 1 if scaled < 9.95 and units[0] != "B" else 0
    return f"{scaled:.{decimals}f} {units[0]}"


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.0f}%"


def latency(milliseconds: float | None) -> str:
    """Such as "0.8 ms", "35 ms" or "1.2 s"."""
    if milliseconds is None:
        return UNKNOWN
    if milliseconds >= 999.5:
        return age(milliseconds / 1000)
    return f"{milliseconds:.{1 if milliseconds < 9.95 else 0}f} ms"


def number(value: float | None) -> str:
    """A metric's value, to about four digits. None stands for NaN and the infinities."""
    if value is None:
        return "NaN"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def point(latest: Point) -> str:
    """Such as "21.5 at step 1,000"."""
    step, value = latest
    return f"{number(value)} at step {step:,}"


def figures(final: Point | None, provisional: Point | None) -> str:
    """Such as "21.5 at step 1,000; provisionally 23 at step 1,200"."""
    told = [point(final)] if final and final != provisional else []
    return "; ".join([*told, f"provisionally {point(provisional)}"] if provisional else told)


def metric(name: str) -> str:
    return _METRICS.get(name, name)


def count(amount: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 error" or "2 errors"."""
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def findings(severities: list[str]) -> str:
    """Such as "Found 1 error and 2 warnings." or "No problems found."."""
    counts = [count(severities.count(each), each) for each in sorted(set(severities))]
    return f"Found {' and '.join(counts)}." if counts else "No problems found."


def state(name: str) -> str:
    """The state of a process or a fleet."""
    return _STATES.get(name, name)


def health(view: HealthView) -> str:
    """Such as "healthy, 0.8 ms" or "not answering"."""
    words = _HEALTH.get(view["state"], view["state"])
    if view["state"] == "healthy" and view["latency_ms"] is not None:
        return f"{words}, {latency(view['latency_ms'])}"
    return words
