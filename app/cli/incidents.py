"""The command that tells what broke, why, and what was done."""

from ...controller.views import Evidence, Incident
from .. import incident_wording
from ..spelling import respelled
from ..wording import local_time
from .failure_view import Fact, code_at, error_of, labelled, restart_of
from .link import controller
from .output import Output


def incidents(output: Output, fleet: str, run: int | None, evidence: bool) -> None:
    with controller(run) as connection:
        found = connection.incidents(fleet)
        # An older controller tells no scope, and has no evidence.
        if (evidence or output.json) and found and "scope" in found[0]:
            found = connection.incidents(fleet, evidence=True)
    paragraphs = "\n\n".join(map(_paragraph, found))
    output.answer({"incidents": found}, [paragraphs or "No incidents."])


def _paragraph(incident: Incident) -> str:
    what = ", ".join(filter(None, [incident["trigger"], incident["kind"]]))
    repeats = f", {incident['count']:,} deaths or hangs" if incident["count"] > 1 else ""
    facts: list[Fact] = [("What", f"{incident['summary']} [{what}{repeats}]")]
    facts.append(("Scope", incident_wording.toll(incident)))
    advice = incident["advice"]
    if diagnosis := incident.get("diagnosis"):  # an older controller sends none
        is_told = diagnosis["summary"] in incident["summary"]
        facts += [
            ("Error", None if is_told else error_of(diagnosis)),
            ("Code", code_at(diagnosis["user_frame"])),
            ("Restart", restart_of(diagnosis)),
        ]
        advice = advice or diagnosis["advice"]
    facts += [("Action", incident["action"]), ("Advice", respelled(advice or ""))]
    if evidence := incident.get("evidence"):
        facts += _shown(evidence)
    heading = f"{local_time(incident['time'])}  {', '.join(incident['processes'])}"
    return "\n".join([heading, *labelled(facts)])


def _shown(evidence: Evidence) -> list[Fact]:
    facts: list[Fact] = [
        ("Probes", incident_wording.probes(evidence)),
        ("Hosts", incident_wording.hosts(evidence)),
    ]
    for each in evidence["processes"]:
        for label, lines in [
            ("Stacks", (each["stacks"] or "").splitlines()),
            ("Lines", each["lines"]),
        ]:
            if lines:
                facts.append((label, "\n  ".join([f"of {each['process']}", *lines])))
    return facts
