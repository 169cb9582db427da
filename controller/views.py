"""The JSON that the local API answers with, which is also what `--json` prints."""

import time
from typing import Literal, NotRequired, TypedDict

from ..monitors.failures.views import FailureView

FleetState = Literal["stopped", "starting", "running", "stopping", "finished", "failed"]
Point = tuple[int, float | None]  # step and value; None for NaN and the infinities
Scope = Literal[
    "server-down", "server-stalled", "all-hosts", "some-hosts", "one-host", "one-process"
]


def utc(moment: float, exact: bool = False) -> str:
    """`exact` gives the milliseconds too, cut as in a log."""
    seconds, milliseconds = divmod(int(moment * 1000), 1000)
    fraction = f".{milliseconds:03d}" if exact else ""
    return time.strftime(f"%Y-%m-%dT%H:%M:%S{fraction}Z", time.gmtime(seconds))


class ProcessView(TypedDict):
    name: str
    role: str
    host: str
    group: str | None  # of a client or its companion
    folder: str | None  # where it works, on its host; None while that is not known
    state: str
    detail: str  # why it is in that state, in a sentence; often empty
    held_up: bool  # it waits for more than its server's start: the way there, the copy, a desktop
    pid: int | None
    attempt: int
    restarts: int
    heartbeat_age: float | None  # seconds; None until this attempt has sent one
    cpu_percent: float | None  # of one core, for the whole process tree
    memory_bytes: int | None


class HostView(TypedDict):
    name: str
    state: Literal["online", "offline"]
    agent_pid: int | None
    detail: str  # of an offline host: why, or what is being done about it
    warnings: list[str]  # such as a clone or a shortage
    awaits_kit: bool  # its newest kit has not called yet
    removed: bool  # the fleet's run has it, but it is no longer enrolled
    # As of its latest call; None before the first, and for `local`:
    address: str | None  # from which it calls
    machine: str | None  # what it calls itself
    system: str | None
    python: str | None
    last_seen: str | None  # UTC, as 2026-01-02T03:04:05Z; None too while it is online


class HostList(TypedDict):
    hosts: list[HostView]  # the enrolled ones, so never `local`
    port: int | None  # at which their agents call; None while there are none
    warnings: list[str]  # of this PC, such as a firewall rule that blocks them
    revision: int  # rises, under one controller, when any of this changes


class Loss(TypedDict):
    fleet: str
    path: str
    processes: list[str]


class Removal(TypedDict):
    removed: str  # the host's name
    was_silent: bool  # so its agent has yet to hear of it
    losses: list[Loss]  # of the running fleets that had processes there


class AddressView(TypedDict):
    address: str
    subnet: str | None  # as 192.168.56.0/24
    label: str  # such as "VirtualBox host-only network"


class KitView(TypedDict):
    name: str
    folder: str
    addresses: list[str]  # of this PC, which its agent tries
    port: int
    replaces: bool  # the host had a kit, which works until this one first calls
    firewall_advice: str  # what to do if it cannot connect; several lines
    warnings: list[str]


class HealthView(TypedDict):
    # unprobed: no server, or no probe; down: not running; missing: it missed the latest probe
    state: Literal["unprobed", "down", "starting", "healthy", "stalled", "missing", "hung"]
    latency_ms: float | None
    detail: str


class Status(TypedDict):
    fleet: str
    path: str
    state: FleetState  # `failed` is still a live run, which Start, Restart or the toggle revive
    active: bool  # between Start and Stop
    auto_restart: bool
    controller_pid: int
    run_dir: str | None  # of the latest run; None before the first
    damaged_run: NotRequired[int]  # the latest run's number, if so. Then `run_dir` is None
    hosts: list[HostView]
    processes: list[ProcessView]
    health: HealthView
    latest: dict[str, Point]  # the newest point of `reward` and of `bc_loss`
    # The same of their provisional ends, if any. It is in `latest` too until the first summary.
    provisional: NotRequired[dict[str, Point]]
    revision: int  # rises, under one controller, with any new status, output, point or incident
    writes: NotRequired[int]  # of a live run: rises, under one controller, when it stores anything


class ProblemView(TypedDict):
    """A finding of the checks: the fields of a `Problem`."""

    severity: Literal["error", "warning"]
    kind: str
    file: str
    message: str
    line: int | None
    key: str | None


NO_SUCH_RUN = "The fleet has no run"  # how the refusal of a run's number begins
NEEDS_A_NEW_RUN = "needs-a-new-run"  # the kind of a valid edit that a live run cannot take


