"""The commands that come before a start. They need no controller."""

import os
from pathlib import Path

from ...controller.home import Home
from ...controller.hosts.roster import Roster
from ...launchers import templates
from ...launchers.agent.programs.own_installation import user_environment
from ...launchers.agent.programs.program import is_script
from ...launchers.checks import fleet_checks
from ...launchers.checks.recording_checks import is_recordings
from ...launchers.fleet_file.location import locate
from ...launchers.models.checks import check_script
from .. import wording
from ..spelling import respelled, typed
from .layout import table
from .output import CommandError, Output, problems_json
from .recording_view import check_recordings


def new(output: Output, template: str, folder: str) -> None:
    try:
        fleet = templates.write(template, Path(folder))
    except templates.TemplateError as error:
        raise CommandError(str(error)) from None
    output.answer(
        {"path": str(locate(fleet))},
        [
            f"Wrote {fleet} and its scripts. Edit them, or go straight on:",
            f"  Check it:  {typed('check', folder)}",
            f"  Start it:  {typed('start', folder)}",
            # A bare name could be taken for a command.
            f"  Open it:   {typed('', str(fleet))}",
        ],
    )


def check(output: Output, fleet: str) -> None:
    if is_recordings(Path(fleet)):
        check_recordings(output, Path(fleet))
        return
    if fleet_checks.is_trainer_config(Path(fleet)):
        from ...launchers.mlagents.config_checks import check_alone  # late, since it brings YAML

        findings = fleet_checks.Findings(None, check_alone(Path(fleet)))
        _conclude(output, findings, "ML-Agents cannot train with that.")
        return
    if is_script(fleet) and not os.path.isdir(fleet):
        findings = fleet_checks.Findings(None, check_script(Path(fleet)))
        _conclude(output, findings, "The script is not ready to train.")
        return
    home, path = Home.default(), locate(fleet)
    enrolled = Roster(home).pythons
    surroundings = user_environment(os.environ), enrolled, home.root, home.runs_of(path).name
    _conclude(output, fleet_checks.check(path, *surroundings), "The fleet cannot start.")


def _conclude(output: Output, findings: fleet_checks.Findings, consequence: str) -> None:
    problems, interpreters = findings.problems, findings.interpreters
    if interpreters:
        rows = [(name, python or wording.UNKNOWN) for name, python in interpreters.items()]
        output.say(*table(("PROCESS", "INTERPRETER"), rows), "")
    output.say(*(respelled(str(problem)) for problem in problems))

    verdict = wording.findings([problem.severity for problem in problems])
    document = {"problems": problems_json(problems), "interpreters": interpreters}
    if not findings.ok:
        raise CommandError(f"{verdict} {consequence}", **document)
    output.answer(document, [verdict])
