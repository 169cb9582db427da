"""`rlfleet export`: writes a trained policy as a file that plays without the server."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from ...controller.home import Home
from ...controller.stored import history
from ...controller.stored.served import Served
from ...launchers import errand
from ...launchers.agent.programs.own_installation import user_environment
from ...launchers.agent.programs.program import LaunchError, Program
from ...launchers.alone import Alone
from ...launchers.fleet_file.location import locate
from ...launchers.kinds import policy_python
from ...launchers.kinds.policy_checkpoints import BEST, newest_in, saved_by
from ...launchers.kinds.policy_settings import settings_here
from ...launchers.plan import LOCAL
from ...launchers.problems import FleetError
from ...monitors.failures.exit_codes import describe_exit
from ...policy.settings import Settings
from .arguments import absolute
from .output import CommandError, Output, UsageError, problems_json
from .setup import in_policy_python


def export(
    output: Output, fleet: str, file: str, policy: str | None, best: bool, checkpoint: str | None
) -> None:
    if best and checkpoint:
        raise UsageError("rlfleet export: give --best or --checkpoint, not both.")
    out = _destination(file)
    path, home = locate(fleet), Home.default()
    served = Served(home, path)
    try:
        alone = Alone.load(path)
        program = alone.program(served.folder, user_environment(os.environ))
        found = list(policy_python.problems(alone.server, alone.source, program, None))
        if any(problem.severity == "error" for problem in found):
            raise FleetError(found)
    except FleetError as error:
        output.note(*error.problems)
        raise CommandError("Nothing is exported.", problems=problems_json(error.problems)) from None
    settings = settings_here(alone.server, path.parent)
    policy = _chosen(policy, list(settings.policies))
    if checkpoint:
        saved = _named(checkpoint)
    else:
        runs = saved_by(history.resumable_runs(home.runs_of(path)))
        saved = _latest(list(runs), served.latest_checkpoints, best, alone.usual_host)
    if policy_python.has_its_own(alone.server):
        program = in_policy_python(output, program)
    _run(output, program, settings, saved, policy, out)
    output.answer(
        {"path": str(out), "policy": policy, "checkpoint": str(saved)},
        [f"Wrote {out}: the policy {policy} of {saved}"],
    )


def _destination(file: str) -> Path:
    out = absolute(file)
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise UsageError(f"rlfleet export: name a file that ends in .onnx, not {file!r}.")
    if not out.parent.is_dir():
        raise CommandError(f"There is no folder {out.parent}. Make it, or write elsewhere.")
    return out


def _chosen(name: str | None, policies: list[str]) -> str:
    if name is None and len(policies) == 1:
        return policies[0]
    if name is None or name not in policies:
        fault = "several policies" if name is None else f"no policy {name!r}"
        raise CommandError(f"The fleet has {fault}. Give --policy one of: {', '.join(policies)}.")
    return name


def _named(checkpoint: str) -> Path:
    path = absolute(checkpoint)
    file = newest_in(path) if path.is_dir() else path
    if not (file and file.is_file()):
        raise CommandError(f"There is no checkpoint at {path}. Name a step-N.pt or a {BEST}.")
    return file


def _latest(of_runs: list[Path], of_serve: Path, best: bool, host: str) -> Path:
    """From the fleet's runs or from `serve`, whichever saved last."""
    lines = [(newest_in(folders[0]), folders) for folders in (of_runs, [of_serve]) if folders]
    saved = {newest: folders for newest, folders in lines if newest}
    if not saved and host != LOCAL:
        raise CommandError(
            f'The checkpoints are on "{host}". Copy one to this PC, and name it with --checkpoint.'
        )
    if not saved:
        raise CommandError(
            "This fleet has no checkpoint. Train with `rlfleet start` or `rlfleet serve`, or name"
            " one with --checkpoint."
        )
    newest = max(saved, key=lambda file: file.stat().st_mtime)
    if not best:
        return newest
    for folder in saved[newest]:
        if (folder / BEST).is_file():
            return folder / BEST
    raise CommandError(
        f"There is no {BEST} in {newest.parent} yet. Train for longer, or leave out --best."
    )


def _run(
    output: Output, program: Program, settings: Settings, saved: Path, policy: str, out: Path
) -> None:
    with tempfile.TemporaryDirectory(
        prefix="rlfleet-export-", ignore_cleanup_errors=True
    ) as scratch:
        # A server that is running could prune it before PyTorch has even loaded.
        copy = str(shutil.copyfile(saved, Path(scratch, saved.name)))
        options = {"settings": settings.text, "checkpoint": copy, "policy": policy, "out": out}
        words = (f"--{name}={value}" for name, value in options.items())
        argv = [program.argv[0], "-P", "-m", "rlfleet.policy.export", *words]
        try:
            outcome = errand.run(replace(program, argv=argv), timeout=None)
        except LaunchError as error:
            raise CommandError(f"The export cannot start: {error}.") from None
    if outcome.code:
        said = outcome.output.replace(copy, str(saved)).strip()
        _, is_explained, reason = said.rpartition("rlfleet export: error: ")
        if is_explained:
            raise CommandError(reason)
        output.note(*said.splitlines()[-40:])
        raise CommandError(f"The export {describe_exit(outcome.code)}, and wrote nothing.")
