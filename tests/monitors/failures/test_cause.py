"""Which of a log's failures a person is shown."""

import json

import pytest

from rlfleet.monitors.failures.lines import LineSplitter
from tests.checkout import SHARED
from tests.monitors.failures.diagnosing import (
    CHILDS_PIPE,
    CLOSED_PIPE,
    CRASH,
    DEAD_TRAINER,
    FAILED_TRIAL,
    SCRIPT_EXCEPTION,
    TIME_OUT,
    TUNE_ERROR,
    WORKER_DIED,
    cause_of,
    chatter,
    diagnoses,
    handled,
    in_thread,
    traceback,
)

SHARED_LOGS = SHARED / "logs"

BUG, CTRL_C = traceback("NameError: x"), traceback("KeyboardInterrupt")
CLIENT_LEFT = handled("ConnectionResetError: [Errno 104] Connection reset by peer")
IGNORED = "Exception ignored in: <function Window.__del__ at 0x1>\n" + handled("TypeError: y")
EXPORT = traceback("torch.onnx.OnnxExporterError: Module onnx is not installed!")
WORKERS_DUMP = "".join(f"(RolloutWorker pid=7) {line}\n" for line in CRASH.splitlines())
INTERRUPTED = "[INFO] Learning was interrupted. Please wait while the graph is generated.\n"
LONG = chatter(300)

LOGS = {
    "a dead thread, behind closed pipes": ([DEAD_TRAINER, LONG, CHILDS_PIPE, CLOSED_PIPE], 0),
    "a trial, behind TuneError": ([FAILED_TRIAL, LONG, TUNE_ERROR], 0),
    "a trial that is printed after TuneError": ([TUNE_ERROR, FAILED_TRIAL], 1),
    "an error, behind the export that it led to": ([handled("ValueError: z"), EXPORT], 0),
    "a script, behind a time-out": ([SCRIPT_EXCEPTION, chatter(20), TIME_OUT], 0),
    "a parent's error, before its children's pipes": ([BUG, CHILDS_PIPE, CHILDS_PIPE], 0),
    "the end, not what was handled": ([CLIENT_LEFT, handled("KeyError: 1"), BUG], 2),
    "the end, not a thread that it outlived": ([DEAD_TRAINER, LONG, BUG], 2),
    "the end, not the shutdown": ([BUG, in_thread("OSError: closed"), IGNORED, CRASH], 0),
    "a worker's death, not a client that left": ([CLIENT_LEFT, WORKER_DIED], 1),
    "a time-out, not an old error": ([handled("KeyError: 1"), LONG, TIME_OUT], 2),
    "the first of threads that die together": ([in_thread("KeyError: 1"), DEAD_TRAINER], 0),
    "a dead thread, not later slips": ([DEAD_TRAINER, LONG, CLIENT_LEFT], 0),
    "the last run of many": ([BUG, LONG, DEAD_TRAINER], 2),
    "the run after a stop": ([CTRL_C, chatter(3), BUG], 2),
    "what went wrong before a stop": ([DEAD_TRAINER, LONG, CTRL_C, CHILDS_PIPE], 0),
    "the best of mere after-effects": ([CHILDS_PIPE, TIME_OUT, TUNE_ERROR], 1),
    "a worker's dump, once it has died": ([WORKERS_DUMP, WORKER_DIED], 0),
    "no dump that work went on after": ([WORKERS_DUMP, LONG], None),
    "nothing in a stop": ([CHILDS_PIPE, CTRL_C, CHILDS_PIPE, in_thread("OSError: closed")], None),
    "nothing in ML-Agents' stop": ([INTERRUPTED, CHILDS_PIPE, CHILDS_PIPE], None),
    "an export that fails at a stop": ([INTERRUPTED, CHILDS_PIPE, EXPORT], 2),
    "nothing that was ignored": ([IGNORED], None),
}


@pytest.mark.parametrize(("parts", "index"), LOGS.values(), ids=list(LOGS))
def test_the_cause_is(parts, index):
    cause = cause_of("".join(parts))
    expected = None if index is None else diagnoses(parts[index])[0].summary
    assert (cause and cause.summary) == expected


def shared_logs():
    return [
        pytest.param(index.parent / name, expected, id=name)
        for index in sorted(SHARED_LOGS.glob("*/expected.json"))
        for name, expected in json.loads(index.read_text(encoding="utf-8")).items()
    ]


@pytest.mark.skipif(not SHARED_LOGS.is_dir(), reason="the sample logs are absent")
@pytest.mark.parametrize(("path", "expected"), shared_logs())
def test_a_sample_log_gets_its_kinds_and_its_cause(path, expected):
    splitter = LineSplitter()
    log = splitter.feed(path.read_bytes()) + splitter.flush()
    if "failures" in expected:
        assert [(each.kind, each.restart_helps) for each in diagnoses(log)] == [
            (each["kind"], each["restart_helps"]) for each in expected["failures"]
        ]
    if "cause" in expected:
        cause, keys = cause_of(log), expected["cause"] or ["root"]
        assert (cause and {key: cause.view()[key] for key in keys}) == expected["cause"]
