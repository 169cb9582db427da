"""Gathers the doctor's report, with nothing in it that a stranger should not read."""

import os
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict, replace
from importlib import metadata
from typing import Any, TypedDict

from ...controller.home import Home
from ...launchers import shipped
from ...launchers.agent.doctor.examining import examine, wait_until
from ...launchers.agent.doctor.results import REPORT_IT, Examination, Result, anonymous, without
from ...launchers.agent.threads import in_background
from ...launchers.network.firewall import blocking_rules
from ...launchers.plan import LOCAL
from ...monitors.secrets import Secrets
from . import firewall
from .hosts import Survey, survey_hosts

TIME_LIMIT = 52.0

_PACKAGES = ("rlfleet", "psutil", "aiohttp", "cryptography", "PySide6-Essentials", "ray", "torch")
_LONGEST_TEXT = 2000
_TELLING_NAME = 4  # a shorter one, such as "PC", is an everyday word


class HostReport(TypedDict):
    name: str
    facts: dict[str, str]
    checks: list[dict[str, Any]]  # each a Result, and its name as `check`


class Report(TypedDict):
    versions: dict[str, str | None]
    seconds: float
    hosts: list[HostReport]


def gather(home: Home, limit: float = TIME_LIMIT) -> Report:
    began, survey = time.monotonic(), Survey()
    surveying, rules = in_background(survey_hosts, home, survey), in_background(blocking_rules)
    here = examine()
    wait_until(began + limit, surveying, rules)
    survey = replace(survey)  # its thread may still be at it

    checks = {**here.checks, "firewall": _mishap(rules) or firewall.judge(survey, rules.result())}
    if trouble := (surveying.done() and _mishap(surveying)) or survey.unreadable:
        checks["hosts"] = trouble
    facts = {
        **here.facts,
        "installed": "as the Windows build" if shipped.folder() else "in a Python",
        "home": f"a path of {len(str(home.root))} characters",
    }
    examinations = {LOCAL: Examination(facts, checks), **survey.hosts}
    mask = _masking([socket.gethostname(), *survey.machines])
    return {
        "versions": {name: _version(name) for name in _PACKAGES},
        "seconds": round(time.monotonic() - began, 1),
        "hosts": [_of_host(name, each, mask) for name, each in examinations.items()],
    }


def _mishap(work: Future[Any]) -> Result | None:
    if not work.done():
        return Result("untried", "It had not finished in time.", REPORT_IT)
    error = work.exception()
    return Result("untried", f"It broke down: {error!r}", REPORT_IT) if error else None


def _masking(machines: list[str]) -> Callable[[str], str]:
    """Computers are often named after their owners."""
    secrets = Secrets()
    secrets.learn_settings(os.environ)
    names = [name for each in machines if len(name := each.partition(".")[0]) >= _TELLING_NAME]

    def mask(text: str) -> str:
        return without(names, secrets.mask(anonymous(text)), "<computer>")[:_LONGEST_TEXT]

    return mask


def _of_host(name: str, examination: Examination, mask: Callable[[str], str]) -> HostReport:
    examination = examination.reworded(mask)
    checks = [{"check": check, **asdict(result)} for check, result in examination.checks.items()]
    return {
        "name": name if name == LOCAL else anonymous(name),
        "facts": examination.facts,
        "checks": checks,
    }


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