class Applied(TypedDict):
    """What an edit of the fleet file did to its run, or in a dry run would do."""

    ok: bool  # False if `problems` has an error: then nothing changes
    dry_run: bool
    added: list[str]  # processes, as are the next three
    removed: list[str]
    restarted: list[str]
    updated: list[str]  # their settings changed, but they need no restart for it now
    problems: list[ProblemView]


class StackView(TypedDict):
    process: str
    place: str | None  # where it stands, in a line
    stacks: str  # of all its threads


class LogLine(TypedDict):
    process: str
    time: str  # UTC, as 2026-01-02T03:04:05.678Z
    attempt: int
    # `fleet`: our own notes, such as a restart or a gap. `file`: from a followed file
    stream: Literal["out", "err", "fleet", "file"]
    text: str
    file: NotRequired[str]  # the name of that file
    offset: int  # in its process's log; with `process`, it names this line for good


class LogPage(TypedDict):
    lines: list[LogLine]  # merged by time
    cursor: str  # pass it back for what follows
    more: bool  # further lines are stored already
    reset: bool  # the cursor was of an earlier run, and these lines start a new one
    earlier: str | None  # pass it as `before` for the lines that precede; None at the start


class Finding(TypedDict):
    """The answer of `find`, which reads a bounded stretch of the logs at a time."""

    line: LogLine | None  # None if there is none in that stretch
    cursor: str | None  # just before that line, for `logs`
    onward: str | None  # from where to search on; None if the logs end there


class FailureGroup(FailureView):
    """All the repeats of one failure in a run."""

    count: int
    processes: list[str]
    hosts: list[str]
    first: str  # UTC, as 2026-01-02T03:04:05.678Z
    last: str
    last_process: str
    text: str  # of its first occurrence


class BehaviorView(TypedDict):
    name: str  # as it ends the names of its curves
    cloning_ended: int | None  # the step by which it had


class MetricsPage(TypedDict):
    series: dict[str, list[Point]]  # in the order of arrival, so a resume goes back in steps
    cursor: str
    more: bool
    reset: bool  # drop the points of earlier pages
    # Of ML-Agents only, and whole in each page:
    behaviors: NotRequired[list[BehaviorView]]  # the one that leads first
    provisional: NotRequired[dict[str, list[Point]]]  # what no summary covers yet


class Vitals(TypedDict):
    """What a host has left. A figure that could not be read is None."""

    time_wait: int | None  # TCP sockets in TIME_WAIT
    ports_used: int | None  # of the ephemeral range; on Linux, a bound while under 1% of it
    ports: int | None  # the size of that range
    memory_available: int | None  # bytes, as are the rest
    memory: int | None
    commit: int | None  # the commit charge
    commit_limit: int | None  # None too where the system does not enforce one
    disk_free: int | None  # where its agent keeps its files
    disk: int | None


class Shortage(TypedDict):
    """A stretch for which a host was running out of something."""

    host: str
    resource: str  # ports, memory, commit or disk
    time: str  # UTC, as 2026-01-02T03:04:05Z
    ended: str | None  # None if it lasts, or lasted to the end of the run
    summary: str  # as of its beginning; it names the host
    advice: str


class ProcessEvidence(TypedDict):
    """What an agent gathered when one of its processes had trouble."""

    process: str
    host: str
    time: str
    lines: list[str]  # its last
    place: str | None  # where it stood
    stacks: str | None  # of all its threads
    vitals: Vitals | None


class ProbeStretch(TypedDict):
    """Probes in a row that had one outcome. A long gap between two was not observed."""

    first: str  # UTC, as 2026-01-02T03:04:05Z
    last: str
    count: int
    problem: str | None  # None if they were answered
    slowest_ms: float


class Evidence(TypedDict):
    processes: list[ProcessEvidence]  # the cause's first
    probes: list[ProbeStretch]  # of the server, around the incident


class Incident(TypedDict):
    time: str  # UTC, as 2026-01-02T03:04:05Z
    processes: list[str]
    trigger: str
    kind: str | None
    summary: str
    action: str  # restarted, held, or reported
    advice: str | None
    count: int  # of the deaths and hangs that it stands for; 1 for an outage
    diagnosis: FailureView | None  # of the failure that caused it
    scope: Scope
    downtime: float | None  # seconds until all were at work again; None while it lasts, or unknown
    evidence: NotRequired[Evidence]  # only if asked for


class IncidentPage(TypedDict):
    keep: int  # so many of the earlier pages' incidents stand, and these follow them
    incidents: list[Incident]
    cursor: str
    more: bool
