"""Fills in the report's template. No text reaches the page unmasked, unescaped or uncut."""

import base64
import hashlib
import math
import re
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup, escape

from ... import resources as our_resources
from ...controller.stored.versions import ProcessVersions, release
from ...controller.timeline.uptime import SLICES, Condition, ProcessUptime
from ...controller.views import Incident, utc
from ...monitors.metrics import HEADLINES
from ...monitors.secrets import Secrets
from .. import wording
from ..cli.output import printable
from .charts import chart
from .gathering import Run
from .naming import run_number
from .verdict import share_up, verdict

_FILES = resources.files(our_resources) / "report"
_SENTENCE = 1500  # characters, where the template allows no more
_FIRST_INCIDENTS, _LAST_INCIDENTS = 10, 40


def page(run: Run, secrets: Secrets) -> str:
    """It is filled in twice, since a secret may be named only further down than it first shows."""

    def learnt(text: str) -> str:
        secrets.learn(text)
        return ""

    facts = _facts(run)
    _filled(facts, learnt)
    return _filled(facts, secrets.mask)


def _filled(facts: dict[str, Any], treat: Callable[[str], str]) -> str:
    def shown(value: object, limit: int = _SENTENCE) -> Markup:
        if isinstance(value, Markup | int | float):
            return escape(value)
        # A colour code or a cut could part a secret from its name, hence this order.
        return escape(_cut(treat(printable(str(value))), limit))

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (_FILES / name).read_text(encoding="utf-8")),
        autoescape=True,
        finalize=shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        at_most=shown, local=wording.local_time, percent=_percent, band=_band
    )
    environment.globals.update(wording=wording, chart=chart, share_up=share_up, SLICES=SLICES)
    return environment.get_template("page.html").render(facts)


def _facts(run: Run) -> dict[str, Any]:
    style = (_FILES / "page.css").read_text(encoding="utf-8")
    started, until = (datetime.fromisoformat(run.uptime[key]) for key in ("started", "until"))
    others = run.curves.keys() - set(HEADLINES)
    numbered = list(enumerate(run.incidents, 1))
    del numbered[_FIRST_INCIDENTS:-_LAST_INCIDENTS]
    return {
        "run": run,
        "number": run_number(run.folder),
        "style": Markup(style),
        "style_digest": Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
        "release": release(),
        "now": utc(time.time()),
        "verdict": verdict(run),
        "length": (until - started).total_seconds(),
        "middle": (started + (until - started) / 2).isoformat(),
        "headlines": HEADLINES,
        "others": sorted(others, key=lambda name: ("@" in name, name)),  # the server's first
        "incidents": numbered,
        "causes": _causes(run.incidents),
        "software": _alike(run.versions["processes"]),
    }


def _causes(incidents: Sequence[Incident]) -> list[list[Incident]]:
    """The incidents of each cause, the commonest first."""
    causes: dict[tuple[str, str], list[Incident]] = {}
    for each in incidents:
        failure = each["diagnosis"] and each["diagnosis"]["fingerprint"]
        cause = failure or each["kind"] or re.sub(r"\d+", "", each["summary"])
        causes.setdefault((each["trigger"], cause), []).append(each)
    return sorted(causes.values(), key=len, reverse=True)


def _alike(processes: Sequence[ProcessVersions]) -> list[tuple[list[str], ProcessVersions]]:
    """Each distinct installation, with the processes that ran on it."""
    groups: dict[object, tuple[list[str], ProcessVersions]] = {}
    for each in processes:
        key = (each["program"], each["python"], *sorted(each["libraries"].items()))
        since = f" (from attempt {each['attempt']})" if each["attempt"] > 1 else ""
        groups.setdefault(key, ([], each))[0].append(each["name"] + since)
    return list(groups.values())


def _band(process: ProcessUptime) -> dict[Condition, Markup]:
    """For each condition, a level path along the slices that were in it."""
    paths: dict[Condition, str] = {}
    start = 0
    for condition, slices in process["timeline"]:
        paths[condition] = f"{paths.get(condition, '')}M{start} 0h{slices}"
        start += slices
    return {condition: Markup(path) for condition, path in paths.items()}


def _cut(text: str, limit: int) -> str:
    """In the middle, since a traceback ends with what it is about."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 3], text[-(limit - limit // 3) :]
    return f"{head} [… {len(text) - limit:,} characters left out …] {tail}"


def _percent(share: float | None) -> str:
    """Rounded down, so that 100% means that nothing was lost."""
    return wording.UNKNOWN if share is None else f"{math.floor(round(share * 1000, 6)) / 10:g}%"
