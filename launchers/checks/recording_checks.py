"""The checks on ML-Agents recordings: all in a `demo_path` that would crash or spoil training."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...monitors.recordings.demo_file import SUFFIX, RecordingError, Spec
from ...monitors.recordings.faults import Fault
from ...monitors.recordings.histograms import value_text
from ...monitors.recordings.reading import EmptyError, Faults, Recording, files_at, read
from ..fleet_file.location import locate
from ..problems import Problem, Severity

_PARTS_TOLD = 10  # of one file; a wrong spec can put a fault in each of a thousand
_REPAIR = "`rlfleet repair` writes a copy"


@dataclass(frozen=True)
class Review:
    """The recordings that could be read, and what is wrong with any."""

    recordings: list[Recording]
    problems: list[Problem]


def problems(path: Path, *, uses_actions: bool = True) -> list[Problem]:
    """What is wrong with a file or a folder. Only GAIL without `use_actions` uses no actions."""
    return review(path, uses_actions=uses_actions).problems


def review(
    path: Path, *, uses_actions: bool = True, is_wanted: Callable[[], bool] = lambda: True
) -> Review:
    """Raises InterruptedError once the answer `is_wanted` no longer."""
    try:
        files = files_at(path)
    except OSError as error:
        return Review([], [_unreadable(path, error)])
    if not files:
        message = (
            f"No name in this folder ends in {SUFFIX}, and ML-Agents does not look into subfolders."
            " Name the folder that holds the recordings."
        )
        return Review([], [Problem("error", "demo-missing", str(path), message)])

    recordings, found, hollow = [], [], {}
    for file in files:
        try:
            recordings.append(read(file, is_wanted))
        except InterruptedError:
            raise
        except EmptyError as error:
            hollow[file] = str(error)
        except (RecordingError, OSError) as error:
            found.append(_unreadable(file, error))
    # ML-Agents joins a folder's files into one recording, in whatever order the system lists them.
    filled = [recording for recording in recordings if recording.records]
    records = sum(recording.records for recording in filled)
    counted = sum(bool(recording.header_steps) for recording in recordings)
    for file, message in hollow.items():
        found.append(Problem("warning" if filled else "error", "demo-empty", str(file), message))
    for recording in recordings:
        found += _name(recording)
        found += _length(recording, records, counted > bool(recording.header_steps))
        found += _faults(recording, "error" if uses_actions else "warning", len(filled) > 1)
    found += _disagreements(filled)
    return Review(recordings, sorted(found, key=lambda problem: problem.file))


def is_recordings(path: Path) -> bool:
    """Whether somebody who names `path` means recordings. A folder with a fleet file is a fleet."""
    if not os.path.isdir(path):
        return path.suffix.lower() == SUFFIX
    try:
        return not os.path.exists(locate(path)) and bool(files_at(path))
    except OSError:
        return False


def actions_text(spec: Spec) -> str:
    """Such as "2 continuous actions and branches of sizes 3, 2"."""
    parts = [_count(spec.continuous, "continuous action")] if spec.continuous else []
    if spec.branches:
        lead = "a branch of size" if len(spec.branches) == 1 else "branches of sizes"
        parts.append(f"{lead} {', '.join(map(str, spec.branches))}")
    return " and ".join(parts)


def shapes_text(spec: Spec) -> str:
    """Such as "8, 84x84x3"."""
    return ", ".join(map(_shape, spec.shapes)) or "none"


def _unreadable(path: Path, error: Exception) -> Problem:
    message = f"It cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
    kind = "demo-damaged" if os.path.exists(path) else "demo-missing"
    return Problem("error", kind, str(path), message)


def _name(recording: Recording) -> Iterator[Problem]:
    if not recording.path.name.endswith(SUFFIX):
        message = (
            f"ML-Agents reads only files whose name ends in {SUFFIX}, in lower case. Rename it."
        )
        yield Problem("error", "demo-missing", str(recording.path), message)


def _length(recording: Recording, all_records: int, others_count: bool) -> Iterator[Problem]:
    """`others_count`: another file relies on the headers' sum to have ML-Agents stop in time."""
    file, steps, records = str(recording.path), recording.header_steps, recording.records
    if damage := recording.damage:
        advice = f"{_REPAIR} of what comes before." if records > 1 else "Record it again."
        message = (
            f"Record {damage.record} (at byte {damage.offset:,}) {damage.reason}, so ML-Agents"
            f" cannot load the file. {advice}"
        )
        yield Problem("error", "demo-damaged", file, message)
        return
    if not records or all_records < 2:
        is_fatal = all_records < 2 or recording.has_trailer or bool(steps and others_count)
        message = (
            f"It holds {_count(records, 'record')}, and it takes two to learn one step from."
            " Record it again, and play before leaving Play mode."
        )
        yield Problem("error" if is_fatal else "warning", "demo-empty", file, message)
        return
    if steps == records and not recording.uncounted:
        return

    kind, severity = "demo-miscounted", "error"
    what = f"Its header says {_count(steps, 'step')}, and {records + recording.uncounted:,} follow."
    if recording.uncounted:
        severity, effect = "warning", f"ML-Agents leaves out the last {recording.uncounted:,}."
    elif recording.has_trailer:
        effect = "ML-Agents reads on past them, and crashes."
    elif others_count:
        effect = "In a folder, that makes ML-Agents cut another file short or crash at its end."
    else:
        severity, effect = "warning", "ML-Agents reads them all the same."
    if not steps:
        kind, what = "demo-unclosed", f"The recorder never closed it. {what}"
    elif steps > records and not recording.has_trailer:
        what = f"Its end is missing. {what}"
    yield Problem(severity, kind, file, f"{what} {effect} {_REPAIR} with a right header.")


