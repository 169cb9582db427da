"""The command that lists each distinct failure of a fleet's latest run once."""

from ...controller.views import FailureGroup
from ..wording import local_time
from .failure_view import facts_of, heading_of, labelled, remedies_of
from .link import controller
from .output import Output

_MAX_NAMES = 8


def failures(output: Output, fleet: str, run: int | None) -> None:
    with controller(run) as connection:
        groups = connection.failures(fleet)
    output.answer({"failures": groups}, ["\n\n".join(map(_paragraph, groups)) or "No failures."])


def _paragraph(group: FailureGroup) -> str:
    first, last = local_time(group["first"]), local_time(group["last"])
    repeats = f"{group['count']:,} times, first at {first}, last at {last}"
    facts = [
        *facts_of(group),
        ("When", repeats if group["count"] > 1 else f"once, at {first}"),
        ("Hosts", _some(group["hosts"])),
        ("From", _some(group["processes"])),
        *remedies_of(group),
    ]
    return "\n".join([heading_of(group), *labelled(facts)])


def _some(names: list[str]) -> str:
    more = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {more:,} more" if more > 0 else "")
