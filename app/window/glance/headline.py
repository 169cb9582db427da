"""What the line on top says: the verdict, and the figures with what each of them means."""

from pathlib import PurePath

from ....controller.glance.views import Glance, Verdict, has_lost_much
from ... import glance_wording, wording
from ...glance_wording import span
from ..failures.accounts import moment
from ..overview import Overview, Sign, Tone

FIGURES = ("Steps a second", "Best reward", "Restarts", "Time lost")

_TONES: dict[Verdict, Tone] = {
    "healthy": "good",
    "degraded": "warning",
    "unhealthy": "bad",
    "starting": "busy",
    "paused": "idle",
    "stopping": "busy",
}
_STEPS = "The server's steps, or without any the clients' together"
_SHARES = "The server's time down counts in full. One of four clients, down for 8 s, costs 2 s."


def current(overview: Overview, glance: Glance | None) -> Glance | None:
    """It comes a moment after the status, so it may still be of the run before."""
    folder = overview.status and overview.status["run_dir"]
    return glance if glance and folder and int(PurePath(folder).name) == glance["run"] else None


def standing(overview: Overview, glance: Glance | None) -> Sign:
    """Such as "Running for 9 h 5 min"."""
    sign = overview.state
    if (
        not glance
        or overview.lost
        or overview.pending
        or overview.active == bool(glance["outcome"])
    ):
        return sign
    if glance["outcome"]:
        words = f"{sign.text} after {span(glance['seconds'])}"
    elif glance["seconds"] >= 60 and overview.status and overview.status["state"] == "running":
        words = f"Running for {span(glance['seconds'])}"
    else:
        words = sign.text
    return sign._replace(text=words, detail=f"Run {glance['run']}")


def verdict(overview: Overview, glance: Glance | None) -> tuple[Sign, Sign]:
    """With the line under it: the reason, or else how the server is."""
    state = overview.state
    if overview.is_deleted:
        return Sign("idle", "Deleted"), Sign("idle", "")
    if overview.lost:
        return Sign("warning", "No contact"), Sign("idle", "These figures may be old")
    if state.tone == "busy" and not (glance and overview.active and state.text == "Starting"):
        return state, Sign("idle", "")
    if overview.status and (damaged := overview.status.get("damaged_run")):
        return Sign("warning", "Unknown"), Sign("warning", f"Run {damaged} is damaged")
    if overview.status and not overview.status["run_dir"]:
        return Sign("idle", "Not started"), Sign("idle", "Press Start fleet")
    if not glance or overview.active == bool(glance["outcome"]):
        return state, overview.health if overview.active else Sign("idle", "")
    reason = glance["reason"]
    sign = Sign(_TONES[glance["verdict"]], glance_wording.verdict(glance), reason)
    if glance["ended"] and not reason:  # or an old run could pass for last night's
        reason = f"Ended {moment(glance['ended'])}"
    if reason:
        return sign, Sign(sign.tone, reason, reason)
    has_server = any(each["role"] == "server" for each in overview.processes)
    return sign, overview.health if has_server else Sign("idle", overview.census)


def figures(glance: Glance | None) -> list[Sign]:
    """As FIGURES names them. Any tone but `idle` has a mark."""
    if not glance:
        return [Sign("idle", wording.UNKNOWN)] * len(FIGURES)
    best = glance["best_reward"]
    if glance["steps_per_second"] is None:
        pace = "It shows once a process has called report(step=…) for a few seconds"
    else:
        pace = f"{_STEPS}, {'while it trained' if glance['outcome'] else 'in the last minute'}"
    lost = f"{span(glance['seconds_lost'])} of {span(glance['seconds'])}, for the whole fleet."
    if glance["seconds_redone"]:
        lost += f" Of that, a restart went back on {span(glance['seconds_redone'])} of training."
    lost += f"\n{_SHARES}"
    return [
        Sign("idle", glance_wording.pace(glance), pace),
        Sign(
            "idle",
            glance_wording.best_reward(glance) if glance["whole"] else "…",
            wording.point(best) if best else "It shows once a process calls report(reward=…)",
        ),
        Sign(
            "idle",
            f"{glance['restarts']:,}",
            "After a death or a hang. The list of processes counts every new start.",
        ),
        Sign("warning" if has_lost_much(glance) else "idle", span(glance["seconds_lost"]), lost),
    ]