def _faults(recording: Recording, of_actions: Severity, is_followed: bool) -> Iterator[Problem]:
    file, spec, groups = str(recording.path), recording.spec, list(recording.faults.values())
    told = [(group.last, _told(group, spec)) for group in groups[:_PARTS_TOLD]]
    if rest := groups[_PARTS_TOLD:]:
        amount = _count(sum(group.count for group in rest), "more fault")
        gravest = min((group.last for group in rest), key=lambda fault: fault.is_in_action)
        told.append((gravest, [f"Other branches, actions or observations have {amount}."]))
    for fault, messages in told:
        if not fault.is_in_action:
            severity, effect = "error", "ML-Agents cannot train on that."
        elif of_actions == "error":
            severity, effect = "error", "That crashes training at an update."
        else:
            severity, effect = "warning", "That would crash training that uses the actions."
        mend = "Check the agent's Heuristic" if fault.is_in_action else "Check the agent's code"
        messages[-1] += f" {effect} {mend}; {_REPAIR} without the bad episodes."
        yield from (Problem(severity, "demo-mismatch", file, message) for message in messages)
    for fault in recording.last_action_faults[:_PARTS_TOLD] if is_followed else ():
        message = (
            f"{_sentence(fault, spec)} It is the file's last, but ML-Agents uses it if another file"
            f" of the folder follows. {_REPAIR} without it."
        )
        yield Problem(of_actions, "demo-mismatch", file, message)


def _told(faults: Faults, spec: Spec) -> list[str]:
    messages = [_sentence(fault, spec) for fault in faults.first]
    if faults.count > len(faults.first):
        messages.append(
            f"In all, {_subject(faults.last)} is wrong in {faults.count:,} records of"
            f" {_count(faults.episodes, 'episode')}, up to record {faults.last.record}."
        )
    return messages


def _sentence(fault: Fault, spec: Spec) -> str:
    value = value_text(fault.value)
    match fault.part:
        case "branch":
            size = spec.branches[fault.position]
            what = f"has the action {value}, but its size of {size} allows only 0 to {size - 1}"
        case "branch-count":
            what = f"is {value}, but the spec has {len(spec.branches)}"
        case "continuous-count":
            what = f"is {value}, but the spec has {spec.continuous}"
        case "observation-size":
            shape = spec.shapes[fault.position]
            what = f"has {value} values that do not fit its shape of {_shape(shape)}"
        case "observation":
            what = f"holds {value}, and only finite numbers are allowed"
        case "continuous" | "reward":
            what = f"is {value}, and only finite numbers are allowed"
    return f"In record {fault.record}, episode {fault.episode}, {_subject(fault)} {what}."


def _subject(fault: Fault) -> str:
    return {
        "branch": f"branch {fault.position}",
        "continuous": f"continuous action {fault.position}",
        "branch-count": "the number of discrete actions",
        "continuous-count": "the number of continuous actions",
        "observation": f"observation {fault.position}",
        "observation-size": f"observation {fault.position}",
        "reward": "the reward",
    }[fault.part]


def _disagreements(recordings: list[Recording]) -> Iterator[Problem]:
    specs = Counter(recording.spec for recording in recordings)
    usual = max(recordings, key=lambda recording: specs[recording.spec], default=None)
    for recording in recordings:
        if usual is None or recording.spec == usual.spec:
            continue
        own, other = actions_text(recording.spec), actions_text(usual.spec)
        if own == other:
            own, other = (f"observations of {shapes_text(r.spec)}" for r in (recording, usual))
        message = (
            f"It has {own}, but {usual.path.name} has {other}. ML-Agents takes the spec of one file"
            " for the whole folder. Move out the recordings that do not match the game."
        )
        yield Problem("error", "demo-mismatch", str(recording.path), message)


def _shape(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape)) or "1"


def _count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
