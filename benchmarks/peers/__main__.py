"""Times restarts, logs, idling and `status` beside PM2 and supervisord, and ten times the work."""

import argparse
import sys
from statistics import mean, median

from ..offline import go_offline
from ..report import Report, spread
from . import growth, measures
from .installing import install
from .measures import Idleness, Samples
from .supervisors import Ours, Pm2, Supervisord

PARTS = ("restart", "logs", "idle", "growth")
NAMES = (Ours.name, Pm2.name, Supervisord.name)

KILLS, RESTART_BAR = 9, 2  # times PM2's
LINES, LOG_ROUNDS, LOG_BAR = 500_000, 5, 1
CHILDREN, STRETCHES, MEBIBYTES_BAR, CPU_BAR = 50, 3, 30, 0.2
STATUS_ROUNDS, STATUS_BAR = 9, 300  # milliseconds
TIMES, GROWTH_ROUNDS = 10, 3
GROWING = {
    "processes, started and stopped": (growth.processes, 50),
    "lines, printed and stored": (growth.lines, 200_000),
    "points, reported and served": (growth.points, 10_000),
    "deaths, grouped and served": (growth.deaths, 2_000),
}


def compare(report: Report, work: str, samples: Samples, style: str, bar: str) -> float:
    """Prints a row, and returns our median as a multiple of PM2's."""
    ours, *peers = (median(samples[name]) for name in NAMES)
    ratios = ", ".join(f"{ours / peer:.2f}" for peer in peers)
    report.row(work, *(spread(samples[name], style) for name in NAMES), ratios, bar)
    return ours / peers[0]


def report_restarts(report: Report) -> None:
    results = measures.restarts(KILLS)
    for kind, result in results.items():
        work, bar = f"Kill to running again, {kind}", f"{RESTART_BAR} times PM2's"
        ratio = compare(report, f"{work}, ms", result.milliseconds, ",.1f", bar)
        report.bar(f"{work}: {ratio:.2f} times PM2's", ratio <= RESTART_BAR)
    kills = KILLS * len(results)
    clean = [sum(sum(each.clean[name]) for each in results.values()) for name in NAMES]
    report.row("The old tree was gone first", *(f"{n} of {kills}" for n in clean), "", "always")
    report.bar("The old tree was always gone first", clean[0] == kills)


def report_logs(report: Report) -> None:
    for manner, samples in measures.logging(LINES, LOG_ROUNDS).items():
        work = f"{LINES:,} lines, {manner}"
        ratio = compare(report, f"{work}, s", samples, ".2f", "PM2's")
        report.bar(f"{work}: {ratio:.2f} times PM2's", ratio <= LOG_BAR)


def report_status(report: Report, idle: Idleness) -> None:
    compare(report, f"Status of {CHILDREN}, ms", idle.status_milliseconds, ".0f", str(STATUS_BAR))
    ours = median(idle.status_milliseconds[Ours.name])
    report.bar(f"`rlfleet status`: {ours:.0f} ms", ours <= STATUS_BAR)


def report_idleness(report: Report, idle: Idleness) -> None:
    agent = Ours.name, "agent"
    report.table(f"Idle with {CHILDREN} children", "MiB", "% of a core", "bar")
    for key, shares in idle.cpu_percent.items():
        name = f"{key[0]}'s {key[1]}" if key[0] == Ours.name else key[0]
        cpu = f"{mean(shares):.2f} ({min(shares):.2f} to {max(shares):.2f})"
        bar = f"{MEBIBYTES_BAR} MiB, {CPU_BAR}%" if key == agent else ""
        report.row(name, f"{idle.mebibytes[key]:.1f}", cpu, bar)
    size, share = idle.mebibytes[agent], mean(idle.cpu_percent[agent])
    report.bar(f"The idle agent's memory: {size:.1f} MiB", size <= MEBIBYTES_BAR)
    report.bar(f"The idle agent's CPU: {share:.2f}%", share <= CPU_BAR)


def report_growth(report: Report) -> None:
    report.table("Work", "Seconds", "The daemons' CPU seconds", "MiB that they grew by")
    for what, (work, amount) in GROWING.items():
        amounts = amount, TIMES * amount
        rounds = [[growth.cost(work, each) for each in amounts] for _ in range(GROWTH_ROUNDS)]
        medians = []
        for each, costs in zip(amounts, zip(*rounds, strict=True), strict=True):
            columns = list(zip(*costs, strict=True))
            report.row(f"{each:,} {what}", *map(spread, columns, (".2f", ".2f", ".1f")))
            medians.append(list(map(median, columns)))
        ratios = [large / small for small, large in zip(*medians, strict=True)]
        report.row(f"times as much (bar: {TIMES})", *(f"{ratio:.1f}" for ratio in ratios))
        claim = f"{TIMES} times the {what}: at most {max(ratios):.1f} times the cost"
        report.bar(claim, max(ratios) <= TIMES)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="parts to run")
    parts = parser.parse_args().only
    install()
    go_offline()
    report = Report()
    if set(parts) != {"growth"}:
        report.table("Median (range)", *NAMES, "Ours over each", "bar")
    if "restart" in parts:
        report_restarts(report)
    if "logs" in parts:
        report_logs(report)
    if "idle" in parts:
        idle = measures.idleness(CHILDREN, STRETCHES, STATUS_ROUNDS)
        report_status(report, idle)
        report_idleness(report, idle)
    if "growth" in parts:
        report_growth(report)
    return report.conclude()


if __name__ == "__main__":
    sys.exit(main())
