"""The command that writes a run's report."""

import os

from ...launchers.fleet_file.location import locate
from ..report.gathering import ReportError
from ..report.saving import save
from .arguments import absolute
from .link import controller
from .output import CommandError, Output


def report(output: Output, fleet: str, file: str | None, run: int | None) -> None:
    target = absolute(file or ".")
    if file and file.endswith(("/", os.sep)) and not os.path.isdir(target):
        raise CommandError(f"There is no folder {target}. Make it, or choose another place.")
    try:
        with controller(run) as connection:
            path = save(connection, locate(fleet), target)
    except ReportError as error:
        raise CommandError(str(error)) from None
    output.answer({"path": str(path)}, [f"Wrote {path}"])
