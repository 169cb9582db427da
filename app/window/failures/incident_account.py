"""What the window tells of one incident: what was observed, its failure, and the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....controller.views import Evidence, FailureGroup, Incident
from ....monitors.failures.views import FailureView
from ... import incident_wording
from ...spelling import respelled
from ..overview import Tone, sign_of_incident
from . import accounts

STACKS, LAST_LINES = "Stacks of", "Last lines of"


@dataclass(frozen=True)
class IncidentAccount:
    """It is shown where a failure's `Account` is."""

    incident: Incident
    problems: Sequence[FailureGroup]
    evidence: Evidence | None  # None until it has been fetched

    @property
    def failure(self) -> FailureView | None:
        return self.incident["diagnosis"]

    @property
    def title(self) -> str:
        cause = accounts.of_incident(self.incident, ())
        return cause.title if cause else sign_of_incident(self.incident).text

    @property
    def tone(self) -> Tone:
        cause = accounts.of_incident(self.incident, ())
        return cause.tone if cause else sign_of_incident(self.incident).tone

    @property
    def facts(self) -> str:
        when = f"The incident of {accounts.moment(self.incident['time'])}"
        return ": ".join(filter(None, [when, incident_wording.toll(self.incident)]))

    @property
    def parts(self) -> list[tuple[str, str, str]]:
        """Each a heading, its words, and the code that goes with them."""
        incident, evidence = self.incident, self.evidence
        cause = accounts.of_incident(incident, self.problems)
        parts = [("What was observed", incident["summary"], "")]
        parts += cause.parts if cause else [("What to do", respelled(incident["advice"] or ""), "")]
        if evidence:
            parts.append(("Probes of the server", incident_wording.probes(evidence), ""))
            parts.append(("Hosts at the time", incident_wording.hosts(evidence), ""))
            for each in evidence["processes"]:
                parts.append((f"{STACKS} {each['process']}", "", each["stacks"] or ""))
                parts.append((f"{LAST_LINES} {each['process']}", "", "\n".join(each["lines"])))
        return [part for part in parts if part[1] or part[2]]

    def __str__(self) -> str:
        return accounts.copied(self.title, self.facts, self.parts)
